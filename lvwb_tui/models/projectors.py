"""Finds a model's projector, the second GGUF that lets it see, and fetches or converts it."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from lvwb_tui import hub
from lvwb_tui.errors import LvwbError
from lvwb_tui.files import expand
from lvwb_tui.models.choice import ModelChoice, Projector
from lvwb_tui.models.folders import file_sizes, ollama_projectors, read_settings
from lvwb_tui.models.gguf_header import check_projector, is_companion, read_header
from lvwb_tui.models.hashing import file_sha256
from lvwb_tui.models.locate import Weights, hub_repo
from lvwb_tui.models.projector_names import is_projector_name, pick_projector
from lvwb_tui.models.reference import Target, resolve
from lvwb_tui.models.selection import is_model_gguf, listed
from lvwb_tui.progress import Progress

_FORMS = "Give --mmproj a path, a file in the model's repo or folder, or org/name:file."


def find_projector(
    named: str, target: Target, weights: Weights, width: int, progress: Progress
) -> Projector | None:
    """Return the checked projector that `named` names, or else the model's own if it has one."""
    path: Path | None
    if named:
        path = _named(named, target, weights, progress)
    elif weights.is_safetensors:
        path = _converted(weights.path, progress)
    elif target.repo:
        listing = _listing(replace(target, revision=weights.commit), progress)
        file = _in_repo(weights.file, listing.sizes)
        path = _downloaded(listing, file, progress) if file else None
    else:
        path = _beside(weights.path, width)
    if path is None:
        return None
    check_projector(path, width)
    name = "converted to F16" if weights.is_safetensors and not named else path.name
    return Projector(path=path, name=name, sha256=file_sha256(path, progress))


def sees_offline(weights: Weights, width: int) -> bool:
    """Return whether a projector for pictures is on this disk, and would be found for a GGUF."""
    with suppress(LvwbError):
        if weights.commit:
            snapshot = weights.path.parents[weights.file.count("/")]
            files = [path.relative_to(snapshot).as_posix() for path in snapshot.rglob("*.gguf")]
            path = snapshot / file if (file := _in_repo(weights.file, files)) else None
        else:
            path = _beside(weights.path, width)
        if path:
            return bool(check_projector(path, width).metadata.get("clip.has_vision_encoder"))
    return False


def _converted(folder: Path, progress: Progress) -> Path | None:
    from lvwb_tui.models.convert import convert_projector

    has_encoder = "vision_config" in read_settings(folder / "config.json")
    return convert_projector(folder, progress) if has_encoder else None


def _in_repo(model: str, files: Collection[str]) -> str:
    """Choose among the projectors in the model's folder, or else in the nearest one above it."""
    for folder in PurePosixPath(model).parents:
        below = [file for file in files if folder in PurePosixPath(file).parents]
        here = [f for f in below if is_projector_name(f) and PurePosixPath(f).parent == folder]
        if here:
            return pick_projector(model, [*filter(is_model_gguf, below)], here, one_publisher=True)
    return ""


def _beside(model: Path, width: int) -> Path | None:
    """Return the projector in a GGUF's folder, or the one that Ollama keeps for it."""
    if blobs := ollama_projectors(model):
        if len(blobs) > 1:
            raise LvwbError(
                "Ollama has several models with these weights, and their projectors differ.",
                f"Name one with --mmproj: {listed([str(blob) for blob in blobs])}.",
            )
        return blobs[0]
    folder = model.parent
    names = file_sizes(folder, "")
    projectors = [n for n in names if is_projector_name(n) and _may_fit(folder / n, width)]
    if not projectors:
        return None
    models = [n for n in names if is_model_gguf(n) and _is_model_of_width(folder / n, width)]
    name = pick_projector(model.name, models, projectors, one_publisher=False)
    return folder / name if name else None


def _may_fit(projector: Path, width: int) -> bool:
    try:
        header = read_header(projector)
    except LvwbError:  # if it is chosen, checking it will say why
        return True
    return header.is_projector and header.projected_width in (0, width)


def _is_model_of_width(path: Path, width: int) -> bool:
    try:
        header = read_header(path)
    except LvwbError:  # an unfinished download may still be the projector's model
        return True
    return header.width == width and not is_companion(header)


def _named(text: str, target: Target, weights: Weights, progress: Progress) -> Path:
    text = text.strip().strip("\"'")
    places = [expand(text)]
    if target.path:
        places.append((target.path if target.path.is_dir() else target.path.parent) / text)
    for path in places:
        if hub.file_size(path) is not None:
            return path.absolute()
    if ":" in text:  # as both a link and org/name:file have
        with suppress(LvwbError):
            other = resolve(ModelChoice(reference=text))
            if other.repo and other.file:
                target, text = other, other.file
                weights = replace(weights, commit=other.revision)
    if not target.repo or not hub.is_safe_path(text):
        raise LvwbError(f"There is no projector file at {text}.", _FORMS)
    listing = _listing(replace(target, revision=weights.commit), progress, text)
    for file in (f"{target.subfolder}/{text}", text):
        if file in listing.sizes:
            path = _downloaded(listing, file, progress)
            if not hub.cached_commit(listing.repo):  # so that it is found offline
                hub.remember_commit(listing)
            return path
    offered = sorted(filter(is_projector_name, listing.sizes))
    raise LvwbError(
        f"There is no projector file {text}, on this disk or in {target.repo}.",
        f"Choose one of: {listed(offered)}." if offered else _FORMS,
    )


def _listing(target: Target, progress: Progress, wanted: str = "") -> hub.Listing:
    """List a repo. Without the Hub, the cached files serve if `wanted` is among them."""
    repo = hub_repo(target)
    cached = hub.cached_listing(repo)
    if cached and wanted and not any(file.endswith(wanted) for file in cached.sizes):
        cached = None
    return hub.listing_or_cached(repo, cached, progress)


def _downloaded(listing: hub.Listing, file: str, progress: Progress) -> Path:
    hub.download(listing, [file], progress)
    return listing.snapshot / file
