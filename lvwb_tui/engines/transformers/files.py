"""Finds or downloads a model's files and its adapter's. The weights come after every check."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from lvwb_tui.errors import LvwbError
from lvwb_tui.hub import Listing, download
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.models.convert.checkpoint import find_shards, read_json
from lvwb_tui.models.convert.refusals import unreadable
from lvwb_tui.models.convert.safetensors_index import StoredTensor, read_index
from lvwb_tui.models.folders import check_vocabulary, has_vocabulary
from lvwb_tui.models.locate import Weights, locate
from lvwb_tui.models.mlx import check_not_mlx_quantised
from lvwb_tui.models.reference import Target, resolve
from lvwb_tui.models.selection import ADAPTER_CONFIG, ADAPTER_WEIGHTS, Safetensors
from lvwb_tui.models.unconverted import check_lora, check_writes_text, named_base, unusable_base
from lvwb_tui.progress import Progress

_SETTINGS = re.compile(
    r"(adapter_|generation_|tokenizer_)?config\.json|chat_template\.(jinja|json)|merges\.txt"
    r"|(special_tokens_map|added_tokens|model\.safetensors\.index)\.json"
)
_PROCESSOR_SETTINGS = {
    "preprocessor_config.json",
    "processor_config.json",
    "video_preprocessor_config.json",
}

Vet = Callable[[Path | None, str], None]
"""Takes the folder of a model's config (None for an adapter) and its name. It may refuse them."""


@dataclass(frozen=True)
class Part:
    """A whole model or an adapter."""

    target: Target
    weights: Weights

    @property
    def folder(self) -> Path:
        return self.weights.path

    @cached_property
    def names(self) -> set[str]:
        try:
            return {path.name for path in self.folder.iterdir() if path.is_file()}
        except OSError as error:
            raise unreadable(self.folder, error) from error

    @cached_property
    def shards(self) -> list[Path]:
        if self.weights.is_adapter:
            return [self.folder / ADAPTER_WEIGHTS]
        shards = find_shards(self.folder, self.names)
        # transformers goes by the suffix, and would unpickle any other file.
        if others := [shard.name for shard in shards if shard.suffix != ".safetensors"]:
            raise LvwbError(
                f"{self.weights.name} keeps weights in {others[0]}, which is not safetensors.",
                "Save the model as safetensors; lvwb never opens a pickle.",
            )
        return shards

    @cached_property
    def tensors(self) -> list[StoredTensor]:
        return [tensor for shard in self.shards for tensor in read_index(shard, zero_norms=True)]

    def settings(self, with_code: bool) -> list[Path]:
        return [self.folder / name for name in _settings(self.names, with_code)]

    def processor_settings(self) -> list[Path]:
        return [self.folder / name for name in sorted(self.names & _PROCESSOR_SETTINGS)]


@dataclass(frozen=True)
class ModelFiles:
    model: Part
    adapter: Part | None = None

    @property
    def parts(self) -> list[Part]:
        """The adapter and the model, with the one that the user named first."""
        return [self.adapter, self.model] if self.adapter else [self.model]

    @property
    def name(self) -> str:
        return self.parts[0].weights.name

    @property
    def tokenizer_folder(self) -> Path:
        return next((part for part in self.parts if has_vocabulary(part.names)), self.model).folder


def gather(choice: ModelChoice, vet: Vet, progress: Progress) -> ModelFiles:
    bases: list[Part] = []

    def check(folder: Path, names: Collection[str], name: str) -> None:
        if ADAPTER_CONFIG in names:
            config = read_json(folder / ADAPTER_CONFIG)
            check_lora(config, name)
            vet(None, name)
            base = ModelChoice(reference=choice.base) if choice.base else named_base(config, folder)
            bases.append(locate_base(base))
        elif choice.base:
            raise LvwbError(f"{name} is a whole model, not an adapter.", "Drop --base.")
        else:
            check_model(folder, names, name)

    def check_model(folder: Path, names: Collection[str], name: str) -> None:
        if ADAPTER_CONFIG in names:
            raise LvwbError(f"{name} is itself an adapter.", "Merge it into its own base first.")
        config = read_json(folder / "config.json")
        check_not_mlx_quantised(config, name)
        check_writes_text(config, names, name)
        check_vocabulary(names, name)
        vet(folder, name)

    def locate_base(base: ModelChoice) -> Part:
        try:
            return _locate(base, check_model, choice.trust_remote_code, progress)
        except LvwbError as error:
            raise unusable_base(error) from error

    named = _locate(choice, check, choice.trust_remote_code, progress)
    return ModelFiles(bases[0], named) if bases else ModelFiles(named)


def _locate(
    choice: ModelChoice,
    check: Callable[[Path, Collection[str], str], None],
    with_code: bool,
    progress: Progress,
) -> Part:
    checked = False

    def fetch(listing: Listing, picked: Safetensors, target: Target, progress: Progress) -> None:
        nonlocal checked
        inside = (
            p.removeprefix(picked.folder) for p in listing.sizes if p.startswith(picked.folder)
        )
        names = {name for name in inside if "/" not in name}
        settings = [picked.folder + name for name in _settings(names, with_code)]
        settings += [picked.folder + name for name in sorted(names & _PROCESSOR_SETTINGS)]
        download(listing, [path for path in settings if path.endswith("config.json")], progress)
        check(listing.snapshot / picked.folder, names, target.repo)
        checked = True
        # The weights come last, so that a snapshot which has them has everything.
        download(listing, [*settings, *picked.weights], progress)

    target = resolve(replace(choice, format="safetensors"))
    part = Part(target, locate(target, progress, fetch))
    if not checked:
        check(part.folder, part.names, part.weights.name)
    return part


def _settings(names: Collection[str], with_code: bool) -> list[str]:
    return sorted(
        name
        for name in names
        if _SETTINGS.fullmatch(name) or has_vocabulary([name]) or (with_code and name[-3:] == ".py")
    )
