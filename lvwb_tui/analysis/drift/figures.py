"""One file's drift from the reference, worked out from both models' replies."""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass

from lvwb_scorer.clustered import Estimate, pooled_mean, pooled_positive_mean, pooled_quantile
from lvwb_tui.analysis.drift.documents import Document
from lvwb_tui.exchange import ScoredTokens
from lvwb_tui.formatting import one_line

MOST_MOVED = 50
_TOKENS_BEFORE = 24


@dataclass(frozen=True, kw_only=True)
class MovedToken:
    kl: float
    document: str
    before: str  # the text that leads up to it
    token: str  # what comes next in the text
    reference_probability: float  # of that token
    probability: float
    reference_choice: str  # the likeliest token there
    choice: str

    TITLES = ("KL", "Where", "After the text", "Reference expects", "File expects", "Next token")

    def cells(self) -> list[str]:
        """Write a row under `TITLES`. Tokens are quoted, so that their spaces show."""
        chances = f"{self.reference_probability:.0%} → {self.probability:.0%}"
        choices = map(repr, (self.reference_choice, self.choice))
        before = "…" + one_line(self.before)[-32:]
        return [f"{self.kl:.2g}", self.document, before, *choices, f"{self.token!r}: {chances}"]


@dataclass(frozen=True, kw_only=True)
class Drift:
    kl: Estimate
    kl_99: Estimate
    same_top: Estimate
    perplexity_ratio: Estimate
    moved: Sequence[MovedToken]  # those with the largest KL, largest first


def measure(
    documents: Sequence[Document],
    reference: Sequence[ScoredTokens],
    other: Sequence[ScoredTokens],
    pieces: Sequence[bytes],
) -> Drift:
    pairs = list(zip(reference, other, strict=True))
    kl = [scored.kl for scored in other]
    same = [[a == b for a, b in zip(r.likeliest, o.likeliest, strict=True)] for r, o in pairs]
    losses = [[a - b for a, b in zip(r.logprobs, o.logprobs, strict=True)] for r, o in pairs]

    def text(*tokens: int) -> str:
        return b"".join(pieces[token] for token in tokens).decode(errors="replace")

    def moved(value: float, number: int, place: int) -> MovedToken:
        document, (theirs, ours) = documents[number], pairs[number]
        at = document.start + place
        return MovedToken(
            kl=value,
            document=document.place,
            before=text(*document.tokens[max(0, at - _TOKENS_BEFORE) : at]),
            token=text(document.tokens[at]),
            reference_probability=math.exp(theirs.logprobs[place]),
            probability=math.exp(ours.logprobs[place]),
            reference_choice=text(theirs.likeliest[place]),
            choice=text(ours.likeliest[place]),
        )

    places = ((value, n, place) for n, row in enumerate(kl) for place, value in enumerate(row))
    return Drift(
        kl=pooled_positive_mean(kl),
        kl_99=pooled_quantile(kl, 0.99),
        same_top=Estimate(*(min(max(share, 0), 1) for share in pooled_mean(same))),
        perplexity_ratio=Estimate(*(math.exp(min(loss, 700)) for loss in pooled_mean(losses))),
        moved=[moved(*found) for found in heapq.nlargest(MOST_MOVED, places)],
    )
