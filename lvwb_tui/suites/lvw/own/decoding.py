"""Finds out how a text file is encoded.

General detectors guess badly from the few accents in a short file. This one asks only whether
each word is spelled as words are in the languages that an encoding is used for.
"""

import codecs
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from lvwb_tui.errors import LvwbError
from lvwb_tui.suites.lvw.own.table import quoted

_FIX = "Save it as UTF-8, or name its encoding, as in --data-options encoding=cp1252."
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_WORD = re.compile(r"[A-Za-z\x80-\x9f\xa1-\U0010ffff]+")
_OPENERS, _CLOSERS = "“‘„«»¿¡€£¥§°±×÷•–—…·©", "”’“«»€£¢°²³ºª½¼¾×÷®™–—…"
_JOINS = re.compile(r"[–—…×·]|’(?=(?i:s|t|d|m|re|ve|ll)$)|(?<=^\w)’|(?<=qu)’")
_SAMPLE_WORDS = 2000


@dataclass(frozen=True)
class Decoded:
    text: str
    encoding: str
    notice: str = ""


def decode(raw: bytes, name: str, encoding: str = "") -> Decoded:
    known = encoding or next((n for mark, n in _MARKS if raw.startswith(mark)), "") or _wide(raw)
    try:
        return Decoded(raw.decode(known or "utf-8").lstrip("\ufeff"), known or "utf-8")
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(known or "utf-8", "replace")
        line = len(re.findall(r"\r\n?|\n", before)) + 1
    except UnicodeError:
        line = 1
    if known or _mostly_utf8(raw):
        raise LvwbError(f"Line {line} of {name} is not valid {known or 'utf-8'} text.", _FIX)
    if not (guess := _guess(raw)):
        raise LvwbError(f"Line {line} of {name} is not UTF-8, and its encoding is unclear.", _FIX)
    text = raw.decode(guess)
    example = quoted(next(iter(_foreign_words(text)), ""))
    notice = f"{name} is not UTF-8 and was read as {guess}, which gives {example}. If that is wrong"
    return Decoded(text, guess, f"{notice}, name the encoding with --data-options encoding=NAME.")


def _wide(raw: bytes) -> str:
    """UTF-16 without a mark: the zero bytes of its ASCII characters fall on one side."""
    even, odd = raw[0:4096:2].count(0), raw[1:4096:2].count(0)
    if max(even, odd) < max(4, min(len(raw), 4096) // 40) or min(even, odd) * 3 > max(even, odd):
        return ""
    return "utf-16-le" if odd > even else "utf-16-be"


def _mostly_utf8(raw: bytes) -> bool:
    """A damaged file, or two files joined, which no one encoding would read rightly."""
    words = _foreign_words(raw.decode("utf-8", "replace"))
    return sum("\ufffd" not in word for word in words) * 4 >= len(words)


def _foreign_words(text: str) -> list[str]:
    words = []
    for match in _WORD.finditer(text):
        if not match[0].isascii():
            words.append(match[0])
            if len(words) == _SAMPLE_WORDS:
                break
    return words


def _cased(word: str) -> bool:
    return word.islower() or word.isupper() or word.istitle()


def _parts(word: str) -> list[str]:
    return [part for part in _JOINS.split(word.lstrip(_OPENERS).rstrip(_CLOSERS)) if part]


def _latin(letters: str, word: str) -> bool:
    def spelled(part: str) -> bool:
        accented = [letter for letter in part.lower() if not letter.isascii()]
        mostly_accents = len(accented) > max(2, len(part) * 0.6) or len(accented) == len(part) > 1
        return not accented or (_cased(part) and not mostly_accents and set(accented) <= allowed)

    allowed = set(letters) | ({"µ"} if word.startswith("µ") else set())
    return all(map(spelled, _parts(word)))


def _cyrillic(word: str) -> bool:
    return all(_cased(p) and re.fullmatch("[а-яёіїєґ№]+", p.lower()) for p in _parts(word))


def _east_asian(script: str, word: str) -> bool:
    """Two characters together: one alone is how an accent and its neighbour would read."""
    known = re.fullmatch(f"[A-Za-z{script}\u3000-\u303f\uff01-\uff5e“”‘’…—]+", word)
    return bool(known and re.search(f"[{script}]{{2}}|^[{script}]$", word))


_WESTERN = partial(_latin, "àáâãäåæçèéêëìíîïñòóôõöøùúûüßœ")
# Of two that fit equally well, the earlier is the more common or the harder to fit by chance.
_SPELLINGS: dict[str, Callable[[str], bool]] = {
    "cp1252": _WESTERN,
    "mac_roman": _WESTERN,
    "cp1250": partial(_latin, "áäăâąćčďéěęíîĺľłńňóôöőŕřśšşťţúůüűýźżžđ"),
    "cp850": _WESTERN,
    "cp1251": _cyrillic,
    "euc_kr": partial(_east_asian, "\uac00-\ud7a3"),
    "gb2312": partial(_east_asian, "\u4e00-\u9fff"),
    "cp932": partial(_east_asian, "\u3040-\u30ff\u4e00-\u9fff"),
}


def _guess(raw: bytes) -> str:
    fits = {}
    for encoding, spelled in _SPELLINGS.items():
        try:
            words = _foreign_words(raw.decode(encoding))
        except UnicodeDecodeError:
            continue
        fits[encoding] = sum(map(spelled, words)) / len(words) if words else 1.0
    best = max(fits, key=fits.__getitem__)
    return best if fits[best] >= 0.75 else ""
