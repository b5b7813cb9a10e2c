"""Rewrites a calculation told in words as an equation."""

import re

_SIGNS = {"times": "×", "multiplied by": "×", "plus": "+", "minus": "-", "divided by": "÷"}
_NUMBER = r"[€£]?\d[\d,]{0,15}+(?:\.\d{1,12}+)?+"
# Up to three words, such as "eggs per box". A verb or a conjunction starts a new thought.
_NEW_THOUGHT = r"(?:is|are|was|were|be|to|or|and|but|so|at|not|which|that|equals?)\b"
_UNIT = rf"%?(?: (?!{_NEW_THOUGHT})[a-z/]{{1,15}}){{0,3}}?"
_SPOKEN_SIGN = re.compile(rf"(?<=\d)({_UNIT}) ({'|'.join(_SIGNS)}) (?=[€£]?\d|[√π]|pi\b)")
_LAST_STEP = (
    rf"(?:\d(?:{_UNIT}\)? ?[+×÷*]|{_UNIT}\)? [-/x] |-|(?:%| percent|/\d{{1,3}}) of) ?\(?"
    r"|\b(?:twice|double|triple|(?:half|third|quarter) of"
    rf"|(?:sum|product|difference) (?:of|between) {_NUMBER}{_UNIT} and) )"
    rf"{_NUMBER}{_UNIT}\)?"
)
_GIVES = (
    r"(?:,? \(?(?:which |that )?(?:is|are|was|equals|makes|gives(?: us)?|leaves|comes to|totals)"
    r"|,? \(?(?:or|i\.e\.|that is|for)|, (?:making|giving|leaving))"
    r",?(?: (?:equal to|a total of|about|just|exactly))?"
)
_RESULT = re.compile(rf"({_LAST_STEP}){_GIVES} (?=-?[€£]?\d)")


def spell_equations(text: str) -> str:
    """Turn "6 times 8, or 48" and "6 × 8, which is 48" into "6 × 8 = 48"."""
    text = _SPOKEN_SIGN.sub(lambda match: f"{match[1]} {_SIGNS[match[2]]} ", text)
    return _RESULT.sub(_equation, text)


def _equation(match: re.Match[str]) -> str:
    before = match.string[max(0, match.start() - 30) : match.start()]
    is_range = re.match(r"\d-", match[1]) and " or " in match[0]  # "5-6 or 7"
    return match[0] if is_range or "either " in before.lower() else f"{match[1]} = "
