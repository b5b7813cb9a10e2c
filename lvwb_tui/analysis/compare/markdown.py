"""Writes a comparison as GitHub's Markdown, for a comment on a pull request.

Outside text goes into code spans. A backslash would stop Markdown and HTML, but GitHub would still
turn `@name`, `#12` and addresses into mentions and links.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from lvwb_tui.analysis.compare.comparison import Comparison
from lvwb_tui.analysis.compare.strict import objections, overall_verdict
from lvwb_tui.analysis.compare.text import GAP_TITLES, gap_cells, given, item_name, remarks
from lvwb_tui.formatting import NOTHING, one_line

# In bytes. With the opening lines they stay under GitHub's 65,536 characters for a comment.
_LIST_BYTES, _TABLE_BYTES, _FLIPS_BYTES = 5_000, 8_000, 24_000
_CELL_CHARACTERS, _SENTENCE_CHARACTERS = 80, 1_000
_PLAIN_WORD = re.compile(r"[^\W_]+('s)?|[-+]?\d[\d,]*(\.\d+)?(e[-+]\d+)?%?")
_COMMIT = re.compile(r"[0-9a-f]{7}", re.IGNORECASE)  # GitHub links these too
_HEADINGS = {
    "better": "B is better than A",
    "equivalent": "B is equivalent to A",
    "worse": "B is worse than A",
    "not enough evidence": "B is not shown to be as good as A",
    "no verdict": "There is no verdict on B",
}


def comparison_markdown(found: Comparison) -> str:
    verdict = overall_verdict(found)
    count = sum(track.overall.verdict == verdict for track in found.tracks)
    some = verdict in ("better", "worse") and count < len(found.tracks)
    a, b = map(_code, found.names)
    blocks = [
        f"### {_HEADINGS[verdict]}" + (f" on {count} of {len(found.tracks)} tracks" * some),
        _prose(replace(found, names=("A", "B")).sentence),
        _list(objections(found)),
        f"A is {a} and B is {b}. They are compared by {_prose(found.score_title[:80])}.",
        _table(
            ["Track", *GAP_TITLES],
            [[_code(t.track), *gap_cells(t.overall, t.metric)] for t in found.tracks],
        ),
        _list(remarks(found)),
        _sets(found),
        _flips(found),
    ]
    return "\n\n".join(filter(None, blocks))


def _sets(found: Comparison) -> str:
    rows = [
        [_code(track.track), _code(name), *gap_cells(gap, track.metric)]
        for track in found.tracks
        if len(track.sets) > 1
        for name, gap in track.sets.items()
    ]
    return _folded("Scores by set", _table(["Track", "Set", *GAP_TITLES], rows)) if rows else ""


def _flips(found: Comparison) -> str:
    """List the flipped items. Those that B got wrong come first, in case not all fit."""
    only_a = [("A", track.track, pair) for track in found.tracks for pair in track.only_a]
    only_b = [("B", track.track, pair) for track in found.tracks for pair in track.only_b]
    rows = [
        [side, *map(_code, (track, item_name(a), a.expected or b.expected, given(a), given(b)))]
        for side, track, (a, b) in (*only_a, *only_b)
    ]
    table = _table(["Right", "Track", "Item", "Gold", "A said", "B said"], rows, _FLIPS_BYTES)
    title = f"Flipped items: {len(only_a):,} right only in A, {len(only_b):,} only in B"
    return _folded(title, table) if rows else ""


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
    for word in _shortened(sentence, _SENTENCE_CHARACTERS).split():
        start = len(word) - len(word.lstrip("("))
        end = max(start, len(word.rstrip(").,;:")))
        core = word[start:end]
        is_plain = _PLAIN_WORD.fullmatch(core) and not _COMMIT.match(core) and core != "www"
        words.append(word if is_plain or not core else f"{word[:start]}{_code(core)}{word[end:]}")
    return " ".join(words)


def _code(text: str) -> str:
    if not (text := _shortened(text, _CELL_CHARACTERS)):
        return NOTHING
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def _shortened(text: str, most: int) -> str:
    text = one_line(text)
    return text if len(text) <= most else f"{text[: most - 1]}…"
