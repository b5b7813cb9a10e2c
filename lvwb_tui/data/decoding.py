"""Finds out how a text file is encoded.

chardet ranks the code pages by language, but the few accents of a short or English file tell it
little. So a code page must also spell words as the languages that use it do.
"""

import codecs
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import filterfalse

from lvwb_tui.data.table import quoted
from lvwb_tui.errors import LvwbError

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
_SAMPLE_WORDS, _SAMPLE_BYTES = 2000, 2**16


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
    example = quoted(next(iter(_foreign_words(_sample(raw).decode(guess, "replace"))), ""))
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
    words = _foreign_words(_sample(raw).decode("utf-8", "replace"))
    return sum("\ufffd" not in word for word in words) * 4 >= len(words)


def _sample(raw: bytes) -> bytes:
    """The first lines that are not plain ASCII."""
    lines, size = [], 0
    for line in filterfalse(bytes.isascii, raw.splitlines()):
        lines.append(line[:_SAMPLE_BYTES])
        if (size := size + len(line)) > _SAMPLE_BYTES:
            break
    return b"\n".join(lines)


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
        accented = [letter for letter in part.replace("İ", "I").lower() if not letter.isascii()]
        mostly_accents = len(accented) > max(3, len(part) * 0.6) or len(accented) == len(part) > 1
        return not accented or (_cased(part) and not mostly_accents and set(accented) <= allowed)

    allowed = set(letters) | ({"µ"} if word.startswith("µ") else set())
    return all(map(spelled, _parts(word)))


def _alphabet(letters: str, word: str) -> bool:
    """Words in other alphabets hold no Latin letters."""
    return all(
        re.fullmatch(f"[{letters}]+", part.lower()) and (_cased(part) or part == part.swapcase())
        for part in _parts(word)
    )


def _east_asian(script: str, word: str) -> bool:
    """Two characters together: one alone is how an accent and its neighbour would read."""
    known = re.fullmatch(f"[A-Za-z{script}\u3000-\u303f\uff01-\uff5e“”‘’…—·]+", word)
    return bool(known and re.search(f"[{script}]{{2}}|^[{script}][\u3001-\uff5e]?$", word))


_WESTERN = partial(_latin, "àáâãäåæçèéêëìíîïñòóôõöøùúûüßœ")
_CYRILLIC = partial(_alphabet, "\u0430-\u045fґ№")
_CHINESE = partial(_east_asian, "\u4e00-\u9fff")
_SPELLINGS: dict[str, Callable[[str], bool]] = {
    "cp1252": _WESTERN,
    "mac-roman": _WESTERN,
    "cp850": _WESTERN,
    "cp1250": partial(_latin, "áäăâąćčďéěęíîĺľłńňóôöőŕřśšşťţúůüűýźżžđ"),
    "cp1254": partial(_latin, "âçğıîöşûü"),
    "cp1257": partial(_latin, "āąäčēėęģīįķļņõöšūųüž"),
    "cp1251": _CYRILLIC,
    "cp866": _CYRILLIC,
    "koi8-r": _CYRILLIC,
    "cp1253": partial(_alphabet, "\u0390-\u03ce"),
    "cp1255": partial(_alphabet, "\u05b0-\u05f4"),
    "cp1256": partial(_alphabet, "\u060c-\u06d2"),
    "cp874": partial(_alphabet, "\u0e01-\u0e5b"),
    "cp932": partial(_east_asian, "\u3040-\u30ff\u4e00-\u9fff"),
    "gb18030": _CHINESE,
    "big5hkscs": _CHINESE,
    "cp949": partial(_east_asian, "\uac00-\ud7a3"),
}
_HEAD_STARTS = {"cp1252": 1.2, "mac-roman": 1.1}  # what Excel writes in most of the West


def _guess(raw: bytes) -> str:
    import chardet

    sample = _sample(raw)
    found = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=list(_SPELLINGS), compat_names=False
    )
    likelihoods = {str(entry["encoding"]): entry["confidence"] for entry in found}
    scores = {}
    for encoding, spelled in _SPELLINGS.items():
        words = _foreign_words(sample.decode(encoding, "replace"))
        fit = sum(map(spelled, words)) / len(words) if words else 1.0
        if fit >= 0.7:
            likelihood = likelihoods.get(encoding, 0.0) + 0.01
            scores[encoding] = fit * likelihood * _HEAD_STARTS.get(encoding, 1.0)
    for encoding in sorted(scores, key=scores.__getitem__, reverse=True):
        with suppress(UnicodeDecodeError):
            raw.decode(encoding)
            return encoding
    return ""
