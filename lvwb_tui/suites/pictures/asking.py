"""Puts the questions about one picture to a model, in each of the ways that engines allow."""

from collections.abc import Callable, Generator, Sequence

from msgspec.structs import replace

from lvwb_tui.exchange import (
    Capability,
    Decide,
    Decided,
    Failed,
    Generate,
    Generated,
    Media,
    Message,
    Question,
    Reply,
    Request,
)
from lvwb_tui.records import Prediction
from lvwb_tui.suites.base import Attempt
from lvwb_tui.suites.boxes import BOX_SCHEMA, BOX_TOKENS, box_prompt, box_text
from lvwb_tui.suites.pictures.generator import LETTERS, Choice, Location, Picture
from lvwb_tui.suites.pictures.marking import TRACK, mark
from lvwb_tui.suites.scoring import failed, with_reply

PROMPT_VERSION = 1
_INSTRUCTION = "Answer with the option's letter from the given choices directly."
_WRITTEN_TOKENS = 24
_LEAST_LABEL_MASS = 0.5  # with less, the model means to write something before its letter


def by_probabilities(picture: Picture) -> Attempt:
    """Read each first token, and let the model write where that is not a letter."""
    media, choices = picture.figure.stored(), _choices(picture)
    asks = (Question(q.id, "choice", q.text, None, _turn(q, media), LETTERS) for q in choices)
    (reply,) = yield [Decide(None, tuple(asks))]
    read = _decided(picture, reply, "logprobs")
    unread = [
        question
        for question, p in zip(choices, read, strict=True)
        if not p.error and (p.label_mass or 0) < _LEAST_LABEL_MASS
    ]
    written = (yield from _written(picture, unread, media, "logprobs")) if unread else []
    return list({p.question: p for p in (*read, *written)}.values())


def natively(picture: Picture) -> Attempt:
    asks = (
        Question(
            q.id, "choice", q.text, dict(zip(q.options, q.options, strict=True)), (), q.options
        )
        for q in _choices(picture)
    )
    media = (picture.figure.stored(),)
    (reply,) = yield [Decide("Look at the picture.", tuple(asks), native=True, media=media)]
    return _decided(picture, reply, "systemone")


def by_writing(picture: Picture, adapter: str = "sampled", *, schema: bool = False) -> Attempt:
    return _written(picture, picture.questions, picture.figure.stored(), adapter, schema=schema)


ADAPTERS: dict[str, tuple[Capability, Callable[[Picture], Attempt]]] = {
    "logprobs": ("decide", by_probabilities),
    "systemone": ("decide natively", natively),
    "sampled": ("generate", by_writing),
}
"""The adapters, in the order that `auto` tries them."""


def _choices(picture: Picture) -> list[Choice]:
    return [question for question in picture.questions if isinstance(question, Choice)]


def _turn(question: Choice | Location, media: Media) -> tuple[Message, ...]:
    if isinstance(question, Location):
        return (Message("user", box_prompt(question.text), (media,)),)
    options = (f"{letter}. {text}" for letter, text in zip(LETTERS, question.options, strict=True))
    return (Message("user", "\n".join((question.text, *options, _INSTRUCTION)), (media,)),)


def _written(
    picture: Picture,
    questions: Sequence[Choice | Location],
    media: Media,
    adapter: str,
    *,
    schema: bool = False,
) -> Generator[Sequence[Request], Sequence[Reply], list[Prediction]]:
    replies = yield [
        Generate(
            _turn(question, media),
            BOX_TOKENS if isinstance(question, Location) else _WRITTEN_TOKENS,
            json_schema=BOX_SCHEMA if schema else None,
        )
        for question in questions
    ]
    predictions = []
    for question, reply in zip(questions, replies, strict=True):
        blank = _blank(picture, question, adapter)
        if isinstance(reply, Failed):
            predictions.append(failed(blank, reply))
        else:
            assert isinstance(reply, Generated)
            predictions.append(mark(with_reply(blank, reply)))
    return predictions


def _decided(picture: Picture, reply: Reply, adapter: str) -> list[Prediction]:
    blanks = [_blank(picture, question, adapter) for question in picture.questions]
    if isinstance(reply, Failed):
        return [failed(blank, reply) for blank in blanks]
    assert isinstance(reply, Decided)
    predictions = []
    for blank, reading in zip(blanks, reply.readings, strict=True):
        options, mass = blank.item["choices"], sum(reading.labels)
        shares = zip(options, reading.labels, strict=True) if mass else ()
        read = replace(
            blank,
            probabilities={option: share / mass for option, share in shares},
            gold={option: float(option == blank.expected) for option in options},
            label_mass=mass,
            prompt=reading.prompt,
            ms=round(reply.ms, 1),
        )
        predictions.append(mark(read))
    return predictions


def _blank(picture: Picture, question: Choice | Location, adapter: str) -> Prediction:
    is_box = isinstance(question, Location)
    if isinstance(question, Location):
        expected, item = box_text(question.box), {"prompt": question.text, "box": [*question.box]}
    else:
        expected, item = question.answer, {"prompt": question.text, "choices": [*question.options]}
    return Prediction(
        track=TRACK,
        config=picture.set,
        id=picture.id,
        question=question.id,
        type="box" if is_box else "choice",
        correct=False,
        ms=0,
        expected=expected,
        item_hash=picture.content_hash,
        item=item,
        details={"adapter": adapter},
    )
