"""Puts media into messages, where their text has a placeholder such as `<image 1>`."""

import re
from collections.abc import Mapping, Sequence

import msgspec
from msgspec.structs import replace

from lvwb_scorer.items import Item
from lvwb_tui.exchange import Media, Message

Attached = Mapping[str, tuple[Media, ...]]
"""A row's media by placeholder. A video is several pictures."""

ATTACHED = "attached_media"  # the key in an item's `meta`
_PLACEHOLDER = re.compile(r"(<(?:image|audio|video) \d+>)")


def attached_to(item: Item) -> Attached:
    if ATTACHED not in item.meta:
        return {}
    return msgspec.convert(item.meta[ATTACHED], dict[str, tuple[Media, ...]])


def all_media(attached: Attached) -> list[Media]:
    return [one for media in attached.values() for one in media]


def unplaced(attached: Attached, *texts: str) -> list[str]:
    return [name for name in attached if not any(name in text for text in texts)]


def with_media(messages: Sequence[Message], attached: Attached) -> tuple[Message, ...]:
    """Replace each placeholder with its media. Media without one open the first user message."""
    if not attached:
        return tuple(messages)
    opening = "".join(unplaced(attached, *(message.content for message in messages)))
    first = next((at for at, message in enumerate(messages) if message.role == "user"), 0)
    return tuple(
        replace(
            filled(opening + message.content if at == first else message.content, attached),
            role=message.role,
        )
        for at, message in enumerate(messages)
    )


def filled(text: str, attached: Attached) -> Message:
    """Return a user message with media in place of the text's placeholders."""
    pieces = _PLACEHOLDER.split(text)
    return joined(*(Message("user", "", attached[p]) if p in attached else p for p in pieces))


def joined(*pieces: str | Message) -> Message:
    """Return one user message that holds the pieces' text and media in order."""
    text, media = "", list[Media]()
    for piece in pieces:
        if isinstance(piece, Message):
            media += [replace(one, at=one.at + len(text)) for one in piece.media]
        text += piece if isinstance(piece, str) else piece.content
    return Message("user", text, tuple(media))


def described(message: Message) -> dict[str, str]:
    """Return a message's role and content for a report, with its media in words."""
    words = (
        part
        if isinstance(part, str)
        else f"[picture {part.width} x {part.height}]"
        if part.kind == "image"
        else f"[{part.format} sound]"
        for part in message.parts()
    )
    return {"role": message.role, "content": "".join(words)}
