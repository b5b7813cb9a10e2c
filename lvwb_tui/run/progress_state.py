"""Adds a run's events up into the state that a progress display shows."""

from collections import Counter, deque
from dataclasses import dataclass, field
from statistics import fmean

from lvwb_scorer.statistics import wilson_interval
from lvwb_tui.formatting import byte_size, duration
from lvwb_tui.metrics import Metric
from lvwb_tui.records import OUTCOMES, Prediction, TrackResult
from lvwb_tui.run import events

LOG_LINES = 2000
RECENT_PREDICTIONS = 60


@dataclass
class Count:
    """Tasks done, and the outcomes of their predictions: a case has several."""

    total: int
    done: int = 0
    outcomes: Counter[str] = field(default_factory=Counter)
    values: list[float] = field(default_factory=list)

    @property
    def complete(self) -> bool:
        return self.done == self.total

    def add(self, event: events.ItemFinished) -> None:
        self.done += 1
        self.outcomes.update(str(prediction.outcome) for prediction in event.predictions)
        self.values += [p.value for p in event.predictions if p.value is not None]

    def shown(self, metric: Metric) -> tuple[str, str]:
        """Return the score so far and its interval as text. Marks go by the careful reading."""
        if self.values and not metric.counts_right:
            return metric.show(fmean(self.values)), ""
        if not (marked := self.outcomes.total()) or not metric.counts_right:
            return "", ""
        interval = wilson_interval(self.outcomes["right"], marked)
        return metric.show(self.outcomes["right"] / marked), metric.show_interval(interval)

    def ordered_outcomes(self) -> dict[str, int]:
        return {outcome: self.outcomes[outcome] for outcome in OUTCOMES}


@dataclass
class Writing:
    """A reply so far."""

    thought: str = ""
    text: str = ""


class TrackProgressState:
    def __init__(self, outline: events.TrackOutline) -> None:
        self.outline = outline
        self.count = Count(outline.total)
        self.sets = {name: Count(total) for name, total in outline.counts.items()}
        self.tokens_per_second: float | None = None
        self.seconds_left = outline.estimate
        self.scores: TrackResult | None = None


class ProgressState:
    def __init__(self) -> None:
        self.preparing: events.Preparing | None = None
        self.started: events.RunStarted | None = None
        self.tracks: dict[str, TrackProgressState] = {}
        self.current: TrackProgressState | None = None
        self.writing: dict[tuple[str, str], Writing] = {}  # by set and id
        self.recent: deque[Prediction] = deque(maxlen=RECENT_PREDICTIONS)
        self.events_seen = self.lines_logged = 0
        self.notices: list[str] = []
        self.log: deque[str] = deque(maxlen=LOG_LINES)
        self.ending: events.Ending | None = None

    def add(self, event: events.Event) -> None:
        self.events_seen += 1
        match event:
            case events.Preparing():
                self.preparing = event
            case events.Noticed():
                self.notices.append(event.text)
            case events.EngineLogged():
                self.log.append(event.line)
                self.lines_logged += 1
            case events.RunStarted():
                self.started, self.preparing = event, None
                self.tracks = {
                    outline.name: TrackProgressState(outline) for outline in event.tracks
                }
            case events.RunFinished() | events.RunFailed() | events.RunCancelled():
                self.ending, self.preparing, self.current = event, None, None
                self.writing.clear()
            case _:
                self._add_to_track(self.tracks[event.track], event)

    def seconds_left(self) -> float | None:
        """Estimate the whole run's time left, unless a track has never begun here."""
        times = [track.seconds_left for track in self.tracks.values()]
        known = [seconds for seconds in times if seconds is not None]
        return sum(known) if times and len(known) == len(times) else None

    def progress_line(self) -> str:
        if self.preparing:
            return preparing_line(self.preparing)
        if not (track := self.current):
            return ""
        parts = [f"{track.outline.name} {track.count.done}/{track.count.total}"]
        if score := track.count.shown(track.outline.metric)[0]:
            parts.append(f"{score} {track.outline.metric.title.lower()}")
        if track.tokens_per_second:
            parts.append(f"{track.tokens_per_second:.0f} tok/s")
        if track.seconds_left is not None:
            parts.append(f"about {duration(track.seconds_left)} left")
        return " · ".join(parts)

    def _add_to_track(self, track: TrackProgressState, event: events.Event) -> None:
        match event:
            case events.TrackStarted():
                self.current = track
            case events.ReplyGrew():
                writing = self.writing.setdefault((event.config, event.id), Writing())
                if event.thinking:
                    writing.thought += event.text
                else:
                    writing.text += event.text
            case events.ItemFinished():
                self.writing.pop((event.config, event.id), None)
                self.recent.extend(event.predictions)
                track.count.add(event)
                track.sets[event.config].add(event)
            case events.Paced():
                track.tokens_per_second = event.tokens_per_second
                if event.seconds_left is not None:
                    track.seconds_left = event.seconds_left
            case events.TrackFinished():
                track.scores, track.seconds_left = event.scores, 0.0
                track.count.outcomes = Counter(event.scores.outcomes)  # without train cases
                track.tokens_per_second = event.scores.tokens_per_second


def preparing_line(event: events.Preparing) -> str:
    if not event.total:
        return f"{event.activity}…"
    return f"{event.activity}: {byte_size(event.done)} of {byte_size(event.total)}"
