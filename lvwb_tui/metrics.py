"""Describes scores as data, so that screens and analyses need not know which suite gave them."""

from typing import Literal

from msgspec import Struct

from lvwb_tui.formatting import figure, percent_range, points

Interval = tuple[float, float]


class Column(Struct, frozen=True, omit_defaults=True, kw_only=True):
    key: str  # a field of a score, or an entry of one, such as `per_config.<set>`
    title: str
    # A share is shown in percent, a number with three decimals, and "significant" with three
    # significant digits, for values as small as a KL between quants.
    format: Literal["share", "number", "significant", "count", "ms", "text"] = "share"

    def show(self, value: float | str | None) -> str:
        return figure(value, self.format)


class Metric(Column, frozen=True, kw_only=True):
    """A score that runs can be ranked and compared by."""

    lower_is_better: bool = False
    guess: float | None = None  # what a model that reads no question scores on these items
    name: str = ""  # for JSON output and sentences, where the title will not do

    @property
    def is_share(self) -> bool:
        return self.format == "share"

    @property
    def counts_right(self) -> bool:
        """Whether it is simply the share of answers that are right."""
        return self.key in ("accuracy", "careful_accuracy")

    @property
    def sign(self) -> int:
        """The factor that makes a better value larger."""
        return -1 if self.lower_is_better else 1

    @property
    def phrase(self) -> str:
        return self.name.replace("_", " ") or self.title

    @property
    def heading(self) -> str:
        """What a chart calls it."""
        return "Accuracy" if self.counts_right else self.title

    @property
    def gap_unit(self) -> str:
        return "points" if self.is_share else self.phrase

    def rounded(self, value: float) -> float:
        """Round a value for JSON output."""
        return round(value, 4) if self.is_share else float(f"{value:.6g}")

    def show_interval(self, interval: Interval) -> str:
        return percent_range(interval) if self.is_share else "–".join(map(self.show, interval))

    def show_gap(self, gap: float) -> str:
        """Write a difference with its sign. That of two shares is in points."""
        if self.is_share:
            return points(gap)
        return self.show(gap) if self.show(gap).startswith("-") else f"+{self.show(gap)}"

    def show_gap_interval(self, interval: Interval) -> str:
        return " to ".join(map(self.show_gap, interval))

    def show_margin(self, margin: float) -> str:
        """Write a margin, which is in points for a share, and else in percent of a score."""
        return f"{margin:g} points" if self.is_share else f"{margin:g}%"


RIGHT = Metric(key="accuracy", title="Right", name="the share right")
CAREFUL = Metric(key="careful_accuracy", title="Careful", name="careful_accuracy")
ORIGINAL = Metric(key="accuracy", title="0.1.0", name="accuracy")  # by LvW-bench's own rules

BORDA = Column(key="figures.borda", title="Borda")  # the leaderboard fills it in, over the sets
DECISION_COLUMNS = (
    Column(key="kl_from_gold", title="KL", format="number"),
    Column(key="brier", title="Brier", format="number"),
    Column(key="ece", title="ECE", format="number"),
)
