"""Writes figures and outside text for the command line and the screen alike."""

import json
import re
from collections.abc import Mapping, Sequence

NOTHING = "–"
# Controls that move the cursor or reorder the line, and halves of surrogate pairs.
_UNSAFE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


def literal(text: str) -> str:
    """Make control characters visible, so that a reply or a name cannot drive the terminal."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def json_text(value: object) -> str:
    """Write JSON that is safe to print: the controls that JSON leaves raw are escaped too."""
    text = json.dumps(value, indent=2, ensure_ascii=False)
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def one_line(text: str) -> str:
    return " ".join(literal(text).split())


def shortened(text: str, most: int) -> str:
    """Write a text as one line of at most `most` characters."""
    text = one_line(text)
    return text if len(text) <= most else f"{text[: most - 1]}…"


def percent(share: float | None) -> str:
    return NOTHING if share is None else f"{share * 100:.1f}%"


def percent_range(interval: tuple[float, float]) -> str:
    return f"{interval[0] * 100:.1f}–{interval[1] * 100:.1f}"


def points(share: float) -> str:
    return f"{round(100 * share, 1) + 0.0:+.1f}"


def points_range(interval: tuple[float, float]) -> str:
    return f"{points(interval[0])} to {points(interval[1])}"


def byte_size(count: float) -> str:
    for unit, size in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= size:
            return f"{count / size:.{1 if count < 10 * size else 0}f} {unit}"
    return f"{count:.0f} B"


def parameter_count(count: int) -> str:
    if count >= 1e9:
        return f"{count / 1e9:.1f}B"
    return f"{count / 1e6:.{0 if count >= 1e7 else 1}f}M" if count else NOTHING


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}h {minutes:02}m"
    return f"{minutes}m {rest:02}s" if minutes else f"{rest}s"


def counted(count: int, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    plural = noun[:-1] + "ies" if noun.endswith("y") else noun + "s"
    return f"{count:,} {plural}"


def outcome_counts(outcomes: dict[str, int]) -> str:
    return ", ".join(f"{n} {name.replace('_', ' ')}" for name, n in outcomes.items() if n)


def not_applicable_lines(reasons: Mapping[str, str]) -> list[str]:
    return [
        f"N/A: {listed([name for name in reasons if reasons[name] == reason])} ({reason})"
        for reason in dict.fromkeys(reasons.values())
    ]


def listed(names: Sequence[str]) -> str:
    if len(names) > 8:
        return f"{', '.join(names[:3])} and {len(names) - 3:,} more"
    return ", ".join(names)


def figure(value: float | str | None, kind: str) -> str:
    """Write one cell of a table, in the format that its column names."""
    if value is None or value == "":
        return NOTHING
    if isinstance(value, str):
        return one_line(value)
    if kind == "share":
        return percent(value)
    if kind == "significant":
        return f"{value:.3g}" if abs(value) < 100 else f"{value:,.0f}"
    if kind == "ms":
        return f"{value:,.0f} ms"
    return f"{value:,.0f}" if kind == "count" else f"{round(value, 3) + 0.0:.3f}"
