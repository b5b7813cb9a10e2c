"""lvwb against llama-server: `python -m benchmarks.against_server MODEL.gguf --data DIR`.

Both get the same file, items, threads and slots, in alternation. Run it on an idle machine.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.measuring import measure_lvwb, spread
from benchmarks.server_peer import measure_server
from lvwb_tui.engines.resources import usable_cores
from lvwb_tui.plan import DEFAULTS, Plan
from lvwb_tui.progress import no_progress
from lvwb_tui.suites.lvw.workload import load_workload


def compare_on(track: str, options: argparse.Namespace, out: Path) -> None:
    data = "builtin" if track == "decide" else options.data
    selection = Plan(
        model="",
        data=data,
        tracks=(track,),
        limit=options.limit,
        reason_budget=options.reason_budget,
    )
    tasks = load_workload(selection, no_progress).tracks[0].tasks
    requests = [request for task in tasks for request in next(task.attempt())]
    flags = ["--data", data, "--track", track, "--limit", str(options.limit)]
    flags += ["--threads", str(options.threads), "--reason-budget", str(options.reason_budget)]
    lvwb = partial(measure_lvwb, options.model, flags, out)
    server = partial(
        measure_server, options.model, options.threads, requests, program=options.server
    )
    ratios = []
    for number in range(options.rounds):
        if number % 2 == 0:  # lvwb begins, since the server takes its width by default
            ours = lvwb()
            slots = options.slots or ours.parallel
            theirs = server(slots=slots)
        else:
            theirs = server(slots=slots)
            ours = lvwb()
        ratios.append(theirs.seconds / ours.seconds)
        print(f"  lvwb {ours}, {ours.outside_decode:.1%} outside llama_decode; server {theirs}")
    work = f"{len(tasks)} items, {slots} slots, {len(ratios)} rounds"
    print(f"{track}, {work}: {spread(ratios)} times the server's speed", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--data", default="official", help="for answer and reason")
    parser.add_argument("--tracks", default="decide,answer,reason")
    parser.add_argument("--limit", type=int, default=5, help="items from each set")
    parser.add_argument("--reason-budget", type=int, default=DEFAULTS.reason_budget)
    parser.add_argument(
        "--server",
        default="",
        metavar="PROGRAM",
        help="a llama-server compiled for this processor, in place of xllamacpp's generic build",
    )
    parser.add_argument("--slots", type=int, help="for the server, in place of lvwb's width")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=usable_cores())
    parser.add_argument("--out", type=Path, help="keep lvwb's results here")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for track in options.tracks.split(","):
            compare_on(track, options, options.out or Path(folder))


if __name__ == "__main__":
    main()
