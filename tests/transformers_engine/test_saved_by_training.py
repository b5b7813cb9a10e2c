"""Checkpoints as training scripts save them give the same logits as tidy ones."""

import pytest

from tests.engine.driving import answer, generate, words
from tests.support.tiny_safetensors import (
    RENAMINGS,
    edit_json,
    remove_from_json,
    rename_tensors,
    write_tiny_adapter,
    write_tiny_checkpoint,
)


def log_probabilities(engine):
    (reply,) = answer(engine, [generate(words(9, 1), 3, logprobs=20)])
    assert [len(top) for top in reply.logprobs] == [20] * 3
    return reply.logprobs


@pytest.mark.parametrize("tied", [False, True])
def test_tensors_renamed_by_training(tmp_path, engine_for, tied):
    def checkpoint(name):
        return write_tiny_checkpoint(tmp_path / name, tie_word_embeddings=tied)

    clean = log_probabilities(engine_for(checkpoint("clean")))
    for name, rename in RENAMINGS.items():
        rename_tensors(checkpoint(name), rename, shards=2)
        engine = engine_for(tmp_path / name)
        assert log_probabilities(engine) == clean, name


def test_an_adapter_that_was_trained_on_a_compiled_model(tmp_path, folder, engine_for):
    write_tiny_adapter(tmp_path / "clean", base=folder)
    write_tiny_adapter(tmp_path / "compiled", base=folder, wrapper="_orig_mod.")
    clean = log_probabilities(engine_for(tmp_path / "clean"))
    assert log_probabilities(engine_for(tmp_path / "compiled")) == clean


@pytest.mark.parametrize(("family", "backend"), [("qwen3", "hf"), ("mistral", "")])
def test_a_config_that_names_only_its_class(tmp_path, hub, engine_for, family, backend):
    folder = write_tiny_checkpoint(tmp_path / "model", family)
    clean = log_probabilities(engine_for(folder))
    edit_json(folder / "config.json", model_type=None)
    assert log_probabilities(engine_for(folder, backend=backend)) == clean
    remove_from_json(folder / "config.json", "model_type")
    hub.add_repo("org/m", folder)
    assert log_probabilities(engine_for("org/m", backend=backend)) == clean


@pytest.mark.parametrize(
    ("classes", "message"),
    [(None, "Copy model_type from"), (["NovelForCausalLM"], "type, 'NovelForCausalLM'")],
)
def test_a_config_that_names_no_known_type_is_refused(folder, refusal, classes, message):
    edit_json(folder / "config.json", model_type=None, architectures=classes)
    assert message in refusal(folder, backend="hf")
