"""Puts a case's pictures, sound and video into its messages."""

import msgspec
from msgspec.structs import replace

from lvwb_tui.data.attaching import RowMedia
from lvwb_tui.data.media_folder import MediaFolder, MissingMedia
from lvwb_tui.data.placeholders import with_media
from lvwb_tui.drawings.smf import FIGURES, smf_pictures
from lvwb_tui.exchange import Message
from lvwb_tui.suites.pack.capabilities import MEDIA_FILE_KEYS, takes_media
from lvwb_tui.suites.pack.cases import Case, Placed, media_under, text_of

GENERATOR = "image_generator"


def loaded(placed: Placed) -> Case:
    """Return the case with its media. Raise `UnusableMedia` if any cannot be had."""
    case, document = placed.case, placed.document
    keys = [
        key
        for key, value in case.metadata.items()
        if key != GENERATOR
        and value
        and (key in MEDIA_FILE_KEYS or media_under(key, case, document))
    ]
    generator = case.metadata.get(GENERATOR)
    if not (keys or generator or takes_media(case.required)):
        return case
    media = RowMedia(MediaFolder(placed.file.parent, placed.root))
    media.columns({key: case.metadata[key] for key in keys})
    if generator:
        if str(generator) not in FIGURES:
            raise MissingMedia(f"lvwb cannot draw {generator!r}")
        for picture in smf_pictures(str(generator)):
            media.add([picture], "image")
    written = document.written
    turns = written.get("messages") or [{"role": "user", "content": written.get("prompt") or ""}]
    messages = [
        msgspec.convert({"role": turn["role"], "content": text_of(turn["content"])}, Message)
        for turn in media.asked(turns)
    ]
    if not media.attached:
        raise MissingMedia("it requires media, but names none")
    # The content stands for the files from here on, so that renaming one keeps the case's hash.
    metadata = {key: value for key, value in case.metadata.items() if key not in keys}
    return replace(case, messages=with_media(messages, media.attached), metadata=metadata)
