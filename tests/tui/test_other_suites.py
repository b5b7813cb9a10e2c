"""Each suite beside LvW goes through the same screens."""

from functools import partial

import pytest

from lvwb_tui.plan import Plan
from lvwb_tui.tui.setup.settings import settings_for
from tests.support import jf100, s1mb, workspace
from tests.support.pilot import press, running, shown, until_shown
from tests.support.scripted import Script, finish, said

SUITES = {
    "s1mb": (
        lambda folder: s1mb.plan(s1mb.usual_release(folder, 4)),
        (s1mb.knowing(1), s1mb.knowing(0)),
        ("Task Avg", "desk-noul-test-v1", "The model favours"),
    ),
    "jf100": (
        lambda folder: jf100.plan(jf100.write_items(folder), budgets=(0,)),
        (jf100.answering(), jf100.answering(lambda *_: False)),
        ("Accuracy", "temporal", "confidence 75.0%"),
    ),
    "pack": (
        lambda folder: Plan(model="tiny", suite="pack", configs=("extraction", "conversation")),
        [
            partial(said, text=text)
            for text in ("7 Wednesday honey milk egg Biscuit Monday", "No idea.")
        ],
        ("Pass rate", "extraction", "It matches."),
    ),
    "workspace": (
        lambda folder: workspace.plan(configs=("ask", "injection")),
        (workspace.by_the_reference(), workspace.idle),
        ("Passed", "injection", "What changed"),
    ),
}


@pytest.mark.parametrize("suite", SUITES)
async def test_from_a_run_to_its_items_and_a_comparison(tmp_path, suite):
    make_plan, (good, poor), (title, one_set, explanation) = SUITES[suite]
    plan = make_plan(tmp_path)
    finish(plan, Script(poor, weights="poor"))
    async with running(plan, Script(good), start=True) as pilot:
        await until_shown(pilot, "✓ Finished")
        for keys, texts in (
            (["enter"], [f"ranked by {title.lower()}", "100.0%"]),
            (["enter"], [f"{title} 100.0%", one_set]),
            (["i"], [explanation]),
            (["escape", "escape", "space", "down", "c"], [f"{title} · margin", one_set]),
            (["enter"], ["only A", explanation]),
        ):
            await press(pilot, *keys)
            await until_shown(pilot, *texts)
            assert "0.1.0" not in shown(pilot)
            assert "Careful" not in shown(pilot)


def test_set_up_offers_and_keeps_only_what_a_suite_takes():
    before = Plan(model="m", profile="quick", calibrate=True, data="builtin", name="mine")
    after = settings_for(before)[0].applied(before, "s1mb")
    assert after == Plan(model="m", suite="s1mb", profile="smoke", name="mine")
    offered = {setting.field for setting in settings_for(after)}
    assert offered & {"adapter", "calibrate", "tracks", "reason_budget"} == {"adapter"}
