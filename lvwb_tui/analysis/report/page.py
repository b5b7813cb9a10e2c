"""Fills the report's template. Jinja escapes every value, so model text stays text."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from lvwb_tui import formatting
from lvwb_tui.analysis.compare import text as compare_text
from lvwb_tui.analysis.report import Report, plots
from lvwb_tui.records import Prediction, Result, TrackResult
from lvwb_tui.store import export
from lvwb_tui.store.leaderboard import cell_value, with_borda
from lvwb_tui.version import __version__

MOST_FLIPS = 100  # each way, for each track
MOST_CHARACTERS = 6000  # of one prompt, thought or reply


@dataclass(frozen=True)
class Standing:
    run: int
    result: Result
    track: TrackResult
    careful: bool  # the official board goes by the 0.1.0 score, as upstream's files must
    share: float
    interval: plots.Interval


def render(report: Report) -> str:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: formatting.literal(value) if type(value) is str else value,
    )
    templates.globals.update(
        fmt=formatting,
        words=compare_text,
        plots=plots,
        cell_value=cell_value,
        run_remarks=export.remarks,
        scatters=_scatters,
        budget_curve=_budget_curve,
        asked=_asked,
        shortened=_shortened,
        MOST_FLIPS=MOST_FLIPS,
    )
    page = templates.get_template("report.html.jinja")
    return page.render(report=report, boards=_boards(report), version=__version__)


def _boards(report: Report) -> list[tuple[str, list[Standing]]]:
    """Runs share a table only if they had the same items and protocol."""
    boards: dict[tuple[str, str], list[tuple[int, Result]]] = defaultdict(list)
    for number, run in enumerate(report.runs, 1):
        for name, track in run.result.tracks.items():
            board = "" if not track.board or track.board.official else track.board.id
            boards[name, board].append((number, run.result))
    tables = []
    for (name, board), runs in boards.items():
        careful = bool(board) and all(result.format_version for _, result in runs)
        rows = [_standing(number, result, name, careful=careful) for number, result in runs]
        pointed = zip(rows, with_borda([row.track for row in rows]), strict=True)
        rows = [replace(row, track=track) for row, track in pointed]
        tables.append((name, sorted(rows, key=lambda row: -row.share)))
    return tables


def _standing(run: int, result: Result, name: str, *, careful: bool) -> Standing:
    track = result.tracks[name]
    share, interval = track.share_right(careful=careful), track.interval(careful=careful)
    return Standing(run, result, track, careful, share, interval)


def _budget_curve(run: int, result: Result) -> list[Standing]:
    budgets = {t.thinking_budget: name for name, t in result.tracks.items()}
    names = [budgets[budget] for budget in sorted(b for b in budgets if b is not None)]
    return [_standing(run, result, name, careful=True) for name in names]


def _scatters(rows: Sequence[Standing]) -> Iterator[plots.Scatter]:
    axes: list[tuple[str, Callable[[Standing], float | None], Callable[[float], str]]] = [
        ("size", lambda row: row.result.model.size_bytes, formatting.byte_size)
    ]
    machines = {(row.result.system.get("processor"), row.result.system.get("cpus")) for row in rows}
    if len(machines) == 1:
        axes.append(("median time", lambda row: row.track.p50_ms, lambda ms: f"{ms:,.0f} ms"))
    for title, value, label in axes:
        points = [
            plots.Point(row.run, x, row.share, row.interval)
            for row in rows
            if (x := value(row) or 0) > 0 and not row.track.unscored
        ]
        if len(xs := {point.x for point in points}) > 1:
            labels = {x: label(x) for x in (min(xs), max(xs))}
            yield plots.Scatter(
                f"{rows[0].track.score_title or 'Accuracy'} by {title}", points, labels
            )


def _asked(line: Prediction) -> str:
    return line.prompt or (json.dumps(line.item, indent=1, ensure_ascii=False) if line.item else "")


def _shortened(text: str) -> str:
    if len(text := text.strip()) <= MOST_CHARACTERS:
        return text
    half = MOST_CHARACTERS // 2
    return f"{text[:half]}\n[… {len(text) - 2 * half:,} characters left out …]\n{text[-half:]}"
