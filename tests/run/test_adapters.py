"""The way that decide is asked follows from what the engine can do."""

import pytest

from lvwb_tui import Run, RunFailed, load_predictions
from lvwb_tui.exchange import Decided, Failed, LabelDistribution
from lvwb_tui.run.preview import preview
from lvwb_tui.run.resuming import unfinished_runs
from tests.support.scripted import Script, finish, guess, smoke_plan

PLAN = smoke_plan(configs=("calendar", "generated"))
NO_TEXT = dict.fromkeys(("decide", "generate"), "it is a decision model")


def decision_model(answered=3):
    def respond(request):
        assert request.native
        assert not any(ask.messages for ask in request.questions)
        last = [(0.0,) * (len(ask.labels) - 1) + (1.0,) for ask in request.questions]
        shares = last[:answered] + [()] * (3 - answered)
        return Decided(tuple(LabelDistribution("", (), labels) for labels in shares), 10, 5.0)

    return Script(respond, unable=NO_TEXT, info={"decides_natively": True})


def test_a_decision_model_is_asked_natively_and_writes_nothing():
    script = decision_model()
    ending = finish(PLAN, script)
    assert {name: t.adapter for name, t in ending.result.tracks.items()} == {"decide": "systemone"}
    assert ending.result.not_applicable.keys() == {"answer", "reason"}
    ids = [ask.id for ask in script.answered[0].questions]
    assert ids == sorted(ids)
    for line in load_predictions(ending.path):
        assert line.careful_extracted == list(line.gold)[-1]
    assert preview(PLAN).tracks[0].stored == 2


def test_partial_answers_lower_coverage():
    assert finish(PLAN, decision_model(answered=2)).result.tracks["decide"].coverage == 0.6667


def test_without_probabilities_decide_is_sampled():
    result = finish(PLAN, Script(unable={"decide": "no logprobs"})).result
    assert result.tracks["decide"].adapter == "sampled"


@pytest.mark.parametrize(
    ("adapter", "script", "reason"),
    [
        ("systemone", Script(), "not a native decision model"),
        ("logprobs", decision_model(), "it is a decision model"),
        ("sampled", decision_model(), "it is a decision model"),
    ],
)
def test_a_named_adapter_is_never_swapped_for_another(adapter, script, reason):
    *_, ending = Run(smoke_plan(tracks=("decide",), adapter=adapter), opener=script)
    assert isinstance(ending, RunFailed)
    assert reason in ending.error.cause


def test_unknown_weights_reuse_nothing_from_another_run():
    scripts = [Script(info={"known_weights": False}) for _ in range(2)]
    for script in scripts:
        finish(PLAN, script)
    assert [len(script.answered) for script in scripts] == [6, 6]


@pytest.mark.parametrize("transient", [True, False])
def test_only_a_fault_that_may_pass_keeps_the_run_resumable(transient, home):
    failures = iter([Failed("HTTP 503", transient)])
    first = finish(PLAN, Script(lambda request: next(failures, None) or guess(request)))
    assert first.result.tracks["decide"].errors == 1
    assert [entry.done for entry in unfinished_runs()] == [5] * transient
    script = Script()
    second = finish(PLAN, script)
    assert (len(script.answered), second.result.tracks["decide"].errors) == (1, 0)
    assert (second.path == first.path) == transient
    assert not any(line.error for line in load_predictions(second.path))
    assert not unfinished_runs()
