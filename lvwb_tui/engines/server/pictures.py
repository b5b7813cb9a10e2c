"""Encodes media for a request, and tries whether pictures really reach a server's model."""

import base64
import math
import random
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

from lvwb_tui.exchange import Media
from lvwb_tui.media import store_drawing, stored_bytes

QUESTION = "What colour is this picture? Reply with one word."
COLOURS = {"red": (215, 25, 25), "green": (25, 170, 25)}
REFUSED = "the server refuses pictures for it"
IGNORED = "the server answers without looking at the picture"
_SIZE = 1120, 280  # few tiles for a model that cuts them, and within TypeSafe's limits
_LEAST_CHANGE = 0.02  # of a log-probability
_NOISE_MARGIN = 3  # times the change between two readings of one picture


def as_base64(media: Media) -> str:
    return base64.b64encode(stored_bytes(media)).decode()


def as_data_url(media: Media) -> str:
    return f"data:{media.kind}/{media.format};base64,{as_base64(media)}"


@dataclass(frozen=True)
class Look:
    """A reply to `QUESTION`."""

    answer: str
    probabilities: Mapping[str, float]  # of the first token, or of the options
    prompt_tokens: int  # 0 if the server does not count them


Ask = Callable[[tuple[Media, ...]], Awaitable[Look | None]]
"""Asks `QUESTION` about the pictures. It returns None if the server refuses."""


async def why_not_seeing(ask: Ask) -> str:
    """Return why the model does not see through this server, or "" if it does.

    A model that names both colours sees. One too weak for that must at least react to them.
    """
    red, green = _trial_pictures()
    if not ((first := await ask((red,))) and (other := await ask((green,)))):
        return REFUSED
    if (_named(first), _named(other)) == (["red"], ["green"]):
        return ""
    # The files differ in length, so the counts differ if the model is given them as text.
    if first.prompt_tokens != other.prompt_tokens:
        return IGNORED
    again, without = await ask((red,)), await ask(())
    if not (again and without) or 0 < first.prompt_tokens <= without.prompt_tokens:
        return IGNORED
    noise = max(_LEAST_CHANGE, _NOISE_MARGIN * _change(first, again))
    return "" if min(_change(first, other), _change(again, other)) > noise else IGNORED


def _trial_pictures() -> tuple[Media, Media]:
    from PIL import Image

    red, green = (Image.new("RGB", _SIZE, colour) for colour in COLOURS.values())
    green.paste(Image.frombytes("RGB", (8, 8), random.Random(0).randbytes(192)))  # a longer file
    return store_drawing(red), store_drawing(green)


def _named(look: Look) -> list[str]:
    return [colour for colour in COLOURS if colour in look.answer.lower()]


def _change(one: Look, other: Look) -> float:
    """Return the largest change of a log-probability. Disjoint lists are far apart."""
    a, b = ({k: p for k, p in look.probabilities.items() if p} for look in (one, other))
    changes = (abs(math.log(a[key]) - math.log(b[key])) for key in a.keys() & b.keys())
    return max(changes, default=math.inf if a and b else 0.0)
