"""Turns the chosen models and settings into a study that is ready to start, and its command."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import replace

from lvwb_tui.analysis.candidates import check_candidate, plan_name, study_command, study_flags
from lvwb_tui.analysis.compare.paired import DEFAULT_MARGIN
from lvwb_tui.analysis.criterion import AUTO
from lvwb_tui.analysis.drift.runner import drift_study
from lvwb_tui.analysis.race.runner import race_study, usual_tracks
from lvwb_tui.analysis.speed.grid import SpeedGrid, speed_command
from lvwb_tui.analysis.speed.runner import speed_study
from lvwb_tui.analysis.study import Study
from lvwb_tui.analysis.sweep.runner import sweep_study
from lvwb_tui.analysis.wordings import with_wordings
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import counted
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.models.describe import FoundModel
from lvwb_tui.option_values import option_text
from lvwb_tui.plan import OPTIONS, WORDING, Plan, shell_line
from lvwb_tui.run.model_slot import Opener
from lvwb_tui.run.plans import with_model
from lvwb_tui.suites.registry import find_suite
from lvwb_tui.tui.picker.entries import SAFETENSORS
from lvwb_tui.tui.study.drift import drift_files
from lvwb_tui.tui.study.drift_settings import DriftSettings

_ADD = "Press a to add a model, or u for quants of one."


@dataclass
class Draft:
    """What the user has chosen on this screen. The questions come from set-up's plan."""

    models: list[FoundModel] = field(default_factory=list)
    margin: float = DEFAULT_MARGIN
    by: str = AUTO
    profiles: dict[str, str] = field(default_factory=dict)  # the lengths chosen, by question
    wordings: dict[str, list[Any]] = field(default_factory=dict)  # by option of a plan
    drift: DriftSettings = field(default_factory=DriftSettings)
    speed: SpeedGrid = field(default_factory=SpeedGrid)

    def plan_for(self, method: str, plan: Plan) -> Plan:
        """Give Set-up's plan this question's length, and for a race its one track.

        A race stops early, so it takes the longest. The shortest is too short to choose by.
        """
        names = list(find_suite(plan.suite).profiles)
        usual = names[-1] if method == "race" else plan.profile
        usual = names[1] if usual == names[0] and len(names) > 1 else usual
        chosen = self.profiles.get(method, "")
        plan = replace(plan, profile=chosen if chosen in names else usual)
        return self._on_one_track(plan) if method == "race" else plan

    @staticmethod
    def _on_one_track(plan: Plan) -> Plan:
        plan = replace(plan, calibrate=False, budgets=(), option_orders=0)
        if len(plan.tracks) < 2:
            return plan
        usual = [track for track in usual_tracks(plan) if track in plan.tracks]
        return replace(plan, tracks=() if len(usual) > 1 else tuple(usual or plan.tracks[:1]))

    def wordings_for(self, plan: Plan) -> dict[str, list[Any]]:
        """Return the values to try of each wording that this plan's suite and data allow."""
        suite = find_suite(plan.suite)
        refused = suite.not_taken()
        if suite.has_named(plan.data):
            refused += [*suite.only_on_other_data, *(n for n in WORDING if OPTIONS[n].requires)]
        allowed = (name for name in WORDING if name not in refused)
        return {name: self.wordings.get(name) or [getattr(plan, name)] for name in allowed}


class DriftInputs(NamedTuple):
    plan: Plan
    models: Sequence[FoundModel]
    settings: DriftSettings


@dataclass(frozen=True)
class Work:
    method: str  # a key of QUESTIONS
    plans: Sequence[Plan]  # one for each row, or the one that is timed
    about: str
    command: str
    new_study: Callable[[Opener], Study]
    margin: float = DEFAULT_MARGIN
    by: str = AUTO
    drift: DriftInputs | None = None


def prepare(method: str, draft: Draft, plan: Plan, row: int = 0) -> Work:
    """Return the work that answers a question, or raise to say what is still missing.

    A speed test takes the model in `row`.
    """
    if not draft.models:
        raise LvwbError("No model is chosen yet.", "Press a to add one.")
    if method == "drift":
        return drift_work(DriftInputs(plan, tuple(draft.models), draft.drift))
    if method == "speed":
        return speed_work(with_model(plan, draft.models[row].choice), draft.speed)
    shared = draft.plan_for(method, plan)
    if find_suite(plan.suite).needs_data and not plan.data:
        raise LvwbError(
            "This needs data of your own.", "Press tab to reach “Data”, and name a file."
        )
    plans = list(dict.fromkeys(with_model(shared, choice) for choice in _choices(draft.models)))
    if method == "prompts":
        models, plans = len(plans), with_wordings(plans, draft.wordings_for(plan))
        if not draft.wordings_for(plan):
            raise LvwbError(
                "These questions have fixed prompts.",
                "Press tab to reach the settings, and choose other data.",
            )
        if len(plans) == models:
            raise LvwbError(
                "There is only one prompt so far.",
                "Press tab to reach the settings, and add a wording or a shot count.",
            )
    elif len(plans) < 2:
        raise LvwbError(f"A {method} needs two models or more.", _ADD)
    check_candidate(plans[0])
    return scored_work(method, plans, draft.margin, draft.by)


def _choices(models: Sequence[FoundModel]) -> list[ModelChoice]:
    """Beside other quants, name the F16 that safetensors become, so that one command has all."""
    has_quants = any(model.choice.quant for model in models)
    return [
        dataclasses.replace(model.choice, quant="F16")
        if has_quants and model.quant == SAFETENSORS and not model.choice.quant
        else model.choice
        for model in models
    ]


def scored_work(method: str, plans: Sequence[Plan], margin: float, by: str) -> Work:
    """Return a race or a sweep of these plans."""
    if method == "race":
        about = f"{counted(len(plans), 'model')} will race, and their scores will be saved."
        command = _command("race", plans, *study_flags(by), "--save")
        study = partial(race_study, plans, by=by, save=True)
        return Work(method, plans, about, command, study, by=by)
    about = f"{counted(len(plans), 'run')} will be made and saved, one after another."
    command = _command("sweep", plans, *study_flags(by, margin))
    study = partial(sweep_study, plans, margin, by=by)
    return Work(method, plans, about, command, study, margin, by)


def drift_work(inputs: DriftInputs) -> Work:
    files, settings = drift_files(*inputs), inputs.settings
    study = partial(
        drift_study, files.reference, files.others, settings.limits, exact=settings.exact
    )
    about = f"This measures the drift of {files.description}."
    return Work("drift", files.others, about, files.command, study, drift=inputs)


def speed_work(plan: Plan, grid: SpeedGrid) -> Work:
    flags = []
    for name, value in vars(grid).items():
        if value != getattr(SpeedGrid(), name):
            flags += [f"--{name.replace('_', '-')}", option_text(value) or "none"]
    about = f"This times {plan_name(plan)}, and saves nothing."
    command = f"{speed_command(plan)} {shell_line(flags)}".rstrip()
    return Work("speed", [plan], about, command, partial(speed_study, plan, grid))


def _command(verb: str, plans: Sequence[Plan], *flags: str) -> str:
    return (
        study_command(verb, plans, *flags)
        or f"# No single `lvwb {verb}` command names these models. Save each as a preset in Set-up."
    )
