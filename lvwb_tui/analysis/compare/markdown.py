"""Writes a comparison as GitHub's Markdown, for a comment on a pull request.

Outside text goes into code spans. A backslash would stop Markdown and HTML, but GitHub would still
turn `@name`, `#12` and addresses into mentions and links.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from lvwb_tui.analysis.compare.comparison import Comparison
from lvwb_tui.analysis.compare.paired import Gap
from lvwb_tui.analysis.compare.text import (
    flips_of,
    gap_cells,
    gap_legend,
    gap_titles,
    given,
    remarks,
)
from lvwb_tui.analysis.compare.tracks import TrackComparison
from lvwb_tui.analysis.questions import question_line
from lvwb_tui.analysis.verdicts.base import Step
from lvwb_tui.analysis.verdicts.pairs import comparison_verdict
from lvwb_tui.formatting import NOTHING, counted, shortened

# In bytes. With the opening lines they stay under GitHub's 65,536 characters for a comment.
_LIST_BYTES, _TABLE_BYTES, _FLIPS_BYTES = 5_000, 8_000, 24_000
_CELL_CHARACTERS, _SENTENCE_CHARACTERS = 80, 1_000
_PLAIN_WORD = re.compile(r"[^\W_]+('s)?|[-+]?\d[\d,]*(\.\d+)?(e[-+]\d+)?%?")
_COMMIT = re.compile(r"[0-9a-f]{7}", re.IGNORECASE)  # GitHub links these too


def comparison_markdown(found: Comparison) -> str:
    verdict = comparison_verdict(found)
    rows = [[_prose(t.title[:80]), *_cells(found, t.overall, t)] for t in found.tracks]
    steps = [_step(step) for step in verdict.steps if step.action in (None, "more", "drift")]
    blocks = [
        f"### {_prose(verdict.lead).removesuffix('.')}",
        _prose(verdict.reason),
        _list(verdict.details),
        _table(["Track", *_titles(found)], rows),
        _prose(gap_legend(found)),
        *steps,
        _folded("Notes", notes) if (notes := _list(remarks(found, verdict.details))) else "",
        _sets(found),
        _flips(found),
    ]
    return "\n\n".join(filter(None, blocks))


def _step(step: Step) -> str:
    said = f"Next: {_prose(step.text)}"
    fits = 0 < len(step.command) <= _SENTENCE_CHARACTERS  # a command that is cut would mislead
    return f"{said}\n\n{_code(step.command, _SENTENCE_CHARACTERS)}" if fits else said


def _titles(found: Comparison) -> list[str]:
    return gap_titles(replace(found, names=_names(found)))


def _cells(found: Comparison, gap: Gap, track: TrackComparison) -> list[str]:
    return gap_cells(gap, track.metric, _names(found))


def _names(found: Comparison) -> tuple[str, str]:
    return _code(found.names[0]), _code(found.names[1])


def _sets(found: Comparison) -> str:
    rows = [
        [_prose(track.title[:80]), _code(name), *_cells(found, gap, track)]
        for track in found.tracks
        if len(track.sets) > 1
        for name, gap in track.sets.items()
    ]
    return _folded("Scores by set", _table(["Track", "Set", *_titles(found)], rows)) if rows else ""


def _flips(found: Comparison) -> str:
    """List the flipped answers. Those that B got wrong come first, in case not all fit."""
    flips = sorted((flip for t in found.tracks for flip in flips_of(t)), key=lambda flip: flip[0])
    names = _names(found)
    rows = [
        [names[side], *map(_code, (question_line(a), a.expected or b.expected, given(a), given(b)))]
        for side, (a, b) in flips
    ]
    header = ["Right", "Question", "Expected", *(f"{name} said" for name in names)]
    title = f"Where they differ: {counted(len(rows), 'answer')} that only one got right"
    return _folded(title, _table(header, rows, _FLIPS_BYTES)) if rows else ""


def _folded(title: str, body: str) -> str:
    return f"<details>\n<summary>{title}</summary>\n\n{body}\n\n</details>"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]], most: int = _TABLE_BYTES) -> str:
    escaped = (
        [c.replace("|", r"\|") for c in row] for row in (header, ["---"] * len(header), *rows)
    )
    return _within([f"| {' | '.join(cells)} |" for cells in escaped], most)


def _list(sentences: Iterable[str]) -> str:
    return _within([f"- {_prose(sentence)}" for sentence in sentences], _LIST_BYTES)


def _within(lines: Sequence[str], most: int) -> str:
    """Join as many lines as fit in `most` bytes, and say how many do not."""
    for count, line in enumerate(lines):
        if (most := most - len(line.encode()) - 1) < 0:
            rest = f"That leaves out {len(lines) - count:,} more, which `--json` lists."
            return "\n".join([*lines[:count], "", rest])
    return "\n".join(lines)


def _prose(sentence: str) -> str:
    """Write a sentence that may hold names. Whatever is no plain word or number becomes code."""
    words = []
    for word in shortened(sentence, _SENTENCE_CHARACTERS).split():
        start = len(word) - len(word.lstrip("("))
        end = max(start, len(word.rstrip(").,;:")))
        core = word[start:end]
        is_plain = _PLAIN_WORD.fullmatch(core) and not _COMMIT.match(core) and core != "www"
        words.append(word if is_plain or not core else f"{word[:start]}{_code(core)}{word[end:]}")
    return " ".join(words)


def _code(text: str, most: int = _CELL_CHARACTERS) -> str:
    if not (text := shortened(text, most)):
        return NOTHING
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
