"""Holds a verdict as data, so that the app, the command line and the report say the same words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from lvwb_tui.charts import Axis
from lvwb_tui.metrics import Interval, Metric
from lvwb_tui.plan import Plan

Tone = Literal["good", "unsure", "bad"]
TONE_SIGNS: dict[Tone, str] = {"good": "✓", "unsure": "≈", "bad": "✗"}

# What a next step does. The app has one key for each.
Action = Literal["more", "control", "add", "inspect", "compare", "drift", "export"]


@dataclass(frozen=True)
class Bar:
    """One score that a verdict rests on."""

    label: str  # a track's title, or a model's short name
    metric: Metric
    value: float | None
    interval: Interval
    guess: float | None = None  # what guessing scores on the same questions
    note: str = ""
    is_model: bool = False  # the label then takes the model's colour


@dataclass(frozen=True)
class Step:
    """Something to do next. One with no action is advice that no key can carry out."""

    text: str  # "Ask 450 more questions (about 6 min)"
    action: Action | None = None
    command: str = ""  # the same step in a shell
    plans: tuple[Plan, ...] = ()  # the runs that "more" or "control" starts


@dataclass(frozen=True)
class Verdict:
    """The answer to the user's question, then its evidence, then what to do next."""

    lead: str  # the answer in a few words: "Too close to call."
    reason: str  # the rest of the first line: "360M leads by 5.6 points on 160 questions."
    tone: Tone
    bars: tuple[Bar, ...] = ()
    details: tuple[str, ...] = ()  # further evidence and cautions, in full sentences
    steps: tuple[Step, ...] = ()

    @property
    def headline(self) -> str:
        return f"{self.lead} {self.reason}".strip()

    def step(self, action: Action) -> Step | None:
        return next((step for step in self.steps if step.action == action), None)

    def as_json(self) -> dict[str, object]:
        return {
            "headline": self.headline,
            "tone": self.tone,
            "details": list(self.details),
            "next_steps": [{"text": step.text, "command": step.command} for step in self.steps],
        }


def bar_axes(bars: Sequence[Bar], width: int) -> list[Axis]:
    """Return each bar's axis. Shares run from 0 to 100%, and bars of one metric share theirs."""

    def axis(metric: Metric) -> Axis:
        if metric.is_share:
            return Axis(0, 1, width, metric)
        alike = [bar for bar in bars if bar.metric.title == metric.title and bar.value is not None]
        guesses = [(bar.guess, bar.guess) for bar in alike if bar.guess is not None]
        return Axis.around([*(bar.interval for bar in alike), *guesses], width, metric)

    return [axis(bar.metric) for bar in bars]


def draw_bar(bar: Bar, axis: Axis) -> str:
    """Draw a score as a dot on its interval, with a mark where guessing lies."""
    cells = list(axis.bar(bar.value, bar.interval).ljust(axis.width).replace(" ", "·"))
    if bar.guess is not None:
        place = axis.cell(bar.guess)
        cells[place] = {"·": "┊", "━": "┿"}.get(cells[place], cells[place])
    return "".join(cells)
