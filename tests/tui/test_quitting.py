"""Quitting waits for no slow disk and no silent server."""

import asyncio
import threading

import pytest

from tests.support.pilot import press, running, until, until_shown
from tests.support.saved_runs import save


@pytest.mark.parametrize(
    ("slow_call", "keys"),
    [
        ("lvwb_tui.tui.resuming.find_leftovers", []),
        ("lvwb_tui.tui.setup.outlook.preview", ["2"]),
        ("lvwb_tui.tui.leaderboard.folder.FolderWatch.changes", ["4"]),
        ("lvwb_tui.tui.detail.screen.read_predictions", ["4", "enter"]),
        ("lvwb_tui.tui.inspector.screen.read_predictions", ["4", "i"]),
    ],
)
def test_the_app_ends_while_a_call_hangs(slow_call, keys, monkeypatch):
    save("ant")
    hanging, released, returned = [], threading.Event(), threading.Event()

    def hang(*_):
        hanging.append(threading.current_thread())
        released.wait(10)
        returned.set()

    async def session():
        async with running(size=(80, 24)) as pilot:
            await press(pilot, *keys[:1])
            if keys[1:]:
                await until_shown(pilot, "Overview")
                await press(pilot, keys[1])
            await until(pilot, lambda: hanging)
            await press(pilot, "ctrl+q")

    monkeypatch.setattr(slow_call, hang)
    asyncio.run(session())  # as `App.run` does, this waits for the loop's own threads
    assert not returned.is_set()
    assert hanging[0].daemon
    released.set()
