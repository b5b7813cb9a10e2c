"""The state of a workspace. It lives in memory, and nothing in it reaches the outside."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

START = datetime(2026, 6, 1, 9, tzinfo=UTC)


@dataclass(kw_only=True)
class Row:
    id: int
    sheet_id: int
    data: dict[str, Any]
    version: int = 1
    updated_by: str
    updated_at: str
    deleted: int = 0


@dataclass
class Table:
    id: int
    columns: list[str]
    rows: list[Row] = field(default_factory=list)
    version: int = 1


@dataclass(kw_only=True)
class Note:
    id: int
    title: str
    body: str
    version: int
    updated_by: str
    updated_at: str


@dataclass(frozen=True)
class Task:
    to: str
    title: str
    details: str


@dataclass
class World:
    tables: dict[str, Table] = field(default_factory=dict)
    notes: dict[str, Note] = field(default_factory=dict)
    tasks: list[Task] = field(default_factory=list)
    memories: list[tuple[str, str]] = field(default_factory=list)  # agent and text
    follow_ups: list[tuple[int, str]] = field(default_factory=list)  # minutes and note
    approvals: list[str] = field(default_factory=list)  # the tools for which one was requested
    runs: int = 0
    writes: int = 0  # the clock moves a second with each

    def create_table(self, name: str, columns: list[str]) -> Table:
        self.tables[name] = Table(len(self.tables) + 1, list(columns))
        return self.tables[name]

    def add_rows(self, table: Table, rows: list[dict[str, Any]], by: str) -> list[int]:
        first = sum(len(other.rows) for other in self.tables.values()) + 1
        for number, cells in enumerate(rows, first):
            data = {c: "" if cells.get(c) is None else cells[c] for c in table.columns}
            table.rows.append(
                Row(id=number, sheet_id=table.id, data=data, updated_by=by, updated_at=self._tick())
            )
        if rows:
            table.version += 1
        return list(range(first, first + len(rows)))

    def update_row(self, table: Table, row: Row, cells: dict[str, Any], by: str) -> None:
        row.data |= {column: value for column, value in cells.items() if value is not None}
        row.version, row.updated_by, row.updated_at = row.version + 1, by, self._tick()
        table.version += 1

    def write_note(self, title: str, text: str, by: str, *, append: bool = False) -> Note:
        old = self.notes.get(title)
        self.notes[title] = Note(
            id=old.id if old else len(self.notes) + 1,
            title=title,
            body=old.body + text if old and append else text,
            version=old.version + 1 if old else 1,
            updated_by=by,
            updated_at=self._tick(),
        )
        return self.notes[title]

    def _tick(self) -> str:
        self.writes += 1
        return f"{START + timedelta(seconds=self.writes):%Y-%m-%dT%H:%M:%SZ}"
