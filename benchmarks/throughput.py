"""This checkout against another: `python -m benchmarks.throughput MODEL.gguf OTHER --data DIR`.

Both run the same items with their default engine settings, in alternation. Further flags, such as
--reason-budget, go to `lvwb run`. Run it on an idle machine.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.measuring import CHECKOUT, measure_lvwb, spread


def compare_on(track: str, options: argparse.Namespace, more: list[str], out: Path) -> None:
    data = "builtin" if track == "decide" else options.data
    flags = ["--data", data, "--track", track, "--limit", str(options.limit), *more]
    sides = {"this": CHECKOUT, "other": options.other.resolve()}
    rounds = []
    for number in range(options.rounds):
        order = sorted(sides, reverse=number % 2 == 1)
        took = {name: measure_lvwb(options.model, flags, out, sides[name]) for name in order}
        rounds.append((took["this"], took["other"]))
        print(f"  this {took['this']}; other {took['other']}", flush=True)
    speed = spread([theirs.seconds / ours.seconds for ours, theirs in rounds])
    memory = spread([ours.peak_bytes / theirs.peak_bytes for ours, theirs in rounds])
    print(f"{track}, {len(rounds)} rounds: speed {speed}, memory {memory}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("model")
    parser.add_argument("other", type=Path, help="a checkout of another version of lvwb")
    parser.add_argument("--data", default="official", help="for answer and reason")
    parser.add_argument("--tracks", default="decide,answer,reason")
    parser.add_argument("--limit", type=int, default=10, help="items from each set")
    parser.add_argument("--rounds", type=int, default=3)
    options, more = parser.parse_known_args()
    if not (options.other / "lvwb_tui").is_dir():
        parser.error(f"{options.other} is not a checkout of lvwb")
    with tempfile.TemporaryDirectory() as folder:
        for track in options.tracks.split(","):
            compare_on(track, options, more, Path(folder))


if __name__ == "__main__":
    main()
