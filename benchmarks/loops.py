"""What loops cost: `python -m benchmarks.loops MODEL.gguf RESULT.json [--replay-only]`.

The result is one track of that model without --stop-loops, made just before on this idle machine.
"""

import argparse
import json
import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from benchmarks.measuring import measure_lvwb
from lvwb_scorer import Item, mark_reply
from lvwb_tui import load_predictions, load_result
from lvwb_tui.engines.inprocess.prompt_lookup import PromptLookup
from lvwb_tui.engines.llama import native
from lvwb_tui.engines.llama.weights import GgufVocabulary, Weights
from lvwb_tui.models.choice import ReadyModel
from lvwb_tui.progress import no_progress
from lvwb_tui.records import Prediction


def replay(model: Path, predictions: Sequence[Prediction]) -> None:
    """Print what stopping loops would change in the stored replies. A new run's would drift."""
    native.start_backends()
    ready = ReadyModel(path=model, label="", input="", size_bytes=0, file_sha256="")
    stopped = changed = lost = saved = 0
    with closing(Weights(ready, cpu=True, progress=no_progress, log=native.NativeLog())) as weights:
        vocabulary = GgufVocabulary(weights.handle)
        for prediction in predictions:
            lookup = PromptLookup(vocabulary.tokenize(prediction.prompt))
            tokens = vocabulary.tokenize(prediction.output)
            for count, token in enumerate(tokens, 1):
                lookup.add(token)
                if lookup.is_looping():
                    text = b"".join(vocabulary.pieces[t] for t in tokens[:count])
                    item = Item.from_row(prediction.item)
                    right = mark_reply(item, text.decode(errors="replace"), cut_off=True).careful
                    stopped, saved = stopped + 1, saved + len(tokens) - count
                    changed += right != (prediction.outcome == "right")
                    lost += prediction.outcome == "right" and not right
                    break
    share = saved / sum(prediction.output_tokens for prediction in predictions)
    total = len(predictions)
    print(f"{stopped} of {total} replies would stop, saving {share:.0%} of the output tokens.")
    print(f"{changed} careful verdicts would change; {lost} of them were right.")


def flags_for(predictions: Sequence[Prediction], folder: Path) -> list[str]:
    for prediction in predictions:
        (folder / prediction.config).mkdir(parents=True, exist_ok=True)
        with (folder / prediction.config / "test.jsonl").open("a", encoding="utf-8") as file:
            print(json.dumps(prediction.item), file=file)
    return ["--data", str(folder), "--track", predictions[0].track, "--profile", "full"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("result")
    parser.add_argument("--replay-only", action="store_true")
    options = parser.parse_args()
    predictions = load_predictions(options.result)
    replay(Path(options.model), predictions)
    if options.replay_only:
        return
    whole = load_result(options.result).tracks[predictions[0].track].wall_seconds
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        flags = [*flags_for(predictions, folder / "items"), "--stop-loops"]
        stopping = measure_lvwb(options.model, flags, folder)
        print(f"--stop-loops: {stopping}; {whole / stopping.seconds:.2f}x as fast as {whole} s")


if __name__ == "__main__":
    main()
