"""Reads YAML, JSON and JSON Lines files as mappings, with the line number of each key."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from lvwb_tui.data.yaml_text import MAX_VALUES, Loader, TooLarge
from lvwb_tui.errors import LvwbError
from lvwb_tui.files import add_notice, read_text

SUFFIXES = (".yaml", ".yml", ".json", ".jsonl")
MAX_FILE_MIB = 64
# The scalars that are read as values. The rest stays text, where
# YAML would make `no` false, `007` 7 and `19:30` 1170.
_VALUE = re.compile(r"true|false|-?(0|[1-9][0-9]{0,30})(\.[0-9]+)?(e[-+]?[0-9]+)?", re.I)
_TAG = "tag:yaml.org,2002:"


class Mistake(Exception):
    def __init__(self, line: int, what: str) -> None:
        super().__init__(what)
        self.line, self.what = line, what


@dataclass(frozen=True)
class Document:
    line: int
    lines: dict[str, int]  # of each key
    typed: dict[str, Any]
    written: dict[str, Any]  # with numbers and booleans as their text


def read_documents(path: Path) -> list[Document | Mistake]:
    """Return a file's mappings and mistakes, and add a notice of each text that a `#` cut."""
    found: list[Document | Mistake] = []
    text = ""
    try:
        text = read_text(path, MAX_FILE_MIB)
        if path.suffix.lower() == ".jsonl":
            return list(_JsonLines().documents(text))
        reader = _Reader(text.replace("\t", " ") if path.suffix.lower() == ".json" else text)
        while reader.check_node():
            found += reader.documents(reader.get_node())
        for line, warning in reader.cut_texts:
            add_notice(f"{path}:{line}: {warning}")
    except TooLarge as error:
        found.append(Mistake(error.line, str(error)))
    except LvwbError as error:
        found.append(Mistake(1, error.cause.removeprefix(f"{path} ").rstrip(".")))
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        begun = ""
        if error.context_mark:
            begun = f" ({error.context} from line {_line(error.context_mark)})"
        found.append(Mistake(_line(mark), f"this is not YAML: {error.problem}{begun}"))
    except yaml.reader.ReaderError as error:
        found.append(Mistake(text.count("\n", 0, error.position) + 1, "a control character"))
    except RecursionError:
        found.append(Mistake(1, "it is nested too deeply"))
    return found


class _JsonLines:
    """Reads one mapping from each line, and goes on after a line that is wrong."""

    def __init__(self) -> None:
        self._line = self._values = 0

    def documents(self, text: str) -> Iterator[Document | Mistake]:
        for self._line, source in enumerate(text.split("\n"), 1):
            if not source.strip():
                continue
            try:
                yield self._document(source)
            except Mistake as mistake:
                yield mistake
            except json.JSONDecodeError as error:
                yield Mistake(self._line, f"this is not JSON: {error.msg} (column {error.colno})")
            except ValueError:
                yield Mistake(self._line, "a number has too many digits")
            except RecursionError:
                yield Mistake(self._line, "it is nested too deeply")

    def _document(self, source: str) -> Document:
        self._count(1)
        typed = json.loads(source, object_pairs_hook=self._mapping)
        if not isinstance(typed, dict):
            raise Mistake(self._line, 'a case must be an object, such as {"id": "my-case"}')
        written = json.loads(source, parse_int=str, parse_float=str, parse_constant=str)
        lines = dict.fromkeys(typed, self._line)
        return Document(self._line, lines, self._value(typed, False), self._value(written, True))

    def _mapping(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for key, value in pairs:
            if key in mapping:
                raise Mistake(self._line, f"{_whole(key)} is given twice")
            mapping[key] = value
        return mapping

    def _value(self, value: Any, as_text: bool) -> Any:
        if isinstance(value, dict):
            self._count(0 if as_text else 2 * len(value))
            return {_whole(key): self._value(inner, as_text) for key, inner in value.items()}
        if isinstance(value, list):
            self._count(0 if as_text else len(value))
            return [self._value(inner, as_text) for inner in value]
        if isinstance(value, bool) and as_text:
            return json.dumps(value)
        return _whole(value) if isinstance(value, str) else value

    def _count(self, values: int) -> None:
        self._values += values
        if self._values > MAX_VALUES:
            raise TooLarge(self._line, f"{MAX_VALUES:,} keys and values")


class _Reader(Loader):
    def documents(self, root: yaml.Node | None) -> Iterator[Document | Mistake]:
        """Yield the mappings of a YAML document, which is one mapping or a list of them."""
        if root is None or root.tag == f"{_TAG}null":
            return
        for node in root.value if isinstance(root, yaml.SequenceNode) else [root]:
            line = _line(node.start_mark)
            try:
                if not isinstance(node, yaml.MappingNode):
                    raise Mistake(line, "a case must be a mapping, such as `id: my-case`")
                typed, written = (self._value(node, as_text) for as_text in (False, True))
            except Mistake as mistake:
                yield mistake
            else:
                yield Document(
                    line, {k.value: _line(k.start_mark) for k, _ in node.value}, typed, written
                )

    def _value(self, node: yaml.Node, as_text: bool) -> Any:
        line, kind = _line(node.start_mark), node.tag.removeprefix(_TAG)
        if kind not in ("map", "seq", "str", "int", "float", "bool", "null", "timestamp", "value"):
            raise Mistake(line, f"the tag {node.tag} is not allowed")
        if isinstance(node, yaml.MappingNode):
            return {key: self._value(inner, as_text) for key, inner in self._entries(node).items()}
        if isinstance(node, yaml.SequenceNode):
            return [self._value(inner, as_text) for inner in node.value]
        if kind == "null":
            return None
        if not (as_text or getattr(node, "style", None)) and _VALUE.fullmatch(node.value):
            return json.loads(node.value.lower())
        return _whole(node.value)

    def _entries(self, node: yaml.MappingNode) -> dict[str, yaml.Node]:
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode) or key.value in seen:
                what = f"{key.value} is given twice" if isinstance(key.value, str) else "a bad key"
                raise Mistake(_line(key.start_mark), what)
            seen.add(key.value)
        self.flatten_mapping(node)
        node.value = list({key.value: (key, inner) for key, inner in node.value}.values())
        return {key.value: inner for key, inner in node.value}


def _whole(text: str) -> str:
    """Join the two escapes in which JSON writes a character beyond 16 bits, or replace one."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _line(mark: Any) -> int:
    return int(mark.line) + 1 if mark else 1
