"""Rewrites mathematical notation as plain numbers, and recognises the notation that is left."""

import math
import re
from collections.abc import Callable
from fractions import Fraction

from lvwb_scorer.marking.original import plain_decimal

# Every repeat below is bounded, so a looping reply is read in linear time.
_N = r"\d{1,12}(?:,\d{3}){0,4}(?:\.\d{1,12})?"
# A value starts here, and not partway through a number, an exponent or a product.
_START = r"(?<![\w.})^])(?<!\d,)(?<!\^\{)"
_EXPONENT = r"(?:\^|\*\*)(?:[{(] ?([-+]?\d{1,2}) ?[})]|([-+]?\d{1,2}))(?![\d^]|\.\d)"
_SUPERSCRIPTS = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")
_UNIT = re.compile(r"[A-Za-z ]{1,30}(?:\^\d)?")


def _exact(number: str) -> Fraction:
    return Fraction(number.replace(",", ""))


def _power(match: re.Match[str]) -> Fraction:
    return _exact(match[1] or match[2]) ** int(match[3] or match[4])


def _scientific(match: re.Match[str]) -> Fraction:
    return _exact(match[1]) * Fraction(10) ** int(match[2] or match[3])


def _recurring(match: re.Match[str]) -> Fraction:
    whole, fixed, cycle = match[1], match[2], match[3] or match[4] or match[5]
    tail = Fraction(int(cycle), 10 ** len(fixed) * (10 ** len(cycle) - 1))
    return Fraction(f"{whole}.{fixed}0") + tail


def _whole_root(match: re.Match[str]) -> Fraction | None:
    degree, radicand = int(match[2] or 2), int(match[3] or match[4])
    root = round(radicand ** (1 / degree))
    return _exact(match[1] or "1") * root if root**degree == radicand else None


def _as_decimal(
    value_of: Callable[[re.Match[str]], Fraction | None],
) -> Callable[[re.Match[str]], str]:
    """Make a replacement that writes a match's value, or leaves a match that has none."""

    def replace(match: re.Match[str]) -> str:
        try:
            value = value_of(match)
            return match[0] if value is None else plain_decimal(float(value))
        except (OverflowError, ZeroDivisionError):
            return match[0]

    return replace


def _fraction(match: re.Match[str]) -> str:
    top, bottom = match[1].strip(), match[2].strip()
    # Whole numbers stay a fraction, because they may end a mixed number.
    if (top.isdecimal() and bottom.isdecimal()) or all(map(_UNIT.fullmatch, (top, bottom))):
        return rf"\frac{{{top}}}{{{bottom}}}"
    if all(re.fullmatch(f"-?{_N}", part) for part in (top, bottom)):
        return _as_decimal(lambda _: _exact(top) / _exact(bottom))(match)
    return rf"\frac{{{top}÷{bottom}}}"


_REWRITES: list[tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]]] = [
    (re.compile(r"−"), "-"),
    (re.compile(r"\{,\}(?:\\!)?|,\\!"), ","),
    (re.compile(r"(?<=\d)(?:\\[,; ]|[\u2009\u202f])(?=\d{3}(?!\d))"), ","),
    (re.compile(r"\\(?:q?quad|displaystyle)(?![a-z])|\\[,;: ]|(?<=\d)~"), " "),
    (re.compile(r"\\(?:text(?:bf|it|rm)?|math(?:rm|bf|it)|mbox) ?\{([^{}]{0,80})\}"), r"\1"),
    (re.compile(r"\\(?:left|right)(?![a-z])"), ""),
    (re.compile(r"(?:\{\})?\^ ?(?:\{ ?(?:\\circ|o) ?\}|\\circ|o\b)|\\(?:text)?degree"), "°"),
    (re.compile(r"\^\{?(st|nd|rd|th)\b\}?"), r"\1"),
    (re.compile(r"(?:\b[Tt]he )?\bsquare root of (?=\d)"), "√"),
    (re.compile(r"\\div(?![a-z])"), "÷"),
    (re.compile(r"(?<=[\d)])⁻?[⁰¹²³⁴-⁹]{1,9}"), lambda m: f"^{m[0].translate(_SUPERSCRIPTS)}"),
    (
        re.compile(
            rf"{_START}(\d{{1,12}})\.(\d{{0,12}})"
            r"(?:\\(?:overline|bar|dot) ?(?:\{(\d{1,12})\}|(\d))|\((\d{1,12})\))"
        ),
        _as_decimal(_recurring),
    ),
    (
        re.compile(
            rf"{_START}(?<![}})] )(?:({_N}) ?)?(?:\\?sqrt(?:\[([2-9])\])?|√) ?"
            r"(?:[{(](\d{1,12})[})]|(\d{1,12}))(?![\d^]|[.,]\d)"
        ),
        _as_decimal(_whole_root),
    ),
    (
        re.compile(rf"{_START}({_N}) {{0,3}}(?:\\times|\\cdot|[×·x*]) {{0,3}}10{_EXPONENT}"),
        _as_decimal(_scientific),
    ),
    (re.compile(rf"{_START}(?:({_N})|\((-?{_N})\)){_EXPONENT}"), _as_decimal(_power)),
    # Outside LaTeX, "48!" is an exclamation.
    (
        re.compile(r"(?<=[{$])(\d{1,2})!(?=[}$])"),
        _as_decimal(lambda m: Fraction(math.factorial(int(m[1])))),
    ),
    (
        re.compile(r"\\[dtc]?frac ?(?:\{(\d{1,9})\}|(\d)) ?(?:\{(\d{1,9})\}|(\d))"),
        r"\\frac{\1\2}{\3\4}",
    ),
    (re.compile(r"\\[dtc]?frac ?\{([^{}]{1,40})\} ?\{([^{}]{1,40})\}"), _fraction),
]

# The patterns below read text from which `unwrap` has removed the braces.
SYMBOL = (
    r"(?:\\(?:sqrt|[dtc]?frac|[dt]?binom|overline|infty|pi|pm|mp|ln|log|exp|sin|cos|tan|theta"
    r"|alpha|beta|gamma|delta|lambda|sigma|phi|omega|choose)"
    r"|[√∛π±∞]|(?<![a-z])(?:pi|sqrt|ln|log(?= ?[\d(_]))(?![a-z]))"
)
# Letters that are common units, such as m, s and g, are left out.
_VARIABLE = r"[abeiknpqrtuvwxyz](?![A-Za-z'])"
_MATHS_AFTER = re.compile(
    rf"[ )]{{0,3}}(?:[-+*/×÷·,][ (]{{0,3}}\d{{0,9}} ?)?{SYMBOL}"
    r"|\)? ?[-+*/×÷·][ (]{0,3}\d{0,9}[bnxyz](?![A-Za-z'-])"  # 3 - x
    r"| ?[-+] ?\d{0,9}(?:i\b(?!\.e)|[a-z]\.?$)"  # 3 + 2i, 3 - a
    rf"|{_VARIABLE}(?:\^| ?[-+/] ?[\d\\])"  # 2n + 1
    r"|\((?:\d{1,9}\)|\w{1,9} ?[-+])"  # 3(4), 3(x + 1)
    r"|\^|:(?!00)\d| ?(?:[<≤]|\\leq?) ?[a-z]\b"  # 2^n, 3:4, 3 < x
)
_MATHS_BEFORE = re.compile(rf"(?:{SYMBOL}[ (/]{{0,3}}|\b[nxyz] ?(?:[-/<>≤≥]|\\[lg]eq?) ?|\d:)$")
_VARIABLES_ONLY = re.compile(r" ?(?!in)[abinxyz]?[abeinxyz]\W*$")


def spell_values(text: str) -> str:
    """Write powers, whole roots, recurring decimals and the like as plain numbers."""
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text


def is_in_formula(text: str, start: int, end: int) -> bool:
    """Return whether a number is only part of a formula, as 3 is in "3√2" and in "3 - x"."""
    before = text[max(0, start - 12) : start]
    return bool(_MATHS_AFTER.match(text, end) or _MATHS_BEFORE.search(before))


def ends_in_variable(text: str, end: int) -> bool:
    """Return whether only a variable follows a number, as in "3x"."""
    return bool(_VARIABLES_ONLY.match(text, end))
