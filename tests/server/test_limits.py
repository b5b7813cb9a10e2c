"""The limits of particular servers: repeated tokens, a shared context, and token budgets."""

import threading

import pytest

from lvwb_tui import Run
from lvwb_tui.engines.base import EngineOptions
from lvwb_tui.exchange import Failed
from lvwb_tui.suites.jf100.suite import JF100
from tests.engine.driving import answer, generate
from tests.engine.test_schemas import held
from tests.support.fake_server import QUICK, Raw, Says, events, first_then, json_lines, on_work
from tests.support.scripted import smoke_plan

REPEAT_LIMIT = {"error": "prediction aborted, token repeat limit reached"}
CONTEXT_FULL = {"error": {"code": 500, "message": "Context size has been exceeded."}}
FOR_JF100 = EngineOptions(parallel=1, needs=JF100.needs)
THINKS = "think, then follow a schema"


def piece(text, field="content"):
    return {"message": {field: text}, "done": False}


def repeating(tokens, version):
    """A script that ends every reply after these tokens, as that version of Ollama does."""

    def script(seen):
        if not seen.is_work:
            return None
        error = [REPEAT_LIMIT] if version == "later" else []
        if not seen.body.get("stream") and error:
            return Raw(500, REPEAT_LIMIT)
        if seen.path != "/api/chat":
            deltas = ({"choices": [{"delta": {"content": token}}]} for token in tokens)
            return events(*deltas, *error, end=b"")
        if seen.body["stream"]:
            return json_lines(*map(piece, tokens), *error)
        return Raw(200, piece("".join(tokens)))

    return script


@pytest.mark.parametrize("version", ["0.24.0", "later"])
@pytest.mark.parametrize("repeated", [["!"] * 31, ["\n"] * 30, ["no", *[" no"] * 30]])
@pytest.mark.parametrize("route", ["stream", "whole", "openai"])
def test_a_reply_ended_for_repeating_is_kept_as_cut_off(serve, connect, version, repeated, route):
    tokens = ["So", ":", *repeated]
    server = serve(repeating(tokens, version), ollama=True)
    engine = connect(server, backend="openai" if route == "openai" else "")
    (reply,) = answer(engine, [generate("hi", 500, answer_probabilities=route == "whole")])
    assert (reply.text, reply.finish) == ("".join(tokens), "loop")
    assert (engine.settings()["retries"], engine.settings()["replies_repeating"]) == (0, 1)
    assert "kept repeating one token" in engine.remarks()[0]


def test_a_thought_ended_for_repeating_stays_open(serve, connect):
    server = serve(on_work(json_lines(*[piece("hm", "thinking")] * 31)), ollama=True)
    (reply,) = answer(connect(server), [generate("hi", 500, thinking=True)])
    assert (reply.text, reply.reasoning, reply.thought) == ("", "hm" * 31, "open")


@pytest.mark.parametrize("whole", [False, True])
def test_ollama_must_break_off_twice_at_one_place_if_no_repeats_show(serve, connect, whole):
    cut = Raw(200, piece("So")) if whole else json_lines(piece("So"))
    request = generate("hi", answer_probabilities=whole)
    (once,) = answer(connect(serve(first_then(cut), ollama=True)), [request])
    (always,) = answer(connect(serve(on_work(cut), ollama=True)), [request])
    assert [(r.text, r.finish) for r in (once, always)] == [("Answer: A", "stop"), ("So", "loop")]


@pytest.mark.parametrize(
    ("overflow", "crowds"),
    [(Raw(500, CONTEXT_FULL), [4]), (events(CONTEXT_FULL), [8, 4, 2])],
)
def test_fewer_are_sent_at_once_until_they_fit(serve, connect, overflow, crowds):
    barriers = [threading.Barrier(size, timeout=20) for size in crowds]
    places = iter([barrier for barrier in barriers for _ in range(barrier.parties)])

    def script(seen):
        if not seen.is_work:
            return None
        if crowd := next(places, None):  # its requests fail together
            crowd.wait()
            return overflow
        return Says(seen.text)

    engine = connect(serve(script), EngineOptions(parallel=crowds[0]))
    texts = [str(n) for n in range(10)]
    assert [reply.text for reply in answer(engine, list(map(generate, texts)))] == texts
    assert engine.settings()["parallel_lowered_to"] == crowds[-1] // 2
    assert "context was too small" in engine.remarks()[0]


def test_a_speed_test_gives_no_figure_for_requests_that_did_not_run_together(serve, lvwb):
    together = threading.Barrier(2, timeout=20)

    def script(seen):
        if seen.is_work and len(server.work) <= 2:
            together.wait()
            return Raw(500, CONTEXT_FULL)
        return None

    server = serve(script)
    printed = lvwb("speed", server.url, "--concurrency", "2", "--contexts", "150", "--json")
    assert "too small for so many requests" in printed.out


def test_a_request_that_overflows_the_context_alone_can_be_asked_again_later(serve, connect):
    server = serve(on_work(Raw(500, CONTEXT_FULL)))
    engine = connect(server)
    assert answer(engine, [generate("hi")])[0].transient
    assert (len(server.work), engine.remarks()) == (QUICK.attempts, [])


def thinker(field, *, natural=100, closing=0):
    """A script for a model that thinks for `natural` tokens, unless `field` gives it fewer."""

    def script(seen):
        if "response_format" not in (seen.body or ()):
            return None
        wanted = 2000 if seen.is_work else natural
        budget = seen.body.get(field, wanted)
        length = min(wanted if budget >= wanted else budget + closing, seen.body["max_tokens"])
        thought = {"reasoning": "嗯" * length}  # with no spaces, so only the count tells its length
        if length == seen.body["max_tokens"]:
            return Says(None, thought, "length", tokens=length)
        text = '{"answer":"A"}' if seen.is_work else '{"zq":7}'
        return Says(text, thought, tokens=length + 8)

    return script


@pytest.mark.parametrize("closing", [0, 25])
@pytest.mark.parametrize(
    ("owner", "field"),
    [
        ("vllm", "thinking_token_budget"),
        ("a proxy", "thinking_token_budget"),
        ("llamacpp", "reasoning_budget_tokens"),
        ("llamacpp", "thinking_budget_tokens"),
    ],
)
def test_the_budget_is_sent_in_the_field_that_is_obeyed(serve, connect, owner, field, closing):
    server = serve(thinker(field, closing=closing))
    server.listed = {"owned_by": owner}
    (reply,) = answer(connect(server, FOR_JF100), [held(512)])
    assert (reply.text, len(reply.reasoning)) == ('{"answer":"A"}', 512 + closing)


@pytest.mark.parametrize("natural", [12, 40, 100, 1000])
def test_a_server_that_ignores_the_budget_is_n_a(serve, connect, natural):
    info = connect(serve(thinker("none", natural=natural)), FOR_JF100).info
    assert "does not end its thoughts at a budget" in info.why_not(THINKS)


def test_a_budget_that_is_ignored_after_the_probe_is_an_error_and_no_score(serve, connect):
    engine = connect(serve(thinker("none", natural=3)), FOR_JF100)
    (failed,) = answer(engine, [held(512)])
    assert "ignored the thinking budget of 512 tokens" in failed.message


@pytest.mark.parametrize(
    ("listed", "words"),
    [
        ({"max_model_len": 1024}, "Too many tokens."),
        ({}, "This model's maximum context length is 1024 tokens."),
        ({}, "max_tokens=2048 cannot be greater than max_model_len=max_total_tokens=1024."),
    ],
)
def test_a_token_limit_beyond_the_context_is_lowered_to_what_is_left(serve, connect, listed, words):
    def script(seen):
        if not seen.is_work:
            return None
        prompt, limit = len(seen.text), seen.body["max_tokens"]
        if prompt + limit > 1024:
            return Raw(400, {"error": {"message": words}})
        return Says("x", finish="length", prompt_tokens=prompt, tokens=limit)

    server = serve(script)
    server.listed = listed
    asked = [generate("a" * 100, 2048), generate("a" * 1000, 100), generate("a" * 100, 924)]
    *replies, too_long = answer(connect(server), [*asked, generate("a" * 1024, 100)])
    assert [(reply.output_tokens, reply.finish) for reply in replies] == [
        (924, "context"),
        (24, "context"),
        (924, "length"),
    ]
    assert too_long == Failed(f"The server answered HTTP 400: {words}")


def test_a_budget_curve_runs_by_asking_again(serve):
    def script(seen):
        is_first_turn = seen.is_work and "Stop thinking" not in seen.text
        return Says(None, {"reasoning": "Hm"}, "length", tokens=8) if is_first_turn else None

    fields = {"tracks": ("reason",), "configs": ("generated",), "limit": 1, "budgets": (4, 8)}
    *_, ending = Run(smoke_plan(serve(script).url, **fields))
    for name in ("think@4", "think@8"):
        assert "closed by a new turn" in ending.result.tracks[name].board.title
