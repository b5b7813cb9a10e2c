"""Turns logits into probabilities and sampled tokens."""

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


def softmax(logits: Scores) -> NDArray[np.float64]:
    weights: NDArray[np.float64] = np.exp(logits.astype(np.float64) - logits.max())
    return weights / float(weights.sum())


def likeliest(scores: Scores, count: int) -> NDArray[np.intp]:
    """Return the indices of the highest scores, highest first. Ties go to the lowest index."""
    count = min(count, len(scores))
    candidates = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    return candidates[np.argsort(-scores[candidates], kind="stable")[:count]]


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
        """Pick a token. As in llama.cpp, the schema is applied only after a pick it forbids."""
        if self._suppressed or self._sampler.presence_penalty:
            logits = logits.copy()
            logits[self._suppressed] = -np.inf
            text = [token for token in set(self._recent) if token >= 0]  # without pictures
            logits[text] -= self._sampler.presence_penalty
        token = self._choose(logits)
        if guide and not guide.allows(token):
            token = self._choose(np.where(guide.allowed(), logits, -np.inf))
        self._recent.append(token)
        return token

    def note(self, token: int) -> None:
        """Count a token that lvwb inserted towards the presence penalty."""
        if self._sampler.penalty_window:
            self._recent.append(token)

    def _choose(self, logits: Scores) -> int:
        finite = self._sampler.temperature > 0 and np.isfinite(logits.max())
        return self._draw(logits) if finite else int(logits.argmax())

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
