"""One rule for errors on the board and in compare, race, sweep and report."""

import json

import pytest
import yaml

from lvwb_tui import Plan
from lvwb_tui.analysis.race.runner import race_study
from lvwb_tui.analysis.sweep.runner import sweep_study
from lvwb_tui.exchange import Failed
from lvwb_tui.store.results import predictions_path
from lvwb_tui.suites.registry import SUITES
from tests.support import toy_suite
from tests.support.candidates import Field, conclude, sums_plan
from tests.support.scripted import Script, finish
from tests.support.sums import knows


def model(known, refused=()):
    def respond(request):
        number = int(request.messages[-1].content.split()[2])
        return Failed("HTTP 400") if number in refused else knows(known)(request)

    return Script(respond)


@pytest.fixture
def run(tmp_path):
    def run(name, *behaviour):
        return finish(sums_plan(tmp_path, 40, name, name=name), model(*behaviour)).path

    return run


def test_a_run_that_lost_most_of_its_items_is_worse_and_the_sentence_says_why(run, lvwb, tmp_path):
    run("good", range(40)), run("flaky", range(40), range(30))
    said = "On Answers, flaky lost 30 of 40 questions to errors, and good lost none."
    out = lvwb("compare", "good", "flaky", "--fail-if-worse", code=3).out
    assert out.startswith(f"✗ Errors spoil this comparison. {said}\n")
    assert "good leads by 75.0 points" in out
    found = json.loads(lvwb("compare", "good", "flaky", "--json").out)
    assert found["errors"] == {"answer": {"a": {"lost": 0, "n": 40}, "b": {"lost": 30, "n": 40}}}
    assert found["fails_gate"]
    assert said in lvwb("report", "good", "flaky", "--out", tmp_path / "page.html").out


@pytest.mark.parametrize(
    ("a", "b", "code"),
    [
        pytest.param([range(3)], [range(3), range(10, 40)], 3, id="B lost what A got wrong"),
        pytest.param([range(40), range(30)], [range(15)], 3, id="A's losses hide a regression"),
        pytest.param([(), range(8)], [(), range(8)], 3, id="both lost the same items"),
        pytest.param([range(40), range(30)], [range(40)], 0, id="B is right where A failed"),
        pytest.param([range(40)], [range(40), range(1)], 0, id="a loss within the margin"),
    ],
)
def test_the_gate_fails_when_errors_could_cause_or_hide_a_gap(a, b, code, run, lvwb):
    run("a", *a), run("b", *b)
    printed = lvwb("compare", "a", "b", "--fail-if-worse", code=code)
    assert "of 40 questions to errors" in printed.out
    assert ("lost to errors. Mend their cause" in printed.err) == bool(code)


def test_the_gate_sees_the_errors_of_a_run_without_its_predictions(run, lvwb):
    run("a", range(3))
    predictions_path(run("b", range(3), range(10, 40))).unlink()
    assert "b lost 30 of 40 questions" in lvwb("compare", "a", "b", "--fail-if-worse", code=3).out


@pytest.mark.parametrize(("lost", "code"), [(15, 3), (19, 1)])
def test_the_gate_fails_on_lost_items_that_a_loss_must_leave_out(lost, code, lvwb, monkeypatch):
    def flaky(request):
        return Failed("No memory.") if request.state < lost else toy_suite.losing(1)(request)

    monkeypatch.setitem(SUITES, "toy", toy_suite.TOY)
    for name, respond in (("a", toy_suite.losing(1)), ("b", flaky)):
        finish(Plan(model=name, suite="toy", name=name), Script(respond))
    printed = lvwb("compare", "a", "b", "--fail-if-worse", code=code)
    assert f"b lost {lost} of 20 questions" in printed.out + printed.err


@pytest.mark.parametrize("suite", ["lvw", "pack"])
def test_every_command_gives_a_model_with_errors_the_same_score(suite, lvwb, tmp_path):
    cases = [
        {"id": f"n{n}", "prompt": f"What is {n} ?", "evaluator": "text_match"}
        | {"category": "math", "expected": f"Answer: {n}"}
        for n in range(20)
    ]
    (pack := tmp_path / "pack.yaml").write_text(yaml.safe_dump_all(cases))
    plans = [
        Plan(model=name, name=name, suite="pack", data=str(pack))
        if suite == "pack"
        else sums_plan(tmp_path, 20, name, name=name)
        for name in ("steady", "flaky")
    ]
    field = Field({"steady": model(range(16)), "flaky": model(range(20), range(9))})
    for found in (conclude(race_study(plans, field)), conclude(sweep_study(plans, 3, field))):
        models = found.as_json()["models"]
        assert [(m["careful_accuracy"], m["errors"]) for m in models] == [(0.8, 0), (0.55, 9)]
        assert models[1]["gap"]["difference"] == -0.25
        assert any(note.startswith("flaky F16 lost 9 of 20 ") for note in found.notes)
    (track,) = json.loads(lvwb("compare", "steady", "flaky", "--json").out)["tracks"].values()
    assert (track["a"], track["b"]) == (0.8, 0.55)
    assert "55.0%" in lvwb("leaderboard", "--profile", "").out
