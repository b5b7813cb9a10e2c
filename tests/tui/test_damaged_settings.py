"""A damaged preset or preferences file gives a message, and the app still works."""

import json

import pytest

from lvwb_tui.errors import LvwbError
from lvwb_tui.store.preferences import FIRST_PLAN, find_user_preset, load_preferences, remember
from lvwb_tui.tui.launch import starting_plan
from tests.support.picker import picker, row
from tests.support.pilot import press, running, until, until_shown

UNREADABLE = {
    "deep": "model = " + "[" * 5000,
    "tables": "model = " + "{a=" * 5000,
    "number": 'model = "m"\nseed = ' + "9" * 5000,
    "kind": "model = 3",
}
UNUSABLE = {
    "suite": 'model = "m"\nsuite = "gone"',
    "profile": 'model = "m"\nprofile = "gone"',
}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content, encoding="utf-8")


@pytest.mark.parametrize("name", UNREADABLE)
def test_an_unreadable_preset_is_named(home, lvwb, name):
    write(home / f"presets/{name}.toml", UNREADABLE[name])
    with pytest.raises(LvwbError, match=rf"{name}\.toml is damaged"):
        find_user_preset(name)
    assert "is damaged" in lvwb("run", name, code=1).err
    assert "Skipped" in lvwb("models").err


async def test_the_picker_bars_each_preset_that_cannot_run(home):
    for name, content in (UNREADABLE | UNUSABLE).items():
        write(home / f"presets/{name}.toml", content)
    async with picker() as pilot:
        await until(pilot, lambda: row(pilot, "deep"))
        assert {row(pilot, name)[0] for name in UNREADABLE | UNUSABLE} == {"✗"}


@pytest.mark.parametrize("damage", ['{"x":' + "[" * 100_000, '{"folders": ["a"], "th'], ids=len)
def test_damaged_preferences_give_the_defaults_and_are_kept_aside(home, damage):
    write(home / "preferences.json", damage)
    assert starting_plan() == FIRST_PLAN
    remember(theme="nord")
    assert load_preferences().theme == "nord"
    assert (home / "preferences.damaged.json").read_text(encoding="utf-8") == damage


async def test_the_app_says_that_its_preferences_are_damaged(home):
    write(home / "preferences.json", "{")
    async with running(starting_plan()) as pilot:
        await until_shown(pilot, "The preferences in")


async def test_last_settings_that_no_longer_work_are_reset_and_the_model_is_kept(home):
    plan = {"model": "mine", "quant": "Q8_0", "system_prompt": str(home / "deleted.txt")}
    write(home / "preferences.json", json.dumps({"plan": plan, "folders": ["\0", "~nobody-here"]}))
    async with running(starting_plan()) as pilot:
        await until_shown(pilot, "Your last settings no longer work")
        await until(pilot, lambda: not pilot.app.screen.scanning)
        await press(pilot, "2")
        await until_shown(pilot, "$ lvwb run mine --quant Q8_0 --profile smoke")
