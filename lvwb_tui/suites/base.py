"""What the runner and the screens need from a benchmark."""

from collections import Counter
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field

from lvwb_tui.exchange import Ability, Reply, Request
from lvwb_tui.progress import Progress
from lvwb_tui.records import Board, DataRecord, Figure, Prediction, TrackResult

Attempt = Generator[Sequence[Request], Sequence[Reply], Sequence[Prediction]]
"""Yields a round of requests, is sent their replies in order, and returns its predictions."""


@dataclass(frozen=True, kw_only=True)
class Selection:
    """The part of a plan that decides what is asked. Empty values and zeros mean the default."""

    data: str = ""
    columns: str = ""
    data_options: str = ""
    profile: str = "standard"
    tracks: tuple[str, ...] = ()
    configs: tuple[str, ...] = ()
    limit: int = 0
    seed: int = 0
    reason_budget: int = 0
    answer_budget: int = 0
    budgets: tuple[int, ...] = ()  # for thinking, smallest first
    stop_loops: bool = False
    calibrate: bool = False
    option_orders: int = 0
    adapter: str = "auto"
    system_prompt: str = ""
    chat_template: str = ""  # the engine applies it, but it changes the board


@dataclass(frozen=True)
class Task:
    config: str
    id: str
    content_hash: str
    attempt: Callable[[], Attempt]


@dataclass(frozen=True, kw_only=True)
class Track:
    name: str
    needs: Ability
    unit: str  # what one task is called
    tasks: tuple[Task, ...]
    board: Board
    summarise: Callable[[Sequence[Prediction]], TrackResult]
    fallbacks: tuple["Track", ...] = ()  # other ways to ask the same items, best first
    follows: bool = False  # an earlier track of the run makes all its requests
    # Turns the attempts' predictions into the final ones, where those depend on each other.
    settle: Callable[[Sequence[Prediction]], list[Prediction]] = list
    # What the whole run's predictions show, in plain sentences.
    conclude: Callable[[Sequence[Prediction]], list[str]] | None = None

    def ways(self) -> tuple["Track", ...]:
        return (self, *self.fallbacks)

    def counts(self) -> dict[str, int]:
        return dict(Counter(task.config for task in self.tasks))


@dataclass(frozen=True, kw_only=True)
class Workload:
    bench: str
    bench_version: str
    data: DataRecord
    pinned_data: str  # the `--data` value that gives these very items again
    tracks: tuple[Track, ...]
    settings: Mapping[str, Figure]
    absent_tracks: Mapping[str, str] = field(default_factory=dict)  # to the reason
    absent_sets: Mapping[str, str] = field(default_factory=dict)
    notices: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class TrackInfo:
    name: str
    description: str
    sets: Mapping[str, str]  # to a description


@dataclass(frozen=True, kw_only=True)
class DataReport:
    """What was understood of the data. `lvwb tasks --data --json` prints these fields."""

    name: str
    revision: str
    fingerprint: str  # of every item, however the data was saved
    read_as: Mapping[str, str]  # such as the encoding and the delimiter
    columns: Mapping[str, Sequence[str]]  # by role
    unused_columns: Sequence[str]
    answer_types: Mapping[str, int]
    sets: Mapping[str, Mapping[str, int]]  # by track, to their sizes
    not_applicable: Mapping[str, str]
    skipped: Sequence[str]
    notices: Sequence[str]
    sample_prompt: str
    sample_answer: str


@dataclass(frozen=True, kw_only=True)
class Suite:
    name: str
    tracks: tuple[TrackInfo, ...]
    profiles: Mapping[str, str]  # to a description
    check: Callable[[Selection], None]  # raises `LvwbError`, at once and with no network
    load: Callable[[Selection, Progress], Workload]
    describe: Callable[[Selection, Progress], DataReport] | None = None  # if it takes other data

    def sets(self) -> list[str]:
        return list(dict.fromkeys(name for track in self.tracks for name in track.sets))
