"""Chooses among quants by their drift, where a sweep's scores cannot decide."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from lvwb_tui.analysis.sweep.choice import Choice
from lvwb_tui.analysis.sweep.drifts import Drifts
from lvwb_tui.analysis.sweep.evidence import Evidence


@dataclass(frozen=True)
class Fallback:
    drifts: Drifts
    evidence: Evidence
    choice: Choice
    sizes: Sequence[int]  # by run

    @cached_property
    def pick(self) -> int | None:
        """The smallest file within the limit. One that the scores showed to be safe needs none."""
        eligible = [run for run in self.close if not self._is_ruled_out(run)]
        if eligible and self.choice.safe is not None:
            eligible.append(self.choice.safe)
        return min(eligible, key=self.sizes.__getitem__, default=None)

    @property
    def close(self) -> list[int]:
        """The runs whose drift is within the limit."""
        by_run = self.drifts.by_run
        return [run for run in by_run if by_run[run].kl.value <= self.drifts.max_kl]

    def _is_ruled_out(self, run: int) -> bool:
        evidence = self.evidence
        if evidence.pool.losses and not evidence.is_sound(run):
            return True
        others = (other for other in evidence.runs if other != run)
        return any(evidence.gap(other, run).verdict == "worse" for other in others)
