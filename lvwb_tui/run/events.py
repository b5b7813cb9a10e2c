"""What a run reports, to the screen, the plain printer or a test alike."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from lvwb_tui.errors import LvwbError
from lvwb_tui.metrics import RIGHT, Metric
from lvwb_tui.records import DataRecord, Prediction, Result, TrackResult


@dataclass(frozen=True)
class Preparing:
    activity: str
    done: int  # bytes
    total: int  # 0 when unknown


@dataclass(frozen=True)
class Noticed:
    text: str


@dataclass(frozen=True)
class EngineLogged:
    line: str


@dataclass(frozen=True)
class TrackOutline:
    name: str
    unit: str
    counts: Mapping[str, int]  # tasks in each set
    stored: int  # of those, how many the journal answers
    estimate: float | None  # seconds, from this machine's earlier runs
    metric: Metric = RIGHT  # what to average as its items finish
    provisional: str = ""  # why its marks may change when it ends, if they may

    @property
    def total(self) -> int:
        return sum(self.counts.values())


@dataclass(frozen=True)
class RunStarted:
    run_id: str
    label: str
    data: DataRecord
    tracks: tuple[TrackOutline, ...]
    not_applicable: Mapping[str, str]  # track or set, to the reason


@dataclass(frozen=True)
class TrackStarted:
    track: str


@dataclass(frozen=True)
class ReplyGrew:
    track: str
    config: str
    id: str
    text: str  # what is new
    thinking: bool
    request: int = 0  # which of the item's requests, counted from 0 over all its rounds


@dataclass(frozen=True)
class ItemFinished:
    """One item or case is marked, and its replies are in the journal."""

    track: str
    config: str
    id: str
    predictions: tuple[Prediction, ...]


@dataclass(frozen=True)
class Paced:
    track: str
    tokens_per_second: float | None  # output tokens, all sequences together
    seconds_left: float | None  # of this track
    seconds: float = 0.0  # that the engine has spent on the track
    tokens: int = 0  # that it has written in that time


@dataclass(frozen=True)
class Judging:
    """How far the second stage is. Its marks come with `TrackFinished`."""

    activity: str
    done: int  # replies
    total: int


@dataclass(frozen=True)
class TrackFinished:
    track: str
    scores: TrackResult
    settled: tuple[Prediction, ...] = ()  # the final predictions, if the earlier were provisional


@dataclass(frozen=True)
class RunFinished:
    result: Result
    path: Path
    unable_tracks: tuple[str, ...] = ()  # N/A because the model cannot run them
    unfed_tracks: tuple[str, ...] = ()  # N/A because the data has no items for them


@dataclass(frozen=True)
class RunFailed:
    error: LvwbError
    run_id: str = ""  # set if the run can be resumed
    is_bug: bool = False  # the log ends with its traceback


@dataclass(frozen=True)
class RunCancelled:
    run_id: str = ""  # set if the run can be resumed


Ending = RunFinished | RunFailed | RunCancelled
Event = (
    Preparing
    | Noticed
    | EngineLogged
    | RunStarted
    | TrackStarted
    | ReplyGrew
    | ItemFinished
    | Paced
    | Judging
    | TrackFinished
    | Ending
)
