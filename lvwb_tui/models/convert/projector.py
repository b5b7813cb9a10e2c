"""Converts the vision encoder and connector of Idefics3 and SmolVLM to a projector file."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from gguf import GGML_QUANT_VERSION, GGUFWriter

from lvwb_tui.errors import LvwbError, NotConvertible
from lvwb_tui.models.convert.architecture import has_convertible_projector
from lvwb_tui.models.convert.checkpoint import read_checkpoint, read_json, read_optional_json
from lvwb_tui.models.convert.config_values import Config, count, number, section
from lvwb_tui.models.convert.gguf_output import write_tensors
from lvwb_tui.models.convert.quants import FILE_TYPES
from lvwb_tui.models.convert.refusals import damaged
from lvwb_tui.models.convert.tensor_plan import PlannedTensor, Wanted, match_tensors
from lvwb_tui.models.selection import PICTURE_SETTINGS_FILES

PROJECTOR = "projector F16"  # takes the place of a quant in a job and in the cache

_ENCODER = "model.vision_model"
_POSITIONS = "v.position_embd.weight"
_ACTIVATION = "gelu_pytorch_tanh"
# What transformers assumes where vision_config is silent.
_DEFAULTS: Config = {
    "hidden_size": 1152,
    "intermediate_size": 3072,
    "num_hidden_layers": 12,
    "num_attention_heads": 16,
    "image_size": 224,
    "patch_size": 32,
    "layer_norm_eps": 1e-6,
    "hidden_act": _ACTIVATION,
}
_STEPS_ALWAYS_TAKEN = ("do_resize", "do_image_splitting", "do_rescale", "do_normalize")


@dataclass(frozen=True, kw_only=True)
class Encoder:
    text_width: int
    width: int
    feed_forward: int
    layers: int
    heads: int
    norm_epsilon: float
    tile: int  # in pixels, as are the next two
    patch: int
    longest_edge: int  # to which a picture is scaled before it is cut into tiles
    scale_factor: int  # patches along the side of one token
    mean: list[float]
    deviation: list[float]


@dataclass(frozen=True, kw_only=True)
class ProjectorCheckpoint:
    encoder: Encoder
    plan: list[PlannedTensor]
    files: list[Path]  # all that the output depends on


def read_projector(folder: Path) -> ProjectorCheckpoint:
    """Read and check the vision half of a checkpoint, without reading its weights."""
    checkpoint = read_checkpoint(folder)
    config = read_json(folder / "config.json")
    if not has_convertible_projector(config):
        raise _unsupported("lvwb converts only those of Idefics3 and SmolVLM")
    settings_file, settings = _picture_settings(folder)
    encoder = _read_encoder(config, checkpoint.model.width, settings_file, settings)
    return ProjectorCheckpoint(
        encoder=encoder,
        plan=match_tensors(_wanted_tensors(encoder), checkpoint.vision),
        files=[folder / "config.json", settings_file, *checkpoint.shards],
    )


def write_projector(
    path: Path, checkpoint: ProjectorCheckpoint, report: Callable[[int, int], None]
) -> None:
    encoder = checkpoint.encoder
    with closing(GGUFWriter(path, "clip")) as writer:
        writer.add_type("mmproj")
        writer.add_file_type(FILE_TYPES["F16"])
        writer.add_quantization_version(GGML_QUANT_VERSION)
        writer.add_clip_projector_type("idefics3")
        writer.add_clip_has_vision_encoder(True)
        writer.add_vision_use_gelu(True)
        writer.add_vision_projection_dim(encoder.text_width)
        writer.add_vision_image_size(encoder.tile)
        writer.add_vision_patch_size(encoder.patch)
        writer.add_vision_preproc_image_size(encoder.longest_edge)
        writer.add_vision_embedding_length(encoder.width)
        writer.add_vision_feed_forward_length(encoder.feed_forward)
        writer.add_vision_block_count(encoder.layers)
        writer.add_vision_head_count(encoder.heads)
        writer.add_vision_attention_layernorm_eps(encoder.norm_epsilon)
        writer.add_vision_projector_scale_factor(encoder.scale_factor)
        writer.add_vision_image_mean(encoder.mean)
        writer.add_vision_image_std(encoder.deviation)
        typed = [
            (tensor, "F16" if tensor.is_matrix and tensor.name != _POSITIONS else "F32")
            for tensor in checkpoint.plan
        ]
        write_tensors(writer, typed, report)


def _unsupported(reason: str) -> LvwbError:
    return NotConvertible(
        f"This model's vision encoder cannot be converted faithfully: {reason}.",
        "Use --backend hf, or name a ready-made projector with --mmproj.",
    )


def _picture_settings(folder: Path) -> tuple[Path, Config]:
    """Return the image processor's file and settings. Newer checkpoints nest them."""
    alone, combined = (folder / name for name in PICTURE_SETTINGS_FILES)
    if isinstance(nested := read_optional_json(combined).get("image_processor"), dict):
        return combined, nested
    if not alone.exists():
        raise LvwbError(
            f"{folder} has no {alone.name}, which says how pictures are prepared.",
            "Copy it from the model that this one was trained from.",
        )
    return alone, read_json(alone)


def _read_encoder(config: Config, text_width: int, file: Path, settings: Config) -> Encoder:
    given = section(config, "vision_config")
    vision = _DEFAULTS | {key: value for key, value in given.items() if value is not None}
    encoder = Encoder(
        text_width=text_width,
        width=count(vision, "hidden_size"),
        feed_forward=count(vision, "intermediate_size"),
        layers=count(vision, "num_hidden_layers"),
        heads=count(vision, "num_attention_heads"),
        norm_epsilon=number(vision, "layer_norm_eps"),
        tile=count(vision, "image_size"),
        patch=count(vision, "patch_size"),
        longest_edge=_longest_edge(file, settings, "size"),
        scale_factor=count(config, "scale_factor", 2),
        mean=_per_colour(file, settings, "image_mean"),
        deviation=_per_colour(file, settings, "image_std"),
    )
    if encoder.width % encoder.heads or encoder.tile // encoder.patch % encoder.scale_factor:
        raise damaged("config.json", "gives a vision encoder whose sizes do not fit each other")
    if min(encoder.deviation) <= 0:
        raise damaged(file, "gives an image_std that is not positive")
    if vision["hidden_act"] != _ACTIVATION:
        raise _unsupported(
            f"its activation is {vision['hidden_act']!r}, and llama.cpp would use {_ACTIVATION!r}"
        )
    if (tile := _longest_edge(file, settings, "max_image_size")) != encoder.tile:
        raise _unsupported(f"its tiles have {tile} pixels, and llama.cpp would cut {encoder.tile}")
    for step in _STEPS_ALWAYS_TAKEN:
        if settings.get(step) is False:
            raise _unsupported(f"{file.name} turns off {step}, which llama.cpp always does")
    return encoder


def _longest_edge(file: Path, settings: Config, key: str) -> int:
    match settings.get(key):
        case {"longest_edge": int(pixels)} if 0 < pixels < 2**16:
            return pixels
    raise damaged(file, f"does not give {key}.longest_edge as a number of pixels")


def _per_colour(file: Path, settings: Config, key: str) -> list[float]:
    values = settings.get(key)
    if isinstance(values, list) and [type(v) in (int, float) for v in values] == [True] * 3:
        return [float(value) for value in values]
    raise damaged(file, f"does not give {key} as three numbers")


def _wanted_tensors(encoder: Encoder) -> Iterator[Wanted]:
    def with_bias(source: str, target: str, *shape: int) -> Iterator[Wanted]:
        yield Wanted(f"{_ENCODER}.{source}.weight", f"v.{target}.weight", shape)
        yield Wanted(f"{_ENCODER}.{source}.bias", f"v.{target}.bias", shape[:1])

    width, inner, patch = encoder.width, encoder.feed_forward, encoder.patch
    yield from with_bias("embeddings.patch_embedding", "patch_embd", width, 3, patch, patch)
    patches = (encoder.tile // patch) ** 2
    yield Wanted(f"{_ENCODER}.embeddings.position_embedding.weight", _POSITIONS, (patches, width))
    parts = {
        "layer_norm1": ("ln1", (width,)),
        **{f"self_attn.{n}_proj": (f"attn_{n}", (width, width)) for n in ("q", "k", "v", "out")},
        "layer_norm2": ("ln2", (width,)),
        "mlp.fc1": ("ffn_up", (inner, width)),
        "mlp.fc2": ("ffn_down", (width, inner)),
    }
    for n in range(encoder.layers):
        for source, (target, shape) in parts.items():
            yield from with_bias(f"encoder.layers.{n}.{source}", f"blk.{n}.{target}", *shape)
    yield from with_bias("post_layernorm", "post_ln", width)
    connector = (encoder.text_width, width * encoder.scale_factor**2)
    yield Wanted("model.connector.modality_projection.proj.weight", "mm.model.fc.weight", connector)
