"""Helpers for tests that drive the app."""

import time


async def until(pilot, condition, seconds=30):
    """Gives the condition's value once it has one. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not so, with this on screen:\n{shown(pilot)}"
        pilot.app.tick()
        await pilot.pause(0.02)
    return value


async def until_shown(pilot, text):
    await until(pilot, lambda: text in shown(pilot))


def shown(pilot):
    """The text on the top screen, as a user sees it."""
    return "\n".join(strip.text for strip in pilot.app.screen._compositor.render_strips())
