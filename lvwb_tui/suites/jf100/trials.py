"""Runs an item's three trials, and turns their replies into graded predictions."""

import json
import re
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from lvwb_tui.exchange import Decided, Failed, Generated, Reply
from lvwb_tui.records import Prediction
from lvwb_tui.suites.base import Attempt
from lvwb_tui.suites.jf100.items import LETTERS, SEEDS, Item
from lvwb_tui.suites.jf100.requests import chat_request, native_request
from lvwb_tui.suites.jf100.suite import track_name
from lvwb_tui.suites.scoring import failed, marked, with_reply

TRIALS = range(len(SEEDS))
_LETTER = re.compile(r'"([A-D])"\s*\}')


@dataclass(frozen=True, kw_only=True)
class Condition:
    budget: int
    system_prompt: str
    items_in_file: int

    def in_text(self, item: Item) -> Attempt:
        replies = yield [chat_request(item, t, self.budget, self.system_prompt) for t in TRIALS]
        return [self._prediction(item, trial, reply, False) for trial, reply in enumerate(replies)]

    def natively(self, item: Item) -> Attempt:
        replies = yield [native_request(item, trial) for trial in TRIALS]
        return [self._prediction(item, trial, reply, True) for trial, reply in enumerate(replies)]

    def _prediction(self, item: Item, trial: int, reply: Reply, native: bool) -> Prediction:
        gold = item.gold(trial)
        prediction = Prediction(
            track=track_name(self.budget),
            config=item.domain,
            id=item.id,
            question=f"trial {trial}",
            type=item.difficulty,
            correct=False,
            ms=0,
            expected=f"{gold}: {item.shown(trial)[gold]}",
            item_hash=item.content_hash(),
            item=msgspec.to_builtins(item),
            details={"trial": trial, "native": native, "items_in_file": self.items_in_file},
            sections=(("Why the gold is right", item.rationale),) if item.rationale else (),
        )
        if isinstance(reply, Failed):
            return failed(prediction, reply)
        if isinstance(reply, Decided):
            return graded(_with_decision(prediction, reply))
        return graded(_with_text(prediction, reply))


def graded(prediction: Prediction) -> Prediction:
    if prediction.error:
        return prediction
    if prediction.finish != "stop":
        return marked(prediction, "out_of_budget", "The reply was cut off, which counts as wrong.")
    if prediction.details["native"]:
        shares = prediction.probabilities
        likeliest = max(shares, key=shares.__getitem__, default="")
        answer = prediction.details.get("choice") or likeliest
    else:
        answer = _parse_answer(prediction.output)
    if not answer:
        return marked(prediction, "unparsed", "The reply is not one of the four answers.")
    item, trial = msgspec.convert(prediction.item, Item), prediction.details["trial"]
    why = f"The model chose {answer}: {item.shown(trial)[answer]}"
    return marked(prediction, "right" if answer == item.gold(trial) else "wrong", why, answer)


def _parse_answer(text: str) -> str:
    """Return the letter if the whole text is the answer's JSON object, or an empty string."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return ""
    return next((letter for letter in LETTERS if value == {"answer": letter}), "")


def _with_decision(prediction: Prediction, reply: Decided) -> Prediction:
    (reading,) = reply.readings
    return replace(
        prediction,
        prompt=reading.prompt,
        ms=round(reply.ms, 1),
        probabilities=dict(zip(LETTERS, reading.labels, strict=False)),
        gold={letter: float(letter == prediction.expected[0]) for letter in LETTERS},
        confidence=reading.confidence,
        details=prediction.details | {"choice": reading.choice},
    )


def _with_text(prediction: Prediction, reply: Generated) -> Prediction:
    """Add a text reply. It has a confidence only if one token is exactly the answer's letter."""
    tokens = reply.answer_tokens
    found = _LETTER.search("".join(text for text, _ in tokens))
    details: dict[str, object] = {"prompt_tokens": reply.prompt_tokens, "alignment": "unavailable"}
    confidence, start = None, 0
    for index, (text, probability) in enumerate(tokens):
        if found and start <= found.start(1) < start + len(text):
            details["alignment"] = "label_not_an_exact_single_token"
            if text == found[1]:
                confidence, details["alignment"] = probability, "exact_single_label_token"
                details["token_index"] = reply.output_tokens - len(tokens) + index
        start += len(text)
    if tokens:
        details["thought_tokens"] = max(0, reply.output_tokens - len(tokens))
    details = prediction.details | details
    return replace(with_reply(prediction, reply), confidence=confidence, details=details)
