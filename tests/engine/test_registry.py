"""Which engine a model goes to, and what it takes to add one."""

import json
from dataclasses import replace

import pytest

from lvwb_tui.engines import registry
from lvwb_tui.engines.base import EngineOptions
from lvwb_tui.errors import LvwbError
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.progress import no_progress
from lvwb_tui.records import ModelRecord
from tests.support.scripted import Script, ScriptedEngine


@pytest.fixture
def toy(monkeypatch):
    """Registers an engine that can only decide."""

    def open_toy(choice, options, progress, log):
        record = ModelRecord(label="Toy", input=choice.reference, format="toy", backend="toy")
        script = Script(info={"capabilities": frozenset({"decide"}), "reasons": {}})
        return record, ScriptedEngine(script, "toy")

    entry = registry.EngineEntry(("toy",), lambda c: c.reference.endswith(".toy"), lambda: open_toy)
    monkeypatch.setattr(registry, "ENGINES", (*registry.ENGINES, entry))


@pytest.mark.usefixtures("toy")
@pytest.mark.parametrize("words", [["anything", "--backend", "toy"], ["model.toy"]])
def test_one_entry_adds_an_engine(lvwb, words):
    printed = lvwb("run", *words, "--profile", "smoke", "--data", "builtin", "--json")
    result = json.loads(printed.out)
    assert result["model"]["backend"] == "toy"
    assert list(result["tracks"]) == ["decide"]
    assert result["not_applicable"]["answer"] == "its engine cannot generate"


@pytest.mark.usefixtures("toy")
def test_an_unknown_backend_gets_the_registered_names():
    with pytest.raises(LvwbError, match=r"Choose from: auto, llama, hf, openai, ollama, toy\."):
        registry.check_backend("tpu")


@pytest.mark.parametrize(
    ("fields", "backend"),
    [
        ({}, "llama"),
        ({"backend": "auto"}, "llama"),
        ({"backend": "hf"}, "hf"),
        ({"base": "other"}, "hf"),
        ({"backend": "ollama"}, "openai"),
        ({"reference": "localhost:1"}, "openai"),
        # These two go to the engine that explains the conflict.
        ({"backend": "llama", "dtype": "float32"}, "hf"),
        ({"backend": "hf", "reference": "localhost:1"}, "openai"),
    ],
)
def test_the_choice_of_engine(monkeypatch, fields, backend):
    def naming_itself(entry):
        return replace(entry, import_opener=lambda: lambda *_: entry.backends[0])

    monkeypatch.setattr(registry, "ENGINES", tuple(map(naming_itself, registry.ENGINES)))
    choice = ModelChoice(**{"reference": "tiny"} | fields)
    assert registry.open_engine(choice, EngineOptions(), no_progress, print) == backend
