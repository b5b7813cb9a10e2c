"""What every suite does to turn its items into a workload."""

import dataclasses
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from lvwb_tui import official
from lvwb_tui.errors import check_choice
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.formatting import listed
from lvwb_tui.option_values import option_text
from lvwb_tui.plan import OPTIONS, Plan, changed_options
from lvwb_tui.records import Board, DataRecord, Figure
from lvwb_tui.suites.base import Task, Track, Workload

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
    """Take that many rows of each chosen set, or all of them for 0."""
    sets = grouped(rows, set_of)
    for name in configs:
        check_choice("set", name, sets)
    return [row for name in sets if name in (configs or sets) for row in spread(sets[name], count)]


def with_fallbacks(ways: Sequence[Track]) -> Track:
    return dataclasses.replace(ways[0], fallbacks=tuple(ways[1:]))


def protocol_changes(plan: Plan, ignored: Collection[str] = ()) -> dict[str, object]:
    """Map the words for a board's title to the value of each option that gives a board."""
    changes: dict[str, object] = {}
    for name, value in changed_options(plan).items():
        if (words := OPTIONS[name].board) and name not in ignored:
            if value is True:
                changes[words] = words
            else:
                shown = (
                    fingerprint(value, length=6) if isinstance(value, str) else option_text(value)
                )
                changes[f"{words} {shown}"] = value
    return changes


def board_for(
    track: str, tasks: Sequence[Task], plan: Plan, *words: str, protocol: object = None
) -> Board:
    """Build a track's board from its items, the plan's options and the suite's own `protocol`."""
    # Released board ids hash these two even when they are empty.
    options = {"system prompt": "", "template": ""}
    options |= {OPTIONS[n].board: v for n, v in changed_options(plan).items() if OPTIONS[n].board}
    items = sorted((task.config, task.content_hash) for task in tasks)
    limit = f"limit {plan.limit}" if plan.limit else ""
    return Board(
        id=fingerprint(track, items, options, protocol, length=12),
        title=" · ".join(
            filter(None, (*words, listed(plan.configs), limit, *protocol_changes(plan)))
        ),
    )


def workload_of(
    tracks: Sequence[Track], data: DataRecord, *, pinned: str, protocol: str, **settings: Figure
) -> Workload:
    """Build a workload. `settings` are the suite's own, beside the plan's recorded options."""
    hashes = [task.content_hash for task in tracks[0].tasks]
    return Workload(
        bench=official.OTHER_BENCH,
        bench_version=protocol,
        data=replace(data, fingerprint=fingerprint(hashes)),
        pinned_data=pinned,
        tracks=tuple(tracks),
        settings={key: value for key, value in settings.items() if value},
    )
