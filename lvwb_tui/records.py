"""What a result file and its predictions hold. `docs/results.md` describes each field.

The first fields of each record are those of LvW-bench 0.1.0 and keep its types. A field with a
default is left out of the file, so a new field needs a default and no default may change.
"""

from typing import Any, Literal

from msgspec import Struct

from lvwb_scorer.statistics import wilson_interval
from lvwb_tui.formatting import percent, percent_range

FORMAT_VERSION = 2  # the newest. A result whose tracks have no `score_title` is written as 1.

Outcome = Literal["right", "wrong", "unparsed", "out_of_budget", "error"]
OUTCOMES: tuple[Outcome, ...] = ("right", "wrong", "unparsed", "out_of_budget", "error")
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


class Column(Record, frozen=True, kw_only=True):
    key: str  # a field of the track, or an entry of one, such as `per_config.<set>`
    title: str
    format: Literal["share", "number", "count", "ms", "text"] = "share"


BORDA = Column(key="figures.borda", title="Borda")  # the leaderboard fills it in, over the sets


class Score(Record, frozen=True, kw_only=True):
    n: int
    accuracy: float
    kl_from_gold: float | None = None
    brier: float | None = None
    ece: float | None = None
    careful_accuracy: float | None = None

    headline: float | None = None  # from 0 to 1: what ranks, where that is not the accuracy
    bounds: tuple[float, float] | None = None  # the suite's own 95% interval, in place of Wilson's
    unscored: str = ""  # a word for why nothing ranks, such as "incomplete"
    figures: dict[str, float | None] = {}  # the suite's own metrics

    def share_right(self, *, careful: bool) -> float:
        """Falls back on the 0.1.0 accuracy, which is all that upstream's files have."""
        if self.unscored:
            return 0.0
        if self.headline is not None:
            return self.headline
        if careful and self.careful_accuracy is not None:
            return self.careful_accuracy
        return self.accuracy

    def interval(self, *, careful: bool) -> tuple[float, float]:
        if self.unscored:
            return 0.0, 1.0
        return self.bounds or wilson_interval(
            round(self.share_right(careful=careful) * self.n), self.n
        )

    def ranked_score(self) -> float | None:
        return None if self.unscored else self.share_right(careful=True)

    def shown(self, *, careful: bool) -> tuple[str, str]:
        """The score and its interval as text."""
        if self.unscored:
            return self.unscored, ""
        share, interval = self.share_right(careful=careful), self.interval(careful=careful)
        return percent(share), percent_range(interval)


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
    per_question: dict[str, Score] = {}
    baselines: dict[str, Score] = {}
    thinking_budget: int | None = None  # on a track of the budget curve
    temperatures: dict[str, float] = {}  # by question type, on the calibrated track
    warnings: tuple[str, ...] = ()
    board: Board | None = None
    columns: tuple[Column, ...] = ()
    score_title: str = ""  # names the one score of a suite; LvW has two
    set_columns: tuple[Column, ...] = ()
    groups: dict[str, Score] = {}  # other cuts than the sets, such as by difficulty

    def score_titles(self, *, careful: bool) -> tuple[str, ...]:
        """The score that ranks, then the other if the suite has two."""
        if self.score_title:
            return (self.score_title,)
        return ("Careful", "0.1.0") if careful else ("0.1.0", "Careful")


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

    @property
    def has_own_scores(self) -> bool:
        """In place of LvW's two."""
        return any(track.score_title for track in self.tracks.values())

    @property
    def title(self) -> str:
        return f"{self.name} ({self.model.label})" if self.name else self.model.label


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
