"""What the screens do with the room that they have."""

from lvwb_tui.tui.widgets.grid import GridColumn, elided, shrunk
from tests.support.pilot import line_with, press, running, until, until_shown
from tests.support.saved_runs import leaderboard, save, scripted_run


def test_columns_of_one_kind_shrink_alike():
    columns = [GridColumn("", shrink_to=least) for least in (20, 10, 10, 0)]
    assert shrunk(columns, [25, 30, 32, 9], 17) == [20, 25, 25, 9]
    assert shrunk(columns, [25, 30, 32, 9], 999) == [20, 10, 10, 9]


def test_a_shortened_name_keeps_its_numbers():
    assert elided("my-finetune-checkpoint-15 Q4_K_M", 22) == "my-finetune-…15 Q4_K_M"
    assert elided("spot-snake-d1-3B-v0.1 Q4_K_M", 25) == "spot-sna…1-3B-v0.1 Q4_K_M"


async def test_a_tall_leaderboard_names_the_suite_and_lists_the_mistakes():
    save("ant")
    wrong = sum(line.outcome != "right" for line in scripted_run()[1])
    async with leaderboard((180, 50)) as pilot:
        await until_shown(pilot, "General ability · built-in data", f"{wrong} mistakes")


async def test_a_tall_set_up_shows_a_prompt_and_follows_the_theme():
    async with running(size=(180, 50)) as pilot:
        await press(pilot, "2")
        await until_shown(pilot, "What the model will be asked", "Snake board")
        assert "safest move" in line_with(pilot, "spot_snake")
        models = pilot.app.screen.query_one("#models")
        dark = models.content.spans
        await press(pilot, "ctrl+t")
        await until(pilot, lambda: models.content.spans != dark)
