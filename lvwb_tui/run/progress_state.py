"""Adds a run's events up into the state that a progress display shows."""

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from lvwb_scorer.statistics import wilson_interval
from lvwb_tui.formatting import byte_size, duration
from lvwb_tui.metrics import Metric
from lvwb_tui.naming import track_title
from lvwb_tui.records import OUTCOMES, Prediction, TrackResult
from lvwb_tui.run import events
from lvwb_tui.run.stages import Stages
from lvwb_tui.suites.registry import suite_of_track

LOG_LINES = 2000
RECENT_PREDICTIONS = 60
_SPEED_SAMPLES = 64  # a second or more apart
_SPEED_SPAN = 4  # the samples that one speed is measured over, since answers come in batches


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
        # Calibration's train cases run under another track's name, and are not scored.
        scored = [p for p in event.predictions if p.track == event.track]
        self.outcomes.update(str(prediction.outcome) for prediction in scored)
        self.values += [p.value for p in scored if p.value is not None]

    def shown(self, metric: Metric) -> tuple[str, str]:
        """Return the score so far and Wilson's interval. Marks go by the careful reading."""
        if self.values and not metric.counts_right:
            return metric.show(fmean(self.values)), ""
        marked = self.outcomes.total() - self.outcomes["waiting"]
        if not marked or not metric.counts_right:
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
    grew_at: int = 0  # the number of the last event that added to it


class _Sample(NamedTuple):
    seconds: float
    tokens: int
    questions: int


class TrackProgressState:
    def __init__(self, outline: events.TrackOutline) -> None:
        self.outline = outline
        self.count = Count(outline.total)
        self.sets = {name: Count(total) for name, total in outline.counts.items()}
        self.tokens_per_second: float | None = None
        self.seconds_left = outline.estimate
        self.scores: TrackResult | None = None
        self.predictions: list[Prediction] = []  # until the run's file holds them
        self.marks: list[str] = []  # each question's outcome, in the order of answering
        self.writes = False  # whether any reply was streamed
        self._samples: deque[_Sample] = deque(maxlen=_SPEED_SAMPLES)

    @property
    def title(self) -> str:
        return track_title(self.outline.name)

    @property
    def caveat(self) -> str:
        """Why the marks so far are not the final ones, if they are not."""
        return "" if self.scores else self.outline.provisional

    @property
    def questions(self) -> int:
        """How many questions it has. Until the end that is an estimate, if a task holds several."""
        done, total = self.count.done, self.count.total
        return round(len(self.marks) * total / done) if self.marks else total

    def add_sample(self, event: events.Paced) -> None:
        if not self._samples or event.seconds >= self._samples[-1].seconds + 1:
            self._samples.append(_Sample(event.seconds, event.tokens, len(self.marks)))

    def speeds(self) -> tuple[str, list[float]]:
        """Return a unit and the latest speeds: of tokens written, or else of questions."""
        samples, rates = list(self._samples), []
        writes = bool(samples and samples[-1].tokens)
        if writes and len(recent := samples[-1 - _SPEED_SPAN :]) > _SPEED_SPAN:
            # A track may write some answers, such as boxes, and then only choose among options.
            writes = (
                recent[-1].tokens > recent[0].tokens or recent[-1].questions == recent[0].questions
            )
        for place, now in enumerate(samples[1:], 1):
            then = samples[max(0, place - _SPEED_SPAN)]
            amount = now.tokens - then.tokens if writes else now.questions - then.questions
            rates.append(amount / (now.seconds - then.seconds))
        return "tokens" if writes else "questions", rates

    @property
    def metric(self) -> Metric:
        """The metric that `shown` gives."""
        if self.scores and not self.scores.metric.counts_right:
            return self.scores.metric
        return self.outline.metric

    def shown(self, config: str | None = None) -> tuple[str, str]:
        """Return the score and interval of the track or one set: the result's, once it has one."""
        if self.scores:
            score = self.scores if config is None else self.scores.per_config.get(config)
            return score.shown(self.scores.metric) if score else ("", "")
        so_far, interval = (self.count if config is None else self.sets[config]).shown(self.metric)
        return so_far, "" if suite_of_track(self.outline.name).own_interval else interval


class ProgressState:
    def __init__(self) -> None:
        self.preparing: events.Preparing | None = None
        self.judging: events.Judging | None = None
        self.started: events.RunStarted | None = None
        self.tracks: dict[str, TrackProgressState] = {}
        self.current: TrackProgressState | None = None
        self.writing: dict[tuple[str, str], dict[int, Writing]] = {}  # by set and id, then request
        self.recent: deque[Prediction] = deque(maxlen=RECENT_PREDICTIONS)
        self.events_seen = self.lines_logged = self.marked = 0
        self.stages = Stages()
        self.notices: list[str] = []
        self.log: deque[str] = deque(maxlen=LOG_LINES)
        self.ending: events.Ending | None = None

    @property
    def finished(self) -> events.RunFinished | None:
        return self.ending if isinstance(self.ending, events.RunFinished) else None

    @property
    def share_done(self) -> float:
        counts = [track.count for track in self.tracks.values()]
        return sum(count.done for count in counts) / (sum(count.total for count in counts) or 1)

    @property
    def first_with_mistakes(self) -> str:
        """The track at work if it has a question that is not right, or else the first that has."""
        tracks = filter(None, [self.current, *self.tracks.values()])
        faulty = (t for t in tracks if any(t.count.outcomes[name] for name in OUTCOMES[1:]))
        return next((track.outline.name for track in faulty), "")

    def add(self, event: events.Event) -> None:
        self.events_seen += 1
        match event:
            case events.Preparing():
                self.preparing = event
                self.stages.prepare(event)
            case events.Judging():
                self.judging, self.preparing, self.current = event, None, None
                self.stages.begin("judge")
            case events.Noticed():
                self.notices.append(event.text)
            case events.EngineLogged():
                self.log.append(event.line)
                self.lines_logged += 1
            case events.RunStarted():
                self.started, self.preparing = event, None
                self.stages.begin("run")
                self.tracks = {
                    outline.name: TrackProgressState(outline) for outline in event.tracks
                }
            case events.RunFinished() | events.RunFailed() | events.RunCancelled():
                self.ending, self.preparing, self.current = event, None, None
                self.judging = None
                self.writing.clear()
                if self.finished:
                    self.stages.begin(None)
                    for track in self.tracks.values():
                        track.predictions = []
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
        if self.judging:
            return judging_line(self.judging)
        if not (track := self.current):
            return ""
        parts = [f"{track_title(track.outline.name)} {track.count.done}/{track.count.total}"]
        if score := track.shown()[0]:
            phrase = "right" if track.metric.counts_right else track.metric.phrase
            parts.append(f"{score} {phrase} {track.caveat}".rstrip())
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
                replies = self.writing.setdefault((event.config, event.id), {})
                writing = replies.setdefault(event.request, Writing())
                writing.grew_at = self.events_seen
                track.writes |= bool(event.text)
                if event.thinking:
                    writing.thought += event.text
                else:
                    writing.text += event.text
            case events.ItemFinished():
                self.writing.pop((event.config, event.id), None)
                scored = [p for p in event.predictions if p.track == event.track]
                self.recent.extend(scored)
                self.marked += len(scored)
                track.predictions += scored
                track.marks += [p.outcome or "error" for p in scored]
                track.count.add(event)
                track.sets[event.config].add(event)
            case events.Paced():
                track.add_sample(event)
                track.tokens_per_second = event.tokens_per_second
                if event.seconds_left is not None:
                    track.seconds_left = event.seconds_left
            case events.TrackFinished():
                self.judging = None
                track.scores, track.seconds_left = event.scores, 0.0
                track.count.outcomes = Counter(event.scores.outcomes)
                track.tokens_per_second = event.scores.tokens_per_second
                if event.settled:
                    self._settle(track, event.settled)

    def _settle(self, track: TrackProgressState, settled: Sequence[Prediction]) -> None:
        """Put the final predictions in place of the provisional ones, in the order of answering."""
        final = {(p.track, p.config, p.id): p for p in settled}

        def latest(p: Prediction) -> Prediction:
            return final.get((p.track, p.config, p.id), p)

        self.recent = deque(map(latest, self.recent), maxlen=RECENT_PREDICTIONS)
        track.predictions = list(map(latest, track.predictions))
        track.marks = [p.outcome or "error" for p in track.predictions]
        for count in track.sets.values():
            count.outcomes.clear()
        for p in track.predictions:
            track.sets[p.config].outcomes[str(p.outcome)] += 1


def judging_line(event: events.Judging) -> str:
    return f"{event.activity}: {event.done:,} of {event.total:,}"


def preparing_line(event: events.Preparing) -> str:
    if not event.total:
        return f"{event.activity}…"
    return f"{event.activity}: {byte_size(event.done)} of {byte_size(event.total)}"
