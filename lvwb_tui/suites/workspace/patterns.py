"""Matches values against the patterns that checks expect."""

from decimal import Decimal, InvalidOperation
from typing import Any


def number_in(value: Any) -> Decimal | None:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return None
    try:
        number = Decimal(str(value).strip())
    except InvalidOperation:
        return None
    return number if number.is_finite() else None


def contains(text: Any, part: Any) -> bool:
    return str(part).casefold() in str(text).casefold()


def fits(value: Any, pattern: Any) -> bool:
    if isinstance(pattern, dict):
        return _fits_object(value, pattern)
    ours, theirs = number_in(value), number_in(pattern)
    if ours is not None and theirs is not None:
        return ours == theirs
    if isinstance(value, str) and isinstance(pattern, str):
        return value.strip().casefold() == pattern.strip().casefold()
    return type(value) is type(pattern) and bool(value == pattern)


def all_fit(values: Any, patterns: dict[str, Any]) -> bool:
    return isinstance(values, dict) and all(
        key in values and fits(values[key], pattern) for key, pattern in patterns.items()
    )


def _fits_object(value: Any, pattern: dict[str, Any]) -> bool:
    if "contains" in pattern:
        return contains(value, pattern["contains"])
    if isinstance(pattern.get("in"), list):
        return any(fits(value, option) for option in pattern["in"])
    if "nonempty" in pattern:
        return (value is not None and bool(str(value).strip())) == bool(pattern["nonempty"])
    if pattern.keys() & {"gte", "lte"}:
        number = number_in(value)
        low, high = (number_in(pattern.get(key, value)) for key in ("gte", "lte"))
        return number is not None and low is not None and high is not None and low <= number <= high
    return all_fit(value, pattern)
