"""A callback for transformers' Trainer that evaluates each checkpoint as it is saved."""

from pathlib import Path
from typing import Any

from transformers import TrainerCallback

from lvwb_tui import Evaluation, LvwbError, evaluate


class EvaluateCheckpoints(TrainerCallback):  # type: ignore[misc]
    """Takes what `evaluate` does, without the model. Give the Trainer a `processing_class`."""

    def __init__(self, data: Any, **options: Any) -> None:
        self.data = data
        # transformers reads a checkpoint as it is. llama.cpp would keep a converted copy of each.
        self.options = {"backend": "hf", "profile": "full", **options}
        self.results: dict[int, Evaluation] = {}  # by step

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if not state.is_world_process_zero:
            return
        step = state.global_step
        checkpoint = Path(args.output_dir) / f"checkpoint-{step}"
        try:
            result = evaluate(checkpoint, self.data, **{"name": f"step-{step}", **self.options})
        except LvwbError as error:  # a failed evaluation should not end a long training run
            print(f"lvwb could not evaluate step {step}: {error}")
            return
        self.results[step] = result
        scores = {f"lvwb/{track}": score for track, score in result.scores.items()}
        state.log_history.append({"step": step, **scores})
        print(f"lvwb at step {step}: {result.scores}", *result.notices, sep="\n")
