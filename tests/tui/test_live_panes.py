"""What the run screen says of scores, replies and the queue."""

import pytest

from lvwb_tui.plan import Plan
from lvwb_tui.run import events
from lvwb_tui.run.progress_state import ProgressState
from lvwb_tui.run.runner import Run
from lvwb_tui.tui.state import RunsRequested
from tests.support import jf100, s1mb
from tests.support.pilot import line_with, press, running, send, settle, shown, until, until_shown
from tests.support.scripted import Script, smoke_plan


def jf100_run(folder):
    knows = jf100.answering(lambda state, _: state["pair"] == 0)
    return jf100.plan(jf100.write_items(folder), budgets=(0,)), knows


def s1mb_run(folder):
    return s1mb.plan(s1mb.usual_release(folder)), s1mb.knowing(0.5)


def calibrated_run(_):
    return smoke_plan(tracks=("decide",), calibrate=True), None


@pytest.mark.parametrize("make", [jf100_run, s1mb_run, calibrated_run])
def test_no_interval_is_shown_that_the_result_would_not_give(tmp_path, make):
    plan, respond = make(tmp_path)
    state = ProgressState()
    for event in Run(plan, opener=Script(respond)):
        if isinstance(event, events.TrackFinished):
            track, scores = state.tracks[event.track], event.scores
            expected = scores.shown(scores.metric)
            assert track.shown()[1] == (expected[1] if plan.suite == "lvw" else "")
            state.add(event)
            assert track.shown() == expected
            for name in track.sets:
                part = scores.per_config.get(name)
                assert track.shown(name) == (part.shown(scores.metric) if part else ("", ""))
        else:
            state.add(event)
    assert isinstance(state.ending, events.RunFinished)


@pytest.mark.parametrize(("make", "title"), [(jf100_run, "Right"), (s1mb_run, "Task Avg")])
async def test_a_finished_track_shows_what_the_leaderboard_shows(tmp_path, make, title):
    plan, respond = make(tmp_path)
    async with running(plan, Script(respond), start=True) as pilot:
        await until_shown(pilot, "✓ Finished")
        (track,) = pilot.app.state.queue.runs[0].progress.ending.result.tracks.values()
        assert " ".join(track.shown(track.metric)) in " ".join(line_with(pilot, "━").split())
        assert title in line_with(pilot, "95%")


async def test_each_request_of_an_item_has_its_own_lines_and_a_trial_names_its_item(tmp_path):
    plan, respond = jf100_run(tmp_path)
    script = Script(respond, hold_after=3)
    async with running(plan, script, start=True) as pilot:
        await until(pilot, script.holding.is_set)
        await settle(pilot)
        pilot.app.tick()
        for word in ("one", "two"):
            for request, letter in enumerate("abc"):
                grew = events.ReplyGrew("jf100@0", "x", "y", f"{letter}-{word} ", False, request)
                pilot.app.state.queue.runs[0].progress.add(grew)
        await until_shown(pilot, "a-one a-two", "b-one b-two", "c-one c-two", "x y · request 3")
        script.hold_after = None
        await until_shown(pilot, "✓ Finished", "temporal 1b trial 2")
        assert "▸" not in shown(pilot)


async def test_runs_of_one_model_are_told_apart_in_the_queue():
    plans = [smoke_plan(), smoke_plan(seed=3), Plan(model="tiny", suite="pack")]
    async with running(script=Script(hold_after=0), size=(80, 24)) as pilot:
        pilot.app.post_message(RunsRequested([("tiny", plan) for plan in plans]))
        await until_shown(pilot, "lvw · smoke  ", "lvw · smoke · --seed 3", "pack · standard")


async def test_the_start_key_pressed_again_starts_one_run_and_stops_none():
    script = Script()
    async with running(smoke_plan(tracks=("answer",)), script, start=True) as pilot:
        await until_shown(pilot, "✓ Finished")
        script.hold_after = 0
        await press(pilot, "2")
        pilot.app.state.plan = smoke_plan("other", tracks=("answer",))
        send(pilot, "s", "s")  # both reach set-up
        await until(pilot, script.holding.is_set)
        await press(pilot, "s")  # this one reaches the run screen
        assert [queued.status for queued in pilot.app.state.queue.runs] == ["finished", "running"]


async def test_the_replies_fill_their_pane_after_the_terminal_shrinks():
    async with running(size=(160, 45), start=True) as pilot:
        await until_shown(pilot, "✓ Finished")
        await settle(pilot)
        await pilot.resize_terminal(80, 24)
        await until(pilot, lambda: "spot_snake   " not in shown(pilot))  # the bars have shrunk
        await until(pilot, lambda: shown(pilot).splitlines()[-3].strip("│ "))
