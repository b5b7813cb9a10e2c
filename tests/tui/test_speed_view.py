from functools import partial

from lvwb_tui.analysis.speed.runner import speed_study
from lvwb_tui.tui.study import work
from tests.support.paced import Paced
from tests.support.pilot import line_with, press, running, shown, until, until_shown
from tests.tui.test_choose import ask, change, found


async def test_the_highlighted_model_is_timed_and_cannot_be_paused(monkeypatch):
    paced = Paced(settings={"trained_context": 4096}, hold_after=2)
    monkeypatch.setattr(work, "speed_study", partial(speed_study, clock=paced.clock))
    async with running(script=paced, size=(80, 24)) as pilot:
        await ask(pilot, "speed", found("one"), found("two", quant="Q8_0"))
        await press(pilot, "tab", "down")
        await change(pilot, "At once", "1,4")
        await press(pilot, "s")
        await until(pilot, paced.holding.is_set)
        await press(pilot, "p")
        assert not pilot.app.state.study.paused
        await press(pilot, "x")
        await until_shown(
            pilot, "Speed test stopped", "$ lvwb speed two --quant Q8_0 --concurrency 1,4"
        )
        paced.hold_after = None
        await press(pilot, "s")
        await until_shown(pilot, "Speed test finished")
        await until_shown(pilot, pilot.app.state.study.summary.verdict.lead)
        assert "–" in line_with(pilot, " 6,000 ")
        assert "N/A" in shown(pilot)
    assert {plan.model for plan in paced.opened} == {"two"}
    assert paced.closed == len(paced.opened)
