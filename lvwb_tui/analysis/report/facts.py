"""Gathers what a report says about its runs: the test, the costs, the commands and the mistakes."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, zip_longest

from lvwb_tui import glossary
from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.analysis.marks import is_right
from lvwb_tui.analysis.report.scores import Row, Table
from lvwb_tui.analysis.verdicts.base import Verdict
from lvwb_tui.analysis.verdicts.more import plan_as_run
from lvwb_tui.formatting import NOTHING, byte_size, counted, duration
from lvwb_tui.naming import track_title
from lvwb_tui.plan import command_line
from lvwb_tui.records import Prediction, Result
from lvwb_tui.store.tables import remarks
from lvwb_tui.suites.picking import grouped
from lvwb_tui.suites.registry import suite_of

COST_TITLES = ("Size", "Speed", "Memory", "Time taken")
_MISTAKES = 3  # for each track
_ALWAYS_DEFINED = ("score", "guessing", "likely range", "track", "speed")


def tested(runs: Sequence[LoadedRun]) -> dict[str, str]:
    """Return headings, each with what the runs say under it."""
    results = [run.result for run in runs]
    own = [run.result for run in runs if run.path]
    tracks = (
        f"{track_title(name)} ({counted(track.n, 'question')})"
        for result in results
        for name, track in result.tracks.items()
    )
    found = {
        "Benchmark": _each(f"{suite_of(r).description} ({suite_of(r).name})" for r in results),
        "Questions": _each(result.data.name for result in results if result.data),
        "Tracks": _each(tracks, ", "),
        "Engine": _each(result.system.get("engine", "") for result in own),
        "Machine": _each(map(_machine, own)),
        "Date": _each(sorted(result.created[:10] for result in results), ", "),
    }
    return {heading: said for heading, said in found.items() if said}


def costs(result: Result) -> list[str]:
    """Return a run's cells under `COST_TITLES`."""
    model, tracks = result.model, result.tracks.values()
    speed, unit = max((track.tokens_per_second or 0 for track in tracks), default=0), "tokens"
    seconds = sum(track.wall_seconds or 0 for track in tracks)
    if seconds and not speed:  # the model wrote nothing, and only scored options
        speed, unit = sum(track.n - track.reused for track in tracks) / seconds, "questions"
    reused = " (some replies reused)" if any(track.reused for track in tracks) else ""
    return [
        byte_size(model.size_bytes) if model.size_bytes else NOTHING,
        f"{speed:,.{0 if speed >= 10 else 1}f} {unit}/s" if speed else NOTHING,
        byte_size(result.peak_memory_bytes) if result.peak_memory_bytes else NOTHING,
        duration(seconds) + reused if seconds else NOTHING,
    ]


def commands(runs: Sequence[LoadedRun]) -> list[str]:
    """Return the command that repeats each run, for those that lvwb made."""
    return list(dict.fromkeys(command_line(plan) for plan in map(plan_as_run, runs) if plan))


def cautions(result: Result) -> list[str]:
    return [line for line in remarks(result, with_figures=False) if line not in result.findings]


def mistakes(table: Table) -> tuple[Row, list[Prediction]]:
    """Return a board's leading run and a few of its mistakes, each from another set if possible."""
    row = table.rows[0]
    wrong = [
        prediction
        for prediction in row.run.predictions_of(table.name)
        if prediction.outcome != "measured" and not is_right(prediction, row.track.metric)
    ]
    in_turn = zip_longest(*grouped(wrong, lambda prediction: prediction.config).values())
    return row, list(islice((p for turn in in_turn for p in turn if p), _MISTAKES))


def terms_used(verdict: Verdict, tables: Sequence[Table]) -> dict[str, str]:
    """Return the glossary's entries for the words that a report uses."""
    said = "\n".join(_own_words(verdict, tables))
    used = {term for term in glossary.TERMS if re.search(rf"\b{re.escape(term)}s?\b", said, re.I)}
    titles = {table.title for table in tables}
    used -= {"Answers", "Decisions", "Reasoning", "case", "error"} - titles  # ordinary words too
    return glossary.defined(sorted(used.union(_ALWAYS_DEFINED), key=str.casefold))


def _own_words(verdict: Verdict, tables: Sequence[Table]) -> Iterator[str]:
    yield from (verdict.headline, *verdict.details)
    for table in tables:
        yield from (table.title, *table.columns.plain_titles(), *table.rows[0].track.baselines)
        yield from (metric.phrase for metric in table.columns.metrics)
        if len(table.rows) > 1:
            yield "as good, margin, points, set, too close to call"
        for row in table.rows:
            yield from (name.replace("_", " ") for name, n in row.track.outcomes.items() if n)
            yield "quant" if row.run.result.model.quant else ""
            yield "precision, recall, F1, confusion matrix" if row.track.per_class else ""
            yield "" if row.run.path else "published"


def _machine(result: Result) -> str:
    system = result.system
    cpus = f"{system['cpus']} CPUs" if "cpus" in system else ""
    return ", ".join(filter(None, [system.get("processor"), cpus, system.get("os")]))


def _each(values: Iterable[str], between: str = "; ") -> str:
    return between.join(dict.fromkeys(filter(None, values)))
