from lvwb_tui import Plan
from lvwb_tui.store.leaderboard import Entry
from lvwb_tui.tui.detail.screen import DetailPage
from tests.support.pilot import line_with, running, until_shown
from tests.support.scripted import finish


async def test_a_run_that_only_timed_opens_on_its_figures(tmp_path):
    (pack := tmp_path / "pack.yaml").write_text(
        "{id: '[b]three', evaluator: performance, prompt: x, concurrency: 3}"
    )
    ending = finish(Plan(model="tiny", suite="pack", data=str(pack)))
    entry = Entry(ending.result, ending.result.tracks["pack"], ending.path, "local")
    async with running(size=(80, 24)) as pilot:
        await pilot.app.push_screen(DetailPage(pilot.app.state, entry, "pack", ()))
        await until_shown(pilot, "timed 1 of 1 performance case", "First token")
        assert line_with(pilot, "[b]three").split("three")[1].split()[:3] == ["3", "20", "5"]
