"""Reads numbers as people write them, with either decimal mark."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

from lvwb_tui.data.table import Numeral, Row, plain_decimal, quoted


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = (
        rf"[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+"
        rf"|[1-9]\d?(?:{thousands}\d\d)+{thousands}\d{{3}}"
        r"|[1-9]\d*|0"  # 007 is a code
    )
    return re.compile(
        rf"([-+]?)(?:[$€£¥] ?)?({whole}|(?={decimal}\d))(?:{decimal}(\d+))?([eE][-+]?\d\d?)?"
        r"(?: ?[%$€£¥])?",
        re.ASCII,
    )


_PATTERNS = {"point": _pattern(r"\.", ","), "comma": _pattern(",", r"\.")}
_LEDGER_NEGATIVE = re.compile(r"\((\d[\d,]*\.\d+|\d+)\)|(\d[\d.,]*)-")  # (1,2) is a point
_FIX = "Give --data-options decimal=point or decimal=comma, or type=exact if it is text."


def readings(text: str) -> dict[str, str]:
    """Map each decimal mark that can read the text to the plain number that it gives."""
    if len(text) > 40:
        return {}
    plain = unicodedata.normalize("NFKC", text) if re.search("[０-９]", text) else text
    found = {}
    for mark, pattern in _PATTERNS.items():
        if match := pattern.fullmatch(plain.replace("−", "-")):
            sign, whole, fraction, exponent = match.groups("")
            digits = re.sub(r"\D", "", whole) or "0"
            found[mark] = plain_decimal(Decimal(f"{sign}{digits}.{fraction or 0}{exponent}"))
    return dict.fromkeys(_PATTERNS, str(text)) if found and isinstance(text, Numeral) else found


class Numbers:
    """A reader of one table's numbers, using the decimal mark that the unambiguous ones show."""

    def __init__(self, texts: Iterable[str], declared: str, *, semicolons: bool) -> None:
        seen = {mark for text in texts if len(found := readings(text)) == 1 for mark in found}
        self._declared, self._mixed, self._semicolons = declared, len(seen) > 1, semicolons
        self.mark = declared or (seen.pop() if len(seen) == 1 else "")
        self.commas_read = ""  # an example

    def answer(self, row: Row, text: str, *, certain: bool) -> str | None:
        """Return the plain number, or None for text. `certain` means that the user said number."""
        if (ledger := _LEDGER_NEGATIVE.fullmatch(text)) and readings(ledger[1] or ledger[2]):
            if not certain:
                raise row.fault(
                    f"{quoted(text)} could be a negative number or text",
                    "Give --data-options type=number or type=exact, or write a minus in front.",
                )
            text = f"-{ledger[1] or ledger[2]}"
        found = readings(text)
        values = set(found.values())
        if self.mark or not found:
            return self._by_mark(text)
        if self._mixed and len(found) == 1 and "comma" in found:
            raise row.fault(
                f"{quoted(text)} has a decimal comma, but other rows have a decimal point",
                "Write them alike, or give --data-options decimal=point if it is text.",
            )
        if len(values) == 1 or ("," not in text and not self._semicolons):
            return found["point"]
        raise row.fault(f"{quoted(text)} could be {found['point']} or {found['comma']}", _FIX)

    def option(self, text: str) -> str:
        """Undo a spreadsheet's formatting of a numeric option. In doubt, keep it as written."""
        if re.fullmatch(r"-?(0|[1-9]\d*)\.0", text):
            return text.removesuffix(".0")
        # Without semicolons, `1,2` is as likely to mean statements 1 and 2.
        commas = self.mark == "comma" and bool(self._declared or self._semicolons)
        grouped = self.mark == "point" and "," in text
        if (commas or grouped) and re.fullmatch(r"-?[\d.,]+", text):
            return self._by_mark(text) or text
        return text

    def _by_mark(self, text: str) -> str | None:
        number = readings(text).get(self.mark)
        if number and self.mark == "comma" and "," in text:
            self.commas_read = self.commas_read or text
        return number
