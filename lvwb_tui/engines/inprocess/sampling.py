"""From logits to probabilities and tokens."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lvwb_tui.engines.inprocess.vocabulary import Vocabulary
from lvwb_tui.exchange import Sampler, TopTokens

Scores = NDArray[np.floating]


def softmax(logits: Scores) -> NDArray[np.float64]:
    weights: NDArray[np.float64] = np.exp(logits.astype(np.float64) - logits.max())
    return weights / float(weights.sum())


def likeliest(scores: Scores, count: int) -> NDArray[np.intp]:
    """The indices of the highest scores, highest first; of equal scores, the lowest index first."""
    count = min(count, len(scores))
    contenders = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    return contenders[np.argsort(-scores[contenders], kind="stable")[:count]]


def top_tokens(probabilities: Scores, count: int, vocabulary: Vocabulary) -> TopTokens:
    tokens = likeliest(probabilities, count).tolist()
    return tuple((vocabulary.text(token), float(probabilities[token])) for token in tokens)


class TokenPicker:
    """Picks one reply's tokens. It has its own random stream, which batching cannot disturb.

    The order is llama.cpp's: presence penalty, top-k, top-p, min-p, then temperature.
    """

    def __init__(self, sampler: Sampler, suppressed: Sequence[int] = ()) -> None:
        self._sampler = sampler
        self._suppressed = list(suppressed)
        self._random = np.random.default_rng(sampler.seed % 2**64)
        self._picked: set[int] = set()

    def pick(self, logits: Scores) -> int:
        if self._suppressed or self._sampler.presence_penalty:
            logits = logits.copy()
            logits[self._suppressed] = -np.inf
            logits[list(self._picked)] -= self._sampler.presence_penalty
        token = self._draw(logits) if self._sampler.temperature > 0 else int(logits.argmax())
        self._picked.add(token)
        return token

    def _draw(self, logits: Scores) -> int:
        sampler = self._sampler
        tokens = np.arange(len(logits))
        if sampler.top_k > 0 or sampler.top_p < 1:
            tokens = likeliest(logits, sampler.top_k if sampler.top_k > 0 else len(logits))
        if sampler.top_p < 1:
            mass = np.cumsum(softmax(logits[tokens]))
            tokens = tokens[: np.searchsorted(mass, sampler.top_p) + 1]
        scores = logits[tokens].astype(np.float64) - logits.max()
        if sampler.min_p > 0:
            kept = scores >= np.log(min(sampler.min_p, 1))
            tokens, scores = tokens[kept], scores[kept]
        return int(self._random.choice(tokens, p=softmax(scores / sampler.temperature)))
