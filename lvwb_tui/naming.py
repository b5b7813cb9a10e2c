"""Gives each model one short name and one colour, and each track a plain title."""

import re
import zlib
from collections import Counter
from collections.abc import Sequence

from lvwb_tui.records import Result

# Pairs for a dark and a light background. More would be hard to tell apart, and red and green
# are left to wrong and right.
COLOURS = (
    ("#7aa2f7", "#1c4fb8"),
    ("#ffb070", "#94450a"),
    ("#c9a8ff", "#6a32bd"),
    ("#5fd7d7", "#0a6468"),
    ("#ff9ed6", "#a01e6c"),
    ("#e0d070", "#685a00"),
)
_TRACK_TITLES = {
    "decide": "Decisions",
    "answer": "Answers",
    "reason": "Reasoning",
    "calibrated": "Calibrated",
    "classify": "Classification",
    "likelihood": "Likelihood",
    "likelihood@loss": "Loss",
    "pack": "Pack",
    "pack@thinking": "Pack (thinking)",
    "pictures": "Pictures",
    "s1mb": "S1MB",
    "s1mb@box": "S1MB Box",
    "jf100@0": "JF100",
    "workspace": "Workspace",
}
_BUDGET_TITLES = {"think": "Thinking {}", "jf100": "JF100 (thinking {})"}
# Results store the titles on the left, so they are changed only where they are shown.
_COLUMN_TITLES = {
    "Careful": "Score",
    "0.1.0": "LvW rules",
    "KL": "KL ↓",
    "Brier": "Brier ↓",
    "ECE": "ECE ↓",
    "Brier proxy": "Brier proxy ↓",
    "Tok/answer": "Tokens/reply",
    "Tok/s": "Tokens/s",
    "p50/case": "Time/case",
    "Bits/byte": "Bits/byte ↓",
    "bits_per_byte": "Bits/byte ↓",
    "perplexity": "Perplexity ↓",
    "word_perplexity": "Word perplexity ↓",
    "byte_perplexity": "Byte perplexity ↓",
}
_CHAT_SUFFIX = re.compile(r"[-_.](?:instruct|it|chat)(?=$|[-_.])|[-_.]gguf$", re.IGNORECASE)
_colour_of: dict[str, int] = {}


def short_name(label: str) -> str:
    """Shorten a model's label: "SmolLM2-135M-Instruct · GGUF F16" is "SmolLM2-135M F16"."""
    name, _, kind = label.partition(" · ")
    name = _CHAT_SUFFIX.sub("", name.rpartition("/")[2]) or name
    quant = kind.removeprefix("GGUF").strip() if kind.startswith("GGUF") else ""
    return f"{name} {quant}" if quant.casefold() not in name.casefold() else name


def run_name(result: Result) -> str:
    """Return the name that the user gave a run, or else its model's short name."""
    name = result.name or short_name(result.model.label)
    return f"{name} (blank pictures)" if result.had_blank_pictures else name


def run_names(results: Sequence[Result]) -> list[str]:
    """Name several runs. Only those whose names collide get a longer one."""

    def longer(place: int, result: Result) -> list[str]:
        name, model = run_name(result), result.model
        return [
            name,
            f"{name} ({short_name(model.label)})" if result.name else model.label,
            f"{name} #{model.file_sha256[:6]}" if model.file_sha256 else name,
            f"{name} (run {result.run_id[:6]})",
            f"{name} ({place})",
        ]

    choices = [longer(place, result) for place, result in enumerate(results, 1)]

    uses = Counter((names[0], *choice) for names in choices for choice in enumerate(names))
    return [
        next(name for kind, name in enumerate(names) if uses[names[0], kind, name] == 1)
        for names in choices
    ]


def model_colour(name: str, *, dark: bool) -> str:
    """Return the colour of a short name. Two models share one only when all are taken."""
    if name not in _colour_of:
        first = zlib.crc32(name.encode(errors="replace"))
        order = [(first + step) % len(COLOURS) for step in range(len(COLOURS))]
        _colour_of[name] = min(order, key=list(_colour_of.values()).count)
    return COLOURS[_colour_of[name]][0 if dark else 1]


def track_title(track: str) -> str:
    """Return what screens and sentences call a track. Flags and JSON keep its name."""
    name, _, budget = track.partition("@")
    if track not in _TRACK_TITLES and budget.isdigit() and name in _BUDGET_TITLES:
        return _BUDGET_TITLES[name].format(budget)
    return _TRACK_TITLES.get(track, track)


def column_title(title: str) -> str:
    """Return the plain heading for a metric's or a column's title. ↓ means that lower is better."""
    return _COLUMN_TITLES.get(title, title)
