"""Says what a run is doing, or how it ended."""

from collections.abc import Sequence

import psutil
from textual.content import Content

from lvwb_tui.charts import HEIGHTS
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import byte_size, counted, duration, not_applicable_lines, one_line
from lvwb_tui.naming import short_name
from lvwb_tui.option_values import option_text
from lvwb_tui.plan import OPTIONS, Plan, changed_options, flag_of
from lvwb_tui.run.plans import MODEL_FIELDS
from lvwb_tui.run.progress_state import TrackProgressState, judging_line, preparing_line
from lvwb_tui.run.queue import QueuedRun
from lvwb_tui.run.stages import Stage, StageState
from lvwb_tui.tui.errors import in_app_words
from lvwb_tui.tui.keys import key_of
from lvwb_tui.tui.state import AppState
from lvwb_tui.tui.suite_names import suite_title
from lvwb_tui.tui.text import ACCENT, BAD, GOOD, MUTED, WARN, Part, bar, lines, text

STATUS_SIGNS = {
    "waiting": "·",
    "running": "▶",
    "paused": "‖",
    "stopping": "■",
    "stopped": "■",
    "finished": "✓",
    "failed": "✗",
}
_STATUS_STYLES = {"running": ACCENT, "finished": GOOD, "failed": BAD, "waiting": MUTED}
_STAGE_MARKS: dict[StageState, tuple[str, str]] = {
    "to do": ("○", MUTED),
    "active": ("▶", f"bold {ACCENT}"),
    "done": ("✓", GOOD),
    "not needed": ("–", MUTED),
}
_FAILURES: dict[Stage | None, str] = {
    "download": "The download failed",
    "convert": "The conversion failed",
    "load": "The model did not load",
    "run": "The run failed",
    "judge": "The judging failed",
}


class Load:
    """This process's share of the machine since the last look."""

    def __init__(self) -> None:
        self._process = psutil.Process()
        self._process.cpu_percent()

    def describe(self) -> str:
        share = self._process.cpu_percent() / (psutil.cpu_count() or 1)
        return f"CPU {min(share, 100):.0f}% · {byte_size(self._process.memory_info().rss)}"


def name_of(queued: QueuedRun) -> str:
    """Return a run's short name, which is known once its model is loaded."""
    started = queued.progress.started
    return one_line(queued.run.plan.name or (short_name(started.label) if started else queued.name))


def status_lines(queued: QueuedRun, load: Load, width: int) -> list[Content]:
    """Return the overall bar with the time left, and the checklist with the speed."""
    state, steps = queued.progress, checklist(queued)
    if state.ending or queued.status == "waiting":
        return [_headline(queued, width), steps]
    right = speed(state.current, max(8, min(width - 76, 40))) if state.current else text()
    if width >= 100 or not right:
        right += text((f"  {load.describe()}", MUTED))
    gap = " " * max(2, width - steps.cell_length - right.cell_length)
    return [_headline(queued, width), text(steps, gap, right)]


def checklist(queued: QueuedRun) -> Content:
    marks = _STAGE_MARKS
    if queued.status in ("failed", "stopped"):
        marks = marks | {"active": (STATUS_SIGNS[queued.status], _style_of(queued.status))}
    return Content("  ").join(
        text((f"{marks[state][0]} {stage.capitalize()}", marks[state][1]))
        for stage, state in queued.progress.stages.states().items()
    )


def speed(track: TrackProgressState, width: int) -> Content:
    """Draw the latest speeds on a scale from zero, and name the last."""
    unit, rates = track.speeds()
    if not (rates := rates[-width:]) or not max(rates):
        return text()
    heights = "".join(HEIGHTS[round(rate / max(rates) * (len(HEIGHTS) - 1))] for rate in rates)
    return text((heights, ACCENT), f" {rates[-1]:,.{0 if rates[-1] >= 10 else 1}f} {unit}/s")


def failure_title(queued: QueuedRun) -> str:
    return _FAILURES.get(queued.progress.stages.active, "The run could not start")


def failure(error: LvwbError, *, can_retry: bool) -> Content:
    rows: list[Part] = [
        (in_app_words(error.cause), "bold"),
        text(("→ ", ACCENT), in_app_words(error.next_step)),
    ]
    if can_retry:
        keys = {
            key_of("start"): "Try again",
            "2": "Change the set-up",
            key_of("log"): "See the log",
        }
        rows.append(Content("    ").join(_key_hint(*pair) for pair in keys.items()))
    return lines(*rows)


def idle_text(state: AppState) -> Content:
    model = state.models[0].name if state.models else state.plan.model
    keys = {
        "1": "Choose a model to test",
        "2": f"Set up a run of {one_line(model)}" if model else "Choose what to measure",
        "4": "See the runs that have finished",
        "5": "Find the best of several models or quants",
    }
    hints = (_key_hint(*pair) for pair in keys.items())
    return lines(("Nothing is running. Press a key to begin.", "bold"), "", *hints)


def _key_hint(key: str, meaning: str) -> Content:
    return text((f"{key}  ", f"bold {ACCENT}"), meaning)


def _style_of(status: str) -> str:
    return f"bold {_STATUS_STYLES.get(status, WARN)}"


def _headline(queued: QueuedRun, width: int) -> Content:
    status, state = queued.status, queued.progress
    lead = text((f"{STATUS_SIGNS[status]} {status.capitalize()}", _style_of(status)))
    go_on = f"Press {key_of('start')} to go on."
    match status:
        case "finished":
            return text(lead, f" in {duration(queued.seconds)}.")
        case "failed":
            return text(lead, f" after {duration(queued.seconds)}.")
        case "stopped":
            return text(lead, ". Finished replies are kept. ", (go_on, "bold"))
        case "waiting":
            return text(lead, " for the runs before it.")
    if (step := state.preparing) and not step.total:
        return text(lead, "  ", go_on if status == "paused" else one_line(preparing_line(step)))
    if step:
        share, words = step.done / step.total, preparing_line(step)
    elif judging := state.judging:
        share, words = judging.done / (judging.total or 1), judging_line(judging)
    else:
        share, words = state.share_done, f"{duration(queued.seconds)} · {_time_left(queued)}"
    # The words have a fixed room, so that the bar keeps its length as they change.
    room = max(10, width - 16 - (60 if step or state.judging else 41))
    return text(
        lead.truncate(11, pad=True),
        bar(share, room, ACCENT if status == "running" else WARN),
        (f"{int(share * 100):>3}%  ".rjust(7), "bold"),
        go_on if status == "paused" else one_line(words),
    )


def notes(queued: QueuedRun) -> Content:
    state = queued.progress
    rows: list[Part] = [
        (f"{track.title}: {in_app_words(warning)}", WARN)
        for track in state.tracks.values()
        for warning in (track.scores.warnings if track.scores else ())
    ]
    rows += map(in_app_words, state.notices)
    if state.started:
        rows += [(line, MUTED) for line in not_applicable_lines(state.started.not_applicable)]
    return lines(*(text(("• ", MUTED), row) for row in rows))


def _time_left(queued: QueuedRun) -> str:
    state = queued.progress
    if (seconds := state.seconds_left()) is not None:
        return f"about {duration(seconds)} left"
    if state.current and state.current.seconds_left is not None:
        return f"about {duration(state.current.seconds_left)} left in {state.current.title}"
    return "estimating the time left"


def setting_lines(plans: Sequence[Plan]) -> list[str]:
    """Name each plan's suite and profile, and the flags that tell it from similar plans."""
    options = [name for name in OPTIONS if name not in MODEL_FIELDS]
    found = []
    for plan in plans:
        alike = [p for p in plans if (p.suite, p.profile) == (plan.suite, plan.profile)]
        flags = [
            flag_of(name) if value is True else f"{flag_of(name)} {option_text(value)}"
            for name, value in changed_options(plan).items()
            if name in options and any(getattr(other, name) != value for other in alike)
        ]
        # The flags lead, since a narrow pane cuts the end off.
        found.append(one_line(" · ".join([*flags, suite_title(plan.suite), plan.profile])))
    return found


def quit_warning(state: AppState) -> str:
    """Say what quitting does to the work in the queue."""
    statuses = [queued.status for queued in state.queue.runs if not queued.progress.ending]
    waiting, sentences = statuses.count("waiting"), []
    if state.study and not state.study.over:
        sentences.append("Models are being compared or timed. Only a speed test keeps nothing.")
    if waiting < len(statuses):
        sentences.append(
            "A run is in progress. Its replies are kept, and the next start offers to resume it."
        )
    if waiting:
        sentences.append(f"The {counted(waiting, 'run')} in the queue will be offered again.")
    return " ".join(sentences)


def queue_status(state: AppState, place: str) -> Content:
    study, queued = state.study, state.queue.current
    if study and study.started and not study.over:
        doing = "paused" if study.paused else one_line(study.progress)
        return text() if place == "choose" else text(("● ", ACCENT), doing)
    if not queued or place == "run":
        return text()
    track = queued.progress.current
    if queued.status == "running" and (judging := queued.progress.judging):
        return text(("● ", ACCENT), f"Judging {judging.done}/{judging.total}")
    if queued.status != "running" or not track:
        return text(("● ", ACCENT), queued.status)
    left = "" if track.seconds_left is None else f" · {duration(track.seconds_left)}"
    progress = f"{track.title} {track.count.done}/{track.count.total}"
    return text(("● ", ACCENT), progress, (left, MUTED))
