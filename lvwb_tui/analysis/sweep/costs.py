"""Sets a sweep's scores against their costs: size or length, and speed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from lvwb_tui.analysis.study import Plot
from lvwb_tui.analysis.sweep.choice import pareto_front, rounded_sizes
from lvwb_tui.analysis.sweep.evidence import Evidence
from lvwb_tui.analysis.sweep.speeds import Speed
from lvwb_tui.charts import Point, scatter
from lvwb_tui.formatting import byte_size, counted

_SPEED_NOISE = 0.2  # a run is timed only once, so speeds within this share count as equal


class Costs:
    """Each run's costs, and the Pareto fronts that it is on. A front needs a `judged` sweep."""

    def __init__(
        self,
        evidence: Evidence,
        sizes: Sequence[int],
        lengths: Sequence[int] | None,  # of the prompts, if one model has them all
        speeds: Sequence[Speed | None],
        *,
        judged: bool,
    ) -> None:
        self._evidence, self._speeds = evidence, speeds
        machines = Counter(speed.machine for speed in speeds if speed)
        usual = max(machines, key=machines.__getitem__, default=None)
        axis = "length" if lengths else "size"
        self._axes: dict[str, dict[int, float]] = {
            axis: {run: value for run, value in enumerate(lengths or sizes) if value},
            "speed": {r: s.per_minute for r, s in enumerate(speeds) if s and s.machine == usual},
        }
        self._fronts: dict[str, set[int]] = {}
        if judged:
            ranked = lengths or rounded_sizes(sizes)
            minutes = {run: 1 / speed for run, speed in self._axes["speed"].items()}
            self._fronts = {
                axis: pareto_front(evidence, {run: ranked[run] for run in self._axes[axis]}),
                "speed": pareto_front(evidence, minutes, _SPEED_NOISE),
            }

    @property
    def are_known(self) -> bool:
        return any(self._axes.values())

    @property
    def have_front(self) -> bool:
        return any(self._fronts.values())

    def fronts_of(self, run: int) -> list[str]:
        return [axis for axis, front in self._fronts.items() if run in front]

    def plots(self, numbers: Sequence[int]) -> dict[str, Plot]:
        """Plot the scores by each cost. `numbers` are those of the runs in the table."""
        labels = {
            "size": byte_size,
            "length": lambda length: f"{length:,.0f} characters",
            "speed": lambda speed: f"{rate(speed)} a minute",
        }
        legends = {
            axis: f" (● best for its {axis})" for axis, front in self._fronts.items() if front
        }
        metric = self._evidence.metric
        return {
            f"{metric.heading} by {axis}{legends.get(axis, '')}": partial(
                scatter, self._points(axis, numbers), metric, labels[axis]
            )
            for axis, values in self._axes.items()
            if values
        }

    def speed_notes(self, noun: str) -> Iterator[str]:
        timed = [speed for speed in self._speeds if speed]
        if any(speed.borrowed for speed in timed):
            yield "Where replies were reused, the speed is that of an earlier run or race."
        if len(timed) < len(self._speeds):
            yield f"A {noun} with no speed has no timed run on these questions; --fresh makes one."
        if elsewhere := len(timed) - len(self._axes["speed"]):
            yield f"The speed plot leaves out {counted(elsewhere, 'run')} from other hardware."

    def _points(self, axis: str, numbers: Sequence[int]) -> list[Point]:
        """Return each run's point, with those on the front first so that they keep their place."""
        front, scores = self._fronts.get(axis, set()), self._evidence.scores
        return [
            Point(x, scores[run], f"{'●' if run in front else '○'}{numbers[run]}")
            for run, x in sorted(self._axes[axis].items(), key=lambda item: item[0] not in front)
        ]


def rate(per_minute: float) -> str:
    return f"{per_minute:,.{1 if per_minute < 100 else 0}f}"
