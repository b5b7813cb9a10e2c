"""Gives a model its pictures through its own processor.

In a token list, each of a picture's cells holds one negative number that names that picture, so
two pictures never share a prefix.
"""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

import torch
from PIL import Image
from transformers import (
    MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING,
    PROCESSOR_MAPPING,
    AutoProcessor,
    BatchFeature,
)

from lvwb_tui.engines.base import EngineOptions
from lvwb_tui.engines.inprocess.pictures import FILLER
from lvwb_tui.engines.transformers.loading import Loaded, failing_as
from lvwb_tui.errors import LvwbError, RequestRefused
from lvwb_tui.exchange import Media
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.media import stored_picture
from lvwb_tui.models.hashing import file_sha256

# Raise it with any change that can alter a reply to a picture, but to no text.
PICTURES_VERSION = 1


@dataclass(frozen=True)
class _Picture:
    media: Media
    cells: int


class PictureProcessor:
    def __init__(self, loaded: Loaded, image_tokens: int) -> None:
        """Load the model's processor, or raise `LvwbError` with why the model cannot see."""
        self._name = loaded.files.name
        self._device, self._dtype = loaded.device, getattr(torch, loaded.dtype)
        self._names: dict[Media, int] = {}
        self._pictures: dict[int, _Picture] = {}
        self._layouts: dict[tuple[int, int], list[int]] = {}  # by a picture's size
        config = loaded.model.config
        with failing_as("its processor for pictures cannot be loaded", "Check its files."):
            self._processor = processor = _processor_class(loaded).from_pretrained(
                loaded.files.model.folder, local_files_only=True, trust_remote_code=loaded.own_code
            )
            self._token: int = config.image_token_id
            self._placeholder = _placeholder(processor, config)
            self.limit, self._sizing = _sizing(processor, image_tokens)
        settings = list(map(file_sha256, loaded.files.model.processor_settings()))
        kind = type(processor.image_processor).__name__  # Pillow and torchvision resize differently
        self.identity = fingerprint(PICTURES_VERSION, settings, kind, self.limit, length=32)

    def tokens(self, media: Media) -> list[int]:
        """Return a picture's cells within their framing tokens, without running the model."""
        if media.kind != "image":
            raise RequestRefused("The transformers engine cannot hear sound.", "Use a server.")
        if (size := (media.width, media.height)) not in self._layouts:
            self._layouts[size] = self._process([Image.new("RGB", size)])["input_ids"][0].tolist()
        layout = self._layouts[size]
        if self._token not in layout:
            raise RequestRefused(
                f"{self._name}'s processor gives a picture no tokens.", "Use a GGUF."
            )
        name = self._names.setdefault(media, FILLER - 1 - len(self._names))
        self._pictures[name] = _Picture(media, layout.count(self._token))
        return [name if token == self._token else token for token in layout]

    def ends_in_a_picture(self, tokens: list[int]) -> bool:
        """Return whether the list was cut before a picture's last cell."""
        counts = Counter(token for token in tokens if token < 0)
        return any(count % self._pictures[name].cells for name, count in counts.items())

    def inputs(self, tokens: list[int]) -> tuple[list[int], dict[str, Any]]:
        """Return a whole sequence's tokens as the model knows them, and its other arguments."""
        names, shown = [token for token in tokens if token < 0], []
        while names:
            picture = self._pictures[names[0]]
            shown.append(stored_picture(picture.media))
            del names[: picture.cells]
        made = self._process(shown)
        del made["input_ids"], made["attention_mask"]
        for name in [name for name in made if name.endswith("token_type_ids")]:
            made[name] = torch.tensor([[int(token < 0) for token in tokens]])
        known = [self._token if token < 0 else token for token in tokens]
        return known, dict(BatchFeature(made).to(device=self._device, dtype=self._dtype))

    def _process(self, pictures: list[Image.Image]) -> dict[str, Any]:
        try:
            with failing_as(f"{self._name}'s processor cannot take a picture", "Crop or pad it."):
                made = self._processor(
                    text=[self._placeholder * len(pictures)],
                    images=[pictures],
                    return_tensors="pt",
                    add_special_tokens=False,
                    **self._sizing,
                )
        except LvwbError as error:
            raise RequestRefused(error.cause, error.next_step) from error
        return dict(made)


def load_processor(loaded: Loaded, options: EngineOptions) -> tuple[PictureProcessor | None, str]:
    """Return the model's processor, or else why the model cannot see."""
    if type(loaded.model.config) not in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
        return None, "it is not a vision model"
    if "see" not in options.needs:  # so a text run loads no processor
        return None, "it was loaded without its processor for pictures"
    try:
        return PictureProcessor(loaded, options.image_tokens), ""
    except LvwbError as error:
        return None, error.cause.rstrip(".")


def _processor_class(loaded: Loaded) -> Any:
    """Return the processor's class without its part for video, which needs torchvision."""
    whole: Any = PROCESSOR_MAPPING.get(type(loaded.model.config), None)
    if loaded.own_code or not whole or whole.get_attributes()[-1:] != ["video_processor"]:
        return AutoProcessor
    parts = whole.get_attributes()[:-1]
    return type(whole.__name__, (whole,), {"get_attributes": classmethod(lambda _: parts)})


def _placeholder(processor: Any, config: Any) -> str:
    """Return the text that the processor expands, with any framing that the template would add."""
    if getattr(config, "vision_start_token_id", None) is not None:  # Qwen-VL
        framed = config.vision_start_token_id, config.image_token_id, config.vision_end_token_id
        return "".join(processor.tokenizer.convert_ids_to_tokens(framed))
    return str(getattr(processor, "boi_token", None) or processor.image_token)


def _sizing(processor: Any, limit: int) -> tuple[int, dict[str, Any]]:
    """Return the limit on a picture's tokens and the arguments for it, or 0 if there is none."""
    images = processor.image_processor
    if tile := getattr(images, "max_image_size", None):  # Idefics3: one tile, as in llama.cpp
        limit = limit or processor.image_seq_len
        edge = max(1, math.isqrt(limit // processor.image_seq_len)) * tile["longest_edge"]
        return limit, {"size": {"longest_edge": min(edge, images.size["longest_edge"])}}
    if limit and getattr(images, "merge_size", None) and images.size.get("shortest_edge"):
        area = limit * (images.patch_size * images.merge_size) ** 2  # Qwen-VL's edges are areas
        least = min(area, images.size["shortest_edge"])
        return limit, {"size": {"shortest_edge": least, "longest_edge": area}}
    return 0, {}
