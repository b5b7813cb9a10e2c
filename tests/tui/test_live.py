import threading

from lvwb_tui import paths
from lvwb_tui.run.resuming import unfinished_runs
from lvwb_tui.store.results import load_result
from lvwb_tui.tui.state import RunsRequested
from tests.support.pilot import line_with, press, running, shown, until, until_gone, until_shown
from tests.support.scripted import Script, interrupt, said, smoke_plan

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
        await until_shown(pilot, "━━━━━┄┄┄┄┄┄┄┄┄┄┄┄┄┄┄ 25 MB of 100 MB  Downloading weights")
        downloaded.set()
        await until_shown(pilot, "3/6", "┆ Let me see.", "  No idea.", "CPU ", "N/A: gsm8k")
        _, bar, done, accuracy, interval, *_ = line_with(pilot, "3/6").strip("│ ").split()
        assert (done, accuracy, interval) == ("3/6", "0.0%", "0.0–56.1")
        assert bar.count("━") == len(bar) // 2
        await press(pilot, "l")
        await until_shown(pilot, "Engine log", "loaded tiny")
        script.hold_after = None
        await until_shown(pilot, "6/6", "Press enter to see it on the leaderboard")


async def test_a_run_is_paused_cancelled_and_taken_up_again():
    script = Script(hold_after=4)
    async with running(smoke_plan(), script, size=(80, 24), start=True) as pilot:
        await until_shown(pilot, "4/10")
        await press(pilot, "p")
        await until_shown(pilot, "‖ Paused")
        await press(pilot, "p")
        script.hold_after = 6
        await until_shown(pilot, "▶ Running", "6/10")
        await press(pilot, "p", "c")
        await until_shown(pilot, "■ Stopped", "Press r to go on")
        assert (script.closed, results()) == (1, [])
        script.hold_after = None
        await press(pilot, "r")
        await until_statuses(pilot, tiny="finished")
        assert len(script.answered) == 14  # none was asked twice
        assert unfinished_runs() == []


async def test_a_failing_or_skipped_model_does_not_stop_the_queue():
    script = Script(hold_after=1)
    async with running(script=script) as pilot:
        await press(pilot, "3")
        await until_shown(pilot, "Nothing is running.", "Press 1")
        queue(pilot, "broken", "slow", "unwanted", "good")
        await until_shown(pilot, "1/2", "broken is cut off.")
        await press(pilot, "down", "x")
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
        await until_shown(pilot, "✗ Failed. broken is cut off. Download it again.")


async def test_cancelling_a_queue_asks_first():
    async with running(script=Script(hold_after=1)) as pilot:
        queue(pilot, "ant", "bee")
        await until_shown(pilot, "1/2")
        await press(pilot, "c")
        await until_shown(pilot, "the 1 waiting behind it")
        await press(pilot, "enter")
        assert statuses(pilot) == {"ant": "running", "bee": "waiting"}
        await press(pilot, "c", "y")
        await until_statuses(pilot, ant="stopped", bee="stopped")


async def test_the_leaderboard_is_read_during_a_run_and_then_shows_it():
    script = Script(hold_after=1)
    async with running(SHORT, script, start=True) as pilot:
        await press(pilot, "4")
        await until_shown(pilot, "official data · standard", "● answer 1/2")
        script.hold_after = None
        await until_shown(pilot, "is on the leaderboard", "ranked by careful")
        assert pilot.app.screen.entry.result.model.input == "tiny"
        await until_gone(pilot, "● answer")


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
        await until_shown(pilot, "Resume this run?", "1 of 2 done", "lvw · smoke")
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
