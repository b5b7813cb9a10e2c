"""Choosing a server's model, and probing what it can do."""

import pytest

from lvwb_tui.engines.base import EngineOptions
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Sampler
from lvwb_tui.plan import Plan
from lvwb_tui.progress import no_progress
from lvwb_tui.run.model_slot import open_model
from tests.engine.driving import answer, case, generate
from tests.support.fake_server import DROP, TOP, Raw, Says, first_then


def test_a_lone_model_needs_no_name(serve, connect):
    server = serve(models=("/models/Tiny-F16.gguf",))
    engine = connect(server)
    assert (engine.record.label, engine.record.format) == (f"Tiny-F16 · {server.host}", "server")
    assert (engine.info.backend, engine.info.known_weights) == ("openai", False)
    assert engine.info.capabilities == {"decide", "generate"}
    assert connect(server, server_model="tiny-f16").info.identity == engine.info.identity


def test_among_several_the_choices_are_listed(serve, connect):
    server = serve(models=("alpha", "beta"))
    with pytest.raises(LvwbError, match="--server-model: alpha, beta"):
        connect(server)
    with pytest.raises(LvwbError, match=r"Did you mean beta\? Choose from: alpha, beta"):
        connect(server, server_model="betta")
    alpha, beta = (connect(server, server_model=name) for name in server.models)
    assert alpha.info.identity != beta.info.identity
    answer(beta, [generate("hi")])
    assert server.work[0].body["model"] == "beta"


def test_a_server_with_no_listing_runs_a_named_model(serve, connect):
    server = serve(lambda seen: Raw(404) if seen.path == "/v1/models" else None)
    with pytest.raises(LvwbError, match="lists no models"):
        connect(server)
    assert answer(connect(server, server_model="mine"), [generate("hi")])[0].text == "Answer: A"


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (Raw(200, b"<html>Welcome</html>"), "not valid JSON.*Check the address"),
        (Raw(200, {"hello": 1}), "not a list of models"),
        (Raw(401, {"error": {"message": "No key."}}), "401: No key. .*LVWB_API_KEY"),
        (Raw(503, {"error": "Loading"}), "503: Loading"),
    ],
)
def test_what_is_no_model_server_gets_a_cause(serve, connect, response, message):
    with pytest.raises(LvwbError, match=message):
        connect(serve(lambda seen: response))


@pytest.mark.parametrize(
    "response",
    [
        Says(top=None),
        Says(top={}),
        Says(top={"A": 0.9}),
        Raw(200, {"choices": [{"message": {"content": "A"}, "finish_reason": "length"}]}),
        Raw(400, {"error": "logprobs are not supported"}),
        Raw(500, {"error": "logprobs crashed"}),
        DROP,
    ],
)
def test_without_logprobs_decide_is_left_to_sampling(serve, connect, response):
    server = serve(lambda seen: response if (seen.body or {}).get("logprobs") else None)
    assert connect(server).info.capabilities == {"generate"}


def test_a_busy_moment_does_not_pass_for_a_lack_of_logprobs(serve, connect):
    with pytest.raises(LvwbError, match="429"):
        connect(serve(lambda seen: Raw(429) if (seen.body or {}).get("logprobs") else None))


@pytest.mark.parametrize(("most", "refusal"), [(5, Raw(400)), (10, Raw(400)), (10, DROP)])
def test_a_shorter_top_list_is_used_and_recorded(serve, connect, most, refusal):
    server = serve(
        lambda seen: refusal if (seen.body or {}).get("top_logprobs", 0) > most else None
    )
    engine = connect(server)
    assert (engine.settings()["top_logprobs"], engine.settings()["retries"]) == (most, 0)
    assert answer(engine, [case(0)])[0].readings[0].labels == pytest.approx((0.6, 0.2, 0, 0))


@pytest.mark.parametrize(
    ("fields", "probed"),
    [
        ({"tracks": ("answer", "reason")}, False),
        ({"suite": "pack"}, False),
        ({"tracks": ("answer", "decide")}, True),
        ({}, True),
        ({"suite": "jf100"}, True),
        ({"suite": "s1mb"}, True),
    ],
)
def test_logprobs_are_tried_only_for_a_run_that_reads_them(serve, fields, probed):
    server = serve()
    _, engine = open_model(Plan(model=server.url, **fields), no_progress, print)
    engine.close()
    assert any("logprobs" in (seen.body or ()) for seen in server.seen) == probed
    assert ("decide" in engine.info.capabilities) == probed


def test_one_dropped_connection_does_not_shorten_the_top_list(serve, connect):
    drops = iter([DROP])
    server = serve(lambda seen: next(drops, None) if (seen.body or {}).get("logprobs") else None)
    assert connect(server).settings()["top_logprobs"] == 20


def test_a_server_that_dies_in_the_probe_is_not_taken_to_lack_logprobs(serve, connect):
    server = serve()
    server.script = lambda _: (
        DROP if any("logprobs" in (s.body or ()) for s in server.seen) else None
    )
    with pytest.raises(LvwbError, match="broke off"):
        connect(server)


def test_a_field_that_makes_the_server_hang_up_is_left_out(serve, connect):
    server = serve(lambda seen: DROP if "min_p" in (seen.body or ()) else None)
    assert connect(server).settings()["refused_fields"] == "min_p"


@pytest.mark.parametrize("coldest", [None, 0.5, 0.001])
def test_temperature_never_sharpens_the_probabilities(serve, connect, coldest):
    def after_sampling(seen):
        if coldest and (seen.body or {}).get("logprobs"):
            power = 1 / max(seen.body["temperature"], coldest)
            return Says(top={token: 0.5 * (share / 0.5) ** power for token, share in TOP.items()})
        return None

    engine = connect(serve(after_sampling))
    (decided,) = answer(engine, [case(0)])
    assert decided.readings[0].labels == pytest.approx((0.6, 0.2, 0, 0))
    assert engine.settings()["logprobs_temperature"] == bool(coldest)


def test_a_strict_server_gets_only_the_fields_that_it_takes(serve, connect):
    unknown = {"top_k", "min_p", "repeat_penalty", "chat_template_kwargs", "reasoning_effort"}

    def strict(seen):
        if unknown & set(seen.body or ()):
            return Raw(422, {"detail": [{"msg": "Extra inputs are not permitted"}]})
        if "max_tokens" in (seen.body or ()):
            return Raw(400, {"error": {"message": "Use 'max_completion_tokens' instead."}})
        return None

    server = serve(strict)
    engine = connect(server)
    assert engine.settings()["refused_fields"] == ", ".join(sorted(unknown))
    assert "refuses every thinking switch" in engine.check([])[0]
    assert answer(engine, [generate("hi", 7)])[0].text == "Answer: A"
    assert server.work[0].body["max_completion_tokens"] == 7
    with pytest.raises(LvwbError, match="cannot set top_k"):
        engine.check([generate("hi", sampler=Sampler(top_k=5))])


def test_a_switch_that_breaks_the_servers_template_is_left_out(serve, connect):
    server = serve(lambda seen: Raw(500) if "reasoning_effort" in (seen.body or ()) else None)
    assert connect(server).settings()["refused_fields"] == "reasoning_effort"


@pytest.mark.parametrize(
    "field",
    [
        {"prefill": "So"},
        {"stop": ("\n",)},
        {"thinking_budget": 5},
        {"json_schema": {}},
        {"tools": ({"type": "function"},)},
        {"logprobs": 3},
        {"stop_loops": True},
        {"max_tokens": 0},
    ],
)
def test_a_field_that_cannot_be_honoured_is_refused(serve, connect, field):
    server = serve()
    with pytest.raises(LvwbError, match="cannot"):
        connect(server).submit(0, generate("hi", **field))
    assert not server.work


def test_options_for_files_are_never_ignored_in_silence(serve, connect):
    with pytest.raises(LvwbError, match="--chat-template cannot apply"):
        connect(serve(), EngineOptions(chat_template="{{ messages }}"))
    assert "no effect" in connect(serve(), EngineOptions(threads=2)).check([])[0]


@pytest.mark.parametrize("by_name", [True, False])
def test_ollama_is_asked_natively(serve, connect, by_name):
    thinks = Says("4", {"thinking": "Two and two."})
    server = serve(first_then(thinks), models=("tiny:latest", "other:1b"), ollama=True)
    server.capabilities.append("thinking")
    engine = connect("tiny", backend="ollama") if by_name else connect(server, server_model="tiny")
    assert (engine.record.label, engine.record.format) == ("tiny:latest · ollama", "ollama")
    (reply,) = answer(engine, [generate("2+2?", 6000, thinking=True)])
    assert (reply.text, reply.reasoning, reply.thought) == ("4", "Two and two.", "closed")
    (decided,) = answer(engine, [case(0)])
    assert decided.readings[0].labels == pytest.approx((0.6, 0.2, 0, 0))
    assert {seen.path for seen in server.work} == {"/api/chat"}
    first, second = (seen.body for seen in server.work[:2])
    assert (first["think"], second["think"], first["truncate"], first["shift"]) == (1, 0, 0, 0)
    assert (first["options"]["num_ctx"], first["options"]["repeat_penalty"]) == (8192, 1)
    engine.check([generate("hi", 50_000)])
    assert engine.settings()["context"] == 10_000  # as trained


def test_ollama_is_not_told_to_think_with_a_model_that_cannot(serve, connect):
    server = serve(ollama=True)
    answer(connect(server), [generate("hi", thinking=True)])
    assert server.work[0].body["think"] is False
    assert connect(server, backend="openai").info.backend == "openai"
    server.capabilities = ["embedding"]
    with pytest.raises(LvwbError, match="does not write text"):
        connect(server)
