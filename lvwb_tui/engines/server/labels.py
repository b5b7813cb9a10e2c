"""Reads a question's labels from the tokens that a server lists."""

from collections.abc import Sequence

from lvwb_tui.engines.rules import begins_lead_in
from lvwb_tui.engines.server.chat import Completion
from lvwb_tui.exchange import TopTokens, spelled_label


def label_shares(top: TopTokens, labels: Sequence[str]) -> tuple[float, ...]:
    spelled = [(spelled_label(token), share) for token, share in top]
    return tuple(sum((s for text, s in spelled if text == label), 0.0) for label in labels)


def after_lead_in(
    completion: Completion, labels: Sequence[str], *, greedy: bool
) -> tuple[str, TopTokens]:
    """Return the lead-in that the model wrote, such as ` Answer:`, and the top list after it.

    Few servers continue a begun reply, so the model writes the lead-in itself.
    """
    written, picked = "", [text for text, _ in completion.picked]
    top = first = completion.top
    for place, following in enumerate(completion.tops[1:]):
        text = top[0][0] if top else ""
        was_written = greedy or picked[place : place + 1] == [text]
        if spelled_label(text) in labels or not (text and was_written):
            break
        if not begins_lead_in(written + text):
            break
        written, top = written + text, following
    better = sum(label_shares(top, labels)) > sum(label_shares(first, labels))
    return (written, top) if better else ("", first)
