"""Arranges lm-eval's pairs into requests, so that the text they share is evaluated once."""

from collections.abc import Iterable
from itertools import groupby

from lvwb_tui.exchange import ScoreText
from lvwb_tui.prefixes import common_prefix

MOST_PAIRS = 32  # in one request. A whole task can have one context, and must still be resumable.
# What sharing a start must save, in characters. Requests with other starts cannot join its batches.
SHARING_COST = 512
MOST_DEPTH = 32  # of starts within starts


def score_requests(pairs: Iterable[tuple[str, str]], window: int) -> list[ScoreText]:
    """Return requests that hold each pair once, with those that share a start together."""
    by_context: dict[str, list[tuple[str, str]]] = {}
    for pair in dict.fromkeys(pairs):
        by_context.setdefault(pair[0], []).append(pair)
    if not by_context:
        return []
    _, shared = _shared_lengths(sorted(by_context), MOST_DEPTH)
    return [
        ScoreText(tuple(own[first : first + MOST_PAIRS]), window=window, shared=shared[context])
        for context, own in sorted(by_context.items(), key=lambda item: item[0][: shared[item[0]]])
        for first in range(0, len(own), MOST_PAIRS)
    ]


def _shared_lengths(contexts: list[str], depth: int) -> tuple[int, dict[str, int]]:
    """Return the characters saved, and how many each of the sorted contexts should share.

    The engine keeps one start at a time. So either all share what they have in common, or they are
    split where they first differ, whichever saves more.
    """
    if len(contexts) == 1 or not depth:
        return 0, dict.fromkeys(contexts, 0)
    common = len(common_prefix([contexts[0], contexts[-1]]))
    saved_apart, lengths = 0, dict[str, int]()
    for _, branch in groupby(contexts, key=lambda context: context[common : common + 1]):
        saved, own = _shared_lengths(list(branch), depth - 1)
        saved_apart += saved
        lengths |= own
    saved_together = common * (len(contexts) - 1) - SHARING_COST
    if saved_together > saved_apart:
        return saved_together, dict.fromkeys(contexts, common)
    return saved_apart, lengths
