"""Builds one self-contained HTML page about some runs. Jinja escapes every value."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from lvwb_tui import formatting, naming
from lvwb_tui.analysis import pictures, questions
from lvwb_tui.analysis.compare import text as compare_text
from lvwb_tui.analysis.compare.comparison import Comparison, compare
from lvwb_tui.analysis.compare.paired import DEFAULT_MARGIN, check_margin
from lvwb_tui.analysis.loaded_run import LoadedRun, short_names
from lvwb_tui.analysis.remarking import marked_alike
from lvwb_tui.analysis.report import facts, scores
from lvwb_tui.analysis.report.local_paths import PathRemover
from lvwb_tui.analysis.speed import case_table
from lvwb_tui.analysis.verdicts.base import TONE_SIGNS, Verdict, bar_axes
from lvwb_tui.analysis.verdicts.pairs import choice_between, comparison_sentence
from lvwb_tui.analysis.verdicts.reports import report_verdict
from lvwb_tui.charts import Axis
from lvwb_tui.errors import LvwbError
from lvwb_tui.files import replace_file, writing
from lvwb_tui.records import TrackResult
from lvwb_tui.store.tables import class_table, confusion_table
from lvwb_tui.version import __version__

GENERATOR = '<meta name="generator" content="lvwb">'
MOST_FLIPS = 100  # each way, for each track of two runs. More runs share this allowance.
MOST_PICTURE_BYTES = 2_000_000  # of all the thumbnails on the page
MOST_CHARACTERS = 6000  # of one question, thought or reply


@dataclass(frozen=True)
class Report:
    runs: Sequence[LoadedRun]
    names: Sequence[str]
    verdict: Verdict
    comparisons: Sequence[Comparison]  # of each later run with the first
    problems: Sequence[str]  # why some could not be compared
    command: str = ""  # that repeats all the runs, if one does

    @property
    def findings(self) -> list[str]:
        named = zip(self.names, self.runs, strict=True)
        return [f"{name}: {found}" for name, run in named for found in run.result.findings]

    @property
    def sentences(self) -> list[str]:
        if len(self.runs) > 1:
            return [*self.problems, *self.findings, *map(comparison_sentence, self.comparisons)]
        tracks = self.runs[0].result.tracks
        standings = ", ".join(_standing(name, track) for name, track in tracks.items())
        return [f"{self.names[0]} scores {standings}.", *self.findings]

    def html(self) -> str:
        return render(self)


def build_report(
    runs: Sequence[LoadedRun],
    margin: float = DEFAULT_MARGIN,
    verdict: Verdict | None = None,
    command: str = "",
) -> Report:
    """Compare each run with the first. A race or a sweep passes its own verdict and command."""
    check_margin(margin)
    runs, comparisons, problems = marked_alike(runs), [], []
    names = short_names(runs)
    for run, name in zip(runs[1:], names[1:], strict=True):
        try:
            comparisons.append(compare(runs[0], run, margin, names=(names[0], name)))
        except LvwbError as error:
            problems.append(error.cause)
    verdict = verdict or report_verdict(runs, comparisons, margin)
    return Report(runs, names, verdict, comparisons, problems, command)


def save_report(report: Report, path: Path) -> None:
    """Write the report. It may replace an earlier report, but no other file."""
    check_report_path(path)
    with writing("the report", path.parent):
        replace_file(path, report.html().encode())


def check_report_path(path: Path) -> None:
    with writing("the report", path.parent):
        if path.exists() and not _is_report(path):
            raise LvwbError(f"{path} exists, and is not a report.", "Name another file.")


def render(report: Report) -> str:
    remover = PathRemover(report.runs)

    def finalize(value: object) -> object:
        return formatting.literal(remover.known(value)) if type(value) is str else value

    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=finalize,
    )
    templates.filters.update(no_paths=remover.every, shortened=_shortened, mistakes=facts.mistakes)
    templates.globals.update(
        report=report,
        fmt=formatting,
        words=compare_text,
        naming=naming,
        questions=questions,
        pictures=pictures,
        # The example mistakes come last, and have a share that the comparisons cannot use up.
        flip_thumbnails=pictures.Thumbnails(MOST_PICTURE_BYTES // 2),
        mistake_thumbnails=pictures.Thumbnails(MOST_PICTURE_BYTES // 2),
        facts=facts,
        scores=scores,
        Axis=Axis,
        bar_axes=bar_axes,
        class_table=class_table,
        case_table=case_table,
        confusion_table=confusion_table,
        choice_between=choice_between,
        TONE_SIGNS=TONE_SIGNS,
        most_flips=max(10, MOST_FLIPS // max(1, len(report.comparisons))),
    )
    tables = list(scores.board_tables(report.runs, report.names))
    return templates.get_template("report.html.jinja").render(
        tables=tables, terms=facts.terms_used(report.verdict, tables), version=__version__
    )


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


def _shortened(text: str) -> str:
    if len(text := text.strip()) <= MOST_CHARACTERS:
        return text
    half = MOST_CHARACTERS // 2
    return f"{text[:half]}\n[… {len(text) - 2 * half:,} characters left out …]\n{text[-half:]}"
