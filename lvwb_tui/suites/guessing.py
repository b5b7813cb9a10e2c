"""Works out the level for guessing: what a trivial reply, which reads no question, scores."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import fmean

from lvwb_scorer.statistics import round_half_away, wilson_interval
from lvwb_tui.suites.picking import grouped

TRIVIAL_REPLY = "A"  # to an item without options. It passes a rule such as "use no commas".
_LEAST_HITS = 5  # on a handful of items, some fixed reply looks good by luck alone


@dataclass(frozen=True)
class Guess:
    """How trivial replies fare on one answer."""

    part: str  # the set, or the question of a set, throughout which one reply is repeated
    blind: float  # the score of a random option, or of `TRIVIAL_REPLY` if there are no options
    right_replies: Collection[str] = ()


def levels(guesses: Sequence[Guess]) -> list[float]:
    """Return what the best trivial reply of its part scores on each answer.

    That is the blind guess, unless one fixed reply clearly beats it in the part or in the whole
    track, as the commonest label of an unbalanced file does.
    """
    overall, best = _clearly_better(guesses), {}
    for part, own in grouped(guesses, lambda guess: guess.part).items():
        hits = _hits(own)
        reply = max(sorted(overall | _clearly_better(own)), key=hits.__getitem__, default=None)
        if reply is not None and hits[reply] > sum(guess.blind for guess in own):
            best[part] = reply
    return [float(best[g.part] in g.right_replies) if g.part in best else g.blind for g in guesses]


def mean_level(by_answer: Sequence[float]) -> float:
    """Return a track's level, as `Metric.guess` stores it."""
    return round_half_away(fmean(by_answer), 4)


def _hits(guesses: Sequence[Guess]) -> Counter[str]:
    return Counter(reply for guess in guesses for reply in set(guess.right_replies))


def _clearly_better(guesses: Sequence[Guess]) -> set[str]:
    blind = fmean(guess.blind for guess in guesses)
    return {
        reply
        for reply, hits in _hits(guesses).items()
        if hits >= _LEAST_HITS and wilson_interval(hits, len(guesses))[0] > blind
    }
