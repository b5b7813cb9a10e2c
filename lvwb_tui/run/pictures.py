"""Applies `--blank-pictures` and `--image-tokens` to the tracks of any suite."""

import dataclasses
from collections.abc import Callable
from functools import cache, partial

from msgspec.structs import replace

from lvwb_tui import official
from lvwb_tui.exchange import Media, with_media
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.media import store_blank
from lvwb_tui.plan import Plan, flag_of
from lvwb_tui.records import Board
from lvwb_tui.suites.base import Attempt, Task, Track, Workload

_OPTIONS = ("image_tokens", "blank_pictures")
Blank = Callable[[int, int], Media]
"""Takes a width and a height."""


def with_picture_options(workload: Workload, plan: Plan) -> Workload:
    """Change the tracks with pictures as the plan says, and give each a board of its own."""
    if not (given := [name for name in _OPTIONS if getattr(plan, name)]):
        return workload
    shown = {track.name for track in workload.tracks if _has_pictures(track)}
    if not shown:
        notices = (f"No question has a picture, so {flag_of(n)} changes nothing." for n in given)
        return dataclasses.replace(
            workload,
            settings={name: v for name, v in workload.settings.items() if name not in given},
            notices=(*workload.notices, *notices),
        )
    blank = cache(store_blank)
    tracks = (_changed(t, plan, blank) if t.name in shown else t for t in workload.tracks)
    return dataclasses.replace(workload, tracks=tuple(tracks), bench=official.OTHER_BENCH)


def _has_pictures(track: Track) -> bool:
    return any("see" in task.all_needs() for task in track.tasks)


def _changed(track: Track, plan: Plan, blank: Blank) -> Track:
    words = [f"{plan.image_tokens} tokens a picture"] if plan.image_tokens else []
    words += ["blank pictures"] if plan.blank_pictures else []
    return dataclasses.replace(
        track,
        tasks=tuple(_blanked(t, blank) if plan.blank_pictures else t for t in track.tasks),
        board=Board(
            id=fingerprint(track.board.id, plan.image_tokens, plan.blank_pictures, length=12),
            title=" · ".join((track.board.title, *words)),
        ),
        fallbacks=tuple(_changed(fallback, plan, blank) for fallback in track.fallbacks),
    )


def _blanked(task: Task, blank: Blank) -> Task:
    """Keep the task's hash, so that `compare` pairs it with the same task under its picture."""
    otherwise = _blanked(task.otherwise, blank) if task.otherwise else None
    attempt = partial(_blank_attempt, task, blank)
    return dataclasses.replace(task, attempt=attempt, otherwise=otherwise)


def _blank_attempt(task: Task, blank: Blank) -> Attempt:
    def blanked(media: Media) -> Media:
        if media.kind != "image":
            return media
        return replace(blank(media.width, media.height), at=media.at)

    attempt = task.attempt()
    try:
        requests = next(attempt)
        while True:
            requests = attempt.send((yield [with_media(r, blanked) for r in requests]))
    except StopIteration as end:
        return tuple(end.value)
