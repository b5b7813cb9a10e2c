"""Results of format versions 2 and 3, one for each suite beside LvW. The files never change."""

import json
import shutil
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace

from lvwb_tui import Plan, load_predictions, load_result, rescore
from lvwb_tui.store.results import result_json
from lvwb_tui.suites.registry import SUITES
from tests.support import jf100, s1mb, toy_suite, workspace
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
    "loss": lambda _: (Plan(model="tiny", suite="toy", limit=4), toy_suite.losing(12.3)),
}


@pytest.fixture(params=RUNS)
def saved(request, tmp_path, monkeypatch):
    monkeypatch.setitem(SUITES, "toy", toy_suite.TOY)
    (path,) = Path(__file__).parent.glob(f"v*/{request.param}.json")
    return shutil.copytree(path.parent, tmp_path / "saved") / path.name


def test_a_result_opens_whole_and_rescores_to_its_own_numbers(saved):
    result = load_result(saved)
    assert json.loads(result_json(result)) == json.loads(saved.read_bytes())
    lines = saved.with_suffix(".predictions.jsonl").read_bytes().splitlines()
    opened = [json.loads(msgspec.json.encode(line)) for line in load_predictions(saved)]
    assert opened == list(map(json.loads, lines))
    again = {name: figures["score"] for name, figures in rescore(saved).items()}
    assert again == pytest.approx({name: t.score for name, t in result.tracks.items()})


def test_a_new_run_ranks_on_the_old_board(saved, tmp_path):
    plan, respond = RUNS[saved.stem](tmp_path)
    (new,) = finish(plan, Script(respond)).result.tracks.values()
    (old,) = load_result(saved).tracks.values()
    assert old.board.id == new.board.id
    assert replace(old.metric, guess=new.metric.guess) == new.metric
