"""Finds the fastest way to run a model that still gives the logits of one plain pass."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from lvwb_tui.engines.base import Log
from lvwb_tui.engines.inprocess.kv_cache import Logits
from lvwb_tui.engines.transformers.network import Mode, Network, TorchSequence

_SHORT = 5  # tokens in the shorter of the two sequences
# The root mean square difference allowed, as a share of the logits' standard deviation.
_TOLERANCES = {"float32": 1e-3, "float16": 0.02, "bfloat16": 0.1}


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
    network.extend(short, tokens[: _SHORT - 1])
    long.copy_from(short)
    network.extend(long, tokens[_SHORT - 1 : -1])
    last = [tokens[-1], tokens[_SHORT - 1]]
    if network.mode == "batched":
        return np.stack(network.extend_together([long, short], last))
    return np.stack([network.extend(long, last[:1]), network.extend(short, last[1:])])


def _attention_bytes(cache: Any) -> int:
    """Return the size of the attention cache. Recurrent state does not grow, so it is left out."""
    layers = getattr(cache, "layers", [])
    held = [getattr(layer, part, None) for layer in layers for part in ("keys", "values")]
    return sum(tensor.nbytes for tensor in held if isinstance(tensor, torch.Tensor))
