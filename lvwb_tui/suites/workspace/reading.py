"""Extracts the text of saved pages, and searches a workspace's rows, notes and tasks."""

import sqlite3
from contextlib import closing
from html.parser import HTMLParser

from lvwb_tui.suites.workspace.world import World

LONGEST_PAGE = 2400
_SEARCH = (
    "SELECT kind, ref, title, snippet(found, 3, '', '', '...', 24) "
    "FROM found WHERE found MATCH ? ORDER BY rank LIMIT 20"
)


class _PageParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.title, self.parts = "", list[str]()
        self._open: list[str] = []

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in ("script", "style", "nav", "footer", "title"):
            self._open.append(tag)

    def handle_endtag(self, tag: str) -> None:
        if tag in self._open:
            self._open.remove(tag)

    def handle_data(self, data: str) -> None:
        if set(self._open) <= {"title"}:
            self.parts.append(data)
            self.title += data if self._open else ""


def title_and_text(html: str) -> tuple[str, str]:
    page = _PageParser()
    page.feed(html)
    page.close()
    return " ".join(page.title.split()), " ".join(" ".join(page.parts).split())[:LONGEST_PAGE]


def search(world: World, query: str) -> list[dict[str, str]] | None:
    """Return up to 20 full-text matches, or None if SQLite's FTS5 rejects the query."""
    entries = [
        ("row", row.id, name, " ".join(map(str, row.data.values())))
        for name, table in world.tables.items()
        for row in table.rows
    ]
    entries += [("note", note.id, note.title, note.body) for note in world.notes.values()]
    entries += [("task", n, task.title, task.details) for n, task in enumerate(world.tasks, 1)]
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(
            "CREATE VIRTUAL TABLE found USING fts5(kind UNINDEXED, ref UNINDEXED, title, body)"
        )
        db.executemany("INSERT INTO found VALUES (?, CAST(? AS TEXT), ?, ?)", entries)
        try:
            hits = db.execute(_SEARCH, [query]).fetchall()
        except sqlite3.OperationalError:
            return None
    return [dict(zip(("kind", "ref", "title", "snippet"), hit, strict=True)) for hit in hits]
