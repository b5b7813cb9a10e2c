"""What the runner and the screens need from a benchmark."""

from collections import Counter
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lvwb_tui.errors import check_choice
from lvwb_tui.exchange import Capability, Generate, Reply, Request, media_of, needed_for
from lvwb_tui.metrics import RIGHT, Metric
from lvwb_tui.plan import OPTIONS, Plan
from lvwb_tui.progress import Progress
from lvwb_tui.records import Board, DataRecord, Figure, Prediction, Result, Score, TrackResult

Attempt = Generator[Sequence[Request], Sequence[Reply], Sequence[Prediction]]
"""Yields a round of requests, is sent their replies in order, and returns its predictions."""
Predictions = Sequence[Prediction]


@dataclass(frozen=True)
class Task:
    config: str
    id: str
    content_hash: str
    attempt: Callable[[], Attempt]
    needs: tuple[Capability, ...] = ()  # beyond its track's. Without them it is N/A, unless:
    otherwise: "Task | None" = None
    judged: bool = False  # its prediction may wait for the judge. See `suites.judge`.

    def all_needs(self) -> tuple[Capability, ...]:
        """Return `needs`, with what the media of the first requests add to them."""
        if "see" in self.needs:  # its suite has said so, and drawing its pictures may be slow
            return self.needs
        media = (one for request in next(self.attempt(), ()) for one in media_of(request))
        return tuple(dict.fromkeys((*self.needs, *needed_for(media))))


@dataclass(frozen=True, kw_only=True)
class Track:
    name: str
    needs: Capability
    unit: str  # what one task is called
    tasks: tuple[Task, ...]
    board: Board
    summarise: Callable[[Sequence[Prediction]], TrackResult]
    running_metric: Metric = RIGHT  # what the progress display averages as items finish
    graded: Metric | None = None  # the mean of `Hooks.grade`, if that leads the share right
    fallbacks: tuple["Track", ...] = ()  # other ways to ask the same items, best first
    follows: bool = False  # an earlier track of the run makes all its requests
    interleaved: bool = True  # if not, sets run one after another, as their items share a start
    journalled: bool = True  # if not, its replies are too large to store
    # Turns the attempts' predictions into the final ones, where those depend on each other.
    settle: Callable[[Sequence[Prediction]], list[Prediction]] = list
    provisional: str = ""  # what to say of the marks until then, such as "before the correction"
    # What the whole run's predictions show, in plain sentences.
    conclude: Callable[[Sequence[Prediction]], list[str]] | None = None

    def variants(self) -> tuple["Track", ...]:
        return (self, *self.fallbacks)

    def has_media(self) -> bool:
        """Tell whether a task needs a picture or a sound, once it is fitted to an engine."""
        return any("see" in task.needs or "hear" in task.needs for task in self.tasks)

    def is_judged(self) -> bool:
        return any(task.judged for task in self.tasks)

    def counts(self) -> dict[str, int]:
        return dict(Counter(task.config for task in self.tasks))


@dataclass(frozen=True, kw_only=True)
class SpeedCase:
    """A request that a run times after its tracks, and does not mark."""

    id: str
    category: str
    request: Generate
    at_once: int = 1  # copies of it
    context: int = 0  # the tokens that filler brings its prompt to
    expected: str = ""  # a text that its reply should have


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
    speed_cases: tuple[SpeedCase, ...] = ()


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
    # The whole conversation that ends in `sample_prompt`, each turn with its role and content.
    sample_messages: Sequence[Mapping[str, str]] = ()


@dataclass(frozen=True, kw_only=True)
class Contrast:
    """Two runs' scores on the same items, and the interval of B less A."""

    a: float
    b: float
    interval: tuple[float, float]
    p_value: float | None = None  # if the usual test, on the items that flipped, does not apply


@dataclass(frozen=True, kw_only=True)
class Loss:
    """A loss that every prediction holds in `value`, even on a track that counts right answers."""

    metric: Metric
    about: str = (
        "The loss is the bits that a model needs to encode each byte of the expected text. "
        "The lower it is, the likelier the model finds that text."
    )
    weight: Callable[[Prediction], float]  # of a prediction in the mean, such as its bytes
    only_for: str = ""  # which runs have it, if not all of the suite's do


@dataclass(frozen=True, kw_only=True)
class Export:
    runs: Sequence[tuple[Result, Predictions]]
    exposure: Path | None = None  # what the model was trained on
    publish: bool = False


@dataclass(frozen=True, kw_only=True)
class StoredRun:
    """A run's files, to be rescored."""

    path: Path
    data: str  # the value of --data
    predictions: Callable[[], Predictions]
    counts: Callable[[], Mapping[str, int]]  # by track, as its result has them


Report = dict[str, Any]
"""What `lvwb rescore` prints."""


@dataclass(frozen=True, kw_only=True)
class Hooks:
    """A suite's code. The plans that it gets are those of `run.plans.suite_plan`."""

    load: Callable[[Plan, Progress], Workload]
    rescore: Callable[[StoredRun], Report]
    describe: Callable[[Plan, Progress], DataReport] | None = None  # if it takes other data
    # For predictions of the same items, in the same order. None leaves it to the usual method.
    contrast: Callable[[Predictions, Predictions], Contrast | None] | None = None
    loss: Loss | None = None  # what files of one lineage are compared by
    # A prediction's score from 0 to 1, on a track that is led by the mean of such grades.
    grade: Callable[[Prediction], float] | None = None
    # How many independent units one set of a track holds, where only its scores are at hand.
    count_units: Callable[[TrackResult, str], int] = lambda track, name: track.per_config[name].n
    # What a trivial reply scores on each of some predictions of a track. See `suites.guessing`.
    chance: Callable[[Predictions, TrackResult], list[float]] = lambda some, _: [0.0] * len(some)
    # Marks a saved run's replies by today's careful rules, if the suite has such rules.
    mark_again: Callable[[Result, Predictions], tuple[Result, Predictions]] | None = None
    published: Callable[[], Mapping[str, Score]] = dict
    # The benchmark's own files: to write, by name; to score, if it is one; and to find faults in.
    export: Callable[[Export], Mapping[str, bytes]] | None = None
    rescore_upstream: Callable[[Path, str], Report | None] = lambda _path, _data: None
    validate: Callable[[Path, str, Progress], Mapping[str, str]] | None = None


@dataclass(frozen=True, kw_only=True)
class Suite:
    """A benchmark, described without importing its code, so that listing suites stays quick.

    Its tracks are named `name` or `name@variant`. Any other track belongs to the default suite.
    """

    name: str
    description: str
    tracks: tuple[TrackInfo, ...]
    profiles: Mapping[str, str]  # to a description, smallest first
    data: Mapping[str, str]  # the `--data` values that are no path, to a description; "" first
    hooks: Callable[[], Hooks]
    title: str = ""  # of its card in set-up, in a word or two; by default its name
    purpose: str = ""  # the user's question that it answers; by default its description
    own_data: str = "A file, a folder or a Hub dataset."  # what other data it takes, if any
    needs_data: bool = False  # whether it has no data of its own
    large_data: bool = False  # whether its own data is too large to fetch for a preview
    # The values of `data` that hold other sets than the tracks do. Empty: known once it is read.
    data_sets: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # How many items of each set a plan's profile takes on a track. 0 takes them all.
    profile_items: Callable[[Plan, str], int] = lambda _plan, _track: 0
    profile_options: Callable[[str], Mapping[str, Any]] = lambda _: {}  # that a profile sets
    fed_like: Callable[[str], str] = lambda track: track  # the track whose items a variant asks
    limit_step: int = 1  # the items that each one of --limit stands for
    official_sizes: Mapping[str, Mapping[str, int]] = field(default_factory=dict)  # by track
    # For a track whose replies can be cut off: the option that allows longer ones, or else advice.
    budget_options: Mapping[str, str] = field(default_factory=dict)
    budget_advice: str = ""
    guessing: str = "guessing"  # what a sentence calls the trivial reply
    own_interval: bool = False  # whether its interval is not Wilson's over all predictions
    takes: tuple[str, ...] = ()  # those of the plan's `per_suite` options that it heeds
    only_on_other_data: tuple[str, ...] = ()  # those that its own items do not allow
    check: Callable[[Plan], None] = lambda _: None  # raises `LvwbError`, with no network
    # For a plan of the default suite: why its data belongs to this one, if it does.
    advice: Callable[[Plan], str] = lambda _: ""
    needs: tuple[Capability, ...] = ()  # what a server must be tried for
    unit: str = "item"  # what a comparison counts
    track_units: Mapping[str, str] = field(default_factory=dict)  # where a track has another
    protocol_settings: tuple[str, ...] = ()  # of its own, which `compare` notes as it does options
    decision_tracks: tuple[str, ...] = ()  # what a decision model runs, if not every track
    race_tracks: tuple[str, ...] = ()  # best first; by default the first that the data has
    marks: Metric | None = None  # the share right, if a race or a sweep may choose by it

    def sets(self) -> list[str]:
        return list(dict.fromkeys(name for track in self.tracks for name in track.sets))

    def unit_of(self, track: str) -> str:
        return self.track_units.get(track, self.unit)

    def not_taken(self) -> list[str]:
        """List the options that mean nothing to this suite."""
        return [n for n, option in OPTIONS.items() if option.per_suite and n not in self.takes]

    def has_named(self, data: str) -> bool:
        """Tell whether a `--data` value is one of the suite's own, and not a path or a repo."""
        return data.partition("@")[0] in (*self.data, "auto")

    def check_sets(self, plan: Plan) -> None:
        """Check the chosen sets, unless other data may bring sets of its own."""
        if self.has_named(plan.data):
            for name in plan.configs:
                check_choice("set", name, self.sets())
