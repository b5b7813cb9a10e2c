"""A vision model's projector: counts a picture's tokens, and encodes each picture once."""

import math
import time
from collections import OrderedDict
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from lvwb_tui.engines.base import EngineOptions, Setting
from lvwb_tui.engines.inprocess.pictures import FILLER
from lvwb_tui.engines.llama import idefics3
from lvwb_tui.engines.llama.native import NativeLog, StopFlag
from lvwb_tui.engines.llama.weights import Weights
from lvwb_tui.errors import Cancelled, LvwbError, RequestRefused
from lvwb_tui.exchange import Media
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.media import MOST_PIXELS, path_of, stored_picture
from lvwb_tui.models.gguf_header import read_header
from lvwb_tui.models.hashing import file_sha256
from lvwb_tui.progress import Progress

if TYPE_CHECKING:
    from lvwb_tui.engines.llama.mtmd import Chunks, Mtmd, Rows

# Raise it with any change that can alter a reply to a picture, but to no text.
PICTURES_VERSION = 2
KEPT_BYTES = 128 * 2**20  # of encoded pictures
MAX_IMAGE_TOKENS = 65_536
# mtmd counts a thinner picture, but may then cut it into hundreds of tiles or resize it to nothing.
MAX_ASPECT_RATIO = 200
NO_PROJECTOR = "it has no projector to see pictures with (give a vision model's with --mmproj)"


@dataclass(frozen=True)
class _Tile:
    media: Media
    number: int


class Projector:
    """It reads only the file's header until the first picture, so a text run loads nothing."""

    def __init__(
        self,
        weights: Weights,
        options: EngineOptions,
        *,
        threads: int,
        stop: StopFlag,
        log: NativeLog,
        progress: Progress,
    ) -> None:
        if not 0 <= options.image_tokens <= MAX_IMAGE_TOKENS:
            raise LvwbError(
                f"--image-tokens is {options.image_tokens:,}.",
                f"Give a number from 1 to {MAX_IMAGE_TOKENS:,}, or leave it out.",
            )
        self._weights, self._threads, self._stop, self._log = weights, threads, stop, log
        self._path = path = Path(options.mmproj)
        header = read_header(path)
        if path.stat().st_size < header.expected_size:  # mtmd may load it, with weights missing
            raise LvwbError(f"{path} is cut off.", "Download or convert the projector again.")
        facts = header.metadata
        sees = facts.get("clip.has_vision_encoder")
        self.why_blind = "" if sees else f"{path.name} (--mmproj) has no vision encoder"
        self._idefics3 = facts.get("clip.projector_type") == "idefics3"
        self._side: int = facts.get("clip.vision.image_size", 0)  # of a tile, in pixels
        # By its own limit Idefics3 enlarges every picture to as many as 17 encoder passes.
        self._limit = options.image_tokens or (_tokens_of_a_tile(facts) if self._idefics3 else 0)
        self.identity = fingerprint(
            PICTURES_VERSION, file_sha256(path, progress), self._limit, length=32
        )
        self.least_batch = 0  # a non-causal tile must be evaluated in one batch
        self._mtmd: Mtmd | None = None
        self._layouts: dict[tuple[int, int], Chunks] = {}  # placeholders, by a picture's size
        self._first_tiles: dict[Media, int] = {}
        self._tiles: list[_Tile] = []
        self._encoded: OrderedDict[Media, list[Rows]] = OrderedDict()  # the last used comes last
        self._passes, self._seconds = 0, 0.0

    def tokens(self, media: Media) -> list[int]:
        """Return a picture's tokens, as `inprocess.pictures` describes them, and encode nothing."""
        layout = self._layout(media)
        if media not in self._first_tiles:
            if not path_of(media).is_file():
                raise RequestRefused(f"The picture {path_of(media)} is gone.", "Run it again.")
            self._first_tiles[media] = len(self._tiles)
            self._tiles += [_Tile(media, number) for number in range(len(layout.tiles))]
        tokens: list[int] = []
        name = FILLER - self._first_tiles[media]
        for part in layout.parts:
            if isinstance(part, list):
                tokens += part
            else:
                name -= 1
                tokens += [*[FILLER] * (part.cells - 1), name]
        return tokens

    def decode(self, token: int, context: int, sequence: int, position: int) -> int:
        """Evaluate the tile that a token names, and return the position that follows it."""
        tile = self._tiles[FILLER - 1 - token]
        chunk = self._layout(tile.media).tiles[tile.number]
        rows = self._rows(tile.media)[tile.number]
        return self._loaded().decode(chunk, rows, context, sequence, position)

    def encode(self, tokens: list[int]) -> None:
        """Encode the pictures of these tokens now, unless they are kept already."""
        for token in tokens:
            if token < FILLER:
                self._rows(self._tiles[FILLER - 1 - token].media)

    def settings(self) -> dict[str, Setting]:
        if not self._mtmd:
            return {}
        return {
            "image_tokens": self._limit or "the model's own",
            "encoder_passes": self._passes,
            "encode_seconds": round(self._seconds, 2),
        }

    def close(self) -> None:
        while self._layouts:
            self._layouts.popitem()[1].close()
        self._encoded.clear()
        mtmd, self._mtmd = self._mtmd, None
        if mtmd:
            mtmd.close()

    def _loaded(self) -> "Mtmd":
        if not self._mtmd:
            from lvwb_tui.engines.llama.mtmd import Mtmd

            self._mtmd = Mtmd(
                self._path, self._weights, self._limit, self._threads, self._stop, self._log
            )
        return self._mtmd

    def _layout(self, media: Media) -> "Chunks":
        if media.kind != "image":
            raise RequestRefused("The llama.cpp engine cannot hear sound.", "Use a server.")
        size = media.width, media.height
        if min(size) < 1 or media.width * media.height > MOST_PIXELS:
            raise RequestRefused(
                f"A picture cannot be {media.width} x {media.height} pixels.", "Check the picture."
            )
        if max(size) > MAX_ASPECT_RATIO * min(size):
            raise RequestRefused(
                f"A picture of {media.width} x {media.height} pixels is more than "
                f"{MAX_ASPECT_RATIO} times as long as it is wide.",
                "Crop or pad the picture.",
            )
        if size not in self._layouts:
            self._layouts[size] = layout = self._loaded().chunks(size, None)
            whole = (tile.cells for tile in layout.tiles if tile.non_causal)
            self.least_batch = max([self.least_batch, *whole])
        return self._layouts[size]

    def _rows(self, media: Media) -> list["Rows"]:
        encoded = self._encoded
        if media not in encoded:
            encoded[media] = self._encode(media)
            held = sum(rows.nbytes for tiles in encoded.values() for rows in tiles)
            while held > KEPT_BYTES and len(encoded) > 1:
                held -= sum(rows.nbytes for rows in encoded.popitem(last=False)[1])
        encoded.move_to_end(media)
        return encoded[media]

    def _encode(self, media: Media) -> list["Rows"]:
        began, layout = time.perf_counter(), self._layout(media)
        picture = stored_picture(media)
        if picture.size != (media.width, media.height):
            raise LvwbError(
                f"The picture {path_of(media)} does not have the {media.width} x {media.height} "
                "pixels that its tokens were counted for.",
                "Delete that file and run again.",
            )
        if self._idefics3 and len(layout.tiles) > 1:
            encoded = self._encode_idefics3(picture, layout)
        else:
            encoded = self._encode_tiles(picture, len(layout.tiles))
        self._seconds += time.perf_counter() - began
        if not all(np.isfinite(rows).all() for rows in encoded):
            raise LvwbError(
                f"The output of {self._path} is not a number (NaN).",
                "Download or convert the projector again.",
            )
        return encoded

    def _encode_idefics3(self, picture: Image.Image, layout: "Chunks") -> list["Rows"]:
        """Encode the model's own processor's pixels, in the grid that mtmd chose."""
        # The framing before a tile starts with a newline only where a row has ended.
        first, *later = (part[0] for part in layout.parts[:-1] if isinstance(part, list))
        rows = sum(token != first for token in later)
        tiles = idefics3.cut(picture, (len(layout.tiles) - 1) // rows, rows, self._side)
        # mtmd scales every square to one size, so it cuts a square of that size without resizing.
        with closing(self._loaded().chunks((self._side, self._side), None)) as square:
            places = len(square.tiles) - 1
        twice = len(tiles) == 2  # a picture's only tile is also its view of the whole
        distinct, encoded = tiles[:1] if twice else tiles, []
        for start in range(0, len(distinct), places):
            some = distinct[start : start + places]
            encoded += self._encode_tiles(idefics3.mosaic(some, math.isqrt(places)), len(some))
        return encoded * 2 if twice else encoded

    def _encode_tiles(self, picture: Image.Image, count: int) -> list["Rows"]:
        """Encode the first `count` of the tiles that mtmd cuts the picture into."""
        mtmd, encoded = self._loaded(), []
        with closing(mtmd.chunks(picture.size, picture.tobytes())) as chunks:
            for tile in chunks.tiles[:count]:
                if self._stop.is_set():  # the encoder itself cannot be stopped
                    raise Cancelled
                encoded.append(mtmd.encode(tile))
                self._passes += 1
        return encoded


def _tokens_of_a_tile(facts: dict[str, Any]) -> int:
    keys = "image_size", "patch_size", "projector.scale_factor"
    side, patch, scale = (facts.get(f"clip.vision.{key}") for key in keys)
    if isinstance(side, int) and isinstance(patch, int) and isinstance(scale, int):
        return (side // max(1, patch * scale)) ** 2
    return 0
