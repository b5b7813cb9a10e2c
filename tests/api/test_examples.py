import logging
import os
import random
import shlex
import signal
import warnings
from pathlib import Path
from string import Template

import numpy as np
import pytest
import yaml

from lvwb_tui import compare, evaluate
from tests.support.scripted import Script, use_script
from tests.support.sums import knows
from tests.support.tiny_safetensors import write_tiny_adapter, write_tiny_checkpoint

WORKFLOW = Path(__file__).parents[2] / "examples" / "github-actions.yml"
TEXTS = [{"text": f"The cat sat on mat {n}."} for n in range(3)]


@pytest.fixture
def transformers(monkeypatch):
    # With PyTorch imported, a collection takes longer than a test.
    monkeypatch.setattr("gc.collect", lambda: 0)
    return pytest.importorskip("transformers")


def test_the_workflows_commands_pass_a_better_model(tmp_path, monkeypatch, lvwb):
    workflow = yaml.safe_load(WORKFLOW.read_text())
    data = tmp_path / "questions.csv"
    data.write_text("question,answer\n" + "".join(f"What is {n} ?,{n}\n" for n in range(10)))
    variables = workflow["env"] | {"DATA": data, "BASELINE": "old", "CANDIDATE": "new"}
    lines = [step.get("run", "") for step in workflow["jobs"]["evaluate"]["steps"]]
    commands = [shlex.split(line.partition("|")[0]) for line in lines if line.startswith("lvwb ")]
    for command, known in zip(commands, (0, 10, 0), strict=True):
        use_script(monkeypatch, Script(knows(range(known))))
        out, err = lvwb(*(Template(word).substitute(variables) for word in command[1:]))
    assert out.startswith("### Use candidate")
    assert err == "--fail-unless-as-good passes.\n"


def test_evaluating_leaves_the_process_as_it_was(tmp_path, transformers, capfd):
    import torch

    def state():
        return (
            torch.get_num_threads(),
            torch.get_rng_state().tolist(),
            torch.is_grad_enabled(),
            random.getstate(),
            np.random.get_state()[1].tolist(),
            signal.getsignal(signal.SIGINT),
            dict(os.environ),
            list(warnings.filters),
            list(logging.getLogger("transformers").handlers),
            transformers.logging.is_progress_bar_enabled(),
        )

    pytest.importorskip("peft")
    base = write_tiny_checkpoint(tmp_path / "base")
    write_tiny_adapter(tmp_path / "adapter", base)  # PEFT draws random weights as it loads one
    transformers.logging.enable_progress_bar()
    before, threads = state(), 2 if torch.get_num_threads() == 1 else 1
    options = {"suite": "likelihood", "backend": "hf", "threads": threads, "cpu": True}
    assert evaluate(tmp_path / "adapter", TEXTS, **options).settings["threads"] == threads
    assert state() == before
    assert capfd.readouterr() == ("", "")


def test_the_callback_evaluates_each_checkpoint_of_a_trainer(tmp_path, transformers):
    from examples.checkpoint_callback import EvaluateCheckpoints

    base = write_tiny_checkpoint(tmp_path / "base", dtype="F32")
    tokenizer = transformers.AutoTokenizer.from_pretrained(base, pad_token="<|im_end|>")
    tokens = tokenizer.encode(TEXTS[0]["text"])
    callback = EvaluateCheckpoints(TEXTS, suite="likelihood", threads=1, cpu=True)
    settings = {"max_steps": 4, "save_steps": 2, "learning_rate": 0.01, "use_cpu": True}
    trainer = transformers.Trainer(
        transformers.AutoModelForCausalLM.from_pretrained(base),
        transformers.TrainingArguments(str(tmp_path / "out"), report_to="none", **settings),
        train_dataset=[{"input_ids": tokens, "labels": tokens}],
        processing_class=tokenizer,
        callbacks=[callback],
    )
    trainer.train()
    key, results = "lvwb/likelihood@loss", callback.results
    logged = {entry["step"]: entry[key] for entry in trainer.state.log_history if key in entry}
    assert logged == {2: results[2].score, 4: results[4].score}
    assert compare("step-2", results[4]).tracks["likelihood@loss"].difference < 0
