"""Short, seeded versions of `benchmarks.sweep_simulations`."""

import pytest

from benchmarks.sweep_simulations import (
    ANY_MARGIN,
    guesser_named,
    larger_on_front,
    quant_named,
    recommended,
)


@pytest.mark.parametrize(("items", "models"), [(40, 1), (40, 3), (200, 2)])
def test_a_random_guesser_is_rarely_named_even_if_any_gap_is_allowed(items, models):
    assert guesser_named(items, models, ANY_MARGIN, 300) <= 0.05


@pytest.mark.parametrize("items", [40, 200])
@pytest.mark.parametrize("lost_and_gained", [(0.17, 0.13), (0.031, 0)])
def test_a_quant_that_is_worse_by_more_than_the_margin_is_rarely_named(items, lost_and_gained):
    assert quant_named([lost_and_gained], items, 300) <= 0.05


def test_luck_rarely_puts_a_larger_model_on_the_front():
    assert larger_on_front(15, 100) <= 0.05


def test_a_model_that_is_clearly_fine_is_usually_recommended():
    assert recommended(0, [(0.22, 0.02)], 100, 10) >= 0.9
    assert recommended(1, [(0.01, 0.01)], 600, 10) >= 0.9
