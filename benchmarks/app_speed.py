"""How quickly the app answers, and what it costs a run: `python -m benchmarks.app_speed MODEL`.

It drives the real program in a pseudo-terminal. Run it on an idle machine.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path
from statistics import median

from msgspec.structs import replace

from lvwb_tui.store.results import result_json, scan_results
from tests.support.command import complete
from tests.support.scripted import finish, smoke_plan
from tests.support.terminal import Terminal


def timed(terminal: Terminal, keys: str, expected: str) -> float:
    terminal.press(keys)
    began = time.perf_counter()
    terminal.wait_for(expected)
    return time.perf_counter() - began


def first_paint() -> float:
    began = time.perf_counter()
    with Terminal() as terminal:
        terminal.wait_for("SmolLM2-135M")
        return time.perf_counter() - began


def keys_and_stop(model: str) -> tuple[list[float], float]:
    words = ["tui", model, "--data", "builtin", "--track", "reason", "--fresh"]
    with Terminal(*words) as terminal:
        terminal.wait_for("writing")
        responses = []
        for keys, expected in [("l", "Engine log"), ("l", "Latest answers")] * 10:
            terminal.read(0.37)  # out of step with the redraws
            responses.append(timed(terminal, keys, expected))
        return responses, timed(terminal, "x", "Stopped")


def cost_to_a_run(model: str, *, app_first: bool) -> float:
    """Return the seconds on the tracks under the app, over those of the same run without it."""
    words = [model, "--data", "builtin", "--profile", "smoke", "--limit", "3", "--fresh"]
    seconds = {}
    for in_app in (app_first, not app_first):
        with tempfile.TemporaryDirectory() as folder:
            if in_app:
                with Terminal("tui", *words, "--out", folder) as terminal:
                    terminal.wait_for("Finished", seconds=900)
            else:
                complete("run", *words, "--out", folder)
            ((run,), _) = scan_results(Path(folder))
        seconds[in_app] = sum(track.wall_seconds or 0 for track in run.result.tracks.values())
    return seconds[True] / seconds[False]


def thousand_runs(folder: Path) -> None:
    result = finish(smoke_plan(limit=10)).result
    for number in range(1000):
        model = replace(result.model, label=f"checkpoint-{number}", file_sha256=f"{number:064}")
        text = result_json(replace(result, model=model, run_id=str(number)))
        (folder / f"{number}.json").write_text(text, encoding="utf-8")


def open_leaderboard(folder: Path) -> float:
    with Terminal("tui", "--out", folder) as terminal:
        terminal.wait_for("SmolLM2-135M")
        terminal.read(2)
        return timed(terminal, "4", "checkpoint-")


def report(what: str, values: list[float], unit: str = " s") -> None:
    spread = f"{min(values):.3f} to {max(values):.3f}"
    print(f"{what}: median {median(values):.3f}{unit} ({spread}, n = {len(values)})", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--pairs", type=int, default=3, help="runs with and without the app")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as results:
        os.environ["LVWB_HOME"] = home
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        first_paint()  # compiles the bytecode, as an install does
        report("First paint", [first_paint() for _ in range(5)])
        thousand_runs(Path(results))
        open_leaderboard(Path(results))
        report("Leaderboard of 1,000 runs", [open_leaderboard(Path(results)) for _ in range(3)])
        rounds = [keys_and_stop(options.model) for _ in range(3)]
        keys = sorted(seconds for responses, _ in rounds for seconds in responses)
        report(f"Key response, p95 {keys[int(len(keys) * 0.95)]:.3f} s", keys)
        report("Stop", [seconds for _, seconds in rounds])
        ratios = [cost_to_a_run(options.model, app_first=n % 2 == 1) for n in range(options.pairs)]
        if ratios:
            report("Run time under the app over headless", ratios, unit="")


if __name__ == "__main__":
    main()
