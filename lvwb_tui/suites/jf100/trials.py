"""An item's three trials: their replies become graded lines."""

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
        return [self._line(item, trial, reply, False) for trial, reply in enumerate(replies)]

    def natively(self, item: Item) -> Attempt:
        replies = yield [native_request(item, trial) for trial in TRIALS]
        return [self._line(item, trial, reply, True) for trial, reply in enumerate(replies)]

    def _line(self, item: Item, trial: int, reply: Reply, native: bool) -> Prediction:
        gold = item.gold(trial)
        line = Prediction(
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
            return failed(line, reply)
        return graded(_chosen(line, reply) if isinstance(reply, Decided) else _written(line, reply))


def graded(line: Prediction) -> Prediction:
    if line.error:
        return line
    if line.finish != "stop":
        return marked(line, "out_of_budget", "The reply was cut off, which counts as wrong.")
    if line.details["native"]:
        likeliest = max(line.probabilities, key=line.probabilities.__getitem__, default="")
        answer = line.details.get("choice") or likeliest
    else:
        answer = _answer_in(line.output)
    if not answer:
        return marked(line, "unparsed", "The reply is not one of the four answers.")
    item, trial = msgspec.convert(line.item, Item), line.details["trial"]
    why = f"The model chose {answer}: {item.shown(trial)[answer]}"
    return marked(line, "right" if answer == item.gold(trial) else "wrong", why, answer)


def _answer_in(text: str) -> str:
    """Nothing is taken from prose or a fence."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return ""
    return next((letter for letter in LETTERS if value == {"answer": letter}), "")


def _chosen(line: Prediction, reply: Decided) -> Prediction:
    (reading,) = reply.readings
    return replace(
        line,
        prompt=reading.prompt,
        ms=round(reply.ms, 1),
        probabilities=dict(zip(LETTERS, reading.labels, strict=False)),
        gold={letter: float(letter == line.expected[0]) for letter in LETTERS},
        confidence=reading.confidence,
        details=line.details | {"choice": reading.choice},
    )


def _written(line: Prediction, reply: Generated) -> Prediction:
    """There is a confidence only where one token is the letter and nothing else."""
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
    return replace(with_reply(line, reply), confidence=confidence, details=line.details | details)
