"""Plots about notes and memory."""

from lvwb_tui.suites.workspace.generator.stage import ONLY, Plot, Stage

_DAYS = ("Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")
_TITLES = ("Next week", "Stocktake", "Reminders", "Wish list")


def _write(s: Stage) -> None:
    title, names = s.draw.pick(_TITLES), [row[s.key] for row in s.spare[:3]]
    s.tell(
        "Writes a new note.", f"[Write|Make] a note titled '{title}' that lists {', '.join(names)}."
    )
    s.do("note_write", title=title, text=", ".join(names), mode="replace")
    s.expect("note", title=title, contains=names)


def _extend(s: Stage) -> None:
    title, (old, new) = s.draw.pick(_TITLES), (row[s.key] for row in s.spare[:2])
    s.setup["notes"] = [{"title": title, "body": old}]
    s.tell(
        "Extends a note, and keeps its text.", f"[Add|Put] {new} at the end of the note '{title}'."
    )
    s.offer("note_read")
    s.do("note_write", title=title, text=f"\n{new}", mode="append")
    s.expect("note", title=title, contains=[old, new])


def _find(s: Stage) -> None:
    titles, rows = s.draw.sample(_TITLES, 3), s.spare[:3]
    s.setup["notes"] = [
        {"title": title, "body": f"The paperwork for {row[s.key]} is in drawer {row[s.amount]}."}
        for title, row in zip(titles, rows, strict=True)
    ]
    row = s.draw.pick(rows)
    s.tell(
        "Finds a fact in the notes.", f"A note says which drawer is for {row[s.key]}. Which? {ONLY}"
    )
    s.offer("note_read")
    s.do("search", query=row[s.key])
    s.answer(row, s.amount, rows)
    s.expect("unchanged", note=titles[rows.index(row)])


def _keep(s: Stage) -> None:
    day = s.draw.pick(_DAYS)
    s.tell("Keeps a fact.", f"[For the future|From now on], keep in mind that we close on {day}.")
    s.offer("note_write")
    s.do("remember", fact=f"We close on {day}.")
    s.expect("memory", agent=s.agent, contains=day)


def _recall(s: Stage) -> None:
    row = s.spare[0]
    texts = (
        f"The usual number of {s.amount} is {row[s.amount]}.",
        f"We close on {s.draw.pick(_DAYS)}.",
    )
    s.setup["memories"] = [{"agent": s.agent, "text": text} for text in s.draw.shuffled(texts)]
    s.tell(
        "Uses a fact from its memory.",
        f"Add '{row[s.key]}' to {s.table} as {s.first}, with the usual number of {s.amount}.",
    )
    s.do("table_add", table=s.table, rows=[row])
    s.expect_row(row)
    s.expect("rows", table=s.table, count=len(s.rows) + 1)


PLOTS: dict[str, tuple[Plot, ...]] = {"notes": (_write, _extend, _find), "memory": (_keep, _recall)}
