"""Tells a line that gives an option as the answer from a walk through the options."""

import re
from dataclasses import dataclass
from itertools import pairwise

from lvwb_scorer.marking.lead_ins import introduces_answer, introduces_others, is_neutral
from lvwb_scorer.marking.option_names import ENDORSED, Label, Options, flatten, is_denied
from lvwb_scorer.marking.statements import Statement

_COMMENT = re.compile(r"\W*(?:this|that|it|no|not|is|wrong|incorrect)\b", re.IGNORECASE)
_REJECTION = re.compile(
    r"\W*(?:(?:this|that|it)(?: one| option)?(?: is|['’]s) )?(?:wrong|incorrect|not (?:it|correct))"
    r"(?:[.,!;]| because|$)|\W*(?:no,? wait|wait,? no)\b",
    re.IGNORECASE,
)


@dataclass
class Line:
    text: str
    start: int
    label: Label | None
    # The line before leads up to this one as the answer, as "The cause is:" does.
    introduced: bool = False
    # Part of a walk through the options, which chooses none of them.
    listed: bool = False


def read_lines(
    options: Options, text: str, statements: list[Statement], cut_off: bool
) -> list[Line]:
    """Return the lines that hold a word or a number, each with the option that it opens with."""
    lines = []
    labels: dict[str, Label | None] = {}
    for match in re.finditer(r"[^\n]+", text):
        if not re.search(r"[^\W_]", line := match[0].strip()):
            continue
        if line not in labels:
            label = options.label(re.sub(r"^\d{1,2}\. ", "", line))
            labels[line] = label if label and (label.marked or label.bare) else None
        lines.append(Line(line, text.index(line, match.start()), labels[line]))
    if cut_off and lines and (last := lines[-1].label):
        lines[-1].label = options.completed(last)
    stated = {statement.start for statement in statements if statement.cue != "gsm"}
    _mark_introduced(options, lines, stated)
    _mark_listed(lines)
    return lines


def introduced_wording(options: Options, lines: list[Line]) -> str:
    """Return the option whose wording, with no letter, follows a reply's opening lead-in."""
    if len(lines) < 3 or _is_rejected(lines, 1):
        return ""
    following = flatten(lines[2].text).strip("*_ .")
    if any(wording.startswith(following) for wording in options.wording.values()):
        return ""
    is_offered = introduces_answer(lines[0].text, options.question)
    return options.worded_as(lines[1].text) if is_offered else ""


def _mark_introduced(options: Options, lines: list[Line], stated: set[int]) -> None:
    is_first = True
    for index, (lead_in, line) in enumerate(pairwise(lines), 1):
        is_first &= lead_in.label is None
        if not line.label or lead_in.label:
            continue
        if line.start in stated or introduces_answer(lead_in.text, options.question):
            line.introduced = not _is_rejected(lines, index)
        elif introduces_others(lead_in.text, options.question):
            line.listed = True
        elif is_first and line.label.bare and all(is_neutral(x.text) for x in lines[:index]):
            # A walk starts at A, so A needs more than a neutral sentence to count as chosen.
            named = options.named_in(lead_in.text)
            line.introduced = (line.label.letter != "A" or named == {"A"}) and not _is_rejected(
                lines, index
            )


def _is_rejected(lines: list[Line], index: int) -> bool:
    return index + 1 < len(lines) and bool(_REJECTION.match(lines[index + 1].text))


def _mark_listed(lines: list[Line]) -> None:
    labelled = [(index, line.label) for index, line in enumerate(lines) if line.label]
    for place, ((before, first), (after, second)) in enumerate(pairwise(labelled)):
        letters_only = any(label.bare and not label.has_wording for label in (first, second))
        if first.letter >= second.letter or (letters_only and after > before + 1):
            continue
        # In "B", then "C) Copper is solid", the letter is the answer and the list explains it.
        is_answer = first.bare and not first.has_wording and not second.bare
        if (before == 0 or lines[before].introduced) and not _is_rejected(lines, before):
            others = [label for _, label in labelled[place + 1 : place + 10]]
            is_answer |= lines[after].listed or _are_explained(lines[before], first, others)
        lines[before].listed |= not is_answer
        lines[after].listed |= not lines[after].introduced


def _are_explained(line: Line, label: Label, others: list[Label]) -> bool:
    """Return whether an option stands alone, while each option after it has a comment."""
    others = [other for other in others if other.letter != label.letter]
    commented = all(
        not ENDORSED.search(other.rest)
        and (
            is_denied(f" {other.rest}", 0, 0)
            or (" " in other.rest and (other.has_wording or _COMMENT.match(other.rest)))
        )
        # The last one may have been cut off before its comment.
        for other in (others[:-1] or others)
    )
    may_open_a_walk = label.letter == "A" and not line.introduced and len(others) == 1
    return label.bare and commented and not may_open_a_walk and not ENDORSED.search(others[-1].rest)
