"""Shows the wording of a saved run, which its boards' stored titles give only as hashes."""

from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.formatting import one_line
from lvwb_tui.plan import OPTIONS, WORDING
from lvwb_tui.records import Board, Result

_SHOWN = 32  # characters of a text
_SEPARATOR = " · "


def readable_title(board: Board, result: Result) -> str:
    """Return a board's title with the start of each text in the place of its hash."""
    parts = _title_parts(result, tuple(OPTIONS))
    return _SEPARATOR.join(parts.get(part, part) for part in board.title.split(_SEPARATOR))


def wording_of(result: Result) -> str:
    """Return the texts and the shots that a run added to its prompts, or "" if it has none."""
    boards = filter(None, (track.board for track in result.tracks.values()))
    # A suite's own setting may have an option's name, but then no title holds its hash.
    titled = {part for board in boards for part in board.title.split(_SEPARATOR)}
    parts = _title_parts(result, WORDING)
    return _SEPARATOR.join(shown for stored, shown in parts.items() if stored in titled)


def _title_parts(result: Result, names: tuple[str, ...]) -> dict[str, str]:
    """Map each of these options' part of a stored title to what is shown for it."""
    parts = {}
    for name in names:
        words, value = OPTIONS[name].board, result.settings.get(name)
        if not (words and value):
            continue
        if isinstance(value, str):
            code = fingerprint(value, length=6)
            shown = one_line(value) if OPTIONS[name].choices else _quoted(value, code)
            parts[f"{words} {code}"] = f"{words} {shown}"
        else:
            parts[f"{words} {value}"] = f"{words} {value}"
    return parts


def _quoted(text: str, code: str) -> str:
    """Quote a text. A shortened one keeps its hash, since another may begin in the same way."""
    line = one_line(text)
    return f'"{line}"' if len(line) <= _SHOWN else f'"{line[:_SHOWN].rstrip()}…" #{code}'
