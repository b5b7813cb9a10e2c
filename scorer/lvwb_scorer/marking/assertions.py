"""Checks a reply against the text assertions of a promptfoo test, such as `icontains`."""

from lvwb_scorer.items import Item
from lvwb_scorer.marking.text import quoted
from lvwb_scorer.marking.verdict import Verdict, no_answer

KINDS = (
    *("equals", "starts-with", "contains", "contains-any", "contains-all"),
    *("icontains", "icontains-any", "icontains-all"),
)


def wanted_texts(kind: str, value: str) -> list[str]:
    """Return the texts that an assertion names. Those of `-any` and `-all` are split by commas."""
    parts = value.split(",") if kind.endswith(("-any", "-all")) else [value]
    return [part.strip() for part in parts if part.strip()]


def mark_careful(item: Item, text: str, cut_off: bool) -> Verdict | None:
    """Return the verdict, or None if the item has no assertions."""
    if not (assertions := item.meta.get("assertions")):
        return None
    for kind, value in assertions:
        if not _holds(kind, value, text):
            why = f"The reply fails the assertion {kind}: {quoted(value)}."
            more_could_help = cut_off and "contains" in kind
            return no_answer(cut_off, why) if more_could_help else Verdict("wrong", why)
    return Verdict("right", "The reply meets every assertion.")


def _holds(kind: str, value: str, text: str) -> bool:
    if kind in ("equals", "starts-with"):
        return text == value if kind == "equals" else text.startswith(value)
    if kind.startswith("i"):
        value, text = value.casefold(), text.casefold()
    found = [wanted in text for wanted in wanted_texts(kind, value)]
    return any(found) if kind.endswith("-any") else all(found)
