"""The commands that race, sweep or time models."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from lvwb_tui.cli.flags import Json, RunFlags, SweepFlags, Whole, build_plan, given_flags
from lvwb_tui.cli.output import INTERRUPTED, note, print_json, print_table, say
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import one_line
from lvwb_tui.options import whole_numbers
from lvwb_tui.plan import DEFAULTS, WORDING, Plan, results_folder

_PLOT_SIZE = 64, 9
_KEPT = "Finished replies are kept: the same command goes on from there."
_INSTEAD = {
    "parallel": "Give the levels with --concurrency.",
    "answer_budget": "Give the reply's length with --max-tokens.",
    "reason_budget": "Give the reply's length with --max-tokens.",
    "out": "Nothing is saved: send --json to a file.",
}


if TYPE_CHECKING:
    from lvwb_tui.analysis.study import Study, Summary


def race(
    *models: str,
    flags: RunFlags | None = None,
    by: str = "auto",
    save: bool = False,
    report: Path | None = None,
    json: Json = False,
) -> int:
    """Find the best of some models with as few questions as it takes.

    It runs on one track: answer, or decide where a model or the data has no answer track. The
    default profile is the largest. Later runs reuse the replies.

    Parameters
    ----------
    models
        Models as for `run`, or patterns such as 'out/checkpoint-*'. --quant takes a comma list.
    by
        What gives the verdict: loss, accuracy, or auto. That takes the loss between files of one
        lineage, if the suite has one. Default: auto.
    save
        Save each model's answers as a result. Only those asked the same questions rank together.
    report
        Write an HTML page with the verdict to this file.
    """
    from lvwb_tui.analysis.candidates import study_command, study_flags
    from lvwb_tui.analysis.race.runner import race_study
    from lvwb_tui.analysis.race.summary import RaceSummary
    from lvwb_tui.files import check_writable
    from lvwb_tui.suites.registry import find_suite

    given = given_flags(flags)
    largest = list(find_suite(given.get("suite") or DEFAULTS.suite).profiles)[-1]
    given["profile"] = given.get("profile") or largest
    study = race_study(plans := _plans(models, given), by=by)
    if save:
        check_writable("results", results_folder(plans[0]))
    report = _report_path(report)
    code = follow_study(study, as_json=json)
    if save and study.finished and isinstance(study.summary, RaceSummary):
        for path in study.summary.save():
            note(f"Saved {path}")
    _write_report(study, report, study_command("race", plans, *study_flags(by)))
    return code


def sweep(
    *models: str,
    flags: SweepFlags | None = None,
    margin: float = 3.0,
    by: str = "auto",
    max_kl: float | None = None,
    no_drift: bool = False,
    ray: str = "",
    report: Path | None = None,
    json: Json = False,
) -> int:
    """Run models, checkpoints and quants, and name the smallest that is shown to match the rest.

    It also compares prompts: repeat a flag that words them, or give --shots 0,4. Every model runs
    with every combination, and of two that match, it names the shorter prompt.

    Parameters
    ----------
    models
        Models as for `run`, or patterns such as 'out/checkpoint-*'. --quant takes a comma list.
    margin
        A gap of fewer points than this does not matter. For a loss, it is in percent. Default: 3.
    by
        What gives the verdict: loss, accuracy, or auto. That takes the loss between files of one
        lineage, if the suite has one. Default: auto.
    max_kl
        If the scores cannot decide between quants of one model, take the smallest whose drift
        from the unquantised file is at most this KL. Default: 0.05.
    no_drift
        Do not measure the drift of quants, and so never fall back on it.
    ray
        Run each model as a task on the Ray cluster at this address. Needs the `ray` extra.
    report
        Write an HTML page with the verdict to this file.
    """
    from lvwb_tui.analysis.candidates import study_command, study_flags
    from lvwb_tui.analysis.drift.limits import Limits
    from lvwb_tui.analysis.sweep.runner import sweep_study
    from lvwb_tui.analysis.wordings import with_wordings

    given = given_flags(flags)
    if ray and given.get("api_key"):
        raise LvwbError("A key is never sent to a cluster.", "Set LVWB_API_KEY on its workers.")
    if no_drift and max_kl is not None:
        refuse_flags(["max_kl"], "a sweep with --no-drift")
    limits = None if no_drift else Limits(max_kl=max_kl)
    wordings = {name: given.pop(name) for name in WORDING if name in given}
    if "shots" in wordings:
        wordings["shots"] = whole_numbers("--shots", " ".join(wordings["shots"])) or [0]
    plans = with_wordings(_plans(models, given), wordings)
    study = sweep_study(plans, margin, cluster=ray, by=by, drift=limits)
    report = _report_path(report)
    code = follow_study(study, as_json=json)
    own = study_flags(by, margin) + ["--no-drift"] * no_drift
    own += [] if max_kl is None else ["--max-kl", f"{max_kl:g}"]
    _write_report(study, report, study_command("sweep", plans, *own), margin)
    return code


def _report_path(given: Path | None) -> Path | None:
    """Return where the report goes. A file that it may not replace is refused before any work."""
    if given is None:
        return None
    from lvwb_tui.analysis.report.page import check_report_path
    from lvwb_tui.files import check_writable, expand

    path = expand(given).absolute()
    check_report_path(path)
    check_writable("reports", path.parent)
    return path


def _write_report(study: "Study", path: Path | None, command: str, margin: float = 3.0) -> None:
    if not (path and study.finished and (found := study.summary)):
        return
    from lvwb_tui.analysis.report.page import build_report, save_report

    if not found.runs:
        note("No model answered, so no report was written.")
        return
    save_report(build_report(found.runs, margin, found.verdict, command), path)
    note(f"Saved {path}")


def _plans(models: Sequence[str], given: dict[str, Any]) -> list[Plan]:
    from lvwb_tui.analysis.candidates import expand_patterns, with_quants

    if "target_precision" in given:
        raise LvwbError(
            "A race or a sweep shows no confidence threshold for --target-precision.",
            "Leave it out, then give it to `lvwb run` with the model that you choose. "
            "That run reuses the replies.",
        )
    return with_quants([build_plan(model, given) for model in expand_patterns(models)])


def follow_study(study: "Study", *, as_json: bool, if_interrupted: str = _KEPT) -> int:
    from lvwb_tui.cli.printer import watching

    told, over = 0, False
    with watching(study) as line:
        study.start()
        while not over:
            study.wait(0.2)
            over = study.over
            for notice in study.notices[told:]:
                line.clear()
                note(notice)
                told += 1
            if study.status and not over:
                line.show(study.status, study.topic)
    if study.error:
        raise study.error
    if not (study.finished and study.summary):
        note(f"Interrupted. {if_interrupted}")
        return INTERRUPTED
    if as_json:
        print_json(study.summary.as_json())
    else:
        _print_summary(study.summary)
    return 1 if study.summary.failures else 0


def _print_summary(found: "Summary") -> None:
    from lvwb_tui.cli.verdicts import print_verdict

    print_verdict(found.verdict)
    print_table(found.titles, found.rows())
    for title, plot in found.plots().items():
        say("\n".join(["", title, *plot(*_PLOT_SIZE)]))
    if remarks := [*found.failures, *found.notes]:
        say("\n".join(["", *map(one_line, remarks)]))


def speed(
    model: str,
    /,
    *,
    concurrency: str | None = None,
    contexts: str | None = None,
    max_tokens: Whole | None = None,
    repeats: Whole | None = None,
    json: Json = False,
    flags: Annotated[RunFlags | None, Parameter(show=False)] = None,
) -> int:
    """Measure a model's time to first token, tokens a second and memory.

    These flags of `run` apply: --quant, --file, --subfolder, --revision, --format, --base,
    --server-model, --threads, --cpu, --backend, --dtype, --trust-remote-code, --api-key and
    --chat-template. Nothing is saved.

    Parameters
    ----------
    model
        A model as for `run`.
    concurrency
        A comma list of how many requests run at once, or none. Default: 1,4,8,16.
    contexts
        A comma list of prompt lengths in tokens, or none. Default: 500,2000,6000.
    max_tokens
        The most tokens in a reply. Default: 128.
    repeats
        Send this many times as many requests. Default: 1.
    """
    from lvwb_tui.analysis.speed.grid import SpeedGrid, parse_counts
    from lvwb_tui.analysis.speed.runner import speed_study

    grid = SpeedGrid()
    if concurrency is not None:
        grid = replace(grid, concurrency=parse_counts("--concurrency", concurrency))
    if contexts is not None:
        grid = replace(grid, contexts=parse_counts("--contexts", contexts))
    if max_tokens is not None:
        grid = replace(grid, max_tokens=max_tokens)
    if repeats is not None:
        grid = replace(grid, repeats=repeats)
    study = speed_study(_plan(model, given_flags(flags)), grid)
    return follow_study(study, as_json=json, if_interrupted="Nothing is kept of a speed test.")


def _plan(model: str, given: dict[str, Any]) -> Plan:
    from lvwb_tui.models.choice import names_a_server
    from lvwb_tui.run.plans import model_choice
    from lvwb_tui.run.speed.meter import LOCAL_FIELDS, PLAN_FIELDS

    refuse_flags([f for f in given if f not in (*PLAN_FIELDS, "api_key")], "a speed test", _INSTEAD)
    plan = build_plan(model, given)
    if names_a_server(model_choice(plan)):
        refuse_flags(
            [f for f in given if f in LOCAL_FIELDS], "a server that is already running", _INSTEAD
        )
    else:
        refuse_flags([f for f in given if f == "api_key"], "a model that runs here")
    return plan


def refuse_flags(fields: list[str], what: str, instead: Mapping[str, str] | None = None) -> None:
    if fields:
        raise LvwbError(
            f"--{fields[0].replace('_', '-')} has no effect on {what}.",
            (instead or {}).get(fields[0], "Leave it out."),
        )
