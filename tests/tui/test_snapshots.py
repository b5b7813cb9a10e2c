"""The look of the screens. Renew with `--snapshot-update`, and look at what changed.

They show scripted and published figures only: no path, time or size of this machine.
"""

import pytest

from lvwb_tui.run.eta import Eta
from lvwb_tui.run.progress_state import TrackProgressState
from lvwb_tui.run.queue import QueuedRun
from lvwb_tui.tui.app import LvwbApp
from lvwb_tui.tui.live.scores import Guessing
from lvwb_tui.tui.live.status import Load
from tests.support.pilot import press, settle, until_shown
from tests.support.saved_runs import save
from tests.support.scripted import Script, smoke_plan


@pytest.fixture
def looks_the_same(snap_compare, monkeypatch):
    for name in ("NO_COLOR", "TEXTUAL_THEME", "TEXTUAL_FILTERS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("lvwb_tui.naming._colour_of", {})  # earlier tests have taken colours

    def compare(size, *steps, script=None):
        """Each step is a key, and a text that then appears."""

        async def drive(pilot):
            await until_shown(pilot, "Choose a model")
            for key, text in steps:
                await press(pilot, key)
                await until_shown(pilot, text)
            await until_shown(pilot, "palette")
            await settle(pilot)

        app = LvwbApp(smoke_plan(), opener=script or Script())
        return snap_compare(app, terminal_size=size, run_before=drive)

    return compare


def test_set_up(looks_the_same):
    assert looks_the_same((80, 24), ("2", "1,950 questions"))


def test_a_run_half_way(looks_the_same, monkeypatch):
    monkeypatch.setattr(QueuedRun, "seconds", 75)
    monkeypatch.setattr(Eta, "seconds_left", lambda self: None)
    monkeypatch.setattr(Load, "describe", lambda self: "CPU 50% · 400 MB")
    monkeypatch.setattr(TrackProgressState, "speeds", lambda self: ("questions", [4, 8, 6]))
    monkeypatch.setattr(Guessing, "level", lambda self, track: 0.35 if track.predictions else None)
    steps = ("2", "34 questions"), ("s", "5/10")
    assert looks_the_same((120, 40), *steps, script=Script(hold_after=5))


def test_the_published_board(looks_the_same):
    assert looks_the_same((80, 24), ("4", "No runs of yours"))


def test_a_decision_in_the_inspector(looks_the_same):
    save("ant")
    assert looks_the_same((120, 40), ("4", "Add a rival"), ("i", "The snake is"))


def test_find_best_in_the_light_theme(looks_the_same):
    assert looks_the_same((120, 40), ("ctrl+t", "Choose a model"), ("5", "Not ready"))
