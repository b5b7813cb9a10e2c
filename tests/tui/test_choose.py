import pytest

from lvwb_tui.analysis.wordings import with_wordings
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.models.describe import FoundModel
from lvwb_tui.tui.state import ModelsChosen
from tests.support.candidates import field_of, sums_plan
from tests.support.pilot import (
    AWKWARD,
    line_with,
    press,
    running,
    settle,
    shown,
    until,
    until_shown,
)
from tests.support.prompts import doubles_plan, right_with_care
from tests.support.scripted import Script


@pytest.fixture
def plan(tmp_path):
    return sums_plan(tmp_path, 30)


async def mark(pilot, *choices):
    models = [
        FoundModel(choice=choice, name=choice.reference, source="Folder") for choice in choices
    ]
    pilot.app.post_message(ModelsChosen(models))
    await until(pilot, lambda: pilot.app.current_mode == "setup")
    await settle(pilot)
    await press(pilot, "5")


async def test_from_an_empty_screen_to_a_race_a_comparison_and_a_sweep(plan):
    field = field_of(F16=range(30), Q8_0=range(3))
    async with running(plan, field, size=(80, 24)) as pilot:
        await press(pilot, "5", "r")
        await until_shown(pilot, "Press 1, mark them with space")
        assert pilot.app.state.study is None
        await mark(pilot, *(ModelChoice(reference="tiny", quant=q) for q in field.scripts))
        await until_shown(pilot, "$ lvwb race tiny --quant F16,Q8_0", "$ lvwb sweep tiny")
        await press(pilot, "r")
        await until_shown(pilot, "Race finished", "F16 wins on answer after 20 of 30 items")
        assert "dropped" in line_with(pilot, " Q8_0 ")
        await press(pilot, "down", "enter")
        await until_shown(pilot, "Against F16, Q8_0 is worse on answer")
        await press(pilot, "escape", "s")
        await until_shown(pilot, "Sweep finished", "Take F16 (270 MB, 100.0%)", "●1", "●2")
        assert field.asked == {"F16": 30, "Q8_0": 30}


async def test_it_takes_turns_with_the_queue_and_can_be_stopped_and_quit(plan):
    field = field_of(tiny=(), later=(), **{AWKWARD: range(30)}, b=())
    first, awkward = field.scripts["tiny"], field.scripts[AWKWARD]
    first.hold_after = awkward.hold_after = 3
    async with running(plan, field, start=True) as pilot:
        state = pilot.app.state
        await until(pilot, first.holding.is_set)
        await mark(pilot, ModelChoice(reference=AWKWARD), ModelChoice(reference="b"))
        await press(pilot, "r")
        await until_shown(pilot, "waiting for the runs in the queue")
        state.queue.add(type(plan)(model="later", data=plan.data, tracks=plan.tracks), "later")
        first.hold_after = None
        await until(pilot, awkward.holding.is_set)
        await until_shown(pilot, "\\x1b[2J", "answer 3/20")
        assert [queued.status for queued in state.queue.runs] == ["finished", "waiting"]
        await press(pilot, "c")
        await until(pilot, lambda: state.queue.runs[1].status == "finished")
        assert "Race stopped. Press r" in shown(pilot)
        awkward.holding.clear()
        await press(pilot, "s")
        await until(pilot, awkward.holding.is_set)
        await press(pilot, "ctrl+q")
        await until_shown(pilot, "Models are being compared")
        await press(pilot, "y")
    assert (state.study.over, state.study.error, field.open_now) == (True, None, 0)


async def test_a_sweep_of_prompts_is_shown_with_its_wording_as_text(tmp_path, monkeypatch):
    plan = doubles_plan(tmp_path, 12)
    plans = with_wordings([plan], {"system_prompt": ["Take [b]care.", "Go on."]})
    monkeypatch.setattr("lvwb_tui.tui.study.studies.plans", lambda *_: plans)
    async with running(plan, Script(right_with_care), size=(120, 40)) as pilot:
        await mark(pilot, ModelChoice(reference="a"), ModelChoice(reference="b"))
        await press(pilot, "s")
        await until_shown(pilot, "Sweep finished", "Length", "[b]care.")
        assert "best" in line_with(pilot, " system prompt 1  ")
