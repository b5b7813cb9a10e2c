"""What drift found: its table, plot, notes and recommendation."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import NamedTuple

from lvwb_scorer.clustered import Estimate
from lvwb_tui.analysis.drift.documents import Corpus
from lvwb_tui.analysis.drift.figures import Drift
from lvwb_tui.analysis.drift.limits import Limits
from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.analysis.study import Plot, prose
from lvwb_tui.analysis.verdicts.base import Verdict
from lvwb_tui.analysis.verdicts.drifts import KL, drift_verdict
from lvwb_tui.charts import Point, scatter
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import NOTHING, byte_size
from lvwb_tui.models.selection import UNQUANTISED
from lvwb_tui.naming import short_name
from lvwb_tui.plan import Plan
from lvwb_tui.records import ModelRecord

_TERMS = (
    "KL measures how far a file's predictions of the next token are from the reference's, and 0 "
    "means the same. One token in 100 has a KL above the figure under Worst 1%. Same token is "
    "how often both pick the same next token. A perplexity ratio above 1 means that the file "
    "finds the text less likely. The brackets hold likely ranges (95% intervals)."
)


@dataclass(frozen=True)
class File:
    name: str  # in JSON, where it stays as the user typed it
    model: ModelRecord | None  # None if it could not be opened
    path: str
    drift: Drift | None  # None until it is measured
    error: LvwbError | None
    shown_as: str = ""
    plan: Plan | None = None

    @property
    def short(self) -> str:
        """Its name in sentences and tables."""
        return self.shown_as or self.name

    @property
    def size(self) -> int:
        return self.model.size_bytes if self.model else 0


class Measured(NamedTuple):
    file: File
    drift: Drift

    @property
    def kl(self) -> float:
        return self.drift.kl.value


@dataclass(frozen=True, kw_only=True)
class DriftSummary:
    reference: File
    files: Sequence[File]
    corpus: Corpus
    limits: Limits
    top_tokens: int | None  # how many of the reference's likeliest tokens were kept, if not all

    titles = ("File", "Size", "KL", "Worst 1%", "Same token", "Perplexity ratio")
    runs = ()

    @cached_property
    def measured(self) -> list[Measured]:
        return [Measured(file, file.drift) for file in self.files if file.drift]

    @property
    def final(self) -> bool:
        return all(file.drift or file.error for file in self.files)

    @cached_property
    def recommended(self) -> Measured | None:
        """The smallest file within the limit on KL, or the closest within a limit on size alone."""
        if not self.final:
            return None
        if (most := self.limits.kl) is None:
            return min(self.fitting, key=lambda m: (m.kl, m.file.size), default=None)
        within = [m for m in self.fitting if m.kl <= most]
        return min(within, key=lambda m: (m.file.size, m.kl), default=None)

    @property
    def fitting(self) -> list[Measured]:
        most = self.limits.max_size
        return [m for m in self.measured if most is None or m.file.size <= most]

    def rows(self) -> list[list[str]]:
        return [
            [file.short, byte_size(file.size) if file.size else NOTHING, *_cells(file)]
            for file in self.files
        ]

    def plots(self) -> dict[str, Plot]:
        points = [Point(m.file.size, m.kl, f"●{m.file.name[-16:]}") for m in self.measured]
        if len(points) < 2 or not all(point.x for point in points):
            return {}
        return {"KL against size (lower is closer)": partial(scatter, points, KL, byte_size)}

    def against_best(self, row: int) -> tuple[LoadedRun, LoadedRun]:
        raise LvwbError("Drift marks no answers to compare.", "`lvwb sweep` does.")

    @property
    def failures(self) -> list[str]:
        return [f"{file.short} failed: {file.error}" for file in self.files if file.error]

    @property
    def notes(self) -> list[str]:
        model = self.reference.model
        assert model
        size = f" ({byte_size(model.size_bytes)})" if model.size_bytes else ""
        notes = [
            f"The reference is {short_name(model.label)}{size}. Drift was measured on "
            f"{self.corpus.description}, {self.corpus.tokens:,} tokens in all.",
            *self.corpus.notes,
            _TERMS,
        ]
        if model.format == "gguf" and model.quant and model.quant not in UNQUANTISED:
            notes.append(
                f"The reference is itself a quant ({model.quant}), so these figures are not the "
                "drift from the original model."
            )
        if self.top_tokens:
            notes.append(
                f"Each KL is a lower bound, because only the reference's {self.top_tokens:,} "
                "likeliest tokens were kept at each place. --exact uses them all."
            )
        return notes

    @cached_property
    def verdict(self) -> Verdict:
        return drift_verdict(self)

    @property
    def sentence(self) -> str:
        return prose(self.verdict)

    def as_json(self) -> dict[str, object]:
        labels, best, model = self._labels(), self.recommended, self.reference.model
        assert model
        return {
            "reference": _about(self.reference, model.label),
            "text": self.corpus.description,
            "documents": len(self.corpus.documents),
            "tokens": self.corpus.tokens,
            "exact": not self.top_tokens,
            "top_tokens": self.top_tokens,
            "max_kl": self.limits.kl,
            "max_size_bytes": self.limits.max_size,
            "candidates": [
                _about(m.file, labels[m.file.name]) | _figures(m.drift) for m in self.measured
            ],
            "failures": self.failures,
            "recommended": labels[best.file.name] if best else None,
            "notes": self.notes,
            "verdict": self.sentence,
            "conclusion": self.verdict.as_json(),
        }

    def _labels(self) -> dict[str, str]:
        """Return each measured file's label by its name, or that name where labels repeat."""
        labels = {file.name: file.model.label for file in self.files if file.model}
        counts = Counter(labels.values())
        return {name: label if counts[label] == 1 else name for name, label in labels.items()}


def _cells(file: File) -> list[str]:
    if not (drift := file.drift):
        return ["failed" if file.error else "", "", "", ""]
    return [
        _with_interval(drift.kl, "{:.2g}".format),
        _with_interval(drift.kl_99, "{:.2g}".format),
        _with_interval(drift.same_top, lambda share: f"{100 * share:.0f}", "%"),
        _with_interval(drift.perplexity_ratio, "{:.2f}".format),
    ]


def _with_interval(estimate: Estimate, show: Callable[[float], str], unit: str = "") -> str:
    value, low, high = map(show, estimate)
    return f"{value}{unit} ({low}–{high})"


def _about(file: File, label: str) -> dict[str, object]:
    quant = file.model.quant if file.model else ""
    return {"label": label, "quant": quant, "size_bytes": file.size, "path": file.path or None}


def _figures(drift: Drift) -> dict[str, object]:
    figures: dict[str, object] = {
        f"{name}{suffix}": KL.rounded(value)
        for name in ("kl", "kl_99", "same_top", "perplexity_ratio")
        for suffix, value in zip(("", "_low", "_high"), getattr(drift, name), strict=True)
    }
    return figures | {"moved": [asdict(token) for token in drift.moved]}
