import shlex

from msgspec.structs import replace

from lvwb_tui import cli
from lvwb_tui.cli import runs
from lvwb_tui.store.preferences import find_user_preset, save_user_preset
from lvwb_tui.tui.launch import starting_plan
from tests.support.data import serve_official_data
from tests.support.pilot import (
    click_text,
    press,
    running,
    shown,
    until_gone,
    until_shown,
    write,
)
from tests.support.scripted import finish, smoke_plan


async def change(pilot, title, *keys):
    await click_text(pilot, f"{title}  ")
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
        await until_shown(pilot, "10 cases in 5 sets", "no earlier run to estimate from")
        await press(pilot, "down", "down", "down", "right")
        await until_shown(pilot, "50 cases in 5 sets")
        await press(pilot, "down", "enter", "a", "enter")
        await until_shown(pilot, "Tick at least one")
        await press(pilot, "space", "down", "space", "enter")
        await change(pilot, "Sets", "enter", "a", "space", "end", "space", "enter")
        await change(pilot, "Reason budget", "enter")
        await write(pilot, "lots")
        await until_shown(pilot, "'lots' is not a whole number")
        await write(pilot, "1,000")
        await change(pilot, "Seed", "enter")
        await write(pilot, 7)
        await change(pilot, "Mode", "enter", "end", "enter")
        await until_shown(pilot, "▌Mode           specialist")

        plan = pilot.app.state.plan
        assert plan == smoke_plan(
            profile="quick",
            tracks=("decide", "answer"),
            configs=("spot_snake", "generated"),
            reason_budget=1000,
            seed=7,
            mode="specialist",
        )
        await until_shown(pilot, "10 cases of spot_snake", "of generated", "$ lvwb run tiny")
        await press(pilot, "c")
        assert plan_of(pilot.app.clipboard, monkeypatch) == plan
        await press(pilot, "d")
        assert pilot.app.state.plan == smoke_plan(profile="quick", data="")


async def test_the_data_is_named_with_what_it_lacks(hub):
    async with running(smoke_plan(data="")) as pilot:
        await press(pilot, "2")
        await until_shown(pilot, "from built-in data", "N/A gsm8k", "Using the built-in data")
        serve_official_data(hub)
        await change(pilot, "Data", "right")
        await until_shown(pilot, "from official data at ")
        assert "gsm8k" not in "".join(line for line in shown(pilot).splitlines() if "N/A" in line)
        await press(pilot, "enter", "end", "enter")
        await write(pilot, "./nowhere")
        await until_shown(pilot, "There is no data at ./nowhere.")


async def test_stored_replies_are_counted_and_earlier_runs_give_an_estimate():
    finish(smoke_plan(tracks=("decide",)))
    async with running(smoke_plan(tracks=("decide",), limit=3), size=(80, 24)) as pilot:
        await press(pilot, "2")
        await until_shown(pilot, "5 of 15 stored", "by earlier runs here")
        await press(pilot, "down", "end", "up", "up", "right")  # Ask afresh, which needs scrolling
        await until_shown(pilot, "nothing stored yet", "--fresh")


async def test_a_preset_is_saved_for_the_command_line_and_opened_again(monkeypatch):
    save_user_preset("old", smoke_plan("other", seed=3))
    plan = smoke_plan(seed=5, tracks=("answer",))
    async with running(plan) as pilot:
        await press(pilot, "2", "w")
        await write(pilot, "my preset")
        await until_shown(pilot, "cannot name a preset")
        await write(pilot, "old")
        await until_shown(pilot, "Replace it?")
        await press(pilot, "enter")
        assert find_user_preset("old").seed == 3
        await press(pilot, "w")
        await write(pilot, "mine")
        await until_shown(pilot, "lvwb run mine")
        assert plan_of("lvwb run mine", monkeypatch) == plan

        await press(pilot, "o", "end", "enter")
        await until_shown(pilot, "$ lvwb run other")
        assert pilot.app.state.plan == smoke_plan("other", seed=3)


async def test_the_last_choice_is_remembered_without_its_name():
    plan = smoke_plan(tracks=("answer",), seed=9, name="once")
    async with running(plan) as pilot:
        await press(pilot, "2")
        await click_text(pilot, "  Start  ")
        await until_shown(pilot, "Finished")
        await until_gone(pilot, "Settings")
    assert starting_plan() == replace(plan, name="")


async def test_a_file_of_ones_own_is_mapped_and_brings_its_sets(tmp_path):
    file = tmp_path / "quiz.csv"
    file.write_text("[b]Ask,Key,Set\n1 + 1?,2,sums\nThe sky?,blue,colours\n")
    async with running(smoke_plan(configs=("calendar",)), size=(140, 40)) as pilot:
        await press(pilot, "2")
        await change(pilot, "Data", "enter", "end", "enter")
        await write(pilot, file)
        await until_shown(pilot, "no question or answer column", "[b]Ask")
        await change(pilot, "Columns", "enter")
        await write(pilot, "question=[b]Ask,answer=Key")
        await until_shown(pilot, "2 items in 2 sets", "1 exact, 1 number", "no typed decisions")
        await change(pilot, "Sets", "enter", "space", "enter")
        await until_shown(pilot, "1 item of colours", "Chat template")
