"""A suite that asks about plain pictures, and never says that it needs a model that sees."""

from functools import partial
from statistics import fmean

import pytest
from PIL import Image

from lvwb_tui.exchange import Failed, Generate, Message, media_of
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.media import store_drawing, stored_picture
from lvwb_tui.metrics import RIGHT
from lvwb_tui.records import DataRecord, Prediction, Score
from lvwb_tui.suites.base import Hooks, Suite, Task, Track, TrackInfo
from lvwb_tui.suites.picking import board_for, workload_of
from lvwb_tui.suites.registry import SUITES
from lvwb_tui.suites.scoring import failed, rescore_tracks, track_result
from tests.support.scripted import said

QUESTIONS = {"red": "How red is it?", "again": "And how red is it really?"}


def attempt(track, config, level):
    """The track "seen" shows a picture that is this red, and "seen@text" gives the level."""
    if track == "seen":
        picture = store_drawing(Image.new("RGB", (4, 2 + level % 2), (level, 0, 0)))
        message = Message("user", QUESTIONS[config], (picture,))
    else:
        message = Message("user", f"{QUESTIONS[config]} {level}")
    (reply,) = yield [Generate((message,), 8)]
    right = not isinstance(reply, Failed) and reply.text == str(level)
    marked = Prediction(
        track=track,
        config=config,
        id=f"n{level}",
        correct=right,
        outcome="right" if right else "wrong",
        ms=1,
        item_hash=fingerprint(config, level),
    )
    return [failed(marked, reply) if isinstance(reply, Failed) else marked]


def look(request):
    """A scripted model that is right whenever it gets the picture."""
    if media := media_of(request):
        return said(request, str(stored_picture(media[0]).getpixel((0, 0))[0]))
    return said(request, request.messages[-1].content.split()[-1])


def summarise(predictions):
    return track_result(predictions, RIGHT, score(predictions), score)


def score(predictions):
    return Score(n=len(predictions), accuracy=fmean(p.correct for p in predictions))


def load(plan, progress):
    def track(name):
        items = [(config, level) for config in QUESTIONS for level in range(plan.limit or 6)]
        items[len(items) // 2 :] = reversed(items[len(items) // 2 :])  # a picture's two lie apart
        tasks = tuple(
            Task(c, f"n{n}", fingerprint(c, n), partial(attempt, name, c, n)) for c, n in items
        )
        board = board_for(name, tasks, plan, "levels")
        return Track(
            name=name, needs="generate", unit="item", tasks=tasks, board=board, summarise=summarise
        )

    tracks = [track(name) for name in plan.tracks or ("seen", "seen@text")]
    data = DataRecord(source="builtin", name="levels")
    return workload_of(tracks, data, pinned="", protocol="seen 1")


SEEN = Suite(
    name="seen",
    description="How red a picture is",
    tracks=tuple(TrackInfo(name=n, description=n, sets=QUESTIONS) for n in ("seen", "seen@text")),
    profiles={"standard": "Six levels"},
    data={"": "plain pictures"},
    hooks=lambda: Hooks(load=load, rescore=partial(rescore_tracks, summarise)),
    marks=RIGHT,
)


@pytest.fixture
def seen_suite(monkeypatch):
    monkeypatch.setitem(SUITES, "seen", SEEN)
