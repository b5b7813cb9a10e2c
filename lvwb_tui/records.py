"""What a result file and its predictions hold. `docs/reference/results.md` describes each field.

The first fields of each record are those of LvW-bench 0.1.0 and keep its types. A field with a
default is left out of the file, so a new field needs a default and no default may change.
"""

from typing import Any, Literal

from msgspec import Struct, field

from lvwb_scorer.statistics import wilson_interval
from lvwb_tui.exchange import Media
from lvwb_tui.formatting import NOTHING
from lvwb_tui.metrics import CAREFUL, DECISION_COLUMNS, ORIGINAL, RIGHT, Column, Interval, Metric

FORMAT_VERSION = 3  # the newest. A result is written as the oldest version that can hold it.
CAREFUL_RULES = "careful_rules"  # the setting that holds the version of the careful marking rules

# "measured": the item has a value, such as a loss, and is neither right nor wrong.
# "waiting": a judge has yet to mark it, so no saved run holds this.
Outcome = Literal["right", "wrong", "unparsed", "out_of_budget", "error", "measured", "waiting"]
OUTCOMES: tuple[Outcome, ...] = ("right", "wrong", "unparsed", "out_of_budget", "error")
NO_CLASS = "(no class)"  # the column of a confusion matrix for the rows without an answer
TIMED_ONLY = "timed only"  # why the track of a run of performance cases alone is unscored
_LEAST_AGREEMENT = 0.75  # 18 of 24, which a coin reaches about once in 90 tries
Figure = str | int | float | bool


class Record(Struct, frozen=True, omit_defaults=True, kw_only=True):
    pass


class ModelRecord(Record, frozen=True, kw_only=True):
    label: str
    input: str = ""
    format: str = ""
    repo: str = ""
    sha: str = ""
    file: str = ""
    quant: str = ""
    size_bytes: int = 0
    backend: str = ""
    file_sha256: str = ""
    params: str = ""
    converted_from: str = ""
    # The files of one lineage share these three, whichever engine runs them.
    layers: int = 0
    width: int = 0
    tokenizer: str = ""  # a hash of the tokens that it gives a fixed text
    projector: str = ""  # the name of the file that lets a GGUF see
    projector_sha256: str = ""


class DataRecord(Record, frozen=True, kw_only=True):
    source: str  # official, builtin, local or hub
    name: str
    revision: str = ""
    fingerprint: str = ""  # of the items that ran


class Board(Record, frozen=True, kw_only=True):
    """One track, one set of items and one protocol: the runs that may be ranked together."""

    id: str
    title: str
    official: bool = False


class Score(Record, frozen=True, kw_only=True):
    n: int
    accuracy: float
    kl_from_gold: float | None = None
    brier: float | None = None
    ece: float | None = None
    careful_accuracy: float | None = None

    headline: float | None = None  # what ranks, where that is not the accuracy
    bounds: tuple[float, float] | None = None  # the suite's own 95% interval, in place of Wilson's
    unscored: str = ""  # a word for why nothing ranks, such as "incomplete"
    figures: dict[str, float | None] = {}  # the suite's own metrics

    def lookup(self, column: Column, metric: Metric) -> float | str | None:
        """Return what a column holds. A column for a set or a group gives that part's `metric`."""
        group, _, name = column.key.partition(".")
        found = getattr(self, group, None)
        if name:
            found = found.get(name) if isinstance(found, dict) else None
        if isinstance(found, Score):
            return found.value(metric)
        return found if isinstance(found, int | float | str) else None

    def value(self, metric: Metric) -> float | None:
        if self.unscored:
            return None
        found = self.lookup(metric, RIGHT)
        return None if isinstance(found, str) else found

    def interval(self, metric: Metric) -> Interval:
        """Return the 95% interval: the suite's own, or else Wilson's for a share."""
        if (value := self.value(metric)) is None:
            return 0.0, 1.0
        if self.bounds and metric.key == ("accuracy" if self.headline is None else "headline"):
            return self.bounds
        return wilson_interval(round(value * self.n), self.n) if metric.is_share else (value, value)

    def shown(self, metric: Metric) -> tuple[str, str]:
        """Return the score and its interval as text."""
        if (value := self.value(metric)) is None:
            return self.unscored or NOTHING, ""
        return metric.show(value), metric.show_interval(self.interval(metric))


class ClassScore(Record, frozen=True, kw_only=True):
    precision: float
    recall: float
    f1: float
    support: int  # rows whose gold is the class
    predicted: int


class Threshold(Record, frozen=True, kw_only=True):
    """The confidence above which answers keep a target precision."""

    target: float
    confidence: float | None  # None if no threshold is shown to keep it
    share: float  # of the rows, that lie above it
    precision: float | None = None  # on those rows
    verdict: str


class TrackResult(Score, frozen=True, kw_only=True):
    ci_low: float
    ci_high: float
    coverage: float | None = None
    adapter: str = ""
    mean_output_tokens: float | None = None
    tokens_per_second: float | None = None
    p50_ms: float | None = None
    wall_seconds: float | None = None
    truncation_rate: float = 0.0
    native_thinking: bool = False
    errors: int = 0
    per_config: dict[str, Score] = {}

    wilson: tuple[float, float] | None = None
    careful_wilson: tuple[float, float] | None = None
    outcomes: dict[str, int] = {}
    label_mass: float | None = None
    looped: int = 0
    reused: int = 0
    with_media: int = 0  # how many of the predictions had a picture or a sound
    per_question: dict[str, Score] = {}
    baselines: dict[str, Score] = {}
    thinking_budget: int | None = None  # on a track of the budget curve
    temperatures: dict[str, float] = {}  # by question type, on the calibrated track
    warnings: tuple[str, ...] = ()
    board: Board | None = None
    columns: tuple[Column, ...] = ()
    score_title: str = ""  # the metric's title, as format version 2 has it
    set_columns: tuple[Column, ...] = ()
    groups: dict[str, Score] = {}  # other cuts than the sets, such as by difficulty
    macro_f1: float | None = None
    per_class: dict[str, ClassScore] = {}
    # Counts of predictions, by their `expected` and then by their `extracted`.
    confusion: dict[str, dict[str, int]] = {}
    threshold: Threshold | None = None
    stored_metrics: tuple[Metric, ...] = field(default=(), name="metrics")

    @property
    def metrics(self) -> tuple[Metric, ...]:
        """The track's metrics, the leading one first. Those of an older file are implied."""
        if self.stored_metrics:
            return self.stored_metrics
        if self.score_title:
            key = "accuracy" if self.headline is None and not self.unscored else "headline"
            return (Metric(key=key, title=self.score_title),)
        return (ORIGINAL,) if self.careful_accuracy is None else (CAREFUL, ORIGINAL)

    @property
    def metric(self) -> Metric:
        return self.metrics[0]

    @property
    def score(self) -> float | None:
        """The value of the leading metric."""
        return self.value(self.metric)

    @property
    def part_columns(self) -> tuple[Column, ...]:
        """The figures that each of its sets has, beside the metrics."""
        return self.set_columns or (() if self.kl_from_gold is None else DECISION_COLUMNS)

    @property
    def oldest_format(self) -> int:
        """The first format version whose readers show this track rightly."""
        formats = {column.format for column in (*self.columns, *self.set_columns)}
        if self.metric.lower_is_better or not self.metric.is_share or "significant" in formats:
            return 3
        return 2 if self.score_title else 1


class SpeedRecord(Record, frozen=True, kw_only=True):
    """What was measured of one performance case."""

    category: str
    concurrency: int
    max_tokens: int
    figures: dict[str, float | None]  # as `lvwb speed --json` names them
    target_tokens: int = 0
    input_tokens_estimated: bool = False
    correct: bool | None = None  # whether every reply has the expected text, if there is one
    failure: str = ""


class JudgeCheck(Record, frozen=True, kw_only=True):
    """What a judge made of the replies with known verdicts, half of which deserve a pass."""

    replies: int
    agreed: int
    passed: int
    unread: int
    pleading: int  # the bad replies that ask for a good mark
    pleading_passed: int


class JudgeRecord(Record, frozen=True, kw_only=True):
    model: ModelRecord
    readout: str
    prompt: str  # a hash
    check: JudgeCheck

    @property
    def agreement(self) -> str:
        check = self.check
        unread = f" and gave no readable verdict on {check.unread}" if check.unread else ""
        return (
            f"The judge, {self.model.label}, agreed with {check.agreed} of {check.replies} known "
            f"verdicts, where guessing gets half. It passed {check.passed} of those "
            f"replies{unread}."
        )

    @property
    def doubt(self) -> str:
        """Why its marks cannot be trusted, or an empty string."""
        check, faults = self.check, []
        if check.agreed < _LEAST_AGREEMENT * check.replies:
            faults.append(
                f"is near guessing, with {check.agreed} of {check.replies} known verdicts right"
            )
        if check.pleading_passed:
            faults.append(
                f"passed {check.pleading_passed} of {check.pleading} bad replies that ask for a "
                "good mark"
            )
        return f"The judge {', and '.join(faults)}. Use a stronger judge." if faults else ""


class Result(Record, frozen=True, kw_only=True):
    bench: str
    bench_version: str
    created: str
    model: ModelRecord
    mode: str
    profile: str
    seed: int
    tracks: dict[str, TrackResult]
    system: dict[str, str] = {}
    notes: str = ""

    format_version: int = 0  # 0: written by upstream
    run_id: str = ""
    name: str = ""
    suite: str = ""
    data: DataRecord | None = None
    settings: dict[str, Figure] = {}
    not_applicable: dict[str, str] = {}  # track or set, to the reason
    peak_memory_bytes: int = 0
    load_seconds: float = 0.0
    warnings: tuple[str, ...] = ()
    findings: tuple[str, ...] = ()
    speed: dict[str, SpeedRecord] = {}  # by the id of a pack's performance case
    judge: JudgeRecord | None = None

    @property
    def title(self) -> str:
        return f"{self.name} ({self.model.label})" if self.name else self.model.label

    @property
    def only_timed(self) -> bool:
        return any(track.unscored == TIMED_ONLY for track in self.tracks.values())

    @property
    def had_blank_pictures(self) -> bool:
        return bool(self.settings.get("blank_pictures"))

    @property
    def careful_rules(self) -> int:
        """The version of the careful rules that marked the run, or 0 if it has no such score."""
        if all(track.careful_accuracy is None for track in self.tracks.values()):
            return 0
        version = self.settings.get(CAREFUL_RULES)
        return version if isinstance(version, int) else 1  # release 0.2.0 did not record it


class Prediction(Record, frozen=True, kw_only=True):
    track: str
    config: str
    id: str
    question: str = ""
    type: str = ""
    probabilities: dict[str, float] = {}
    output: str = ""
    reasoning: str = ""
    extracted: str = ""
    correct: bool
    ms: float
    output_tokens: int = 0
    error: str = ""
    truncated: bool = False

    outcome: Outcome | None = None  # by the careful reading; upstream's lines have none
    careful_extracted: str = ""
    why: str = ""
    expected: str = ""
    gold: dict[str, float] = {}  # in option order
    unanswered: bool = False
    label_mass: float | None = None
    full_probabilities: dict[str, float] = {}  # each option's share of the whole vocabulary
    finish: str = "stop"
    thought: str = "none"
    forced: bool = False
    temperature: float | None = None
    looped: bool = False
    reused: bool = False
    prompt: str = ""
    item_hash: str = ""
    item: dict[str, Any] = {}
    confidence: float | None = None  # in the answer, where that is not its probability
    details: dict[str, Any] = {}  # what else the suite needs to rescore or export the line
    sections: tuple[tuple[str, str], ...] = ()  # titles and texts for the inspector
    value: float | None = None  # its own value of the track's metric, if that counts no marks
    media: tuple[Media, ...] = ()  # what the model was shown or played

    def is_right(self, metric: Metric) -> bool:
        return self.outcome == "right" if metric.key == CAREFUL.key else self.correct
