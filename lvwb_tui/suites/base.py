"""What the runner and the screens need from a benchmark."""

from collections import Counter
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

from lvwb_tui.errors import check_choice
from lvwb_tui.exchange import Capability, Reply, Request
from lvwb_tui.progress import Progress
from lvwb_tui.records import Board, DataRecord, Figure, Prediction, Result, Score, TrackResult

Attempt = Generator[Sequence[Request], Sequence[Reply], Sequence[Prediction]]
"""Yields a round of requests, is sent their replies in order, and returns its predictions."""
Predictions = Sequence[Prediction]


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
    difficulty: str = ""  # a comma list
    manifest: str = ""  # a file that says what the model can do
    chat_template: str = ""  # the engine applies it, but it changes the board


@dataclass(frozen=True)
class Task:
    config: str
    id: str
    content_hash: str
    attempt: Callable[[], Attempt]
    needs: tuple[Capability, ...] = ()  # beyond its track's. Without them it is N/A, unless:
    otherwise: "Task | None" = None


@dataclass(frozen=True, kw_only=True)
class Track:
    name: str
    needs: Capability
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
    read_as: Mapping[str, str] = field(default_factory=dict)  # such as the encoding
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by role
    unused_columns: Sequence[str] = ()
    answer_types: Mapping[str, int]
    sets: Mapping[str, Mapping[str, int]]  # by track, to their sizes
    not_applicable: Mapping[str, str] = field(default_factory=dict)
    skipped: Sequence[str] = ()
    notices: Sequence[str] = ()
    sample_prompt: str
    sample_answer: str


@dataclass(frozen=True, kw_only=True)
class Contrast:
    """Two runs' scores on the same items, and the interval of B less A."""

    a: float
    b: float
    interval: tuple[float, float]
    p_value: float | None = None  # if the usual test, on the items that flipped, does not apply


@dataclass(frozen=True, kw_only=True)
class Export:
    runs: Sequence[tuple[Result, Predictions]]
    exposure: Path | None = None  # what the model was trained on
    publish: bool = False


@dataclass(frozen=True, kw_only=True)
class Suite:
    """A suite other than LvW names its tracks `name` or `name@variant`."""

    name: str
    description: str
    tracks: tuple[TrackInfo, ...]
    profiles: Mapping[str, str]  # to a description, smallest first
    data: Mapping[str, str]  # the `--data` values that are no path, to a description; "" first
    takes: tuple[str, ...]  # the optional fields of `Selection` that it heeds
    load: Callable[[Selection, Progress], Workload]
    check: Callable[[Selection], None] | None = None  # raises `LvwbError`, with no network
    describe: Callable[[Selection, Progress], DataReport] | None = None  # if it takes other data
    needs: tuple[Capability, ...] = ()  # what a server must be tried for
    race_tracks: tuple[str, ...] = ()  # best first; by default its first track
    counts_right: bool = True  # its score is the share right, which a race or a sweep goes by
    errors_are_wrong: bool = False  # in a comparison too, which otherwise leaves them out
    compared_unit: str = ""  # what a comparison counts, if not LvW's cases or items
    # One track's scores, marked again from its stored lines.
    rescore: Callable[[Predictions], TrackResult] | None = None
    # For lines of the same items, in the same order. None leaves the gap to the usual method.
    contrast: Callable[[Predictions, Predictions], Contrast | None] | None = None
    published: Callable[[], Mapping[str, Score]] = dict
    # The benchmark's own files: to write, by name; to score, if it is one; and to find faults in.
    export: Callable[[Export], Mapping[str, bytes]] | None = None
    rescore_upstream: Callable[[Path, str], dict[str, Any] | None] | None = None
    validate: Callable[[Path, str, Progress], Mapping[str, str]] | None = None

    def sets(self) -> list[str]:
        return list(dict.fromkeys(name for track in self.tracks for name in track.sets))

    def has_named(self, data: str) -> bool:
        return data.partition("@")[0] in (*self.data, "auto")

    def check_sets(self, selection: Selection) -> None:
        """Other data may bring sets of its own, which only loading it can tell."""
        if self.has_named(selection.data):
            for name in selection.configs:
                check_choice("set", name, self.sets())


def late(module: str, name: str) -> Callable[..., Any]:
    """Listing the suites should not wait for their generators and libraries to import."""
    return lambda *given: getattr(import_module(f"lvwb_tui.suites.{module}"), name)(*given)
