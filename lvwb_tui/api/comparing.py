"""Compares two runs, or two models, in one call."""

import os
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from lvwb_tui.analysis.compare import comparison
from lvwb_tui.analysis.compare.markdown import comparison_markdown
from lvwb_tui.analysis.compare.paired import DEFAULT_MARGIN, Gap, Verdict, check_margin
from lvwb_tui.analysis.compare.strict import objections, overall_verdict
from lvwb_tui.analysis.compare.text import comparison_json, remarks
from lvwb_tui.analysis.criterion import AUTO, check_by
from lvwb_tui.analysis.loaded_run import LoadedRun, find_and_load, load_run
from lvwb_tui.analysis.verdicts.pairs import comparison_sentence
from lvwb_tui.api.evaluating import Data, Evaluation, Name, data_value, plan_for, run_plan
from lvwb_tui.errors import LvwbError
from lvwb_tui.run.plans import check_plan
from lvwb_tui.suites.registry import find_suite


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """What `compare` found. Every verdict is about B."""

    verdict: Verdict
    sentence: str
    tracks: dict[str, Gap]
    objections: tuple[str, ...]  # why B is not shown to be as good as A
    notes: tuple[str, ...]
    _found: comparison.Comparison = field(repr=False, compare=False)

    @property
    def as_good(self) -> bool:
        """Whether `lvwb compare --fail-unless-as-good` would pass."""
        return not self.objections

    def to_dict(self) -> dict[str, Any]:
        """Return what `lvwb compare --json` prints."""
        return comparison_json(self._found)

    def to_markdown(self) -> str:
        """Return what `lvwb compare --md` prints."""
        return comparison_markdown(self._found)

    def __bool__(self) -> bool:
        """Refuse `assert compare(a, b)`, which would otherwise always pass."""
        raise TypeError("A comparison is neither true nor false. Test its as_good or its verdict.")


def compare(
    a: Name | Evaluation,
    b: Name | Evaluation,
    data: Data | None = None,
    *,
    margin: float = DEFAULT_MARGIN,
    by: str = AUTO,
    across: str = "",
    progress: bool = False,
    **options: object,
) -> Comparison:
    """Say whether B is better than A, as `lvwb compare` does. `across` is its `--tracks`.

    A name or a path is a saved run. With `data` or an option of `Plan` it is a model instead,
    which is run first as by `evaluate`. What `evaluate` has returned is never run again.
    """
    check_margin(margin)
    sides: list[Name | Evaluation] = [a, b]
    if data is not None or options:
        plans = {
            place: plan_for(side, options)
            for place, side in enumerate(sides)
            if not isinstance(side, Evaluation)
        }
        if not plans:
            raise LvwbError("Both runs are already made.", "Leave out the data and the options.")
        value = data_value(data)  # only once, since the rows may come from an iterator
        plans = {place: replace(plan, data=value) for place, plan in plans.items()}
        for plan in plans.values():  # so that a mistake about B does not wait for A's run
            check_plan(plan)
            check_by(by, find_suite(plan.suite))
        for place, plan in plans.items():
            sides[place] = run_plan(plan, progress=progress)
    found = comparison.compare(_load(sides[0]), _load(sides[1]), margin, across=across, by=by)
    return Comparison(
        verdict=overall_verdict(found),
        sentence=comparison_sentence(found),
        tracks={track.track: track.overall for track in found.tracks},
        objections=tuple(objections(found)),
        notes=tuple(remarks(found)),
        _found=found,
    )


def _load(run: Name | Evaluation) -> LoadedRun:
    if isinstance(run, Evaluation):
        return load_run(run.path)
    if not isinstance(run, str | os.PathLike):
        raise LvwbError(
            f"A run cannot be of type {type(run).__name__}.",
            "Give a result file's path, a run's name or id, or what evaluate returned.",
        )
    return find_and_load(os.fsdecode(run))
