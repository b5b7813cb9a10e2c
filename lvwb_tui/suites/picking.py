"""What every suite does to turn its items into a workload."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from lvwb_tui import official
from lvwb_tui.errors import check_choice
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.formatting import listed
from lvwb_tui.records import Board, DataRecord, Figure
from lvwb_tui.suites.base import Selection, Task, Track, Workload

Row = TypeVar("Row")


def spread(rows: Sequence[Row], count: int) -> Sequence[Row]:
    """Evenly spaced rows, as upstream picks them."""
    if count == 0 or count >= len(rows):
        return rows
    return [rows[index * len(rows) // count] for index in range(count)]


def grouped(rows: Iterable[Row], key: Callable[[Row], str]) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups


def picked(
    rows: Iterable[Row], set_of: Callable[[Row], str], configs: Sequence[str], count: int
) -> list[Row]:
    """That many rows of each chosen set, or all of them for 0."""
    sets = grouped(rows, set_of)
    for name in configs:
        check_choice("set", name, sets)
    return [row for name in sets if name in (configs or sets) for row in spread(sets[name], count)]


def with_fallbacks(ways: Sequence[Track]) -> Track:
    return dataclasses.replace(ways[0], fallbacks=tuple(ways[1:]))


def board_for(
    track: str, tasks: Sequence[Task], selection: Selection, *words: str, protocol: object = None
) -> Board:
    """`words` name the items. `protocol` is whatever else must match for two runs to rank."""
    texts = {"system prompt": selection.system_prompt, "template": selection.chat_template}
    changes = [f"{what} {fingerprint(text, length=6)}" for what, text in texts.items() if text]
    items = sorted((task.config, task.content_hash) for task in tasks)
    limit = f"limit {selection.limit}" if selection.limit else ""
    return Board(
        id=fingerprint(track, items, texts, protocol, length=12),
        title=" · ".join(filter(None, (*words, listed(selection.configs), limit, *changes))),
    )


def workload_of(
    tracks: Sequence[Track],
    selection: Selection,
    data: DataRecord,
    *,
    pinned: str,
    protocol: str,
    **settings: Figure,
) -> Workload:
    chosen: dict[str, Figure] = {
        "limit": selection.limit,
        "configs": ",".join(selection.configs),
        "system_prompt": selection.system_prompt,
        "chat_template": selection.chat_template,
    }
    hashes = [task.content_hash for task in tracks[0].tasks]
    return Workload(
        bench=official.OTHER_BENCH,
        bench_version=protocol,
        data=replace(data, fingerprint=fingerprint(hashes)),
        pinned_data=pinned,
        tracks=tuple(tracks),
        settings={key: value for key, value in (settings | chosen).items() if value},
    )
