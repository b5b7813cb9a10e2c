import numpy as np

from lvwb_scorer.clustered import pooled_mean, pooled_positive_mean, pooled_quantile


def documents(rng, count=24):
    """Skewed values whose documents differ in level and length. Their true mean is 1."""
    levels = rng.gamma(8, 1 / 8, count)
    return [(level * rng.gamma(0.4, 1 / 0.4, rng.integers(30, 80))).tolist() for level in levels]


def test_the_mean_counts_every_token_once():
    assert pooled_mean([[1, 1, 1], [5]]).value == 2


def test_intervals_over_documents_cover_the_true_mean():
    rng = np.random.default_rng(1)
    estimates = [pooled_positive_mean(documents(rng)) for _ in range(400)]
    assert 0.92 <= np.mean([low <= 1 <= high for _, low, high in estimates]) <= 0.98


def test_equal_models_have_an_interval_of_zero():
    assert pooled_positive_mean([[0, 0], [0]]) == (0, 0, 0)


def test_a_quantile_is_that_of_all_tokens_and_lies_in_its_interval():
    values = documents(np.random.default_rng(2))
    value, low, high = pooled_quantile(values, 0.99)
    assert low < value == np.quantile(np.concatenate(values), 0.99) < high
