"""Asks for an item's log-probabilities, and marks them."""

import math
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from lvwb_tui.data.rows import converted
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Failed, ScoredText
from lvwb_tui.formatting import counted, one_line
from lvwb_tui.records import Outcome, Prediction
from lvwb_tui.suites.base import Attempt
from lvwb_tui.suites.likelihood.items import Item, Kind
from lvwb_tui.suites.scoring import failed, marked


class Details(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a prediction's `details` hold. A failed item has no log-probabilities."""

    kind: Kind
    metrics: tuple[str, ...]
    bytes: int  # of the gold continuation, as are the next four
    words: int = 0
    logprob: float | None = None  # natural, summed over its tokens
    tokens: int = 0
    greedy: bool = False
    options: tuple[str, ...] = ()
    gold: tuple[int, ...] = ()  # the places of the right options
    logprobs: tuple[float, ...] = ()  # of each option

    @property
    def bits(self) -> float:
        return -(self.logprob or 0) / math.log(2)

    def acc(self) -> float:
        """Return the item's part in lm-eval's `acc`."""
        if self.kind == "several true" and self.logprobs:
            return min(1.0, sum(_shares(self.logprobs)[place] for place in self.gold))
        return self.greedy if self.kind == "target" else _best(self.logprobs) in self.gold

    def acc_norm(self) -> float:
        return _best(self.per_character()) in self.gold

    def per_character(self) -> list[float]:
        pairs = zip(self.logprobs, self.options, strict=False)
        return [logprob / len(option) if option else -math.inf for logprob, option in pairs]


def attempt(item: Item) -> Attempt:
    request = item.request()
    (reply,) = yield [request]
    context, ending = request.pairs[item.gold[0]]
    details = Details(
        kind=item.kind,
        metrics=item.metrics,
        bytes=item.size or len(ending.encode()),
        words=item.words,
        options=item.options,
        gold=item.gold if item.options else (),
    )
    blank = Prediction(
        track=item.track,
        config=item.set,
        id=item.id,
        question=item.subject,
        correct=False,
        ms=0,
        expected=expected(item),
        prompt=ending if item.kind == "document" else context,
        item_hash=item.content_hash(),
        details=msgspec.to_builtins(details),
    )
    if isinstance(reply, Failed):
        return [failed(blank, reply)]
    assert isinstance(reply, ScoredText)
    gold = reply.likelihoods[item.gold[0]]
    logprobs = tuple(one.logprob for one in reply.likelihoods) if item.options else ()
    details = replace(
        details, logprob=gold.logprob, tokens=gold.tokens, greedy=gold.greedy, logprobs=logprobs
    )
    prediction = replace(
        blank,
        prompt=reply.prompt + blank.prompt,
        ms=round(reply.ms, 1),
        details=msgspec.to_builtins(details),
        sections=_sections(item, details),
    )
    return [_marked(prediction, details)]


def expected(item: Item) -> str:
    """Return the text of the right answer. A document has none."""
    if item.options:
        return " | ".join(item.options[place] for place in item.gold)
    return "" if item.kind == "document" else item.gold_pair[1].strip()


def details_of(prediction: Prediction) -> Details:
    return msgspec.convert(prediction.details, Details)


def marked_again(prediction: Prediction) -> Prediction:
    """Mark a stored prediction from its log-probabilities."""
    place = f"The prediction for {prediction.config}/{prediction.id}"
    details = converted(prediction.details, Details, place)
    if prediction.error:
        return prediction
    has_options = details.kind in ("options", "several true")
    if (
        details.logprob is None
        or details.bytes < 1
        or len(details.logprobs) != len(details.options)
        or has_options != bool(details.gold)
        or not set(details.gold) <= set(range(len(details.options)))
    ):
        raise LvwbError(f"{place} has details that do not fit together.", "Run the model again.")
    return _marked(prediction, details)


def _marked(prediction: Prediction, details: Details) -> Prediction:
    prediction = replace(prediction, value=details.bits / details.bytes)
    if details.kind in ("reply", "document"):
        return marked(prediction, "measured", "")
    if details.kind == "target":
        if details.greedy:
            why = "Each token of the gold is the likeliest."
            return marked(prediction, "right", why, prediction.expected)
        return marked(prediction, "wrong", "A token of the gold is not the likeliest.")
    best = _best(details.logprobs)
    assert best is not None
    # Numbered, since an item can have the same option twice.
    keys = [f"{n}. {one_line(option)[:60]}" for n, option in enumerate(details.options, 1)]
    prediction = replace(
        prediction,
        probabilities=dict(zip(keys, _shares(details.logprobs), strict=True)),
        gold={key: (n in details.gold) / len(details.gold) for n, key in enumerate(keys)},
    )
    why = f"Option {best + 1} is the likeliest."
    outcome: Outcome = "right" if best in details.gold else "wrong"
    return marked(prediction, outcome, why, details.options[best])


def _sections(item: Item, details: Details) -> tuple[tuple[str, str], ...]:
    loss = (
        f"{details.bits / details.bytes:.3f} bits per byte: a log-probability of "
        f"{details.logprob:.3f} over {counted(details.tokens, 'token')} and "
        f"{counted(details.bytes, 'byte')}."
    )
    sections = [("Loss on the text" if item.kind == "document" else "Loss on the gold", loss)]
    if item.kind == "reply":
        sections.append(("Gold reply", item.gold_pair[1]))
    if item.options:
        whole = len({context for context, _ in item.pairs}) > 1  # the options are in the contexts
        lines = []
        for place, (context, ending) in enumerate(item.pairs):
            figures = f"{details.logprobs[place]:.3f}"
            if "acc_norm" in item.metrics:
                figures += f" ({details.per_character()[place]:.3f} a character)"
            lines.append(f"{place + 1}. {figures}  {context + ending if whole else ending.strip()}")
        sections.append(("Log-probability of each option", "\n".join(lines)))
    return tuple(sections)


def _best(values: Sequence[float]) -> int | None:
    """Return the place of the highest value. The first of equals wins."""
    return max(range(len(values)), key=values.__getitem__, default=None)


def _shares(logprobs: Sequence[float]) -> list[float]:
    masses = [math.exp(logprob - max(logprobs)) for logprob in logprobs]
    return [mass / sum(masses) for mass in masses]
