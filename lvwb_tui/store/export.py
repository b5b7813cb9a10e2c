"""Writes a result as Markdown, CSV or the Hub's evaluation YAML, and says how to submit it."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from lvwb_tui import official
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import (
    one_line,
)
from lvwb_tui.metrics import CAREFUL, DECISION_COLUMNS, ORIGINAL
from lvwb_tui.records import Result
from lvwb_tui.store.results import created_at, predictions_path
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
    names = "model format mode profile track config n accuracy kl_from_gold brier ece"
    plain = _in_lvw_bench_terms(result)
    writer.writerow(names.split() if plain else [*names.split(), "score"])
    about = result.model.label, result.model.format, result.mode, result.profile
    for name, track in result.tracks.items():
        for config, score in (("all", track), *track.per_config.items()):
            lvw = [score.accuracy, score.kl_from_gold or 0, score.brier or 0, score.ece or 0]
            own = [score.accuracy, None, None, None, score.value(track.metric)]
            cells = ["" if f is None else f"{f:.4f}" for f in (lvw if plain else own)]
            writer.writerow([*map(_cell_text, (*about, name, config)), score.n, *cells])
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
