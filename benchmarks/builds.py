"""The trimmed build of llama.cpp against the stock one: `python -m benchmarks.builds MODEL.gguf`.

It compiles both in alternation, and then compares their prompt and generation speed. All figures
are in CPU time.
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
from collections.abc import Callable
from pathlib import Path

from bootstrap.compiling import TRIM_DEFINES, cmake_flags
from bootstrap.environment import Environment

CHECKOUT = Path(__file__).resolve().parents[1]
BUILDS = {"stock": [], "trimmed": cmake_flags(TRIM_DEFINES)}
PROMPT_TOKENS, GENERATED_TOKENS = 256, 64


def measure(model: str) -> dict[str, float]:
    """Return tokens for each second of CPU time, on one thread, with the build that is imported."""
    import llama_cpp

    unpacked = os.environ["PYTHONPATH"].split(os.pathsep)[0]
    assert llama_cpp.__file__.startswith(unpacked), llama_cpp.__file__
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


def compile_into(folder: Path, flags: list[str]) -> dict[str, float]:
    """Compile and unpack a wheel, and return the CPU seconds of the compile."""
    engine = Environment(CHECKOUT).engine
    pip = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--no-cache-dir"]
    before = os.times()
    subprocess.run([*pip, f"--wheel-dir={folder}", *flags, engine], check=True)
    after = os.times()
    (wheel,) = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    user = after.children_user - before.children_user
    return {"compile": user + after.children_system - before.children_system}


def measure_in(folder: Path, model: str) -> dict[str, float]:
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (folder, CHECKOUT)))}
    command = [sys.executable, "-P", __file__, "--measure", model]
    return json.loads(subprocess.check_output(command, env=variables))


def compare(figures_of: Callable[[str], dict[str, float]], rounds: int) -> None:
    """Take each build's figures in alternation, and print them with their ratios."""
    figures: dict[str, list[dict[str, float]]] = {build: [] for build in BUILDS}
    for turn in range(rounds):
        for build in sorted(BUILDS, reverse=turn % 2 == 1):
            figures[build].append(figures_of(build))
            print(f"  {build}: {figures[build][-1]}", flush=True)
    for kind in figures["stock"][0]:
        stock, trimmed = ([taken[kind] for taken in figures[build]] for build in BUILDS)
        ratios = [ours / theirs for theirs, ours in zip(stock, trimmed, strict=True)]
        print(
            f"{kind}: stock {statistics.median(stock):.1f}, trimmed "
            f"{statistics.median(trimmed):.1f}; trimmed over stock "
            f"{statistics.median(ratios):.3f} ({min(ratios):.3f} to {max(ratios):.3f})",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--compiles", type=int, default=3, help="rounds of compiling")
    parser.add_argument("--rounds", type=int, default=9, help="rounds of measuring the speed")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        compare(lambda build: compile_into(Path(folder, build), BUILDS[build]), options.compiles)
        compare(lambda build: measure_in(Path(folder, build), options.model), options.rounds)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        print(json.dumps(measure(sys.argv[2])))
    else:
        main()
