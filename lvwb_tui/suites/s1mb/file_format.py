"""Upstream's result file for one benchmark. A key that is not here makes a file invalid."""

from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from msgspec import Meta, Struct

from lvwb_tui.suites.s1mb.release import Id

Count = Annotated[int, Meta(ge=0)]
Commit = Annotated[str, Meta(pattern=r"^[0-9a-f]{40}\Z")]
ABSTENTION_SCORING = "incorrect-max-error-v1"


class Strict(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Exposure(Strict, frozen=True, kw_only=True):
    benchmark_id: Id
    relationship: Literal["same_source_family", "related_domain", "evaluation_examples"]
    evidence_url: Annotated[str, Meta(max_length=2048)]
    note: Annotated[str, Meta(min_length=1, max_length=1000)]
    dataset: Annotated[str, Meta(pattern=r"^[^/\s]+/[^/\s]+\Z")] | None = None
    revision: Commit | None = None
    config: str | None = None
    split: str | None = None
    registration_source: Literal["author_declaration", "contributor_review", "unknown"] | None = (
        None
    )
    dataset_access: Literal["public", "private", "unknown"] | None = None

    def __post_init__(self) -> None:
        url = urlsplit(self.evidence_url)
        if url.scheme not in ("http", "https") or not url.hostname or "@" in url.netloc:
            raise ValueError("evidence_url must be a web address with no credentials")


Exposures = Annotated[list[Exposure], Meta(min_length=1, max_length=256)]


class Model(Strict, frozen=True, kw_only=True):
    id: str
    adapter: str
    revision: str | None
    settings: dict[str, Any] | None = None
    total_params: Count | None = None
    active_params: Count | None = None
    parameter_count_method: str | None = None
    training_exposure: Exposures | None = None

    def __post_init__(self) -> None:
        if self.active_params is not None and not (
            self.total_params and self.parameter_count_method
        ):
            raise ValueError("active_params needs total_params and parameter_count_method")


class Metadata(Strict, frozen=True, kw_only=True):
    """A submission's metadata.json."""

    model_id: str
    display_name: str
    short_name: str
    url: str | None = None
    hf_url: str | None = None
    total_params: Count | None = None
    active_params: Count | None = None
    parameter_count_method: str | None = None
    training_exposure: Exposures | None = None


class Counts(Strict, frozen=True, kw_only=True):
    cases: Count
    expected: Count
    succeeded: Count
    failed: Count
    abstained: Count = 0


class FilePrediction(Strict, frozen=True, kw_only=True):
    case_id: str
    question_id: str
    probabilities: dict[str, float] | None = None
    box: Any = None
    error: str | None = None
    abstention: Literal["refusal", "cannot_determine"] | None = None

    def __post_init__(self) -> None:
        if [self.probabilities, self.box, self.error, self.abstention].count(None) != 3:
            raise ValueError("it needs exactly one of probabilities, box, error and abstention")


class ResultFile(Strict, frozen=True, kw_only=True):
    format_version: Literal[1]
    run_id: Id
    created_at: str
    evaluator_version: str
    benchmark: dict[str, Any]
    model: Model
    provenance: Literal["measured", "demo"]
    status: Literal["complete", "partial"]
    counts: Counts
    metrics: dict[str, float | None]
    elapsed_seconds: Annotated[float, Meta(ge=0)]
    environment: dict[str, Any]
    predictions: list[FilePrediction]


def counts_of(predictions: list[FilePrediction], expected: int) -> Counts:
    return Counts(
        cases=len({one.case_id for one in predictions}),
        expected=expected,
        succeeded=sum(one.error is None and one.abstention is None for one in predictions),
        failed=sum(one.error is not None for one in predictions),
        abstained=sum(one.abstention is not None for one in predictions),
    )


def status_of(counts: Counts) -> Literal["complete", "partial"]:
    return "complete" if counts.succeeded + counts.abstained == counts.expected else "partial"
