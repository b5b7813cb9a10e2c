"""Measures the drift of a sweep's files, if they are quants of one model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from lvwb_scorer.clustered import Estimate
from lvwb_tui.analysis.candidates import are_quants_of_one_model
from lvwb_tui.analysis.drift.limits import USUAL_MAX_KL, Limits
from lvwb_tui.analysis.drift.runner import measure_drift
from lvwb_tui.analysis.drift.summary import DriftSummary
from lvwb_tui.analysis.study import Study
from lvwb_tui.analysis.verdicts.drifts import KL
from lvwb_tui.errors import Cancelled, LvwbError
from lvwb_tui.formatting import NOTHING
from lvwb_tui.models.choice import names_a_server
from lvwb_tui.models.selection import UNQUANTISED
from lvwb_tui.options import Group
from lvwb_tui.plan import DEFAULTS, Plan, options_in
from lvwb_tui.records import ModelRecord
from lvwb_tui.run.job import explained
from lvwb_tui.run.model_slot import Opener
from lvwb_tui.run.plans import MODEL_FIELDS, model_choice

Runs = Sequence[tuple[Plan, ModelRecord]]


class Distance(NamedTuple):
    kl: Estimate
    same_top: float


@dataclass(frozen=True, kw_only=True)
class Drifts:
    by_run: Mapping[int, Distance] = field(default_factory=dict)
    reference: int | None = None  # its run, if it is in the sweep
    max_kl: float = USUAL_MAX_KL
    notes: Sequence[str] = ()

    def cell(self, run: int) -> str:
        return f"{self.by_run[run].kl.value:.2g}" if run in self.by_run else NOTHING

    def json_of(self, run: int) -> dict[str, float | None]:
        keys = "kl", "kl_low", "kl_high", "same_top"
        if not (found := self.by_run.get(run)):
            return dict.fromkeys(keys)
        return dict(zip(keys, map(KL.rounded, (*found.kl, found.same_top)), strict=True))


def measure_quants(
    runs: Runs, limits: Limits, opener: Opener, study: Study, *, on_cluster: bool
) -> Drifts | None:
    """Return the drifts, or a note on why there are none. Other models than quants get None."""
    if not are_quants_of_one_model(runs):
        return None
    try:
        _check_reach(runs, on_cluster)
        place, reference = _reference(runs)
        measured = [run for run in range(len(runs)) if run != place]
        others = [_for_drift(runs[run][0]) for run in measured]
        *_, summary = measure_drift(_for_drift(reference), others, limits, opener, study)
    except Cancelled:
        raise
    except Exception as error:  # the runs are done, and their findings must not be lost
        return Drifts(notes=[f"The sweep goes without drift. {explained(error).cause}"])
    by_run = {
        run: Distance(file.drift.kl, file.drift.same_top.value)
        for run, file in zip(measured, summary.files, strict=True)
        if file.drift
    }
    if by_run and place is not None:
        by_run[place] = Distance(Estimate(0, 0, 0), 1)
    max_kl = limits.kl or USUAL_MAX_KL
    return Drifts(by_run=by_run, reference=place, max_kl=max_kl, notes=_notes(summary))


def _check_reach(runs: Runs, on_cluster: bool) -> None:
    if any(names_a_server(model_choice(plan)) for plan, _ in runs):
        raise LvwbError("A server does not say how likely a given text is.", "")
    if on_cluster:
        raise LvwbError("The models ran on a cluster, and `lvwb drift` runs on one machine.", "")


def _reference(runs: Runs) -> tuple[int | None, Plan]:
    """Return the unquantised file's run, if the sweep has it, and its plan."""
    exact = [run for run, (_, model) in enumerate(runs) if model.quant in UNQUANTISED]
    if exact:
        place = max(exact, key=lambda run: runs[run][1].size_bytes)
        return place, runs[place][0]
    sources = {replace(plan, quant="") for plan, _ in runs}
    if len(sources) > 1:
        raise LvwbError("It needs the model's F16, BF16 or F32 file among the files.", "")
    return None, sources.pop()


def _for_drift(plan: Plan) -> Plan:
    """Keep the model and the engine's settings, so that drift uses its built-in prompts."""
    kept = (*MODEL_FIELDS, *options_in(Group.ENGINE), "chat_template")
    return replace(DEFAULTS, **{name: getattr(plan, name) for name in kept})


def _notes(summary: DriftSummary) -> list[str]:
    model = summary.reference.model
    assert model
    notes = [
        f"KL is a file's drift: how far its predictions of the next token are from those of "
        f"{model.label}, where 0 means the same. It was measured on {summary.corpus.description}"
        f"{', and is a lower bound' if summary.top_tokens else ''}. `lvwb drift` shows more."
    ]
    if model.quant not in UNQUANTISED:
        notes.append(f"That reference is itself a quant ({model.quant}), and not the original.")
    return [*notes, *(f"The drift of {failure}" for failure in summary.failures)]
