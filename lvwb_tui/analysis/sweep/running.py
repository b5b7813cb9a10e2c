"""A sweep's ordinary runs, here or on a cluster."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from lvwb_tui import paths
from lvwb_tui.analysis.contenders import load_contender
from lvwb_tui.analysis.entrants import check_entrant, entrant_names
from lvwb_tui.analysis.gaps import DEFAULT_MARGIN, check_margin
from lvwb_tui.analysis.study import Study, explained
from lvwb_tui.analysis.sweep.findings import Outcome, SweepFindings
from lvwb_tui.errors import Cancelled, LvwbError
from lvwb_tui.run import events
from lvwb_tui.run.opening import Opener, open_model
from lvwb_tui.run.plan import Plan
from lvwb_tui.run.tally import Tally
from lvwb_tui.run.worker import Worker
from lvwb_tui.store.files import check_writable
from lvwb_tui.store.results import scan_results


def sweep_study(
    plans: Sequence[Plan],
    margin: float = DEFAULT_MARGIN,
    opener: Opener = open_model,
    *,
    cluster: str = "",
) -> Study:
    """Raises at once for the mistakes that need no model to find."""
    if len(plans) < 2:
        raise LvwbError(
            "A sweep needs two different models or more.",
            "Name another, a pattern such as 'out/checkpoint-*', or --quant F16,Q8_0,Q4_K_M.",
        )
    check_margin(margin)
    for plan in plans:
        check_entrant(plan)
        if plan.budgets and not (plan.tracks or plan.calibrate):
            raise LvwbError(
                "A sweep does not choose by budget curves, and --budgets runs no other track.",
                "Name the tracks to choose by with --track.",
            )
    folder = Path(plans[0].out).expanduser() if plans[0].out else paths.results_folder()
    check_writable("results", folder)
    names = entrant_names(plans)

    def work(study: Study) -> None:
        outcomes: list[Outcome] = [None] * len(plans)
        study.findings = SweepFindings(names, outcomes, margin)
        saved = [run.result for run in scan_results(folder)[0]]
        if cluster:
            from lvwb_tui.analysis.sweep.cluster import run_on_cluster

            endings = run_on_cluster(cluster, plans, folder, opener, study)
        else:
            endings = _run_here(plans, names, opener, study)
        for row, ending in endings:
            if isinstance(ending, Path):
                outcomes[row] = run = load_contender(ending)
                saved.insert(0, run.result)
                study.notice(f"Saved {ending}")
            else:
                outcomes[row] = ending
                study.notice(f"{names[row]} failed: {ending}")
            study.findings = SweepFindings(names, outcomes, margin, saved)

    return Study(work)


def _run_here(
    plans: Sequence[Plan], names: Sequence[str], opener: Opener, study: Study
) -> Iterator[tuple[int, Path | LvwbError]]:
    for row, plan in enumerate(plans):
        study.control.checkpoint()
        study.topic, study.progress = f"{row + 1}/{len(plans)} {names[row]}", ""
        yield row, _run(plan, opener, study)


def _run(plan: Plan, opener: Opener, study: Study) -> Path | LvwbError:
    tally = Tally()

    def follow(event: events.Event) -> None:
        tally.add(event)
        if isinstance(event, events.Noticed):
            study.notice(event.text)
        elif isinstance(event, events.Preparing | events.Paced):
            study.progress = tally.progress_line()

    try:
        ending = Worker(plan, study.control, follow, opener, "").work()
    except Exception as bug:
        return explained(bug)
    if isinstance(ending, events.RunCancelled):
        raise Cancelled
    return ending.path if isinstance(ending, events.RunFinished) else ending.error
