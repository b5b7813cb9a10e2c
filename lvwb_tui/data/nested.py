"""Gives values inside a cell, such as `question.stem`, columns of their own."""

from dataclasses import replace
from typing import Any

from lvwb_tui.data.choices import parse_literal
from lvwb_tui.data.columns import path_of
from lvwb_tui.data.options import Options
from lvwb_tui.data.table import Table, column_key

_STEM, _CHOICES = "question.stem", "question.choices"  # as in ARC and CommonsenseQA


def add_nested_columns(table: Table, options: Options) -> None:
    """Add the nested names that `--columns` gives, and those of a question with a stem."""
    table.positions = table.positions or list(table.columns)
    for _, name in options.columns:
        if column_key(name) not in table.columns:
            for part in name.split("+"):
                _add(table, part.strip())
    named = {column_key(name) for _, name in options.columns}
    cells = [cell for row in table.rows if (cell := row.cells.get("question"))]
    texts = (cell for cell in cells if not isinstance(cell, dict) and _inside(cell, "stem") is None)
    if "question" not in named and not any(texts) and any(_inside(c, "stem") for c in cells):
        _add(table, _STEM)
        _add(table, _CHOICES)
        del table.columns["question"]


def _add(table: Table, name: str) -> None:
    key, path = column_key(name), path_of(name)
    if key in table.columns or len(path) < 2 or column_key(path[0]) not in table.columns:
        return
    values = [row.cells.get(column_key(path[0])) for row in table.rows]
    for step in path[1:]:
        values = [_inside(value, step) for value in values]
    if any(value is not None for value in values):
        table.columns[key] = name
        rows = zip(table.rows, values, strict=True)
        table.rows = [replace(row, cells={**row.cells, key: value}) for row, value in rows]


def _inside(value: Any, step: str) -> Any:
    """Return a member of an object, an entry of a list, or that member of each entry."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        value = parse_literal(value.strip())  # a CSV file holds it as text
    if isinstance(value, dict):
        alike = (v for name, v in value.items() if column_key(str(name)) == column_key(step))
        return value[step] if step in value else next(alike, None)
    if not isinstance(value, list):
        return None
    if step.removeprefix("-").isdecimal() and len(step) < 10:
        return value[int(step)] if -len(value) <= int(step) < len(value) else None
    members = [_inside(entry, step) if isinstance(entry, dict) else None for entry in value]
    return members if any(member is not None for member in members) else None
