"""Reads JSON and JSON Lines as a table, in the shapes that people and data frames write."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from lvwb_tui.data.columns import header_strength
from lvwb_tui.data.options import Options
from lvwb_tui.data.table import Table, check_row_count, column_key, quoted, too_deep
from lvwb_tui.errors import LvwbError

_BETWEEN = re.compile(r"(?:[\s,\ufeff\x1a\x1e]++|(?://|#)[^\n]*+)*+")
_POWERSHELL_LIST = ("value", "Count")
_COMMENT = r"//[^\n]*+|/\*.*?(?:\*/|\Z)"
_COMMENT_OR_LAST_COMMA = re.compile(
    rf'("(?:[^"\\]++|\\.)*+"?)|{_COMMENT}|,(?=(?:\s++|(?>{_COMMENT}))*+[\]}}])', re.DOTALL
)
Records = list[tuple[str, Any]]


def looks_like_json(text: str) -> bool:
    """Tell whether the text starts as JSON does. A CSV title such as `[Draft] Quiz` does not."""
    start = _skip(text, 0)
    return bool(re.match(r'\{\s*(["\'}/]|\w+\s*:)|\[\s*[\[{\]/]', text[start : start + 4096]))


def read_json_table(table: Table, text: str, options: Options) -> None:
    try:
        values = list(_values(text, table.name, options))
    except _NotJson:
        values = list(_values(_COMMENT_OR_LAST_COMMA.sub(_blanked, text), table.name, options))
    several = len(values) > 1
    table.facts["format"] = "JSON Lines" if several else "JSON"
    records: Records = []
    for line, value in values:
        if several and isinstance(value, dict):
            records.append((f"Line {line}", value))
        else:
            rows = _rows(value, options)
            records += [(f"Row {n}", row) for n, row in enumerate(rows, start=len(records) + 1)]
    check_row_count(table.name, len(records))
    for place, record in records:
        if record is not None and not isinstance(record, dict):
            raise LvwbError(
                f"{place} of {table.name} is not a JSON object.",
                'Write each row like {"question": "…", "answer": "…"}.',
            )
    table.add_records((place, record) for place, record in records if record)


def _skip(text: str, start: int) -> int:
    between = _BETWEEN.match(text, start)
    return between.end() if between else start


def _blanked(match: re.Match[str]) -> str:
    """Replace a comment or a trailing comma with spaces, so that errors keep their positions.

    The JSON5 parsers would read LaTeX such as `\\sqrt` as `sqrt`, where `json` refuses it.
    """
    return match[1] or re.sub(".", " ", match[0])


class _NotJson(LvwbError):
    pass


class _RepeatedKey(Exception):
    pass


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) < len(pairs):
        for key, given in pairs:
            if given is not value[key] and given != value[key]:
                raise _RepeatedKey(key)
    return value


def _values(text: str, name: str, options: Options) -> Iterator[tuple[int, Any]]:
    """Yield each top-level JSON value with the number of its first line."""
    rows = 0

    @lru_cache(maxsize=256)
    def is_row(keys: tuple[str, ...]) -> bool:
        return _is_row(dict.fromkeys(keys), options)

    def counted_object(pairs: list[tuple[str, Any]]) -> Any:
        """Build an object and count it, so that too long an array is refused before its end."""
        nonlocal rows
        value = _object(pairs)
        check_row_count(name, rows := rows + is_row(keys := tuple(value)))
        return value["value"] if keys == _POWERSHELL_LIST else value

    decoder = json.JSONDecoder(strict=False, object_pairs_hook=counted_object)
    line, counted_to, end, count = 1, 0, 0, 0
    while (start := _skip(text, end)) < len(text):
        line, counted_to = line + text.count("\n", counted_to, start), start
        place = f"Line {line} of {name}"
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise _NotJson(
                f"Line {error.lineno} of {name} is not valid JSON at column {error.colno}: "
                f"{error.msg.removesuffix(' at').lower()}.",
                "Repair it. JSON has double quotes, and a comma between entries.",
            ) from None
        except _RepeatedKey as error:
            cause = f"{place} starts JSON that gives {quoted(error.args[0])} two values."
            raise LvwbError(cause, "Delete one of them.") from None
        except ValueError:
            raise LvwbError(f"{place} has too long a number.", "Put it in quotes.") from None
        except RecursionError:
            raise too_deep(place) from None
        check_row_count(name, count := count + 1)
        yield line, value


def _rows(value: Any, options: Options) -> list[Any]:
    """Find the rows in a JSON value, whichever of the usual shapes it has."""
    if _is_chat(value) or (_list_of(value, list) and _is_chat(value[0])):  # bare messages
        return [{"messages": chat} for chat in ([value] if _is_chat(value) else value)]
    if isinstance(value, list) and value and all(isinstance(row, list) for row in value):
        return _under_header(value[0], value[1:])
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    members = list(value.values())
    if any(map(_is_chat, members)):  # one row, whose messages are no rows
        return [value]
    if isinstance(value.get("columns"), list) and _list_of(value.get("data"), list):
        return _under_header(value["columns"], value["data"])
    if header_strength([column_key(key) for key in value], options):
        return _from_columns(value) or [value]
    lists = {key: rows for key, rows in value.items() if _list_of(rows, dict)}
    if len(lists) > 1:
        lists = {k: v for k, v in lists.items() if _is_row(v[0], options)} or lists
    if len(lists) > 1:  # {"train": […], "test": […]}, or a list for each topic
        column = "split" if {"test", "train"} & set(lists) else "set"
        return [{column: key} | row for key, rows in lists.items() for row in rows]
    if lists:
        return list(*lists.values())
    if members and all(_is_row(member, options) for member in members):
        return [{"id": key} | row for key, row in value.items()]
    inner = [member for member in members if isinstance(member, dict)]
    if len(inner) == 1 and any(_list_of(rows, dict) for rows in inner[0].values()):
        return _rows(inner[0], options)
    return [value]


def _is_row(value: Any, options: Options) -> bool:
    return isinstance(value, dict) and bool(header_strength(list(map(column_key, value)), options))


def _is_chat(value: Any) -> bool:
    layouts = {"role", "content"}, {"from", "value"}
    if not _list_of(value, dict):
        return False
    keys = set(map(column_key, value[0]))
    return any(layout <= keys for layout in layouts) and not header_strength(keys, Options())


def _list_of(value: Any, kind: type) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, kind) for v in value)


def _under_header(names: list[Any], rows: list[list[Any]]) -> list[Any]:
    keys = list(map(str, names))
    return [dict(zip(keys, row, strict=True)) if len(row) == len(keys) else row for row in rows]


def _from_columns(columns: dict[str, Any]) -> list[Any]:
    """Turn a list or a numbered object for each column, as pandas writes, into rows."""
    values = list(columns.values())
    if all(isinstance(v, list) and len(v) == len(values[0]) for v in values):
        return [dict(zip(columns, cells, strict=True)) for cells in zip(*values, strict=True)]
    if all(isinstance(v, dict) and v.keys() == values[0].keys() for v in values):
        return [{name: column[key] for name, column in columns.items()} for key in values[0]]
    return []
