"""Works out drift's reference, its files and its command from the chosen models."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from lvwb_tui.analysis.candidates import plan_reference
from lvwb_tui.analysis.drift.files import drift_plans
from lvwb_tui.models.describe import FoundModel
from lvwb_tui.options import Group
from lvwb_tui.plan import Plan, command_line, options_in, shell_line
from lvwb_tui.run.plans import with_model
from lvwb_tui.tui.study.drift_settings import DriftSettings

_FROM_SET_UP = (*options_in(Group.ENGINE), "chat_template")
_FULL_BITS = 16


@dataclass(frozen=True)
class DriftFiles:
    reference: Plan
    others: Sequence[Plan]
    description: str  # of both, for the user
    command: str


def drift_files(plan: Plan, models: Sequence[FoundModel], settings: DriftSettings) -> DriftFiles:
    """Take the first of the most exact models as the reference. Alone, it gets the usual quants."""
    engine = {name: getattr(plan, name) for name in _FROM_SET_UP}
    shared = replace(Plan(model="", **engine), **settings.text)
    original = max(models, key=_exactness)
    # A quant that is made or picked from a folder or a repo is measured against that source,
    # whose F16 file is then the reference.
    reference = replace(with_model(shared, original.choice), quant="")
    marked = dict.fromkeys(with_model(shared, model.choice) for model in models)
    others = [plan for plan in marked if plan not in (reference, replace(reference, quant="F16"))]

    quants = ",".join(dict.fromkeys(plan.quant for plan in others if plan.quant))
    own = plan_reference(reference)
    named = list(dict.fromkeys(name for name in map(plan_reference, others) if name != own))
    typed = replace(reference, quant=quants)
    _, by_command = drift_plans(typed, named)
    others = others or by_command
    if set(map(_weights, by_command)) == set(map(_weights, others)):
        flags = command_line(replace(typed, model="_")).removeprefix("lvwb run _")
        start, end = shell_line(["lvwb", "drift", typed.model, *named]), shell_line(settings.flags)
        command = f"{start}{flags} {end}".rstrip()
    else:
        command = "# No single `lvwb drift` command names these files."

    name = original.name
    if not original.choice.quant and _bits(original):
        name = original.name if original.quant in name else f"{name} {original.quant}"
    all_own = all(plan_reference(plan) == own and plan.quant for plan in others)
    what = ", ".join(plan.quant for plan in others) if all_own else "the others"
    return DriftFiles(reference, others, f"{what} from {name}, the reference", command)


def _bits(model: FoundModel) -> int:
    """Return the bits of a weight that a quant's name gives, or 0 if it gives none."""
    found = re.search(r"\d+", model.choice.quant or model.quant)
    return int(found[0]) if found else 0


def _exactness(model: FoundModel) -> tuple[bool, int]:
    bits = _bits(model) or _FULL_BITS
    return bits >= _FULL_BITS or bool(model.choice.quant), bits


def _weights(plan: Plan) -> tuple[str, ...]:
    where = plan_reference(plan), plan.subfolder, plan.revision, plan.format
    return (*where, plan.quant, plan.backend, plan.dtype, plan.base)
