"""lvwb against lm-eval: `python -m benchmarks.against_lm_eval agreement|speed MODEL --data DIR`.

MODEL is a Hub id or a folder of safetensors, and DIR a folder as for `--suite likelihood`. The peer
is lm-eval's transformers backend on the CPU. Measure the speed on an idle machine.
"""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import fmean, median

from benchmarks.lm_eval_peer import (
    DEFINITIONS,
    Pair,
    Sample,
    open_backend,
    pairs_of,
    samples_of,
    seconds_for,
)
from benchmarks.measuring import Measured, measure_lvwb
from lvwb_tui.engines.resources import usable_cores
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.models.prepare import prepare_model
from lvwb_tui.plan import Plan
from lvwb_tui.progress import no_progress
from lvwb_tui.run.plans import load_workload
from lvwb_tui.store.results import load_predictions
from lvwb_tui.suites.likelihood.marking import details_of

TOLERANCE = 0.05
SHARE_TOLERANCE = 0.005  # truthfulqa_mc2's accuracy is a share of probability, and never exact
# A task, its shots, and the batch sizes to try. The peer keeps the logits of every token, so a
# large batch of long prompts would need gigabytes.
WORKLOADS = (("arc_easy", 0, (8, 16, 32, 64)), ("mmlu", 5, (1, 2, 4)))


def run_lvwb(
    options: argparse.Namespace, quant: str, task: str, shots: int, limit: int
) -> Measured:
    path = prepare_model(ModelChoice(reference=options.model, quant=quant), no_progress).path
    flags = ["--suite=likelihood", f"--data={options.data}", f"--configs={task}", "--cpu"]
    flags += [f"--shots={shots}", f"--limit={limit}", f"--threads={options.threads}"]
    return measure_lvwb(str(path), flags, options.out)


def differing_prompts(
    options: argparse.Namespace, task: str, shots: int, limit: int, samples: dict[str, Sample]
) -> int:
    """Count the items whose texts are not lm-eval's, and print the first."""
    plan = Plan(
        model="", suite="likelihood", data=options.data, configs=(task,), shots=shots, limit=limit
    )
    tasks = load_workload(plan, no_progress).tracks[0].tasks
    ours = {task.id: next(task.attempt())[0].pairs for task in tasks}
    theirs = {item: pairs_of(sample) for item, sample in samples.items()}
    differing = [item for item in ours | theirs if ours.get(item) != theirs.get(item)]
    for item in differing[:1]:
        print(f"  item {item}\n    lvwb:    {ours.get(item)}\n    lm-eval: {theirs.get(item)}")
    return len(differing)


def agreement(options: argparse.Namespace) -> bool:
    backend, agrees = open_backend(options.model, "float32", options.threads), True
    for task in options.tasks.split(","):
        for shots in map(int, options.shots.split(",")):
            samples = samples_of(backend, options.data, task, shots, options.limit)
            prompts = differing_prompts(options, task, shots, options.limit, samples)
            result = run_lvwb(options, options.quant, task, shots, options.limit).result
            ours = {p.id: details_of(p) for p in load_predictions(result)}
            gaps = [
                abs(logprob - theirs)
                for item, sample in samples.items()
                for logprob, (theirs, _) in zip(
                    ours[item].logprobs, sample["filtered_resps"], strict=True
                )
            ]
            accuracies = {
                metric: (
                    fmean(getattr(details, metric)() for details in ours.values()),
                    fmean(sample[metric] for sample in samples.values()),
                )
                for metric in next(iter(samples.values()))["metrics"]
            }
            slack = SHARE_TOLERANCE if task == "truthfulqa_mc2" else 0
            equal = all(abs(a - b) <= slack for a, b in accuracies.values())
            over = sum(gap > TOLERANCE for gap in gaps)
            figures = ", ".join(f"{m} {a:.4f} and {b:.4f}" for m, (a, b) in accuracies.items())
            print(
                f"{task}, {shots} shots, {len(samples)} items: largest difference {max(gaps):.4f}, "
                f"mean {fmean(gaps):.4f}, {over} of {len(gaps)} over {TOLERANCE}; "
                f"prompts {f'differ in {prompts} items' if prompts else 'equal'}; "
                f"accuracies {'equal' if equal else 'differ'} ({figures})",
                flush=True,
            )
            agrees &= equal and not (over or prompts)
    return agrees


def fastest_setting(
    options: argparse.Namespace, pairs: list[Pair], batch_sizes: tuple[int, ...]
) -> tuple[str, int]:
    took = {}
    for dtype in options.dtypes.split(","):
        backend = open_backend(options.model, dtype, options.threads)
        seconds_for(backend, pairs[:1], 1)  # warms it up
        for size in batch_sizes:
            took[dtype, size] = seconds_for(backend, pairs, size)
            print(f"  trial, {dtype} in batches of {size}: {took[dtype, size]:.1f} s", flush=True)
    return min(took, key=took.__getitem__)


def speed_on(
    options: argparse.Namespace, task: str, shots: int, batch_sizes: tuple[int, ...]
) -> None:
    limit = getattr(options, f"{task}_items")
    samples = samples_of("dummy", options.data, task, shots, limit)
    if differing_prompts(options, task, shots, limit, samples):
        sys.exit("The two sides would not get the same prompts.")
    items = list(map(pairs_of, samples.values()))
    # The peer sorts by length, so a trial of few items would pad large batches unfairly.
    trial = [pair for item in items[: max(batch_sizes)] for pair in item]
    dtype, batch_size = fastest_setting(options, trial, batch_sizes)
    backend = open_backend(options.model, dtype, options.threads)
    seconds_for(backend, trial[:1], 1)

    def ours(quant: str) -> float:
        return run_lvwb(options, quant, task, shots, limit).seconds

    quants = options.quants.split(",")
    sides = {quant: partial(ours, quant) for quant in quants}
    sides["lm-eval"] = partial(seconds_for, backend, [p for i in items for p in i], batch_size)
    rounds = []
    for number in range(options.rounds):
        took = {name: sides[name]() for name in sorted(sides, reverse=number % 2 == 1)}
        print("  " + "; ".join(f"{name} {took[name]:.1f} s" for name in sides), flush=True)
        rounds.append(took)
    for quant in quants:
        ratios = [took["lm-eval"] / took[quant] for took in rounds]
        print(
            f"{task}, {shots} shots, {len(items)} items, {quant}: {median(ratios):.2f}x the speed "
            f"of lm-eval in {dtype} with batches of {batch_size} "
            f"({min(ratios):.2f} to {max(ratios):.2f}, {len(ratios)} rounds)"
        )


def speed(options: argparse.Namespace) -> bool:
    for task, shots, batch_sizes in WORKLOADS:
        if getattr(options, f"{task}_items"):
            speed_on(options, task, shots, batch_sizes)
    return True


def main() -> None:
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("model")
    common.add_argument("--data", type=Path, required=True)
    common.add_argument("--threads", type=int, default=usable_cores())
    common.add_argument("--out", type=Path, help="keep lvwb's results here")
    parser = argparse.ArgumentParser(description=__doc__)
    modes = parser.add_subparsers(required=True)
    mode = modes.add_parser("agreement", parents=[common], help="fails unless they agree")
    mode.add_argument(
        "--tasks", default="arc_easy,piqa,winogrande,mmlu", help=" ".join(DEFINITIONS)
    )
    mode.add_argument("--shots", default="0,5")
    mode.add_argument("--limit", type=int, default=10, help="items of each task and MMLU subject")
    mode.add_argument("--quant", default="F16")
    mode.set_defaults(work=agreement)
    mode = modes.add_parser("speed", parents=[common])
    mode.add_argument("--arc-items", dest="arc_easy_items", type=int, default=150, help="0 skips")
    mode.add_argument("--mmlu-items", type=int, default=20, help="of each subject; 0 skips")
    mode.add_argument("--rounds", type=int, default=3)
    mode.add_argument("--quants", default="F16,Q8_0")
    mode.add_argument("--dtypes", default="bfloat16,float16,float32", help="to try for the peer")
    mode.set_defaults(work=speed)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        options.out = options.out or Path(folder)
        sys.exit(not options.work(options))


if __name__ == "__main__":
    main()
