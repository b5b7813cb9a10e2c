"""Gives each option of a menu a label that the model can reply with in one token."""

from collections.abc import Callable, Iterator
from itertools import islice, product
from string import ascii_lowercase, ascii_uppercase

from msgspec.structs import replace

from lvwb_tui.exchange import Question


def labelled(question: Question, is_token: Callable[[str], bool]) -> Question:
    """Return the question with its menu labelled and listed. The labels may run out first."""
    if not question.menu:
        return question
    labels = tuple(islice(filter(is_token, _candidates()), len(question.menu)))
    *earlier, last = question.messages
    lines = "".join(
        f"{label}) {text}\n" for label, text in zip(labels, question.menu, strict=False)
    )
    shown = replace(last, content=f"{last.content}{lines}\n{question.closing}")
    return replace(question, messages=(*earlier, shown), labels=labels)


def _candidates() -> Iterator[str]:
    """Yield possible labels, capitals first, since a model may reply to `a` with `A`."""
    upper, lower = ascii_uppercase, ascii_lowercase
    for letters in ((upper,), (upper, upper), (upper, lower), (lower, lower), (lower,)):
        yield from map("".join, product(*letters))
