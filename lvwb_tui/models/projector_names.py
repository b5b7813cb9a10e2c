"""Decides from their names which of several projector files belongs to a model."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath

from lvwb_tui.errors import LvwbError
from lvwb_tui.models.gguf_header import SPLIT_NAME
from lvwb_tui.models.selection import listed, quant_in_name, without_quants

_PREFERRED = ("F16", "BF16", "F32", "Q8_0")
_FILLER = {"MMPROJ", "MODEL", "GGML", "GGUF", "UD", "I1"}  # words that name no model

Name = tuple[str, ...]


def is_projector_name(path: str) -> bool:
    name = PurePosixPath(path).name.lower()
    return "mmproj" in name and name.endswith(".gguf") and not name.startswith(".")


def pick_projector(
    model: str, models: Collection[str], projectors: Collection[str], *, one_publisher: bool
) -> str:
    """Return the model's projector, or an empty string if each is another model's.

    `models` are all that a projector could be for. With `one_publisher`, as in a repo, the only
    projector belongs to the only model whatever their names. Doubt raises.
    """
    own = _name(model)
    rivals = set(map(_name, models)) - {own}
    by_name: dict[Name, str] = {}
    for path in sorted(projectors, key=_preference):
        by_name.setdefault(_name(path), path)
    if own in by_name and (own or not rivals):
        return by_name[own]
    unclaimed = {name: path for name, path in by_name.items() if not name or name not in rivals}
    if not unclaimed:
        return ""
    if len(by_name) == 1 and not rivals:
        [(name, path)] = by_name.items()
        if one_publisher or own[: len(name)] == name:
            return path
    raise LvwbError(
        f"The names of the files do not show which projector, if any, belongs to {model}.",
        f"Name it with --mmproj. Beside the model there is: {listed(list(unclaimed.values()))}.",
    )


def _name(path: str) -> Name:
    """Return the words of a file's name that tell its model from others."""
    stem = without_quants(SPLIT_NAME.sub("", PurePosixPath(path).name))
    return tuple(word for word in re.findall(r"[^\W_]+", stem) if word not in _FILLER)


def _preference(path: str) -> tuple[int, str]:
    quant = quant_in_name(PurePosixPath(path).name)
    return _PREFERRED.index(quant) if quant in _PREFERRED else len(_PREFERRED), path
