"""One track of `lvwb run`, in a process of its own with an empty journal."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from lvwb_tui.store.results import load_result

CHECKOUT = Path(__file__).resolve().parents[1]


@dataclass(frozen=True)
class Measured:
    seconds: float  # without loading the model
    tokens: int  # evaluated
    peak_bytes: int
    outside_decode: float = 0.0  # as a share of the seconds
    result: Path | None = None
    parallel: int = 0  # requests at once

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.tokens:,} tokens, {self.peak_bytes / 1e6:.0f} MB"


def spread(ratios: Sequence[float]) -> str:
    return f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


def measure_lvwb(model: str, flags: list[str], out: Path, checkout: Path = CHECKOUT) -> Measured:
    before = set(out.glob("*.json"))
    with tempfile.TemporaryDirectory() as home:
        # -P keeps the working folder, which may hold another checkout, off the import path.
        command = [sys.executable, "-P", "-m", "lvwb_tui", "run", model, *flags, "--out", str(out)]
        source = os.pathsep.join(map(str, (checkout, checkout / "scorer")))
        variables = os.environ | {"LVWB_HOME": home, "PYTHONPATH": source}
        done = subprocess.run(command, env=variables, capture_output=True)
    if done.returncode:
        sys.exit(done.stderr.decode())
    (path,) = set(out.glob("*.json")) - before
    result = load_result(path)
    (track,) = result.tracks.values()
    return Measured(
        track.wall_seconds,
        result.settings["tokens_evaluated"],
        result.peak_memory_bytes,
        max(0, 1 - result.settings["decode_seconds"] / track.wall_seconds),
        path,
        result.settings["parallel"],
    )
