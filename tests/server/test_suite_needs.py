"""What the other suites ask of a server."""

import json

import pytest
from msgspec.structs import replace

from lvwb_tui import Run, load_predictions
from lvwb_tui.engines.base import EngineOptions
from lvwb_tui.engines.chat_template import PROBE_TOOL
from lvwb_tui.evaluators.tool_calls import first_call
from lvwb_tui.exchange import Decide
from lvwb_tui.suites.jf100.suite import JF100
from tests.engine.driving import answer, generate
from tests.engine.scripted import NEWLINE, THINK_TOKENS, says
from tests.engine.test_menus import menu
from tests.engine.test_schemas import held
from tests.support import jf100, s1mb
from tests.support.fake_server import Raw, Says
from tests.support.llama_server import llama_server
from tests.support.tiny_gguf import CHATML, write_tiny_gguf

FOR_JF100 = EngineOptions(parallel=1, needs=JF100.needs)
THINKING = (
    CHATML.replace(
        "message.content +",
        "('<think>\\n' + message.reasoning_content + '\\n</think>\\n\\n' "
        "if message.reasoning_content else '') + message.content +",
    )
    + "{% if add_generation_prompt %}"
    "{{ '<think>\\n' if enable_thinking else '<think>\\n\\n</think>\\n\\n' }}{% endif %}"
)


@pytest.mark.parametrize("ollama", [False, True])
def test_a_server_that_ignores_a_schema_is_not_trusted_with_one(serve, connect, ollama):
    info = connect(serve(ollama=ollama), FOR_JF100).info
    assert info.why_not("follow schemas") == "the server holds no reply to a JSON schema"
    assert "no thinking mode" in info.why_not("think, then follow a schema")


def test_a_menu_wider_than_the_servers_list_is_an_error(serve, connect):
    requests = [Decide(None, (menu("x", options),)) for options in (3, 21)]
    narrow, wide = answer(connect(serve()), requests)
    assert "A) 0\nB) 1\nC) 2\n" in narrow.readings[0].prompt
    assert "lists only its 20 likeliest" in wide.message


def test_llama_server_follows_the_schema_after_a_budget(tmp_path, connect, monkeypatch):
    pytest.importorskip("xllamacpp")
    monkeypatch.setenv("LVWB_API_KEY", "key-of-the-test")
    edit = says([NEWLINE, *b"hmh"], b'{"', b"7}")
    fields = {"control_tokens": THINK_TOKENS, "chat_template": THINKING, "edit": edit}
    with llama_server(write_tiny_gguf(tmp_path / "t.gguf", **fields), "key-of-the-test") as server:
        engine = connect(server, FOR_JF100)
        plain, thought = answer(engine, [held(0), held(6)])
    assert (plain.reasoning, thought.reasoning[:4]) == ("", "hmhm")
    for reply in (plain, thought):
        assert json.loads(reply.text)["answer"] in "ABCD"
        assert reply.text in "".join(text for text, _ in reply.answer_tokens)


@pytest.mark.parametrize("ollama", [False, True])
def test_tools_are_detected_by_the_prompt_and_calls_come_back_as_text(serve, connect, ollama):
    arguments = {"word": "sky"} if ollama else '{"word": "sky"}'
    calls = {"tool_calls": [{"function": {"name": "look_up_word", "arguments": arguments}}]}

    def calling(seen):
        return Says(None, calls, prompt_tokens=1100) if "tools" in (seen.body or ()) else None

    options = EngineOptions(needs=("call tools",))
    assert "no tools" in connect(serve(ollama=ollama), options).info.why_not("call tools")
    engine = connect(serve(calling, ollama=ollama), options)
    (reply,) = answer(engine, [generate("Sky?", tools=(PROBE_TOOL,))])
    assert first_call(reply.text) == ("look_up_word", {"word": "sky"})
    assert ("10,000" if ollama else "unknown") in engine.info.why_not("read long prompts")


def test_a_native_servers_choice_breaks_a_tie_and_is_no_distribution(serve, tmp_path):
    def run(plan, answer):
        def respond(seen):
            if seen.is_work:
                return Raw(200, {"answers": dict.fromkeys(seen.body["questions"], answer)})
            return None

        *_, ending = Run(replace(plan, model=serve(respond, outputs=["decisions"]).url))
        return ending

    tie = {"choice": "B", "probabilities": {"A": 0.5, "B": 0.5}}
    ending = run(jf100.plan(jf100.write_items(tmp_path, ["temporal"], 1)), tie)
    assert {line.extracted for line in load_predictions(ending.path)} == {"B"}
    plan = s1mb.plan(s1mb.usual_release(tmp_path, 2), configs=("desk-choice-test-v1",))
    assert "not a choice with probabilities" in run(plan, {"choice": "option_0"}).error.cause
