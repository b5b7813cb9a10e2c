"""Turns logits into probabilities and sampled tokens."""

import math
from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from lvwb_tui.engines.inprocess.vocabulary import Vocabulary
from lvwb_tui.exchange import Sampler, TopTokens

if TYPE_CHECKING:
    from lvwb_tui.engines.inprocess.schemas import Guide

Scores = NDArray[np.floating]

_FIRST_TOKENS = 4096  # a vocabulary starts with its commonest tokens
_TAIL_WEIGHTS = (3e-3, 1e-5)  # the most that a draw leaves out, where the likeliest token weighs 1
_ROUNDING = 1e-9  # far more than the relative error of a sum over a vocabulary


def softmax(logits: Scores) -> NDArray[np.float64]:
    weights: NDArray[np.float64] = np.exp(logits.astype(np.float64) - logits.max())
    return weights / float(weights.sum())


def likeliest(scores: Scores, count: int) -> NDArray[np.intp]:
    """Return the indices of the highest scores, highest first. Ties go to the lowest index."""
    count = min(count, len(scores))
    candidates = _at_least_ranked(scores, count, scores[: max(_FIRST_TOKENS, 32 * count)])
    scores = scores[candidates]
    best = _at_least_ranked(scores, count, scores) if len(scores) >= count else candidates[:0]
    return candidates[best[np.argsort(-scores[best], kind="stable")[:count]]]


def _at_least_ranked(scores: Scores, rank: int, among: Scores) -> NDArray[np.intp]:
    """Return the indices of the scores that reach the one with this rank among some of them."""
    return np.flatnonzero(scores >= np.partition(among, -rank)[-rank])


def top_tokens(probabilities: Scores, count: int, vocabulary: Vocabulary) -> TopTokens:
    tokens = likeliest(probabilities, count).tolist()
    return tuple((vocabulary.text(token), float(probabilities[token])) for token in tokens)


class TokenPicker:
    """The sampler of one reply. It has its own random stream, which batching cannot disturb.

    The order is llama.cpp's: presence penalty, top-k, top-p, min-p, then temperature.
    """

    def __init__(
        self, sampler: Sampler, suppressed: Sequence[int] = (), prompt: Sequence[int] = ()
    ) -> None:
        self._sampler = sampler
        self._suppressed = list(suppressed)
        self._random = np.random.default_rng(sampler.seed % 2**64)
        window = sampler.penalty_window
        self._recent = deque(prompt[-window:] if window else (), maxlen=window or None)

    def pick(self, logits: Scores, guide: "Guide | None" = None) -> int:
        """Pick a token. As in llama.cpp, the schema is applied only after a pick it forbids.

        Raise `FloatingPointError` if the model's logits are not numbers.
        """
        penalty = self._sampler.presence_penalty
        if not (penalty or self._suppressed):
            return self._pick(logits, guide)
        recent = set(self._recent) if penalty else ()
        text = [token for token in recent if token >= 0]  # without pictures
        changed = np.array(text + self._suppressed, np.intp)
        original = logits[changed]  # to put back, which costs far less than a copy of the row
        logits[changed[: len(text)]] -= penalty
        logits[changed[len(text) :]] = -np.inf
        try:
            return self._pick(logits, guide)
        finally:
            logits[changed] = original

    def _pick(self, logits: Scores, guide: "Guide | None") -> int:
        best = int(logits.argmax())  # the first NaN, if there is one
        if not math.isfinite(logits[best]):
            raise FloatingPointError
        token = self._choose(logits, best)
        if guide and not guide.allows(token):
            allowed = np.where(guide.allowed(), logits, -np.inf)
            token = self._choose(allowed, int(allowed.argmax()))
        self._recent.append(token)
        return token

    def note(self, token: int) -> None:
        """Count a token that lvwb inserted towards the presence penalty."""
        if self._sampler.penalty_window:
            self._recent.append(token)

    def _choose(self, logits: Scores, best: int) -> int:
        sampler = self._sampler
        if not (sampler.temperature > 0 and math.isfinite(top := float(logits[best]))):
            return best
        quantile = self._random.random()
        if sampler.top_k <= 0 and sampler.top_p >= 1 and sampler.min_p <= 0:
            for tail in _TAIL_WEIGHTS:
                token = _draw_without_tail(logits, top, sampler.temperature, quantile, tail)
                if token is not None:
                    return token
        return self._draw(logits, top, quantile)

    def _draw(self, logits: Scores, top: float, quantile: float) -> int:
        sampler = self._sampler
        if sampler.top_k > 0 or sampler.top_p < 1:
            tokens = likeliest(logits, sampler.top_k if sampler.top_k > 0 else len(logits))
        else:
            tokens = np.arange(len(logits))
        scores = logits[tokens].astype(np.float64) - top
        if sampler.top_p < 1:
            count = softmax(scores).cumsum().searchsorted(sampler.top_p) + 1
            tokens, scores = tokens[:count], scores[:count]
        if sampler.min_p > 0:
            kept = scores >= np.log(min(sampler.min_p, 1))
            tokens, scores = tokens[kept], scores[kept]
        mass = softmax(scores / sampler.temperature).cumsum()
        return int(tokens[(mass / mass[-1]).searchsorted(quantile, side="right")])


def _draw_without_tail(
    logits: Scores, top: float, temperature: float, quantile: float, tail: float
) -> int | None:
    """Return the token at a quantile of the whole distribution, by weighing only the likely ones.

    The others weigh at most `tail` together. Return None if they could change the token.
    """
    likely = (logits >= top + temperature * math.log(tail / len(logits))).nonzero()[0]
    if len(likely) > len(logits) // 4:  # too little would be saved
        return None
    mass = np.exp((logits[likely].astype(np.float64) - top) / temperature).cumsum()
    total = float(mass[-1])
    low = (quantile - _ROUNDING) * total - (1 - quantile) * tail
    high = (quantile + _ROUNDING) * total + quantile * tail
    place = mass.searchsorted(high, side="right")
    is_certain = place < len(mass) and low >= (mass[place - 1] if place else 0)
    return int(likely[place]) if is_certain else None
