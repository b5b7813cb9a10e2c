"""Describes the model under the picker's cursor: what it is, and how it has scored."""

from typing import TYPE_CHECKING

from textual.content import Content

from lvwb_tui.formatting import byte_size, parameter_count
from lvwb_tui.naming import track_title
from lvwb_tui.plan import DEFAULTS, command_line
from lvwb_tui.records import Result
from lvwb_tui.run.plans import with_model
from lvwb_tui.tui.errors import in_app_words
from lvwb_tui.tui.picker.entries import SAFETENSORS, Entry
from lvwb_tui.tui.text import BAD, MUTED, WARN, Part, lines, text

if TYPE_CHECKING:
    from lvwb_tui.tui.picker.history import History

BARRED = "✗"
_WAYS = {
    "Is it any good?": "Press enter twice.",
    "Can it do my task?": "Press enter, then w (file).",
    "Which model is best?": "Mark with space, press 5.",
    "Which quant is best?": "Press u, mark some, press 5.",
}


def details(entry: Entry, *, roomy: bool) -> Content:
    model = entry.model
    parts: list[Part] = []
    if model.problem:
        parts.append((f"{BARRED} {in_app_words(model.problem)}", BAD))
    elif entry.fits is False:
        parts.append(("! It may not fit in the memory that is free now.", WARN))
    if entry.about:
        parts.append(entry.about.rstrip(".") + "." * (not entry.about.endswith("…")))
    if not model.problem and (steps := _first_steps(entry)):
        parts.append(steps)
    if not roomy:
        return lines(*parts, (entry.where, MUTED))
    facts = [text((f"{name:<12}", MUTED), value) for name, value in _facts(entry) if value]
    return lines(*parts, "", *facts)


def scores(result: Result, most: int = 3) -> str:
    """Write the leading score of a run's first tracks on one line."""
    shown = [
        f"{track_title(name)} {track.shown(track.metric)[0]}"
        for name, track in result.tracks.items()
    ]
    return " · ".join(shown[:most])


def past_runs(history: "History | None") -> Content:
    """List a model's runs, newest first, and then its published scores."""
    rows: list[Part] = []
    if not (history and history.runs):
        rows.append("This model has not run here yet.")
    for result in (run.result for run in history.runs) if history else ():
        data = result.data.name if result.data else ""
        about = ", ".join(filter(None, (result.created[:10], result.name, result.profile, data)))
        rows.append(text(scores(result), (f"  {about}", MUTED)))
    if history and history.published:
        rows.append(text(scores(history.published), ("  published by LvW-bench", MUTED)))
    if not (history and history.runs):
        rows += ["", *(text((f"{ask:<22}", "bold"), (how, MUTED)) for ask, how in _WAYS.items())]
    return lines(*rows)


def _facts(entry: Entry) -> list[tuple[str, str]]:
    model = entry.model
    thinking = {True: "It can think before it replies", False: "It replies at once", None: ""}
    runnable = not (model.problem or entry.is_address)
    plan = with_model(DEFAULTS, model.choice) if runnable else None
    command = f"lvwb run {model.name}" if entry.saved else command_line(plan) if plan else ""
    return [
        ("Parameters", parameter_count(model.params) if model.params else ""),
        ("Thinking", thinking[model.thinking]),
        ("Pictures", "It can see them" if model.sees else ""),
        ("Memory", "It fits in what is free now" if entry.fits else ""),
        ("Found in", model.source),
        ("Weights", entry.where),
        ("In a shell", command if runnable else ""),
    ]


def _first_steps(entry: Entry) -> str:
    """Say what happens before this model runs, such as a download or a conversion."""
    if not entry.checked or entry.is_address:
        return ""
    if entry.is_served:
        return "It runs on its server, with the key in LVWB_API_KEY if there is one."
    size = entry.model.size_bytes
    download = f"The first run downloads {byte_size(size) if size else 'it from the Hub'}."
    steps = "It is on this disk." if entry.model.downloaded else download
    if entry.made_from:
        verb = "converted" if entry.made_from == SAFETENSORS else "quantised"
        steps += f" It runs as {entry.runs_as}, {verb} from {entry.made_from}."
    return steps
