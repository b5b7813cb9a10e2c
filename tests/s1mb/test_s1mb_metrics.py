"""The worked examples of the S1MB spec, and the values that its sample expects."""

import re

import pytest

from lvwb_scorer.statistics import borda_shares
from lvwb_tui.progress import no_progress
from lvwb_tui.suites.boxes import Box
from lvwb_tui.suites.s1mb import metrics
from lvwb_tui.suites.s1mb.cases import Decision
from lvwb_tui.suites.s1mb.catalogue import ENGLISH, TASKS
from lvwb_tui.suites.s1mb.release import open_category
from tests.support.shared import shared


def answer(task, keys, target, predicted):
    names = list(map(str, keys))
    decision = Decision(
        id="q",
        type=task,
        system_prompt="",
        instructions="?",
        descriptions={},
        values=dict(zip(names, keys, strict=True)) if task == "score" else {},
        target=dict(zip(names, target, strict=True)),
    )
    return decision, predicted and dict(zip(names, predicted, strict=True))


def noul(t, p):
    return answer("noul", ("true", "false"), (t, 1 - t), None if p is None else (p, 1 - p))


def scored(answers):
    task = answers[0][0].type
    return metrics.benchmark_metrics(
        task, answers, metrics.baselines(task, [d for d, _ in answers])
    )


def close_to(**values):
    return pytest.approx(values, abs=5e-7)


def test_choice():
    rows = [
        ("xyz", (0, 1, 0), (0.4, 0.4, 0.2)),
        ("yx", (0.8, 0.2), (0.7, 0.3)),
        ("xyz", (0, 0, 1), (0.2, 0.3, 0.5)),
        ("xy", (1, 0), (0.9, 0.1)),
    ]
    answers = [answer("choice", *row) for row in rows]
    assert [metrics.pick(*one) for one in answers] == list("xyzx")
    assert scored(answers) == close_to(
        target_mass_at_prediction=0.7,
        uniform_accuracy_baseline=0.416667,
        fixed_answer_accuracy_baseline=0.5,
        baseline_adjusted_skill=0.4,
        baseline_adjusted_score=0.4,
    )


def test_noul():
    found = scored([noul(1, 0.9), noul(0.7, 0.5), noul(0, 0.2), noul(0.2, 0.1), noul(1, 0.4)])
    assert found == close_to(
        true_positive=1.7,
        false_positive=0.3,
        false_negative=1.2,
        true_negative=1.8,
        binary_brier=0.092,
        accuracy=0.7,
        positive_recall=0.586207,
        specificity=0.857143,
        precision=0.85,
        f1=0.693878,
        balanced_accuracy=0.721675,
        positive_prevalence=0.58,
        majority_accuracy_baseline=0.58,
        constant_brier_baseline=0.1696,
        brier_skill=0.457547,
        baseline_adjusted_skill=0.443350,
        baseline_adjusted_score=0.443350,
    )


def test_an_abstention_is_scored_at_the_worst():
    found = scored([noul(1, 0.9), noul(0.7, 0.5), noul(0, None), noul(0.2, 0.1), noul(1, 0.4)])
    keys = "false_positive true_negative binary_brier balanced_accuracy baseline_adjusted_skill"
    assert [found[key] for key in (*keys.split(), metrics.ADJUSTED)] == pytest.approx(
        [1.3, 0.8, 0.284, 0.483580, -0.032841, 0], abs=5e-7
    )
    assert scored([answer("choice", "xy", (1, 0), None)])[TASKS["choice"]] == 0
    assert scored([answer("score", (0, 1), (1, 0), None)])[TASKS["score"]] == 1


def test_score():
    rows = [
        ((0, 1, 4), (1, 0, 0), (0.6, 0.4, 0)),
        ((0, 1, 4), (0, 0.5, 0.5), (0.1, 0.3, 0.6)),
        ((30, 10, 20), (1, 0, 0), (0.5, 0.1, 0.4)),
        ((1, 5), (0.75, 0.25), (0.5, 0.5)),
    ]
    assert scored([answer("score", *row) for row in rows]) == close_to(
        normalized_expected_score_mae=0.175,
        normalized_score_rmse=0.203101,
        constant_score_baseline=0.4375,
        constant_mae_baseline=0.34375,
        baseline_adjusted_skill=0.490909,
        baseline_adjusted_score=0.490909,
    )


def test_box():
    gold, box = Box(0.3, 0.4, 0.7, 0.8)._asdict(), Box(0.1, 0.2, 0.5, 0.6)._asdict()
    blank = {"system_prompt": "", "instructions": "", "descriptions": {}, "values": {}}
    decision = Decision(id="q", type="box", target=gold, **blank)
    found = metrics.benchmark_metrics("box", [(decision, box)], {})
    assert found == close_to(mean_iou=0.142857, accuracy_at_iou_0_5=0)


def test_imbalance():
    found = scored([noul(1, 1), *[noul(1, 0)] * 10, *[noul(0, 0)] * 89])
    keys = ("accuracy", "binary_brier", "balanced_accuracy", metrics.ADJUSTED)
    assert [found[key] for key in keys] == pytest.approx([0.9, 0.1, 0.545455, 0.090909], abs=5e-7)


def test_aggregates():
    models = [(0.6, 0, 0.5, 0.2), (0.4, 0, 0.5, 0.8), (0.2, 0.3, 0.1, 0)]
    tasks = ("choice", "choice", "noul", "score")
    scores = [metrics.task_scores(zip(tasks, model, strict=True)) for model in models]
    assert list(map(metrics.task_average, scores)) == pytest.approx([1 / 3, 0.5, 0.11666667])
    assert borda_shares(models) == [0.625, 0.625, 0.25]


def test_a_benchmark_of_one_class_is_not_eligible():
    assert scored([noul(1, 0.9), noul(1, 0.2)])[metrics.ADJUSTED] is None
    assert metrics.task_average(metrics.task_scores([("choice", 1), ("noul", None)])) is None


def test_the_english_list_has_the_published_counts():
    tasks = [task for _, task in ENGLISH.values()]
    assert [tasks.count(task) for task in TASKS] == [57, 59, 21]
    assert len({stem for stem, _ in ENGLISH.values()}) == 106


@pytest.mark.parametrize(("blend", "column", "task_avg"), [(0, 3, 0), (0.5, 5, 0.75962375)])
def test_the_sample_gives_the_values_in_its_readme(blend, column, task_avg):
    folder = shared("data/s1mb-sample")
    table = re.findall(r"^\| `(sample-\S+)` \|(.*)\|$", (folder / "README.md").read_text(), re.M)
    category = open_category(str(folder), no_progress)
    assert [name for name, _ in table] == category.benchmarks
    adjusted = []
    for name, cells in table:
        expected, definition = list(map(float, cells.split("|"))), category.definition(name)
        cases = category.release.cases(definition)
        answers = [
            (d, {key: blend * t + (1 - blend) / len(d.target) for key, t in d.target.items()})
            for case in cases
            for d in case.decisions
        ]
        found = scored(answers)
        bases = ("fixed_answer_accuracy", "constant_brier", "constant_mae")
        (baseline,) = (found[f"{base}_baseline"] for base in bases if f"{base}_baseline" in found)
        own = [found[definition.primary_metric], found[metrics.ADJUSTED]]
        assert [len(cases), len(answers), baseline, *own] == pytest.approx(
            [*expected[:3], *expected[column : column + 2]], abs=5e-7
        )
        adjusted.append((definition.task, found[metrics.ADJUSTED]))
    assert metrics.task_average(metrics.task_scores(adjusted)) == pytest.approx(task_avg, abs=1e-8)
