"""Prompt lookup and the shared prefix save work, and must change no reply."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lvwb_tui.engines.inprocess.prompt_lookup import LOOP_TOKENS, PromptLookup
from lvwb_tui.engines.llama.context import Context
from lvwb_tui.exchange import Sampler
from tests.engine.driving import answer, generate, words
from tests.engine.scripted import NEWLINE, says
from tests.support.tiny_gguf import EOS

FOREVER = says([NEWLINE, *b"abcda"])


def lookup_of(prompt, reply):
    lookup = PromptLookup(list(prompt))
    for token in reply:
        lookup.add(token)
    return lookup


def test_a_cycle_is_drafted_repeatedly_and_a_miss_backs_off():
    assert bytes(lookup_of(b"x", b"abc" * 9).draft(8)) == b"abcabcab"
    assert lookup_of(b"x", b"abc" * 9 + b"z").draft(8) == []
    assert bytes(lookup_of(b"the quick brown fox", b"> the quick").draft(8)) == b" b"


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.binary(max_size=5), st.text("ab", max_size=9), st.text("abc", min_size=1, max_size=40))
def test_a_loop_is_told_only_when_the_reply_ends_in_three_exact_repeats(prompt, start, cycle):
    lookup, reply = PromptLookup(list(prompt)), b""
    for token in (start + cycle * 200).encode():
        lookup.add(token)
        reply += bytes([token])
        if lookup.is_looping():
            break
    lengths = ((p, max(3 * p, LOOP_TOKENS)) for p in range(1, len(reply)))
    assert any(n <= len(reply) and reply[-n:-p] == reply[p - n :] for p, n in lengths)


@pytest.mark.parametrize("kind", ["llama", "gemma3", "lfm2"])
@pytest.mark.parametrize("sampler", [Sampler(), Sampler(temperature=0.02, seed=1)])
def test_replies_equal_those_written_a_token_at_a_time(tiny, open_engine, kind, sampler):
    path = tiny(kind)
    requests = [generate(f"Note: {words(12, n)}", 150, sampler=sampler) for n in range(6)]
    plain, quick = (open_engine(path, parallel=parallel) for parallel in (1, 3))
    texts = [[(r.text, r.output_tokens) for r in answer(e, requests)] for e in (plain, quick)]
    assert texts[0] == texts[1]
    assert plain.settings()["tokens_guessed"] == 0
    if kind == "lfm2" or not sampler.temperature:
        assert bool(quick.settings()["tokens_guessed"]) == (kind != "lfm2")


def test_a_loop_takes_few_passes_and_ends_exactly_at_its_budget(tiny, open_engine, monkeypatch):
    engine, passes, decode = open_engine(tiny(edit=FOREVER)), [], Context.decode
    monkeypatch.setattr(Context, "decode", lambda *a: passes.append(1) or decode(*a))
    [reply] = answer(engine, [generate("x", 1001)])
    assert (reply.text, reply.finish) == ("abcd" * 250 + "a", "length")
    assert len(passes) < 40


def test_the_prefix_that_prompts_share_is_evaluated_once(tiny, open_engine):
    engine = open_engine(tiny(edit=says([NEWLINE, EOS])))
    replies = answer(engine, [generate(f"Same start {n}") for n in range(4)])
    shared = len("<user\nSame start ")
    apart = sum(reply.prompt_tokens for reply in replies)
    assert engine.settings()["tokens_evaluated"] == apart - 3 * shared


def test_only_a_greedy_loop_is_stopped_and_only_when_asked(tiny, open_engine):
    engine = open_engine(tiny(edit=FOREVER))
    sampled = Sampler(temperature=0.01)
    replies = answer(
        engine,
        [
            generate("x", 200, stop_loops=True),
            generate("x", 200),
            generate("x", 200, stop_loops=True, sampler=sampled),
        ],
    )
    ends = [(reply.finish, reply.output_tokens) for reply in replies]
    assert ends == [("loop", LOOP_TOKENS), ("length", 200), ("length", 200)]
