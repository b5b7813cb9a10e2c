"""A home folder as each released version left it. The files beside this one never change."""

import json
import shutil
from pathlib import Path

import msgspec
import pytest

from lvwb_tui import Plan, Run, RunFinished, load_predictions, load_result, rescore
from lvwb_tui.run.resuming import stored_plan, unfinished_runs
from lvwb_tui.store.leaderboard import rankings
from lvwb_tui.store.preferences import Preferences, find_user_preset, load_preferences
from lvwb_tui.store.results import result_json, scan_results
from tests.support.scripted import Script, finish, smoke_plan

SAVED_PLAN = Plan(
    model="org/name",
    quant="Q8_0",
    profile="quick",
    tracks=("decide", "answer"),
    seed=3,
    parallel=1,
    cpu=True,
    system_prompt="Be brief.",
)


@pytest.fixture(autouse=True, params=["v1"])
def old_home(request, home):
    shutil.copytree(Path(__file__).parent / request.param, home)


@pytest.fixture
def saved(home):
    (path,) = (home / "results").glob("*.json")
    return path


def test_a_result_opens_with_every_field(saved):
    stored = json.loads(saved.read_text(encoding="utf-8"))
    assert json.loads(result_json(load_result(saved))) == stored


def test_predictions_open_with_every_field(saved):
    lines = saved.with_suffix(".predictions.jsonl").read_bytes().splitlines()
    opened = [json.loads(msgspec.json.encode(line)) for line in load_predictions(saved)]
    assert opened == [json.loads(line) for line in lines]


def test_a_result_rescores_to_its_own_numbers(saved):
    again = {track: scores["accuracy"] for track, scores in rescore(saved).items()}
    tracks = load_result(saved).tracks
    assert again == pytest.approx({name: t.accuracy for name, t in tracks.items()}, abs=1e-4)


def test_a_new_run_ranks_on_the_old_boards(home):
    finish(smoke_plan("newer", configs=("calendar", "generated"), limit=1))
    boards = rankings(scan_results(home / "results")[0])
    assert [len(board.rows) for board in boards if not board.board.official] == [2, 2, 2]


def test_an_unfinished_run_resumes_without_asking_again():
    (entry,) = unfinished_runs()
    script = Script()
    *_, ending = Run(stored_plan(entry), resumes=entry.id, opener=script)
    assert isinstance(ending, RunFinished)
    assert (ending.result.run_id, entry.done, len(script.answered)) == (entry.id, 3, 3)


def test_a_preset_and_preferences_keep_every_choice():
    assert find_user_preset("mine") == SAVED_PLAN
    assert load_preferences() == Preferences(plan=SAVED_PLAN, folders=("models",), theme="nord")
