"""The arguments of the workspace's tools, as JSON schemas."""

from collections.abc import Mapping, Sequence

from lvwb_tui.suites.steps import TEXT, Forms, Schema, object_of

Columns = Mapping[str, Sequence[str]]  # by table


def _list(item: Schema, most: int) -> Schema:
    return {"type": "array", "items": item, "minItems": 1, "maxItems": most}


_CELL: Schema = {"type": ["string", "number", "boolean", "null"]}
ARGUMENTS: dict[str, dict[str, Schema]] = {
    "table_read": {
        "table": TEXT,
        "query": {"type": ["string", "null"]},
        "limit": {"type": ["integer", "null"], "minimum": 1, "maximum": 50},
    },
    "table_create": {"table": TEXT, "columns": _list(TEXT, 12)},
    "table_add": {"table": TEXT, "rows": _list(object_of({}), 20)},
    "table_update": {"table": TEXT, "row": {"type": "integer"}, "values": object_of({})},
    "note_read": {"title": TEXT},
    "note_write": {"title": TEXT, "text": TEXT, "mode": {"enum": ["replace", "append"]}},
    "search": {"query": TEXT},
    "task_add": {"to": TEXT, "title": TEXT, "details": TEXT},
    "web_fetch": {"url": TEXT},
    "ask": {"question": TEXT},
    "remember": {"fact": TEXT},
    "follow_up": {"minutes": {"type": "integer", "minimum": 5, "maximum": 10080}, "note": TEXT},
    "finish": {"summary": TEXT},
}


def forms_of(tools: Sequence[str], columns: Columns) -> Forms:
    return {tool: _forms(tool, columns) for tool in tools}


def _forms(tool: str, columns: Columns) -> dict[str, Schema]:
    """Return the schema of a tool's arguments: one for each table, if the tool writes cells."""
    if tool not in ("table_add", "table_update") or not columns:
        return {"": object_of(ARGUMENTS[tool])}
    forms = {}
    for table in sorted(columns):
        cells = object_of(dict.fromkeys(columns[table], _CELL))
        own = {"rows": _list(cells, 20)} if tool == "table_add" else {"values": cells}
        forms[table] = object_of(ARGUMENTS[tool] | {"table": {"const": table}} | own)
    return forms
