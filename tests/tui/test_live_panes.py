"""What the run screen says of scores, replies and the queue."""

import pytest

from lvwb_tui.errors import LvwbError
from lvwb_tui.plan import OPTIONS, new_plan
from lvwb_tui.run import events
from lvwb_tui.run.progress_state import ProgressState, TrackProgressState
from lvwb_tui.run.runner import Run
from lvwb_tui.run.stages import Stages
from lvwb_tui.tui.live.outcome import are_rivals
from lvwb_tui.tui.live.scores import Guessing, cells, score_lines
from lvwb_tui.tui.live.status import failure, speed
from lvwb_tui.tui.state import RunsRequested
from tests.support import jf100, s1mb
from tests.support.pilot import press, running, send, settle, shown, until, until_shown
from tests.support.scripted import Script, finish, smoke_plan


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


@pytest.mark.parametrize("make", [jf100_run, s1mb_run, calibrated_run])
def test_a_finished_track_shows_the_results_score_and_a_cell_for_each_question(tmp_path, make):
    plan, respond = make(tmp_path)
    state = ProgressState()
    for event in Run(plan, opener=Script(respond)):
        state.add(event)
    drawn = [line.plain for line in score_lines(state, Guessing(), 1000, 20)]
    tracks = state.finished.result.tracks.values()
    for track, line, marks in zip(tracks, drawn[::2], drawn[1::2], strict=True):
        assert track.shown(track.metric)[0] in line
        assert (len(marks), marks.count("✓")) == (track.n, track.outcomes["right"])


def test_questions_share_cells_only_when_they_do_not_fit():
    marks = ["right"] * 10 + ["right", "wrong"] * 5 + ["wrong"] * 15
    assert [line.plain for line in cells(marks[8:12], 7, 5, 2)] == ["✓✓✓✗·", "··"]
    assert cells(marks, 100, 38, 1)[0].plain == "█▄✗······· 10 questions in each cell"


@pytest.mark.parametrize(
    ("activities", "expected"),
    [
        (["Reading the data"], ["to do"] * 4),
        (["Hashing a", "Starting the conversion"], ["not needed", "active", "to do", "to do"]),
        (["Downloading a", "Hashing a"], ["done", "to do", "to do", "to do"]),
        (["Downloading a", "Loading the model"], ["done", "not needed", "active", "to do"]),
    ],
)
def test_the_checklist_follows_the_preparation(activities, expected):
    stages = Stages()
    for activity in activities:
        stages.prepare(events.Preparing(activity, 0, 0))
    assert list(stages.states().values()) == expected


def test_the_sparkline_shows_a_slowdown_that_the_average_hides():
    track = TrackProgressState(events.TrackOutline("answer", "item", {"a": 1}, 0, None))
    for second, tokens in enumerate([0, 80, 160, 180, 200, 220, 240]):
        track.add_sample(events.Paced("answer", None, None, second, tokens))
    assert speed(track, 10).plain == "██▆▅▄▃ 20 tokens/s"
    for second in range(7, 12):  # it goes on to answer without writing
        track.marks += ["right"] * 3
        track.add_sample(events.Paced("answer", None, None, second, 240))
    assert speed(track, 10).plain.endswith(" 3.0 questions/s")


def test_a_rival_was_asked_the_same_questions_and_is_not_a_repeat():
    def run(model="ant", **fields):
        return finish(smoke_plan(model, tracks=("answer",), **fields)).result

    others = run("bee"), run(system_prompt="Be brief."), run(), run(limit=4), run("bee", limit=4)
    assert [are_rivals(others[2], other) for other in others] == [True, True, False, False, False]


def test_a_failure_names_the_setting():
    told = failure(LvwbError("--limit cannot be -1.", "Give a number."), can_retry=False).plain
    assert told == f"“{OPTIONS['limit'].title}” cannot be -1.\n→ Give a number."


async def test_each_request_of_an_item_has_its_own_lines(tmp_path):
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
        await until_shown(pilot, "✓ Finished")
        assert "▸" not in shown(pilot)


async def test_runs_of_one_model_are_told_apart_in_the_queue():
    plans = [smoke_plan(), smoke_plan(seed=3), new_plan(model="tiny", suite="pack")]
    async with running(script=Script(hold_after=0), size=(80, 24)) as pilot:
        pilot.app.post_message(RunsRequested([("tiny", plan) for plan in plans]))
        await until_shown(
            pilot, "General ability · smoke  ", "--seed 3 · General", "checks · standard"
        )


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


async def test_the_verdict_and_the_answers_share_a_terminal_that_shrinks():
    async with running(size=(160, 45), start=True) as pilot:
        await until_shown(pilot, "Every question", "Sets of Decisions")
        await pilot.resize_terminal(80, 24)
        await until(pilot, lambda: "Every question" not in shown(pilot))
        await until_shown(pilot, "Add a rival", "Latest answers", "Expected")
