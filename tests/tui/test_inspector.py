import shutil

import pytest
from msgspec.structs import replace

from lvwb_tui import paths
from lvwb_tui.records import Prediction
from lvwb_tui.store.results import predictions_path
from lvwb_tui.tui.inspector.item_text import evidence, option_bars, thinking_and_reply, timeline
from tests.support.pilot import (
    AWKWARD,
    AWKWARD_SHOWN,
    click_text,
    line_with,
    press,
    shown,
    until_shown,
)
from tests.support.saved_runs import (
    leaderboard,
    save,
)
from tests.support.shared import shared

REPLY = Prediction(track="reason", config="generated", id="sum", correct=True, ms=1)
REPLIES = [
    replace(REPLY, outcome="right", output="Answer: 4", why="It says 4."),
    replace(
        REPLY,
        id="lucky",
        outcome="wrong",
        prompt=f"<user>\t{AWKWARD}",
        item={"prompt": "What is 3 + 4?"},
        reasoning="Perhaps a Zebra.",
        thought="closed",
        output=f"<think></think>Not 7 but 8 {AWKWARD}",
        extracted="7",
        careful_extracted="8",
        expected="7",
        why="The reply settles on 8.",
    ),
    replace(REPLY, id="failed", correct=False, outcome="error", why="No room.", item={"a": "b"}),
]


async def test_items_are_filtered_searched_and_explained():
    save("ant", predictions=REPLIES)
    async with leaderboard(tables=True) as pilot:
        await press(pilot, "i")
        await until_shown(pilot, "No question matches")
        await press(pilot, "T")
        await until_shown(pilot, "3 shown")
        page = pilot.app.screen
        await click_text(pilot, "≠disagree 1")
        await until_shown(pilot, "≠ The LvW rules read 7, and mark it right.", "1 shown")
        parts = (
            "Perhaps a Zebra.",
            f"but 8 {AWKWARD_SHOWN}",
            "Answer    ✗ 8",
            "Expected    7",
            "Wrong. The reply settles on 8.",
            "▸ Prompt",
        )
        assert sorted(parts, key=shown(pilot).index) == list(parts)
        assert shown(pilot).count("What is 3 + 4?") == 2  # in the list, and above the reply
        assert not any(hidden in shown(pilot) for hidden in ("<think>", "<user>"))
        await press(pilot, "z", "Y")
        await until_shown(pilot, "<user>")
        assert pilot.app.clipboard == REPLIES[1].prompt

        await press(pilot, "F")
        await until_shown(pilot, "Item (no prompt was recorded)")
        assert page.prediction.id == "failed"
        await click_text(pilot, "all 3")
        await press(pilot, "slash", *"zeb 8", "enter")
        await until_shown(pilot, "all 1")
        assert page.prediction.id == "lucky"


async def test_a_long_reply_can_be_read_to_its_end_at_80_columns():
    long = replace(REPLIES[0], track="decide", output="word " * 2000 + "finally")
    save("ant", predictions=[long, replace(long, id="second")])
    async with leaderboard((80, 24), tables=True) as pilot:
        await press(pilot, "i")
        await until_shown(pilot, "2 shown")
        await press(pilot, "enter", "end")
        await until_shown(pilot, "finally")
        assert "2 shown" not in shown(pilot)
        await press(pilot, "right")
        await until_shown(pilot, "generated/second")
        await press(pilot, "escape")
        await until_shown(pilot, "2 shown")
        assert pilot.app.screen.prediction.id == "second"


async def test_decisions_of_one_set_show_predicted_and_gold_bars():
    path = save("ant")
    async with leaderboard(tables=True) as pilot:
        await press(pilot, "i")
        await until_shown(pilot, "30 shown")
        await press(pilot, "v", "end", "enter")
        await until_shown(pilot, "6 shown")
        assert pilot.app.screen.prediction.config == "calendar"
        assert "Expected" in line_with(pilot, "  Model  ")
        predictions_path(path).unlink()
        await press(pilot, "escape", "i")
        await until_shown(pilot, "beside")


async def test_upstream_predictions_say_what_they_lack():
    shutil.copytree(
        shared("data/upstream-result"), paths.results_folder(), copy_function=shutil.copyfile
    )
    async with leaderboard(newest=next(paths.results_folder().glob("*.json"))) as pilot:
        await press(pilot, "i")
        await until_shown(pilot, "4 shown", "  Model  ")
        assert "Expected    not in this file" in shown(pilot)
        assert "This file holds no questions." in shown(pilot)
        assert "Careful" not in shown(pilot)


def test_an_agents_steps_are_a_timeline_and_are_not_repeated():
    steps = ("Step 1: search", "Look.\n→ one two three four"), ("Step 2: finish", "→ {}")
    played = replace(REPLY, sections=(("Task", "Find it."), ("What changed", "Nothing."), *steps))
    assert timeline(played, 19).plain.splitlines() == [
        "● 1 search",
        "│ Look.",
        "│ → one two three",
        "│   four",
        "● 2 finish",
        "  → {}",
    ]
    assert evidence(played).plain == "What changed\nNothing."


def test_bars_stand_side_by_side_in_option_order():
    decision = replace(REPLY, probabilities={"no": 0.75, "yes": 0.25}, gold={"yes": 1, "no": 0})
    assert [line.rstrip() for line in option_bars(decision, 29).plain.splitlines()] == [
        "     Model        Expected",
        "yes   25.0% █    ▸100.0% ████",
        "no  ▸ 75.0% ███     0.0%",
    ]


@pytest.mark.parametrize(
    ("output", "reasoning", "expected"),
    [
        ("<think></think>4", "hm", ("hm", "4")),
        ("<think>", "hm", ("hm", "")),
        ("<think>hm</think>4", "", ("hm", "4")),
        ("The tag is <think>.", "", ("", "The tag is <think>.")),
    ],
)
def test_thinking_is_set_apart(output, reasoning, expected):
    assert thinking_and_reply(replace(REPLY, output=output, reasoning=reasoning)) == expected
