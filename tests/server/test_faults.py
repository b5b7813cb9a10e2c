"""A fault ends as a retry, an error or a stop, and never as an answer."""

import asyncio
import dataclasses
import email.utils
import gc
import threading
import time

import pytest

from lvwb_tui.engines.base import EngineOptions, Finished
from lvwb_tui.engines.server import bodies, client
from lvwb_tui.errors import Cancelled, LvwbError
from lvwb_tui.exchange import Failed
from tests.engine.driving import answer, case, generate
from tests.support.fake_server import DROP, HANG, QUICK, Raw, Says, events, first_then, on_work

HALF = {"choices": [{"delta": {"content": "Answer: B"}}]}
PASSING = {
    "HTTP 429: Slow down": Raw(429, {"error": {"message": "Slow down"}}),
    "HTTP 408": Raw(408),
    "HTTP 500: Oops": Raw(500, b"Oops"),
    "HTTP 502": Raw(502, b"<html>Bad gateway</html>"),
    "broke off": DROP,
    "broke off the connection (peer closed": Raw(200, b'{"choi', {"Content-Length": 99}),
    "not valid JSON": Raw(200, b'{"choices": ['),
    "not a JSON object": Raw(200, [1]),
    "wrong kind of value": Raw(200, {"choices": "none"}),
    "null content": Says(None),
    "has null content": Raw(200, {"choices": []}),
    "ends too soon": events(HALF, end=b""),
    "an error: Out of memory": events(HALF, {"error": {"message": "Out of memory"}}),
    "reason abort": Says("Ans", finish="abort"),
}


@pytest.mark.parametrize("message", PASSING)
def test_a_passing_fault_is_retried_and_a_lasting_one_is_an_error(serve, connect, message):
    server = serve(first_then(PASSING[message], PASSING[message]))
    engine = connect(server)
    assert answer(engine, [generate("hi")])[0].text == "Answer: A"
    assert message in engine.log[0]
    server.script, before = on_work(PASSING[message]), engine.settings()["retries"]
    (failed,) = answer(engine, [generate("hi")])
    assert failed.transient
    assert message in failed.message
    assert engine.settings()["retries"] - before == QUICK.attempts - 1


@pytest.mark.parametrize("says", [Says(top=None), Says(top={}), Says(top={"A": float("nan")})])
def test_logprobs_that_go_missing_are_an_error_and_not_a_uniform_answer(serve, connect, says):
    (failed,) = answer(connect(serve(on_work(says))), [case(0)])
    assert failed.transient
    assert "log-probabilit" in failed.message


@pytest.mark.parametrize(
    "response",
    [*(Raw(status) for status in (400, 403, 404, 413, 422, 501)), Says(finish="content_filter")],
)
def test_a_refusal_of_one_request_fails_at_once(serve, connect, response):
    server = serve(on_work(response))
    (failed,) = answer(connect(server), [generate("hi")])
    assert (failed.transient, len(server.work)) == (False, 1)


def test_a_hang_times_out(serve, connect):
    server = serve(on_work(HANG))
    engine = connect(server)
    engine._session.client.policy = dataclasses.replace(QUICK, read_timeout=0.3)
    assert answer(engine, [generate("hi")]) == [Failed("The server was silent for 0.3 s.", True)]
    assert len(server.work) == 2


def test_waits_double_and_follow_retry_after_up_to_a_bound(serve, connect, monkeypatch):
    waits, sleep = [], asyncio.sleep
    monkeypatch.setattr(client, "RETRY_POLICY", client.RetryPolicy(attempts=8))
    monkeypatch.setattr(client.random, "uniform", min)
    monkeypatch.setattr(asyncio, "sleep", lambda wait: (wait and waits.append(wait)) or sleep(0))
    date = email.utils.formatdate(time.time() + 100, usegmt=True)
    asked = [{}, {"Retry-After": "soon"}, {"Retry-After": "nan"}, {"Retry-After": 30}]
    asked += [{"Retry-After-Ms": 40_000}, {"Retry-After": date}, {"Retry-After": 86_400}]
    engine = connect(serve(first_then(*(Raw(429, b"", headers) for headers in asked))))
    assert answer(engine, [generate("hi")])[0].text == "Answer: A"
    assert waits == [1, 2, 4, 30, 40, pytest.approx(95, abs=5), 120]


@pytest.mark.parametrize("response", [HANG, Raw(429, b"", {"Retry-After": 100})])
def test_cancelling_does_not_wait_for_the_server(serve, connect, response):
    server = serve(on_work(response))
    engine = connect(server)
    engine.submit(0, generate("hi"))
    while not (server.hanging.is_set() or engine.log):
        engine.step()
    threading.Thread(target=engine.interrupt).start()
    with pytest.raises(Cancelled):
        _steps(engine, [])
    engine.close()
    assert response != HANG or server.hung_up.wait(20)
    assert len(server.work) == 1


@pytest.mark.filterwarnings("error")
def test_closing_while_connecting_prints_no_warning(serve, connect):
    server = serve(on_work(HANG))
    for _ in range(10):
        engine = connect(server, EngineOptions(parallel=8))
        for ticket in range(8):
            engine.submit(ticket, generate("hi"))
        engine.close()
        engine._session._thread.join(20)
        assert not engine._session._thread.is_alive()
    gc.collect()


def test_opening_can_be_cancelled(serve, connect):
    server = serve(lambda seen: HANG)

    def progress(*_):
        if server.hanging.is_set():
            raise Cancelled

    with pytest.raises(Cancelled):
        connect(server, progress=progress)
    assert server.hung_up.wait(20)


@pytest.mark.parametrize(
    ("outage", "message"),
    [
        (Raw(503), "503.*Resume"),
        (Raw(401), "401.*LVWB_API_KEY"),
        (Raw(402), "402"),
        (DROP, "broke"),
    ],
)
def test_an_outage_stops_the_work_after_the_replies_that_came(serve, connect, outage, message):
    server = serve()
    engine = connect(server, EngineOptions(parallel=1))
    server.script = lambda seen: outage if len(server.work) > 2 else None
    for ticket in range(6):
        engine.submit(ticket, generate(str(ticket)))
    finished = []
    with pytest.raises(LvwbError, match=message):
        _steps(engine, finished)
    assert [(done.ticket, done.reply.text) for done in finished] == [
        (n, "Answer: A") for n in (0, 1)
    ]
    assert {seen.text for seen in server.work} == {"0", "1", "2"}


def test_a_server_that_is_gone(serve, connect):
    server = serve()
    engine = connect(server)
    server.close()
    with pytest.raises(LvwbError, match=f"{server.host} cannot be reached"):
        answer(engine, [generate("hi")])


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (lambda: Raw(200, b"{", {"Content-Length": 10**12}), "more than 16 MB"),
        (lambda: Raw(200, b" " * 17_000_000, {"Content-Length": None}), "more than 16 MB"),
        (lambda: events(end=b"data: " + b"x" * 17_000_000), "more than 16 MB"),
        (lambda: Raw(200, b"[" + b"1," * 600_000 + b"1]"), "more than 500,000 values"),
        (lambda: Raw(200, b"[" * 1_000_000), "nested more than 64"),
        (lambda: Raw(200, b'{"a":' * 65 + b"1" + b"}" * 65), "nested more than 64"),
    ],
)
def test_a_reply_past_the_limits_is_refused_once(serve, connect, response, message):
    server = serve(on_work(response()))
    (failed,) = answer(connect(server), [generate("hi")])
    assert message in failed.message
    assert len(server.work) == 1


def test_an_endless_stream_is_refused(serve, connect, monkeypatch):
    monkeypatch.setattr(bodies, "MAX_STREAM_BYTES", 10_000)
    endless = events(*[HALF] * 1000)
    endless.headers["Content-Length"] = None
    assert "more than" in answer(connect(serve(on_work(endless))), [generate("hi")])[0].message


def test_text_that_is_not_unicode_can_still_be_stored(serve, connect):
    body = b'{"choices": [{"message": {"content": "a\\ud83d \xff"}, "finish_reason": "stop"}]}'
    assert answer(connect(serve(on_work(Raw(200, body)))), [generate("hi")])[0].text == "a� �"


def _steps(engine, finished):
    for _ in range(1000):
        finished += [update for update in engine.step() if isinstance(update, Finished)]
