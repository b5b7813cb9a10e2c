"""A reply's token probabilities, in each shape that servers give them."""

import math
import re
from typing import Any

from lvwb_tui.engines.server.bodies import member
from lvwb_tui.engines.server.errors import malformed
from lvwb_tui.exchange import TOP_TOKENS, TopTokens

_ROUNDING = 0.01  # how far above zero a log-probability may stray
_SPACE_MARK = re.compile("^[▁Ġ]")  # some servers give a vocabulary's own spelling


def top_lists(logprobs: Any) -> list[TopTokens]:
    """Return each token's alternatives, from token objects or parallel arrays."""
    if isinstance(logprobs, dict) and logprobs.get("content"):
        logprobs = logprobs["content"]
    if isinstance(logprobs, list):
        return [_top(member(token, "top_logprobs", object)) for token in logprobs]
    return [_top(alternatives) for alternatives in member(logprobs, "top_logprobs", list) or ()]


def _top(alternatives: Any) -> TopTokens:
    if isinstance(alternatives, dict):
        pairs = list(alternatives.items())
    elif isinstance(alternatives, list | None):
        pairs = [
            (member(entry, "token", str) or "", member(entry, "logprob", object))
            for entry in alternatives or ()
        ]
    else:
        raise malformed("has log-probabilities in an unknown shape")
    top = [(_SPACE_MARK.sub(" ", token), _probability(logprob)) for token, logprob in pairs]
    top.sort(key=lambda pair: -pair[1])
    return tuple(top[:TOP_TOKENS]) if top and top[0][1] else ()


def picked_tokens(logprobs: Any) -> TopTokens:
    """Return the reply's own tokens, if the server lists them as objects."""
    entries = logprobs.get("content") if isinstance(logprobs, dict) else logprobs
    return tuple(
        (member(entry, "token", str) or "", _probability(member(entry, "logprob", object)))
        for entry in (entries if isinstance(entries, list) else ())
    )


def _probability(logprob: Any) -> float:
    if logprob is None:  # how JSON writers spell minus infinity
        return 0.0
    if (
        isinstance(logprob, bool)
        or not isinstance(logprob, int | float)
        or not logprob <= _ROUNDING
    ):
        raise malformed("has a log-probability that is not a number at or below zero")
    return math.exp(min(max(logprob, -1000), 0))
