"""Addresses are only parsed here. Nothing is contacted."""

import pytest

from lvwb_tui.errors import LvwbError
from lvwb_tui.models.address import ollama_address, parse_address, server_target
from lvwb_tui.models.choice import ModelChoice


@pytest.mark.parametrize(
    ("given", "api"),
    [
        ("localhost:8080", "http://localhost:8080/v1"),
        (" 'HTTP://Box.test:8080/' ", "http://box.test:8080/v1"),
        ("http://box.test/v1/", "http://box.test/v1"),
        ("https://box.test/api/v1/chat/completions", "https://box.test/api/v1"),
        ("https://box.test/v1beta/openai", "https://box.test/v1beta/openai"),
        ("http://box.test:1/api/chat", "http://box.test:1/v1"),
        ("http://0.0.0.0:8000", "http://127.0.0.1:8000/v1"),
        ("http://[::1]:8000/llm", "http://[::1]:8000/llm/v1"),
    ],
)
def test_an_address_as_people_paste_it(given, api):
    assert server_target(ModelChoice(reference=given))[0].api == api


@pytest.mark.parametrize(
    "given",
    ["http://", "http://a:99999", "http://a:hush", "http://[::1", "http://a b", "http://u:hush@a"],
)
def test_a_bad_address_is_refused_without_being_repeated(given):
    with pytest.raises(LvwbError, match="address") as refusal:
        parse_address(given)
    assert "hush" not in str(refusal.value)


@pytest.mark.parametrize(
    ("setting", "root"),
    [
        ("", "http://127.0.0.1:11434"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":99", "http://127.0.0.1:99"),
        ("::1", "http://[::1]:11434"),
        ("box.test/ollama", "http://box.test:11434/ollama"),
        ("https://box.test", "https://box.test"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(setting, root, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", setting)
    assert ollama_address().root == root


def test_loopback_in_every_spelling():
    hosts = ["localhost", "a.localhost", "127.9.0.1", "[::1]", "localhost.test", "192.0.2.1"]
    assert [parse_address(f"{host}:1").is_loopback for host in hosts] == [True] * 4 + [False] * 2


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"reference": "gpt", "backend": "openai"}, "not the address.*--server-model"),
        ({"reference": "a", "backend": "ollama", "server_model": "b"}, "Two of Ollama's"),
        ({"reference": "localhost:1", "backend": "hf"}, "runs model files"),
    ],
)
def test_flags_that_disagree(flags, message):
    with pytest.raises(LvwbError, match=message):
        server_target(ModelChoice(**flags))
