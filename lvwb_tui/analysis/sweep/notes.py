"""Writes the notes on what a sweep's score counts and what it leaves out."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from lvwb_tui.analysis.compare.losses import unit_noun
from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.analysis.marks import lost_note, stricter_test
from lvwb_tui.analysis.sweep.choice import Choice
from lvwb_tui.analysis.sweep.evidence import Evidence
from lvwb_tui.analysis.verdicts.study_words import joined, questions
from lvwb_tui.formatting import percent
from lvwb_tui.naming import track_title


def score_note(evidence: Evidence, noun: str) -> str:
    pool, metric = evidence.pool, evidence.metric
    once = f" Each {unit_noun(pool.unit)} counts once." if len(pool.tracks) > 1 else ""
    guessing = f" Guessing scores {percent(fmean(pool.chance))}." if metric.counts_right else ""
    score = "accuracy" if metric.counts_right else metric.phrase
    return (
        f"The score is {score} on {joined(list(map(track_title, pool.tracks)))}.{once}"
        f"{guessing} Each gap is against the best {noun}, and with 95% confidence all the "
        "true gaps lie in their likely ranges."
    )


def guessing_notes(
    evidence: Evidence, choice: Choice, names: Sequence[str], noun: str
) -> Iterator[str]:
    """Name the runs that beat guessing only when alone. The verdict does so for the best."""
    for run in filter(evidence.beats_guessing_only_alone, choice.gaps):
        yield f"{names[run]} is not shown to beat guessing: {stricter_test(len(names), noun)}."


def left_out_notes(
    evidence: Evidence, runs: Sequence[LoadedRun], names: Sequence[str], noun: str
) -> Iterator[str]:
    pool = evidence.pool
    ran = dict.fromkeys(track for run in runs for track in run.result.tracks)
    if others := [track for track in ran if track not in pool.tracks]:
        yield f"Not counted: {', '.join(map(track_title, others))}."
    asked, unit = pool.n + pool.unscored, unit_noun(pool.unit)
    for name, lost in zip(names, pool.lost, strict=True):
        if lost:
            yield lost_note(name, lost, asked, unit, evidence.metric)
    if pool.unshared:
        yield f"Left out: {questions(pool.unshared, pool.unit)} that not every {noun} was asked."
