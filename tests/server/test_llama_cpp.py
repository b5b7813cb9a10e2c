"""The server engine against llama.cpp's own server, and against the in-process engine."""

from contextlib import closing

import httpx
import pytest

from lvwb_tui.engines.base import EngineOptions
from lvwb_tui.engines.llama import open_llama_engine
from lvwb_tui.engines.server.chat import Turn
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Failed
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.models.prepare import prepare_model
from lvwb_tui.progress import no_progress
from lvwb_tui.run.attempts import TrackAttempts
from lvwb_tui.run.plans import suite_plan
from lvwb_tui.suites.registry import find_suite
from tests.engine.driving import answer, case, generate
from tests.engine.scripted import NEWLINE, says
from tests.server.test_replies import NATIVE
from tests.support.decision_gguf import decision_gguf, tiny_decision_gguf
from tests.support.llama_server import llama_server
from tests.support.real_model import real_model_gguf
from tests.support.scripted import smoke_plan
from tests.support.tiny_gguf import CHATML, write_tiny_gguf

pytest.importorskip("xllamacpp")
KEY = "key-of-the-test-server"
TOLERANCE = 0.005
IN_ORDER = EngineOptions(parallel=1)  # so the server's cache and batches are the same each time


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("LVWB_API_KEY", KEY)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return write_tiny_gguf(tmp_path_factory.mktemp("llama") / "tiny.gguf", dtype="F16")


def builtin_requests(track, **fields):
    chosen = suite_plan(smoke_plan(tracks=(track,), **fields))
    (loaded,) = find_suite("lvw").hooks().load(chosen, no_progress).tracks
    return TrackAttempts(loaded, lambda request: None).requests()


def in_process(path):
    ready = prepare_model(ModelChoice(reference=str(path)), no_progress)
    return closing(open_llama_engine(ready, EngineOptions(parallel=1, threads=1, cpu=True)))


def largest_difference(ours, theirs):
    """Of the probabilities that are scored: each label's share of the labels."""
    differences = [
        abs(a / sum(mine.labels) - b / sum(other.labels))
        for left, right in zip(ours, theirs, strict=True)
        for mine, other in zip(left.readings, right.readings, strict=True)
        for a, b in zip(mine.labels, other.labels, strict=True)
    ]
    print(f"largest of {len(differences)} differences: {max(differences):.5f}")
    return max(differences)


def test_chat_agrees_with_the_in_process_engine(tiny, connect, monkeypatch):
    cases = builtin_requests("decide", limit=1)
    hello, too_long = generate("Hello", 8), generate("x" * 5000)
    with llama_server(tiny, KEY) as server, in_process(tiny) as local:
        engine = connect(server, IN_ORDER)
        *theirs, reply, failed = answer(engine, [*cases, hello, too_long])
        *ours, expected = answer(local, [*cases, hello])
        monkeypatch.setenv("LVWB_API_KEY", "wrong")
        with pytest.raises(LvwbError, match=r"401.*LVWB_API_KEY"):
            connect(server)
    assert largest_difference(ours, theirs) < TOLERANCE
    for field in ("prompt", "text", "finish", "prompt_tokens", "output_tokens"):
        assert getattr(reply, field) == getattr(expected, field)
    assert failed == Failed(failed.message, transient=False)
    assert "exceeds the available context" in failed.message
    assert engine.info.build.startswith("llama-server b")
    assert (engine.settings()["prompts_cut"], engine.settings()["logprobs_temperature"]) == (0, 0)


def test_replies_that_overflow_a_shared_context_together_all_arrive(connect, tmp_path):
    model = write_tiny_gguf(tmp_path / "endless.gguf", edit=says([NEWLINE, *b"abca"]))
    with llama_server(model, KEY, slots=4, context=256, shared=True) as server:
        replies = answer(connect(server), [generate(str(n), 120) for n in range(4)])
    assert [getattr(reply, "text", reply) for reply in replies] == ["abc" * 40] * 4


def test_the_thinking_switch_reaches_the_template(connect, tmp_path):
    switch = "{% if enable_thinking %}{{ '<think>\\n' }}{% else %}<think></think>{% endif %}"
    model = write_tiny_gguf(tmp_path / "thinker.gguf", chat_template=CHATML + switch)
    requests = [generate("Hello", 4, thinking=thinking) for thinking in (True, False)]
    with llama_server(model, KEY) as server, in_process(model) as local:
        replies = [answer(engine, requests) for engine in (connect(server), local)]
    theirs, ours = ([(r.prompt, r.thought, r.reasoning, r.text) for r in each] for each in replies)
    assert theirs == ours
    assert [thought for _, thought, *_ in theirs] == ["open", "none"]


def test_systemone_agrees_with_the_in_process_engine(connect, tmp_path):
    model = tiny_decision_gguf(tmp_path / "d1.gguf")
    cases = builtin_requests("decide", limit=1, adapter="systemone")
    assert {question.type for each in cases for question in each.questions} == {
        "choice",
        "score",
        "noul",
    }
    with llama_server(model, KEY) as server, in_process(model) as local:
        engine = connect(server, IN_ORDER)
        assert engine.info.capabilities == {"decide natively"}
        assert largest_difference(answer(local, cases), answer(engine, cases)) < TOLERANCE


@pytest.mark.real_model
def test_a_real_model_gets_the_same_prompt_tokens_and_probabilities(connect):
    model = real_model_gguf()
    cases = builtin_requests("decide")
    requests = builtin_requests("answer", limit=10) + builtin_requests("reason", limit=10)
    turns = [(question.messages, False) for each in cases for question in each.questions]
    turns += [(request.messages, request.thinking) for request in requests]
    assert len(turns) == 50
    with llama_server(model, KEY) as server, in_process(model) as local:
        headers = {"Authorization": f"Bearer {KEY}"}
        with httpx.Client(base_url=server.url, headers=headers, trust_env=False) as http:
            engine = connect(server, IN_ORDER)
            for messages, thinking in turns:
                body = engine._answerer.chat.body(Turn(messages, 1, thinking))
                prompt = http.post("/apply-template", json=body).json()["prompt"]
                asked = {"content": prompt, "add_special": True}
                ours = local._reader.render(messages, thinking=thinking)
                tokens = local._reader.vocabulary.tokenize_prompt(ours)
                assert http.post("/tokenize", json=asked).json()["tokens"] == tokens
        assert largest_difference(answer(local, [case(0)]), answer(engine, [case(0)])) < TOLERANCE


@pytest.mark.real_model
def test_systemone_agrees_on_a_real_f16_model(connect, tmp_path):
    model = decision_gguf(real_model_gguf(), tmp_path / "d1.gguf", "lfm2-d1")
    with llama_server(model, KEY) as server, in_process(model) as local:
        ours, theirs = answer(local, [NATIVE]), answer(connect(server), [NATIVE])
    model.unlink()
    assert largest_difference(ours, theirs) < TOLERANCE
