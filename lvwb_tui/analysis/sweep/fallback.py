"""Chooses among quants by their drift, where a sweep's scores cannot decide."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from lvwb_tui.analysis.drift.summary import NOT_ACCURACY
from lvwb_tui.analysis.sweep.choice import Choice
from lvwb_tui.analysis.sweep.drifts import Drifts
from lvwb_tui.analysis.sweep.evidence import Evidence
from lvwb_tui.formatting import byte_size, counted, percent


@dataclass(frozen=True)
class Fallback:
    drifts: Drifts
    evidence: Evidence
    choice: Choice
    names: Sequence[str]  # by run, as are the sizes
    sizes: Sequence[int]

    @cached_property
    def pick(self) -> int | None:
        """The smallest file within the limit. One that the scores showed to be safe needs none."""
        eligible = [run for run in self._close if not self._is_ruled_out(run)]
        if eligible and self.choice.safe is not None:
            eligible.append(self.choice.safe)
        return min(eligible, key=self.sizes.__getitem__, default=None)

    def advice(self) -> str:
        """Say which file to take, without the last full stop."""
        run, pool = self.pick, self.evidence.pool
        assert run is not None
        opening = (
            f"{self._score.capitalize()} cannot decide on {counted(pool.n, pool.unit)}, so this "
            f"goes by drift. Take {self.names[run]} ({byte_size(self.sizes[run])})"
        )
        passed_over = any(self.sizes[other] < self.sizes[run] for other in self._close)
        limit = f"a KL within {self.drifts.max_kl:g}"
        limit += f" that {self._score} does not rule out" if passed_over else ""
        if run == self.drifts.reference:
            return f"{opening}: it is the unquantised file, and no smaller one has {limit}"
        if run not in self._close:
            return f"{opening}: {self._score} shows it to be safe, and no smaller file has {limit}"
        kl, same_top = self.drifts.by_run[run]
        return (
            f"{opening}: it is the smallest file with {limit}. Its KL is {kl.value:.2g} (95% "
            f"{kl.low:.2g} to {kl.high:.2g}), and it finds the same token likeliest as the "
            f"reference {percent(same_top)} of the time"
        )

    def closing(self) -> str:
        if self.pick in self._close and self.drifts.by_run[self.pick].kl.high > self.drifts.max_kl:
            return (
                f"Its interval reaches past the limit, so it may lie just outside. {NOT_ACCURACY}"
            )
        return NOT_ACCURACY

    def why_none(self) -> str:
        limit = f"a KL within {self.drifts.max_kl:g}"
        if self._close:
            return (
                f"Drift cannot decide either, since {self._score} rules out each file with {limit}."
            )
        return f"Drift cannot decide either, since no file has {limit}. --max-kl sets that limit."

    @property
    def _close(self) -> list[int]:
        by_run = self.drifts.by_run
        return [run for run in by_run if by_run[run].kl.value <= self.drifts.max_kl]

    def _is_ruled_out(self, run: int) -> bool:
        evidence = self.evidence
        if evidence.pool.losses and not evidence.is_sound(run):
            return True
        others = (other for other in evidence.runs if other != run)
        return any(evidence.gap(other, run).verdict == "worse" for other in others)

    @property
    def _score(self) -> str:
        return "the loss" if self.evidence.pool.losses else "accuracy"
