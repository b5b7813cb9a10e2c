"""Reading what a working server sends."""

import threading

import pytest

from lvwb_tui.engines.base import EngineOptions, Streamed
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Decide, Failed, Question, Sampler
from tests.engine.driving import answer, case, events_of, generate, words
from tests.support.fake_server import Raw, Says, events, first_then, on_work

NATIVE = Decide(
    {"b": 1, "a": 2},
    (
        Question("pick", "choice", "Which?", {"y": "Why", "x": None}, (), ("y", "x")),
        Question("rate", "score", "How much?", ["low", "high"], (), ("0", "1")),
        Question("true", "noul", "Is it?", None, (), ("true", "false")),
    ),
    native=True,
)


@pytest.mark.parametrize("arrays", [False, True])
def test_both_shapes_of_logprobs_and_labels_missing_from_them(serve, connect, arrays):
    engine = connect(serve(arrays=arrays))
    (decided,) = answer(engine, [case(0)])
    labels = [share for distribution in decided.readings for share in distribution.labels]
    assert labels == pytest.approx([0.6, 0.2, 0, 0, 0, 0.1, 0, 0, 0.6, 0.2])
    assert decided.readings[0].top[1] == (" B", pytest.approx(0.2))
    assert engine.settings()["labels_missing"] == 5
    assert "5 of 10 labels" in engine.remarks()[0]


def test_the_top_list_is_sorted_cut_to_twenty_and_respelled(serve, connect):
    top = {"D": 0.001, **{f"t{n}": 0.01 for n in range(19)}, "▁C": 0.5, "B": 0}
    (decided,) = answer(connect(serve(on_work(Says(top=top)))), [case(0)])
    assert decided.readings[0].labels == pytest.approx((0, 0, 0.5, 0))


def test_the_sampler_and_both_thinking_switches_are_sent(serve, connect):
    server = serve()
    sampler = Sampler(temperature=0.7, seed=3)
    requests = [generate("a", 4, sampler=sampler), generate("b", thinking=True)]
    answer(connect(server, EngineOptions(parallel=1)), requests)
    off, on = (seen.body for seen in server.work)
    sent = {"temperature": 0.7, "seed": 3, "max_tokens": 4, "top_k": 0, "min_p": 0, "top_p": 1}
    assert off.items() >= (sent | {"reasoning_effort": "none"}).items()
    assert off["chat_template_kwargs"] == {"enable_thinking": False, "thinking": False}
    assert on["chat_template_kwargs"] == {"enable_thinking": True, "thinking": True}
    assert "reasoning_effort" not in on


@pytest.mark.parametrize(
    ("says", "parted"),
    [
        (Says("\n\nB", {"reasoning_content": "Hm."}), ("B", "Hm.", "closed", "stop")),
        (Says("B", {"reasoning": "Hm."}), ("B", "Hm.", "closed", "stop")),
        (Says("<think>Hm.</think>\nB"), ("B", "Hm.", "closed", "stop")),
        (Says("[THINK]Hm.[/THINK]B"), ("B", "Hm.", "closed", "stop")),
        (Says("Hm.</think>B"), ("B", "Hm.", "closed", "stop")),
        (Says("<think>Answer: A", finish="length"), ("", "Answer: A", "open", "length")),
        (Says(None, {"reasoning": "Answer: A"}, "length"), ("", "Answer: A", "open", "length")),
        (Says("", {"reasoning_content": "Hm"}, "length"), ("", "Hm", "open", "length")),
        (Says(None, finish="length"), ("", "", "none", "length")),
        (Says("B", finish="length", tokens=1), ("B", "", "none", "context")),
        (Says("Use <think>a</think>\u2028b"), ("Use <think>a</think>\u2028b", "", "none", "stop")),
    ],
)
def test_thoughts_and_budgets_wherever_the_server_puts_them(serve, connect, says, parted):
    server = serve(on_work(says))
    engine = connect(server)
    (reply,) = answer(engine, [generate("hi", 3, thinking=True)])
    assert (reply.text, reply.reasoning, reply.thought, reply.finish) == parted
    assert (len(server.work), engine.remarks()) == (1, [])


def test_a_template_that_opens_the_thought_is_learned(serve, connect):
    engine = connect(serve(first_then(Says("Hm</think>B"), Says("Answer: A", finish="length"))))
    replies = [answer(engine, [generate("hi", 3, thinking=True)])[0] for _ in range(2)]
    assert (replies[1].text, replies[1].thought) == ("", "open")


def test_an_empty_reply_is_no_fault(serve, connect):
    (reply,) = answer(connect(serve(on_work(Says("")))), [generate("hi")])
    assert (reply.text, reply.finish) == ("", "stop")


def test_a_reply_is_shown_as_it_grows_and_once_despite_a_retry(serve, connect):
    broken = events(
        *({"choices": [{"delta": {"content": letter}}]} for letter in "<think>a"), end=b""
    )
    engine = connect(serve(first_then(broken, Says("<think>ab</think>cd"))))
    shown = [e for e in events_of(engine, [generate("hi")]) if isinstance(e, Streamed) and e.text]
    assert [(e.text, e.thinking) for e in shown] == [("a", 1), ("b", 1), ("c", 0), ("d", 0)]


@pytest.mark.parametrize(
    "says", [Says("<think>", top={"<think>": 0.9, "A": 0.1}), Says(None, {"reasoning": "A"})]
)
def test_an_ignored_thinking_switch_is_flagged_and_no_label_read(serve, connect, says):
    engine = connect(serve(on_work(says)))
    decided, _ = answer(engine, [case(0), generate("hi")])
    assert not any(
        distribution.top or any(distribution.labels) for distribution in decided.readings
    )
    assert engine.settings()["thoughts_although_off"] == 4
    assert "thinking switch was ignored in 4 replies" in engine.remarks()[0]


def test_a_prompt_cut_in_silence_is_flagged(serve, connect):
    engine = connect(serve(on_work(Says(prompt_tokens=256))))
    answer(engine, [generate(words(count, 0)) for count in (200, 400)])
    assert engine.settings()["prompts_cut"] == 1
    assert "cut 1 prompt short" in engine.remarks()[0]


def test_uncounted_tokens_are_estimated_and_said_to_be(serve, connect):
    engine = connect(serve(on_work(Says("abcde", tokens=None))))
    assert answer(engine, [generate("hi")])[0].output_tokens == 5
    assert "estimates" in engine.remarks()[0]


def test_parallel_is_the_number_in_flight(serve, connect):
    together, lock, active, peaks = threading.Barrier(3, timeout=20), threading.Lock(), [], []

    def script(seen):
        if seen.is_work:
            with lock:
                active.append(seen)
                peaks.append(len(active))
            together.wait()
            with lock:
                active.pop()
        return Says(seen.text) if seen.is_work else None

    engine = connect(serve(script), EngineOptions(parallel=3))
    replies = answer(engine, [generate(str(n)) for n in range(9)])
    assert ([reply.text for reply in replies], max(peaks)) == (list("012345678"), 3)


@pytest.mark.parametrize("outputs", [["decisions"], ["text", "decisions"]])
def test_a_decision_model_never_gets_the_chat_prompt(serve, connect, outputs):
    server = serve(outputs=outputs)
    engine = connect(server)
    assert "decide natively" in engine.info.capabilities
    assert engine.info.why_not("decide")
    assert bool(engine.info.why_not("generate")) == ("text" not in outputs)
    with pytest.raises(LvwbError, match="decision model"):
        engine.check([case(0)])
    (decided,) = answer(engine, [NATIVE])
    assert [distribution.labels for distribution in decided.readings] == [
        (0, 1),
        (0, 1),
        (0.25, 0.75),
    ]
    (sent,) = server.work
    assert list(sent.body["state"]) + list(sent.body["questions"]["pick"]["criteria"]) == [*"bayx"]
    assert any("chat" in seen.path for seen in server.seen) == ("text" in outputs)


def test_a_listing_in_typesafes_shape_is_of_decision_models(serve, connect):
    listing = Raw(200, {"models": [{"name": "jev", "release_date": "2026-01-01"}]})
    engine = connect(serve(lambda seen: listing if seen.path == "/v1/models" else None))
    assert "decide natively" in engine.info.capabilities


@pytest.mark.parametrize(
    ("answers", "labels"),
    [
        ({"pick": {"choice": "x"}, "rate": None}, [(0, 1), (), ()]),
        ({"pick": {"choice": "z"}, "true": {"probabilities": {"no": 1}}}, [(), (), (0, 1)]),
        ({"true": {"noul": 0}}, [(), (), (0, 1)]),
        ({"true": {"noul": float("nan")}}, None),
        ({"pick": {"probabilities": {"x": "most"}}}, None),
        (None, None),
    ],
)
def test_partial_answers_are_unanswered_and_senseless_ones_fail(serve, connect, answers, labels):
    server = serve(on_work(Raw(200, {"answers": answers})), outputs=["decisions"])
    (reply,) = answer(connect(server), [NATIVE])
    assert labels == (None if isinstance(reply, Failed) else [r.labels for r in reply.readings])
