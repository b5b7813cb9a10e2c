"""Tells a formula from other text, and spells formulas alike so that they can be compared."""

import re

MAX_FORMULA = 400  # characters
FUNCTIONS = "sqrt|pi|sin|cos|tan|cot|sec|csc|log|ln|exp"

_COMMAND = re.compile(
    r"\\(?:[dtc]?frac|[dt]?binom|begin|overline|infty|cup|cap|cdot|times|pm|[lg]eq?|neq?|circ"
    rf"|alpha|beta|gamma|theta|lambda|mu|sigma|phi|omega|{FUNCTIONS})(?![A-Za-z])"
)
_TEXT = r"\\(?:text(?:bf|it|rm)?|math(?:rm|bf|it)|mbox) ?\{([^{}]{0,80})\}"
_ARITHMETIC = re.compile(r"(?:[-+*/^=<>(){}\[\],.\d]|\\[a-z]+|[a-z](?![a-z]{2}|\d))+")
# A dash alone makes no formula of "b-52" or "4x4-2", unless a coefficient stands beside it.
_OPERATION = re.compile(
    r"[\w)}][+*/^=<>][-(\\{\w]|(?<!\w)\d+[a-z]-\d|\d-\d+[a-z]$|^[nxyz]-\d+$|\)\("
)
_DEGREES = r"\^ ?(?:\{ ?\\circ ?\}|\\circ)|\\degree"
_SUPERSCRIPTS = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")
_SYMBOLS = {"−": "-", "π": "\\pi ", "∞": "\\infty ", "±": "\\pm ", "∪": "\\cup "}
_SYMBOLS |= {"×": "*", "·": "*", "÷": "/", "≤": "\\le ", "≥": "\\ge "}
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\\(?:left|right|displaystyle|q?quad)(?![a-z])|(?<!\\)\\[,;:! ()\[\]]|\\?\$|`", " "),
        (r"\\[dtc](frac|binom)", r"\\\1"),
        (r"\\([lg]e)q(?![a-z])", r"\\\1"),
        (r"\\(?:cdot|times)(?![a-z])", "*"),
        (r"°", r"^\\circ "),
        (r"(?<=[\w)])\*\*(?=[\d(])", "^"),
        (r"\*\*", ""),
        (rf"(?<![\\A-Za-z])({FUNCTIONS})(?![A-Za-z])", r"\\\1"),
        (r"(?:√|\\sqrt) ?(?:\(([^()]{1,80})\)|(\d+|[a-z]\b))", r"\\sqrt{\1\2}"),
        (r"\\frac ?(?:(\d)|\{(\d+)\}) ?(?:(\d)|\{(\d+)\})", r"\\frac{\1\2}{\3\4}"),
        (r"\^(?:\((-?\d+)\)|(-?\d+))", r"^{\1\2}"),
        (r"(?<=[\d})a-z]) *\\(?:text|mbox) ?\{ [A-Za-z ]{1,30}\}(?:\^\{\d\})? *$", ""),  # a unit
    )
]


def standard(text: str) -> str:
    """Rewrite a formula as LaTeX, without delimiters, spacing commands or a closing unit."""
    text = re.sub("⁻?[⁰¹²³⁴-⁹]+", lambda power: f"^{power[0].translate(_SUPERSCRIPTS)}", text)
    text = text.translate(str.maketrans(_SYMBOLS))
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text.strip(" .。")


def spelling(text: str) -> str:
    """Return a key that is the same for two spellings of one formula."""
    text = re.sub(_TEXT, r"\1", re.sub(_DEGREES, "", standard(text)))
    text = re.sub(r"\s", "", text).lower()
    text = re.sub(r"([_^])\{(\w)\}", r"\1\2", text)
    # Only a fraction that stands alone, as "\frac{1}{2}x" is not "1/2x".
    return re.sub(
        r"(?<![^-+=(\[,])\\frac\{(\d+|[a-z])\}\{(\d+|[a-z])\}(?![^-+=)\],])", r"\1/\2", text
    )


def is_formula(text: str) -> bool:
    """Return whether a gold is a formula, as opposed to words, a date, a code or a path."""
    if len(text) > MAX_FORMULA or "\n" in text or not re.search(r"[-+*/^=<>\\()√π∞⁰¹²³⁴-⁹]", text):
        return False
    bare = re.sub(_TEXT + r"|\\(?:begin|end)\{\w+\}", " ", standard(text))
    if re.search(r"[^\W\d_]{4}|[\"']|^[A-Z]:", re.sub(r"\\[A-Za-z]+", " ", bare)):
        return False
    if _COMMAND.search(standard(text)) or re.fullmatch(r"\\\{.+\\\}", bare):
        return True
    squeezed = bare.replace(" ", "")
    has_terms = re.search(r"\d", squeezed) and re.search(r"[a-z^]", squeezed)
    is_rate = re.fullmatch(r"[\d.,]+ ?[a-z]{1,2}(?:/[a-z]{1,2})?(?:\^\{\d\})?", bare) and (
        " " in bare or re.search("[a-z]{2}|m", bare)
    )
    return bool(
        has_terms
        and not is_rate
        and _ARITHMETIC.fullmatch(squeezed)
        and _OPERATION.search(squeezed)
    )
