"""Drives the model picker on its own, and records what it asks of the app."""

from contextlib import asynccontextmanager

from textual import events

from lvwb_tui.store.preferences import FIRST_PLAN
from lvwb_tui.tui.app import LvwbApp
from tests.support.pilot import send, shown, until
from tests.support.scripted import Script


@asynccontextmanager
async def picker(plan=FIRST_PLAN, size=(120, 40), wait_for_scan=True):
    app = LvwbApp(plan, opener=Script())
    app.went_to = []

    async def stay(place):
        app.went_to.append(place)

    app.action_go = stay
    async with app.run_test(size=size, notifications=True) as pilot:
        await until(pilot, lambda: "Choose a model" in shown(pilot))
        if wait_for_scan:
            await until(pilot, lambda: not app.screen.scanning)
        yield pilot


def paste(pilot, text):
    pilot.app.post_message(events.Paste(str(text)))


async def chosen(pilot):
    """Press enter, and return the models that set-up would get."""
    pilot.app.went_to.clear()
    send(pilot, "enter")
    await until(pilot, lambda: pilot.app.went_to == ["setup"])
    return pilot.app.state.models


def references(models):
    return [model.choice.reference for model in models]


def row(pilot, name):
    """Return the words of the first row with this name, from its mark on."""
    rows = [line.strip("│▌ ").split() for line in shown(pilot).splitlines()]
    return next((words for words in rows if words[1:2] == [name] and words[0] in "○●✗▸"), None)
