import pytest

from lvwb_tui.engines.base import Finished, Streamed
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Failed, Generate, Message
from tests.engine.driving import answer, case, events_of, generate
from tests.engine.scripted import (
    ALWAYS_OPEN,
    END_THINK,
    FIRST_EXTRA,
    NEWLINE,
    SWITCHED,
    THINK,
    THINK_TOKENS,
    says,
)
from tests.support.tiny_gguf import BOS, CHATML, EOS

HELLO = says([NEWLINE, *b"Hi!", EOS])
FOREVER = says([NEWLINE, *b"aba"])
THINKER = says([NEWLINE, THINK, *b"hm", END_THINK, *b" B", EOS])


def test_a_reply_counts_its_end_token(tiny, open_engine):
    [reply] = answer(open_engine(tiny(edit=HELLO)), [generate("x")])
    assert reply.prompt == "<|im_start|>user\nx<|im_end|>\n<|im_start|>assistant\n"
    assert (reply.text, reply.finish, reply.thought) == ("Hi!", "stop", "none")
    assert (reply.prompt_tokens, reply.output_tokens) == (20, 4)


def test_the_budget_ends_a_reply_unless_its_last_token_does(tiny, open_engine):
    replies = answer(open_engine(tiny(edit=HELLO)), [generate("x", n) for n in (1, 3, 4)])
    assert [(reply.text, reply.finish) for reply in replies] == [
        ("H", "length"),
        ("Hi!", "length"),
        ("Hi!", "stop"),
    ]


def test_any_end_of_turn_token_stops(tiny, open_engine):
    path = tiny(edit=says([NEWLINE, *b"k", FIRST_EXTRA, *b"no"]), control_tokens=["<|eot_id|>"])
    [reply] = answer(open_engine(path), [generate("x")])
    assert (reply.text, reply.finish) == ("k", "stop")


def test_a_character_may_span_tokens_and_be_cut_by_the_budget(tiny, open_engine):
    engine = open_engine(tiny(edit=says([NEWLINE, *"é€".encode(), EOS])))
    assert [reply.text for reply in answer(engine, [generate("x"), generate("x", 4)])] == [
        "é€",
        "é\ufffd",
    ]
    events = events_of(engine, [generate("x")])
    assert [event.text for event in events if isinstance(event, Streamed) and event.text] == [*"é€"]


def test_streaming_starts_with_the_work_and_adds_up_to_the_reply(tiny, open_engine):
    engine = open_engine(tiny(edit=THINKER, control_tokens=THINK_TOKENS))
    first, *updates, last = events_of(engine, [generate("x", thinking=True)])
    assert first == Streamed(0, "", False, 0)
    assert "".join(update.text for update in updates if update.thinking) == "hm"
    assert "".join(update.text for update in updates if not update.thinking) == last.reply.text
    assert [update.output_tokens for update in updates] == [1, 2, 3, 4, 5, 6, 7]


def test_no_more_than_parallel_are_in_flight_and_a_free_place_is_refilled(tiny, open_engine):
    engine = open_engine(tiny(edit=FOREVER), parallel=2)
    events = events_of(engine, [generate("x", n) for n in (30, 2, 2, 2)])
    in_flight, most = set(), 0
    for event in events:
        (in_flight.remove if isinstance(event, Finished) else in_flight.add)(event.ticket)
        most = max(most, len(in_flight))
    assert most == 2
    assert [event.ticket for event in events if isinstance(event, Finished)] == [1, 2, 3, 0]


def test_a_long_prompt_does_not_hold_up_a_reply_being_written(tiny, open_engine):
    events = events_of(open_engine(tiny(edit=FOREVER)), [generate("x", 4), generate("y" * 2000, 1)])
    assert [event.ticket for event in events if isinstance(event, Finished)] == [0, 1]


@pytest.mark.parametrize(
    ("template", "wants_bos", "tokens"),
    [("{{ bos_token }}", True, 2), ("", True, 2), ("{{ bos_token }}", False, 2), ("", False, 1)],
)
def test_one_bos_if_wanted_and_never_two(tiny, open_engine, template, wants_bos, tokens):
    path = tiny(
        chat_template=template + "{{ messages[-1].content }}",
        metadata={"tokenizer.ggml.add_bos_token": wants_bos},
    )
    assert answer(open_engine(path), [generate("x", 1)])[0].prompt_tokens == tokens


def test_a_model_without_a_template_gets_the_plain_one(tiny, open_engine):
    engine = open_engine(tiny(chat_template=None))
    assert answer(engine, [generate("x", 1)])[0].prompt == "User:\nx\n\nAssistant:\n"
    assert engine.settings()["template"] == "plain"


def test_a_template_override_and_its_system_fallback_are_recorded(tiny, open_engine):
    engine = open_engine(tiny(), chat_template="[{{ messages[-1].content }}]")
    request = Generate((Message("system", "Be brief."), Message("user", "x")), 1)
    assert answer(engine, [request])[0].prompt == "[Be brief.\n\nx]"
    assert engine.settings()["template"] == "override"
    assert engine.settings()["system_message"] == "user turn"


def test_a_reply_continues_its_prefill(tiny, open_engine):
    [reply] = answer(open_engine(tiny(edit=HELLO)), [generate("x", prefill="Oh, H")])
    assert reply.prompt.endswith("assistant\nOh, H")
    assert reply.text == "i!"


def test_without_messages_the_prefill_is_the_whole_prompt(tiny, open_engine):
    engine = open_engine(tiny(edit=says([*b"Hi!", EOS], [BOS, *b"H"])))
    begun, empty = answer(engine, [Generate((), 8, prefill="Oh, H"), Generate((), 8)])
    assert (begun.prompt, begun.prompt_tokens, begun.text) == ("Oh, H", 5, "i!")
    assert (empty.prompt_tokens, empty.text) == (1, "Hi!")
    with pytest.raises(LvwbError, match="need a chat"):
        engine.check([Generate((), 8, thinking=True)])


def test_without_messages_a_thought_stays_in_the_text(tiny, open_engine):
    engine = open_engine(tiny(edit=THINKER, control_tokens=THINK_TOKENS))
    replies = answer(engine, [Generate((), 9, prefill=start) for start in ("\n", "<think>")])
    assert [reply.text for reply in replies] == ["<think>hm</think> B", "hm</think> B"]


@pytest.mark.parametrize(
    ("stop", "text", "tokens"),
    [(("cd",), "ab", 4), (("c", "bc"), "a", 3), (("<|x|>",), "abcd", 5), (("x",), "abcde", 7)],
)
def test_a_reply_ends_before_a_stop_string(tiny, open_engine, stop, text, tokens):
    path = tiny(edit=says([NEWLINE, *b"abcd", FIRST_EXTRA, *b"e", EOS]), control_tokens=["<|x|>"])
    [reply] = answer(open_engine(path), [generate("x", stop=stop)])
    assert (reply.text, reply.output_tokens, reply.finish) == (text, tokens, "stop")


def test_logprobs_are_raw_and_cover_every_token(tiny, open_engine):
    long_name = "<|" + "long" * 40 + "|>"
    path = tiny(edit=says([NEWLINE, *b"H", FIRST_EXTRA, EOS]), control_tokens=[long_name])
    [reply] = answer(open_engine(path), [generate("x", logprobs=2)])
    assert [top[0][0] for top in reply.logprobs] == ["H", long_name, "<|im_end|>"]
    assert all(len(top) == 2 and 1 > top[0][1] > top[1][1] > 0 for top in reply.logprobs)


def test_control_tokens_are_shown_only_where_they_may_mark_a_tool_call(tiny, open_engine):
    path = tiny(
        edit=says([NEWLINE, FIRST_EXTRA, *b"f", EOS]),
        control_tokens=["<call>"],
        chat_template="{% if tools %}{{ tools | tojson }}{% endif %}" + CHATML,
    )
    requests = [generate("x"), generate("x", tools=({"name": "f"},))]
    plain, calling = answer(open_engine(path), requests)
    assert (plain.text, calling.text) == ("f", "<call>f")
    assert calling.prompt.startswith('[{"name": "f"}]')


def test_tokens_that_the_model_file_suppresses_are_never_picked(tiny, open_engine):
    path = tiny(edit=HELLO, metadata={"tokenizer.ggml.suppress_tokens": [ord("H"), BOS]})
    assert answer(open_engine(path), [generate("x", 1)])[0].text not in ("H", "")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"json_schema": {"type": "colour"}}, "JSON schema"),
        ({"thinking_budget": 0}, "thinking budget"),
        ({"max_tokens": 0}, "0 tokens"),
        ({"stop": ("",)}, "stop string is empty"),
        ({"tools": ({"name": "f"},)}, "does not show tools"),
    ],
)
def test_what_cannot_be_honoured_is_refused(tiny, open_engine, fields, cause):
    engine = open_engine(tiny())
    with pytest.raises(LvwbError, match=cause):
        engine.check([generate("x", **fields)])
    with pytest.raises(LvwbError, match=cause):
        engine.submit(0, generate("x", **fields))


def test_the_trained_context_fails_a_prompt_or_ends_a_reply(tiny, open_engine):
    engine = open_engine(tiny(edit=FOREVER, context_length=64))
    requests = [generate("x" * 46), case(0), generate("x", 45), generate("x", 44)]
    too_long, cut = engine.check(requests)
    assert too_long.startswith("2 prompts will fail")
    assert cut.startswith("1 reply may be cut")
    prompt, decide, beyond, within = answer(engine, requests)
    assert prompt == Failed("The prompt has 65 tokens, and the model was trained on at most 64.")
    assert isinstance(decide, Failed)
    assert (beyond.finish, beyond.output_tokens) == ("context", 44)
    assert (within.finish, within.output_tokens) == ("length", 44)


def test_odd_characters_in_a_prompt_reach_the_model(tiny, open_engine):
    replies = answer(open_engine(tiny()), [generate(text, 1) for text in ("", "a\0b", "\ud800")])
    assert [reply.prompt_tokens for reply in replies] == [19, 22, 20]


class TestThinking:
    def test_control_token_markers_part_the_reply(self, tiny, open_engine):
        engine = open_engine(
            tiny(edit=THINKER, control_tokens=THINK_TOKENS, chat_template=SWITCHED)
        )
        whole, cut = answer(engine, [generate("x", n, thinking=True) for n in (16, 3)])
        assert (whole.reasoning, whole.text, whole.thought) == ("hm", "B", "closed")
        assert (cut.reasoning, cut.text, cut.thought, cut.finish) == ("hm", "", "open", "length")
        assert engine.info.native_thinking
        assert engine.settings()["thoughts_although_off"] == 0

    def test_a_prompt_may_open_the_thought(self, tiny, open_engine):
        edit = says([NEWLINE, *b"hm", END_THINK, *b"B", EOS])
        engine = open_engine(
            tiny(edit=edit, control_tokens=THINK_TOKENS, chat_template=ALWAYS_OPEN)
        )
        on, off = answer(engine, [generate("x", thinking=True), generate("x", 2)])
        assert (on.reasoning, on.text, on.thought) == ("hm", "B", "closed")
        assert off.prompt.endswith("assistant\n<think>\n\n</think>\n\n")
        assert (off.text, off.thought) == ("hm", "none")

    def test_thinking_although_off_is_kept_apart_and_counted(self, tiny, open_engine):
        engine = open_engine(tiny(edit=THINKER, control_tokens=THINK_TOKENS))
        [reply] = answer(engine, [generate("x")])
        assert (reply.text, reply.thought) == ("B", "closed")
        assert engine.settings()["thoughts_although_off"] == 1
        assert not engine.info.native_thinking

    @pytest.mark.parametrize(
        ("tokens", "override"), [(("[THINK]", "[/THINK]"), None), (("<a>", "<b>"), ("<a>", "<b>"))]
    )
    def test_other_markers_are_found_or_given(self, tiny, open_engine, tokens, override):
        engine = open_engine(tiny(edit=THINKER, control_tokens=tokens), thinking_markers=override)
        [reply] = answer(engine, [generate("x", thinking=True)])
        assert (reply.reasoning, reply.text) == ("hm", "B")
        assert engine.settings()["thinking_markers"] == " ".join(tokens)
