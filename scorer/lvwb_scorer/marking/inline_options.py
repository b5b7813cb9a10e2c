"""Marks a reply as a choice when the gold is a letter and the question lists its own options."""

import re
from dataclasses import replace
from string import ascii_uppercase

from lvwb_scorer.items import Item
from lvwb_scorer.marking import choice
from lvwb_scorer.marking.verdict import Verdict

_GOLD = re.compile(r"\(?([A-Za-z])[).]?")
# Options on lines of their own are looked for first, as their wording may hold "(A)" too.
_LABELS = (
    re.compile(r"^[-* ]{0,4}\(?([A-Za-z])(?:[)）、]|[.:] ) *", re.MULTILINE),
    re.compile(r"(?<!\S)\(?([A-Za-z])(?:\)|(?<=[A-Z])\. ) *"),
)


def mark_careful(item: Item, text: str, cut_off: bool) -> Verdict | None:
    """Return the verdict, or None if the item is not of this kind."""
    if item.meta.get("accept") or not (gold := _GOLD.fullmatch(item.answer)):
        return None
    for label in _LABELS:
        question, options = _split(item.prompt, label)
        if len(options) > 1 and gold[1].upper() in ascii_uppercase[: len(options)]:
            answer = gold[1].upper()
            asked = replace(item, prompt=question, choices=options, answer=answer, answer_type="mc")
            return choice.mark_careful(asked, text, cut_off)
    return None


def _split(prompt: str, label: re.Pattern[str]) -> tuple[str, tuple[str, ...]]:
    """Return the question, and its last run of options that counts up from A."""
    run: list[re.Match[str]] = []
    found: list[re.Match[str]] = []
    for match in label.finditer(prompt):
        if match[1] in "Aa":
            run = [match]
        elif match[1].upper() == ascii_uppercase[len(run) : len(run) + 1]:
            run.append(match)
            found = run
    if not found or not (question := prompt[: found[0].start()].strip()):
        return prompt, ()
    ends = [match.start() for match in found[1:]] + [len(prompt)]
    texts = (prompt[match.end() : end] for match, end in zip(found, ends, strict=True))
    return question, tuple(text.strip().partition("\n")[0].rstrip(" ,;") for text in texts)
