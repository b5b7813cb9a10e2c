"""Builds one self-contained HTML page about some runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lvwb_tui.analysis.compare.comparison import Comparison, compare
from lvwb_tui.analysis.compare.paired import DEFAULT_MARGIN, check_margin
from lvwb_tui.analysis.loaded_run import LoadedRun, distinct_names
from lvwb_tui.errors import LvwbError
from lvwb_tui.files import replace_file, writing
from lvwb_tui.records import TrackResult

GENERATOR = '<meta name="generator" content="lvwb">'


@dataclass(frozen=True)
class Report:
    runs: Sequence[LoadedRun]
    names: Sequence[str]
    comparisons: Sequence[Comparison]  # of each later run with the first
    problems: Sequence[str]  # why some could not be compared

    @property
    def sentences(self) -> list[str]:
        named = zip(self.names, self.runs, strict=True)
        findings = [f"{name}: {found}" for name, run in named for found in run.result.findings]
        if len(self.runs) > 1:
            return [*self.problems, *findings, *(found.sentence for found in self.comparisons)]
        scores = ", ".join(
            _standing(name, track) for name, track in self.runs[0].result.tracks.items()
        )
        return [f"{self.names[0]} scores {scores}.", *findings]

    def html(self) -> str:
        from lvwb_tui.analysis.report.page import render

        return render(self)


def build_report(runs: Sequence[LoadedRun], margin: float = DEFAULT_MARGIN) -> Report:
    check_margin(margin)
    comparisons, problems = [], []
    for run in runs[1:]:
        try:
            comparisons.append(compare(runs[0], run, margin))
        except LvwbError as error:
            problems.append(error.cause)
    return Report(runs, distinct_names(runs), comparisons, problems)


def save_report(report: Report, path: Path) -> None:
    """Write the report. It may replace an earlier report, but no other file."""
    with writing("the report", path.parent):
        if path.exists() and not _is_report(path):
            raise LvwbError(f"{path} exists, and is not a report.", "Name another file.")
        replace_file(path, report.html().encode())


def _standing(name: str, track: TrackResult) -> str:
    score, interval = track.shown(track.metric)
    if track.unscored:
        return f"nothing on {name} ({score})"
    return f"{score} on {name} (95% {interval}, n = {track.n:,})"


def _is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return GENERATOR.encode() in file.read(1000)
