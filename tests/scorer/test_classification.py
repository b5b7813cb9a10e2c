"""A classifier's scores, and whether its threshold holds on new rows."""

import numpy as np
import pytest

from lvwb_scorer.classification import (
    Threshold,
    class_figures,
    confusion_matrix,
    macro_f1,
    precision_threshold,
)

# Confidences are uniform, and each function gives the chance that a row is right.
MODELS = {
    "calibrated": lambda c: 0.5 + c / 2,
    "just short everywhere": lambda c: np.full_like(c, 0.89),
    "falls slowly past the target": lambda c: 0.84 + 0.1 * c,
    "wrong when surest": lambda c: np.where(c > 0.95, 0.6, 0.4 + 0.6 * c**0.3),
}


def test_macro_f1_leaves_out_a_class_that_never_occurs():
    figures = class_figures(confusion_matrix(["aa", "aa", "ab", "bb", "ca"], "abcd"))
    assert (figures["b"].precision, figures["b"].recall, figures["c"].f1) == (0.5, 1, 0)
    assert macro_f1(figures.values()) == pytest.approx((2 / 3 + 2 / 3 + 0) / 3)


def test_ninety_percent_takes_29_rows_without_a_mistake():
    assert precision_threshold([(0.8, True)] * 28, 0.9) is None
    assert precision_threshold([(0.8, True)] * 29, 0.9) == Threshold(0, 29, 29)


def test_equal_confidences_are_never_split():
    assert precision_threshold([(1.0, True)] * 50 + [(1.0, False)] * 50, 0.9) is None


@pytest.mark.parametrize(("rows", "levels"), [(50, 10**6), (300, 8), (600, 10**6)])
@pytest.mark.parametrize("model", MODELS)
def test_the_threshold_keeps_its_target_on_new_rows(model, rows, levels):
    random, draws, kept, found = np.random.RandomState(1), 100, 0, 0
    population = np.ceil(np.linspace(1e-6, 1, 4000) * levels) / levels
    chances = MODELS[model](population)
    for _ in range(draws):
        picks = random.randint(len(population), size=rows)
        right = random.random_sample(rows) < chances[picks]
        threshold = precision_threshold(list(zip(population[picks], right, strict=True)), 0.9)
        found += bool(threshold)
        kept += not threshold or chances[population > threshold.confidence].mean() >= 0.9
    assert kept >= 0.93 * draws
    if (model, rows) == ("calibrated", 600):
        assert found > 0.5 * draws  # a method that never promises would pass the first line
