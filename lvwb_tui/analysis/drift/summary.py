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
from lvwb_tui.analysis.study import Plot
from lvwb_tui.charts import Point, overlap, scatter
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import NOTHING, byte_size, percent
from lvwb_tui.metrics import Metric
from lvwb_tui.models.selection import UNQUANTISED
from lvwb_tui.records import ModelRecord

KL = Metric(key="kl", title="KL", format="significant", lower_is_better=True)
NOT_ACCURACY = "Drift says how differently a file behaves, and not how often it is right."
_TERMS = (
    "KL measures how far a file's predictions of the next token are from the reference's, and 0 "
    "means the same. 1 token in 100 has a KL above the 99th percentile. Same top is how often both "
    "find the same token likeliest. A perplexity ratio above 1 means that the file finds the text "
    "less likely. The ranges in brackets are 95% intervals."
)


@dataclass(frozen=True)
class File:
    name: str
    model: ModelRecord | None  # None if it could not be opened
    path: str
    drift: Drift | None  # None until it is measured
    error: LvwbError | None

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

    titles = ("File", "Size", "KL", "99th percentile", "Same top", "Perplexity ratio")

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
            return min(self._fitting, key=lambda m: (m.kl, m.file.size), default=None)
        within = [m for m in self._fitting if m.kl <= most]
        return min(within, key=lambda m: (m.file.size, m.kl), default=None)

    @property
    def _fitting(self) -> list[Measured]:
        most = self.limits.max_size
        return [m for m in self.measured if most is None or m.file.size <= most]

    def rows(self) -> list[list[str]]:
        return [
            [file.name, byte_size(file.size) if file.size else NOTHING, *_cells(file)]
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
        return [f"{file.name} failed: {file.error}" for file in self.files if file.error]

    @property
    def notes(self) -> list[str]:
        model = self.reference.model
        assert model
        size = f" ({byte_size(model.size_bytes)})" if model.size_bytes else ""
        notes = [
            f"The reference is {model.label}{size}. Drift was measured on "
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

    @property
    def sentence(self) -> str:
        path = self.recommended.file.path if self.recommended else ""
        return f"{self.advice} The file is {path}" if path else self.advice

    @property
    def advice(self) -> str:
        """The verdict without the recommended file's path."""
        if not self.final:
            return ""
        if not self.measured:
            return "No file could be measured."
        if not (best := self.recommended):
            return f"{self._why_none()} {NOT_ACCURACY}"
        limits, name = self.limits, f"{best.file.name} ({byte_size(best.file.size)})"
        room = f" of at most {byte_size(limits.max_size)}" if limits.max_size else ""
        if limits.kl is None:
            why = f"Of the files{room}, it is the closest to the reference"
        else:
            why = f"It is the smallest file{room} with a KL within {limits.kl:g}"
        sentences = [
            f"Take {name}. {why}: its KL is {best.kl:.2g}, and it finds the same token "
            f"likeliest {percent(best.drift.same_top.value)} of the time.",
            self._doubt(best),
            NOT_ACCURACY,
        ]
        return " ".join(filter(None, sentences))

    def _why_none(self) -> str:
        most_size, fitting = self.limits.max_size, self._fitting
        if most_size and not fitting:
            smallest = min((m.file for m in self.measured), key=lambda file: file.size)
            return (
                f"No file fits in {byte_size(most_size)}. The smallest is {smallest.name}, at "
                f"{byte_size(smallest.size)}. Try a smaller quant or a smaller model."
            )
        closest = min(fitting, key=lambda m: m.kl)
        room = f" of at most {byte_size(most_size)}" if most_size else ""
        return (
            f"No file{room} has a KL within {self.limits.kl:g}. The closest is "
            f"{closest.file.name}, at {closest.kl:.2g}. Keep the reference, try a larger "
            "quant, or accept more drift with --max-kl."
        )

    def _doubt(self, best: Measured) -> str:
        """Say so if more text could change the choice."""
        settle = "More text, from --data or a higher --limit, would settle it."
        if (most := self.limits.kl) is None:
            rivals = [m for m in self._fitting if overlap(m.drift.kl[1:], best.drift.kl[1:])]
            if rival := next((m for m in rivals if m is not best), None):
                return f"{rival.file.name} may be as close, since their intervals overlap."
            return ""
        if best.drift.kl.high > most:
            return f"Its interval reaches past the limit, so it may lie just outside. {settle}"
        smaller = [m for m in self._fitting if m.file.size < best.file.size]
        if near := next((m for m in smaller if m.drift.kl.low <= most), None):
            return f"{near.file.name} is smaller, and may lie just within the limit. {settle}"
        return ""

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
