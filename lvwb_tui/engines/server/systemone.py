"""Asks a native decision model through /v1/systemone."""

import json
import math
import time
from functools import partial
from typing import Any, Literal, get_args

from lvwb_tui.engines.server import pictures
from lvwb_tui.engines.server.bodies import count, member
from lvwb_tui.engines.server.client import Client, Headers
from lvwb_tui.engines.server.errors import ServerError, malformed
from lvwb_tui.exchange import Decide, Decided, LabelDistribution, Media, Question

PictureField = Literal["images", "assets"]  # llama-server's form, and TypeSafe's

_DOOR = {"open": "Open", "shut": "Shut"}
_PROBE_QUESTION = Question("door", "choice", "How is the door?", _DOOR, (), tuple(_DOOR))
PROBE = Decide("The door is open.", (_PROBE_QUESTION,), native=True)
_CLEAR_LEAD = 0.6
_TRUTH = dict.fromkeys(("yes", "Yes", "True"), "true")
_TRUTH |= dict.fromkeys(("no", "No", "False"), "false")


async def find_picture_field(client: Client, model: str) -> tuple[PictureField, str]:
    """Return the first field whose pictures reach the model, or else why none does."""
    colours = {colour: colour.capitalize() for colour in pictures.COLOURS}
    question = Question("colour", "choice", pictures.QUESTION, colours, (), tuple(colours))

    async def ask(field: PictureField, media: tuple[Media, ...]) -> pictures.Look | None:
        request = Decide(PROBE.state, (question,), native=True, media=media)
        try:
            reply = await decide_natively(client, model, request, field)
        except ServerError as error:
            if not error.is_refusal:
                raise
            await decide_natively(client, model, PROBE)  # an outage is no missing capability
            return None
        shares = dict(zip(colours, reply.readings[0].labels, strict=False))
        # A narrow lead could be the noise of a server that ignores the picture.
        answer = " ".join(colour for colour, share in shares.items() if share > _CLEAR_LEAD)
        return pictures.Look(answer, shares, reply.prompt_tokens)

    for field in get_args(PictureField):
        if not (reason := await pictures.why_not_seeing(partial(ask, field))):
            break
    return field, reason


def _with_pictures(request: Decide, field: PictureField) -> tuple[dict[str, Any], Headers]:
    """Return the body's fields for the state and the pictures, and the headers that they need."""
    if not request.media:
        return {"state": request.state}, ()
    if field == "images":
        return {"state": request.state, field: list(map(pictures.as_data_url, request.media))}, ()
    assets = {
        f"image_{n}": {
            "type": "image",
            "format": one.format,
            "data_base64": pictures.as_base64(one),
        }
        for n, one in enumerate(request.media, 1)
    }
    state = request.state  # a picture is shown where its name stands, as in S1MB's states
    if not (isinstance(state, dict) and state.get("images") == list(assets)):
        state = {"images": list(assets), "state": state}
    return {"state": state, field: assets}, (("TypeSafe-Danger-Zone-Images", "true"),)


async def decide_natively(
    client: Client, model: str, request: Decide, field: PictureField = "images"
) -> Decided:
    questions = {question.id: _question(question) for question in request.questions}

    def shown(question: Question) -> str:
        """Return what was sent, in place of the prompt that the server keeps to itself."""
        sent = {"state": request.state, "questions": {question.id: questions[question.id]}}
        return json.dumps(sent, indent=2, ensure_ascii=False)

    async def attempt() -> Decided:
        given, headers = _with_pictures(request, field)
        body = {"model": model, **given, "questions": questions}
        async with client.concurrency.slot():
            began = time.perf_counter()
            reply = await client.post(f"{client.address.api}/systemone", body, headers=headers)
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
