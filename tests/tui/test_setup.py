import os
import shlex

from msgspec.structs import replace

from lvwb_tui import cli
from lvwb_tui.cli import runs
from lvwb_tui.plan import new_plan
from lvwb_tui.store.preferences import find_user_preset, save_user_preset
from lvwb_tui.suites.registry import SUITES
from lvwb_tui.tui.launch import starting_plan
from lvwb_tui.tui.setup.cards import Card
from lvwb_tui.tui.setup.paths import completions
from lvwb_tui.tui.setup.questions import data_cards, profile_cards, suite_cards
from tests.support.data import serve_official_data
from tests.support.picker import paste
from tests.support.pilot import (
    click_text,
    line_with,
    press,
    running,
    shown,
    until,
    until_gone,
    until_shown,
    write,
)
from tests.support.scripted import finish, smoke_plan
from tests.support.toy_suite import TOY


async def change(pilot, title, *keys):
    """Press keys on one of the advanced settings."""
    if not pilot.app.screen.has_class("advanced"):
        await press(pilot, "z")
    grid = pilot.app.screen.query_one("SettingsGrid")
    grid.go_to(next(row.key for row in grid.rows if row.cells[0] == f"  {title}"))
    await press(pilot, *keys)


def plan_of(command, monkeypatch):
    """What the command line makes of these words."""
    followed = []
    monkeypatch.setattr(runs, "_follow", lambda run, *_: followed.append(run.plan) or 0)
    cli.main(shlex.split(command)[1:])
    return followed[0]


async def test_every_setting_reaches_the_counts_and_the_command_line(monkeypatch):
    async with running(size=(140, 40)) as pilot:
        await press(pilot, "2")
        await until_shown(pilot, "34 questions from", "180 questions", "at their defaults")
        await press(pilot, "down", "right")
        await until_shown(pilot, "150 questions on 50 cases in 5 sets")
        await change(pilot, "Tracks", "enter", "ctrl+a", "enter")
        await until_shown(pilot, "Tick at least one")
        await press(pilot, "space", "down", "space", "enter")
        await change(pilot, "Sets", "enter", "ctrl+a", "space", "end", "space", "enter")
        await change(pilot, "Reasoning budget", "enter")
        await write(pilot, "lots")
        await until_shown(pilot, "“Reasoning budget” 'lots' is not a whole number")
        await write(pilot, "1,000")
        await change(pilot, "Seed", "enter")
        await write(pilot, 7)
        await change(pilot, "Training", "enter", "end", "enter")
        await until_shown(pilot, "5 of 23 settings changed (Tracks, Sets,")

        plan = pilot.app.state.plan
        assert plan == smoke_plan(
            profile="quick",
            tracks=("decide", "answer"),
            configs=("spot_snake", "generated"),
            reason_budget=1000,
            seed=7,
            mode="specialist",
        )
        await until_shown(
            pilot, "10 cases in the set spot_snake", "set generated", "$ lvwb run tiny"
        )
        await press(pilot, "y")
        assert plan_of(pilot.app.clipboard, monkeypatch) == plan
        await press(pilot, "delete")
        assert pilot.app.state.plan == smoke_plan(profile="quick")


async def test_the_data_is_named_with_what_it_lacks(hub):
    async with running(smoke_plan(data="")) as pilot:
        await press(pilot, "2")
        await until_shown(pilot, "from built-in data", "Left out: gsm8k", "Using the built-in data")
        serve_official_data(hub)
        await click_text(pilot, "○ Official")
        await until_shown(pilot, "from official data at ")
        assert "Left out: gsm8k" not in shown(pilot)
        await press(pilot, "right", "right")
        await write(pilot, "./nowhere")
        await until_shown(pilot, "There is no data at ./nowhere.")


async def test_stored_replies_are_counted_and_earlier_runs_give_an_estimate():
    finish(smoke_plan(tracks=("decide",)))
    async with running(smoke_plan(tracks=("decide",), limit=3), size=(80, 24)) as pilot:
        await press(pilot, "2")
        await until_shown(pilot, "33% of its replies are", "going by past runs")
        await until_shown(pilot, "  about ")  # the cards get their estimates later
        await until(pilot, lambda: line_with(pilot, "  about ").count("about") == 4)
        await change(pilot, "Ask afresh", "right")
        await until_shown(pilot, "--fresh")
        await until_gone(pilot, "33% of its")


async def test_a_preset_is_saved_for_the_command_line_and_opened_again(monkeypatch):
    save_user_preset("old", smoke_plan("other", seed=3))
    plan = smoke_plan(seed=5, tracks=("answer",))
    async with running(plan) as pilot:
        await press(pilot, "2", "e")
        await write(pilot, "my preset")
        await until_shown(pilot, "cannot name a preset")
        await write(pilot, "old")
        await until_shown(pilot, "Replace it?")
        await press(pilot, "enter")
        assert find_user_preset("old").seed == 3
        await press(pilot, "e")
        await write(pilot, "mine")
        await until_shown(pilot, "lvwb run mine")
        assert plan_of("lvwb run mine", monkeypatch) == plan

        await press(pilot, "ctrl+o", "end", "enter")
        await until_shown(pilot, "$ lvwb run other")
        assert pilot.app.state.plan == smoke_plan("other", seed=3)


async def test_the_last_choice_is_remembered_without_its_name():
    plan = smoke_plan(tracks=("answer",), seed=9, name="once")
    async with running(plan) as pilot:
        await press(pilot, "2")
        await click_text(pilot, "  Start  ")
        await until_shown(pilot, "Finished")
        await until_gone(pilot, "What to measure")
    assert starting_plan() == replace(plan, name="")


async def test_a_file_of_ones_own_is_mapped_and_brings_its_sets(tmp_path):
    file = tmp_path / "quiz.csv"
    file.write_text("[b]Ask,Key,Set\n1 + 1?,2,sums\nThe sky?,blue,colours\n")
    async with running(smoke_plan(configs=("calendar",)), size=(140, 40)) as pilot:
        await press(pilot, "2")
        await press(pilot, "w")
        paste(pilot, tmp_path / "qu")
        await until_shown(pilot, "▌quiz.csv")
        await press(pilot, "tab")
        await until(pilot, lambda: pilot.app.focused.value == str(file))
        await press(pilot, "enter")
        await until_shown(pilot, "no question or answer column", "[b]Ask")
        await change(pilot, "Columns", "enter")
        await write(pilot, "question=[b]Ask,answer=Key")
        await until_shown(
            pilot, "2 questions in 2 sets", "Question  [b]Ask", "1 of the type “exact”"
        )
        await change(pilot, "Sets", "enter", "space", "enter")
        await until_shown(pilot, "1 question in the set colours", "The model will be asked")


async def test_passing_over_cards_loses_nothing_and_drift_opens_its_screen():
    plan = smoke_plan(profile="full", calibrate=True)
    async with running(plan, size=(80, 24)) as pilot:
        await press(pilot, "2", "right", "enter")  # classification has no data of its own
        await until_shown(pilot, "Your own data", "a column of labels")
        await press(pilot, "escape", "right", "right")
        await until_shown(pilot, "● Quant drift", "it is not accuracy")
        await press(pilot, "left", "left", "left")
        assert pilot.app.state.plan == plan
        await click_text(pilot, "○ Quant drift")
        await press(pilot, "enter")
        assert (pilot.app.current_mode, pilot.app.state.queue.runs) == ("choose", [])


def test_a_new_suite_gets_its_cards_from_the_registry(monkeypatch):
    monkeypatch.setitem(SUITES, "toy", TOY)
    assert suite_cards()[-1] == Card("toy", "toy", "The log loss on odd and even numbers.")
    plan = new_plan(model="m", suite="toy")
    assert profile_cards(plan, {}) == [Card("standard", "Standard", "Twenty numbers.")]
    assert [card.title for card in data_cards(plan)[0]] == ["The usual", "Your own…"]


def test_a_suite_that_reads_no_data_is_offered_none():
    cards, chosen = data_cards(new_plan(model="m", suite="pictures"))
    assert ([card.title for card in cards], chosen) == (["The usual"], "")


def test_paths_are_completed_as_a_shell_does(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my data").mkdir()
    for name in ("a[1].csv", "a.csv", ".hidden"):
        (tmp_path / "my data" / name).touch()
    assert completions("my") == [f"my data{os.sep}"]
    assert completions("my data/") == ["my data/a.csv", "my data/a[1].csv"]
    assert completions("my data/a[") == ["my data/a[1].csv"]
    assert completions("my data/.") == ["my data/.hidden"]
    assert completions("nowhere/") == completions("\0/") == []
