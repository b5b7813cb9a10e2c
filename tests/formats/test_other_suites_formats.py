"""Results of format version 2, one for each suite beside LvW. The files in v2 never change."""

import json
import shutil
from pathlib import Path

import msgspec
import pytest

from lvwb_tui import Plan, load_predictions, load_result, rescore
from lvwb_tui.store.results import result_json
from tests.support import jf100, s1mb, workspace
from tests.support.scripted import Script, finish

RUNS = {
    "s1mb": lambda folder: (s1mb.plan(s1mb.usual_release(folder, 2)), s1mb.knowing(0.5)),
    "jf100": lambda folder: (
        jf100.plan(jf100.write_items(folder, ["temporal"], 1), budgets=(0,)),
        jf100.answering(),
    ),
    "pack": lambda _: (Plan(model="tiny", suite="pack", configs=("json", "tool_calling")), None),
    "workspace": lambda _: (
        workspace.plan(configs=("conflict", "injection")),
        workspace.by_the_reference(),
    ),
}


@pytest.fixture(params=RUNS)
def saved(request, tmp_path):
    return shutil.copytree(Path(__file__).parent / "v2", tmp_path / "v2") / f"{request.param}.json"


def test_a_result_opens_whole_and_rescores_to_its_own_numbers(saved):
    result = load_result(saved)
    assert json.loads(result_json(result)) == json.loads(saved.read_bytes())
    lines = saved.with_suffix(".predictions.jsonl").read_bytes().splitlines()
    opened = [json.loads(msgspec.json.encode(line)) for line in load_predictions(saved)]
    assert opened == list(map(json.loads, lines))
    again = {name: figures["score"] for name, figures in rescore(saved).items()}
    assert again == pytest.approx({name: t.ranked_score() for name, t in result.tracks.items()})


def test_a_new_run_ranks_on_the_old_board(saved, tmp_path):
    plan, respond = RUNS[saved.stem](tmp_path)
    (new,) = finish(plan, Script(respond)).result.tracks.values()
    assert [track.board.id for track in load_result(saved).tracks.values()] == [new.board.id]
