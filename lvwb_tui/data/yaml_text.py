"""Parses YAML with a limit on its expanded size, and spots text that a `#` cut short."""

import re
from contextlib import suppress
from typing import Any

import yaml

from lvwb_tui.data.table import quoted

# In one file, with its aliases expanded. A few nested ones can stand for billions.
MAX_VALUES = 1_000_000
MAX_CHARACTERS = 64_000_000

_TOO_MANY = f"{MAX_VALUES:,} keys and values"
_DEEPEST = 1_000  # `Loader` cannot go this deep, and libyaml slows down as the square
_COMMENT = re.compile(r"(\s+)(#[^\n\0]*)")
_PROSE_KEYS = ("prompt", "content", "text")


class TooLarge(Exception):
    def __init__(self, line: int, limit: str) -> None:
        super().__init__(f"the file holds more than {limit}, counting what its aliases repeat")
        self.line = line


class Loader(yaml.SafeLoader):
    """Composes nodes, and raises `TooLarge` before anything has been expanded."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        if len(text) > MAX_VALUES and yaml.__with_libyaml__:
            _count_quickly(text)
        self.cut_texts: list[tuple[int, str]] = []  # each a line's number and a warning
        self._text = text
        self._values = self._characters = 0  # of the file so far, with its aliases expanded
        self._sizes: dict[yaml.Node, tuple[int, int]] = {}  # of the nodes that have an anchor

    def compose_node(self, parent: yaml.Node | None, index: Any) -> Any:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        values, characters = self._values, self._characters
        node: Any = super().compose_node(parent, index)
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            # A node has no size yet if the alias is inside it, and then it expands without end.
            self._count(line, *self._sizes.get(node, (MAX_VALUES + 1, 0)))
            return node
        is_text = isinstance(node, yaml.ScalarNode)
        self._count(line, 1, len(node.value) if is_text else 0)
        if is_text and parent and not node.style:
            self._check_comment(node, parent, getattr(index, "value", ""))
        if event.anchor:
            self._sizes[node] = self._values - values, self._characters - characters
        return node

    def _count(self, line: int, values: int, characters: int) -> None:
        self._values += values
        self._characters += characters
        if self._values > MAX_VALUES:
            raise TooLarge(line, _TOO_MANY)
        if self._characters > MAX_CHARACTERS:
            raise TooLarge(line, f"{MAX_CHARACTERS:,} characters")

    def _check_comment(self, node: yaml.ScalarNode, parent: yaml.Node, key: Any) -> None:
        """Warn of a comment after unquoted text, unless it is set off as comments usually are."""
        if not (found := _COMMENT.match(self._text, node.end_mark.index)):
            return
        gap, comment = found.groups()
        text, glued = node.value, bool(comment[1:2].strip())
        if "\n" in gap:  # the next line of a wrapped text is indented further than its key
            cut = glued and text and len(gap.rpartition("\n")[2]) > parent.start_mark.column
        else:
            unfinished = (" " in text or key in _PROSE_KEYS) and not text.endswith(tuple(".?!"))
            cut = glued or (gap == " " and unfinished)
        if cut:
            rest = f"only {quoted(text)} is read" if text else "the value is empty"
            warning = (
                f"' #' began a comment at {quoted(comment)}, so {rest}. "
                "If it is no comment, put the whole text in quotes."
            )
            self.cut_texts.append((node.end_mark.line + 1 + gap.count("\n"), warning))


def _count_quickly(text: str) -> None:
    """Refuse too long a file with libyaml, in a small part of the time that `Loader` would take."""
    values = depth = 0
    with suppress(yaml.YAMLError):  # `Loader` reports these
        for event in yaml.parse(text, yaml.CSafeLoader):
            values += isinstance(event, yaml.NodeEvent)
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if values > MAX_VALUES:
                raise TooLarge(getattr(event.start_mark, "line", 0) + 1, _TOO_MANY)
            if depth > _DEEPEST:
                return
