"""What each engine says about itself, which journals and results store."""

import os
from contextlib import closing
from dataclasses import replace

import pytest

from lvwb_tui.engines.base import EngineOptions
from lvwb_tui.engines.llama import native, open_llama_engine
from lvwb_tui.engines.server import launching, open_server, opening
from lvwb_tui.engines.transformers.opening import open_transformers
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.models.choice import ModelChoice, ReadyModel
from lvwb_tui.progress import no_progress
from tests.support.decision_gguf import decision_gguf
from tests.support.fake_server import serve  # noqa: F401
from tests.support.llama_server import write_launcher
from tests.support.tiny_gguf import CHATML, write_tiny_gguf
from tests.support.tiny_safetensors import write_tiny_checkpoint

SHA = "ab" * 32
BATCHED = EngineOptions(threads=1, cpu=True)
REPEATABLE = replace(BATCHED, parallel=1)
OVERRIDDEN = replace(BATCHED, chat_template=f"x{CHATML}", thinking_markers=("<a>", "</a>"))


@pytest.fixture
def info_of(tmp_path, monkeypatch, serve):  # noqa: F811
    """Opens an engine with its build name, versions, file hashes and address held fixed."""

    def gguf(decision_type):
        path = write_tiny_gguf(tmp_path / "text.gguf")
        if decision_type:
            path = decision_gguf(path, tmp_path / "decision.gguf", decision_type)
        names = {"label": "m", "input": "m", "decision_type": decision_type}
        return ReadyModel(path=path, size_bytes=1, file_sha256=SHA, **names)

    def llama(options, decision_type=""):
        monkeypatch.setattr(native, "build_name", lambda: "llama.cpp 1")
        return open_llama_engine(gguf(decision_type), options)

    def transformers(options):
        pytest.importorskip("transformers")
        package = "lvwb_tui.engines.transformers"
        monkeypatch.setattr(f"{package}.engine.version", lambda library: "1.0")
        monkeypatch.setattr(f"{package}.opening.content_sha256", lambda *_: SHA)
        monkeypatch.setattr(f"{package}.opening.file_sha256", lambda path: SHA)
        choice = ModelChoice(reference=str(write_tiny_checkpoint(tmp_path / "tiny")), backend="hf")
        return open_transformers(choice, options, no_progress, print)[1]

    def server(options, **kind):
        fake = serve(**kind)

        def with_a_fixed_port(*parts, **length):
            parts = (p.replace(fake.host, "host:1") if isinstance(p, str) else p for p in parts)
            return fingerprint(*parts, **length)

        monkeypatch.setattr(opening, "fingerprint", with_a_fixed_port)
        options = replace(options, needs=("decide",))
        return open_server(ModelChoice(reference=fake.url), options, no_progress, print)[1]

    def launched(options):
        pytest.importorskip("xllamacpp")
        if os.name == "nt":
            pytest.skip("the stand-in is a shell script")

        async def build(client):
            return "llama-server 1"

        monkeypatch.setenv("LVWB_LLAMA_SERVER", str(write_launcher(tmp_path)))
        monkeypatch.setattr(launching, "read_llama_cpp_props", build)
        return launching.start_llama_server(gguf("openjev"), options, no_progress, print)

    openers = {
        "llama": llama,
        "d1": lambda options: llama(options, "lfm2-d1"),
        "transformers": transformers,
        "openai": server,
        "ollama": lambda options: server(options, ollama=True),
        "systemone": lambda options: server(options, outputs=["decisions"]),
        "launched": launched,
    }

    def open_(name, options=BATCHED):
        with closing(openers[name](options)) as engine:
            return engine.info

    return open_


@pytest.mark.parametrize(
    ("name", "options", "identity"),
    [
        ("llama", BATCHED, "03a2cb42546e4c4abce147074205ef61"),
        ("llama", REPEATABLE, "3710841e14123a6a3d0f2740ab43c787"),
        ("llama", OVERRIDDEN, "b22f0b36df1469dbff042a01ea13502d"),
        ("d1", BATCHED, "856ca4a3790b68fe6577750586baab1d"),
        ("transformers", BATCHED, "60f5ac39f39d22c771a5dca98b4394b1"),
        ("transformers", REPEATABLE, "6e9094643bdc588db63ee1da85d47491"),
        ("transformers", OVERRIDDEN, "d75c4e805b5eba984db5db9b590e6daf"),
        ("openai", BATCHED, "f2ed8ab997f039f4291e228651b2a1b2"),
        ("ollama", BATCHED, "05d9d523b4c00b8f49ac8e1ca0f7ad68"),
        ("systemone", BATCHED, "fb8ab48a85d85251f1e1ab488db2d5f3"),
        ("launched", BATCHED, "209ba67e4b54673fb66885b840197568"),
        ("launched", replace(REPEATABLE, cpu=False), "ce03a75efd765c24f06395be4744102b"),
    ],
)
def test_the_identity_is_that_of_release_0_2_0(info_of, name, options, identity):
    """It is half of every journal key. Only a new `ENGINE_VERSION` may change a value here."""
    assert info_of(name, options).identity == identity


TEXT_MODEL = {
    "decide": "",
    "decide natively": "it is not a native decision model",
    "generate": "",
    "close thoughts": "",
    "follow schemas": "",
    "think, then follow a schema": "it has no thinking mode",
    "call tools": "its template shows it no tools",
    "read long prompts": "it holds only 8,192 tokens",
}
TEXT_SERVER = TEXT_MODEL | {
    "close thoughts": "its thinking cannot be cut short",
    "follow schemas": "the server was not tried for that",
    "think, then follow a schema": "the server was not tried for that",
    "call tools": "the server was not tried for that",
    "read long prompts": "the size of its context is unknown",
}
D1 = "it is a decision model, which picks among options and writes no text"
DECISION_SERVER = dict.fromkeys(TEXT_MODEL, "it is a decision model, which writes no text") | {
    "decide": "it is a decision model, which never gets the chat prompt",
    "decide natively": "",
}
REASONS = {
    "llama": TEXT_MODEL,
    "d1": dict.fromkeys(TEXT_MODEL, D1) | {"decide natively": ""},
    "transformers": TEXT_MODEL | {"read long prompts": "it holds only 4,096 tokens"},
    "openai": TEXT_SERVER,
    "ollama": TEXT_SERVER | {"read long prompts": "it holds only 10,000 tokens"},
    "systemone": DECISION_SERVER,
    "launched": DECISION_SERVER,
}


@pytest.mark.parametrize("name", REASONS)
def test_the_reasons_for_n_a_are_those_of_release_0_2_0(info_of, name):
    info = info_of(name)
    assert {capability: info.why_not(capability) for capability in TEXT_MODEL} == REASONS[name]


@pytest.mark.parametrize("name", REASONS)
def test_a_new_capability_is_n_a_on_every_engine(info_of, name):
    assert info_of(name).why_not("read images") == "its engine cannot read images"
