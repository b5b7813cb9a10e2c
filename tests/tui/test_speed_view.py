from lvwb_tui.models.choice import ModelChoice
from tests.support.paced import Paced
from tests.support.pilot import line_with, press, running, until, until_shown
from tests.tui.test_choose import mark


async def test_the_highlighted_model_is_timed_and_a_single_one_is_enough():
    paced = Paced(settings={"trained_context": 4096}, hold_after=2)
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
