"""Commands that run several models in order to choose one."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from lvwb_tui.cli.flags import RunFlags, build_plan, given_flags
from lvwb_tui.cli.output import INTERRUPTED, note, print_json, print_table, say
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import one_line
from lvwb_tui.plan import DEFAULTS, Plan

if TYPE_CHECKING:
    from lvwb_tui.analysis.study import Study, Summary

_PLOT_SIZE = 64, 9
_KEPT = "Finished replies are kept: the same command goes on from there."


def race(*models: str, flags: RunFlags | None = None, json: bool = False) -> int:
    """Find the best of some models with as few items as it takes.

    It runs on one track: answer, or decide where a model or the data has no answer track. The
    default profile is the largest. No result is saved, but later runs reuse the replies.

    Parameters
    ----------
    models
        Models as for `run`, or patterns such as 'out/checkpoint-*'. --quant takes a comma list.
    json
        Print JSON.
    """
    from lvwb_tui.analysis.race.runner import race_study
    from lvwb_tui.suites.registry import find_suite

    given = given_flags(flags)
    largest = list(find_suite(given.get("suite") or DEFAULTS.suite).profiles)[-1]
    given["profile"] = given.get("profile") or largest
    return follow_study(race_study(_plans(models, given)), as_json=json)


def sweep(
    *models: str,
    flags: RunFlags | None = None,
    margin: float = 3.0,
    ray: str = "",
    json: bool = False,
) -> int:
    """Run models, checkpoints and quants, and name the smallest that matches the best.

    Parameters
    ----------
    models
        Models as for `run`, or patterns such as 'out/checkpoint-*'. --quant takes a comma list.
    margin
        A gap of fewer points than this does not matter. Default: 3.
    ray
        Run each model as a task on the Ray cluster at this address. Needs the `ray` extra.
    json
        Print JSON.
    """
    from lvwb_tui.analysis.sweep.runner import sweep_study

    given = given_flags(flags)
    if ray and given.get("api_key"):
        raise LvwbError("A key is never sent to a cluster.", "Set LVWB_API_KEY on its workers.")
    return follow_study(sweep_study(_plans(models, given), margin, cluster=ray), as_json=json)


def _plans(models: Sequence[str], given: dict[str, Any]) -> list[Plan]:
    from lvwb_tui.analysis.candidates import expand_patterns, with_quants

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
    print_table(found.titles, found.rows())
    for title, plot in found.plots().items():
        say("\n".join(["", title, *plot(*_PLOT_SIZE)]))
    say()
    if remarks := [*found.failures, *found.notes]:
        say("\n".join([*map(one_line, remarks), ""]))
    say(one_line(found.sentence))
