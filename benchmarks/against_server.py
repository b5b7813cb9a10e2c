"""lvwb against llama-server: `python -m benchmarks.against_server MODEL.gguf --data DIR`.

Both get the same file, items and threads, in alternation. Run it on an idle machine.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.measuring import measure_lvwb
from benchmarks.server_peer import measure_server
from lvwb_tui.engines.resources import usable_cores
from lvwb_tui.plan import Plan
from lvwb_tui.progress import no_progress
from lvwb_tui.suites.lvw.workload import load_workload


def compare_on(track: str, options: argparse.Namespace, out: Path) -> None:
    data = "builtin" if track == "decide" else options.data
    selection = Plan(model="", data=data, tracks=(track,), limit=options.limit)
    tasks = load_workload(selection, no_progress).tracks[0].tasks
    requests = [request for task in tasks for request in next(task.attempt())]
    flags = ["--data", data, "--track", track, "--limit", str(options.limit)]
    sides = {
        "lvwb": partial(measure_lvwb, options.model, [*flags, f"--threads={options.threads}"], out),
        "server": partial(measure_server, options.model, options.threads, requests),
    }
    ratios = []
    for number in range(options.rounds):
        took = {name: sides[name]() for name in sorted(sides, reverse=number % 2 == 1)}
        ours, theirs = took["lvwb"], took["server"]
        ratios.append(theirs.seconds / ours.seconds)
        print(f"  lvwb {ours}, {ours.outside_decode:.1%} outside llama_decode; server {theirs}")
    spread = f"{min(ratios):.2f} to {max(ratios):.2f}, {len(ratios)} rounds"
    print(f"{track}, {len(tasks)} items: {median(ratios):.2f}x the server's speed ({spread})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--data", default="official", help="for answer and reason")
    parser.add_argument("--tracks", default="decide,answer,reason")
    parser.add_argument("--limit", type=int, default=5, help="items from each set")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=usable_cores())
    parser.add_argument("--out", type=Path, help="keep lvwb's results here")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for track in options.tracks.split(","):
            compare_on(track, options, options.out or Path(folder))


if __name__ == "__main__":
    main()
