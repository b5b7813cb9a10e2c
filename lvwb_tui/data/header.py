"""Finds the header among a table's first rows, or names the columns of a table that has none."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from lvwb_tui.data.columns import header_strength, is_by_position, is_usual_name
from lvwb_tui.data.options import Options
from lvwb_tui.data.table import Table, cell_text, column_key

HEADER_ROWS = 30
_RULE = re.compile(r":?-{3,}:?")
_IF_HEADER = "If its first row names the columns, give --data-options header=first."


@dataclass(frozen=True)
class Heading:
    names: list[str]
    start: int  # the index of the first row of data
    known: int = 0  # how sure it is: the number of columns that lvwb knows
    assumed: str = ""  # for a table without a header, the rest of a sentence on how it is read
    written: bool = True  # the names are in the file

    @property
    def rank(self) -> tuple[int, int, int, int]:
        several = 0 if self.known else min(self.width, 2)
        return self.known, several, -self.start, self.width

    @property
    def width(self) -> int:
        return sum(bool(column_key(name)) for name in self.names)

    def apply_to(self, table: Table) -> list[str]:
        """Give the table these columns, and return their keys in order."""
        keys = [column_key(name) for name in self.names]
        while keys and not keys[-1]:
            keys.pop()
        named = zip(keys, self.names, strict=False)
        table.columns = {key: cell_text(name) for key, name in named if key}
        table.repeated = {key for key, count in Counter(keys).items() if count > 1}
        table.positions = keys
        table.facts["header"] = f"row {self.start}" if self.written else "none"
        if self.assumed:
            table.notices.append(f"{table.name} has no header row, so {self.assumed}. {_IF_HEADER}")
        return keys


def find_heading(rows: Sequence[list[str]], options: Options) -> Heading:
    """Take the row that names the most known columns, or else the first with several cells."""
    filled = [cells for cells in map(_trimmed, rows) if cells]
    if not filled:
        return Heading([], 1)
    width = max(map(len, filled))
    numbered = [f"column {number}" for number in range(1, width + 1)]
    # The right delimiter gives most rows the same number of cells.
    even = int(width > 1 and sum(len(cells) == width for cells in filled) > len(filled) / 2)
    if options.header == "first":
        at = next(at for at, cells in enumerate(rows) if _trimmed(cells))
        return Heading(rows[at], at + 1, _known(rows[at], options))
    if options.header or not (is_usual_name(filled[0][0]) or _known(filled[0], options)):
        if not options.columns and (names := _option_layout(filled)):
            how = f"each row is read as a question, {len(names) - 2} options and the right letter"
            return Heading(names, 0, len(names), "" if options.header else how, written=False)
        if options.header:
            return Heading(numbered, 0, even, written=False)
    by_position = is_by_position(options) and not _counts_up(filled[0])
    # A row of data may hold the very numbers that --columns gives.
    asked = Options(sufficient=options.sufficient) if by_position else options
    headings = (Heading(cells, at + 1, _known(cells, asked)) for at, cells in enumerate(rows))
    best = max(headings, key=lambda heading: heading.rank)
    if by_position and not (best.known or any(map(is_usual_name, filled[0]))):
        return Heading(numbered, 0, even, assumed="its first row is asked too", written=False)
    return best


def is_filler(cells: list[str], keys: list[str]) -> bool:
    """Tell whether a row is empty, a Markdown rule, or the header again in a joined file."""
    if all(not cell_text(cell) or _RULE.fullmatch(cell.strip()) for cell in cells):
        return True
    return len(cells) >= len(keys) and all(
        column_key(cell) == key for cell, key in zip(cells, keys, strict=False)
    )


def _known(cells: list[str], options: Options) -> int:
    keys = [key for cell in cells if (key := column_key(cell))]
    return header_strength(keys, options) or any(key in options.sufficient for key in keys)


def _trimmed(cells: list[str]) -> list[str]:
    texts = list(map(cell_text, cells))
    while texts and not texts[-1]:
        texts.pop()
    return texts


def _counts_up(cells: list[str]) -> bool:
    """Recognise a header such as `0,1,2`, which pandas writes for columns without names."""
    names = list(filter(None, cells))
    return any(names == [str(first + at) for at in range(len(names))] for first in (0, 1))


def _option_layout(rows: list[list[str]]) -> list[str]:
    """Return the names for rows that hold a question, its options and a letter, as MMLU's do."""
    width = len(rows[0])
    if not 4 <= width <= len(ascii_uppercase) + 2:
        return []
    letters = list(ascii_uppercase[: width - 2])
    fitting = [cells for cells in rows if len(cells) == width and cells[-1].upper() in letters]
    # An id has no space and a subject repeats, so neither is taken for the question.
    questions = {cells[0] for cells in fitting if " " in cells[0] or not cells[0].isascii()}
    fits = rows[0] in fitting and len(fitting) >= 0.8 * len(rows)
    return ["question", *letters, "answer"] if fits and len(questions) > len(rows) / 2 else []
