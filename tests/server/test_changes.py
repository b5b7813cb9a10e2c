"""A server that changes during a run stops it, and what came before can be resumed."""

import itertools

import pytest

from lvwb_tui import Run, RunFailed, RunFinished, load_predictions
from lvwb_tui.engines.base import EngineOptions
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Failed
from lvwb_tui.run.resuming import unfinished_runs
from tests.engine.driving import answer, case, generate
from tests.server.test_replies import NATIVE
from tests.support.fake_server import Raw, Says
from tests.support.scripted import smoke_plan

ITEMS = 6
REFUSAL = Raw(400, {"error": {"message": "No."}})
IN_ORDER = EngineOptions(parallel=1)


def run(server, parallel=1):
    fields = {"tracks": ("answer",), "configs": ("generated",), "limit": ITEMS}
    *_, ending = Run(smoke_plan(server.url, parallel=parallel, **fields))
    return ending


def outputs(ending):
    assert isinstance(ending, RunFinished), ending
    return [prediction.error or prediction.output for prediction in load_predictions(ending.path)]


def llama_server(serve, **listed):
    """A server that lists one name whatever it has loaded, and gives the file in /props."""

    def props(seen):
        routes = {"/props": {"model_path": server.path}, "/lora-adapters": server.adapters}
        return Raw(200, routes[seen.path]) if seen.path in routes else None

    server = serve(props)
    server.path, server.adapters = "/m/a.gguf", []
    server.listed = {"owned_by": "llamacpp", **listed}
    return server


@pytest.mark.parametrize(
    ("change", "restarts", "message"),
    [
        ({"models": ("other",), "answers_as": "other"}, True, "answers as other"),
        ({"answers_as": "other"}, False, "answers as other, and no longer as tiny"),
        ({"models": ("other",)}, True, "no longer lists tiny"),
        ({"listed": {"root": "/b"}}, True, "its root was /a, and is /b"),
        ({"listed": {"root": "/b"}}, False, "its root was /a, and is /b"),
    ],
)
def test_another_models_replies_are_never_saved(serve, change, restarts, message):
    server = serve()
    first = {"models": ("tiny",), "answers_as": "tiny", "listed": {"root": "/a"}}
    vars(server).update(first)

    def swap(seen):
        if not seen.is_work or len(server.work) < 4:
            return None
        vars(server).update(change)
        return Raw(503) if restarts and len(server.work) == 4 else Says("Answer: B")

    server.script = swap
    stopped = run(server)
    assert isinstance(stopped, RunFailed)
    assert message in stopped.error.cause
    assert [entry.done for entry in unfinished_runs()] == [3]
    vars(server).update(first, script=lambda seen: None)
    assert outputs(run(server)) == ["Answer: A"] * ITEMS


def test_a_listing_of_names_alone_is_read_again_after_a_failure(serve, connect):
    server = serve()
    engine, failures = connect(server), iter([Raw(503)])
    server.models, server.script = ("other",), lambda seen: next(failures, None)
    with pytest.raises(LvwbError, match="no longer lists tiny"):
        answer(engine, [generate("hi")])


@pytest.mark.parametrize(("kind", "asked"), [(None, case(0)), (["decisions"], NATIVE)])
def test_a_decision_from_another_model_stops_the_work(serve, connect, kind, asked):
    server = serve(outputs=kind)
    engine = connect(server)
    server.answers_as = "other"
    with pytest.raises(LvwbError, match="answers as other"):
        answer(engine, [asked])


def test_other_weights_under_the_same_name_stop_the_work(serve, connect):
    ollama, llama, tuned = serve(ollama=True), llama_server(serve), llama_server(serve)
    engines = {
        "digest was abc, and is def": connect(ollama),
        "is /m/b.gguf": connect(llama),
        "lora was none, and is b.gguf at scale 0.5": connect(tuned),
    }
    ollama.listed, llama.path = {"digest": "def"}, "/m/b.gguf"
    tuned.adapters = [{"path": "off.gguf", "scale": 0.0}, {"path": "b.gguf", "scale": 0.5}]
    for message, engine in engines.items():
        with pytest.raises(LvwbError, match=message):
            answer(engine, [generate("hi")])


def test_the_same_model_may_restart_and_answer_under_a_longer_name(serve, connect):
    server = serve()
    server.answers_as, server.listed = "tiny-2026-01-01", {"root": "/a", "created": 1}
    engine, failures = connect(server), iter([Raw(503)])
    server.models, server.listed = ("tiny", "new"), {"root": "/a", "created": 2}
    server.script = lambda seen: next(failures, None)
    assert answer(engine, [generate("hi")])[0].text == "Answer: A"
    assert engine.info.weights_facts == {"root": "/a", "reply_model": "tiny-2026-01-01"}


def test_the_facts_are_what_stays_the_same_for_one_file(serve, connect):
    meta = {"size": 576_768, "n_params": 144_192, "n_ctx": 4096, "n_ctx_train": 8192}
    assert connect(llama_server(serve, created=1, meta=meta)).info.weights_facts == {
        "size": "576768",
        "n_params": "144192",
        "n_ctx_train": "8192",
        "model_path": "/m/a.gguf",
        "lora": "none",
    }
    ollama = serve(ollama=True)
    ollama.listed = {"modified_at": "2026-01-01"}
    facts = {"digest": "abc", "size": "1000", "quantization_level": "Q8_0"}
    assert connect(ollama).info.weights_facts == facts


@pytest.mark.parametrize("parallel", [1, 4])
@pytest.mark.parametrize("answered", [2, ITEMS - 1])
def test_a_server_that_begins_to_refuse_everything_stops_the_run(serve, answered, parallel):
    server = serve()
    server.script = lambda seen: REFUSAL if len(server.work) > answered else None
    stopped = run(server, parallel)
    assert isinstance(stopped, RunFailed)
    assert "requests that it answered before: it answered HTTP 400: No." in stopped.error.cause
    assert len(unfinished_runs()) == 1
    server.script = lambda seen: None
    assert outputs(run(server, parallel)) == ["Answer: A"] * ITEMS


@pytest.mark.parametrize("refusal", [REFUSAL, Raw(413), Raw(422), Says(finish="content_filter")])
def test_a_probe_that_still_works_does_not_hide_that_real_requests_fail(serve, connect, refusal):
    server = serve()
    engine = connect(server, IN_ORDER)
    answer(engine, [generate("hi"), case(0)])
    server.script = lambda seen: refusal if seen.body.get("logprobs") else None
    with pytest.raises(LvwbError, match="answered before"):
        answer(engine, [case(1)])


def test_items_that_are_rightly_refused_are_errors_of_a_finished_run(serve):
    server = serve()
    run(server)
    too_long = {seen.text for seen in server.work[-4:]}
    server.script = lambda seen: REFUSAL if seen.text in too_long else None
    assert sum("HTTP 400" in output for output in outputs(run(server))) == 4
    assert not unfinished_runs()


def test_a_refusal_by_a_server_that_refuses_now_and_then_can_be_asked_again(serve, connect):
    server = serve()
    engine, refusals = connect(server), itertools.repeat(REFUSAL, 2)
    server.script = lambda seen: next(refusals, None)
    assert answer(engine, [generate("hi")]) == [Failed("The server answered HTTP 400: No.", True)]


def test_a_request_that_is_repeated_as_a_check_is_not_counted_twice(serve, connect):
    server = serve(lambda seen: REFUSAL if seen.text == "long" else None)
    engine = connect(server, IN_ORDER)
    answer(engine, [case(0), generate("long")])
    assert (len(server.work), engine.settings()["labels_missing"]) == (3 + 1 + 3, 5)
