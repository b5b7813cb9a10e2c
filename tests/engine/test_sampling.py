import numpy as np
import pytest

from lvwb_tui.engines.inprocess.sampling import TokenPicker, likeliest, softmax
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
