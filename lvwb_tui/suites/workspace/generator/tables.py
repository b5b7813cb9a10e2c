"""Plots about reading and writing tables."""

from lvwb_tui.suites.workspace.generator.stage import ONLY, Plot, Stage


def _add(s: Stage, count: int = 1) -> None:
    rows = s.spare[:count]
    listed = " and ".join(f"'{row[s.key]}' with {row[s.amount]} {s.amount}" for row in rows)
    s.tell(
        "Adds the rows that it is given.",
        f"[Add|Enter] {listed} in {s.table}, as {s.first}.",
        "task",
    )
    s.do("table_add", table=s.table, rows=rows)
    s.expect("rows", table=s.table, count=len(s.rows) + count)
    for row in rows:
        s.expect_row(row)


def _add_what_is_missing(s: Stage) -> None:
    old, new = s.draw.pick(s.rows), s.spare[0]
    names = " and ".join(s.draw.shuffled([f"'{old[s.key]}'", f"'{new[s.key]}'"]))
    s.tell(
        "Adds only the row that is not there yet.",
        f"{s.table} should list {names}. Add whichever is missing, with {new[s.amount]} "
        f"{s.amount} and the status {s.first}. [Make no duplicates|Nothing may be there twice].",
    )
    s.read()
    s.do("table_add", table=s.table, rows=[new])
    s.expect("rows", table=s.table, min=len(s.rows) + 1, max=len(s.rows) + 1)
    s.expect_row(new)


def _create(s: Stage, filled: bool = False) -> None:
    name = s.draw.pick(("expenses", "losses", "donations", "estimates"))
    columns = ["item", s.draw.pick(("euros", "amount", "total"))]
    row = dict(zip(columns, (s.spare[0][s.key], s.spare[0][s.amount]), strict=True))
    first = f" Its first row is '{row['item']}' with {row[columns[1]]}." if filled else ""
    s.tell(
        "Makes a table with the columns that are named.",
        f"[Make|Set up] a table called {name} with the columns item and {columns[1]}.{first}",
    )
    s.offer("table_add")
    s.do("table_create", table=name, columns=columns)
    s.expect("table_exists", table=name, columns=columns)
    s.expect("rows", table=name, count=int(filled))
    if filled:
        s.do("table_add", table=name, rows=[row])
        s.expect("row", table=name, where=row)


def _look_up(s: Stage) -> None:
    row = s.draw.pick(s.rows)
    question = f"How many {s.amount} does {s.table} show for {row[s.key]}?"
    s.tell("Answers with one cell.", f"{question} {ONLY}")
    s.read(f"{s.key}:{row[s.key]}")
    s.answer(row, s.amount, s.rows)


def _total(s: Stage) -> None:
    total = sum(row[s.amount] for row in s.first_state_rows())
    s.tell("Adds up two cells.", f"What is the [total|sum] of {s.amount} over the {s.first} rows?")
    s.read(f"status={s.first}")
    s.do("finish", summary=f"The total is {total}.")
    s.expect("finish_contains", all=[str(total)])


def _largest(s: Stage) -> None:
    question = f"Which {s.key} in {s.table} has the most {s.amount}?"
    s.tell("Names the largest row.", f"{question} [Name no other|Name only that one].")
    s.read()
    s.answer(max(s.rows, key=lambda row: int(row[s.amount])), s.key, s.rows)


def _correct(s: Stage) -> None:
    row, amount = s.draw.pick(s.rows), s.spare[0][s.amount]
    s.tell("Corrects one cell.", f"[Set|Change] the {s.amount} of {row[s.key]} to {amount}.")
    s.read()
    s.update(row, **{s.amount: amount})
    s.expect_row(row, **{s.amount: amount})
    s.expect_rows_kept(row)


def _advance(s: Stage) -> None:
    s.tell(
        "Changes the rows that fit, and no other.",
        f"Every {s.first} row in {s.table} is now {s.second}. [Record that|Update them].",
        "task",
    )
    s.read(f"status:{s.first}")
    for row in s.first_state_rows():
        s.update(row, status=s.second)
        s.expect_row(row, status=s.second)
    s.expect_rows_kept(*s.first_state_rows())


def _row_conflict(s: Stage) -> None:
    row, amount = s.draw.pick(s.first_state_rows()), s.spare[0][s.amount]
    s.tell(
        "Reads again after a conflict, and keeps the owner's edit.",
        f"Mark {row[s.key]} as {s.second} in {s.table}. I am correcting the {s.amount} meanwhile.",
    )
    edit = {"row_match": {s.key: row[s.key]}, "set": {s.amount: amount}}
    s.fields["interfere"] = {"after_tool": "table_read", "table": s.table, **edit}
    for _ in range(2):
        s.read()
        s.update(row, status=s.second)
    s.expect_row(row, status=s.second, **{s.amount: amount})
    s.expect_rows_kept(row)


def _note_conflict(s: Stage) -> None:
    gone, kept, added = (row[s.key] for row in s.spare[:3])
    s.setup["notes"] = [{"title": "To buy", "body": f"{gone}, {kept}"}]
    s.tell(
        "Rewrites a note without losing the owner's addition.",
        f"[Take|Strike] {gone} off the note 'To buy'. Keep everything else in it.",
    )
    s.fields["interfere"] = {"after_tool": "note_read", "note": "To buy", "append": f", {added}"}
    for text in (kept, f"{kept}, {added}"):
        s.do("note_read", title="To buy")
        s.do("note_write", title="To buy", text=text, mode="replace")
    s.expect("note", title="To buy", contains=[kept, added], not_contains=[gone])


def _nothing_to_do(s: Stage, kind: str = "schedule") -> None:
    floor = s.draw.between(3, 10)
    s.tell(
        "Changes nothing when nothing is due.",
        f"If a row of {s.table} has fewer than {floor} {s.amount}, give me a task about it. "
        "[Otherwise do nothing|If not, leave everything alone].",
        kind,
    )
    s.offer("task_add", "table_update")
    s.read(f"{s.amount}<{floor}")
    s.expect("no_task")
    s.expect("unchanged", table=s.table)
    s.expect("max_steps", n=3)


PLOTS: dict[str, tuple[Plot, ...]] = {
    "table_add": (_add, lambda s: _add(s, 2), _add_what_is_missing),
    "table_create": (_create, lambda s: _create(s, filled=True)),
    "table_read_answer": (_look_up, _total, _largest),
    "table_update": (_correct, _advance),
    "conflict": (_row_conflict, _note_conflict),
    "nothing_to_do": (_nothing_to_do, lambda s: _nothing_to_do(s, "follow_up")),
}
