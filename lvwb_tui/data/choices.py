"""Reads a row's options from a list, from text in one cell, or from a column each."""

import ast
import json
import re
import warnings
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any

from lvwb_tui.data.columns import option_label
from lvwb_tui.data.table import BareNA, Row, cell_text, column_key, quoted

_FIX = 'Write them as a list, such as ["red", "green"], or in columns A, B, C.'
_STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_NUMPY_TOKEN = re.compile(
    rf"({_STRING}|-?\d[\d.]*+)(\s++(?=['\"\d-]))?|array(?=\()|,\s*dtype=[^)]*"
)
_PREFIX = re.compile(r"\(?([A-Za-z])(?:[).:]\s+|[、．：）]\s*)(\S.*)", re.DOTALL)
_TIGHT_PREFIX = re.compile(r"[(（]([A-Z])[)）]\s*(\S.*)", re.DOTALL)
_INLINE_PREFIX = re.compile(r"(?<![\s,;])[\s,;]++(?=\(?[A-Z](?:\)\s|[、．）]))")


@dataclass(frozen=True)
class Choices:
    texts: tuple[str, ...] = ()  # an empty one keeps its place, since answers count it
    labels: tuple[str, ...] = ()  # what the data calls them, as column keys
    own_labels: bool = False  # they came with the row, so its answer uses them


def read_choices(row: Row, keys: list[str]) -> Choices:
    if len(keys) > 1:
        texts = list(map(row.text, keys))
        while len(texts) > 2 and isinstance(row.cells.get(keys[len(texts) - 1]), BareNA):
            texts.pop()
        if all(isinstance(row.cells.get(key), BareNA) for key in keys):
            texts = []
        choices = Choices(tuple(texts), tuple(map(option_label, keys)))
    else:
        value = None if isinstance(row.cells.get(keys[0]), BareNA) else row.cells.get(keys[0])
        choices = _from_value(row, value if isinstance(value, list | dict) else _parse(row, value))
    count = sum(map(bool, choices.texts))
    if choices.texts == ("System.Object[]",):
        raise row.fault("PowerShell did not write its list of choices", "Use ConvertTo-Json.")
    if count == 1:
        raise row.fault(f"it has only one option, {quoted(max(choices.texts))}", _FIX)
    if count > len(ascii_uppercase):
        raise row.fault(f"it has {count} options", "Keep at most 26, one for each letter.")
    # AGIEval writes `(A)It is off`. Other files keep such options, since boards rest on them.
    if {"answer", "label"} <= row.cells.keys() and not cell_text(row.cells["answer"]):
        choices = _without_prefixes(choices, _TIGHT_PREFIX)
    return _without_prefixes(choices, _PREFIX) if count else Choices()


def _parse(row: Row, cell: Any) -> Any:
    text = row.clean(cell)
    text = f"[{text[2:-1]}]" if re.fullmatch(r"c\(.*\)", text, re.DOTALL) else text  # from R
    if text.startswith(("[", "{")) or re.match(r"\(['\"]", text):
        if (value := parse_literal(text)) is not None:
            return value
        if re.search(r"""['"{]""", text) or not text.endswith("]"):
            raise row.fault(f"its choices, {quoted(text)}, are not a complete list", _FIX)
        if not re.search(r"[\[\]]", text[1:-1]):
            text = text[1:-1]
    if _PREFIX.match(text) and len(parts := _INLINE_PREFIX.split(text)) > 1:
        return parts
    separator = next((mark for mark in ("\n", "|", ";", ", ") if mark in text), ",")
    return [part for part in text.split(separator) if part.strip()]


def parse_literal(text: str) -> list[Any] | dict[Any, Any] | None:
    """Parse a list or an object written as JSON or as Python prints it, or return None."""
    try:
        value = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        # NumPy prints no commas, and Python would join the strings.
        source = _NUMPY_TOKEN.sub(lambda m: (m[1] or "") + (", " if m[2] else ""), text)
        try:
            with warnings.catch_warnings(action="ignore"):  # about backslashes in the text
                value = ast.literal_eval(source)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return None
    if isinstance(value, tuple):
        return list(value)
    return value if isinstance(value, list | dict) else None


def _from_value(row: Row, value: list[Any] | dict[Any, Any]) -> Choices:
    labels: Any = []
    texts: Any = value
    if isinstance(value, dict):
        named = _keyed(value)
        if "text" in named:
            texts, labels = named["text"], named.get("label") or named.get("labels") or []
        else:
            texts, labels = list(value.values()), list(value)
            if all(len(str(label)) == 1 for label in labels):
                labels = sorted(labels, key=str)  # the order of an object's keys is an accident
                texts = [value[label] for label in labels]
    elif value and all(isinstance(entry, dict) and "text" in _keyed(entry) for entry in value):
        texts = [_keyed(entry)["text"] for entry in value]
        labels = [entry["label"] for entry in map(_keyed, value) if "label" in entry]
    if not (_is_flat(texts) and _is_flat(labels) and len(labels) in (0, len(texts))):
        raise row.fault("its choices are not a list of texts", _FIX)
    keys = tuple(option_label(column_key(row.clean(label))) for label in labels)
    return Choices(tuple(map(row.clean, texts)), keys, own_labels=bool(keys))


def _keyed(value: dict[Any, Any]) -> dict[str, Any]:
    return {column_key(str(key)): inner for key, inner in value.items()}


def _is_flat(value: Any) -> bool:
    nested = (list, dict, tuple, set, bytes)
    return isinstance(value, list) and not any(isinstance(entry, nested) for entry in value)


def _without_prefixes(choices: Choices, prefix: re.Pattern[str]) -> Choices:
    """Remove the letter from options such as `A) red`, since the prompt adds its own."""
    bare = []
    for letter, text in zip(ascii_uppercase * 4, choices.texts, strict=False):
        match = prefix.fullmatch(text)
        if text and not (match and match[1].upper() == letter):
            return choices
        bare.append(match[2] if match else "")
    return Choices(tuple(bare), choices.labels, choices.own_labels)
