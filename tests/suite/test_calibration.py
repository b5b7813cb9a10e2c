import pytest

from lvwb_scorer.calibration import HOTTEST, fit_temperature, tempered
from lvwb_tui import LvwbError, load_predictions, rescore
from lvwb_tui.exchange import Decided, Failed, LabelDistribution
from lvwb_tui.run.plans import check_plan
from tests.support.data import write_data
from tests.support.scripted import Script, finish, read, smoke_plan

GOLD = {"z": 0.6, "y": 0.3, "x": 0.1}


def rows(name, count, gold=GOLD):
    question = {"type": "choice", "instructions": "?", "criteria": dict.fromkeys(gold)}
    fields = {"questions": {"q": question}, "gold": {"q": {"probabilities": gold}}}
    return [
        {"id": f"{name}{n}", "workflow": "calendar", "state": f'"{name} {n}"', **fields}
        for n in range(count)
    ]


def plan_on(folder, train, test, **fields):
    write_data(folder, calendar=train)
    (folder / "calendar/test.jsonl").rename(folder / "calendar/train.jsonl")
    data = write_data(folder, calendar=test)
    return smoke_plan(data=data, limit=8, calibrate=True, **fields)


def overconfident(request):
    shares = tempered(list(GOLD.values()), 0.25)
    return read(request, lambda ask: dict(zip(ask.labels, shares, strict=True)))


@pytest.mark.parametrize("true", [0.5, 1, 4])
def test_a_known_temperature_is_recovered(true):
    golds = [[0.6, 0.3, 0.1], [0.2, 0.8]]
    assert fit_temperature([(tempered(g, 1 / true), g) for g in golds]) == pytest.approx(true)


def test_a_model_that_is_always_wrong_is_flattened_not_reversed():
    assert fit_temperature([([0.9, 0.1], [0, 1])]) == pytest.approx(HOTTEST)
    assert fit_temperature([]) == 1


def test_raw_and_calibrated_are_separate_rows_from_one_pass_over_the_test_cases(tmp_path):
    script = Script(overconfident)
    ending = finish(plan_on(tmp_path, rows("train", 30), rows("test", 6)), script)
    raw, fitted = ending.result.tracks.values()
    assert (fitted.n, fitted.temperatures, fitted.kl_from_gold) == (6, {"choice": 4}, 0)
    assert (raw.kl_from_gold, raw.temperatures) == (0.7119, {})
    assert raw.board.id != fitted.board.id
    assert len(script.answered) == 6 + 8
    assert {line.id[:4] for line in load_predictions(ending.path)} == {"test"}
    assert rescore(ending.path)["calibrated"]["kl_from_gold"] == 0
    assert f"from {raw.kl_from_gold:.3f} to 0.000, which is" in ending.result.findings[0]


def test_the_fit_never_sees_the_test_gold_or_a_test_state(tmp_path):
    other = {"z": 0.1, "y": 0.1, "x": 0.8}
    test = rows("test", 6, other)
    result = finish(plan_on(tmp_path, rows("train", 4) + test, test), Script(overconfident)).result
    assert result.tracks["calibrated"].temperatures == {"choice": 4}
    assert "behind Prior" in result.findings[0]


def test_labels_outside_the_top_20_count(tmp_path):
    def respond(request):
        return Decided((LabelDistribution("", (("The", 0.9),), (6e-4, 3e-4, 1e-4)),), 1, 1.0)

    result = finish(plan_on(tmp_path, rows("a", 3), rows("b", 3)), Script(respond)).result
    assert [(t.coverage, t.careful_accuracy) for t in result.tracks.values()] == [(0, 0), (1, 1)]


def test_averaging_over_orders_cancels_a_taste_for_the_first_option(tmp_path):
    def likes_a(request):
        def top(ask):
            best = ask.labels[list(ask.criteria).index("y")]
            assert f"{best}) y" in ask.messages[0].content
            return {label: 0.05 + 0.5 * (label == "A") + 0.3 * (label == best) for label in "ABC"}

        return read(request, top)

    gold = {"z": 0.1, "y": 0.8, "x": 0.1}
    plan = plan_on(tmp_path, rows("a", 3, gold), rows("b", 3, gold), option_orders=5)
    raw, fitted = finish(plan, Script(likes_a)).result.tracks.values()
    assert (raw.careful_accuracy, fitted.careful_accuracy, fitted.kl_from_gold) == (0, 1, 0)


def test_every_question_type_of_the_builtin_data_gets_a_temperature():
    result = finish(smoke_plan(tracks=("decide",), calibrate=True, option_orders=2)).result
    assert result.tracks["calibrated"].temperatures.keys() == {"choice", "score", "noul"}


def test_without_train_cases_or_probabilities_it_is_not_applicable(tmp_path):
    data = write_data(tmp_path, calendar=rows("b", 2))
    result = finish(smoke_plan(data=data, calibrate=True)).result
    assert result.not_applicable["calibrated"].endswith("has no train cases")
    sampled = finish(smoke_plan(calibrate=True), Script(unable={"decide": "no logprobs"})).result
    assert sampled.not_applicable["calibrated"] == "no logprobs"


@pytest.mark.parametrize(
    "fields", [{"option_orders": 2}, {"calibrate": True, "tracks": ("answer",)}]
)
def test_flags_that_would_do_nothing_are_refused(fields):
    with pytest.raises(LvwbError):
        check_plan(smoke_plan(**fields))


@pytest.mark.parametrize(
    ("failing", "finding"),
    [("train", "Nothing was calibrated"), ("test 0", "5 cases; 1 with errors left out")],
)
def test_failures_never_pass_for_calibration(tmp_path, failing, finding):
    def respond(request):
        return Failed("HTTP 400") if failing in request.state else overconfident(request)

    result = finish(plan_on(tmp_path, rows("train", 3), rows("test", 6)), Script(respond)).result
    assert finding in result.findings[0]
    unfitted = any("is not calibrated" in text for text in result.tracks["calibrated"].warnings)
    assert unfitted == (failing == "train")
