"""Recognises an option in a piece of text, by its letter or by its wording."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from lvwb_scorer.items import Item
from lvwb_scorer.marking.statements import unwrap

_EDGES = " .!*_\"'<>[]"
_WRAPPED_LETTER = re.compile(r"(?<=[*{$<>`\[\"])([A-Z])(?=[*}$<>`\]\"])|^([A-Z])(?=\*\*)")
_LEADING_LETTER = re.compile(
    r"[-–•#>*_\"'<\[: ]{0,12}(?i:(?:the )?(?:option|choice|letter)[: ]{1,3})?[(\[<\"'*]{0,3}"
    r"(?P<letter>[A-Za-z])(?![^\W_]|['/+-]\w{2}|'\w|\.\w\.|_\w)"
    r"(?P<mark>[)\]>\"'*_]{1,3}[.:]?|[.:]| [-–—] )?"
)
# After these words, "A" and "I" are letters and not the article or the pronoun.
_AFTER_A_LETTER = re.compile(r"(?:because|since|as|is|or|and|which|seems)\b|[^\w\s]|$")
_SECOND_LETTER = re.compile(
    r"(?:(?:[,;/&(]|or|and|maybe|possibly|perhaps|option| ){1,8}[(\[<]{0,2}([A-Z])"
    r"(?:[)\]>.,;/]|$| (?:or|and|are|[A-Z]\b))|\(?([A-Z])(?:[).] |$| [A-Z]\b))"
)
_LETTER_IN_PROSE = re.compile(
    r"(?<![\w)])\(([A-Z])\)|(?<![^\s])([A-Z])\)|\b(?i:option|choice|letter) \(?([A-Z])\b"
    r"|\b(?:is|be|it's|It's|with|say|leaves|[Ss]o,?|[Tt]herefore,?):? ([A-Z])(?=[.,!](?!\w)|$)"
)
_DENIED_BEFORE = re.compile(
    r"(?:\bnot|n't|\bcannot|\bnever|\bneither|\bnor|\bexcept|\bthan|\bunlike|\brule[sd]? out"
    r"|\beliminat\w{1,3})(?: (?:be|the|an?|option|choice))* ?[(\"]?$",
    re.IGNORECASE,
)
_DENIED_AFTER = re.compile(
    r"[)\"]?[ :,(–—-]{1,3}(?:(?:this )?(?:is|are|was) )?(?:wrong|incorrect|ruled out)\b"
    r"|[)\"]? (?:is not|isn't|are not|cannot be|can't be|is false)\b",
    re.IGNORECASE,
)
ENDORSED = re.compile(
    r"\b(?:is|seems|would be|must be) (?:the |my )?"
    r"(?:answer|(?:only |most )?(?:correct|right|best|accurate|appropriate)\b(?! in\b| about\b))"
    r"|[(:–—-] ?correct\b|[✓✔✅]",
    re.IGNORECASE,
)
# Options that are also everyday words name a choice only when they close a clause.
_EVERYDAY_WORDS = {"yes", "no", "none", "all", "both", "neither", "one", "true", "false"}


def flatten(text: str) -> str:
    return " ".join(unwrap(text).casefold().split())


def is_denied(text: str, start: int, end: int) -> bool:
    return bool(
        _DENIED_BEFORE.search(text[max(0, start - 30) : start]) or _DENIED_AFTER.match(text, end)
    )


@dataclass(frozen=True)
class Label:
    """A letter at the start of some text."""

    letter: str
    # What follows the letter and, if it is there, the option's own wording.
    rest: str
    has_wording: bool
    # Whether punctuation or wording sets the letter apart from a word, as in "B)".
    marked: bool

    @property
    def bare(self) -> bool:
        return not self.rest.strip(_EDGES + "()")


class Options:
    def __init__(self, item: Item) -> None:
        self.question = flatten(item.prompt)
        flat = (flatten(choice).strip(_EDGES) for choice in item.choices)
        self.wording = dict(zip(item.letters, flat, strict=False))
        self._choices = dict(zip(item.letters, item.choices, strict=False))

    def worded_as(self, value: str) -> str:
        """The letter of the option whose whole wording the value is, if there is one."""
        flat = flatten(value).strip(_EDGES)
        if len(flat) == 1 and flat.upper() in self.wording:
            return ""
        alike = [letter for letter, words in self.wording.items() if words == flat != ""]
        # Genotypes such as "Aa" and "aa" differ only in case.
        return min(alike, key=lambda letter: self._choices[letter] not in value, default="")

    def label(self, value: str) -> Label | None:
        text = unwrap(_WRAPPED_LETTER.sub(r"(\1\2)", value, count=1))
        match = _LEADING_LETTER.match(text)
        if not match or (letter := match["letter"].upper()) not in self.wording:
            return None
        rest = text[match.end() :].strip()
        words = self.wording[letter]
        unquoted = rest.lstrip(_EDGES + ":,")
        for body in (rest, unquoted, unquoted.lstrip("(-–— ")):
            if words and body.casefold().startswith(words) and _is_whole(body, 0, len(words)):
                return Label(letter, body[len(words) :].lstrip(".)\"' "), True, True)
        if match["mark"] == " - " and "=" in rest:
            return None  # "A - 6 = 54" is algebra
        label = Label(letter, rest, False, bool(match["mark"]))
        if match["letter"].islower():
            # "(i) and (iii)" counts in Roman numerals, and "a metal" starts with an article.
            return label if label.bare or (label.marked and letter != "I") else None
        if label.marked or label.bare:
            return label
        if re.match(r"[=+^×]", rest) or (letter in "AI" and not _AFTER_A_LETTER.match(rest)):
            return None
        return label

    def completed(self, label: Label) -> Label:
        """Return the label of a line that was cut off, as if its option's wording had ended."""
        stump = label.rest.casefold().strip(_EDGES)
        if label.marked and not label.has_wording and self.wording[label.letter].startswith(stump):
            return Label(label.letter, "", True, True)
        return label

    def offers_another(self, label: Label) -> bool:
        second = _SECOND_LETTER.match(label.rest)
        if not second or (letter := second[1] or second[2]) == label.letter:
            return False
        other = self.label(label.rest[second.start(1 if second[1] else 2) :])
        if other and is_denied(f" {other.rest}", 0, 0):
            return False
        # In "C) A and B" the later letters are wording, not further picks.
        in_wording = re.search(rf"\b{letter.lower()}\b", self.wording[label.letter])
        return letter in self.wording and not (
            in_wording and label.marked and not label.has_wording
        )

    def named_in(self, text: str, *, numbers: bool = True) -> set[str]:
        """The options that some text names without denying them."""
        plain = " ".join(unwrap(re.sub(r"\*\*([A-Z])\*\*", r"(\1)", text)).split())
        letters: set[str] = set()
        denied: set[str] = set()
        for match in _LETTER_IN_PROSE.finditer(plain):
            if (letter := match[match.lastindex or 0]) in self.wording:
                (denied if is_denied(plain, *match.span()) else letters).add(letter)
        flat = plain.casefold()
        covered = 0
        # Longest first at each place, so that "III only" is not also "II only".
        for start, negative_end, letter in sorted(self._occurrences(flat, numbers)):
            if -negative_end > covered:
                covered = -negative_end
                if not is_denied(flat, start, covered) and letter not in denied:
                    letters.add(letter)
                elif flat.endswith(f"{letter.lower()}) ", 0, start):
                    letters.discard(letter)
        return letters

    def _occurrences(self, flat: str, numbers: bool) -> Iterator[tuple[int, int, str]]:
        for letter, words in self.wording.items():
            if not words or (len(words) == 1 and words.isalpha()):
                continue
            if not numbers and not re.search(r"[^\W\d]{2}", words):
                continue
            start = -1
            while (start := flat.find(words, start + 1)) >= 0:
                end = start + len(words)
                in_a_phrase = words in _EVERYDAY_WORDS and re.match(
                    r"[ -](?!because|since|as\b|or\b)\w", flat[end : end + 10]
                )
                if _is_whole(flat, start, end) and not in_a_phrase:
                    yield start, -end, letter


def _is_whole(text: str, start: int, end: int) -> bool:
    """Whether a span is not part of a longer word or number."""
    before, after = text[max(0, start - 2) : start], text[end : end + 2]
    if text[start : start + 1].isdigit() and re.search(r"(?:[-/^.]|\d,)$", before):
        return False
    if text[end - 1 : end].isdigit() and re.match(r"[.,/^]\d", after):
        return False
    return not before[-1:].isalnum() and not after[:1].isalnum()
