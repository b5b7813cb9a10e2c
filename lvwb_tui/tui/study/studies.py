"""From the picker's models and set-up's settings to a study of them, and words about it."""

from msgspec.structs import replace
from textual.content import Content

from lvwb_tui.analysis.candidates import study_command
from lvwb_tui.analysis.compare.paired import DEFAULT_MARGIN
from lvwb_tui.analysis.drift.summary import DriftSummary
from lvwb_tui.analysis.race.runner import race_study, usual_tracks
from lvwb_tui.analysis.speed.grid import SpeedGrid, speed_command
from lvwb_tui.analysis.speed.runner import speed_study
from lvwb_tui.analysis.study import Study
from lvwb_tui.analysis.sweep.runner import sweep_study
from lvwb_tui.formatting import byte_size, counted, one_line
from lvwb_tui.plan import Plan
from lvwb_tui.run.plans import with_model
from lvwb_tui.tui.state import AppState
from lvwb_tui.tui.text import ACCENT, BAD, GOOD, MUTED, WARN, text

RECOMMENDED = "✓ "
_SHORT_TITLES = {"99th percentile": "99th pct", "Perplexity ratio": "Ppl ratio"}
_TOGETHER = (
    text(("r", f"bold {ACCENT}"), " races them: which is best, in as few items as it takes."),
    text(("s", f"bold {ACCENT}"), " sweeps them: which is the smallest that matches the best."),
)
_ALONE = (
    text(("t", f"bold {ACCENT}"), " tests the speed of the highlighted model."),
    text(("2", f"bold {ACCENT}"), " changes the items and the settings."),
)


def offer(models: int, drift: str) -> list[Content]:
    """Say what each key would do. `drift` names the files and their reference, if there are any."""
    key = "d", f"bold {ACCENT}"
    drifts = [text(key, f" measures the drift of {one_line(drift)}.")] if drift else []
    return [*(_TOGETHER if models > 1 else ()), *drifts, *(_ALONE if models else ())]


def reference_text(found: DriftSummary) -> Content:
    model = found.reference.model
    assert model
    size = f" ({byte_size(model.size_bytes)})" if model.size_bytes else ""
    return text(one_line(f"Reference: {model.label}{size}"))


def drift_table(found: DriftSummary, *, narrow: bool) -> tuple[list[str], list[list[str]]]:
    """Return drift's titles and rows. A narrow table has room for the KL's interval alone."""
    titles, rows, best = list(found.titles), found.rows(), found.recommended
    for file, row in zip(found.files, rows, strict=True):
        row[0] = (RECOMMENDED if best and file is best.file else "  ") + row[0]
        if narrow:
            row[3:] = [cell.partition(" (")[0] for cell in row[3:]]
    return [_SHORT_TITLES.get(title, title) for title in titles] if narrow else titles, rows


def new_speed_test(state: AppState, plan: Plan) -> tuple[Study, str]:
    """Return a speed test of one model, and its command."""
    return speed_study(plan, SpeedGrid(), state.queue.opener), speed_command(plan)


def new_study(kind: str, state: AppState, margin: float) -> Study:
    each, opener = plans(kind, state), state.queue.opener
    return race_study(each, opener) if kind == "race" else sweep_study(each, margin, opener)


def command(kind: str, state: AppState, margin: float) -> str:
    more = ("--margin", f"{margin:g}") if kind == "sweep" and margin != DEFAULT_MARGIN else ()
    line = study_command(kind, plans(kind, state), *more)
    return line or f"# no one `lvwb {kind}` names these models: save each as a preset in set-up"


def progress_text(kind: str, study: Study | None, models: int) -> Content:
    if not study:
        return text((f"{counted(models, 'model')} from the picker" if models else "", MUTED))
    title = "Speed test" if kind == "speed" else kind.capitalize()
    again = "t to start again" if kind == "speed" else f"{kind[0]} to go on from there"
    if study.finished:
        return text(("✓ ", GOOD), f"{title} finished")
    if study.error:
        return text(("✗ ", BAD), f"{title} failed")
    if study.over:
        return text(("■ ", WARN), f"{title} stopped. Press {again}.")
    if study.paused and not study.cancelled:
        return text(("‖ ", WARN), f"{title} paused. Press p to go on.")
    waiting = "" if study.started else "waiting for the runs in the queue"
    doing = "stopping" if study.cancelled else waiting or one_line(study.status)
    return text(("● ", ACCENT), (f"{title} ", "bold"), doing)


def plans(kind: str, state: AppState) -> list[Plan]:
    plan = replace(state.plan, calibrate=False, budgets=()) if kind == "race" else state.plan
    if kind == "race" and len(plan.tracks) > 1:
        usual = [track for track in usual_tracks(plan) if track in plan.tracks]
        plan = replace(plan, tracks=() if len(usual) > 1 else tuple(usual or plan.tracks[:1]))
    return list(dict.fromkeys(with_model(plan, found.choice) for found in state.models))
