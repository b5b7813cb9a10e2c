"""Writes a result as Markdown, CSV or the Hub's evaluation YAML, and says how to submit it."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from lvwb_tui import official, paths
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import listed, one_line
from lvwb_tui.metrics import CAREFUL, DECISION_COLUMNS, ORIGINAL, Metric
from lvwb_tui.records import Result, Score
from lvwb_tui.store.results import created_at, load_predictions, predictions_path, save_run
from lvwb_tui.store.tables import ScoreColumns, Table, remarks, run_table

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
    notes = remarks(result, with_figures=not _in_lvw_bench_terms(result))
    blocks = [
        f"# {markdown_text(result.title)}",
        markdown_text(
            f"{result.mode}, profile {result.profile}{data}, {created_at(result):%Y-%m-%d}"
        ),
        markdown_table(*_markdown_scores(result)),
        "\n".join(f"- {markdown_text(remark)}" for remark in notes),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _markdown_scores(result: Result) -> Table:
    if not _in_lvw_bench_terms(result):
        return run_table(result)
    columns = ScoreColumns((ORIGINAL, CAREFUL), DECISION_COLUMNS, every_interval=True)
    header, rows = run_table(result, columns, repeat_track=True)
    renamed = {ORIGINAL.title: "Accuracy", "95%": "95% interval"}
    return [renamed.get(title, title) for title in header], rows


def _in_lvw_bench_terms(result: Result) -> bool:
    """Tell whether the run has the score that LvW-bench's layouts and its table are made for."""
    return all(ORIGINAL.name in (m.name for m in t.metrics) for t in result.tracks.values())


def as_csv(result: Result) -> str:
    sheet = io.StringIO()
    writer = csv.writer(sheet, lineterminator="\n")
    figures = ["accuracy", "kl_from_gold", "brier", "ece"]
    figures += [] if _in_lvw_bench_terms(result) else ["score"]
    figures += ["careful_accuracy", "low", "high"]
    writer.writerow(
        ["model", "format", "mode", "profile", "track", "config", "n", *figures, "name"]
    )
    about = result.model.label, result.model.format, result.mode, result.profile
    for name, track in result.tracks.items():
        for config, score in (("all", track), *track.per_config.items()):
            values = _csv_figures(score, track.metric)
            cells = ["" if values[key] is None else f"{values[key]:.4f}" for key in figures]
            labels = map(_cell_text, (*about, name, config))
            writer.writerow([*labels, score.n, *cells, _cell_text(result.name)])
    return sheet.getvalue()


def _csv_figures(score: Score, metric: Metric) -> dict[str, float | None]:
    """Return a row's figures, with None for those that do not apply. The interval is `metric`'s."""
    value = score.value(metric)
    low, high = (None, None) if value is None else score.interval(metric)
    plain = {key: getattr(score, key) for key in ("kl_from_gold", "brier", "ece", CAREFUL.key)}
    accuracy = score.accuracy if metric.is_share else None
    return plain | {"accuracy": accuracy, "score": value, "low": low, "high": high}


def as_eval_results(result: Result) -> str:
    check_submittable(result := _official_part(result))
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
    check_submittable(part := _official_part(result))
    if not predictions_path(path).is_file():
        raise LvwbError(
            f"A submission needs {predictions_path(path).name}, which is not beside the result.",
            "Put the two files in one folder.",
        )
    copied = ""
    if extra := [name for name in result.tracks if name not in part.tracks]:
        lines = [line for line in load_predictions(path) if line.track in part.tracks]
        path = save_run(part, lines, paths.home() / "submissions")
        copied = (
            f"LvW-bench cannot read {listed(extra)}, so the files below are copies without it.\n"
        )
    return (
        f"{copied}lvwb uploads nothing. "
        f"To submit {one_line(result.model.label)}, do one of these with\n"
        f"  {path}\n  {predictions_path(path)}\n\n"
        f"1. Open a discussion at https://huggingface.co/datasets/{official.DATASET}/discussions "
        f'titled "Result: {one_line(result.model.label)}". Attach both files and state the '
        f"mode: {one_line(result.mode)}.\n"
        f"2. Or add both files to results/ at {official.REPOSITORY} by pull request.\n\n"
        "For the model's own page, propose the output of `lvwb export --eval-results` as "
        ".eval_results/lvw-bench.yaml in the model's repo.\n"
    )


def _official_part(result: Result) -> Result:
    """Leave out the tracks that `--calibrate` and `--budgets` add, which upstream cannot read."""
    tracks = {name: track for name, track in result.tracks.items() if name in official.TRACKS}
    if len(tracks) in (0, len(result.tracks)):
        return result
    return replace(result, bench=official.BENCH, tracks=tracks, findings=())


def check_submittable(result: Result) -> None:
    on_official_boards = all(t.board and t.board.official for t in result.tracks.values())
    if not _in_lvw_bench_terms(result):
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


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [[markdown_text(cell) for cell in row] for row in (header, *rows)]
    lines.insert(1, ["---"] * len(header))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def markdown_text(text: str) -> str:
    escaped = _MARKDOWN_MARKS.sub(r"\\\g<0>", one_line(text))
    return re.sub(r"^(\d+)([.)](?: |$))", r"\1\\\2", escaped)  # it would number a list


def _cell_text(text: str) -> str:
    """Escape a cell that a spreadsheet would run as a formula."""
    return _FORMULA_START.sub("'", one_line(text))


def _yaml_text(text: str) -> str:
    """Quote text as JSON does, and escape the two more characters that YAML forbids."""
    quoted = json.dumps(one_line(text), ensure_ascii=False)
    return quoted.replace("\ufffe", r"\ufffe").replace("\uffff", r"\uffff")
