"""Reads `--data` as a table, and finds its text column and its label column."""

from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

from lvwb_tui.data.columns import Roles, find_roles, is_usual_name
from lvwb_tui.data.hub_layout import find_layout, read_split
from lvwb_tui.data.hub_media import fetch_media
from lvwb_tui.data.media import kind_of
from lvwb_tui.data.options import Options, parse_options
from lvwb_tui.data.sources import HubDataset, LocalData, resolve_data
from lvwb_tui.data.table import Row, Table, quoted
from lvwb_tui.data.table_files import read_table
from lvwb_tui.errors import LvwbError, check_choice
from lvwb_tui.files import collected_notices, existing_path
from lvwb_tui.plan import Plan
from lvwb_tui.progress import Progress
from lvwb_tui.records import DataRecord
from lvwb_tui.suites.classify.classes import MAX_CLASSES, Class, label_key

# Where a table has several, the earliest name wins.
_LABELS = (
    *("labeltext", "labelname", "label", "labels", "class", "classname", "intent"),
    *("sentiment", "category", "topic", "emotion", "tag"),
)
_TEXTS = (
    *("text", "sentence", "review", "message", "utterance", "tweet", "comment", "content"),
    *("body", "ticket", "document", "description", "headline", "sms", "email"),
)
_FEWEST_ROWS_A_CLASS = 4  # on average, for a column whose name does not say that it holds classes
_MOST_ADVISED_BYTES = 16 * 2**20  # advice reads a file a second time
_EXPECTED = "a file or a Hub dataset with a text column and a label column"


@dataclass(frozen=True)
class Source:
    """The rows to ask in `table`, and those that may serve as examples in `train`."""

    table: Table
    train: list[Row]
    roles: Roles
    options: Options
    record: DataRecord
    pinned: str


def reading_options(plan: Plan) -> Options:
    options = parse_options(plan.columns, plan.data_options, labelled=True)
    return replace(options, sufficient=(*_TEXTS, *_LABELS))


def open_source(plan: Plan, progress: Progress) -> Source:
    if plan.data in ("", "auto"):
        raise LvwbError("The classify suite has no data of its own.", f"Give --data {_EXPECTED}.")
    source: LocalData | HubDataset = resolve_data(plan.data, {}, _EXPECTED, any_hub_id=True)
    options, train = reading_options(plan), []
    roles_of = partial(_roles, options=options, needs_text=not plan.prompt_template)
    if isinstance(source, HubDataset):
        snapshot = source.snapshot(progress)
        layout = find_layout(snapshot, options.config)
        table = read_split(snapshot, layout, options.split, options)
        fetch_media(snapshot, table, options)
        if plan.shots and table.facts["split"] != "train" and "train" in layout.splits:
            examples = read_split(snapshot, layout, "train", options)
            fetch_media(snapshot, examples, options)
            train = [replace(row, folder=row.folder or examples.folder) for row in examples.rows]
        record = DataRecord(source="hub", name=snapshot.repo, revision=snapshot.commit)
        return Source(table, train, roles_of(table), options, record, snapshot.pinned)
    if source.path.is_dir() or options.config:
        problem = "is a folder" if source.path.is_dir() else "is a file, so it has no configs"
        raise LvwbError(f"{source.path} {problem}.", f"Give --data {_EXPECTED}.")
    table, train = _split(_read(source.path, options), options)
    return Source(table, train, roles_of(table), options, source.record, source.pinned)


def advice(plan: Plan) -> str:
    """Say that a file looks like texts with their classes, if it does."""
    if not (path := existing_path(plan.data)) or not path.is_file():
        return ""
    if path.stat().st_size > _MOST_ADVISED_BYTES:
        return ""
    try:
        with collected_notices():
            options = reading_options(plan)
            table = _read(path, options)
        roles, usual = _roles(table, options), find_roles(table, options, complete=False)
        (column,) = roles["answer"]
        keys = set(map(label_key, filter(None, {row.text(column) for row in table.rows})))
    except LvwbError:
        return ""
    is_quiz = "choices" in usual or keys <= set("abcdefghij")  # the options stand in the questions
    # Under these two names a file is small sooner than it is something else.
    most = len(table.rows) - 1 if roles["question"] == ["text"] else len(table.rows) // 2
    if column in _LABELS:
        is_quiz |= usual.get("answer", [column])[0] not in _LABELS
    elif not is_usual_name(column):  # the user named it, or it is the only one beside the texts
        most = len(table.rows) // _FEWEST_ROWS_A_CLASS
        is_quiz |= keys <= {"yes", "no"} or any(Class(key, key).is_code for key in keys)
    else:
        return ""
    if is_quiz or not 2 <= len(keys) <= min(most, MAX_CLASSES):
        return ""
    return (
        f"{table.name} looks like texts in {len(keys)} classes. Use --suite classify, which shows "
        "the model the classes: without them it can hardly score."
    )


def _read(path: Path, options: Options) -> Table:
    status = path.stat()
    return _read_file(path.absolute(), options, (status.st_mtime_ns, status.st_size, status.st_ino))


@lru_cache(maxsize=1)  # set-up counts the rows again after every change
def _read_file(path: Path, options: Options, version: tuple[int, ...]) -> Table:
    table = read_table(path, options)
    named = _with_columns(table, options)
    # The reader finds the header and doubts a shifted cell by the columns that it is told of.
    return read_table(path, named) if named != options and "delimiter" in table.facts else table


def _with_columns(table: Table, options: Options) -> Options:
    """Name the text and the label column, where this suite would choose others than is usual."""
    usual, named = find_roles(table, options, complete=False), dict(options.columns)
    taken = {key for role in named for key in usual.get(role, ())}
    free = [key for key in table.columns if key not in taken]
    found = {
        role: usual.get(role, [])
        if role in named
        else [key for key in names if key in free][:1] or usual.get(role, [])
        for role, names in (("question", _TEXTS), ("answer", _LABELS))
    }
    if len(table.columns) == 2 and any(found.values()):  # the other one needs no known name
        other = [key for key in table.columns if [key] not in found.values()]
        found = {role: keys or other for role, keys in found.items()}
    changed = [(role, keys) for role, keys in found.items() if keys != usual.get(role, [])]
    added = ((role, table.columns[keys[0]]) for role, keys in changed if keys)
    return replace(options, columns=(*options.columns, *added))


def _roles(table: Table, options: Options, *, needs_text: bool = True) -> Roles:
    roles = find_roles(table, _with_columns(table, options), complete=False)
    if not needs_text:  # a template may use any column
        used = {key for keys in roles.values() for key in keys}
        roles.setdefault("question", [key for key in table.columns if key not in used])
    if options.media != "ignore" and "question" not in roles and _has_media(table, roles):
        roles["question"] = []
    lacking = [
        name for name, role in (("text", "question"), ("label", "answer")) if role not in roles
    ]
    if lacking:
        names = ", ".join(quoted(name) for name in list(table.columns.values())[:30]) or "none"
        raise LvwbError(
            f"{table.name} has no {' or '.join(lacking)} column that lvwb knows. "
            f"Its columns: {names}.",
            f"Give --columns {','.join(f'{name}=NAME' for name in lacking)}, or add a header row.",
        )
    if len(roles["answer"]) > 1:
        raise LvwbError("--columns names several label columns.", "Name one.")
    return {role: roles[role] for role in ("question", "answer", "set", "id") if role in roles}


def _has_media(table: Table, roles: Roles) -> bool:
    free = table.columns.keys() - {key for keys in roles.values() for key in keys}
    return any(kind_of(key, row.cells.get(key)) for row in table.rows for key in free)


def _split(table: Table, options: Options) -> tuple[Table, list[Row]]:
    """Keep the rows of the wanted split, if a `split` column tells them apart, and return train."""
    splits: dict[str, list[Row]] = {}
    for row in table.rows:
        splits.setdefault(row.text("split").lower(), []).append(row)
    wanted = options.split.lower() or "test"
    if options.split:
        check_choice(f"split in {table.name}", wanted, list(filter(None, splits)) or ["none"])
    if wanted not in splits or len(splits) == 1:
        return table, []
    notice = (
        f"Only the {wanted} split is asked: {len(splits[wanted]):,} of {len(table.rows):,} rows. "
        "--data-options split=NAME takes another."
    )
    facts, notices = table.facts | {"split": wanted}, [*table.notices, notice]
    train = [] if wanted == "train" else splits.get("train", [])
    return replace(table, rows=splits[wanted], facts=facts, notices=notices), train
