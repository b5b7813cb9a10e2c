"""A result as Markdown, CSV or the Hub's evaluation YAML, and the steps to submit it."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from lvwb_tui import official
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import (
    figure,
    not_applicable_lines,
    one_line,
    outcome_counts,
    percent,
    percent_range,
)
from lvwb_tui.records import Result, Score, TrackResult
from lvwb_tui.store.leaderboard import cell_value
from lvwb_tui.store.results import created_at, predictions_path

_EVAL_TASKS = (
    ("decide", "accuracy", "decide_accuracy"),
    ("decide", "kl_from_gold", "decide_kl"),
    ("decide", "brier", "decide_brier"),
    ("decide", "ece", "decide_ece"),
    ("answer", "accuracy", "answer_accuracy"),
    ("reason", "accuracy", "reason_accuracy"),
)
_MARKDOWN_MARKS = re.compile(
    r"[\\`*\[\]<>|&~$]"
    r"|(?<![^\W_])_|_(?![^\W_])"  # an underscore inside a word, as in Q4_K_M, means nothing
    r"|^[-+#](?!\w)|#$"  # lists, rules and headings
)
# Where the decimal mark is a comma, spreadsheets part a CSV line at its semicolons.
_FORMULA_START = re.compile(r'(?:^|(?<=;))(?=[ "]*[-=+@＝＋－＠])')


def as_markdown(result: Result) -> str:
    data = f", {result.data.name}" if result.data else ""
    blocks = [
        f"# {markdown_text(result.title)}",
        markdown_text(
            f"{result.mode}, profile {result.profile}{data}, {created_at(result):%Y-%m-%d}"
        ),
        markdown_table(*(score_sheet(result) if result.has_own_scores else _lvw_sheet(result))),
        "\n".join(f"- {markdown_text(remark)}" for remark in remarks(result)),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def score_sheet(result: Result) -> tuple[list[str], list[list[str]]]:
    """A header and rows, for a suite with one score."""
    first = next(iter(result.tracks.values()))
    rows = [
        [
            name if score is track else "",
            part,
            str(score.n),
            *score.shown(careful=True),
            *(figure(cell_value(score, c, careful=True), c.format) for c in first.set_columns),
        ]
        for name, track in result.tracks.items()
        for part, score in (("all", track), *track.groups.items(), *track.per_config.items())
    ]
    titles = [column.title for column in first.set_columns]
    return ["Track", "Set", "n", first.score_title, "95%", *titles], rows


def _lvw_sheet(result: Result) -> tuple[list[str], list[list[str]]]:
    rows = [
        [
            track,
            config,
            str(score.n),
            percent(score.accuracy),
            percent_range(score.interval(careful=False)),
            percent(score.careful_accuracy),
            percent_range(score.interval(careful=True)) if result.format_version else "",
            *(figure(value, "number") for value in (score.kl_from_gold, score.brier, score.ece)),
        ]
        for track, config, score in _scores(result)
    ]
    header = "Track,Set,n,Accuracy,95% interval,Careful,95% interval,KL,Brier,ECE".split(",")  # noqa: SIM905
    return header, rows


def as_csv(result: Result) -> str:
    sheet = io.StringIO()
    writer = csv.writer(sheet, lineterminator="\n")
    names = "model format mode profile track config n accuracy kl_from_gold brier ece"
    writer.writerow([*names.split(), *["score"] * result.has_own_scores])
    for track, config, score in _scores(result):
        texts = (
            result.model.label,
            result.model.format,
            result.mode,
            result.profile,
            track,
            config,
        )
        figures = (score.accuracy, score.kl_from_gold, score.brier, score.ece)
        cells = [f"{f or 0:.4f}" for f in figures]
        if result.has_own_scores:
            own = "" if score.unscored else f"{score.share_right(careful=True):.4f}"
            cells[1:] = "", "", "", own
        writer.writerow([*map(_cell_text, texts), score.n, *cells])
    return sheet.getvalue()


def as_eval_results(result: Result) -> str:
    check_submittable(result)
    label = one_line(result.model.label).replace("'", "")
    notes = f"{result.mode}, {label}, profile {result.profile}, {result.model.backend}"
    return "".join(
        f"- dataset:\n    id: {official.DATASET}\n    task_id: {task}\n"
        f"  value: {getattr(result.tracks[track], field) or 0:.4f}\n"
        f"  date: '{created_at(result):%Y-%m-%d}'\n"
        f"  source:\n    url: {official.REPOSITORY}\n    name: lvwb {official.BENCH_VERSION}\n"
        f"  notes: {_yaml_text(notes)}\n"
        for track, field, task in _EVAL_TASKS
        if track in result.tracks
    )


EXPORTS: dict[str, tuple[str, Callable[[Result], str]]] = {
    "md": (".md", as_markdown),
    "csv": (".csv", as_csv),
    "eval-results": (".yaml", as_eval_results),
}


def submission_steps(result: Result, path: Path) -> str:
    check_submittable(result)
    if not predictions_path(path).is_file():
        raise LvwbError(
            f"A submission needs {predictions_path(path).name}, which is not beside the result.",
            "Put the two files in one folder.",
        )
    return (
        f"lvwb uploads nothing. To submit {one_line(result.model.label)}, do one of these with\n"
        f"  {path}\n  {predictions_path(path)}\n\n"
        f"1. Open a discussion at https://huggingface.co/datasets/{official.DATASET}/discussions "
        f'titled "Result: {one_line(result.model.label)}". Attach both files and state the '
        f"mode: {one_line(result.mode)}.\n"
        f"2. Or add both files to results/ at {official.REPOSITORY} by pull request.\n\n"
        "For the model's own page, propose the output of `lvwb export --eval-results` as "
        ".eval_results/lvw-bench.yaml in the model's repo.\n"
    )


def check_submittable(result: Result) -> None:
    on_official_boards = all(t.board and t.board.official for t in result.tracks.values())
    if result.has_own_scores:
        raise LvwbError(
            f"This is a run of {result.suite}, which LvW-bench does not take.",
            "`lvwb export --upstream DIR` writes a benchmark's own files, where it has any.",
        )
    if result.profile != "standard":
        reason = f"This run used the {result.profile} profile"
    elif result.data and result.data.source != "official":
        reason = f"This run used {result.data.name}"
    elif result.bench != official.BENCH or not on_official_boards:
        reason = "This run changed the items, the seed, a budget or a prompt"
    else:
        return
    raise LvwbError(
        f"{reason}, and LvW-bench takes only standard runs on the official data.",
        "Run the model with --profile standard --data official.",
    )


def remarks(result: Result) -> Iterator[str]:
    """What must be read beside the scores."""
    for name, track in result.tracks.items():
        if track.outcomes:
            reused = f" ({track.reused} reused from earlier runs)" if track.reused else ""
            yield f"{name}: {outcome_counts(track.outcomes)}{reused}"
        if track.score_title and (figures := track_figures(track)):
            yield f"{name}: {', '.join(' '.join(pair) for pair in figures)}"
    yield from caveats(result)
    yield from result.findings


def track_figures(track: TrackResult) -> list[tuple[str, str]]:
    """The board's columns, apart from the sets and groups, which have rows of their own."""
    values = [
        (column, cell_value(track, column, careful=True))
        for column in track.columns
        if not column.key.startswith(("per_config.", "groups."))
    ]
    shown = [pair for pair in values if pair[1] is not None or not track.score_title]
    return [(column.title, figure(value, column.format)) for column, value in shown]


def caveats(result: Result) -> Iterator[str]:
    yield from not_applicable_lines(result.not_applicable)
    yield from (f"Warning: {warning}" for warning in result.warnings)
    for name, track in result.tracks.items():
        yield from (f"Warning on {name}: {warning}" for warning in track.warnings)


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [[markdown_text(cell) for cell in row] for row in (header, *rows)]
    lines.insert(1, ["---"] * len(header))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def markdown_text(text: str) -> str:
    escaped = _MARKDOWN_MARKS.sub(r"\\\g<0>", one_line(text))
    return re.sub(r"^(\d+)([.)](?: |$))", r"\1\\\2", escaped)  # it would number a list


def _cell_text(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return _FORMULA_START.sub("'", one_line(text))


def _yaml_text(text: str) -> str:
    """A JSON string is YAML too, except that YAML forbids two more characters."""
    quoted = json.dumps(one_line(text), ensure_ascii=False)
    return quoted.replace("\ufffe", r"\ufffe").replace("\uffff", r"\uffff")


def _scores(result: Result) -> Iterator[tuple[str, str, Score]]:
    for name, track in result.tracks.items():
        yield name, "all", track
        for config, score in track.per_config.items():
            yield name, config, score
