"""Finds a target's weights on this disk, downloading them first where that is needed."""

import contextlib
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from lvwb_tui import hub
from lvwb_tui.errors import LvwbError
from lvwb_tui.hub import Listing, Repo, download, file_size
from lvwb_tui.models.folders import (
    blob_name,
    check_complete,
    file_sizes,
    folder_name,
    read_settings,
)
from lvwb_tui.models.gguf_header import SPLIT_NAME, is_companion, part_names, read_header
from lvwb_tui.models.mlx import check_not_mlx_quantised
from lvwb_tui.models.presets import model_presets
from lvwb_tui.models.reference import Target, did_you_mean, nearby_paths
from lvwb_tui.models.selection import (
    TO_RUN_THE_GGUF,
    UNQUANTISED,
    GgufOption,
    Safetensors,
    gguf_options,
    is_model_gguf,
    pick_quant,
    preference,
    quant_in_name,
    select,
)
from lvwb_tui.progress import Progress

Fetch = Callable[[Listing, Safetensors, Target, Progress], None]
"""Downloads what one way of running safetensors needs, or refuses them."""


@dataclass(frozen=True, kw_only=True)
class Weights:
    path: Path  # a GGUF's first part, or the folder of safetensors
    is_safetensors: bool
    is_adapter: bool = False
    name: str
    file: str
    quant: str = ""  # as the file's name gives it
    size_bytes: int
    commit: str = ""


def locate(target: Target, progress: Progress, fetch: Fetch | None = None) -> Weights:
    """Return a target's weights, downloading what is missing.

    Without `fetch`, safetensors are downloaded for conversion.
    """
    if target.path:
        return _local(target, target.path)
    cached = locate_offline(target)
    # A commit never changes, but the choice among its files needs the full list of them.
    if (
        cached
        and not fetch
        and cached.commit == target.revision
        and (target.file or target.format == "safetensors")
    ):
        return cached
    try:
        listing = hub.listing_or_cached(hub_repo(target), cached, progress)
    except hub.HubRefused as error:
        raise _with_near_names(error, target.repo) from None
    if isinstance(listing, Weights):
        return listing
    picked = select(listing.sizes, target)
    if isinstance(picked, GgufOption):
        if target.file and picked.quant:
            check_requantisable(picked.file, picked.quant, target.quant)
        download(listing, picked.parts, progress)
    else:
        (fetch or _fetch_for_conversion)(listing, picked, target, progress)
    _keep_unchanged_quants(listing, progress)
    hub.remember_commit(listing)
    return _from_snapshot(listing, picked)


def locate_offline(target: Target) -> Weights | None:
    """Return a target's weights, or None if they are not wholly cached. A faulty path raises."""
    if target.path:
        return _local(target, target.path)
    if not (listing := hub.cached_listing(hub_repo(target))):
        return None
    try:
        picked = select(listing.sizes, target)
        if isinstance(picked, Safetensors):
            check_complete(listing.snapshot / picked.folder, picked.is_adapter)
    except LvwbError:
        return None
    return _from_snapshot(listing, picked)


def check_requantisable(file: str, has: str, wanted: str) -> None:
    """Refuse a quant that cannot be made from a GGUF of the type `has`."""
    if not wanted or (has and has == quant_in_name(wanted)):
        return
    if has not in UNQUANTISED:
        raise LvwbError(
            f"{file} is {has or 'of an unknown type'}, so it cannot be run as {wanted}.",
            "Drop --quant, or give an F16 or BF16 file to quantise.",
        )
    from lvwb_tui.models.convert import check_quant

    check_quant(wanted)


def hub_repo(target: Target) -> Repo:
    return Repo(target.repo, revision=target.revision or "main")


def _with_near_names(error: LvwbError, name: str) -> LvwbError:
    """Offer the presets, cached models and paths that a refused name may be a slip for."""
    known = {preset.repo for preset in model_presets()} | {repo.id for repo in hub.cached_models()}
    question = did_you_mean(name, [*known, *nearby_paths(name)], cutoff=0.92)
    if name in known or not question:
        return error
    return LvwbError(error.cause, f"{question} If it is private, {hub.LOG_IN}.")


def _keep_unchanged_quants(listing: Listing, progress: Progress) -> None:
    """Link GGUFs fetched at an earlier commit into this snapshot, so that they run offline."""
    blobs = listing.repo.folder / "blobs"
    held = [
        path
        for path, blob in listing.blobs.items()
        if path.endswith(".gguf") and file_size(blobs / blob) == listing.sizes[path]
    ]
    with contextlib.suppress(LvwbError):
        download(listing, held, progress)


def _fetch_for_conversion(
    listing: Listing, picked: Safetensors, target: Target, progress: Progress
) -> None:
    from lvwb_tui.models.convert import check_convertible, check_quant
    from lvwb_tui.models.convert.refusals import is_an_adapter, no_tokenizer_json

    check_quant(target.quant or "F16")
    if picked.is_adapter:
        raise is_an_adapter()
    config = picked.folder + "config.json"
    download(listing, [config], progress)
    settings = read_settings(listing.snapshot / config)
    check_not_mlx_quantised(settings, target.repo)
    check_convertible(settings)
    if picked.folder + "tokenizer.json" not in picked.settings:
        raise no_tokenizer_json(target.repo)
    # The weights come last, so that a snapshot which has them has everything.
    download(listing, [*picked.settings, *picked.weights], progress)


def _from_snapshot(listing: Listing, picked: GgufOption | Safetensors) -> Weights:
    name = listing.repo.id.partition("/")[2]
    return replace(_weights(listing.snapshot, name, listing.sizes, picked), commit=listing.commit)


def _weights(
    root: Path, name: str, sizes: dict[str, int], picked: GgufOption | Safetensors
) -> Weights:
    if isinstance(picked, GgufOption):
        return Weights(
            path=root / picked.file,
            is_safetensors=False,
            name=name,
            file=picked.file,
            quant=picked.quant,
            size_bytes=picked.size_bytes,
        )
    return Weights(
        path=root / picked.folder,
        is_safetensors=True,
        is_adapter=picked.is_adapter,
        name=f"{name}/{picked.folder}".rstrip("/"),
        file=picked.folder,
        size_bytes=sum(sizes[path] for path in picked.weights),
    )


def _local(target: Target, path: Path) -> Weights:
    if path.is_dir():
        return _local_folder(target, path)
    if target.subfolder or target.file not in ("", path.name):
        raise LvwbError(
            f"{target.input} is a file, and --file and --subfolder choose within a folder or repo.",
            "Drop those flags, or name the folder.",
        )
    if not path.is_file():
        raise LvwbError(f"{target.input} is not an ordinary file.", "Name a .gguf file.")
    format_ = "safetensors" if path.suffix.lower() == ".safetensors" else "gguf"
    if target.format not in ("", format_):
        next_step = TO_RUN_THE_GGUF if format_ == "gguf" else "Drop --format."
        raise LvwbError(f"{target.input} is not a {target.format} file.", next_step)
    if format_ == "gguf":
        return local_gguf(path, blob_name(path))
    folder = replace(target, input=str(path.parent), file="", format=format_)
    return _local_folder(folder, path.parent, named=path.name)


def local_gguf(path: Path, name: str = "") -> Weights:
    """Describe a GGUF file by its name and size, without checking it."""
    parts = [path.parent / part for part in part_names(path.name)]
    name = name or re.sub(r"\.gguf$", "", SPLIT_NAME.sub("", path.name), flags=re.IGNORECASE)
    first = parts[0] if file_size(parts[0]) is not None else path
    return Weights(
        path=first,
        is_safetensors=False,
        name=name,
        file=first.name,
        quant=quant_in_name(name),
        size_bytes=sum(file_size(part) or 0 for part in parts),
    )


def _local_folder(target: Target, root: Path, named: str = "") -> Weights:
    sizes = file_sizes(root, target.subfolder)
    for part in part_names(target.file) if target.file else ():
        if (size := file_size(root / part)) is not None:
            sizes[part] = size
    picks_a_gguf = not target.file and target.format != "safetensors"
    picked: GgufOption | Safetensors
    if picks_a_gguf and (options := _local_options(root, sizes)):
        picked = _pick_local(options, target)
    else:
        picked = select(_weight_folders(root, target) | sizes, target)
    if named and isinstance(picked, Safetensors) and named not in picked.weights:
        raise LvwbError(
            f"{named} lies beside {picked.weights[0]}, which is the one that would be converted.",
            "Put it in a folder of its own with the config and tokenizer.",
        )
    return _weights(root, folder_name(root), sizes, picked)


def _pick_local(options: list[GgufOption], target: Target) -> GgufOption:
    try:
        return pick_quant(options, target.quant, target.input)
    except LvwbError:
        if unquantised := [option for option in options if option.quant in UNQUANTISED]:
            return unquantised[0]
        raise


def _local_options(root: Path, sizes: dict[str, int]) -> list[GgufOption]:
    """Return a folder's GGUF models, the default first, using what their headers add."""
    models: list[GgufOption] = []
    companions: list[GgufOption] = []
    for option in gguf_options(sizes):
        try:
            header = read_header(root / option.file)
        except LvwbError:  # running it will say why
            models.append(option)
        else:
            kind = companions if is_companion(header) else models
            kind.append(replace(option, quant=option.quant or header.quant))
    # With nothing else there, a companion is chosen so that its refusal says what it is.
    return sorted(models or companions, key=preference)


def _weight_folders(root: Path, target: Target) -> dict[str, int]:
    """Return stand-ins for the folders that hold weights, so that a refusal can list them."""
    found = []
    with contextlib.suppress(OSError):
        ggufs = [path for path in root.glob("*/*.gguf") if is_model_gguf(path.name)]
        found = [*root.glob("*/*.safetensors"), *ggufs]
    folders = {path.parent.name for path in found} - {target.subfolder}
    return {f"{folder}/model.safetensors": 0 for folder in folders}
