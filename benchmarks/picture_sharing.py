"""Five questions about a picture against one: `python -m benchmarks.picture_sharing MODEL MMPROJ`.

It also times llama-server on the same five. Every timing has a new picture, so nothing is reused
from the last. It fails if five cost more than 1.5 times one. Run it on an idle machine.
"""

import argparse
import itertools
import os
import sys
import tempfile
import time
from contextlib import closing
from statistics import median

from PIL import Image, ImageDraw

from benchmarks.server_peer import measure_server
from lvwb_tui.engines.base import Engine, EngineOptions, Finished
from lvwb_tui.engines.llama.opening import open_gguf
from lvwb_tui.engines.resources import usable_cores
from lvwb_tui.exchange import Decide, Decided, Message, Question
from lvwb_tui.media import store_drawing
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.progress import no_progress

MOST_RATIO = 1.5
QUESTIONS = (
    "What colour is the shape?\nA) blue\nB) red",
    "Which shape is it?\nA) circle\nB) square",
    "How many shapes are there?\nA) one\nB) two",
    "What colour is the background?\nA) black\nB) white",
    "Is there any writing?\nA) yes\nB) no",
)
_radii = itertools.count(100)


def about_a_new_picture(count: int, size: tuple[int, int]) -> tuple[Question, ...]:
    drawing = Image.new("RGB", size, "white")
    ImageDraw.Draw(drawing).circle((size[0] / 2, size[1] / 2), next(_radii), fill=(220, 20, 20))
    media = (store_drawing(drawing),)
    prompts = (Message("user", f"{text}\nAnswer with the letter.", media) for text in QUESTIONS)
    return tuple(Question("q", "choice", "", None, (one,), ("A", "B")) for one in prompts)[:count]


def seconds_for(engine: Engine, requests: list[Decide]) -> float:
    began = time.perf_counter()
    engine.check(requests)
    for ticket, request in enumerate(requests):
        engine.submit(ticket, request)
    replies = []
    while len(replies) < len(requests):
        replies += [event.reply for event in engine.step() if isinstance(event, Finished)]
    if failed := [reply for reply in replies if not isinstance(reply, Decided)]:
        sys.exit(str(failed[0]))
    return time.perf_counter() - began


def measure_round(engine: Engine, options: argparse.Namespace) -> dict[str, float]:
    one, five, apart, served = (about_a_new_picture(n, options.size) for n in (1, 5, 5, 5))
    files = options.model, options.threads, [Decide(None, served)], options.mmproj
    return {
        "one question": seconds_for(engine, [Decide(None, one)]),
        "five in one request": seconds_for(engine, [Decide(None, five)]),
        "five requests": seconds_for(engine, [Decide(None, (question,)) for question in apart]),
        "five on llama-server": measure_server(*files, options.image_tokens).seconds,
    }


def report(rounds: list[dict[str, float]], name: str, baseline: str) -> float:
    ratios = [took[name] / took[baseline] for took in rounds]
    spread = f"{min(ratios):.2f} to {max(ratios):.2f}, {len(ratios)} rounds"
    print(f"{name}: {median(ratios):.2f} times the time of {baseline} ({spread})")
    return median(ratios)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("mmproj")
    parser.add_argument("--threads", type=int, default=usable_cores())
    parser.add_argument("--image-tokens", type=int, default=64)
    parser.add_argument("--size", type=int, nargs=2, default=(512, 512))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    settings = EngineOptions(
        threads=options.threads,
        mmproj=options.mmproj,
        image_tokens=options.image_tokens,
        needs=("see",),
    )
    rounds = []
    with tempfile.TemporaryDirectory() as home:
        os.environ["LVWB_HOME"] = home
        choice = ModelChoice(reference=options.model)
        with closing(open_gguf(choice, settings, no_progress, lambda _: None)[1]) as engine:
            seconds_for(engine, [Decide(None, about_a_new_picture(1, options.size))])  # loads it
            for _ in range(options.rounds):
                rounds.append(took := measure_round(engine, options))
                print("  " + ", ".join(f"{name} {seconds:.1f} s" for name, seconds in took.items()))
    shared = [report(rounds, n, "one question") for n in ("five in one request", "five requests")]
    report(rounds, "five on llama-server", "five in one request")
    if max(shared) > MOST_RATIO:
        sys.exit(f"Five questions took more than {MOST_RATIO} times as long as one.")


if __name__ == "__main__":
    main()
