import threading

from lvwb_tui import paths
from lvwb_tui.run.resuming import unfinished_runs
from lvwb_tui.store.results import load_result
from lvwb_tui.tui.state import RunsRequested
from tests.support.pilot import line_with, press, running, shown, until, until_gone, until_shown
from tests.support.scripted import Script, finish, interrupt, said, smoke_plan

SHORT = smoke_plan(tracks=("answer",))


def statuses(pilot):
    return {queued.name: queued.status for queued in pilot.app.state.queue.runs}


async def until_statuses(pilot, **expected):
    await until(pilot, lambda: statuses(pilot) == expected)


def queue(pilot, *names):
    plans = [(name, smoke_plan(name, tracks=("answer",))) for name in names]
    pilot.app.post_message(RunsRequested(plans))


def results():
    return [load_result(path) for path in paths.results_folder().glob("*.json")]


async def test_a_download_bars_accuracy_thinking_and_the_log_are_shown():
    downloaded = threading.Event()

    class Downloading(Script):
        def __call__(self, plan, progress, log):
            while not downloaded.wait(0.01):
                progress("Downloading weights", 25_000_000, 100_000_000)
            return super().__call__(plan, progress, log)

    def respond(request):
        return said(request, "No idea.", reasoning="Let me see.", thought="closed")

    script = Downloading(respond, hold_after=3)
    async with running(smoke_plan(tracks=("reason",), limit=6), script, start=True) as pilot:
        await until_shown(pilot, "25%  Downloading weights: 25 MB of 100 MB", "▶ Download  ○ Conv")
        downloaded.set()
        await until_shown(pilot, "3/6", "┆ Let me see.", "  No idea.", "CPU ", "N/A: gsm8k")
        assert "50%" in line_with(pilot, "▶ Running")
        assert "✓ Download  – Convert" in line_with(pilot, "▶ Run ")
        assert "0.0%" in line_with(pilot, "3/6")
        assert "???···" in shown(pilot)
        await press(pilot, "l")
        await until_shown(pilot, "Engine log", "loaded tiny")
        script.hold_after = None
        await until_shown(pilot, "6/6", "✓ Finished", "guessing")


async def test_a_row_of_the_feed_opens_and_the_cursor_stays_where_it_was_put():
    script = Script(hold_after=4)
    async with running(smoke_plan(), script, start=True) as pilot:
        await until_shown(pilot, "4/10", "guessing ")
        await press(pilot, "down", "down")
        chosen = pilot.app.state.queue.runs[0].progress.recent[-3]
        script.hold_after = 6
        await until_shown(pilot, "6/10")
        await press(pilot, "enter")
        await until_shown(pilot, "18 shown")
        assert pilot.app.screen.prediction is chosen


async def test_a_verdict_leads_to_the_mistakes_a_rival_and_more_questions():
    against = smoke_plan("ant", tracks=("decide",))
    finish(against)
    async with running() as pilot:
        pilot.app.state.rival_of = against
        pilot.app.post_message(RunsRequested([("bee", smoke_plan("bee", tracks=("decide",)))]))
        await until_shown(pilot, "bee F16 against ant F16", "c  Compare", "i  See the mistakes")
        (queued,) = pilot.app.state.queue.runs
        wrong = queued.progress.finished.result.tracks["decide"].outcomes["wrong"]
        await press(pilot, "i")
        await until_shown(pilot, f"{wrong} shown")
        await press(pilot, "q", "c")
        found = await until(pilot, lambda: pilot.app.screen.comparison)
        assert [run.result.model.input for run in (found.a, found.b)] == ["ant", "bee"]
        await press(pilot, "q", "a")
        assert (pilot.app.current_mode, pilot.app.state.rival_of.model) == ("models", "bee")
        pilot.app.state.queue.opener.hold_after = 0
        await press(pilot, "f4", "m")
        await until(pilot, lambda: len(pilot.app.state.queue.runs) > 1)
        more = pilot.app.state.queue.runs[-1].run.plan
        assert more.model == "bee"
        assert (more.profile, more.limit) != ("smoke", 0)


async def test_a_run_is_paused_cancelled_and_taken_up_again():
    script = Script(hold_after=4)
    async with running(smoke_plan(), script, size=(80, 24), start=True) as pilot:
        await until_shown(pilot, "4/10")
        await press(pilot, "p")
        await until_shown(pilot, "‖ Paused")
        await press(pilot, "p")  # no key both stops and starts work
        assert statuses(pilot) == {"tiny": "paused"}
        await press(pilot, "s")
        script.hold_after = 6
        await until_shown(pilot, "▶ Running", "6/10")
        await press(pilot, "p", "x")
        await until_shown(pilot, "■ Stopped", "Press s to go on")
        assert (script.closed, results()) == (1, [])
        script.hold_after = None
        await press(pilot, "s")
        await until_statuses(pilot, tiny="finished")
        assert len(script.answered) == 14  # none was asked twice
        assert unfinished_runs() == []


async def test_a_failing_or_skipped_model_does_not_stop_the_queue():
    script = Script(hold_after=1)
    async with running(script=script) as pilot:
        await press(pilot, "3")
        await until_shown(pilot, "Nothing is running.", "1  Choose a model")
        queue(pilot, "broken", "slow", "unwanted", "good")
        await until_shown(pilot, "1/2", "broken is cut off.")
        await press(pilot, "tab", "down", "x")
        await until_statuses(
            pilot, broken="failed", slow="running", unwanted="stopped", good="waiting"
        )
        await press(pilot, "up", "x")
        await until(pilot, lambda: statuses(pilot)["slow"] == "stopped")
        script.hold_after = None
        await until(pilot, lambda: statuses(pilot)["good"] == "finished")
        assert [result.model.input for result in results()] == ["good"]
        await until_shown(pilot, "✓ Finished")
        await press(pilot, "home")
        await until_shown(pilot, "✗ The download failed", "is cut off.", "→ Download it again.")


async def test_cancelling_a_queue_asks_first():
    async with running(script=Script(hold_after=1)) as pilot:
        queue(pilot, "ant", "bee")
        await until_shown(pilot, "1/2")
        await press(pilot, "X")
        await until_shown(pilot, "the 1 waiting behind it")
        await press(pilot, "enter")
        assert statuses(pilot) == {"ant": "running", "bee": "waiting"}
        await press(pilot, "X", "y")
        await until_statuses(pilot, ant="stopped", bee="stopped")


async def test_the_leaderboard_is_read_during_a_run_and_then_shows_it():
    script = Script(hold_after=1)
    async with running(SHORT, script, start=True) as pilot:
        await press(pilot, "4")
        await until_shown(pilot, "No runs of yours yet", "● Answers 1/2")
        script.hold_after = None
        await until_shown(pilot, "is on the leaderboard", "1 model")
        assert pilot.app.screen.entry.result.model.input == "tiny"
        await until_gone(pilot, "● Answers")


async def test_quitting_asks_first_and_the_next_start_offers_to_resume():
    async with running(SHORT, Script(hold_after=1), start=True) as pilot:
        await until_shown(pilot, "1/2")
        await press(pilot, "q")
        await until_shown(pilot, "A run is in progress")
        await press(pilot, "enter")
        assert (pilot.app.return_code, statuses(pilot)) == (None, {"tiny": "running"})
        await press(pilot, "ctrl+q", "y")
        assert pilot.app.return_code == 0
    (waiting,) = unfinished_runs()

    script = Script()
    async with running(script=script) as pilot:
        await until_shown(pilot, "Resume this run?", "1 of 2 done", "General ability · smoke")
        await press(pilot, "enter")
        await until_shown(pilot, "✓ Finished")
    assert [result.run_id for result in results()] == [waiting.id]
    assert len(script.answered) == 1


async def test_an_interrupted_run_is_kept_by_escape_and_dropped_by_no():
    interrupt(SHORT, 1)
    for key, left in (("escape", 1), ("n", 0)):
        async with running() as pilot:
            await until_shown(pilot, "Resume this run?")
            await press(pilot, key)
            await until(pilot, lambda left=left: len(unfinished_runs()) == left)
            assert "Choose a model" in shown(pilot)
