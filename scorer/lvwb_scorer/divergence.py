"""The KL divergence of a model's next-token distributions from stored ones of a reference.

Every array has a row for each position of a text.
"""

import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

LogProbs = NDArray[np.float32]

_NEVER = -80.0  # the log-probability that stands for zero, so that no term is infinite


@dataclass(frozen=True)
class TopTokens:
    """The likeliest tokens at each position, with all the others as one more outcome."""

    tokens: NDArray[np.int32]  # it has no columns if the whole vocabulary is kept, in order
    logprobs: NDArray[np.float16]  # of `tokens`, and last of all the others together

    def part(self, places: slice) -> "TopTokens":
        return TopTokens(self.tokens[places], self.logprobs[places])


def log_softmax(logits: NDArray[np.float32]) -> LogProbs:
    with np.errstate(invalid="ignore"):  # the caller reports NaN
        shifted: LogProbs = logits - logits.max(axis=1, keepdims=True)
    shifted -= np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    return shifted


def top_tokens(logprobs: LogProbs, count: int) -> TopTokens:
    whole = count >= logprobs.shape[1]
    tokens = logprobs[:, :0] if whole else np.argpartition(logprobs, -count, axis=1)[:, -count:]
    kept = tokens.astype(np.int32)
    return TopTokens(kept, _outcomes(logprobs, kept).astype(np.float16))


def kl_from(reference: TopTokens, logprobs: LogProbs) -> NDArray[np.float64]:
    """Return KL(reference ‖ model) at each position, in nats.

    Merging outcomes can only lower a KL, so this is a lower bound unless every token was kept.
    """
    # Normalising again cancels the first-order error of storing 16 bits.
    theirs = log_softmax(reference.logprobs.astype(np.float32))
    terms = np.exp(theirs) * (theirs - _outcomes(logprobs, reference.tokens))
    kl: NDArray[np.float64] = terms.sum(axis=1, dtype=np.float64)
    return kl.clip(min=0)


def pack(parts: Sequence[TopTokens]) -> bytes:
    """Join consecutive parts into bytes to store."""
    stream = io.BytesIO()
    if parts:
        np.save(stream, np.concatenate([part.tokens for part in parts]))
        np.save(stream, np.concatenate([part.logprobs for part in parts]))
    return stream.getvalue()


def unpack(packed: bytes) -> TopTokens:
    stream = io.BytesIO(packed)
    return TopTokens(np.load(stream), np.load(stream))


def _outcomes(logprobs: LogProbs, tokens: NDArray[np.int32]) -> LogProbs:
    if not tokens.shape[1]:
        return np.maximum(logprobs, _NEVER)
    # The others are summed, since one minus the kept ones' sum would round to zero.
    others = np.exp(logprobs)
    np.put_along_axis(others, tokens, 0, axis=1)
    rest = np.log(others.sum(axis=1, keepdims=True) + np.exp(np.float32(_NEVER)))
    return np.maximum(np.hstack([np.take_along_axis(logprobs, tokens, axis=1), rest]), _NEVER)
