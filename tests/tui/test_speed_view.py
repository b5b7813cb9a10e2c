from functools import partial

from lvwb_tui.analysis.speed.runner import speed_study
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.tui.study import studies
from tests.support.candidates import field_of, sums_plan
from tests.support.paced import Paced
from tests.support.pilot import line_with, press, running, settle, shown, until, until_shown
from tests.tui.test_choose import mark


async def test_the_highlighted_model_is_timed_and_a_single_one_is_enough(monkeypatch):
    paced = Paced(settings={"trained_context": 4096}, hold_after=2)
    monkeypatch.setattr(studies, "speed_study", partial(speed_study, clock=paced.clock))
    async with running(script=paced, size=(80, 24)) as pilot:
        await mark(pilot, ModelChoice(reference="one"), ModelChoice(reference="two", quant="Q8_0"))
        await press(pilot, "down", "t")
        await until(pilot, paced.holding.is_set)
        await press(pilot, "c")
        await until_shown(pilot, "Speed test stopped. Press t", "$ lvwb speed two --quant Q8_0")
        await press(pilot, "b")
        await until_shown(pilot, "t tests the speed", "2 models from the picker")
        paced.hold_after = None
        await mark(pilot, ModelChoice(reference="only"))
        await press(pilot, "t")
        await until_shown(pilot, "Speed test finished", "only · GGUF F16 writes", "Failed")
        assert "N/A" in line_with(pilot, " 6,000 ")
    assert [plan.model for plan in paced.opened] == ["two", *["only"] * 5]
    assert paced.closed == 6


async def test_going_back_from_a_speed_test_shows_the_sweep_again(tmp_path):
    field = field_of(F16=range(30), Q8_0=range(3))
    async with running(sums_plan(tmp_path, 30), field) as pilot:
        await mark(pilot, *(ModelChoice(reference="tiny", quant=q) for q in field.scripts))
        await press(pilot, "s")
        await until_shown(pilot, "Sweep finished", "$ lvwb sweep")
        await press(pilot, "down")
        await settle(pilot)
        sweep = shown(pilot).splitlines()[:-1]
        pilot.app.state.queue.opener = Paced()
        for _ in range(2):
            await press(pilot, "t")
            await until_shown(pilot, "Speed test finished", "$ lvwb speed tiny --quant Q8_0")
        await press(pilot, "b")
        await until(pilot, lambda: shown(pilot).splitlines()[:-1] == sweep)
