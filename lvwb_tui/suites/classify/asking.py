"""Reads each class's probability for a row, in the best way that an engine allows."""

import math
import re
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import fmean

from msgspec.structs import replace

from lvwb_tui.exchange import (
    TOP_TOKENS,
    Capability,
    Decided,
    Failed,
    Generated,
    LabelDistribution,
    Message,
    Reply,
    Request,
    ScoredText,
    spelled_label,
)
from lvwb_tui.formatting import percent
from lvwb_tui.records import Prediction
from lvwb_tui.suites.base import Attempt
from lvwb_tui.suites.classify.classes import label_key
from lvwb_tui.suites.classify.prompts import CUE, Wording
from lvwb_tui.suites.classify.rows import Labelled
from lvwb_tui.suites.scoring import failed, marked

TRACK = "classify"
_DRAWS = 8
_LEAST_LOGPROB = -700.0  # its exponential is still a float


@dataclass(frozen=True)
class Reading:
    """What the model gave each class. The masses need not add up to 1."""

    masses: Sequence[float]
    prompt: str
    ms: float
    floor: float = math.exp(_LEAST_LOGPROB)  # the most that a class with no mass can really have
    output: str = ""


Read = Generator[Sequence[Request], Sequence[Reply], Reading | Failed]
Reader = Callable[[Wording, Message], Read]


def by_names(wording: Wording, turn: Message) -> Read:
    """Score each class's whole name as the reply."""
    (reply,) = yield [wording.names_request(turn)]
    if isinstance(reply, Failed):
        return reply
    assert isinstance(reply, ScoredText)
    best = max(one.logprob for one in reply.likelihoods)
    masses = [math.exp(max(one.logprob - best, _LEAST_LOGPROB)) for one in reply.likelihoods]
    return Reading(masses, reply.prompt + CUE, reply.ms)


def by_letters(wording: Wording, turn: Message) -> Read:
    """List the classes under letters, and read the first token."""
    return (yield from _one_menu(wording, turn, range(len(wording.names))))


def by_short_menus(wording: Wording, turn: Message) -> Read:
    """Ask in menus that a server's list of tokens can cover, and then among their favourites."""
    count = math.ceil(len(wording.names) / TOP_TOKENS)
    menus = [range(first, len(wording.names), count) for first in range(count)]
    (reply,) = yield [wording.letters_request(turn, menus)]
    if isinstance(reply, Failed):
        return reply
    assert isinstance(reply, Decided)
    within = [_masses(wording, *pair) for pair in zip(menus, reply.readings, strict=True)]
    favourites = [menu[own.index(max(own))] for menu, own in zip(menus, within, strict=True)]
    if isinstance(final := (yield from _one_menu(wording, turn, favourites)), Failed):
        return final
    masses = [0.0] * len(wording.names)
    for menu, own, weight in zip(menus, within, final.masses, strict=True):
        for place, mass in zip(menu, own, strict=True):
            masses[place] = weight * mass / (max(own) or 1)
    prompts = [*(one.prompt for one in reply.readings), final.prompt]
    return Reading(masses, "\n\n".join(prompts), reply.ms + final.ms)


def natively(wording: Wording, turn: Message) -> Read:
    """Ask a decision model, which has a readout of its own."""
    (reply,) = yield [wording.native_request(turn)]
    if isinstance(reply, Failed):
        return reply
    assert isinstance(reply, Decided)
    (reading,) = reply.readings
    if reading.improper:
        return Failed("The reply is not a choice with probabilities.")
    return Reading(reading.labels, reading.prompt, reply.ms)


def by_sampling(wording: Wording, turn: Message) -> Read:
    """Draw a few replies, and count those that name exactly one class."""
    replies = yield [wording.sampled_request(turn, seed) for seed in range(1, _DRAWS + 1)]
    if failure := next((reply for reply in replies if isinstance(reply, Failed)), None):
        return failure
    draws = [reply for reply in replies if isinstance(reply, Generated)]
    keys = tuple(map(label_key, wording.names))
    named = [set(_names_pattern(keys).findall(label_key(draw.text))) for draw in draws]
    return Reading(
        [named.count({key}) for key in keys],
        draws[0].prompt,
        sum(draw.ms for draw in draws),
        output="\n".join(repr(draw.text) for draw in draws),
    )


ADAPTERS: dict[str, tuple[Capability, Reader]] = {
    "names": ("score text", by_names),
    "logprobs": ("decide", by_letters),
    "systemone": ("decide natively", natively),
    "sampled": ("generate", by_sampling),
}
"""The adapters, in the order that `auto` tries them."""


@dataclass(frozen=True)
class Asker:
    wording: Wording
    adapter: str
    read: Reader
    correction: str  # as `--bias-correction` names it
    target_precision: float

    def attempt(self, one: Labelled) -> Attempt:
        blank = self._blank(one)
        if isinstance(own := (yield from self.read(self.wording, self.wording.turn(one))), Failed):
            return [failed(blank, own)]
        blank = replace(blank, prompt=own.prompt, output=own.output, ms=round(own.ms, 1))
        if not sum(own.masses):
            why = "The model gave no probability to any class."
            return [replace(marked(blank, "unparsed", why), unanswered=True)]
        if self.correction != "empty":
            return [self._judged(blank, own.masses, own.masses)]
        # Contextual calibration (Zhao and others, 2021).
        # Every row asks the same in this round, so the journal answers all but the first.
        empty = yield from self.read(self.wording, self.wording.empty_turn)
        if isinstance(empty, Failed):
            return [failed(blank, empty)]
        return [self._judged(blank, corrected(own.masses, empty.masses, empty.floor), own.masses)]

    def by_all_rows(self, predictions: Sequence[Prediction]) -> list[Prediction]:
        """Correct each row by the classes' mean probabilities (Zhou and others, 2023)."""
        rows = [list(p.probabilities.values()) for p in predictions]
        means = list(map(fmean, zip(*filter(None, rows), strict=True)))
        return [
            self._judged(prediction, corrected(own, means, 1), own) if own else prediction
            for prediction, own in zip(predictions, rows, strict=True)
        ]

    def _blank(self, one: Labelled) -> Prediction:
        gold = self.wording.name_of[one.key]
        target = {"target_precision": self.target_precision} if self.target_precision else {}
        return Prediction(
            track=TRACK,
            config=one.set,
            id=one.id,
            correct=False,
            ms=0,
            expected=gold,
            gold={gold: 1.0},
            item_hash=one.content_hash,
            item={"text": one.text, "label": gold},
            details={"adapter": self.adapter, **target},
            sections=(("Text", one.text),),
        )

    def _judged(
        self, blank: Prediction, masses: Sequence[float], uncorrected: Sequence[float]
    ) -> Prediction:
        names, total = self.wording.names, math.fsum(masses)
        shares = [float(f"{mass / total:.9g}") for mass in masses]
        place = max(range(len(names)), key=lambda place: (shares[place], uncorrected[place]))
        chosen = names[place]
        why = f"The model favours {chosen} ({percent(shares[place])})."
        details = dict(blank.details)
        if self.correction != "none":
            details["uncorrected"] = names[uncorrected.index(max(uncorrected))]
            if details["uncorrected"] != chosen:
                why += f" Before its bias was corrected, it favoured {details['uncorrected']}."
        return replace(
            marked(blank, "right" if chosen == blank.expected else "wrong", why, chosen),
            probabilities=dict(zip(names, shares, strict=True)),
            confidence=shares[place],
            details=details,
        )


def corrected(masses: Sequence[float], liking: Sequence[float], floor: float) -> list[float]:
    """Divide each class's mass by the model's liking for it, or by `floor` where that is 0."""
    return [mass / (usual or floor) for mass, usual in zip(masses, liking, strict=True)]


def _one_menu(wording: Wording, turn: Message, menu: Sequence[int]) -> Read:
    (reply,) = yield [wording.letters_request(turn, [menu])]
    if isinstance(reply, Failed):
        return reply
    assert isinstance(reply, Decided)
    (reading,) = reply.readings
    floor = min((share for _, share in reading.top if share), default=1)
    return Reading(_masses(wording, menu, reading), reading.prompt, reply.ms, floor)


def _masses(wording: Wording, menu: Sequence[int], reading: LabelDistribution) -> list[float]:
    """Return each class's mass: its letter's, and its name's if the model writes that instead."""
    masses = list(reading.labels)
    places = {wording.names[place].casefold(): at for at, place in enumerate(menu)}
    for token, share in reading.top:
        word = spelled_label(token).casefold()
        may_be_a_letter = word.isalpha() and len(word) <= (1 if len(menu) <= 26 else 2)
        if word in places and not may_be_a_letter:
            masses[places[word]] += share
    return masses


@cache
def _names_pattern(keys: tuple[str, ...]) -> re.Pattern[str]:
    names = "|".join(map(re.escape, sorted(keys, key=len, reverse=True)))
    return re.compile(rf"(?<![a-z0-9-])(?:{names})(?![a-z0-9])")
