"""Queued runs outlive the app, and go to one app only."""

import subprocess
import sys
import time

import pytest

from lvwb_tui.plan import new_plan
from lvwb_tui.run.leftovers import drop, find_leftovers, take_over
from lvwb_tui.run.queue import RunQueue
from lvwb_tui.run.resuming import unfinished_runs
from tests.support.pilot import press, running, shown, until, until_shown
from tests.support.scripted import Script, finish, interrupt, smoke_plan
from tests.tui.test_live import queue, results

KILLED = """
import os
from lvwb_tui.run.queue import RunQueue
from tests.support.scripted import Script, smoke_plan

queue = RunQueue(script := Script(hold_after=1))
for name in ("ant", "bee"):
    queue.add(smoke_plan(name, tracks=("answer",)), name)
queue.poll()
script.holding.wait(60)
queue.poll()
os._exit(9)
"""


def short(model, **fields):
    return smoke_plan(model, tracks=("answer",), **fields)


def left():
    runs, problems = find_leftovers()
    assert problems == []
    return [(run.plan.model, run.done) for run in runs]


@pytest.fixture
def new_queue():
    queues = []

    def make(*names, script=None):
        queues.append(RunQueue(script or Script()))
        for name in names:
            queues[-1].add(short(name), name)
        return queues[-1]

    yield make
    for made in queues:
        made.close()


async def test_after_quitting_the_whole_queue_is_offered_in_order_and_runs_once():
    async with running(script=Script(hold_after=1)) as pilot:
        queue(pilot, "ant", "bee", "skipped", "cat")
        await until_shown(pilot, "1/2")
        await press(pilot, "tab", "down", "down", "x", "ctrl+q")
        await until_shown(pilot, "The 2 runs in the queue")
        await press(pilot, "y")
    script = Script()
    async with running(script=script, size=(80, 24)) as pilot:
        await until_shown(pilot, "Resume these 3 runs?", "1 of 2 done", "cat: not started")
        assert shown(pilot).count("General ability · smoke") == 3
        await press(pilot, "enter")
        runs = pilot.app.state.queue.runs
        await until(pilot, lambda: [queued.status for queued in runs] == ["finished"] * 3)
        assert [queued.run.plan.model for queued in runs] == ["ant", "bee", "cat"]
    assert (len(script.answered), len(results()), left()) == (5, 3, [])


async def test_escape_keeps_a_left_queue_and_no_drops_it(new_queue):
    new_queue("ant", "bee").close()
    for key, count in (("escape", 2), ("n", 0)):
        async with running() as pilot:
            await until_shown(pilot, "Resume these 2 runs?")
            await press(pilot, key)
            await until(pilot, lambda count=count: len(left()) == count)
            assert pilot.app.state.queue.runs == []


def test_a_cancelled_queue_and_a_failed_run_are_not_offered(new_queue):
    first = new_queue("broken", "ant", "bee", script=(script := Script(hold_after=0)))
    while not script.holding.wait(0.01):
        first.poll()
    assert [queued.status for queued in first.runs] == ["failed", "running", "waiting"]
    first.cancel()
    first.close()
    assert left() == []


def test_a_process_that_dies_leaves_each_run_once():
    assert subprocess.run([sys.executable, "-c", KILLED], check=False).returncode == 9
    assert left() == [("ant", 1), ("bee", 0)]


def test_a_run_that_was_finished_from_the_command_line_is_no_longer_offered(new_queue):
    first = new_queue("ant", "bee", script=(script := Script(hold_after=1)))
    first.poll()
    assert script.holding.wait(60)
    first.close()
    finish(short("ant"))
    assert left() == [("bee", 0)]


def test_two_apps_keep_their_own_runs(new_queue):
    first, second = new_queue("ant"), new_queue("bee")
    assert left() == []
    first.close()
    assert left() == [("ant", 0)]
    second.close()
    assert left() == [("ant", 0), ("bee", 0)]


def test_a_run_that_two_apps_offer_goes_to_the_first_that_takes_it(new_queue):
    new_queue("ant").close()
    interrupt(short("bee"), 1)
    offered, first, second = find_leftovers()[0], new_queue(), new_queue()
    assert [run.plan.model for run in take_over(offered, first.files)] == ["ant", "bee"]
    assert take_over(offered, second.files) == []
    drop(offered)
    assert len(unfinished_runs()) == 1
    first.close()
    assert left() == [("ant", 0), ("bee", 1)]


def test_a_stored_run_keeps_its_settings_and_finds_its_files_from_any_folder(
    new_queue, tmp_path, monkeypatch
):
    (tmp_path / "m.gguf").touch()
    monkeypatch.chdir(tmp_path)
    first = new_queue()
    first.add(short("m.gguf", name="mine", fresh=True), "m")
    first.add(new_plan(model="http://me:secret@127.0.0.1/v1"), "refused")
    first.close()
    (run,), _ = find_leftovers()
    assert run.plan == short(str(tmp_path / "m.gguf"), name="mine", fresh=True)


@pytest.mark.parametrize("damage", ["", '{"x":' + "[" * 100_000, '{"format_version": 2}'], ids=len)
def test_a_damaged_file_is_named_and_hides_no_other_run(new_queue, home, damage):
    new_queue("ant", "bee").close()
    path = min((home / "queue").iterdir())
    path.write_text(damage)
    (run,), (problem,) = find_leftovers()
    assert (run.name, str(path) in problem.cause, path.exists()) == ("bee", True, True)


def test_a_queue_that_cannot_be_stored_says_so_and_still_runs(new_queue, home):
    home.mkdir()
    (home / "queue").touch()
    first = new_queue("ant")
    while first.current:
        first.poll()
        time.sleep(0.01)
    assert first.runs[0].status == "finished"
    assert "may be lost if you quit" in first.runs[0].progress.notices[0]
