"""A case becomes requests, and their replies become lines. No id or target enters a prompt."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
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
from lvwb_tui.suites.s1mb.release import Definition
from lvwb_tui.suites.scoring import failed, marked

PROMPT_VERSION = 1
_MOST_NATIVE_QUESTIONS = 64
_WORDING = {
    "choice": ("Question", "Options:"),
    "noul": ("To judge", "True or false?"),
    "score": ("Question", "Levels, from lowest to highest:"),
}


class Benchmark(Struct, frozen=True, kw_only=True):
    definition: Definition
    baselines: dict[str, float]
    category_size: int  # the benchmarks that a Task Avg needs


class Asked(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A line's item: with it, rescoring and exporting need no data. The prompt has the state."""

    decision: Decision
    group: str
    input_hash: str
    benchmark: Benchmark
    unasked: dict[str, str] = {}  # the input hashes of the cases that a limit left out


def asked_in(line: Prediction) -> Asked:
    return msgspec.convert(line.item, Asked)


@dataclass(frozen=True)
class Part:
    """A case as one benchmark sees it."""

    benchmark: Benchmark
    case: Case
    unasked: dict[str, str]

    def content_hash(self) -> str:
        return fingerprint(self.benchmark.definition.id, self.case.state, self.case.decisions)


def by_logprobs(parts: Sequence[Part]) -> Attempt:
    """One request for all the benchmarks of a case, so that its state is evaluated once."""
    own = [tuple(text_ask(part.case.state, d) for d in part.case.decisions) for part in parts]
    requests = [Decide(None, tuple(ask for asks in own for ask in asks))]
    replies = yield requests
    if len(parts) > 1 and isinstance(replies[0], Failed):  # one of them must not fail the others
        requests = [Decide(None, asks) for asks in own]
        replies = yield requests
    return _lines(parts, requests, replies)


def natively(parts: Sequence[Part]) -> Attempt:
    """One request for each benchmark, as upstream sends them."""
    requests = [
        Decide(part.case.state, tuple(map(_native_ask, range(len(chunk)), chunk)), native=True)
        for part in parts
        for start in range(0, len(part.case.decisions), _MOST_NATIVE_QUESTIONS)
        for chunk in [part.case.decisions[start : start + _MOST_NATIVE_QUESTIONS]]
    ]
    replies = yield requests
    return _lines(parts, requests, replies)


def text_ask(state: Any, decision: Decision) -> Question:
    lead, heading = _WORDING[decision.type]
    task = "\n\n".join(filter(None, (decision.system_prompt, _as_text(decision.instructions))))
    prompt = f"Read this, then answer.\n\n{_as_text(state)}\n\n{lead}: {task}\n\n{heading}\n"
    menu = tuple(_option_text(decision, key) for key in _in_order(decision))
    closing = f"Answer with a single {'letter' if len(menu) <= 26 else 'label'} from the list."
    return Question("", decision.type, None, None, (Message("user", prompt),), (), menu, closing)


def judged(line: Prediction, decision: Decision) -> Prediction:
    """Right or wrong is for browsing. The benchmark's metrics use the probabilities."""
    if line.error:
        return line
    shares, target = line.probabilities, decision.target
    if not is_distribution(shares, target):
        return failed(line, Failed("The probabilities are no distribution over the options."))
    chosen = metrics.pick(decision, shares)
    why = f"The model favours {chosen} ({shares[chosen]:.0%}); the gold favours {line.expected}."
    if decision.type == "score":
        ours, gold = (metrics.expected_level(decision, side) for side in (shares, target))
        why = f"The model expects {ours:.2f} of the scale; the gold expects {gold:.2f}."
    return marked(line, "right" if target[chosen] == max(target.values()) else "wrong", why, chosen)


def _readings(reply: Reply, count: int) -> list[tuple[LabelDistribution | Failed, float]]:
    if isinstance(reply, Decided):
        return [(reading, round(reply.ms, 1)) for reading in reply.readings]
    assert isinstance(reply, Failed)
    return [(reply, 0)] * count


def _lines(
    parts: Sequence[Part], requests: Sequence[Decide], replies: Sequence[Reply]
) -> list[Prediction]:
    pairs, native = zip(replies, requests, strict=True), requests[0].native
    readings = [one for reply, sent in pairs for one in _readings(reply, len(sent.questions))]
    blanks = [pair for part in parts for pair in _blanks(part)]
    lines = []
    for (decision, line), (reading, ms) in zip(blanks, readings, strict=True):
        line = replace(line, ms=ms, details={"adapter": "systemone" if native else "logprobs"})
        if isinstance(reading, Failed):
            lines.append(failed(line, reading))
        else:
            lines.append(judged(_with_reading(line, decision, reading, native), decision))
    return lines


def _blanks(part: Part) -> list[tuple[Decision, Prediction]]:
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
        )
        line = Prediction(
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
        blanks.append((decision, line))
    return blanks


def _with_reading(
    line: Prediction, decision: Decision, reading: LabelDistribution, native: bool
) -> Prediction:
    line, total = replace(line, prompt=reading.prompt), math.fsum(reading.labels)
    if not total:
        return failed(line, Failed("The model gave no probability to any option."))
    if reading.improper:
        return failed(line, Failed(f"The reply is not a {decision.type} with probabilities."))
    if native and abs(total - 1) > _rounding_allowance(reading.labels):
        return failed(line, Failed(f"The model's probabilities add up to {total:.4f}."))
    mass = dict(zip(_in_order(decision), reading.labels, strict=True))
    shares = {key: mass[key] / total for key in decision.target}
    return replace(line, probabilities=shares, label_mass=None if native else total)


def _rounding_allowance(shares: Sequence[float]) -> float:
    for digits in range(2, 7):
        if all(round(share, digits) == share for share in shares):
            return max(SUM_TOLERANCE, len(shares) * (0.5 * 10.0**-digits + 1e-6))
    return SUM_TOLERANCE


def _native_ask(number: int, decision: Decision) -> Question:
    keys, instructions = _in_order(decision), decision.instructions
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


def _in_order(decision: Decision) -> list[str]:
    return sorted(decision.target, key=lambda key: decision.values.get(key, 0))


def _option_text(decision: Decision, key: str) -> str:
    text = _as_text(decision.descriptions[key])
    return ": ".join(filter(None, (key.capitalize(), text))) if decision.type == "noul" else text


def _as_text(value: Any) -> str:
    if isinstance(value, str | None):
        return value or ""
    return json.dumps(value, ensure_ascii=False, sort_keys=True, separators=(",", ":"))
