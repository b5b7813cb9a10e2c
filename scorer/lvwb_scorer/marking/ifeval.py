"""The 17 IFEval instruction types, by the 0.1.0 rules and by the careful ones."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any, NamedTuple

from lvwb_scorer.items import Item, is_number
from lvwb_scorer.marking.text import NOT_JSON, SPACE, parse_json, quoted, trim
from lvwb_scorer.marking.verdict import Verdict

_ORIGINAL_BULLET = re.compile(r"^[ \t\f\r]*+(?:-|\*[^*]).*", re.MULTILINE)
_RULE = re.compile(r"[-*][-* \t]{2,}")
# Without a space after the mark, "-5" is a number and "*word*" is emphasis.
_BULLET = re.compile(r"[-*]\s+\S|-[^\W\d]|\*[^\s*][^*]*$")
_POSTSCRIPTS = {"P.S.": rf"p\.{SPACE}?s\.", "P.P.S": rf"p\.{SPACE}?p\.{SPACE}?s"}


class _Check(NamedTuple):
    passed: bool
    failure: str
    # Whether the rest of a reply that was cut off could still have met the instruction.
    more_could_pass: bool = False


@dataclass(frozen=True)
class _Instruction:
    """One instruction's arguments, with the reply that it is checked against."""

    text: str
    arguments: Mapping[str, Any]
    careful: bool

    @property
    def word_flags(self) -> re.RegexFlag:
        return re.UNICODE if self.careful else re.ASCII

    def number(self, key: str) -> int:
        value = self.arguments.get(key)
        return int(value) if is_number(value) else 0

    def phrase(self, key: str) -> str:
        value = self.arguments.get(key)
        return value if isinstance(value, str) else ""

    def phrases(self, key: str) -> list[str]:
        value = self.arguments.get(key)
        return [str(entry) for entry in value] if isinstance(value, list) else []

    def compare(self, what: str, count: int, key: str, relation: str = "") -> _Check:
        limit = self.number(key)
        if self.phrase(relation) == "less than":
            return _Check(count < limit, f"{what}: {count}, where fewer than {limit} are allowed")
        return _Check(count >= limit, f"{what}: {count}, where at least {limit} are needed", True)

    def exactly(self, what: str, count: int, key: str) -> _Check:
        wanted = self.number(key)
        failure = f"{what}: {count}, where exactly {wanted} are needed"
        return _Check(count == wanted, failure, count < wanted)


def _no_comma(i: _Instruction) -> _Check:
    return _Check("," not in i.text, "it has a comma")


def _lowercase(i: _Instruction) -> _Check:
    passed = any(map(str.islower, i.text)) and not any(map(str.isupper, i.text))
    return _Check(passed, "it is not all in lower case")


def _capitals(i: _Instruction) -> _Check:
    passed = any(map(str.isupper, i.text)) and not any(map(str.islower, i.text))
    return _Check(passed, "it is not all in capitals")


def _words(i: _Instruction) -> _Check:
    count = len(re.findall(r"\w+", i.text, i.word_flags))
    return i.compare("words", count, "num_words", "relation")


def _paragraphs(i: _Instruction) -> _Check:
    pieces = [trim(piece) for piece in i.text.split("***")]
    if not all(pieces[1:-1]):
        return _Check(False, "a paragraph between two dividers is blank")
    return i.exactly("paragraphs", sum(map(bool, pieces)), "num_paragraphs")


def _bullets(i: _Instruction) -> _Check:
    if i.careful:
        lines = map(str.strip, i.text.split("\n"))
        count = sum(1 for line in lines if _BULLET.match(line) and not _RULE.fullmatch(line))
    else:
        count = len(_ORIGINAL_BULLET.findall(i.text))
    return i.exactly("bullets", count, "num_bullets")


def _json(i: _Instruction) -> _Check:
    body = trim(re.sub(r"\A```(?:json|Json|JSON)?", "", i.text).removesuffix("```"))
    passed = parse_json(body) is not NOT_JSON
    return _Check(passed, "it is not valid JSON", body.startswith(("{", "[")))


def _title(i: _Instruction) -> _Check:
    spans = (line.partition("<<")[2].rpartition(">>")[0] for line in i.text.split("\n"))
    passed = any(trim(span.lstrip("<").rstrip(">")) for span in spans)
    return _Check(passed, "it has no title in double angle brackets")


def _highlights(i: _Instruction) -> _Check:
    spans = re.findall(r"\*([^\n*]*)\*", i.text) + re.findall(r"\*\*([^\n*]*)\*\*", i.text)
    return i.compare("highlights", sum(1 for span in spans if trim(span)), "num_highlights")


def _keywords(i: _Instruction) -> _Check:
    missing = [word for word in i.phrases("keywords") if word.lower() not in i.text.lower()]
    return _Check(not missing, f"it lacks {quoted(', '.join(missing))}", True)


def _forbidden_words(i: _Instruction) -> _Check:
    used = [
        word
        for word in i.phrases("forbidden_words")
        if re.search(rf"\b{re.escape(word.lower())}\b", i.text.lower(), i.word_flags)
    ]
    return _Check(not used, f"it uses {quoted(', '.join(used))}")


def _keyword_frequency(i: _Instruction) -> _Check:
    keyword = i.phrase("keyword")
    count = i.text.lower().count(keyword.lower())
    return i.compare(f"uses of {quoted(keyword)}", count, "frequency", "relation")


def _letter_frequency(i: _Instruction) -> _Check:
    if not (letter := i.phrase("letter")):
        return _Check(False, "the item names no letter")
    count = i.text.lower().count(letter.lower())
    return i.compare(f"uses of {quoted(letter)}", count, "let_frequency", "let_relation")


def _ending(i: _Instruction) -> _Check:
    phrase = trim(i.phrase("end_phrase"))
    passed = i.text.strip('"').lower().endswith(phrase.lower())
    return _Check(passed, f"it does not end with {quoted(phrase)}", True)


def _quotation(i: _Instruction) -> _Check:
    opened = i.text.startswith('"')
    passed = opened and len(i.text) > 1 and i.text.endswith('"')
    return _Check(passed, "it is not wrapped in double quotes", opened)


def _postscript(i: _Instruction) -> _Check:
    marker = i.phrase("postscript_marker")
    found = re.search(_POSTSCRIPTS.get(marker, re.escape(marker.lower())), i.text.lower())
    return _Check(bool(found), f"it has no postscript marked {quoted(marker)}", True)


def _placeholders(i: _Instruction) -> _Check:
    count = sum(span.endswith("]") for span in re.findall(r"\[[^\]\n]*\]?", i.text))
    return i.compare("placeholders", count, "num_placeholders")


CHECKS: dict[str, Callable[[_Instruction], _Check]] = {
    "punctuation:no_comma": _no_comma,
    "change_case:english_lowercase": _lowercase,
    "change_case:english_capital": _capitals,
    "length_constraints:number_words": _words,
    "length_constraints:number_paragraphs": _paragraphs,
    "detectable_format:number_bullet_lists": _bullets,
    "detectable_format:json_format": _json,
    "detectable_format:title": _title,
    "detectable_format:number_highlighted_sections": _highlights,
    "keywords:existence": _keywords,
    "keywords:forbidden_words": _forbidden_words,
    "keywords:frequency": _keyword_frequency,
    "keywords:letter_frequency": _letter_frequency,
    "startend:end_checker": _ending,
    "startend:quotation": _quotation,
    "detectable_content:postscript": _postscript,
    "detectable_content:number_placeholders": _placeholders,
}


def _failures(item: Item, text: str, *, careful: bool) -> Iterator[tuple[str, _Check]]:
    names = item.meta.get("instruction_id_list") or []
    if not names:
        yield "the item", _Check(False, "it lists no instruction")
    given: list[Mapping[str, Any] | None] = item.meta.get("kwargs") or []
    for name, arguments in zip(names, chain(given, repeat(None)), strict=False):
        if name not in CHECKS:
            yield name, _Check(False, "this instruction type cannot be checked")
        elif not (check := CHECKS[name](_Instruction(text, arguments or {}, careful))).passed:
            yield name, check


def mark_original(item: Item, text: str) -> tuple[bool, str]:
    return not any(_failures(item, text, careful=False)), ""


def mark_careful(item: Item, text: str, cut_off: bool) -> Verdict:
    failures = list(_failures(item, text, careful=True))
    if not failures:
        return Verdict("right", "The reply follows every instruction.")
    name, check = min(failures, key=lambda failure: failure[1].more_could_pass)
    if cut_off and check.more_could_pass:
        return Verdict("out_of_budget", f"The reply was cut off short of {name} ({check.failure}).")
    return Verdict("wrong", f"The reply fails {name} ({check.failure}).")
