"""Writes a sweep's runs so far as a table, plots, a sentence and JSON."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from statistics import fmean

from lvwb_tui.analysis.compare.text import gap_json
from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.analysis.study import Plot
from lvwb_tui.analysis.sweep.choice import MOST_UNITS, UNSETTLED, choose, pareto_front, pool
from lvwb_tui.analysis.sweep.speeds import speed_of
from lvwb_tui.charts import Point, scatter
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import NOTHING, byte_size, counted, percent, points, points_range
from lvwb_tui.metrics import Metric
from lvwb_tui.records import Result

Outcome = LoadedRun | LvwbError | None
"""None: not run yet."""


class SweepSummary:
    """A sweep so far. `row` is a place among all models, and `run` among those with a result."""

    def __init__(
        self,
        names: Sequence[str],
        outcomes: Sequence[Outcome],
        metric: Metric,
        margin: float,
        saved: Sequence[Result] = (),
    ) -> None:
        self._names, self._outcomes, self._margin = names, tuple(outcomes), margin
        self._rows = [row for row, found in enumerate(outcomes) if isinstance(found, LoadedRun)]
        self._runs = [found for found in outcomes if isinstance(found, LoadedRun)]
        self._sizes = [run.result.model.size_bytes for run in self._runs]
        pooled = pool(self._runs) if self._runs else None
        self._pool = pooled if pooled and pooled.chance else None
        self.choice = choose(self._pool, self._sizes, margin) if self._pool else None
        tracks = self._pool.tracks if self._pool else ()
        self._metric = metric
        self.titles = (
            "#",
            "Model",
            "Size",
            "Per min",
            metric.title,
            "Gap",
            "Interval",
            "Verdict",
            "Front",
        )
        self._speeds = [speed_of(run, tracks, saved) for run in self._runs]
        self._scores = (
            [self._pool.accuracy(r) for r in range(len(self._runs))] if self._pool else []
        )
        machines = Counter(speed.machine for speed in self._speeds if speed)
        usual = max(machines, key=machines.__getitem__, default=None)
        self._axes: dict[str, dict[int, float]] = {
            "size": {r: size for r, size in enumerate(self._sizes) if size and self._pool},
            "speed": {
                r: s.per_minute for r, s in enumerate(self._speeds) if s and s.machine == usual
            },
        }
        self._fronts = {
            axis: pareto_front(
                {r: (sign * x, self._scores[r]) for r, x in self._axes[axis].items()}
            )
            for axis, sign in (("size", -1), ("speed", 1))
        }

    @property
    def failures(self) -> list[str]:
        pairs = zip(self._names, self._outcomes, strict=True)
        return [f"{name}: {found}" for name, found in pairs if isinstance(found, LvwbError)]

    @property
    def notes(self) -> list[str]:
        return list(self._notes())

    @property
    def sentence(self) -> str:
        left = self._outcomes.count(None)
        lacking = [f"{left} yet to run"] if left else []
        lacking += [f"{len(self.failures)} failed"] if self.failures else []
        aside = f"; of {counted(len(self._names), 'model')}, {' and '.join(lacking)}"
        return f"{self._advice()}{aside if lacking else ''}."

    def rows(self) -> list[list[str]]:
        return [[str(row + 1), name, *self._cells(row)] for row, name in enumerate(self._names)]

    def plots(self) -> dict[str, Plot]:
        labels = {"size": byte_size, "speed": lambda speed: f"{_rate(speed)} a minute"}
        return {
            f"Accuracy by {axis} (● Pareto front)": partial(
                scatter, self._points(axis), self._metric, labels[axis]
            )
            for axis in labels
            if self._axes[axis]
        }

    def against_best(self, row: int) -> tuple[LoadedRun, LoadedRun]:
        if not (self.choice and self.choice.gaps and row in self._rows):
            raise LvwbError("That needs two finished runs.", "Choose another row, or wait.")
        run, best = self._rows.index(row), self.choice.best
        second = max(self.choice.gaps, key=self._scores.__getitem__)
        return self._runs[best], self._runs[second if run == best else run]

    def as_json(self) -> dict[str, object]:
        choice, pooled = self.choice, self._pool

        def name(run: int | None) -> str | None:
            return None if run is None else self._name(run)

        return {
            "tracks": pooled.tracks if pooled else [],
            "n": len(pooled.chance) if pooled else 0,
            "chance": round(fmean(pooled.chance), 4) if pooled else None,
            "margin": self._margin,
            "best": name(choice.best if choice else None),
            "recommended": name(choice.pick if choice else None),
            "unsettled": name(choice.doubt if choice else None),
            "n_needed": choice.units_needed if choice else None,
            "models": [self._model_json(row) for row in range(len(self._names))],
            "notes": self.notes,
            "sentence": self.sentence,
        }

    def _name(self, run: int) -> str:
        return self._names[self._rows[run]]

    def _sized(self, run: int) -> str:
        size = [byte_size(self._sizes[run])] if self._sizes[run] else []
        return f"{self._name(run)} ({', '.join([*size, percent(self._scores[run])])})"

    def _advice(self) -> str:
        if not (self.choice and self._pool):
            return "The runs share no answered items" if self._runs else "No run has finished"
        choice, margin = self.choice, f"within {self._margin:g} points"
        units, best = counted(len(self._pool.chance), self._pool.unit), self._sized(choice.best)
        if choice.pick is None and choice.doubt is None:
            who = "the best, " if choice.gaps else ""
            return (
                f"No model is recommended: {who}{best}{',' if who else ''} is not shown to beat "
                f"the {percent(fmean(self._pool.chance))} of chance on {units}"
            )
        if choice.pick == choice.best:
            return f"Take {best}: it scores highest on {units}{self._rest()}"
        run = choice.doubt if choice.pick is None else choice.pick
        assert run is not None
        gap = choice.gaps[run]
        evidence = f"({points(gap.difference)} points, {points_range(gap.interval)}, {units})"
        if choice.pick is None:
            return (
                f"The evidence does not settle whether {self._sized(run)} is {margin} of the "
                f"best, {self._name(choice.best)} {evidence}; {self._needed()}"
            )
        advice = (
            f"Take {self._sized(run)}: it is the smallest shown to be {margin} of the best, "
            f"{self._name(choice.best)} {evidence}"
        )
        if choice.doubt is None:
            return advice
        return (
            f"{advice}; the smaller {self._name(choice.doubt)} is unsettled, and {self._needed()}"
        )

    def _rest(self) -> str:
        """Say what is known of the others when the best is also the pick."""
        assert self.choice
        gaps, size = self.choice.gaps, self._sizes[self.choice.best] or float("inf")
        if any(0 < self._sizes[run] < size for run in gaps):
            return ", and each smaller model is worse or not shown to beat chance"
        if not gaps:
            return ", as the only model"
        close = sum(gap.verdict != "worse" for gap in gaps.values())
        rivals = f"it is not shown to be ahead of {counted(close, 'other')}"
        return f" and none is known to be smaller; {rivals if close else 'every other is worse'}"

    def _needed(self) -> str:
        assert self.choice
        assert self._pool
        if needed := self.choice.units_needed:
            return f"about {counted(needed, self._pool.unit)} would settle it at this gap"
        return f"even {counted(MOST_UNITS, self._pool.unit)} may not, so widen --margin"

    def _verdict(self, run: int) -> str:
        assert self.choice
        if not self.choice.above_chance[run]:
            return "may be chance"
        if run == self.choice.best:
            return "best"
        verdict = self.choice.gaps[run].verdict
        return "unsettled" if verdict == UNSETTLED else verdict

    def _cells(self, row: int) -> list[str]:
        if not (self.choice and row in self._rows):
            state = "failed" if isinstance(self._outcomes[row], LvwbError) else ""
            return [*[NOTHING] * 5, state, ""]
        run = self._rows.index(row)
        size, speed, gap = self._sizes[run], self._speeds[run], self.choice.gaps.get(run)
        return [
            byte_size(size) if size else NOTHING,
            _rate(speed.per_minute) if speed else NOTHING,
            percent(self._scores[run]),
            *((points(gap.difference), points_range(gap.interval)) if gap else (NOTHING, NOTHING)),
            self._verdict(run),
            ", ".join(axis for axis, front in self._fronts.items() if run in front),
        ]

    def _points(self, axis: str) -> list[Point]:
        """Return each run's point, with those on the front first so that they keep their place."""
        front = self._fronts[axis]
        return [
            Point(x, self._scores[run], f"{'●' if run in front else '○'}{self._rows[run] + 1}")
            for run, x in sorted(self._axes[axis].items(), key=lambda item: item[0] not in front)
        ]

    def _notes(self) -> Iterator[str]:
        if not (pooled := self._pool):
            return
        once = ", each item or case counting once" if len(pooled.tracks) > 1 else ""
        yield (
            f"{self._metric.phrase.capitalize()} on {' and '.join(pooled.tracks)}{once}. Chance is "
            f"{percent(fmean(pooled.chance))}. Gaps are against the best, and their intervals hold "
            "together at 95%."
        )
        ran = dict.fromkeys(track for run in self._runs for track in run.result.tracks)
        if others := [track for track in ran if track not in pooled.tracks]:
            yield f"Not counted: {', '.join(others)}."
        for count, why in (
            (pooled.failed, "failed with an error in some run"),
            (pooled.unshared, "not every model was asked"),
        ):
            if count:
                yield f"Left out: {counted(count, pooled.unit)} that {why}."
        timed = [speed for speed in self._speeds if speed]
        if any(speed.borrowed for speed in timed):
            yield "Where replies were reused, the speed is that of an earlier run or race."
        if len(timed) < len(self._speeds):
            yield "A model with no speed has no timed run on these items; --fresh makes one."
        if elsewhere := len(timed) - len(self._axes["speed"]):
            yield f"The speed plot leaves out {counted(elsewhere, 'run')} from other hardware."

    def _model_json(self, row: int) -> dict[str, object]:
        found = self._outcomes[row]
        error = str(found) if isinstance(found, LvwbError) else None
        fields: dict[str, object] = {"name": self._names[row], "error": error}
        if not isinstance(found, LoadedRun):
            return fields
        run, result = self._rows.index(row), found.result
        fields |= {"model": result.model.label, "run_id": result.run_id, "file": str(found.path)}
        if not self.choice:
            return fields
        speed, gap = self._speeds[run], self.choice.gaps.get(run)
        return fields | {
            "size_bytes": self._sizes[run] or None,
            "per_minute": round(speed.per_minute, 2) if speed else None,
            "careful_accuracy": round(self._scores[run], 4),
            "beats_chance": self.choice.above_chance[run],
            "gap": gap_json(gap, self._metric) if gap else None,
            "pareto": [axis for axis, front in self._fronts.items() if run in front],
        }


def _rate(per_minute: float) -> str:
    return f"{per_minute:,.{1 if per_minute < 100 else 0}f}"
