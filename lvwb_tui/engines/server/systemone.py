"""Asks a native decision model through /v1/systemone."""

import json
import math
import time
from typing import Any

from lvwb_tui.engines.server.bodies import count, member
from lvwb_tui.engines.server.client import Client
from lvwb_tui.engines.server.errors import malformed
from lvwb_tui.exchange import Decide, Decided, LabelDistribution, Question

_DOOR = {"open": "Open", "shut": "Shut"}
_PROBE_QUESTION = Question("door", "choice", "How is the door?", _DOOR, (), tuple(_DOOR))
PROBE = Decide("The door is open.", (_PROBE_QUESTION,), native=True)
_TRUTH = dict.fromkeys(("yes", "Yes", "True"), "true")
_TRUTH |= dict.fromkeys(("no", "No", "False"), "false")


async def decide_natively(client: Client, model: str, request: Decide) -> Decided:
    questions = {question.id: _question(question) for question in request.questions}

    def shown(question: Question) -> str:
        """Return what was sent, in place of the prompt that the server keeps to itself."""
        sent = {"state": request.state, "questions": {question.id: questions[question.id]}}
        return json.dumps(sent, indent=2, ensure_ascii=False)

    async def attempt() -> Decided:
        body = {"model": model, "state": request.state, "questions": questions}
        async with client.concurrency.slot():
            began = time.perf_counter()
            reply = await client.post(f"{client.address.api}/systemone", body)
            ms = (time.perf_counter() - began) * 1000
        client.names.check(reply)
        if (answers := member(reply, "answers", dict)) is None:
            raise malformed("has no answers")
        distributions = tuple(
            _distribution(question, shown(question), member(answers, question.id, dict))
            for question in request.questions
        )
        return Decided(distributions, count(reply.get("usage"), "input_tokens") or 0, ms)

    return await client.retrying(attempt)


def _question(question: Question) -> dict[str, Any]:
    fields = {
        "type": question.type,
        "instructions": question.instructions,
        "criteria": question.criteria,
    }
    return {name: value for name, value in fields.items() if value is not None}


def _probabilities(question: Question, answer: dict[str, Any] | None) -> tuple[float, ...]:
    """Read `probabilities`, else `noul`, else `choice`. Return () if there is no answer."""
    given = member(answer, "probabilities", dict)
    if not given and (noul := member(answer, "noul", object)) is not None:
        given = {"true": noul, "false": 1 - _probability(noul)}
    if not given and (choice := member(answer, "choice", str)) is not None:
        given = {choice: 1.0}
    probabilities = dict.fromkeys(question.labels, 0.0)
    for key, value in (given or {}).items():
        label = _TRUTH.get(key, key) if question.type == "noul" else key
        if label in probabilities:
            probabilities[label] += _probability(value)
    return tuple(probabilities.values()) if any(probabilities.values()) else ()


def _distribution(
    question: Question, prompt: str, answer: dict[str, Any] | None
) -> LabelDistribution:
    confidence, choice, kind = (member(answer, k, object) for k in ("confidence", "choice", "type"))
    is_share = isinstance(confidence, int | float) and 0 <= confidence <= 1
    proper = (
        member(answer, "noul" if question.type == "noul" else "probabilities", object) is not None
    )
    return LabelDistribution(
        prompt,
        (),
        _probabilities(question, answer),
        confidence=float(confidence) if is_share else None,
        choice=choice if choice in question.labels else "",
        improper=not (proper and kind in (None, question.type)),
    )


def _probability(value: Any) -> float:
    if not isinstance(value, int | float) or abs(value) > 1e6 or math.isnan(value):
        raise malformed("has a probability that is not a number")
    return max(float(value), 0.0)
