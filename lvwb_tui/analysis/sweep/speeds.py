"""Works out how fast a run was, even if all of its replies were reused."""

from collections.abc import Sequence
from dataclasses import dataclass

from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.analysis.race.timing import raced_seconds_each
from lvwb_tui.records import Result, TrackResult


@dataclass(frozen=True)
class Speed:
    per_minute: float  # items and cases, over the given tracks together
    machine: tuple[str | None, ...]
    borrowed: bool  # in part from an earlier run


def speed_of(loaded: LoadedRun, tracks: Sequence[str], saved: Sequence[Result]) -> Speed | None:
    """Return a run's speed. Each track's time comes from the run that timed most of it."""
    result = loaded.result
    alike = [result, *(other for other in saved if _same_setting(result, other))]
    units, seconds, borrowed = 0, 0.0, False
    for name in tracks:
        own = result.tracks[name]
        timed = [
            track
            for run in alike
            if (track := run.tracks.get(name)) and track.wall_seconds and _same_work(own, track)
        ]
        source = min(timed, key=lambda track: track.reused, default=None)
        tasks = len({(p.config, p.id) for p in loaded.predictions_of(name)})
        if source:
            seconds += (source.wall_seconds or 0) * source.n / max(1, source.n - source.reused)
        elif own.adapter != "sampled" and (each := raced_seconds_each(result, name)):
            seconds += each * tasks  # one reply for each, which sampling would not give
        else:
            return None
        units += tasks
        borrowed |= source is not own
    return Speed(60 * units / seconds, _machine(result), borrowed) if seconds else None


def _same_work(one: TrackResult, other: TrackResult) -> bool:
    return bool(one.board and other.board and one.board.id == other.board.id) and (
        one.adapter == other.adapter
    )


def _same_setting(one: Result, other: Result) -> bool:
    def setting(result: Result) -> tuple[object, ...]:
        engine = [result.settings.get(key) for key in ("parallel", "threads", "device", "dtype")]
        return result.model.file_sha256, result.model.backend, _machine(result), engine

    return bool(one.model.file_sha256) and setting(one) == setting(other)


def _machine(result: Result) -> tuple[str | None, ...]:
    return tuple(map(result.system.get, ("os", "arch", "processor", "cpus", "device")))
