"""Time and memory at ten times the items: `python -m benchmarks.scaling MODEL.gguf`."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.measuring import measure_lvwb


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--limit", type=int, default=2, help="cases a workflow, at most 10")
    options = parser.parse_args()
    flags = ["--data", "builtin", "--track", "decide", "--limit"]
    with tempfile.TemporaryDirectory() as out:
        few, many = (
            measure_lvwb(options.model, [*flags, str(options.limit * times)], Path(out))
            for times in (1, 10)
        )
    print(f"{few}, then {many}")
    time, memory = many.seconds / few.seconds, many.peak_bytes / few.peak_bytes
    print(f"{time:.1f}x the time, {memory:.2f}x the memory")


if __name__ == "__main__":
    main()
