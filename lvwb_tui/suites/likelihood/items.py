"""An item of the likelihood suite, and the items that a plan asks."""

from dataclasses import dataclass, field
from typing import Literal

from lvwb_tui.exchange import Message, ScoreText
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.records import DataRecord
from lvwb_tui.suites.likelihood.catalogue import ACCURACY_TRACK, LOSS_TRACK

Kind = Literal[
    "options",  # right if the gold is the likeliest option
    "several true",  # the same for any true option; `acc` is their share of the probability
    "target",  # right if each token of the one continuation is the likeliest
    "reply",  # only measured
    "document",  # only measured, and scored in windows if it is long
]


@dataclass(frozen=True, kw_only=True)
class Item:
    set: str
    id: str
    subject: str = ""
    kind: Kind
    metrics: tuple[str, ...]
    pairs: tuple[tuple[str, str], ...]  # a context and a continuation, for each option
    options: tuple[str, ...] = ()
    gold: tuple[int, ...] = (0,)  # the places of the right options; the first gives the loss
    words: int = 0  # of the gold, where `metrics` needs them
    size: int = 0  # the gold's bytes, if they are not those of its continuation
    messages: tuple[Message, ...] = ()
    description: str = ""
    shots: str = ""
    same_shots: bool = False  # the next items have these shots too

    @property
    def track(self) -> str:
        return LOSS_TRACK if self.kind in ("reply", "document") else ACCURACY_TRACK

    @property
    def gold_pair(self) -> tuple[str, str]:
        return self.pairs[self.gold[0]]

    def content_hash(self) -> str:
        """Hash all but the shots, so that runs with other shots can be paired."""
        return fingerprint(self.kind, self.messages, self.description, self.pairs, self.gold)

    def request(self) -> ScoreText:
        start = self.description + self.shots
        return ScoreText(
            pairs=tuple((start + context, ending) for context, ending in self.pairs),
            messages=self.messages,
            rolling=self.kind == "document",
            shared=len(start if self.same_shots else self.description),
        )


@dataclass(kw_only=True)
class Selection:
    """The items that a plan asks, and what the user should know of them."""

    record: DataRecord
    pinned: str
    items: list[Item] = field(default_factory=list)
    absent: dict[str, str] = field(default_factory=dict)  # a set, to the reason
    notices: list[str] = field(default_factory=list)
    revisions: dict[str, str] = field(default_factory=dict)  # a Hub dataset, to its commit
    read_as: dict[str, str] = field(default_factory=dict)
    columns: dict[str, list[str]] = field(default_factory=dict)  # of the user's table, by role
    skipped: list[str] = field(default_factory=list)
