"""Prints a run: its verdict, then its scores in plain tables, then what to read beside them."""

import re
from collections.abc import Iterator
from itertools import groupby

from msgspec.structs import replace

from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.analysis.speed.case_table import LEGEND, speed_table
from lvwb_tui.analysis.verdicts.base import Verdict
from lvwb_tui.analysis.verdicts.runs import run_title, run_verdict
from lvwb_tui.cli.output import print_table, say
from lvwb_tui.cli.verdicts import print_verdict, say_wrapped
from lvwb_tui.formatting import NOTHING, json_text, outcome_counts
from lvwb_tui.metrics import ORIGINAL
from lvwb_tui.naming import column_title, track_title
from lvwb_tui.records import Result, TrackResult
from lvwb_tui.store.results import result_fields
from lvwb_tui.store.tables import (
    ScoreColumns,
    Table,
    class_table,
    confusion_table,
    remarks,
    track_figures,
)
from lvwb_tui.suites.option_bias import SAYS_LITTLE


def print_run(run: LoadedRun, *, as_json: bool) -> None:
    result, verdict = run.result, run_verdict(run)
    if as_json:
        print(json_text(result_fields(result) | {"conclusion": verdict.as_json()}))
        return
    print_verdict(verdict, run_title(result))
    tables = [] if result.only_timed else list(_score_tables(result))
    for track in result.tracks.values():
        tables += (class_table(track), confusion_table(track)) if track.confusion else ()
    for header, rows in (*tables, speed_table(result)):
        if rows:
            print_table(header, rows)
            say()
    if result.speed:
        say_wrapped(LEGEND)
    if any(title.endswith(" ↓") for header, _ in tables for title in header):
        say("Lower is better where a heading has ↓.")
    for remark in _remarks(result, verdict):
        say_wrapped(remark)


def _score_tables(result: Result) -> Iterator[Table]:
    """Yield a table for each group of tracks that have the same columns."""
    own_data = bool(result.data and result.data.source in ("local", "hub"))

    def columns_of(name: str) -> ScoreColumns:
        lead, *others = result.tracks[name].metrics
        others = [m for m in others if not (own_data and m.title == ORIGINAL.title)]
        titles = {column_title(metric.title) for metric in (lead, *others)}
        figures = [
            c for c in result.tracks[name].part_columns if column_title(c.title) not in titles
        ]
        return ScoreColumns([lead, *others], figures)

    for titles, names in groupby(result.tracks, lambda name: columns_of(name).titles()):
        plain = ["Likely range" if title == "95%" else column_title(title) for title in titles]
        rows = [row for name in names for row in _rows(name, result.tracks[name], columns_of(name))]
        header = ["Track", "Set", "Questions", *plain]
        if len(rows) > 1 and not any(row[0] for row in rows[1:]):  # one track heads its own sets
            header[1], rows[0][0] = rows[0][0], ""
        filled = [n for n in range(len(header)) if any(r[n] not in ("", NOTHING) for r in rows)]
        yield [header[n] for n in filled], [[row[n] for n in filled] for row in rows]


def _rows(name: str, track: TrackResult, columns: ScoreColumns) -> Iterator[list[str]]:
    parts = [*track.groups.items(), *track.per_config.items()]
    label = "all"
    if len(track.per_config) == 1 and not track.unscored:  # its one set would repeat the total
        label, only = parts.pop()
        track = replace(track, figures=only.figures | track.figures)
    yield [track_title(name), label, f"{track.n:,}", *columns.cells(track)]
    for part, score in parts:
        yield ["", part, f"{score.n:,}", *columns.cells(score)]


def _remarks(result: Result, verdict: Verdict) -> Iterator[str]:
    """Yield a run's notes under the tracks' plain titles, without what its verdict has said."""
    tracks = {}
    for name, track in result.tracks.items():
        title = track_title(name)
        unsaid = (w for w in track.warnings if w != verdict.reason and not w.endswith(SAYS_LITTLE))
        tracks[title] = replace(track, outcomes={}, warnings=tuple(unsaid))
        if facts := list(_facts(track)):
            yield f"{title}: {' '.join(facts)}"
    classified = any(track.per_class for track in tracks.values())
    findings = [
        re.sub(r"\w+@\w+", lambda name: track_title(name[0]), finding)
        for finding in (() if classified else result.findings)
    ]
    absent = {track_title(name): reason for name, reason in result.not_applicable.items()}
    shown = replace(result, tracks=tracks, findings=tuple(findings), not_applicable=absent)
    shown = replace(shown, warnings=tuple(w for w in result.warnings if w != verdict.reason))
    yield from remarks(shown, with_figures=False)


def _facts(track: TrackResult) -> Iterator[str]:
    """Yield a track's outcomes and further figures, apart from those that say nothing."""
    marks = {outcome: n for outcome, n in track.outcomes.items() if outcome != "measured"}
    if outcomes := outcome_counts(marks):
        reused = f" ({track.reused:,} reused from earlier runs)" if track.reused else ""
        yield f"{outcomes}{reused}."
    elif track.reused:
        yield f"{track.reused:,} reused from earlier runs."
    figures = [
        f"{column_title(title)} {value}"
        for title, value in track_figures(track, but=track.part_columns)
        if value != "0" and title != "Adapter" and (title, value) != ("Coverage", "100.0%")
    ]
    if figures:
        yield f"{', '.join(figures)}."
    if track.adapter == "sampled":
        yield (
            "It was sampled: its probabilities are the shares of a few short replies, not the "
            "model's own, so KL, Brier and ECE are rough."
        )
