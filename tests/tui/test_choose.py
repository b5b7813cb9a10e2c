"""The screen Find best: its questions, models and settings, and a race and a sweep on it."""

import shlex

import pytest

from lvwb_tui.analysis.verdicts.base import Bar
from lvwb_tui.charts import Axis
from lvwb_tui.errors import LvwbError
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.models.describe import FoundModel
from lvwb_tui.plan import new_plan
from lvwb_tui.run.queue import RunQueue
from lvwb_tui.suites.registry import SUITES, find_suite
from lvwb_tui.tui.state import AppState
from lvwb_tui.tui.study.lanes import lane_cells
from lvwb_tui.tui.study.questions import QUESTIONS
from lvwb_tui.tui.study.settings import settings_of
from lvwb_tui.tui.study.work import Draft, prepare
from tests.support.candidates import field_of, sums_plan
from tests.support.pilot import (
    AWKWARD,
    click_text,
    line_with,
    press,
    running,
    shown,
    until,
    until_shown,
    write,
)
from tests.support.prompts import doubles_plan, right_with_care
from tests.support.scripted import Script
from tests.support.tiny_gguf import write_tiny_gguf


@pytest.fixture
def plan(tmp_path):
    return sums_plan(tmp_path, 30)


def found(reference, stored="", **choice):
    choice = ModelChoice(reference=reference, **choice)
    return FoundModel(choice=choice, name=reference, source="Folder", quant=stored)


async def ask(pilot, question, *models):
    """Open the screen with these models marked on Models, and pick a question."""
    pilot.app.state.choose(models)
    await press(pilot, "5")
    await click_text(pilot, QUESTIONS[question].title)


async def change(pilot, title, typed):
    await click_text(pilot, title, times=2)
    await write(pilot, typed)


async def test_a_race_from_its_card_to_lanes_a_comparison_and_a_report(plan, tmp_path):
    field = field_of(Q8_0=range(3), F16=range(30))
    async with running(plan, field, size=(80, 24)) as pilot:
        await ask(pilot, "race", *(found("tiny", quant=q) for q in field.scripts))
        await until_shown(pilot, "$ lvwb race tiny --quant Q8_0,F16")
        await press(pilot, "s")
        await until_shown(pilot, "Race finished")
        summary = pilot.app.state.study.summary
        assert summary.verdict.lead in shown(pilot).splitlines()[3]
        first, second = line_with(pilot, " 1 tiny F16"), line_with(pilot, " 2 tiny Q8_0")
        assert first.count("█") > 5 * second.count("█") > 0
        assert [lane.out for lane in pilot.app.screen.query_one("#lanes").lanes] == [False, True]
        await press(pilot, "c")
        await until(pilot, lambda: getattr(pilot.app.screen, "comparison", None))
        await press(pilot, "q", "e")
        await write(pilot, tmp_path / "race.html")
        assert "Q8_0" in (tmp_path / "race.html").read_text(encoding="utf-8")
        pilot.app.clear_notifications()
        await press(pilot, "d")
        await until_shown(
            pilot,
            "● Which quant should I ship?",
            "$ lvwb drift tiny",
            f"✓ {summary.verdict.lead}"[:20],
        )
        await press(pilot, "4")
        await until_shown(pilot, "tiny Q8_0", "tiny F16")
    assert field.asked == {"F16": 20, "Q8_0": 20}


async def test_m_asks_more_questions_until_a_close_race_is_settled(tmp_path):
    field = field_of(a=range(200), b=range(0, 200, 2))
    async with running(sums_plan(tmp_path, 200, limit=12), field) as pilot:
        await ask(pilot, "race", found("a"), found("b"))
        await press(pilot, "s")
        await until_shown(pilot, "Too close to call", "m  Ask")
        await press(pilot, "m")
        await until_shown(pilot, "Race finished", "a F16 wins")
    assert field.asked["a"] == field.asked["b"] > 12


async def test_it_adds_its_own_models_and_says_what_is_missing(plan, tmp_path):
    for step in (1000, 200):
        write_tiny_gguf(tmp_path / f"step-{step}.gguf")
    async with running(plan) as pilot:
        await press(pilot, "5", "s")
        await until_shown(pilot, "Press a to add", "No model is chosen yet")
        assert pilot.app.state.study is None
        await press(pilot, "a")
        await write(pilot, tmp_path / "step-*.gguf")
        await until_shown(pilot, "2 models", "Ready to start")
        await press(pilot, "y")
        assert shlex.split(pilot.app.clipboard)[2:4] == [
            str(tmp_path / f"step-{step}.gguf") for step in (200, 1000)
        ]
        await press(pilot, "delete")
        await until_shown(pilot, "A race needs two models")
        pilot.app.state.found_models = [found("on-disk")]
        await press(pilot, "z", "tab", "end", "space", "y")
        assert shlex.split(pilot.app.clipboard)[3] == "on-disk"


async def test_it_takes_turns_with_the_queue_and_can_be_stopped_and_quit(plan):
    field = field_of(tiny=(), later=(), **{AWKWARD: range(30)}, b=())
    first, awkward = field.scripts["tiny"], field.scripts[AWKWARD]
    first.hold_after = awkward.hold_after = 3
    async with running(plan, field, start=True) as pilot:
        state = pilot.app.state
        await until(pilot, first.holding.is_set)
        await ask(pilot, "race", found(AWKWARD), found("b"))
        await press(pilot, "s")
        await until_shown(pilot, "waiting for the runs in the queue")
        state.queue.add(new_plan(model="later", data=plan.data, tracks=plan.tracks), "later")
        first.hold_after = None
        await until(pilot, awkward.holding.is_set)
        await until_shown(pilot, "\\x1b[2J")
        assert [queued.status for queued in state.queue.runs] == ["finished", "waiting"]
        await press(pilot, "s", "x")
        await until(pilot, lambda: state.queue.runs[1].status == "finished")
        await until_shown(pilot, "Race stopped")
        awkward.holding.clear()
        await press(pilot, "x", "s")
        await until(pilot, awkward.holding.is_set)
        await press(pilot, "ctrl+q")
        await until_shown(pilot, "Keep running")
        await press(pilot, "y")
    assert (state.study.over, state.study.error, field.open_now) == (True, None, 0)


async def test_prompts_are_typed_as_text_and_the_command_does_the_same(tmp_path):
    plan = doubles_plan(tmp_path, 12)
    async with running(plan, Script(right_with_care)) as pilot:
        await ask(pilot, "prompts", found("a"))
        await until_shown(pilot, "There is only one prompt so far")
        await click_text(pilot, "System prompt", times=2)
        await press(pilot, "enter")
        await write(pilot, "Take [b]care.")
        await press(pilot, "escape")
        await change(pilot, "Margin", "-1")
        await until_shown(pilot, "“Margin”")
        await write(pilot, "5")
        await press(pilot, "y", "s")
        await until_shown(pilot, "Prompt sweep finished", "[b]care.")
        assert "Take [b]care." in shlex.split(pilot.app.clipboard)
        assert pilot.app.state.study.summary.as_json()["margin"] == 5


def settings(method, draft, state):
    return {setting.key: setting for setting in settings_of(method, draft, state)}


def test_the_settings_reach_the_command(plan):
    state = AppState(new_plan(model=""), RunQueue(Script()))
    draft = Draft([found("a"), found("b")])
    for key, typed in {"data": "builtin", "limit": "7", "margin": "2", "by": "accuracy"}.items():
        settings("sweep", draft, state)[key].change(typed)
    words = shlex.split(prepare("sweep", draft, state.plan).command)
    assert words[:4] == ["lvwb", "sweep", "a", "b"]
    flags = dict(zip(words[4::2], words[5::2], strict=True))
    assert flags == {"--data": "builtin", "--limit": "7", "--margin": "2", "--by": "accuracy"}


def test_a_study_has_a_length_of_its_own_that_can_decide():
    state = AppState(new_plan(model="", profile="smoke"), RunQueue(Script()))
    draft = Draft([found("a"), found("b")])
    assert prepare("race", draft, state.plan).plans[0].profile == "full"
    assert prepare("sweep", draft, state.plan).plans[0].profile == "quick"
    settings("race", draft, state)["profile"].change("quick")
    assert "--profile quick" in prepare("race", draft, state.plan).command
    assert state.plan.profile == "smoke"


def test_an_original_and_its_quants_share_one_command():
    draft = Draft([found("o/a", "safetensors"), found("o/a", "Q4_0", quant="Q4_0")])
    assert prepare("sweep", draft, new_plan(model="")).command == "lvwb sweep o/a --quant F16,Q4_0"


def test_a_suite_without_data_of_its_own_is_not_ready():
    with pytest.raises(LvwbError, match="needs data of your own"):
        prepare("race", Draft([found("a"), found("b")]), new_plan(model="", suite="classify"))


@pytest.mark.parametrize("suite", SUITES)
def test_every_question_shows_few_settings_with_a_title_and_a_meaning(suite):
    state = AppState(new_plan(model="", suite=suite, profile="smoke"), RunQueue(Script()))
    for method in QUESTIONS:
        rows = settings_of(method, Draft(), state)
        assert 2 <= sum(not row.folded for row in rows) <= 7
        assert all(row.title and row.about and (row.value or row.unset) for row in rows)


def test_a_lane_fills_to_the_score_and_is_shaded_to_the_top_of_its_range():
    metric = find_suite("lvw").marks
    bar = Bar("a", metric, 0.5, (0.3, 0.7), guess=0.15)
    assert lane_cells(bar, Axis(0, 1, 10, metric)) == "█┊███░░···"
