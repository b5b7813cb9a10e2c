"""Works out what to do after one run."""

from collections.abc import Iterator, Sequence
from statistics import median_low

from msgspec.structs import replace

from lvwb_tui.analysis.loaded_run import LoadedRun, reference_to
from lvwb_tui.analysis.verdicts.base import Step
from lvwb_tui.analysis.verdicts.missing_flags import flag_steps
from lvwb_tui.analysis.verdicts.more import longer_step, plan_of
from lvwb_tui.analysis.verdicts.pictures import control_step
from lvwb_tui.analysis.verdicts.standing import Standing
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.models.convert.quants import FILE_TYPES
from lvwb_tui.plan import DEFAULTS, OPTIONS, Plan, command_line, shell_line
from lvwb_tui.run.plans import with_model
from lvwb_tui.suites.registry import suite_of

_RIVALS = ("smollm2-360m-instruct", "smollm2-135m-instruct")  # quick to fetch and to run
_SEEING_RIVAL = "smolvlm-256m-instruct"
_SHOTS = 3
_SYSTEM_PROMPT = "Give one answer, in the form that the question asks for."
_LONGER = 4  # times the budget


def next_steps(run: LoadedRun, found: Sequence[Standing]) -> tuple[Step, ...]:
    if run.path is None and not run.result.format_version:  # a published row
        return ()
    plan = plan_of(run)
    steps = list(dict.fromkeys(step for one in found for step in _remedies(run, plan, one)))
    steps += (flags := list(flag_steps(run.result, plan)))
    if run.result.judge and run.result.judge.doubt:  # more of its marks would show nothing
        steps.append(Step("Run it again with a stronger model as --judge"))
    elif not all(one.is_blocked for one in found):  # nor would more replies that cannot be marked
        more = longer_step(run)
        unsettled = any(one.is_rough or one.kind == "open" for one in found)
        if more and (more.action or (unsettled and not flags)):
            steps.append(more)
        steps += control_step(run, plan)
        steps += _skip_reasoning(run, plan, found)
        steps.append(Step("Add a rival", "add", _rival_command(run, plan)))
    if any(map(_has_mistakes, found)):
        command = ["lvwb", "show", reference_to(run), "--mistakes"]
        steps.append(Step("See the mistakes", "inspect", shell_line(command) if run.path else ""))
    return tuple(steps)


def _has_own_data(run: LoadedRun) -> bool:
    return bool(run.result.data and run.result.data.source in ("local", "hub"))


def _skip_reasoning(run: LoadedRun, plan: Plan | None, found: Sequence[Standing]) -> Iterator[Step]:
    """Offer to leave Reasoning out, where it took most of the time and scored no higher."""
    tracks = {one.name: one.track for one in found}
    if not (_has_own_data(run) and {"answer", "reason"} <= tracks.keys()):
        return
    answer, reason = tracks["answer"], tracks["reason"]
    seconds = sum(track.wall_seconds or 0 for track in tracks.values())
    if 2 * (reason.wall_seconds or 0) > seconds and (reason.score or 0) <= (answer.score or 0):
        kept = tuple(name for name in tracks if name in ("decide", "answer"))
        yield Step(
            "Leave Reasoning out next time: it took most of the time, and scored no higher",
            command=command_line(replace(plan, tracks=kept, budgets=())) if plan else "",
        )


def _has_mistakes(one: Standing) -> bool:
    if outcomes := one.track.outcomes:
        return any(n for outcome, n in outcomes.items() if outcome not in ("right", "measured"))
    return one.track.accuracy < 1


def _remedies(run: LoadedRun, plan: Plan | None, one: Standing) -> Iterator[Step]:
    """Yield the change that would let a track's replies be marked."""
    suite = suite_of(run.result)
    if one.obstacle == "error":
        yield Step("Mend the cause of the errors, and run it again", command=_command(plan))
    elif one.obstacle == "unparsed":
        spares_rows = one.track.n > 3 * _SHOTS and suite.fed_like(one.name) != "decide"
        if (
            _has_own_data(run)
            and spares_rows
            and "shots" in suite.takes
            and plan
            and not plan.shots
        ):
            text = f"Show it how to answer, with {_SHOTS} worked examples"
            yield Step(text, command=_command(plan, shots=_SHOTS))
        elif "system_prompt" in suite.takes:
            text = "Say how to answer in a system prompt"
            unset = plan if plan and not plan.system_prompt else None
            yield Step(text, command=_command(unset, system_prompt=_SYSTEM_PROMPT))
    elif one.obstacle == "out_of_budget":
        yield from _longer_replies(run, plan, one)


def _longer_replies(run: LoadedRun, plan: Plan | None, one: Standing) -> Iterator[Step]:
    suite = suite_of(run.result)
    if not (option := suite.budget_options.get(one.name)):
        yield Step(suite.budget_advice)
        return
    cut = [p for p in run.predictions_of(one.name) if p.outcome == "out_of_budget"]
    if 2 * sum(p.looped or p.finish == "context" for p in cut) > len(cut):
        return  # no budget would end a loop, or lengthen the model's context
    now = run.result.settings.get(option)
    # The few questions that ask for prose have a far longer budget than the usual one.
    usually = median_low([p.output_tokens for p in cut] or [0])
    used = max(now if isinstance(now, int) else 0, usually)
    text = f"Allow longer replies: raise {OPTIONS[option].title}"
    if used:
        usual = suite.profile_options(DEFAULTS.profile).get(option, 0)
        tokens = max(_LONGER * used, usual)
        yield Step(f"{text} to {tokens:,}", command=_command(plan, **{option: tokens}))
    else:
        yield Step(text)


def _rival_command(run: LoadedRun, plan: Plan | None) -> str:
    """Write the commands that put the same questions to a small preset, and compare the two."""
    if not (plan and run.path):
        return ""
    label = run.result.model.label.casefold()
    name = _RIVALS["smollm2-360m" in label or plan.model == _RIVALS[0]]
    if kinds := {media.kind for prediction in run.predictions for media in prediction.media}:
        if kinds != {"image"} or "smolvlm-256m" in label or plan.model == _SEEING_RIVAL:
            return ""  # no other preset can take these questions
        name = _SEEING_RIVAL
    rival = with_model(plan, ModelChoice(reference=name))
    if (quant := run.result.model.quant) in FILE_TYPES:  # or the quants would be compared too
        rival = replace(rival, quant=quant)
    rival = replace(rival, name="", notes="", mode="", chat_template="", thinking_markers="")
    compare = shell_line(["lvwb", "compare", reference_to(run), rival.model])
    return f"{command_line(rival)} && {compare}"


def _command(plan: Plan | None, **changes: int | str) -> str:
    return command_line(replace(plan, **changes)) if plan else ""
