import numpy as np
import pytest

from lvwb_tui.engines.inprocess.sampling import TokenPicker, _draw_without_tail, likeliest, softmax
from lvwb_tui.exchange import Sampler

LOGITS = np.log(np.array([0.1, 0.5, 0.15, 0.25], dtype=np.float32))


@pytest.mark.parametrize(
    ("settings", "weights"),
    [
        ({"temperature": 0}, [0, 1, 0, 0]),
        ({}, [10, 50, 15, 25]),
        ({"temperature": 0.5}, [10**2, 50**2, 15**2, 25**2]),
        ({"temperature": 1e-9}, [0, 1, 0, 0]),
        ({"top_k": 2}, [0, 50, 0, 25]),
        ({"top_k": 99, "seed": -1}, [10, 50, 15, 25]),
        ({"top_p": 0.8}, [0, 50, 15, 25]),
        ({"top_p": 0}, [0, 1, 0, 0]),
        ({"top_k": 2, "top_p": 0.6}, [0, 1, 0, 0]),
        ({"min_p": 0.4, "temperature": 2}, [0, 50**0.5, 0, 25**0.5]),
    ],
)
def test_draws_follow_the_filtered_distribution(settings, weights):
    picker = TokenPicker(Sampler(**{"temperature": 1} | settings))
    shares = np.bincount([picker.pick(LOGITS) for _ in range(1000)], minlength=4) / 1000
    assert shares == pytest.approx(np.divide(weights, sum(weights)), abs=0.045)
    assert list(shares > 0) == [weight > 0 for weight in weights]


def test_the_presence_penalty_counts_a_token_once_and_leaves_the_logits_alone():
    picker, logits = TokenPicker(Sampler(presence_penalty=1)), LOGITS.copy()
    assert [picker.pick(logits) for _ in range(4)] == [1, 3, 1, 1]
    assert (logits == LOGITS).all()


def test_softmax_survives_extreme_logits():
    assert list(softmax(np.array([1e4, 1e4, -np.inf], dtype=np.float32))) == [0.5, 0.5, 0]


def test_ties_are_ordered_by_token():
    assert list(likeliest(np.array([1.0, 2, 1, 2, 1]), 3)) == [1, 3, 0]


def plain_draw(logits, sampler, random):
    """Sample with no shortcut: sort everything, and weigh every token."""
    tokens = np.arange(len(logits))
    if sampler.top_k or sampler.top_p < 1:
        tokens = np.argsort(-logits, kind="stable")[: sampler.top_k or None]
    if sampler.top_p < 1:
        tokens = tokens[: np.searchsorted(np.cumsum(softmax(logits[tokens])), sampler.top_p) + 1]
    scores = logits[tokens].astype(np.float64) - logits.max()
    return random.choice(tokens, p=softmax(scores / sampler.temperature))


@pytest.mark.parametrize(
    "settings",
    [{"temperature": t} for t in (0.01, 0.7, 1, 3)]
    + [{"temperature": 1, "top_k": 20, "top_p": 0.95}, {"temperature": 2, "top_k": 200}],
)
def test_shortcuts_change_no_token(settings):
    sampler, shuffled = Sampler(seed=5, **settings), np.random.default_rng(0).permutation
    picker, random = TokenPicker(sampler), np.random.default_rng(sampler.seed)
    for steepness in (1.2, 2, 3):
        logits = shuffled(-steepness * np.log(np.arange(1, 6000))).round(1).astype(np.float32)
        for _ in range(60):
            assert picker.pick(logits) == plain_draw(logits, sampler, random)


def test_a_tail_that_is_left_out_never_changes_the_draw():
    tail, temperature = 0.3, 0.7
    unlikely = [temperature * np.log(tail / 100) - 1e-3] * 97
    for place in (0, 40, 97):
        logits = np.insert(np.float32(unlikely), place, [-1, 0, -0.5])
        quantiles = np.linspace(0, 1, 200, endpoint=False)
        wanted = softmax(logits / temperature).cumsum().searchsorted(quantiles, side="right")
        drawn = [_draw_without_tail(logits, 0, temperature, q, tail) for q in quantiles]
        assert set(drawn) - {None}
        assert all(token in (None, right) for token, right in zip(drawn, wanted, strict=True))


@pytest.mark.parametrize("damaged", [np.nan, np.inf])
def test_logits_that_are_not_numbers_are_refused(damaged):
    with pytest.raises(FloatingPointError):
        TokenPicker(Sampler(), suppressed=[0]).pick(np.float32([3, 2, damaged, 1]))
