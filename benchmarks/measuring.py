"""One track of `lvwb run`, in a process of its own with an empty journal."""

import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from lvwb_tui.store.results import load_result


@dataclass(frozen=True)
class Measured:
    seconds: float  # without loading the model
    tokens: int  # evaluated
    peak_bytes: int
    outside_decode: float = 0.0  # as a share of the seconds
    result: Path | None = None

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.tokens:,} tokens, {self.peak_bytes / 1e6:.0f} MB"


def measure_lvwb(model: str, flags: list[str], out: Path) -> Measured:
    before = set(out.glob("*.json"))
    with tempfile.TemporaryDirectory() as home:
        command = [sys.executable, "-m", "lvwb_tui", "run", model, *flags, "--out", str(out)]
        done = subprocess.run(command, env=os.environ | {"LVWB_HOME": home}, capture_output=True)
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
    )
