"""Compares the prompt and generation speed of two wheels of llama-cpp-python, by CPU time.

python -m benchmarks.builds MODEL.gguf STOCK.whl TRIMMED.whl
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

PROMPT_TOKENS, GENERATED_TOKENS = 256, 64


def measure(model: str) -> dict[str, float]:
    """Return tokens for each second of CPU time, on one thread, with the build that is imported."""
    import llama_cpp

    assert llama_cpp.__file__.startswith(os.environ["PYTHONPATH"]), llama_cpp.__file__
    llama = llama_cpp.Llama(model, n_threads=1, n_threads_batch=1, flash_attn=True, verbose=False)
    prompt = list(range(100, 100 + PROMPT_TOKENS))
    llama.eval(prompt[:8])  # reads the weights in
    llama.reset()
    started = time.process_time()
    tokens = llama.generate(prompt, temp=0.8)
    next(tokens)
    prompted = time.process_time()
    for _ in range(GENERATED_TOKENS):
        next(tokens)
    return {
        "prompt": PROMPT_TOKENS / (prompted - started),
        "generation": GENERATED_TOKENS / (time.process_time() - prompted),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("wheels", nargs=2, type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    speeds: list[list[dict[str, float]]] = [[], []]
    with tempfile.TemporaryDirectory() as folder:
        for side, wheel in enumerate(options.wheels):
            with zipfile.ZipFile(wheel) as archive:
                archive.extractall(Path(folder, str(side)))
        for turn in range(options.rounds):
            for side in (1, 0) if turn % 2 else (0, 1):
                variables = os.environ | {"PYTHONPATH": str(Path(folder, str(side)))}
                command = [sys.executable, "-P", __file__, "--measure", options.model]
                speeds[side].append(json.loads(subprocess.check_output(command, env=variables)))
    for kind in ("prompt", "generation"):
        first, second = ([speed[kind] for speed in side] for side in speeds)
        ratios = [b / a for a, b in zip(first, second, strict=True)]
        print(
            f"{kind}: {statistics.median(first):.1f} and {statistics.median(second):.1f} tokens a "
            f"CPU second; second over first {statistics.median(ratios):.3f} "
            f"({', '.join(f'{ratio:.3f}' for ratio in ratios)})"
        )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        print(json.dumps(measure(sys.argv[2])))
    else:
        main()
