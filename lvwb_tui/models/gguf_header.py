"""Reads a GGUF's header without loading it, and refuses files that cannot be run."""

import math
import os
import re
import struct
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

from lvwb_tui.errors import LvwbError

SPLIT_NAME = re.compile(r"-(\d{5})-of-(\d{5})(?=\.gguf$)", re.IGNORECASE)

_SCALARS = dict(zip((0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12), "BbHhIif?Qqd", strict=True))
_STRING, _ARRAY = 8, 9
_LONGEST_KEPT_ARRAY = 256
_LENGTH = struct.Struct("<Q")
_DRAFT_ARCHITECTURES = ("dflash", "eagle3", "gemma4-assistant")
_DOWNLOAD_AGAIN = "Delete it and download it again."


@dataclass(frozen=True, kw_only=True)
class GgufHeader:
    metadata: dict[str, Any]  # scalars, strings and short arrays
    params: int
    vocab_size: int
    expected_size: int  # of this one file, in bytes
    last_matrix: range  # where in the file the last two-dimensional tensor lies

    @property
    def architecture(self) -> str:
        return str(self.metadata.get("general.architecture", ""))

    @property
    def quant(self) -> str:
        """The file type's name, such as Q4_K_M; empty when it is absent or unknown."""
        from gguf.constants import LlamaFileType

        try:
            name = LlamaFileType(self.metadata["general.file_type"]).name
        except (KeyError, ValueError):
            return ""
        return "" if name == "GUESSED" else name.split("_", 1)[1].removesuffix("_MOE")

    @property
    def chat_template(self) -> str:
        return str(self.metadata.get("tokenizer.chat_template", ""))

    @property
    def context_length(self) -> int:
        return self._count(f"{self.architecture}.context_length", 0)

    @property
    def layers(self) -> int:
        return self._count(f"{self.architecture}.block_count", 0)

    @property
    def width(self) -> int:
        return self._count(f"{self.architecture}.embedding_length", 0)

    @property
    def is_projector(self) -> bool:
        return self.architecture == "clip" or self.metadata.get("general.type") == "mmproj"

    @property
    def projected_width(self) -> int:
        """The width of the language model that a projector is for; 0 if it does not say."""
        # In files from before the type "mmproj", this key held a width inside the encoder.
        if self.metadata.get("general.type") != "mmproj":
            return 0
        audio = self._count("clip.audio.projection_dim", 0)
        return self._count("clip.vision.projection_dim", audio)

    @property
    def split_count(self) -> int:
        return self._count("split.count", 1)

    def _count(self, key: str, default: int) -> int:
        value = self.metadata.get(key)
        return value if isinstance(value, int) and value > 0 else default


def read_header(path: Path) -> GgufHeader:
    """Read the header of one file, without looking at the weights."""
    try:
        with path.open("rb") as file:
            _check_magic(path, file.read(512))
            return _parse(_Cursor(file, start=4))
    except FileNotFoundError:
        raise LvwbError(f"There is no model file at {path}.", "Check the path.") from None
    except OSError as error:
        raise LvwbError(
            f"{path} cannot be read ({error.strerror}).", "Name a .gguf file that you may read."
        ) from error
    except EOFError:
        raise LvwbError(f"{path} is cut off inside its header.", _DOWNLOAD_AGAIN) from None
    except (ValueError, RecursionError) as error:
        raise LvwbError(f"{path} has a damaged GGUF header ({error}).", _DOWNLOAD_AGAIN) from None


def check_gguf(path: Path) -> GgufHeader:
    """Check that a GGUF is a whole language model, and return its header.

    Its `params` are counted over all the parts.
    """
    parts = gguf_parts(path)
    headers = [read_header(part) for part in parts]
    first = headers[0]
    _check_kind(parts[0], first)
    if first.split_count != len(parts):
        raise LvwbError(
            f"{path} is one of {first.split_count} parts, and the others cannot be found.",
            "Keep the parts in one folder, under their names ending in -00001-of-0000N.gguf.",
        )
    params = sum(header.params for header in headers)
    if not params:
        raise LvwbError(f"{path} holds no weights.", "Choose the GGUF file of a whole model.")
    for part, header in zip(parts, headers, strict=True):
        _check_weights(part, header)
    return replace(first, params=params)


def check_projector(path: Path, width: int = 0) -> GgufHeader:
    """Check that a GGUF is a whole projector, for a model of this width if one is given."""
    header = read_header(path)
    if not header.is_projector:
        raise LvwbError(
            f"{path} is not a projector.",
            "Give --mmproj the second GGUF that came with the model; its name usually has mmproj.",
        )
    _check_weights(path, header)
    if width and header.projected_width not in (0, width):
        raise LvwbError(
            f"{path} is the projector of a model of width {header.projected_width}, "
            f"and this model's width is {width}.",
            "Give --mmproj the projector that came with this model.",
        )
    return header


def is_companion(header: GgufHeader) -> bool:
    """Return whether this file only accompanies a model, as a projector, adapter or draft does."""
    try:
        _check_kind(Path(), header)
    except LvwbError:
        return True
    return False


def part_names(name: str) -> list[str]:
    """Return the names of all parts of a split file, given any one; otherwise just the name."""
    match = SPLIT_NAME.search(name)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        return [name]
    before, after = name[: match.start()], name[match.end() :]
    return [f"{before}-{n:05}-of-{match[2]}{after}" for n in range(1, int(match[2]) + 1)]


def gguf_parts(path: Path) -> list[Path]:
    """Return every part of a model in order, whichever part was given."""
    parts = [path.parent / name for name in part_names(path.name)]
    try:
        missing = [part for part in parts if not part.is_file()]
    except OSError:  # reading it will say why
        return [path]
    if missing and path.is_file():
        raise LvwbError(
            f"This model comes in {len(parts)} parts, and {missing[0]} is missing.",
            "Download every part into the same folder.",
        )
    return [path] if missing else parts


def _check_magic(path: Path, start: bytes) -> None:
    if start.startswith(b"GGUF"):
        return
    text = start.removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    if not start:
        raise LvwbError(f"{path} is empty.", _DOWNLOAD_AGAIN)
    if b"GGUF".startswith(start):
        raise EOFError
    if text.startswith(b"<"):
        raise LvwbError(
            f"{path} is a web page, not a model.",
            "Download the file itself, or give lvwb the model's Hub link.",
        )
    if text.startswith(b"version https://git-lfs"):
        raise LvwbError(
            f"{path} is a Git LFS pointer, not the weights.", "Run `git lfs pull` in its folder."
        )
    if not any(start):
        raise _unfinished(path)
    raise LvwbError(f"{path} is not a GGUF file.", "Choose a .gguf file or a safetensors folder.")


def _check_kind(path: Path, header: GgufHeader) -> None:
    if header.architecture in _DRAFT_ARCHITECTURES:
        raise LvwbError(
            f"{path} is a draft model, which speeds up another model and cannot run alone.",
            "Choose the model that it was made for.",
        )
    kind = header.metadata.get("general.type", "model")
    if header.is_projector:
        raise LvwbError(
            f"{path} is a vision projector, not a language model.",
            "Choose the model that it came with, whose name has no mmproj in it.",
        )
    if kind == "adapter" or "adapter.type" in header.metadata:
        raise LvwbError(
            f"{path} is a LoRA adapter, not a whole model.",
            "Merge it into its base model and run the result.",
        )
    if kind == "imatrix" or not header.architecture:
        raise LvwbError(
            f"{path} names no model architecture.", "Choose the GGUF file of a language model."
        )


def _check_weights(path: Path, header: GgufHeader) -> None:
    size = path.stat().st_size
    if header.params and size < header.expected_size:
        raise LvwbError(
            f"{path} is cut off: it has {size:,} of its {header.expected_size:,} bytes.",
            "Let the download finish, or download it again.",
        )
    if header.last_matrix and _ends_in_zeros(path, header):
        raise _unfinished(path)


def _ends_in_zeros(path: Path, header: GgufHeader) -> bool:
    # Such a file loads and answers nonsense. A padded vocabulary or a bias can be zero in a
    # sound file, but not the last tenth of a matrix and everything after it.
    start = header.last_matrix.stop - max(len(header.last_matrix) // 10, 1)
    with path.open("rb") as file:
        file.seek(start)
        while block := file.read(1 << 16):
            if block.count(0) != len(block):
                return False
    return True


def _unfinished(path: Path) -> LvwbError:
    return LvwbError(
        f"{path} has zeros where its contents should be, as an unfinished download does.",
        "Let the download finish, or download it again.",
    )


class _Cursor:
    """A little-endian reader that raises EOFError for a length beyond the file's end."""

    def __init__(self, file: BinaryIO, start: int) -> None:
        self.file = file
        self.size = os.fstat(file.fileno()).st_size
        self.position = start

    def skip(self, count: int) -> None:
        self.position += count
        if self.position > self.size:
            raise EOFError

    def take(self, count: int) -> bytes:
        self.skip(count)
        self.file.seek(self.position - count)
        return self.file.read(count)

    def number(self, code: str) -> Any:
        return struct.unpack(f"<{code}", self.take(struct.calcsize(f"<{code}")))[0]

    def string(self) -> str:
        return self.take(self.number("Q")).decode("utf-8", errors="replace")

    def value(self, kind: int) -> Any:
        if kind == _STRING:
            return self.string()
        if kind == _ARRAY:
            return self.array()[0]
        if kind not in _SCALARS:
            raise ValueError(f"unknown value type {kind}")
        return self.number(_SCALARS[kind])

    def array(self) -> tuple[list[Any] | None, int]:
        """Read an array, and return its items (None if it is long) and how many there are."""
        kind, count = self.number("I"), self.number("Q")
        if count <= _LONGEST_KEPT_ARRAY:
            return [self.value(kind) for _ in range(count)], count
        if kind == _STRING:
            self._skip_strings(count)
        elif kind in _SCALARS:
            self.skip(count * struct.calcsize(f"<{_SCALARS[kind]}"))
        else:
            raise ValueError(f"unknown array type {kind}")
        return None, count

    def _skip_strings(self, count: int) -> None:
        # A vocabulary and its merges are most of the reading time, hence blocks and local names.
        length_at = _LENGTH.unpack_from
        while count:
            self.file.seek(self.position)
            block = self.file.read(1 << 20)
            offset, last = 0, len(block) - 8
            if last < 0:
                raise EOFError
            while count and offset <= last:
                offset += 8 + length_at(block, offset)[0]
                count -= 1
            self.skip(offset)


def _parse(cursor: _Cursor) -> GgufHeader:
    version = cursor.number("I")
    if version not in (2, 3):
        raise ValueError(f"version {version} is not supported")
    tensor_count, key_count = cursor.number("Q"), cursor.number("Q")
    metadata: dict[str, Any] = {}
    lengths: dict[str, int] = {}
    for _ in range(key_count):
        key, kind = cursor.string(), cursor.number("I")
        if not key:
            raise ValueError("a key is blank")
        if kind == _ARRAY:
            value, lengths[key] = cursor.array()
        else:
            value = cursor.value(kind)
        if value is not None:
            metadata[key] = value
    tensors = [_read_tensor(cursor) for _ in range(tensor_count)]
    alignment = metadata.get("general.alignment", 32)
    if not isinstance(alignment, int) or alignment < 1:
        raise ValueError(f"alignment {alignment}")
    data = cursor.position + -cursor.position % alignment
    matrices = [span for shape, span in tensors if len(shape) > 1]
    last = max(matrices, key=lambda span: span.stop, default=range(0))
    return GgufHeader(
        metadata=metadata,
        params=sum(math.prod(shape) for shape, _ in tensors),
        vocab_size=lengths.get("tokenizer.ggml.tokens", 0),
        expected_size=data + max((span.stop for _, span in tensors), default=0),
        last_matrix=range(data + last.start, data + last.stop),
    )


def _read_tensor(cursor: _Cursor) -> tuple[list[int], range]:
    """Read a tensor's shape and its range in the data, which is empty for an unknown type."""
    from gguf.constants import GGML_QUANT_SIZES

    name, dimensions = cursor.string(), cursor.number("I")
    if not name or dimensions > 8:
        raise ValueError("a tensor has no name or no valid shape")
    shape = [cursor.number("Q") for _ in range(dimensions)]
    block_items, block_bytes = GGML_QUANT_SIZES.get(cursor.number("I"), (1, 0))
    offset = cursor.number("Q")
    return shape, range(offset, offset + math.prod(shape) // block_items * block_bytes)
