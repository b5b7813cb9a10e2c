"""Does a sweep's ordinary runs, here or on a cluster."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from lvwb_tui.analysis.candidates import check_candidate, marks_of, short_names
from lvwb_tui.analysis.compare.paired import DEFAULT_MARGIN, check_margin
from lvwb_tui.analysis.criterion import AUTO, check_by
from lvwb_tui.analysis.drift.limits import Limits
from lvwb_tui.analysis.loaded_run import LoadedRun, load_run
from lvwb_tui.analysis.study import Study
from lvwb_tui.analysis.sweep.drifts import measure_quants
from lvwb_tui.analysis.sweep.prompts import read_prompts
from lvwb_tui.analysis.sweep.steps import training_step
from lvwb_tui.analysis.sweep.summary import Outcome, SweepSummary
from lvwb_tui.analysis.wordings import compares_prompts
from lvwb_tui.errors import Cancelled, LvwbError
from lvwb_tui.files import check_writable
from lvwb_tui.plan import Plan, results_folder
from lvwb_tui.run import events
from lvwb_tui.run.model_slot import Opener, open_model
from lvwb_tui.run.progress_state import ProgressState
from lvwb_tui.run.runner import Runner
from lvwb_tui.store.results import scan_results
from lvwb_tui.suites.registry import find_suite

_USUAL_LIMITS = Limits()


def sweep_study(
    plans: Sequence[Plan],
    margin: float = DEFAULT_MARGIN,
    opener: Opener = open_model,
    *,
    cluster: str = "",
    by: str = AUTO,
    drift: Limits | None = _USUAL_LIMITS,
) -> Study:
    """Set a sweep up, and raise at once for the mistakes that need no model to find.

    With a `drift` of None, the drift of quants is not measured.
    """
    if len(plans) < 2:
        raise LvwbError(
            "A sweep needs two different models or more, or two prompts.",
            "Name another model, a pattern such as 'out/checkpoint-*', --quant F16,Q8_0,Q4_K_M, "
            "--shots 0,4, or a second wording.",
        )
    check_margin(margin)
    for plan in plans:
        check_candidate(plan)
        if plan.judge and cluster:
            raise LvwbError("--judge does not work on a cluster.", "Sweep on this machine.")
        if plan.budgets and not (plan.tracks or plan.calibrate):
            raise LvwbError(
                "A sweep does not choose by budget curves, and --budgets runs no other track.",
                "Name the tracks to choose by with --track.",
            )
    check_by(by, find_suite(plans[0].suite), plans[0].data)
    folder = results_folder(plans[0])
    check_writable("results", folder)
    names, metric = short_names(plans, [None] * len(plans)), marks_of(plans[0].suite)
    steps = list(map(training_step, plans))

    def work(study: Study) -> None:
        outcomes: list[Outcome] = [None] * len(plans)
        prompts = read_prompts(plans, study.preparing) if compares_prompts(plans) else None
        summary = partial(
            SweepSummary, plans, outcomes, metric, margin, by=by, steps=steps, prompts=prompts
        )
        study.summary = summary()
        saved = [run.result for run in scan_results(folder)[0]]
        if cluster:
            from lvwb_tui.analysis.sweep.ray import run_on_cluster

            endings = run_on_cluster(cluster, plans, folder, opener, study)
        else:
            endings = _run_here(plans, names, opener, study)
        for row, ending in endings:
            if isinstance(ending, Path):
                if (run := load_run(ending)).result.only_timed:
                    raise LvwbError(
                        f"Performance cases have no marks to choose by. {ending} was saved.",
                        "Use `lvwb run` on each model, and `lvwb report` to see their figures.",
                    )
                outcomes[row] = run
                saved.insert(0, run.result)
                study.notice(f"Saved {ending}")
            else:
                outcomes[row] = ending
                study.notice(f"{names[row]} failed: {ending}")
            study.summary = summary(saved)
        if drift and not prompts:
            pairs = zip(plans, outcomes, strict=True)
            runs = [(plan, run.result.model) for plan, run in pairs if isinstance(run, LoadedRun)]
            if found := measure_quants(runs, drift, opener, study, on_cluster=bool(cluster)):
                study.summary = summary(saved, drifts=found)

    return Study(work)


def _run_here(
    plans: Sequence[Plan], names: Sequence[str], opener: Opener, study: Study
) -> Iterator[tuple[int, Path | LvwbError]]:
    for row, plan in enumerate(plans):
        study.control.checkpoint()
        study.topic, study.progress = f"{row + 1}/{len(plans)} {names[row]}", ""
        yield row, _run(plan, opener, study)


def _run(plan: Plan, opener: Opener, study: Study) -> Path | LvwbError:
    state = ProgressState()

    def follow(event: events.Event) -> None:
        state.add(event)
        if isinstance(event, events.Noticed):
            study.notice(event.text)
        elif isinstance(event, events.Preparing | events.Paced | events.Judging):
            study.progress = state.progress_line()

    ending = Runner(plan, study.control, follow, opener).run()
    if isinstance(ending, events.RunCancelled):
        raise Cancelled
    return ending.path if isinstance(ending, events.RunFinished) else ending.error
