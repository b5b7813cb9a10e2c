import pytest
from msgspec.structs import replace

from lvwb_tui.engines.base import Streamed
from lvwb_tui.engines.llama.context import Context
from lvwb_tui.exchange import Sampler
from tests.engine.driving import answer, events_of, generate, words
from tests.engine.scripted import END_THINK, NEWLINE, THINK, THINK_TOKENS, says
from tests.support.tiny_gguf import EOS

ANSWERS_A_CUE = [*b": 7", EOS]
ROOM = 6  # for the answer


def budgeted(text, *budgets, cue="Answer:", **fields):
    *smaller, largest = budgets
    fields |= {"thinking": True, "thinking_budget": largest, "branches": tuple(smaller)}
    return generate(text, largest + ROOM, answer_cue=cue, **fields)


def shown(reply):
    return reply.reasoning, reply.text, reply.forced, reply.output_tokens, reply.finish


def test_a_native_thought_is_closed_by_its_marker(tiny, open_engine):
    edit = says([NEWLINE, THINK, *b"hmh"], ANSWERS_A_CUE)
    engine = open_engine(tiny(control_tokens=THINK_TOKENS, edit=edit))
    [reply] = answer(engine, [budgeted("x", 3, 5)])
    assert shown(reply) == ("hmhm", "Answer: 7", True, 8, "stop")
    assert shown(reply.branches[0]) == ("hm", "Answer: 7", True, 6, "stop")
    assert reply.thought == "closed"


def test_working_in_the_open_is_closed_by_a_new_line_and_branches_are_not_streamed(
    tiny, open_engine
):
    engine = open_engine(tiny(edit=says([NEWLINE, *b"aba"], ANSWERS_A_CUE)))
    *streamed, finished = events_of(engine, [budgeted("x", 2, 5)])
    assert [r.text for r in (*finished.reply.branches, finished.reply)] == [
        "ab\nAnswer: 7",
        "ababa\nAnswer: 7",
    ]
    assert "".join(e.text for e in streamed if isinstance(e, Streamed)) == finished.reply.text


def test_a_reply_that_ends_in_time_serves_every_larger_budget(tiny, open_engine):
    engine = open_engine(tiny(edit=says([NEWLINE, *b"Hi!", EOS], ANSWERS_A_CUE)))
    [reply] = answer(engine, [budgeted("x", 1, 4, 9, 20)])
    assert [(r.text, r.forced) for r in (*reply.branches, reply)] == [
        ("H\nAnswer: 7", True),
        *[("Hi!", False)] * 3,
    ]


def test_with_no_cue_the_answers_room_starts_where_the_thought_ends(tiny, open_engine):
    edit = says([NEWLINE, THINK, *b"hm", END_THINK, *b"aba"])
    engine = open_engine(tiny(control_tokens=THINK_TOKENS, edit=edit))
    [reply] = answer(engine, [budgeted("x", 50, cue="")])
    assert shown(reply) == ("hm", "ababab", False, 4 + ROOM, "length")


@pytest.mark.parametrize("kind", ["llama", "lfm2", "gemma3"])
@pytest.mark.parametrize("sampler", [Sampler(), Sampler(temperature=0.8, seed=3)])
def test_each_branch_equals_a_separate_run(tiny, open_engine, kind, sampler):
    engine = open_engine(tiny(kind), parallel=1)
    budgets, fields = (4, 30, 300), {"sampler": sampler, "logprobs": 2}
    requests = [budgeted(words(20, seed), *budgets, **fields) for seed in range(2)]
    for seed, reply in enumerate(answer(engine, requests)):
        alone = answer(engine, [budgeted(words(20, seed), b, **fields) for b in budgets])
        together = [*reply.branches, replace(reply, branches=())]
        assert [replace(r, ms=0) for r in together] == [replace(r, ms=0) for r in alone]
        assert reply.branches[0].forced


def test_each_thinking_token_is_evaluated_once(tiny, open_engine, monkeypatch):
    engine = open_engine(tiny(edit=says([NEWLINE, *b"aba"], ANSWERS_A_CUE)), parallel=1)
    evaluated, decode = [], Context.decode

    def counting(context, spans):
        evaluated.extend(token for span in spans for token in span.tokens)
        return decode(context, spans)

    monkeypatch.setattr(Context, "decode", counting)
    [reply] = answer(engine, [budgeted("x", 10, 50, 100)])
    each_answer = len("\nAnswer: 7")
    last_thought_tokens = 2  # a branch starts from the token that was picked but not yet evaluated
    assert len(evaluated) == reply.prompt_tokens + 100 + 3 * each_answer + last_thought_tokens


def test_a_forced_answer_ends_with_its_line(tiny, open_engine):
    engine = open_engine(tiny(edit=says([NEWLINE, *b"aba"], [*b": 7", NEWLINE])))
    [reply] = answer(engine, [budgeted("x", 2)])
    assert (reply.text, reply.finish) == ("ab\nAnswer: 7\n", "stop")
