"""Writes a workbook's numbers and dates as their cell formats show them.

openpyxl gives the stored value and the format's code, and does not apply one to the other.
"""

import calendar
import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from typing import Any

_LITERAL = r'"[^"]*"|\\.|[_*].|\[[^\]]*\]'
_NUMBER_PART = re.compile(rf"{_LITERAL}|(?P<digits>[#0?][#0?,.]*|\.[#0?]+)|.", re.DOTALL)
_DATE_PART = re.compile(rf"{_LITERAL}|AM/PM|y+|m+|d+|h+|s+|.", re.IGNORECASE | re.DOTALL)
# Excel shows these in the reader's own regional form, which the file does not record.
_REGIONAL = re.compile(r"mm-dd-yy|m/d/yy h:mm|\[\$-(F[48]00|x-sys\w+)\].*", re.IGNORECASE)
_FRACTION = re.compile(r"([#0] +)?[?#0]+/(?:([?#]+)|([1-9]\d*))")
_ROUNDING = Context(prec=1000, rounding=ROUND_HALF_UP)


def as_shown(value: Any, code: str) -> Any:
    """Return the cell's text, or its plain value if the format adds nothing."""
    if isinstance(value, bool | str):
        return value
    code = code.partition(";")[0][:255]
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}" + (f":{seconds:02}" if "s" in code else "")
    if isinstance(value, date | time):
        return _moment(value, code)
    return _number(Decimal(f"{value:.15g}"), code)  # Excel shows 15 digits


def _literal(part: str) -> str:
    if part.startswith("["):  # a currency such as [$€-407], or else a colour or a condition
        return part[2:-1].partition("-")[0] if part.startswith("[$") else ""
    if part[0] in "_*":  # padding
        return ""
    return part[1:] if part[0] == "\\" else part.strip('"')


def _number(number: Decimal, code: str) -> Decimal | str:
    sign, size = "-" if number < 0 else "", abs(number)
    if fraction := _FRACTION.fullmatch(code.replace("\\", "").strip()):
        return sign + _fraction(Fraction(size), fraction)
    parts = list(_NUMBER_PART.finditer(code))
    patterns = [part["digits"] for part in parts if part["digits"]]
    # Scientific notation, telephone numbers and the like keep their value.
    if len(patterns) != 1 or patterns[0].endswith(","):
        return number
    whole, _, decimals = patterns[0].partition(".")
    size *= 100 ** sum(part[0] == "%" for part in parts[:8])
    before, _, after = f"{_ROUNDING.quantize(size, Decimal(10) ** -len(decimals)):f}".partition(".")
    after = after.rstrip("0").ljust(decimals.count("0"), "0")
    # Thousands are not grouped, as 1,234 could then be read with a decimal comma.
    digits = before.zfill(whole.count("0")) + (f".{after}" if after else "")
    return sign + "".join(digits if part["digits"] else _literal(part[0]) for part in parts).strip()


def _fraction(size: Fraction, code: re.Match[str]) -> str:
    if code[3]:
        top, bottom = round(size * int(code[3])), int(code[3])
    else:
        top, bottom = size.limit_denominator(10 ** len(code[2]) - 1).as_integer_ratio()
    whole, top = divmod(top, bottom) if code[1] else (0, top)
    return f"{whole or ''} {top}/{bottom}".lstrip() if top else str(whole)


def _moment(value: date | time, code: str) -> str:
    if _REGIONAL.fullmatch(code):
        return str(value).removesuffix(" 00:00:00")
    if not isinstance(value, datetime):
        day, clock = (value, time()) if isinstance(value, date) else (date(1900, 1, 1), value)
        value = datetime.combine(day, clock)
    parts = _DATE_PART.findall(code)
    fields = [(at, part[0].lower()) for at, part in enumerate(parts) if part[0].lower() in "ymdhs"]
    twelve_hours = "am/pm" in code.lower()
    shown = [value.strftime("%p") if p.lower() == "am/pm" else _literal(p) for p in parts]
    for place, (at, kind) in enumerate(fields):
        beside = [other for _, other in fields[max(place - 1, 0) : place + 2]]
        is_minute = kind == "m" and (beside[0] == "h" or beside[-1] == "s")
        shown[at] = _field(value, "minute" if is_minute else kind, len(parts[at]), twelve_hours)
    return "".join(shown).strip()


def _field(value: datetime, kind: str, length: int, twelve_hours: bool) -> str:
    if kind == "y":
        return str(value.year) if length > 2 else f"{value.year % 100:02}"
    if kind in ("m", "d") and length > 2:
        month, weekday = calendar.month_name[value.month], calendar.day_name[value.weekday()]
        return (month if kind == "m" else weekday)[: 3 if length == 3 else None]
    hour = (value.hour % 12 or 12) if twelve_hours else value.hour
    numbers = {"m": value.month, "d": value.day, "h": hour, "minute": value.minute}
    return str(numbers.get(kind, value.second)).zfill(length)
