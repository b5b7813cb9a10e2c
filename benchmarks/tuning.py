"""What each choice in the engine is worth: `python -m benchmarks.tuning MODEL.gguf RESULT.json`.

The engine is made to write one track's stored replies again, token for token. Every variant then
works on the same text, where greedy replies would drift apart. Run it on an idle machine.
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import closing
from copy import copy
from itertools import chain
from pathlib import Path
from statistics import median

from lvwb_tui import load_predictions
from lvwb_tui.engines.base import EngineOptions, Finished
from lvwb_tui.exchange import Generate, Message, Sampler
from lvwb_tui.models.choice import ReadyModel
from lvwb_tui.records import Prediction

VARIANTS = (
    "as released",
    "no prompt lookup",
    "short drafts",
    "shared drafts",
    "one decode a step",
    "no flash attention",
    "32-bit cache",
    "long spin",
    "parallel 4",
    "a cache each",
    "stop loops",
)


def _apply(changes: Sequence[str]) -> None:
    if "long spin" in changes:
        os.environ["GOMP_SPINCOUNT"] = "300000"  # the library's own default
    from lvwb_tui.engines.inprocess import scheduler
    from lvwb_tui.engines.llama import context, engine

    usual = context._parameters

    def parameters(*arguments: object) -> object:
        params = usual(*arguments)
        if "no flash attention" in changes:
            params.flash_attn_type = context.llama.LLAMA_FLASH_ATTN_TYPE_DISABLED
        if "32-bit cache" in changes:
            params.type_k = params.type_v = context.llama.GGML_TYPE_F32
        return params

    context._parameters = parameters
    if "no prompt lookup" in changes:
        engine.longest_draft = lambda _: 0
    if "short drafts" in changes:
        engine.longest_draft = lambda _: 63
    if "shared drafts" in changes:
        scheduler._MOST_CELLS_DRAFTING = scheduler._WORTH_A_DECODE = sys.maxsize
    if "one decode a step" in changes:
        scheduler.Scheduler._groups = lambda self: [self._running[:]]
    if "a cache each" in changes:
        _separate_caches()


def _separate_caches() -> None:
    """Divide the cache among the replies that it has room for. No prefix is then shared."""
    from lvwb_tui.engines.inprocess.scheduler import Scheduler
    from lvwb_tui.engines.llama import context, engine

    parameters, groups = context._parameters, Scheduler._groups
    make_room, open_context = engine.LlamaEngine._make_room, engine.LlamaEngine._open_context
    each = 0

    def separate(*arguments: object) -> object:
        params = parameters(*arguments)
        params.kv_unified = False
        return params

    def note_largest(self: engine.LlamaEngine, needs: list[int], *rest: int) -> None:
        nonlocal each
        each = max(each, context.wanted_cells(needs, 1))
        make_room(self, needs, *rest)

    def divided(self: engine.LlamaEngine, cells: int, sequences: int, *rest: int) -> object:
        if not each:  # the trial as the model opens
            return open_context(self, cells, sequences)
        width = min(self._parallel, -(-cells // each))
        cache = open_context(self, max(cells, width * each), width, *rest)
        # A written reply leaves its second sequence empty, so that one needs no cache.
        pairs = ((sequence, copy(sequence)) for sequence in cache.sequences)
        cache.sequences = list(chain.from_iterable(pairs))
        return cache

    context._parameters = separate
    engine.LlamaEngine._make_room, engine.LlamaEngine._open_context = note_largest, divided
    # Only sequences with consecutive ids share a pass.
    Scheduler._groups = lambda self: [
        sorted(group, key=lambda job: job.slot.main.id) for group in groups(self)
    ]


def _replay(model: Path, predictions: Sequence[Prediction], variant: str, most: int) -> float:
    changes = variant.split("+")
    _apply(changes)
    from lvwb_tui.engines.inprocess import writing
    from lvwb_tui.engines.llama.engine import LlamaEngine

    class Scripted(writing.TokenPicker):
        def __init__(self, sampler: Sampler, *rest: object) -> None:
            super().__init__(sampler, *rest)
            self._script = iter(scripts[sampler.seed])

        def pick(self, *given: object) -> int:
            super().pick(*given)  # for its cost
            return next(self._script)

    writing.TokenPicker = Scripted
    ready = ReadyModel(path=model, label="", input="", size_bytes=0, file_sha256="")
    options = EngineOptions(
        may_widen="parallel 4" not in changes, chat_template="{{ messages[-1].content }}"
    )
    with closing(LlamaEngine(ready, options)) as engine:
        tokenize = engine._reader.vocabulary.tokenize
        scripts = [tokenize(prediction.output or ".")[:most] for prediction in predictions]
        requests = [
            Generate(
                (Message("user", prediction.prompt),),
                len(script),
                sampler=Sampler(seed=number),
                stop_loops="stop loops" in changes,
            )
            for number, (prediction, script) in enumerate(zip(predictions, scripts, strict=True))
        ]
        engine.check(requests)
        began, left = time.perf_counter(), len(requests)
        for ticket, request in enumerate(requests):
            engine.submit(ticket, request)
        while left:
            left -= sum(isinstance(update, Finished) for update in engine.step())
        return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("result")
    parser.add_argument("--track", default="reason")
    parser.add_argument("--items", type=int, default=12, help="evenly spaced")
    parser.add_argument("--tokens", type=int, default=4096, help="of each reply, at most")
    parser.add_argument("--ended", action="store_true", help="only replies that the model ended")
    parser.add_argument("--variants", default=",".join(VARIANTS[1:]), help="+ combines them")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--child", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        predictions = [
            prediction
            for prediction in load_predictions(options.result)
            if prediction.track == options.track
        ]
        predictions = [
            prediction
            for prediction in predictions
            if prediction.finish == "stop" or not options.ended
        ]
        predictions = predictions[:: max(1, len(predictions) // options.items)][: options.items]
        print(_replay(options.model, predictions, options.child, options.tokens))
        return
    took: dict[str, list[float]] = {v: [] for v in (VARIANTS[0], *options.variants.split(","))}
    for number in range(options.rounds):
        for variant in list(took)[:: -1 if number % 2 else 1]:
            command = [sys.executable, "-m", __spec__.name, *sys.argv[1:], "--child", variant]
            took[variant].append(float(subprocess.check_output(command)))
    for variant, seconds in took.items():
        ratios = [usual / own for usual, own in zip(took[VARIANTS[0]], seconds, strict=True)]
        spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
        print(f"{variant}: {median(seconds):.1f} s, {median(ratios):.2f}x the speed ({spread})")


if __name__ == "__main__":
    main()
