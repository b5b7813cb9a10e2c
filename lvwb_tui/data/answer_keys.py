"""Works out which option each answer means: by its letter, its text, or its index from 0 or 1."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_lowercase

from lvwb_tui.data.choices import Choices
from lvwb_tui.data.columns import option_label
from lvwb_tui.data.numerals import readings
from lvwb_tui.data.table import Row, column_key, quoted
from lvwb_tui.errors import LvwbError

_FORMATS = {
    "letter": "a letter or label",
    "text": "the option's text",
    "index0": "an index from 0",
    "index1": "an index from 1",
}
_LETTER_AND_TEXT = re.compile(r"\(?([A-Za-z])[).:]\s+(.+)", re.DOTALL)
_INDEX = re.compile(r"(\d{1,2})(?:[.,]0+)?")


@dataclass(frozen=True)
class ChoiceQuestion:
    row: Row
    answer: str
    choices: Choices


def resolve_answers(questions: Sequence[ChoiceQuestion], declared: str) -> tuple[list[int], str]:
    """Return each answer's index among its options, and a description of the answer format.

    The format must fit the whole file. For example, if any answer is 0, indexes start at 0.
    """
    found = [_indexes_by_format(question) for question in questions]
    ways = [declared] if declared else list(_FORMATS)
    fitting = [way for way in ways if all(way in indexes for indexes in found)]
    if "letter" in fitting:  # with columns option_1 and option_2, an answer of 1 is a label
        labelled = all(question.choices.own_labels for question in questions)
        fitting = ["letter"] if labelled else [way for way in fitting if "index" not in way]
    if not fitting:
        fitting = [] if declared else ["letter", "text"]
        if not all(indexes.keys() & fitting for indexes in found):
            best = max(ways, key=lambda way: sum(way in indexes for indexes in found))
            misfits = [(q, p) for q, p in zip(questions, found, strict=True) if best not in p]
            raise _no_match_error(min(misfits, key=lambda pair: bool(pair[1]))[0], best)
    chosen = []
    for question, indexes in zip(questions, found, strict=True):
        meanings = {way: indexes[way] for way in fitting if way in indexes}
        if len(set(meanings.values())) > 1:
            raise _ambiguity_error(question, meanings)
        chosen.append(next(iter(meanings.values())))
    used = dict.fromkeys(next(way for way in fitting if way in indexes) for indexes in found)
    return chosen, " or ".join(_FORMATS[way] for way in used)


def _indexes_by_format(question: ChoiceQuestion) -> dict[str, int]:
    answer, texts = question.answer, question.choices.texts
    indexes = {"letter": _by_label(answer, question.choices), "text": _by_text(answer, texts)}
    if index := _INDEX.fullmatch(answer):
        indexes |= {"index0": int(index[1]), "index1": int(index[1]) - 1}
    return {way: at for way, at in indexes.items() if 0 <= at < len(texts) and texts[at]}


def _by_label(answer: str, choices: Choices) -> int:
    both = _LETTER_AND_TEXT.fullmatch(answer)
    if index := _INDEX.fullmatch(answer):
        label = str(int(index[1]))
    elif re.search(r"^-\d|\d\W+\d|^[.,]\d|[+#%$]", answer):  # the key of -1 or C++ would mislead
        return -1
    else:
        label = option_label(column_key(both[1] if both else answer))
    lettered = any(own.isalpha() and len(own) == 1 for own in choices.labels)
    place = -1
    if label in choices.labels:
        place = choices.labels.index(label)
    elif len(label) == 1 and not lettered:
        place = ascii_lowercase.find(label)
    return -1 if both and _by_text(both[2], choices.texts) != place else place


def _by_text(answer: str, texts: Sequence[str]) -> int:
    if answer in texts:
        return texts.index(answer)
    matches = [at for at, text in enumerate(texts) if _normalised(text) == _normalised(answer)]
    if not matches and len(values := set(readings(answer).values())) == 1:
        matches = [at for at, text in enumerate(texts) if set(readings(text).values()) == values]
    return matches[0] if len(matches) == 1 else -1


def _normalised(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")


def _no_match_error(question: ChoiceQuestion, way: str) -> LvwbError:
    options = ", ".join(quoted(text) for text in question.choices.texts if text)
    return question.row.fault(
        f"the answer {quoted(question.answer)}, read as {_FORMATS[way]}, "
        f"names none of its options ({options})",
        "Correct the answer or the options: a row has one right option.",
    )


def _ambiguity_error(question: ChoiceQuestion, meanings: dict[str, int]) -> LvwbError:
    texts = question.choices.texts
    told = " or ".join(f"{_FORMATS[way]} ({quoted(texts[at])})" for way, at in meanings.items())
    return question.row.fault(
        f"the answer {quoted(question.answer)} could be {told}",
        f"Give --data-options {' or '.join(f'answers={way}' for way in meanings)}.",
    )
