"""Asks a server for some stored replies again, to learn whether it still has the same weights.

The same weights do not repeat a reply exactly, because the arithmetic depends on the other
requests in a batch and on the prompt cache. docs/maintainers/agreement.md measures the
limits below.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Literal

from lvwb_tui.engines.base import Engine, Finished
from lvwb_tui.exchange import Decided, Generate, Generated, LabelDistribution, Reply, Request
from lvwb_tui.formatting import counted
from lvwb_tui.run.events import Event, Preparing
from lvwb_tui.run.job import Control

Verdict = Literal["same", "different", "unclear"]

ROUND = 4  # requests asked between two looks at the evidence
FEWEST_REQUESTS, MOST_REQUESTS = 8, 128
OPENING = 80  # characters. Texts that part later than this count as the same.
LONG_TOKENS = 300  # replies beyond this are slow to repeat, and are asked last

# Evidence is counted in tokens, since two models often agree on a short reply such as "B".
READING_TOKENS = 40  # what one question's probabilities count for
ENOUGH_TOKENS = 160  # to go on when no text has changed
MOST_TOKENS = 1000  # of text, to stop asking when some has

# For each measure, the most that counts as noise and the least that counts as other weights.
SHIFT_LIMITS = 0.06, 0.25  # by what share of itself a probability moves, on average
PARTING_LIMITS = 0.015, 0.05  # the share of tokens at which a text parts from the stored one
MOST_PARTED = 1 / 6  # the share of texts that noise may change, however late in their opening
FEWEST_PARTINGS = 3  # a near tie can change any one reply, so one or two prove nothing
SMALLEST_PROBABILITY = 1e-6


@dataclass(frozen=True)
class Exchange:
    key: str
    request: Request
    reply: Reply


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    sentence: str = ""


@dataclass
class _Texts:
    """Counts the texts that were asked again, and their tokens up to where each parted."""

    count: int = 0
    parted: int = 0
    tokens: float = 0

    def add(self, old: Generated, new: Generated) -> None:
        whole = _written(old)
        before, after = whole[:OPENING], _written(new)[:OPENING]
        compared = next((n for n in range(len(before)) if before[:n] != after[:n]), len(before))
        self.count += 1
        self.parted += before != after
        self.tokens += max(1, old.output_tokens * compared / max(1, len(whole)))

    def verdicts(self) -> set[Verdict]:
        if not self.count:
            return set()
        verdict = _judged(self.parted / self.tokens, PARTING_LIMITS)
        too_few = verdict == "different" and self.parted < FEWEST_PARTINGS
        too_many = verdict == "same" and self.parted > MOST_PARTED * self.count
        return {"unclear" if too_few or too_many else verdict}


@dataclass
class Evidence:
    """How far the replies that were asked again lie from the stored ones."""

    asked: int = 0
    failed: int = 0
    shifts: list[float] = field(default_factory=list)
    greedy: _Texts = field(default_factory=_Texts)
    sampled: _Texts = field(default_factory=_Texts)

    def add(self, stored: Exchange, new: Reply) -> None:
        self.asked += 1
        match stored.reply, new:
            case Decided() as old, Decided():
                self.shifts += map(_shift, old.readings, new.readings)
            case Generated() as old, Generated():
                (self.sampled if _is_sampled(stored) else self.greedy).add(old, new)
                if _written(old) == _written(new):
                    self.shifts += _answer_shift(old, new)
            case _:
                self.failed += 1

    def is_settled(self) -> bool:
        """Return whether asking more could add little."""
        if self.asked < FEWEST_REQUESTS:
            return False
        if self.verdict() == "different" or self.failed == self.asked:
            return True
        if self.asked >= MOST_REQUESTS or self.greedy.tokens + self.sampled.tokens >= MOST_TOKENS:
            return True
        enough = self._firm_tokens() + self.sampled.tokens >= ENOUGH_TOKENS
        return enough and self.verdict() == "same" and not self.greedy.parted

    def verdict(self) -> Verdict:
        verdicts = self.greedy.verdicts()
        if self.shifts:
            verdicts.add(_judged(self._moved(), SHIFT_LIMITS))
        if "different" in verdicts:
            return "different"
        # Some servers ignore a seed, so sampled texts only count where there is little else.
        if self._firm_tokens() < ENOUGH_TOKENS:
            verdicts |= self.sampled.verdicts()
        return "same" if verdicts == {"same"} and 2 * self.failed <= self.asked else "unclear"

    def describe(self) -> str:
        seen = []
        if self.shifts:
            seen.append(f"probabilities moved by {self._moved():.1%} on average")
        if texts := self.greedy.count + self.sampled.count:
            parted = self.greedy.parted + self.sampled.parted
            seen.append(f"{parted} of {counted(texts, 'text')} came out differently")
        if self.failed:
            seen.append(f"{self.failed} failed")
        return f"on asking {counted(self.asked, 'stored request')} again, {', and '.join(seen)}"

    def finding(self) -> Finding:
        if (verdict := self.verdict()) == "same":
            return Finding(verdict)
        opening = (
            "The server now answers as other weights would"
            if verdict == "different"
            else "lvwb cannot tell whether the server still has the same weights"
        )
        return Finding(verdict, f"{opening}: {self.describe()}.")

    def _moved(self) -> float:
        return math.expm1(fmean(self.shifts))

    def _firm_tokens(self) -> float:
        return READING_TOKENS * len(self.shifts) + self.greedy.tokens


class Recheck:
    """Asks one engine for stored replies again. What it hears is not journalled."""

    def __init__(
        self, load: Callable[[], Engine], control: Control, emit: Callable[[Event], None]
    ) -> None:
        self._load, self._control, self._emit = load, control, emit
        self._heard: dict[str, Reply] = {}  # several runs may hold replies to one request

    def compare(self, stored: Sequence[Exchange]) -> Finding:
        evidence, waiting = Evidence(), _in_asking_order(stored)
        while not evidence.is_settled() and (batch := list(itertools.islice(waiting, ROUND))):
            self._ask([exchange for exchange in batch if exchange.key not in self._heard])
            for exchange in batch:
                evidence.add(exchange, self._heard[exchange.key])
        return evidence.finding()

    def _ask(self, batch: Sequence[Exchange]) -> None:
        self._emit(Preparing("Checking that the server still has the same weights", 0, 0))
        engine, asked = self._load(), dict(enumerate(batch))
        for ticket, exchange in asked.items():
            engine.submit(ticket, exchange.request)
        while asked:
            self._control.checkpoint()
            for update in engine.step():
                if isinstance(update, Finished):
                    self._heard[asked.pop(update.ticket).key] = update.reply


def _in_asking_order(stored: Sequence[Exchange]) -> Iterator[Exchange]:
    """Yield a few decisions and the greedy texts in turn, and then the sampled texts."""

    def place(exchange: Exchange) -> tuple[bool, str]:
        reply = exchange.reply
        return isinstance(reply, Generated) and reply.output_tokens > LONG_TOKENS, exchange.key

    ordered = sorted(stored, key=place)  # a key is a hash, so this spreads over the items
    decisions = [e for e in ordered if isinstance(e.reply, Decided)][:FEWEST_REQUESTS]
    texts = [e for e in ordered if isinstance(e.reply, Generated) and not _is_sampled(e)]
    for pair in itertools.zip_longest(decisions, texts):
        yield from filter(None, pair)
    yield from filter(_is_sampled, ordered)


def _is_sampled(exchange: Exchange) -> bool:
    return isinstance(exchange.request, Generate) and exchange.request.sampler.temperature > 0


def _written(reply: Generated) -> str:
    return reply.reasoning + reply.text


def _judged(measured: float, limits: tuple[float, float]) -> Verdict:
    return "same" if measured <= limits[0] else "different" if measured >= limits[1] else "unclear"


def _shift(old: LabelDistribution, new: LabelDistribution) -> float:
    """Return the mean change of a log-probability. Logarithms also move for a confident model."""
    if old.top and new.top:
        before, after = dict(old.top), dict(new.top)
        # A token that has left a list is at most as likely as the last one on it.
        return fmean(
            _log_change(
                before.get(token, min(*before.values(), after.get(token, 1))),
                after.get(token, min(*after.values(), before.get(token, 1))),
            )
            for token in before | after
        )
    changes = list(map(_log_change, old.labels, new.labels))
    return fmean(changes) if changes else float(old.labels != new.labels)


def _answer_shift(old: Generated, new: Generated) -> list[float]:
    """Return the change of the least certain token of an answer, if its tokens are reported."""
    pairs = zip(old.answer_tokens, new.answer_tokens, strict=False)
    changes = [_log_change(before, after) for (_, before), (_, after) in pairs]
    return [max(changes)] if changes else []


def _log_change(before: float, after: float) -> float:
    return abs(math.log(max(before, SMALLEST_PROBABILITY) / max(after, SMALLEST_PROBABILITY)))
