"""Chooses the weights to run from a list of files, on the Hub or on this disk alike."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from lvwb_tui.errors import LvwbError, NoSuchQuant
from lvwb_tui.models.gguf_header import part_names
from lvwb_tui.models.mlx import check_not_mlx_adapter
from lvwb_tui.models.reference import Target, did_you_mean, normal_quant

DEFAULT_ORDER = ("Q4_K_M", "Q4_K_S", "Q5_K_M", "Q4_0", "Q8_0", "Q6_K", "Q5_0", "BF16", "F16")
UNQUANTISED = ("F16", "BF16", "F32")
INDEX = "model.safetensors.index.json"
ADAPTER_CONFIG, ADAPTER_WEIGHTS = "adapter_config.json", "adapter_model.safetensors"
TO_RUN_THE_GGUF = "Drop --format, --backend hf, --dtype and --base to run the GGUF."

_QUANT = re.compile(
    r"(?<![A-Z0-9])(?:[IT]?Q\d(?:_(?:XXS|XS|XL|NL|[KSML]|\d))*|BF16|FP?16|FP?32|MXFP4)(?![A-Z0-9])"
)
_NOT_A_MODEL = re.compile(r"mmproj|(?:^|[.-])imatrix(?:\.dat)?\.gguf$|^\._", re.IGNORECASE)
# Draft models, for speculative decoding. "MTP" in capitals after a model's name is left alone,
# since it marks a whole model that has kept its multi-token prediction layers.
_DRAFT = re.compile(r"(?<![A-Za-z0-9])(?:mtp|(?i:^mtp|dflash|eagle3|dspark))-")
SETTINGS_FILES = (
    "config.json",
    "generation_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "chat_template.jinja",
    "chat_template.json",
)
PICTURE_SETTINGS_FILES = ("preprocessor_config.json", "processor_config.json")


@dataclass(frozen=True)
class GgufOption:
    quant: str
    parts: tuple[str, ...]
    size_bytes: int

    @property
    def file(self) -> str:
        return self.parts[0]


@dataclass(frozen=True)
class Safetensors:
    folder: str  # empty, or ending in a slash
    settings: tuple[str, ...]
    weights: tuple[str, ...]
    is_adapter: bool = False


def quant_in_name(path: str) -> str:
    """Return the quant that a file's name gives, or else the names of its folders."""
    for text in reversed(path.upper().split("/")):
        if names := [normal_quant(name) for name in _QUANT.findall(text)]:
            # "model-f16-Q4_K_M" was made from F16 and is Q4_K_M.
            return min(names, key=lambda name: name in UNQUANTISED)
    return ""


def without_quants(name: str) -> str:
    """Return a name in capitals, with any quant taken out."""
    return _QUANT.sub("", name.upper())


def is_model_gguf(path: str) -> bool:
    """Return whether a name is that of a model's only or first part, and not of a draft."""
    return _is_first_part(path) and not _DRAFT.search(PurePosixPath(path).name)


def _is_first_part(path: str) -> bool:
    name = PurePosixPath(path).name
    is_first = name.lower().endswith(".gguf") and part_names(name)[0] == name
    return is_first and not _NOT_A_MODEL.search(name)


def usual_weights(names: Sequence[str]) -> list[str]:
    """Pick the weights' files, leaving out a second copy such as consolidated.safetensors."""
    weights = [name for name in names if name.endswith(".safetensors")]
    shards = [name for name in weights if re.fullmatch(r"model-\d+-of-\d+\.safetensors", name)]
    return ["model.safetensors"] if "model.safetensors" in weights else shards or weights


def gguf_options(files: Mapping[str, int]) -> list[GgufOption]:
    """Return one option for each model among files and their sizes, the default first."""
    options = [_option(path, files) for path in files if is_model_gguf(path)]
    return sorted(options, key=preference)


def preference(option: GgufOption) -> tuple[int, int, str]:
    if option.quant in DEFAULT_ORDER:
        return DEFAULT_ORDER.index(option.quant), len(option.file), option.file
    return len(DEFAULT_ORDER), option.size_bytes, option.file


def select(files: Mapping[str, int], target: Target) -> GgufOption | Safetensors:
    where = target.repo or target.input
    folder = f"{target.subfolder}/" if target.subfolder else ""
    inside = {path: size for path, size in files.items() if path.startswith(folder)}
    if target.file:
        return _with_all_parts(_named_gguf(files, target, where), files, where)
    if folder and not inside:
        folders = sorted({path.rpartition("/")[0] for path in files} - {""})
        raise LvwbError(
            f"{where} has no folder {target.subfolder}.",
            f"Choose one of: {listed(folders)}." if folders else "Drop --subfolder.",
        )
    projector = (target.mmproj, folder + target.mmproj)
    options = [option for option in gguf_options(inside) if option.file not in projector]
    if options and target.format != "safetensors":
        return _with_all_parts(pick_quant(options, target.quant, where), files, where)
    if target.format == "gguf":
        _check_not_only_drafts(list(inside), where)
        raise LvwbError(f"{where} has no GGUF model.", "Drop --format to convert its safetensors.")
    return _safetensors(inside, folder, where)


def pick_quant(options: Sequence[GgufOption], quant: str, where: str) -> GgufOption:
    matching = [option for option in options if quant in ("", option.quant)]
    # Some publishers prefix the quant, as in UD-Q4_K_XL.
    if not matching and (named := quant_in_name(quant)):
        whole = re.compile(rf"(?<![A-Z0-9]){re.escape(quant)}(?![A-Z0-9])")
        matching = [o for o in options if o.quant == named and whole.search(o.file.upper())]
    if matching:
        return matching[0]
    if quants := sorted({option.quant for option in options} - {""}):
        next_step = f"Choose one of these with --quant: {', '.join(quants)}."
    else:
        next_step = f"Choose one of these with --file: {listed([o.file for o in options])}."
    raise NoSuchQuant(f"{where} has no {quant} file.", next_step)


def _option(path: str, files: Mapping[str, int]) -> GgufOption:
    parts = tuple(part_names(path))
    return GgufOption(quant_in_name(path), parts, sum(files.get(part, 0) for part in parts))


def _with_all_parts(option: GgufOption, files: Mapping[str, int], where: str) -> GgufOption:
    if missing := [part for part in option.parts if part not in files]:
        raise LvwbError(
            f"This model comes in {len(option.parts)} parts, and {where} lacks {missing[0]}.",
            "Add the missing part, or choose another quant.",
        )
    return option


def _named_gguf(files: Mapping[str, int], target: Target, where: str) -> GgufOption:
    if "mmproj" in PurePosixPath(target.file).name.lower():
        raise LvwbError(
            f"{target.file} is a vision projector, not a language model.",
            "Choose the model that it came with, whose name has no mmproj in it.",
        )
    for path in (f"{target.subfolder}/{target.file}", target.file):
        if path in files and path.lower().endswith(".gguf"):
            return _option(path, files)
    names = [option.file for option in gguf_options(files)]
    if quant_in_name(target.file) == target.file.upper():
        next_step = f"To choose by quant, use --quant {target.file.upper()}."
    elif names:
        next_step = did_you_mean(target.file, names, 0.9) or f"Choose one of: {listed(names)}."
    else:
        next_step = "It has no GGUF files, so leave the file name out."
    raise LvwbError(f"{where} has no GGUF file named {target.file}.", next_step)


def _safetensors(files: Mapping[str, int], folder: str, where: str) -> Safetensors:
    below = sorted(path.removeprefix(folder) for path in files)
    names = [name for name in below if "/" not in name and not name.startswith(".")]
    weights = usual_weights(names)
    check_not_mlx_adapter(weights, where)
    if ADAPTER_CONFIG in names:
        _check_adapter(names, where)
        return Safetensors(folder, (folder + ADAPTER_CONFIG,), (folder + ADAPTER_WEIGHTS,), True)
    if not weights:
        raise _no_weights(below, folder, where)
    if "config.json" not in names:
        raise LvwbError(
            f"{where} has safetensors weights but no config.json beside them.",
            "Save the model's config and tokenizer into the same folder.",
        )
    settings = (*SETTINGS_FILES, *PICTURE_SETTINGS_FILES, INDEX)
    return Safetensors(
        folder,
        tuple(folder + name for name in settings if name in names),
        tuple(folder + name for name in weights),
    )


def _check_adapter(names: Sequence[str], where: str) -> None:
    if any(name.startswith("model") for name in usual_weights(names)):
        raise LvwbError(
            f"{where} holds both a whole model and an adapter, which may be merged into it or not.",
            f"Move the model, or {ADAPTER_CONFIG} and its weights, to a folder of their own.",
        )
    if ADAPTER_WEIGHTS not in names:
        raise LvwbError(
            f"{where} is an adapter without {ADAPTER_WEIGHTS}.",
            "Save it as safetensors; a PyTorch .bin file is a pickle, which lvwb never opens.",
        )


def _no_weights(paths: Sequence[str], folder: str, where: str) -> LvwbError:
    if any(is_model_gguf(path) and "/" not in path for path in paths):
        return LvwbError(f"{where} has no safetensors.", TO_RUN_THE_GGUF)
    deeper = {p.rpartition("/")[0] for p in paths if p.endswith(".safetensors") or is_model_gguf(p)}
    if folders := sorted(folder + name for name in deeper - {""}):
        return LvwbError(
            f"{where} keeps its weights in folders.",
            f"Choose one with --subfolder: {listed(folders)}.",
        )
    _check_not_only_drafts([folder + path for path in paths], where)
    return LvwbError(
        f"{where} has no language model in GGUF or safetensors form.",
        "Choose a copy in one of those formats; PyTorch .bin and ONNX files cannot be run.",
    )


def _check_not_only_drafts(paths: Sequence[str], where: str) -> None:
    """Explain why GGUF files were passed over, when no other GGUF is left to choose."""
    if drafts := sorted(filter(_is_first_part, paths)):
        raise LvwbError(
            f"The GGUF files in {where} are named as draft models, which speed up another model "
            "and are not meant to run alone.",
            f"Choose the model that they are for, or name one with --file: {listed(drafts)}.",
        )


def listed(names: Sequence[str], most: int = 20) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
