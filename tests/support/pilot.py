"""Helpers for tests that drive the app."""

import time
from contextlib import asynccontextmanager

from rich.cells import cell_len
from textual import events
from textual.geometry import Offset
from textual.keys import key_to_character

from lvwb_tui.tui.app import LvwbApp
from tests.support.scripted import Script, smoke_plan

AWKWARD = "[/] [b \x1b[2J 🐍 \u202eשלום"
AWKWARD_SHOWN = "[/] [b \\x1b[2J 🐍 \\u202eשלום"


@asynccontextmanager
async def running(plan=None, script=None, *, size=(120, 40), start=False):
    """The whole app, on a scripted engine, once its first screen is drawn."""
    app = LvwbApp(plan or smoke_plan(), start=start, opener=script or Script())
    async with app.run_test(size=size, notifications=True) as pilot:
        await until(pilot, lambda: "Leaderboard" in shown(pilot) or len(app.screen_stack) > 1)
        yield pilot


def send(pilot, *keys):
    """All at once, as a fast typist's keys arrive."""
    for key in keys:
        pilot.app.post_message(events.Key(key, key if len(key) == 1 else key_to_character(key)))


async def press(pilot, *keys):
    """Waits for each key's messages. Pilot's own waits for an idle CPU, which load can mimic."""
    for key in keys:
        send(pilot, key)
        await settle(pilot)


async def write(pilot, text):
    """Replaces the line that has the focus, and accepts it."""
    await press(pilot, "end", "ctrl+u")
    pilot.app.post_message(events.Paste(str(text)))
    await settle(pilot)
    await press(pilot, "enter")


async def settle(pilot):
    quiet = 0
    while quiet < 2 and pilot.app.is_running and pilot.app.return_code is None:
        await pilot.pause(0)
        nodes = (pilot.app, *pilot.app.screen.walk_children(with_self=True))
        quiet = 0 if any(node.message_queue_size for node in nodes) else quiet + 1


async def until(pilot, condition, seconds=30):
    """Gives the condition's value once it has one. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not so, with this on screen:\n{shown(pilot)}"
        pilot.app.tick()
        await pilot.pause(0.02)
    return value


async def until_shown(pilot, *texts):
    await until(pilot, lambda: all(map(shown(pilot).__contains__, texts)))


async def until_gone(pilot, text):
    await until(pilot, lambda: text not in shown(pilot))


def shown(pilot):
    """The text on the top screen, as a user sees it."""
    return "\n".join(strip.text for strip in pilot.app.screen._compositor.render_strips())


def line_with(pilot, text):
    lines = [line for line in shown(pilot).splitlines() if text in line]
    assert lines, f"no {text!r} on this screen:\n{shown(pilot)}"
    return lines[0]


async def click_text(pilot, text, times=1):
    await until_shown(pilot, text)
    await settle(pilot)
    line = line_with(pilot, text)
    place = cell_len(line[: line.index(text)]), shown(pilot).splitlines().index(line)
    widget, region = pilot.app.get_widget_at(*place)
    await pilot.click(widget, Offset(*place) - region.offset, times=times)
    await settle(pilot)
