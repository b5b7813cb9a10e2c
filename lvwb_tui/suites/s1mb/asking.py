"""Turns cases into requests, and replies into predictions. No id or target enters a prompt."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from lvwb_tui.exchange import Decide, Decided, Failed, LabelDistribution, Message, Question, Reply
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.records import Prediction
from lvwb_tui.suites.base import Attempt
from lvwb_tui.suites.s1mb import metrics
from lvwb_tui.suites.s1mb.cases import SUM_TOLERANCE, Case, Decision, is_distribution
from lvwb_tui.suites.s1mb.preparing import Prepared, Receipt
from lvwb_tui.suites.s1mb.release import Definition
from lvwb_tui.suites.scoring import failed, marked

PROMPT_VERSION = 1
_MOST_NATIVE_QUESTIONS = 64
_WORDING = {
    "choice": ("Question", "Options:"),
    "noul": ("To judge", "True or false?"),
    "score": ("Question", "Levels, from lowest to highest:"),
}


class Benchmark(Struct, frozen=True, kw_only=True, omit_defaults=True):
    definition: Definition
    baselines: dict[str, float]
    category_size: int  # the benchmarks that a Task Avg needs, or for a Box that a Box score does
    general_size: int = 0  # those that a General Box score needs


class Asked(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A prediction's stored item, which lets rescoring and export work without the data."""

    decision: Decision
    group: str
    input_hash: str
    benchmark: Benchmark
    unasked: dict[str, str] = {}  # the input hashes of the cases that a limit left out
    receipts: tuple[Receipt, ...] = ()  # of the case's pictures, in order


def asked_in(prediction: Prediction) -> Asked:
    return msgspec.convert(prediction.item, Asked)


@dataclass(frozen=True)
class Part:
    """The part of a case that belongs to one benchmark."""

    benchmark: Benchmark
    case: Case
    unasked: dict[str, str]
    shown: dict[str, Prepared] = field(default_factory=dict)  # the case's pictures, by name

    def content_hash(self) -> str:
        case = self.case
        pictures = [case.pictures] if case.pictures else []  # released hashes have no such part
        return fingerprint(self.benchmark.definition.id, case.state, case.decisions, *pictures)


def by_logprobs(parts: Sequence[Part]) -> Attempt:
    """Ask all of a case's benchmarks in one request, so that its state is evaluated once."""
    by_part = [tuple(text_ask(part, d) for d in part.case.decisions) for part in parts]
    requests = [Decide(None, tuple(ask for asks in by_part for ask in asks))]
    replies = yield requests
    if len(parts) > 1 and isinstance(replies[0], Failed):  # one of them must not fail the others
        requests = [Decide(None, asks) for asks in by_part]
        replies = yield requests
    return _predictions(parts, requests, replies)


def natively(parts: Sequence[Part]) -> Attempt:
    """Ask a decision model about each benchmark separately, as upstream does."""
    requests = [
        Decide(
            part.case.state,
            tuple(map(_native_question, range(len(chunk)), chunk)),
            native=True,
            media=tuple(picture.media for picture in part.shown.values()),
        )
        for part in parts
        for start in range(0, len(part.case.decisions), _MOST_NATIVE_QUESTIONS)
        for chunk in [part.case.decisions[start : start + _MOST_NATIVE_QUESTIONS]]
    ]
    replies = yield requests
    return _predictions(parts, requests, replies)


def text_ask(part: Part, decision: Decision) -> Question:
    lead, heading = _WORDING[decision.type]
    state, task = as_text(part.case.state), task_text(decision)
    prompt = f"Read this, then answer.\n\n{state}\n\n{lead}: {task}\n\n{heading}\n"
    menu = tuple(_option_text(decision, key) for key in _ordered_options(decision))
    closing = f"Answer with a single {'letter' if len(menu) <= 26 else 'label'} from the list."
    messages = (with_pictures(prompt, part.shown),)
    return Question("", decision.type, None, None, messages, (), menu, closing)


def task_text(decision: Decision) -> str:
    return "\n\n".join(filter(None, (decision.system_prompt, as_text(decision.instructions))))


def with_pictures(prompt: str, shown: Mapping[str, Prepared]) -> Message:
    """Put the pictures before a prompt, each after the name that the questions call it by."""
    names, media = "", []
    for name, picture in shown.items():
        names += f"{name}:"
        media.append(replace(picture.media, at=len(names)))
        names += "\n"
    return Message("user", names + prompt, tuple(media))


def judged(prediction: Prediction, decision: Decision) -> Prediction:
    """Mark a prediction right or wrong, for browsing only: the metrics use its probabilities."""
    if prediction.error:
        return prediction
    shares, target, expected = prediction.probabilities, decision.target, prediction.expected
    if not is_distribution(shares, target):
        return failed(prediction, Failed("The probabilities are no distribution over the options."))
    chosen = metrics.pick(decision, shares)
    why = f"The model favours {chosen} ({shares[chosen]:.0%}); the expected answer is {expected}."
    if decision.type == "score":
        ours, gold = (metrics.expected_level(decision, side) for side in (shares, target))
        why = f"The model expects {ours:.2f} of the scale; the gold expects {gold:.2f}."
    is_right = target[chosen] == max(target.values())
    return marked(prediction, "right" if is_right else "wrong", why, chosen)


def _readings(reply: Reply, count: int) -> list[tuple[LabelDistribution | Failed, float]]:
    if isinstance(reply, Decided):
        return [(reading, round(reply.ms, 1)) for reading in reply.readings]
    assert isinstance(reply, Failed)
    return [(reply, 0)] * count


def _predictions(
    parts: Sequence[Part], requests: Sequence[Decide], replies: Sequence[Reply]
) -> list[Prediction]:
    pairs, native = zip(replies, requests, strict=True), requests[0].native
    readings = [one for reply, sent in pairs for one in _readings(reply, len(sent.questions))]
    blanks = [pair for part in parts for pair in blank_predictions(part)]
    predictions = []
    for (decision, blank), (reading, ms) in zip(blanks, readings, strict=True):
        blank = replace(blank, ms=ms, details={"adapter": "systemone" if native else "logprobs"})
        if isinstance(reading, Failed):
            predictions.append(failed(blank, reading))
        else:
            predictions.append(judged(_with_reading(blank, decision, reading, native), decision))
    return predictions


def blank_predictions(part: Part) -> list[tuple[Decision, Prediction]]:
    case, content_hash = part.case, part.content_hash()
    blanks: list[tuple[Decision, Prediction]] = []
    for decision in case.decisions:
        target = decision.target
        asked = Asked(
            decision=decision,
            group=case.group,
            input_hash=case.input_hash,
            benchmark=part.benchmark,
            unasked={} if blanks else part.unasked,
            receipts=tuple(picture.receipt for picture in part.shown.values()),
        )
        blank = Prediction(
            track="s1mb",
            config=part.benchmark.definition.id,
            id=case.id,
            question=decision.id,
            type=decision.type,
            correct=False,
            ms=0,
            expected=" or ".join(key for key in target if target[key] == max(target.values())),
            gold=target,
            item_hash=content_hash,
            item=msgspec.to_builtins(asked),
        )
        blanks.append((decision, blank))
    return blanks


def _with_reading(
    prediction: Prediction, decision: Decision, reading: LabelDistribution, native: bool
) -> Prediction:
    prediction, total = replace(prediction, prompt=reading.prompt), math.fsum(reading.labels)
    if not total:
        return failed(prediction, Failed("The model gave no probability to any option."))
    if reading.improper:
        return failed(prediction, Failed(f"The reply is not a {decision.type} with probabilities."))
    if native and abs(total - 1) > _rounding_allowance(reading.labels):
        return failed(prediction, Failed(f"The model's probabilities add up to {total:.4f}."))
    mass = dict(zip(_ordered_options(decision), reading.labels, strict=True))
    shares = {key: mass[key] / total for key in decision.target}
    return replace(prediction, probabilities=shares, label_mass=None if native else total)


def _rounding_allowance(shares: Sequence[float]) -> float:
    for digits in range(2, 7):
        if all(round(share, digits) == share for share in shares):
            return max(SUM_TOLERANCE, len(shares) * (0.5 * 10.0**-digits + 1e-6))
    return SUM_TOLERANCE


def _native_question(number: int, decision: Decision) -> Question:
    keys, instructions = _ordered_options(decision), decision.instructions
    if decision.system_prompt:
        instructions = {"system": decision.system_prompt, "instruction": instructions}
    labels = {
        "choice": [f"option_{place}" for place in range(len(keys))],
        "noul": keys,
        "score": [str(place) for place in range(len(keys))],
    }[decision.type]
    described = [decision.descriptions[key] for key in keys]
    named: Mapping[str, Any] = dict(zip(labels, described, strict=True))
    criteria = described if decision.type == "score" else named
    return Question(f"question_{number}", decision.type, instructions, criteria, (), tuple(labels))


def _ordered_options(decision: Decision) -> list[str]:
    return sorted(decision.target, key=lambda key: decision.values.get(key, 0))


def _option_text(decision: Decision, key: str) -> str:
    text = as_text(decision.descriptions[key])
    return ": ".join(filter(None, (key.capitalize(), text))) if decision.type == "noul" else text


def as_text(value: Any) -> str:
    if isinstance(value, str | None):
        return value or ""
    return json.dumps(value, ensure_ascii=False, sort_keys=True, separators=(",", ":"))
