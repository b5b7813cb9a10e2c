"""Writes a sweep's runs so far as a table, plots, a sentence and JSON."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from statistics import fmean

from lvwb_tui.analysis.compare.text import gap_json
from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.analysis.marks import lost_note
from lvwb_tui.analysis.study import Plot
from lvwb_tui.analysis.sweep.advice import Advice
from lvwb_tui.analysis.sweep.choice import choose, pareto_front
from lvwb_tui.analysis.sweep.evidence import Evidence
from lvwb_tui.analysis.sweep.pool import pool
from lvwb_tui.analysis.sweep.speeds import speed_of
from lvwb_tui.charts import Point, scatter
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import NOTHING, byte_size, counted, percent, points, points_range
from lvwb_tui.metrics import Metric
from lvwb_tui.records import Result

Outcome = LoadedRun | LvwbError | None
"""None: not run yet."""
_SPEED_NOISE = 0.2  # a run is timed only once, so speeds within this share count as equal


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
        pooled = pool(self._runs, metric) if self._runs else None
        self._pool = pooled if pooled and pooled.n else None
        self._evidence = evidence = Evidence(self._pool, margin) if self._pool else None
        self.choice = choose(evidence, self._sizes) if evidence else None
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
        self._scores = evidence.scores if evidence else []
        machines = Counter(speed.machine for speed in self._speeds if speed)
        usual = max(machines, key=machines.__getitem__, default=None)
        self._axes: dict[str, dict[int, float]] = {
            "size": {r: size for r, size in enumerate(self._sizes) if size and self._pool},
            "speed": {
                r: s.per_minute for r, s in enumerate(self._speeds) if s and s.machine == usual
            },
        }
        self._fronts: dict[str, set[int]] = {}
        if evidence:
            minutes = {run: 1 / speed for run, speed in self._axes["speed"].items()}
            self._fronts = {
                "size": pareto_front(evidence, self._axes["size"]),
                "speed": pareto_front(evidence, minutes, _SPEED_NOISE),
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
        doubt = choice.doubt if choice else None

        def name(run: int | None) -> str | None:
            return None if run is None else self._name(run)

        return {
            "tracks": pooled.tracks if pooled else [],
            "n": pooled.n if pooled else 0,
            "chance": round(fmean(pooled.chance), 4) if pooled else None,
            "margin": self._margin,
            "best": name(choice.best if choice else None),
            "recommended": name(choice.pick if choice else None),
            "safe": name(choice.safe if choice else None),
            "unsettled": name(doubt.run if doubt else None),
            "n_needed": doubt.units_needed if doubt else None,
            "n_needed_to_beat_chance": choice.units_to_beat_chance if choice else None,
            "models": [self._model_json(row) for row in range(len(self._names))],
            "notes": self.notes,
            "sentence": self.sentence,
        }

    def _name(self, run: int) -> str:
        return self._names[self._rows[run]]

    def _advice(self) -> str:
        if not (self.choice and self._evidence):
            return "The runs share no items" if self._runs else "No run has finished"
        names = [self._names[row] for row in self._rows]
        return Advice(self.choice, self._evidence, names, self._sizes).text()

    def _verdict(self, run: int) -> str:
        assert self.choice
        if not self.choice.above_chance[run]:
            return "may be chance"
        if run == self.choice.best:
            return "best"
        verdict = self.choice.gaps[run].verdict
        return "unsettled" if verdict == "not enough evidence" else verdict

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
            f"{self._metric.phrase.capitalize()} on {' and '.join(pooled.tracks)}{once}. Guessing "
            f"scores {percent(fmean(pooled.chance))}. Gaps are against the best, and their "
            "intervals hold together at 95%."
        )
        ran = dict.fromkeys(track for run in self._runs for track in run.result.tracks)
        if others := [track for track in ran if track not in pooled.tracks]:
            yield f"Not counted: {', '.join(others)}."
        for run, lost in enumerate(pooled.lost):
            if lost:
                yield lost_note(self._name(run), lost, pooled.n, pooled.unit)
        if pooled.unshared:
            unshared = counted(pooled.unshared, pooled.unit)
            yield f"Left out: {unshared} that not every model was asked."
        if any(self._axes.values()) and not any(self._fronts.values()):
            yield "No model is marked on a Pareto front, because the gaps may be luck."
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
        if not (self.choice and self._pool):
            return fields
        speed, gap = self._speeds[run], self.choice.gaps.get(run)
        return fields | {
            "size_bytes": self._sizes[run] or None,
            "per_minute": round(speed.per_minute, 2) if speed else None,
            "errors": self._pool.lost[run],
            "careful_accuracy": round(self._scores[run], 4),
            "beats_chance": self.choice.above_chance[run],
            "gap": gap_json(gap, self._metric) if gap else None,
            "pareto": [axis for axis, front in self._fronts.items() if run in front],
        }


def _rate(per_minute: float) -> str:
    return f"{per_minute:,.{1 if per_minute < 100 else 0}f}"
