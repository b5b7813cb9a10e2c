"""CPU time outside `llama_decode` for each token of a run: `python -m benchmarks.token_overhead`.

The model is tiny, with a large vocabulary, and writes every reply to its limit.
"""

import argparse
import os
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from msgspec.structs import replace

from lvwb_tui.engines.inprocess import writing
from lvwb_tui.engines.inprocess.sampling import TokenPicker
from lvwb_tui.engines.llama.native import bindings
from lvwb_tui.exchange import Sampler
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.plan import Plan
from lvwb_tui.run.events import RunFinished
from lvwb_tui.run.job import Control
from lvwb_tui.run.model_slot import open_model
from lvwb_tui.run.runner import Runner
from lvwb_tui.store.results import load_predictions
from tests.support.sums import write_sums
from tests.support.tiny_gguf import EOS, write_tiny_gguf

VOCABULARY, SEQUENCES = 150_000, 64
SAMPLERS = {
    "greedy": Sampler(),
    "temperature 0.7": Sampler(temperature=0.7),
    "top-k, top-p and a penalty": Sampler(
        temperature=1, top_k=20, top_p=0.95, presence_penalty=1.5, penalty_window=64
    ),
}


def write_model(path: Path, steepness: float) -> Path:
    """Write a model whose token of rank r has a probability near r ** -steepness."""

    def rank_tokens(tensors: dict[str, Any]) -> None:
        ranks = np.random.default_rng(0).permutation(VOCABULARY) + 1
        tensors["token_embd"][:, 0] = 100  # so that the norm makes this dimension 8
        tensors["output"][:, 0] = -steepness * np.log(ranks) / 8
        tensors["output"][:, 1:] *= 10
        tensors["output"][EOS, 0] = -10

    # Each of these words is one new token, since its beginnings are words too.
    words = [f"w{number}" for number in range(VOCABULARY - EOS - 1)]
    return write_tiny_gguf(path, words=words, edit=rank_tokens)


def measure(plan: Plan, sampler: Sampler) -> tuple[float, str]:
    """Return the milliseconds for each token from the first pick on, and a hash of the replies."""
    llama = bindings()
    real_decode, started, inside, streams = llama.llama_decode, 0.0, 0.0, iter(range(2**32))

    def decode(*arguments: object) -> object:
        nonlocal inside
        began = time.process_time()
        status = real_decode(*arguments)
        inside += time.process_time() - began
        return status

    def picker(_: Sampler, *arguments: Any) -> TokenPicker:
        nonlocal inside, started
        if not started:
            started, inside = time.process_time(), 0.0
        return TokenPicker(replace(sampler, seed=next(streams)), *arguments)

    with patch.object(llama, "llama_decode", decode), patch.object(writing, "TokenPicker", picker):
        ending = Runner(plan, Control(), lambda _: None, open_model).run()
    outside = time.process_time() - started - inside
    assert isinstance(ending, RunFinished), ending
    predictions = load_predictions(ending.path)
    tokens = sum(prediction.output_tokens for prediction in predictions)
    return (
        1000 * outside / tokens,
        f"{tokens:,} tokens, {fingerprint([p.output for p in predictions])}",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--tokens", type=int, default=128, help="of each reply")
    parser.add_argument("--steepness", type=float, default=2, help="lower makes the model unsure")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["LVWB_HOME"] = str(folder / "home")
        plan = Plan(
            model=str(write_model(folder / "tiny.gguf", options.steepness)),
            data=str(write_sums(folder / "sums", SEQUENCES)),
            profile="full",
            tracks=("reason",),
            reason_budget=options.tokens,
            parallel=SEQUENCES,
            threads=1,
            cpu=True,
            fresh=True,
        )
        rounds = [[measure(plan, s) for s in SAMPLERS.values()] for _ in range(options.rounds)]
    for label, measured in zip(SAMPLERS, zip(*rounds, strict=True), strict=True):
        times = [ms for ms, _ in measured]
        spread = f"{min(times):.3f} to {max(times):.3f}"
        print(f"{label}: {statistics.median(times):.3f} ms ({spread}), {measured[0][1]}")


if __name__ == "__main__":
    main()
