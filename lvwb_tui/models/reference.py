"""Works out what a model reference points at, without touching the network."""

import difflib
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

from lvwb_tui.errors import LvwbError
from lvwb_tui.hub import REPO_ID
from lvwb_tui.models.address import is_address
from lvwb_tui.models.choice import HUB_HOST, ModelChoice
from lvwb_tui.models.presets import find_preset, model_presets

_HUB_ID = re.compile(rf"({REPO_ID})/?(?:@([^:]+))?(?::(.+))?")
_HUB_PAGE = re.compile(
    rf"({REPO_ID})(?:/(blob|resolve|tree)/(refs/pr/\d+|[^/]+)(?:/(.+))?|(:[^/]+))?"
)
_WEIGHT_SUFFIXES = (".gguf", ".safetensors")
_FORMS = "Name a preset (see `lvwb models`), a .gguf file, a model folder or a Hub id (org/name)."


@dataclass(frozen=True, kw_only=True)
class Target:
    """A path on this disk or a Hub repo, with the user's flags laid over the reference."""

    input: str
    path: Path | None = None
    repo: str = ""
    revision: str = ""
    subfolder: str = ""
    file: str = ""
    mmproj: str = ""  # as given, so that this file is never taken for the model
    quant: str = ""
    format: str = ""


def resolve(choice: ModelChoice) -> Target:
    found = _parse(choice.reference)
    format_ = choice.format.strip().lower()
    target = replace(
        found,
        revision=choice.revision.strip() or found.revision,
        subfolder=_relative(choice.subfolder or found.subfolder),
        file=_relative(choice.file or found.file),
        mmproj=_relative(choice.mmproj),
        quant=normal_quant(choice.quant),
        format=format_ or ("" if choice.file else found.format),
    )
    _check(target)
    return target


def normal_quant(text: str) -> str:
    return re.sub("^FP(?=16|32)", "F", text.strip().upper())


def did_you_mean(name: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """Return a question that offers the nearest known names, or an empty string."""
    by_lower = {candidate.lower(): candidate for candidate in known if candidate != name}
    near = difflib.get_close_matches(name.lower(), by_lower, n=3, cutoff=cutoff)
    return f"Did you mean {' or '.join(by_lower[match] for match in near)}?" if near else ""


def nearby_paths(text: str) -> list[str]:
    """List what lies beside a mistyped path, spelled the way the user began it."""
    name = Path(text).name
    before = text[: text.rfind(name)]
    try:
        return [before + entry.name for entry in Path(before).expanduser().iterdir()]
    except (OSError, ValueError, RuntimeError):
        return []


def _parse(reference: str) -> Target:
    # Pasted paths often arrive in quotes.
    text = reference if _existing(reference) else reference.strip().strip("\"'")
    if not text:
        raise LvwbError("No model was named.", _FORMS)
    if preset := find_preset(text):
        return Target(input=preset.repo, repo=preset.repo, subfolder=preset.subfolder)
    if path := _existing(text):
        return Target(input=text, path=path)
    if host := HUB_HOST.match(text):
        return _parse_link(text, text[host.end() :])
    if is_address(text):  # runs of a server's model never come here
        raise LvwbError("That is the address of a server, and a model's files are needed.", _FORMS)
    bare = re.sub(r"^hf://(models/)?", "", text)
    names_a_file = bare == text and ":" not in text and text.lower().endswith(_WEIGHT_SUFFIXES)
    if (hub := _HUB_ID.fullmatch(bare)) and not names_a_file:
        return Target(input=text, repo=hub[1], revision=hub[2] or "", file=hub[3] or "")
    raise _unknown(text, names_a_file)


def _existing(text: str) -> Path | None:
    try:
        path = Path(text).expanduser()
        return path.absolute() if text.strip() and path.exists() else None
    except PermissionError:
        raise LvwbError(f"You may not read {text}.", "Check the folder's permissions.") from None
    except (OSError, ValueError, RuntimeError):
        return None


def _parse_link(link: str, address: str) -> Target:
    page = _HUB_PAGE.fullmatch(re.split("[?#]", address)[0].rstrip("/"))
    link = re.split("[?#]", link)[0]  # a signed link carries a secret in its query
    if not page or page[1].split("/")[0] in ("datasets", "spaces", "collections"):
        raise LvwbError(
            f"{link} is not a link to a model or to one of its files.",
            "Give a link such as https://huggingface.co/org/name.",
        )
    target = Target(input=link, repo=page[1], revision=unquote(page[3] or ""))
    path = unquote(page[4] or "")
    folder, _, name = path.rpartition("/")
    if page[5]:
        return replace(target, file=page[5].removeprefix(":"))
    if name.lower().endswith(".gguf"):
        return replace(target, file=path)
    if page[2] == "tree" or "." not in name:
        return replace(target, subfolder=path)
    is_safetensors = name.endswith(".safetensors")
    return replace(target, subfolder=folder, format="safetensors" if is_safetensors else "")


def _unknown(text: str, names_a_file: bool) -> LvwbError:
    if text.startswith("hf://"):
        return LvwbError(f"{text} is not a Hub model.", "Write it as org/name[@revision][:file].")
    if names_a_file or "/" in text or os.sep in text:
        name = Path(text).name
        beside = [Path(path).name for path in nearby_paths(text)]
        return LvwbError(
            f"There is no file or folder at {text}.", did_you_mean(name, beside) or _FORMS
        )
    known = [preset.name for preset in model_presets()] + nearby_paths(text)
    return LvwbError(
        f"{text} is not a preset, a path or a Hub id.", did_you_mean(text, known) or _FORMS
    )


def _relative(path: str) -> str:
    parts = path.strip().replace("\\", "/").split("/")
    return "/".join(part for part in parts if part not in ("", "."))


def _check(target: Target) -> None:
    if target.format not in ("", "gguf", "safetensors"):
        raise LvwbError(
            f"{target.format} is not a model format.", "Use --format gguf or --format safetensors."
        )
    if target.file and target.format == "safetensors":
        raise LvwbError(
            "--file names a GGUF, but --format asks for safetensors.", "Leave one of them out."
        )
    if target.path and target.revision:
        raise LvwbError(f"{target.input} is on this disk and has no revisions.", "Drop --revision.")
    for preset in model_presets():
        if preset.unsupported and preset.repo.lower() == target.repo.lower():
            raise LvwbError(
                f"{preset.name} cannot be run. {preset.unsupported}",
                "Choose another model; its published result is on the leaderboard.",
            )
