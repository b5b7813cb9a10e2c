"""A request that continues the last one's messages evaluates only what is new."""

import pytest

from lvwb_tui.engines.base import Finished
from lvwb_tui.exchange import Generate, Message
from tests.engine.driving import answer, words
from tests.support.tiny_gguf import ARCHITECTURES, CHATML


def conversation(seed):
    """Two turns, a retry of the second, and a third."""
    turns = [Message("user", words(60, seed))]
    for more in ("first", "second", "retry", "third"):
        if more not in ("first", "retry"):
            turns += [Message("assistant", "So."), Message("user", f"{more} {seed}")]
        last = Message("user", turns[-1].content + "\n\nAgain." * (more == "retry"))
        yield Generate((*turns[:-1], last), 3, logprobs=1, lasting=len(turns[-1].content))


def converse(engine, count):
    """As the runner does: more conversations than places, each asking on as it is answered."""
    talks = [conversation(seed) for seed in range(count)]
    first, replies = [next(talk) for talk in talks], [[] for _ in talks]
    engine.check(first)
    for ticket, request in enumerate(first):
        engine.submit(ticket, request)
    while sum(map(len, replies)) < 4 * count:
        for event in (event for event in engine.step() if isinstance(event, Finished)):
            replies[event.ticket].append(event.reply)
            if request := next(talks[event.ticket], None):
                engine.submit(event.ticket, request)
    return replies


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_later_turns_cost_their_new_tokens_and_give_the_same_replies(
    tiny, open_engine, architecture
):
    path = tiny(architecture)
    engine = open_engine(path, parallel=2)
    talks = converse(engine, 3)
    cold = answer(open_engine(path, parallel=1), list(conversation(2)))
    for ours, theirs in zip(talks[2], cold, strict=True):
        (token, share), (other, cold_share) = ours.logprobs[0][0], theirs.logprobs[0][0]
        assert (token, share) == (other, pytest.approx(cold_share, abs=0.005))
    once = sum(talk[-1].prompt_tokens for talk in talks)
    each_turn = len("_\n_assistant\n\n\nAgain.") + 3  # what ends a prompt, and the reply
    assert engine.settings()["tokens_evaluated"] <= once + 3 * 4 * each_turn < 1.3 * once


def test_capabilities_are_read_from_the_file(tiny, open_engine):
    plain = open_engine(tiny()).info
    able = open_engine(tiny(chat_template="{{ tools }}" + CHATML, context_length=40_000)).info
    for capability in ("call tools", "read long prompts"):
        assert (bool(plain.why_not(capability)), able.why_not(capability)) == (True, "")


def test_turns_that_the_template_refuses_fail_alone(tiny, open_engine):
    strict = "{% if messages[1:] %}{{ raise_exception('One turn only') }}{% endif %}" + CHATML
    turn = Message("user", "x")
    requests = [Generate((turn, turn), 2), Generate((turn,), 2)]
    refused, answered = answer(open_engine(tiny(chat_template=strict)), requests)
    assert ("One turn only" in refused.message, answered.output_tokens > 0) == (True, True)
