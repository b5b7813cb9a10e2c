"""Finds the tensors in a safetensors file without reading them.

The `safetensors` package cannot hand BF16 to numpy, and the header is only a length and JSON.
"""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from lvwb_tui.errors import LvwbError
from lvwb_tui.models.convert.quants import FLOAT_BYTES
from lvwb_tui.models.convert.refusals import LFS_SIGNATURE, damaged, lfs_pointer, unreadable

_LENGTH_BYTES = 8
_MAX_HEADER_BYTES = 100_000_000  # the format's own limit
# torch.compile adds "_orig_mod." wherever it was applied, and DistributedDataParallel "module.".
_WRAPPERS = re.compile(r"^(?:module\.|_orig_mod\.)+|(?<=\.)_orig_mod\.")


@dataclass(frozen=True, kw_only=True)
class StoredTensor:
    name: str
    path: Path
    offset: int
    dtype: str
    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class _Entry(msgspec.Struct):
    dtype: str
    shape: tuple[int, ...]
    data_offsets: tuple[int, int]


def read_index(path: Path, zero_norms: bool = False) -> list[StoredTensor]:
    """Check a file and list its tensors. With `zero_norms`, a vector may be all zeros."""
    header, data_bytes = _read_header(path)
    try:
        fields = msgspec.json.decode(header, type=dict[str, object])
        fields.pop("__metadata__", None)
        entries = msgspec.convert(fields, dict[str, _Entry])
    except (msgspec.MsgspecError, UnicodeDecodeError) as error:
        raise damaged(path, f"has a damaged header ({error})") from error

    tensors = []
    previous_end = 0
    for name, entry in sorted(entries.items(), key=lambda item: item[1].data_offsets):
        start, end = entry.data_offsets
        if end > data_bytes:
            raise damaged(path, f"is truncated: it ends before {name} does")
        item_bytes = FLOAT_BYTES.get(entry.dtype)
        wrong_length = item_bytes and end - start != math.prod(entry.shape) * item_bytes
        if start < previous_end or wrong_length:
            raise damaged(path, f"has a damaged header (the offsets of {name} are wrong)")
        previous_end = end
        offset = _LENGTH_BYTES + len(header) + start
        tensors.append(
            StoredTensor(name=name, path=path, offset=offset, dtype=entry.dtype, shape=entry.shape)
        )
    # Some families' norms add one to their weights, so zeros are sound there.
    _check_written_to_the_end([t for t in tensors if len(t.shape) > 1 or not zero_norms])
    return tensors


def by_plain_name(tensors: Iterable[StoredTensor]) -> dict[str, StoredTensor]:
    """Key tensors by the names that they had before PyTorch wrapped the model for training."""
    named: dict[str, StoredTensor] = {}
    for tensor in tensors:
        name = _WRAPPERS.sub("", tensor.name)
        if other := named.get(name):
            places = (
                f"in both {other.path.name} and {tensor.path.name}"
                if other.path != tensor.path
                else f"stored as both {other.name} and {tensor.name}"
            )
            raise LvwbError(
                f"{name} is {places}.",
                f"Keep only one copy of the weights in {tensor.path.parent}.",
            )
        named[name] = tensor
    return named


def _check_written_to_the_end(tensors: list[StoredTensor]) -> None:
    """Refuse a file that ends in zeros, as a preallocated download does if it is stopped."""
    # A bias, or the padding of a vocabulary, can be zero in a sound file.
    weights = [t for t in tensors if t.dtype in FLOAT_BYTES and t.name.endswith(".weight")]
    if not weights or ".lora_" in weights[-1].name:
        return
    last = weights[-1]
    try:
        with last.path.open("rb") as file:
            file.seek(last.offset + last.size * FLOAT_BYTES[last.dtype] * 9 // 10)
            while block := file.read(1 << 16):
                if block.count(0) < len(block):
                    return
    except OSError as error:
        raise unreadable(last.path, error) from error
    raise damaged(last.path, "ends in zeros, as an unfinished download does")


def _read_header(path: Path) -> tuple[bytes, int]:
    """Return the JSON header and the number of bytes that follow it."""
    try:
        size = path.stat().st_size
        with path.open("rb") as file:
            start = file.read(len(LFS_SIGNATURE))
            if start == LFS_SIGNATURE:
                raise lfs_pointer(path)
            length = int.from_bytes(start[:_LENGTH_BYTES], "little")
            if size > _LENGTH_BYTES and not 0 < length <= _MAX_HEADER_BYTES:
                raise damaged(path, "is not a safetensors file")
            if size <= _LENGTH_BYTES or size < _LENGTH_BYTES + length:
                raise damaged(path, "is truncated: it ends inside its header")
            file.seek(_LENGTH_BYTES)
            return file.read(length), size - _LENGTH_BYTES - length
    except OSError as error:
        raise unreadable(path, error) from error
