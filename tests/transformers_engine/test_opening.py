"""Which models reach transformers, which files are fetched, and what is refused."""

import json
import subprocess
import sys

import pytest

from lvwb_tui.analysis.criterion import lineage_doubt
from lvwb_tui.cli.doctor import diagnose
from lvwb_tui.extras import how_to_install
from tests.engine.driving import answer, generate
from tests.support.tiny_safetensors import (
    edit_json,
    random_weights,
    tiny_config,
    write_json,
    write_tiny_adapter,
    write_tiny_checkpoint,
    write_weights,
)

OWN_CODE = """
import sys
from transformers import LlamaConfig, LlamaForCausalLM, logging

print("own code ran")

class OwnConfig(LlamaConfig):
    model_type = "own"

class OwnForCausalLM(LlamaForCausalLM):
    config_class = OwnConfig

    def forward(self, input_ids, past_key_values=None, use_cache=None, **ignores_padding):
        print("a warning", file=sys.stderr)
        logging.get_logger("transformers.own").warning("a log line")
        return super().forward(input_ids, cache=past_key_values, use_cache=use_cache)
"""


def fetched(hub):
    paths = (str(request) for request in hub.requests)
    return " ".join(path for path in paths if "/resolve/" in path)


@pytest.fixture
def no_extra(monkeypatch):
    monkeypatch.setattr("lvwb_tui.models.unconverted.find_spec", lambda name: None)


def test_a_repo_that_cannot_be_converted_runs_and_runs_offline(
    folder, hub, opened, log, monkeypatch
):
    edit_json(folder / "config.json", hidden_act="gelu")
    for name in ("pytorch_model.bin", "train.py", "trainer_state.json"):
        (folder / name).write_text("{}")
    hub.add_repo("org/tiny", folder)
    record, engine = opened("org/tiny")
    assert (record.label, record.repo, record.quant) == (
        "tiny · safetensors",
        "org/tiny",
        "safetensors",
    )
    assert any("'gelu'" in line for line in log)
    assert "model.safetensors" in fetched(hub)
    assert not any(name in fetched(hub) for name in (".bin", ".py", "trainer"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert opened("org/tiny")[1].info.identity == engine.info.identity


def test_a_tokenizer_that_the_conversion_process_cannot_match(folder, opened):
    edit_json(folder / "tokenizer.json", normalizer={"type": "Lowercase"})
    assert opened(folder)[0].backend == "transformers"


def test_a_repo_without_tokenizer_json(folder, hub, opened, refusal):
    model = json.loads((folder / "tokenizer.json").read_text())["model"]
    (folder / "tokenizer.json").unlink()
    assert "no other tokenizer" in refusal(folder)
    write_json(folder / "vocab.json", model["vocab"])
    merges = "".join(f"{left} {right}\n" for left, right in model["merges"])
    (folder / "merges.txt").write_text(f"#version: 0.2\n{merges}", encoding="utf-8")
    write_json(folder / "tokenizer_config.json", {"tokenizer_class": "GPT2Tokenizer"})
    hub.add_repo("org/old", folder)
    (reply,) = answer(opened("org/old")[1], [generate("The", 2)])
    assert (reply.prompt, reply.prompt_tokens) == ("User:\nThe\n\nAssistant:\n", 20)


def test_an_adapter_repo_fetches_its_base_and_base_overrides_it(tmp_path, folder, hub, opened):
    write_tiny_adapter(tmp_path / "lora", base="org/base")
    hub.add_repo("org/base", folder)
    hub.add_repo("org/lora", tmp_path / "lora")
    record, engine = opened("org/lora")
    assert (record.label, record.repo) == ("lora · adapter", "org/lora")
    assert engine.settings()["base"].startswith("org/base@")
    other = write_tiny_checkpoint(tmp_path / "other", seed=5)
    assert opened("org/lora", base=str(folder))[1].info.identity == engine.info.identity
    assert opened("org/lora", base=str(other))[1].info.identity != engine.info.identity


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"width": 32}, "does not fit tiny"),
        ({"target_modules": ["q_proj", "v_proj"]}, "does not fit tiny: it lacks"),
        ({"layers_to_transform": [0]}, "does not fit tiny: it adds"),
        ({"peft_type": "PROMPT_TUNING"}, "not a plain LoRA"),
        ({"task_type": "SEQ_CLS"}, "the task SEQ_CLS"),
        ({"base_model_name_or_path": None}, "Name it with --base"),
        ({"base_model_name_or_path": "/gone/base"}, "no file or folder at /gone/base"),
    ],
)
@pytest.mark.filterwarnings("ignore:Found .* adapter keys")
def test_adapters_that_cannot_be_applied(tmp_path, folder, refusal, changes, message):
    write_tiny_adapter(tmp_path / "lora", base=folder, **changes)
    assert message in refusal(tmp_path / "lora")


def test_identity_follows_content_and_dtype_but_not_the_path(tmp_path, folder, engine_for):
    def identity(model=folder, **flags):
        return engine_for(model, **flags).info.identity

    seen = [identity(), identity(dtype="bfloat16"), identity(parallel=1)]
    assert identity(write_tiny_checkpoint(tmp_path / "copy")) == seen[0]
    write_weights(folder, random_weights(tiny_config(), seed=1))
    seen.append(identity())
    edit_json(folder / "config.json", rms_norm_eps=0.1)
    seen.append(identity())
    edit_json(folder / "tokenizer.json", normalizer={"type": "Lowercase"})
    assert len({*seen, identity()}) == 6


def test_own_code_needs_trust_and_writes_only_to_the_log(
    tmp_path, folder, hub, opened, refusal, log, capfd, monkeypatch
):
    modules = str(tmp_path / "modules")
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", modules)
    (folder / "own.py").write_text(OWN_CODE)
    classes = {"AutoConfig": "own.OwnConfig", "AutoModelForCausalLM": "own.OwnForCausalLM"}
    edit_json(folder / "config.json", model_type="own", auto_map=classes)
    hub.add_repo("org/own", folder)
    assert "pass --trust-remote-code" in refusal(folder)
    assert "pass --trust-remote-code" in refusal("org/own")
    assert not any(name in fetched(hub) for name in ("own.py", "model.safetensors"))
    assert "own code ran" not in log
    _, engine = opened("org/own", trust_remote_code=True)
    assert answer(engine, [generate("hi", 2)])[0].output_tokens == 2
    # The trial has noticed that this model ignores padding.
    assert engine.settings()["batching"] == "one sequence a pass"
    assert engine.settings()["remote_code"] is True
    assert {"own code ran", "a log line", "a warning"} <= set(log)
    assert capfd.readouterr() == ("", "")
    assert "pass --trust-remote-code" in refusal("org/own")


def test_a_known_type_with_a_class_of_its_own_is_not_run_as_the_plain_one(folder, refusal):
    edit_json(folder / "config.json", auto_map={"AutoModelForCausalLM": "own.OwnForCausalLM"})
    assert "pass --trust-remote-code" in refusal(folder)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"model_type": "t5", "is_encoder_decoder": True}, "an encoder-decoder model"),
        ({"model_type": "t5", "architectures": None}, "does not continue a prompt"),
        ({"model_type": "bert", "architectures": ["BertModel"]}, "BertModel: an encoder"),
        ({"architectures": ["LlamaForSequenceClassification"]}, "a classifier"),
        ({"model_type": "llama9"}, "does not know org/m's type, 'llama9'"),
    ],
)
def test_other_kinds_are_refused_before_their_weights_come(folder, hub, refusal, config, message):
    edit_json(folder / "config.json", **config)
    hub.add_repo("org/m", folder)
    assert message in refusal("org/m")
    assert "model.safetensors" not in fetched(hub)


@pytest.mark.parametrize(
    ("config", "message"),
    [({"num_hidden_layers": 3}, "lacks model.layers.2"), ({"intermediate_size": 8}, "shape")],
)
def test_no_weight_is_left_random(folder, refusal, config, message):
    edit_json(folder / "config.json", **config)
    assert message in refusal(folder, backend="hf")


def test_an_index_cannot_lead_to_a_pickle(folder, refusal):
    (folder / "model.safetensors").rename(folder / "model-00001-of-00002.safetensors")
    (folder / "rest.bin").write_bytes(b"")
    shards = {"a": "model-00001-of-00002.safetensors", "b": "rest.bin"}
    write_json(folder / "model.safetensors.index.json", {"weight_map": shards})
    assert "never opens a pickle" in refusal(folder, backend="hf")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"backend": "llama"}, "Without --backend llama, transformers may run it"),
        ({"quant": "Q8_0"}, "its activation is 'gelu'"),
        ({"quant": "Q8_0", "dtype": "float16"}, "--quant is for llama.cpp"),
        ({"base": "org/base"}, "not an adapter"),
        ({"parallel": 65}, "from 1 to 64"),
    ],
)
def test_flags_that_do_not_fit(folder, refusal, flags, message):
    edit_json(folder / "config.json", hidden_act="gelu")
    assert message in refusal(folder, **flags)


def test_without_the_extra_no_weights_are_fetched(tmp_path, folder, hub, refusal, no_extra):
    edit_json(folder / "config.json", hidden_act="gelu")
    write_tiny_adapter(tmp_path / "lora", base="org/m")
    hub.add_repo("org/m", folder)
    hub.add_repo("org/lora", tmp_path / "lora")
    for repo, reason in (("org/m", "'gelu'"), ("org/lora", "is an adapter")):
        message = refusal(repo)
        assert reason in message
        assert how_to_install("hf") in message
    assert "model.safetensors" not in fetched(hub)
    assert next(f.state for f in diagnose() if f.topic == "hf extra") == "note"


def test_the_picker_does_not_import_pytorch(tmp_path, folder, hub):
    edit_json(folder / "config.json", hidden_act="gelu")
    write_tiny_adapter(tmp_path / "tuned", base=folder)
    script = (
        "import sys; from lvwb_tui.models.discovery import ModelChoice, inspect_local;"
        "print(*(inspect_local(ModelChoice(reference=p)).quant for p in sys.argv[1:]),"
        "{'torch', 'transformers', 'peft'} & set(sys.modules))"
    )
    out = subprocess.check_output([sys.executable, "-c", script, folder, tmp_path / "tuned"])
    assert out.split() == [b"transformers", b"adapter", b"set()"]


def test_an_adapter_and_its_base_are_one_lineage_on_either_engine(folder, opened, tmp_path):
    write_tiny_adapter(tmp_path / "lora", base=folder)
    records = [opened(tmp_path / "lora")[0], opened(folder, backend="hf")[0], opened(folder)[0]]
    assert [record.backend for record in records] == ["transformers", "transformers", "llama.cpp"]
    assert lineage_doubt(records) == ""
