"""Result files for the screens that read them, made from one scripted run."""

import os
import tempfile
from contextlib import asynccontextmanager
from functools import cache
from unittest.mock import patch

from msgspec.structs import replace

from lvwb_tui import paths
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.store.results import load_predictions, save_run
from lvwb_tui.tui.app import LvwbApp
from tests.support.pilot import press, until_shown
from tests.support.scripted import Script, finish, smoke_plan


@cache
def scripted_run():
    with tempfile.TemporaryDirectory() as home, patch.dict(os.environ, LVWB_HOME=home):
        ending = finish()
        return ending.result, tuple(load_predictions(ending.path))


def save(label, *, predictions=None, result=None, model=None, **track_fields):
    """`track_fields` change every track; `result` and `model` are fields of those records."""
    base, lines = scripted_run()
    sha = fingerprint(label, model, length=64)
    changed = replace(
        base,
        model=replace(base.model, label=label, file_sha256=sha, **model or {}),
        run_id=sha[:12],
        tracks={name: replace(track, **track_fields) for name, track in base.tracks.items()},
        **result or {},
    )
    return save_run(changed, lines if predictions is None else predictions, paths.results_folder())


@asynccontextmanager
async def leaderboard(size=(120, 40), newest=None, *, tables=False):
    app = LvwbApp(smoke_plan(), opener=Script())
    app.state.newest_result = newest
    with patch.object(app, "_offer_to_resume"):
        async with app.run_test(size=size, notifications=True) as pilot:
            await app.action_go("board")
            await until_shown(pilot, "Verdict", "▾")  # the arrow shows only once laid out
            if tables:
                await press(pilot, "v")
                await until_shown(pilot, "Likely range", "▾")
            yield pilot
