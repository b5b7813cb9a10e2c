from lvwb_tui.analysis.loaded_run import find_and_load, load_run
from lvwb_tui.tui.compare.screen import ComparePage
from tests.support.pilot import (
    AWKWARD,
    AWKWARD_SHOWN,
    line_with,
    press,
    running,
    shown,
    until,
    until_shown,
    write,
)
from tests.support.scripted import Script, finish, said, smoke_plan
from tests.support.sums import knows, write_sums


def saved(tmp_path, scripts, limit=60):
    fields = {"data": write_sums(tmp_path / "sums", 240), "limit": limit, "tracks": ("answer",)}
    return [load_run(finish(smoke_plan(m, **fields), script).path) for m, script in scripts.items()]


async def test_the_verdict_comes_first_and_the_flipped_answers_open_side_by_side(tmp_path):
    odd = Script(lambda r: said(r, f"{AWKWARD}\nAnswer: 0"))
    runs = saved(tmp_path, {"good": Script(knows(range(1, 160))), "odd": odd})
    async with running() as pilot:
        await pilot.app.push_screen(ComparePage(pilot.app.state, *runs))
        await until_shown(pilot, "Use good F16. It beats odd F16", "-63.3", "40 answers that only")
        assert line_with(pilot, "What is 4 plus").split()[5:9] == ["✓", "4", "✗", "0"]
        await press(pilot, "O")
        await until_shown(pilot, "odd F16 against good F16", "+63.3")
        await press(pilot, "g")
        await write(pilot, "90")
        await until_shown(pilot, "within 90 points")
        await press(pilot, "i")
        await until_shown(pilot, "Expected: 0", AWKWARD_SHOWN, "Answer: -1")
        await press(pilot, "down")
        await until_shown(pilot, "Expected: 4")
        await press(pilot, "q")
        await until_shown(pilot, "within 90 points")


async def test_one_key_asks_both_models_more_and_the_verdict_follows(tmp_path):
    scripts = {"a": Script(knows(range(120))), "b": Script(knows(range(136)))}
    runs = saved(tmp_path, scripts)

    def opener(plan, *rest):
        return scripts[plan.model](plan, *rest)

    async with running(script=opener, size=(80, 24)) as pilot:
        await pilot.app.action_go("board")
        await pilot.app.push_screen(ComparePage(pilot.app.state, *runs))
        await until_shown(pilot, "Too close to call.", "m  Ask ")
        await press(pilot, "m")
        queue = pilot.app.state.queue
        await until(pilot, lambda: [run.status for run in queue.runs] == ["finished"] * 2)
        await pilot.app.action_go("board")
        await until_shown(pilot, "Use b F16.")


async def test_published_rows_are_compared_unpaired():
    runs = map(find_and_load, ("published:qwen3-0.6b", "published:lfm2-350m"))
    async with running(size=(80, 24)) as pilot:
        await pilot.app.push_screen(page := ComparePage(pilot.app.state, *runs))
        await until_shown(pilot, "(published)", "cannot be matched one by one")
        await press(pilot, "enter")
        assert pilot.app.screen is page
        assert "More" not in shown(pilot)
