"""Each suite beside LvW goes through the same screens."""

import shutil
from functools import partial

import pytest

from lvwb_tui.plan import new_plan
from lvwb_tui.suites.s1mb import catalogue
from lvwb_tui.tui.setup.settings import settings_for
from tests.support import jf100, likelihood, s1mb, workspace
from tests.support.pilot import click_text, line_with, press, running, shown, until_shown
from tests.support.scripted import Script, finish, said
from tests.tui.test_setup import change

SUITES = {
    "s1mb": (
        lambda folder: s1mb.plan(s1mb.usual_release(folder, 4)),
        (s1mb.knowing(1), s1mb.knowing(0)),
        ("Task Avg", "desk-noul-test-v1", "▸100.0%"),
    ),
    "jf100": (
        lambda folder: jf100.plan(jf100.write_items(folder), budgets=(0,)),
        (jf100.answering(), jf100.answering(lambda *_: False)),
        ("Accuracy", "temporal", "The model chose C"),
    ),
    "pack": (
        lambda folder: new_plan(model="tiny", suite="pack", configs=("extraction", "conversation")),
        [
            partial(said, text=text)
            for text in ("7 Wednesday honey milk egg Biscuit Monday", "No idea.")
        ],
        ("Pass rate", "extraction", "It matches."),
    ),
    "workspace": (
        lambda folder: workspace.plan(configs=("ask", "injection")),
        (workspace.by_the_reference(), workspace.idle),
        ("Passed", "injection", "● 1 ask"),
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
            (["enter"], ["2 models", "100.0%", "Verdict"]),
            (["enter"], ["Scores by set", title, one_set]),
            (["i"], [explanation]),
            (["escape", "escape", "space", "down", "c"], ["only one got right", one_set]),
            (["i"], ["Expected: ", explanation]),
        ):
            await press(pilot, *keys)
            await until_shown(pilot, *texts)
            assert "0.1.0" not in shown(pilot)
            assert "Careful" not in shown(pilot)


async def test_a_loss_is_never_shown_as_right_answers(tmp_path):
    plan = likelihood.plan(likelihood.write_tasks(tmp_path), configs=("piqa", "wikitext"))
    async with running(plan, Script(likelihood.spending(2)), start=True, size=(80, 24)) as pilot:
        await until_shown(pilot, "✓ Finished", "1.57 bits/byte")
        assert "%" not in line_with(pilot, "1.557")
        await press(pilot, "enter")
        await until_shown(pilot, "Verdict", "Bits/byte ↓")
        await press(pilot, "v")
        await until_shown(pilot, "Accuracy▼")
        await press(pilot, "t", "i")
        await until_shown(pilot, "Loss on the text")
        assert "Bits/byte" in line_with(pilot, "  Question  ")


def test_set_up_offers_and_keeps_only_what_a_suite_takes():
    before = new_plan(model="m", profile="quick", calibrate=True, data="builtin", name="mine")
    after = settings_for(before)[0].applied(before, "s1mb")
    assert after == new_plan(model="m", suite="s1mb", profile="smoke", name="mine")
    offered = {setting.field for setting in settings_for(after)}
    assert offered & {"adapter", "calibrate", "tracks", "reason_budget"} == {"adapter"}


async def test_s1mb_is_fetched_only_on_request_and_each_category_lists_its_own_sets(
    tmp_path, hub, github
):
    rows = {"kanji": [s1mb.row(number, ["choice"]) for number in range(3)]}
    folder = s1mb.write_release(tmp_path / "data", rows, "japanese-v1")
    repo, commit = catalogue.SOURCES["japanese-v1"]
    hub.add_repo(repo, folder, "dataset")
    shutil.copytree(folder, github / catalogue.REPOSITORY / commit / "evaluator/data")
    async with running() as pilot:
        await press(pilot, "2")
        await click_text(pilot, "○ Quick decisions")
        await until_shown(pilot, "--suite s1mb", "Press r to fetch it now")
        await click_text(pilot, "○ japanese-v1")
        await until_shown(pilot, "japanese-v1: 27 benchmarks")
        await change(pilot, "Sets", "enter")
        await until_shown(pilot, "The sets are known once")
        assert hub.requests == []
        await press(pilot, "r")
        await until_shown(pilot, "in the set kanji")
        await press(pilot, "enter")
        await until_shown(pilot, "kanji-choice-test-v1")
        assert "arc-choice" not in shown(pilot)


def test_chosen_sets_do_not_follow_into_a_category_that_lacks_them():
    english = new_plan(model="m", suite="s1mb", configs=("snli-choice-test-v1",))
    rows = {setting.field: setting for setting in settings_for(english)}
    assert rows["data"].applied(english, "english-v1").configs == english.configs
    assert rows["data"].applied(english, "japanese-v1").configs == ()
    smoke = rows["data"].applied(english, "smoke-v1")
    (sets,) = (setting for setting in settings_for(smoke) if setting.field == "configs")
    assert (smoke.configs, list(sets.choices)) == ((), catalogue.BENCHMARKS["smoke-v1"])


async def test_an_incomplete_run_says_that_it_has_no_score(tmp_path):
    plan = s1mb.plan(s1mb.usual_release(tmp_path, 4), limit=2)
    async with running(plan, Script(s1mb.knowing(1)), size=(200, 50), start=True) as pilot:
        await until_shown(pilot, "✓ Finished")
        await press(pilot, "enter")
        await until_shown(pilot, "There is no overall score.")
        await press(pilot, "enter")
        await until_shown(pilot, "There is no overall score.", "Scores by set")
        assert "by size" not in shown(pilot)
