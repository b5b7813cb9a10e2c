"""Plain text out: results to stdout, everything else to stderr."""

import sys
from collections.abc import Iterable, Sequence

from lvwb_tui.cli import INTERRUPTED as INTERRUPTED
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import NOTHING, json_text, literal, one_line

GATE_FAILED = 3  # an exit code of its own, so that a script can tell it from an error


def say(text: str = "") -> None:
    print(literal(text))


def note(text: str) -> None:
    print(literal(text), file=sys.stderr, flush=True)


def complain(error: LvwbError) -> None:
    note(f"Error: {error.cause}\n{error.next_step}")


def print_json(value: object) -> None:
    print(json_text(value))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a table whose cells are never wrapped or cut. Columns of figures align right."""
    from rich.cells import cell_len

    lines = [[one_line(cell) for cell in row] for row in (header, *rows)]
    padded = []
    for column in zip(*lines, strict=True):
        width = max(map(cell_len, column))
        figures = all(cell in ("", NOTHING) or _is_figure(cell) for cell in column[1:])
        gaps = [" " * (width - cell_len(cell)) for cell in column]
        padded.append([g + c if figures else c + g for g, c in zip(gaps, column, strict=True)])
    for row in zip(*padded, strict=True):
        print("  ".join(row).rstrip())


def _is_figure(cell: str) -> bool:
    return cell.lstrip("+-<")[:1].isdigit() and sum(map(str.isalpha, cell)) <= 2
