import math

import pytest

from lvwb_tui import load_predictions, rescore
from lvwb_tui.exchange import Decide, Failed
from tests.support.data import item_row, write_data
from tests.support.scripted import Script, finish, guess, read, said, smoke_plan


@pytest.fixture
def one_case(tmp_path):
    row = {
        "id": "case",
        "workflow": "calendar",
        "state": '"calm"',
        "questions": {
            "q": {"type": "choice", "instructions": "?", "criteria": dict.fromkeys("zyx")}
        },
        "gold": {"q": {"probabilities": {"z": 0.6, "y": 0.3, "x": 0.1}}},
    }
    return write_data(tmp_path / "data", calendar=[row])


def test_spellings_of_a_label_add_up_and_the_rest_is_left_out(one_case):
    top = {"A": 0.2, " A": 0.1, "(A": 0.05, "B.": 0.1, "C": 0.05, "a": 0.3, "AB": 0.1}
    ending = finish(smoke_plan(data=one_case), Script(lambda request: read(request, lambda _: top)))
    (prediction,) = load_predictions(ending.path)
    assert prediction.probabilities == pytest.approx({"z": 0.7, "y": 0.2, "x": 0.1})
    decide = ending.result.tracks["decide"]
    assert (decide.accuracy, decide.kl_from_gold, decide.brier, decide.ece) == (
        1,
        0.0291,
        0.02,
        0.3,
    )
    assert decide.label_mass == 0.5


def test_little_probability_on_the_labels_is_warned_of(one_case):
    script = Script(lambda request: read(request, lambda _: {"A": 0.35, "The": 0.6}))
    decide = finish(smoke_plan(data=one_case), script).result.tracks["decide"]
    assert "Only 35% of the first-token probability" in decide.warnings[0]


def test_no_label_is_uniform_for_the_old_rule_and_never_right_for_the_careful_one(one_case):
    script = Script(lambda request: read(request, lambda _: {"The": 1.0}))
    decide = finish(smoke_plan(data=one_case), script).result.tracks["decide"]
    assert (decide.accuracy, decide.careful_accuracy, decide.coverage) == (1, 0, 0)
    assert decide.outcomes["unparsed"] == 1


def test_the_sampled_adapter_counts_eight_seeded_votes(one_case):
    votes = ["A", "(B)", "B.", "B", "B is right", "", "C", "B"]
    script = Script(lambda request: said(request, votes[request.sampler.seed - 1]))
    ending = finish(smoke_plan(data=one_case, adapter="sampled"), script)
    assert {(r.max_tokens, r.sampler.temperature) for r in script.answered} == {(4, 0.7)}
    (prediction,) = load_predictions(ending.path)
    assert prediction.probabilities == pytest.approx({"z": 1 / 6, "y": 4 / 6, "x": 1 / 6})
    assert ending.result.tracks["decide"].adapter == "sampled"


def test_outcomes_stay_apart_and_rescoring_gives_the_same_figures(tmp_path):
    replies = [
        {"text": "Answer: A"},
        {"text": "Answer: <A>", "thought": "closed", "reasoning": "Answer: B"},
        {"text": "Answer: C"},
        {"text": "I cannot tell."},
        {"text": "", "thought": "open", "reasoning": "Answer: A. " * 50, "finish": "length"},
        None,
    ]

    def respond(request):
        reply = replies[int(request.messages[-1].content.split()[1])]
        return said(request, **reply) if reply else Failed("It does not fit.")

    data = write_data(tmp_path / "data", mmlu=[item_row("mmlu", n, answer="A") for n in range(6)])
    ending = finish(smoke_plan(data=data, tracks=("reason",), limit=6), Script(respond))
    predictions = load_predictions(ending.path)
    outcomes = ["right", "right", "wrong", "unparsed", "out_of_budget", "error"]
    assert [p.outcome for p in predictions] == outcomes
    assert predictions[1].output == "<think></think>Answer: <A>"
    reason = ending.result.tracks["reason"]
    assert (reason.accuracy, reason.careful_accuracy) == (0.1667, 0.3333)
    assert (reason.errors, reason.truncation_rate, reason.looped) == (1, 0.1667, 1)
    assert reason.native_thinking
    assert rescore(ending.path) == {
        "reason": {"n": 6, "accuracy": 0.1667, "careful_accuracy": 0.3333}
    }


def test_rescoring_a_whole_run_needs_no_data():
    def respond(request):
        unlucky = isinstance(request, Decide) and len(str(request.state)) % 5 == 0
        return Failed("NaN") if unlucky else guess(request)

    ending = finish(smoke_plan(limit=12), Script(respond))
    assert ending.result.tracks["decide"].errors
    for name, figures in rescore(ending.path).items():
        track = ending.result.tracks[name]
        assert figures == {key: getattr(track, key.removesuffix("_decisions")) for key in figures}


def test_baselines_are_scored_on_the_cases_that_ran():
    decide = finish(smoke_plan(configs=("calendar",))).result.tracks["decide"]
    assert {name: score.n for name, score in decide.baselines.items()} == {"Prior": 6, "Uniform": 6}
    assert 0 < decide.baselines["Uniform"].kl_from_gold < math.log(4)


def test_suspect_scores_carry_warnings(tmp_path):
    def respond(request):
        if isinstance(request, Decide):
            return read(request, lambda ask: {ask.labels[0]: 0.9})
        return said(request, "B", thought="closed", reasoning="Hm.")

    decide = finish(smoke_plan(tracks=("decide",)), Script(respond)).result.tracks["decide"]
    (warning,) = decide.warnings
    assert warning.startswith("The model chose option A, whatever its text, in 30 of 30 answers")
    data = write_data(tmp_path / "data", mmlu=[item_row("mmlu", n, answer="A") for n in range(20)])
    plan = smoke_plan(data=data, tracks=("answer",), limit=20)
    assert finish(plan, Script(respond)).result.tracks["answer"].warnings == (
        "Multiple-choice accuracy is 0%, clearly below the 33% of picking at random.",
        'The model chose "south" in 20 of 20 answers, so the score says little about what it '
        "knows.",
        "The model thought in 20 of 20 replies although thinking was off.",
    )
