"""Runs a loaded model's forward pass, in the fastest way that gives the right logits."""

import copy
import inspect
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal, cast

import numpy as np
import torch
from transformers.cache_utils import DynamicCache, DynamicLayer, DynamicSlidingWindowLayer

from lvwb_tui.engines.base import Log
from lvwb_tui.engines.inprocess.kv_cache import KvSequence, Logits, Span
from lvwb_tui.engines.transformers.pictures import PictureProcessor

Mode = Literal["batched", "one sequence a pass", "whole prompts", "no cache"]

_CACHE_NAMES = ("cache", "past_key_values", "cache_params", "state")  # by version and architecture
_SHORT = 5  # tokens in the shorter of the two sequences
# The root mean square difference allowed, as a share of the logits' standard deviation.
_TOLERANCES = {"float32": 1e-3, "float16": 0.02, "bfloat16": 0.1}


@dataclass(eq=False)
class TorchSequence:
    """A `KvSequence` with a cache of its own. It can only be cleared or copied whole."""

    tokens: list[int] = field(default_factory=list)
    cache: Any = None  # None while it is empty or in a `BatchedCache`
    batch: "BatchedCache | None" = None
    rope_deltas: Any = None  # under M-RoPE, how far its pictures have shifted the positions

    @property
    def length(self) -> int:
        return len(self.tokens)

    def clear(self) -> None:
        self.unbatch()
        self.tokens, self.cache, self.rope_deltas = [], None, None

    def copy_from(self, source: "TorchSequence") -> None:
        self.clear()
        source.unbatch()
        self.tokens, self.cache = list(source.tokens), copy.deepcopy(source.cache)
        self.rope_deltas = source.rope_deltas

    def rewind(self, tokens: int) -> None:
        raise RuntimeError("this cache takes no draft tokens, so it has none to take back")

    def unbatch(self) -> None:
        if self.batch:
            self.batch.split()


class BatchedCache:
    """The caches of sequences that advance together, as one that is padded on the left."""

    def __init__(self, members: list[TorchSequence]) -> None:
        for member in members:
            member.unbatch()
        self.members = members
        self.cache = DynamicCache()
        held = (member.cache.layers for member in members if member.length)  # all or none
        for index, layers in enumerate(zip(*held, strict=True)):
            keys, values = [layer.keys for layer in layers], [layer.values for layer in layers]
            self.cache.update(_stacked(keys), _stacked(values), index)
        for member in members:
            member.cache, member.batch = None, self

    def split(self, padding: Sequence[int] = ()) -> None:
        """Give each member its own cache. `padding` is how many tokens follow each one's last."""
        for row, member in enumerate(self.members):
            after = padding[row] if padding else 0
            own = (slice(row, row + 1), slice(None), slice(-member.length - after, -after or None))
            member.cache, member.batch = DynamicCache(), None
            for index, layer in enumerate(self.cache.layers):
                member.cache.update(layer.keys[own], layer.values[own], index)


def _stacked(rows: list[Any]) -> Any:
    longest = max(row.shape[-2] for row in rows)
    pad = torch.nn.functional.pad
    return torch.cat([pad(row, (0, 0, longest - row.shape[-2], 0)) for row in rows])


class Network:
    def __init__(self, model: Any, device: str, between_layers: Callable[[], None]) -> None:
        """Wrap the model. `between_layers` may raise, to stop a pass half way."""
        self.model = model
        self.mode: Mode = "no cache"
        self.pictures: PictureProcessor | None = None
        self._device = device
        self._takes = set(inspect.signature(model.forward).parameters)
        self._cache_name = next((n for n in _CACHE_NAMES if n in self._takes), "past_key_values")
        self._rope_switch = _long_rope_switch(model.config.get_text_config())
        for layers in model.modules():
            for layer in layers.children() if isinstance(layers, torch.nn.ModuleList) else ():
                layer.register_forward_pre_hook(lambda *_: between_layers())

    def first_pass(self, tokens: list[int]) -> tuple[Logits, Any]:
        """Run one plain pass, and return the last logits and the model's own cache."""
        logits, cache = self._forward([tokens], 1, use_cache=True)
        return logits[0, 0], cache

    def can_batch(self, cache: Any) -> bool:
        return (
            type(cache) is DynamicCache
            and all(type(k) in (DynamicLayer, DynamicSlidingWindowLayer) for k in cache.layers)
            and not self._rope_switch  # the longest row would choose the rope for all
        )

    def extend(self, span: Span) -> Logits:
        sequence, tokens = _own(span), span.tokens
        sequence.unbatch()
        before = sequence.length
        sequence.tokens += tokens
        anew = self.mode == "no cache" or (self.mode == "whole prompts" and len(tokens) > 1)
        pictures = self.pictures
        waits = pictures and pictures.ends_in_a_picture(sequence.tokens)
        if (anew or waits) and not span.wants_logits:
            sequence.cache = None
            return np.zeros(0, np.float32)
        outgrown = before <= self._rope_switch < sequence.length  # the cache used the short rope
        inputs: dict[str, Any] = {}
        # A picture is read with all before it, so that the model sets its own masks and positions.
        if anew or outgrown or min(tokens) < 0 or sequence.cache is None:
            sequence.cache, sequence.rope_deltas, tokens = None, None, sequence.tokens
            if pictures and min(tokens) < 0:
                tokens, inputs = pictures.inputs(tokens)
        if self.mode == "no cache":
            with self._positions_of(sequence):
                logits, _ = self._forward([tokens], span.outputs, use_cache=False, **inputs)
            return _rows_of(span, logits[0])
        if sequence.cache is None and self.mode == "batched":
            sequence.cache = DynamicCache()  # keeps all of a sliding window, so that rows align
        inputs[self._cache_name] = sequence.cache
        with self._positions_of(sequence):
            logits, sequence.cache = self._forward([tokens], span.outputs, use_cache=True, **inputs)
        return _rows_of(span, logits[0])

    @contextmanager
    def _positions_of(self, sequence: TorchSequence) -> Iterator[None]:
        """Lend the model a sequence's M-RoPE shift. It keeps only one, as an attribute."""
        inner = self.model.base_model
        inner.rope_deltas = sequence.rope_deltas
        try:
            yield
        finally:
            sequence.rope_deltas, inner.rope_deltas = inner.rope_deltas, None

    def extend_together(self, spans: list[Span]) -> list[Logits]:
        """Append the spans in one pass, with padding after the shorter ones."""
        sequences = list(map(_own, spans))
        batch = sequences[0].batch
        if not batch or batch.members != sequences:
            batch = BatchedCache(sequences)
        width = max(len(span.tokens) for span in spans)
        padding = [width - len(span.tokens) for span in spans]
        lengths = torch.tensor([[s.length] for s in sequences], device=self._device)
        longest = max(sequence.length for sequence in sequences)
        seen = torch.arange(longest + width, device=self._device) >= longest - lengths
        inputs = {self._cache_name: batch.cache, "attention_mask": seen.long()}
        if "position_ids" in self._takes:  # padding repeats one, as the next may not exist
            steps = [[min(n, len(span.tokens) - 1) for n in range(width)] for span in spans]
            inputs["position_ids"] = lengths + torch.tensor(steps, device=self._device)
        rows = [span.tokens + [0] * count for span, count in zip(spans, padding, strict=True)]
        keep = max(span.outputs + count for span, count in zip(spans, padding, strict=True))
        logits, _ = self._forward(rows, keep, use_cache=True, **inputs)
        for sequence, span in zip(sequences, spans, strict=True):
            sequence.tokens += span.tokens
        if any(padding):
            batch.split(padding)
        return [_rows_of(span, logits[n, : keep - padding[n]]) for n, span in enumerate(spans)]

    def _forward(self, rows: list[list[int]], keep: int, **inputs: Any) -> tuple[Logits, Any]:
        """Return the logits of each row's last `keep` tokens, and the cache."""
        if "logits_to_keep" in self._takes:
            inputs["logits_to_keep"] = keep
        with torch.inference_mode():
            output = self.model(input_ids=torch.tensor(rows, device=self._device), **inputs)
            logits = output.logits[:, -keep:].float().cpu().numpy().copy()
        return logits, next((output[name] for name in _CACHE_NAMES if name in output), None)


def _own(span: Span) -> TorchSequence:
    return cast(TorchSequence, span.sequence)


def _rows_of(span: Span, logits: Logits) -> Logits:
    return logits[-span.outputs :] if span.outputs > 1 else cast(Logits, logits[-1])


def _long_rope_switch(config: Any) -> int:
    """Return the length beyond which LongRoPE changes its encoding, or 0 for other models."""
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") != "longrope":
        return 0
    return int(rope.get("original_max_position_embeddings") or config.max_position_embeddings)


class TorchKvCache:
    """A network with a few sequences, as the `KvCache` that the scheduler drives."""

    cells = sys.maxsize  # caches grow as needed; the number of sequences is what bounds them
    max_draft_tokens = 0

    def __init__(
        self, network: Network, sequences: int, batch_size: int, *, pads: bool = False
    ) -> None:
        """With `pads`, spans of several tokens share a pass too, which pays if they are short."""
        self._network = network
        self._pads = pads
        self.sequences = [TorchSequence() for _ in range(sequences)]
        self.batch_size = batch_size

    def reset(self, wipe: bool = False) -> None:
        for sequence in self.sequences:
            sequence.clear()

    def decode(self, spans: list[Span]) -> list[Logits]:
        network = self._network
        rows: dict[KvSequence, Logits] = {}
        for group in self._groups(spans) if network.mode == "batched" else ([s] for s in spans):
            logits = network.extend_together(group) if group[1:] else [network.extend(group[0])]
            rows.update(zip((span.sequence for span in group), logits, strict=True))
        return [rows[span.sequence] for span in spans]

    def _groups(self, spans: list[Span]) -> Iterator[list[Span]]:
        """Group the spans by pass: all single tokens together, and others of a like length."""
        if self._network.pictures:  # a sequence with a picture has inputs and positions of its own
            alone = [span for span in spans if min(_own(span).tokens + span.tokens) < 0]
            yield from ([span] for span in alone)
            spans = [span for span in spans if span not in alone]
        if writing := [s for s in spans if s.sequence.length and len(s.tokens) == 1]:
            yield writing
        others = [span for span in spans if span not in writing]
        group: list[Span] = []
        for span in sorted(others, key=lambda s: (bool(s.sequence.length), len(s.tokens))):
            if group and not (self._pads and _alike(group[0], span)):
                yield group
                group = []
            group.append(span)
        if group:
            yield group


def _alike(shorter: Span, longer: Span) -> bool:
    begun = bool(shorter.sequence.length) == bool(longer.sequence.length)
    return begun and len(longer.tokens) <= 1.25 * len(shorter.tokens) + 8


@dataclass(frozen=True)
class Trial:
    vocabulary_size: int
    cache_bytes_per_token: int


def try_network(network: Network, tokens: list[int], dtype: str, log: Log) -> Trial:
    """Set the network's mode. Not every architecture honours padding, or continues its cache."""
    whole, cache = network.first_pass(tokens)
    expected = np.stack([whole, network.first_pass(tokens[:_SHORT])[0]])
    for mode in _candidates(network, cache, dtype):
        network.mode = mode
        try:
            error = np.sqrt(np.mean((_in_pieces(network, tokens) - expected) ** 2))
        except Exception as failure:  # a model can raise anything at what it does not support
            log(f"The mode {mode!r} fails on this model: {failure}")
            continue
        # NaN passes: it says nothing about the mode, and each item will report it.
        if not error > _TOLERANCES[dtype] * expected.std():
            break
        log(f"The mode {mode!r} changes this model's logits by {error:.2g}.")
    else:
        network.mode = "no cache"
    return Trial(len(whole), _attention_bytes(cache) // len(tokens))


def _candidates(network: Network, cache: Any, dtype: str) -> list[Mode]:
    if cache is None:
        return []
    if network.can_batch(cache):
        return ["batched", "one sequence a pass", "whole prompts"]
    # In 16 bits, rounding could hide a recurrent state that is lost between pieces of a prompt.
    return ["one sequence a pass", "whole prompts"] if dtype == "float32" else ["whole prompts"]


def _in_pieces(network: Network, tokens: list[int]) -> Logits:
    long, short = TorchSequence(), TorchSequence()
    network.extend(Span(short, tokens[: _SHORT - 1]))
    long.copy_from(short)
    network.extend(Span(long, tokens[_SHORT - 1 : -1]))
    last = [Span(long, tokens[-1:]), Span(short, tokens[_SHORT - 1 : _SHORT])]
    if network.mode == "batched":
        return np.stack(network.extend_together(last))
    return np.stack([network.extend(span) for span in last])


def _attention_bytes(cache: Any) -> int:
    """Return the size of the attention cache. Recurrent state does not grow, so it is left out."""
    layers = getattr(cache, "layers", [])
    held = [getattr(layer, part, None) for layer in layers for part in ("keys", "values")]
    return sum(tensor.nbytes for tensor in held if isinstance(tensor, torch.Tensor))
