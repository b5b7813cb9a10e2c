"""What the engine answers, on tiny random models."""

import threading

import numpy as np
import pytest

from lvwb_tui.engines.base import Streamed
from lvwb_tui.errors import Cancelled, LvwbError
from lvwb_tui.exchange import Decide, Decided, Failed, Sampler, ScoredText, ScoreText
from tests.engine.driving import answer, ask, case, choice, events_of, generate, words
from tests.engine.test_conversations import conversation, converse
from tests.support.tiny_safetensors import (
    CHAT_TEMPLATE,
    VOCAB_SIZE,
    edit_json,
    random_weights,
    sentencepiece_tokenizer,
    tiny_config,
    write_json,
    write_tiny_adapter,
    write_tiny_checkpoint,
    write_weights,
)

# Their lengths differ, so rows are padded, and they join and leave the batch at different steps.
REQUESTS = [
    generate(words(3, 1), 12),
    generate(words(70, 2), 5),
    case(1, state_words=5),
    generate(words(9, 3), 9, sampler=Sampler(temperature=0.8, top_k=20, seed=3)),
    generate(words(20, 4), 7, prefill="The"),
]
SCORING = [
    *(choice(seed) for seed in range(3)),
    *(choice(seed, shots=f"{words(12, 9)}\n\n") for seed in range(2)),
    ScoreText((("", words(30, 5)),), rolling=True, window=24),
]
SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "initializer_range": 0.3}
ATTENTION = SMALL | {"num_attention_heads": 2, "num_key_value_heads": 1, "intermediate_size": 48}
LONG_ROPE = {"rope_type": "longrope", "short_factor": [1.0] * 8, "long_factor": [4.0] * 8}
# None converts: Gemma 3 because of its query scale, and LFM2 because of its biases.
FAMILIES = {
    "gpt2": ("batched", SMALL | {"n_head": 2}),
    "bloom": ("batched", SMALL | {"n_head": 2}),
    "gemma3_text": ("batched", ATTENTION | {"sliding_window": 16, "head_dim": 16}),
    "mamba": ("whole prompts", SMALL),
    "lfm2": (
        "one sequence a pass",
        ATTENTION | {"layer_types": ["conv", "full_attention"], "conv_bias": True},
    ),
    "phi3": (
        "one sequence a pass",
        ATTENTION | {"rope_parameters": LONG_ROPE, "original_max_position_embeddings": 32},
    ),
}


def assert_same(replies, expected, tolerance=1e-5):
    for reply, other in zip(replies, expected, strict=True):
        assert reply.prompt_tokens == other.prompt_tokens
        if isinstance(reply, Decided):
            for ours, theirs in zip(reply.readings, other.readings, strict=True):
                assert (ours.prompt, len(ours.top)) == (theirs.prompt, 20)
                assert [text for text, _ in ours.top[:3]] == [text for text, _ in theirs.top[:3]]
                assert ours.labels == pytest.approx(theirs.labels, abs=tolerance)
        elif isinstance(reply, ScoredText):
            for ours, theirs in zip(reply.likelihoods, other.likelihoods, strict=True):
                assert ours.tokens == theirs.tokens
                assert ours.logprob == pytest.approx(theirs.logprob, abs=50 * tolerance)
        else:
            fields = ("prompt", "text", "reasoning", "output_tokens", "finish")
            assert [getattr(reply, f) for f in fields] == [getattr(other, f) for f in fields]


@pytest.mark.parametrize("family", FAMILIES)
def test_batched_replies_are_those_of_plain_passes(folder, opened, engine_for, family):
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    mode, shape = FAMILIES[family]
    torch.manual_seed(0)
    tokens = dict.fromkeys(("bos_token_id", "eos_token_id", "pad_token_id"))
    config = AutoConfig.for_model(family, vocab_size=VOCAB_SIZE, **shape, **tokens)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    edit_json(folder / "tokenizer_config.json", tokenizer_class="PreTrainedTokenizerFast")
    record, batched = opened(folder)
    assert (record.backend, batched.settings()["batching"]) == ("transformers", mode)
    plain = engine_for(folder, parallel=1)
    plain._network.mode = "no cache"
    assert_same(answer(batched, REQUESTS + SCORING), answer(plain, REQUESTS + SCORING))


def test_replies_share_a_pass_and_a_step_writes_one_token_of_each(folder, engine_for):
    engine = engine_for(folder, parallel=3)
    rows = []
    embedding = engine._network.model.get_input_embeddings()
    embedding.register_forward_pre_hook(lambda _, inputs: rows.append(len(inputs[0])))
    for ticket in range(5):
        engine.submit(ticket, generate(words(ticket + 1, ticket)))
    engine.step()
    assert [(event.ticket, event.output_tokens) for event in engine.step()] == [
        (ticket, 2) for ticket in range(3)
    ]
    assert rows == [1, 1, 1, 3]


@pytest.mark.parametrize("style", ["byte-level", "sentencepiece with BOS"])
def test_it_answers_as_llama_cpp_does(tmp_path, in_process, opened, engine_for, style):
    folder = write_tiny_checkpoint(tmp_path / "m")
    template = CHAT_TEMPLATE + "{% if enable_thinking %}<think>{% endif %}"
    edit_json(folder / "tokenizer_config.json", chat_template=template)
    if style != "byte-level":
        write_json(folder / "tokenizer.json", sentencepiece_tokenizer("first"))
        edit_json(folder / "tokenizer_config.json", bos_token="<|endoftext|>", add_bos_token=True)
    ours, (_, theirs) = engine_for(folder), opened(folder, quant="F32")
    requests = [*REQUESTS[:3], REQUESTS[4], generate("Zoë 中", 8, thinking=True), *SCORING]
    assert_same(answer(ours, requests), answer(theirs, requests), tolerance=5e-4)
    assert (ours.info.native_thinking, theirs.info.backend) == (True, "llama.cpp")
    # The jobs that both engines run may use any of these.
    assert vars(ours.prompter).keys() == vars(theirs._reader).keys()


def test_an_adapter_answers_as_the_merged_weights_do(tmp_path, folder, opened, engine_for):
    changes = write_tiny_adapter(tmp_path / "run7" / "checkpoint-500", base=folder)
    merged = write_tiny_checkpoint(tmp_path / "merged")
    weights = random_weights(tiny_config())
    write_weights(merged, {name: w + changes.get(name, 0) for name, w in weights.items()}, "F32")
    record, adapted = opened(tmp_path / "run7" / "checkpoint-500")
    assert (record.label, record.format) == ("run7/checkpoint-500 · adapter", "safetensors")
    assert adapted.settings()["base"] == str(folder)
    replies = answer(adapted, REQUESTS)
    assert_same(replies, answer(engine_for(merged), REQUESTS))
    with pytest.raises(AssertionError):
        assert_same(replies, answer(engine_for(folder), REQUESTS))


@pytest.mark.filterwarnings("ignore:Found unexpected adapter keys")
def test_an_adapter_that_peft_saved_with_a_larger_embedding(tmp_path, folder, engine_for):
    import peft
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained(folder, dtype="float32")
    model.resize_token_embeddings(VOCAB_SIZE + 16, mean_resizing=False)
    trained = {"modules_to_save": ["embed_tokens", "lm_head"], "init_lora_weights": False}
    tuned = peft.get_peft_model(model, peft.LoraConfig(lora_dropout=0.5, **trained))
    for name, parameter in tuned.named_parameters():
        parameter.data *= -1 if "modules_to_save" in name else 1
    tuned.save_pretrained(tmp_path / "tuned", save_embedding_layers=True)
    tuned.merge_and_unload().save_pretrained(write_tiny_checkpoint(tmp_path / "merged"))
    adapted, merged = engine_for(tmp_path / "tuned"), engine_for(tmp_path / "merged")
    assert_same(answer(adapted, REQUESTS[2:3]), answer(merged, REQUESTS[2:3]))


def test_any_end_token_stops_a_reply_and_the_stream_adds_up(folder, engine_for):
    engine, request = engine_for(folder), generate("hello", 12, logprobs=1)
    events = events_of(engine, [request])
    reply = events[-1].reply
    assert "".join(e.text for e in events if isinstance(e, Streamed)) == reply.text
    texts = [top[0][0] for top in reply.logprobs]
    text = next(text for text in texts[1:] if text and text.isascii())
    stop = engine.prompter.vocabulary.pieces.index(text.encode())
    write_json(folder / "generation_config.json", {"eos_token_id": [VOCAB_SIZE - 1, stop]})
    (stopped,) = answer(engine_for(folder), [request])
    assert (stopped.finish, stopped.output_tokens) == ("stop", texts.index(text) + 1)


def test_nothing_is_cut_to_fit_the_context(folder, engine_for):
    edit_json(folder / "config.json", max_position_embeddings=40)
    engine, requests = engine_for(folder), [generate(words(40, 0)), generate("hi", 100)]
    assert [warning[:7] for warning in engine.check(requests)] == ["1 promp", "1 reply"]
    too_long, cut = answer(engine, requests)
    assert "at most 40" in too_long.message
    assert (cut.finish, cut.prompt_tokens + cut.output_tokens) == ("context", 40)


def test_requests_that_cannot_be_honoured(folder, engine_for):
    engine = engine_for(folder)
    with pytest.raises(LvwbError, match="no single token for the label '10'"):
        engine.check([Decide("", (ask("?", ["1", "10"]),))])
    with pytest.raises(LvwbError, match="JSON schema"):
        engine.check([generate("?", json_schema={"type": "colour"})])


def test_nan_is_an_error(folder, engine_for):
    write_weights(
        folder, random_weights(tiny_config()) | {"model.norm.weight": np.full(64, np.nan)}
    )
    assert [type(reply) for reply in answer(engine_for(folder), REQUESTS[1:3])] == [Failed] * 2


def test_an_interrupt_stops_a_pass_between_layers(folder, engine_for):
    engine = engine_for(folder)
    first, second = engine._network.model.model.layers
    reached = threading.Event()
    first.register_forward_hook(lambda *_: engine.interrupt())
    second.register_forward_hook(lambda *_: reached.set())
    engine.submit(0, generate("hi"))
    with pytest.raises(Cancelled):
        engine.step()
    assert not reached.is_set()


def test_overwriting_the_file_does_not_change_a_run(tmp_path, engine_for):
    folder = write_tiny_checkpoint(tmp_path / "m", dtype="F32")
    engine = engine_for(folder)
    before = answer(engine, REQUESTS[:1])
    write_weights(folder, random_weights(tiny_config(), seed=1), "F32")
    assert_same(answer(engine, REQUESTS[:1]), before)


def test_memory_is_checked_first(folder, engine_for, refusal, monkeypatch):
    engine = engine_for(folder)
    available = "lvwb_tui.engines.transformers.loading.available_memory"
    monkeypatch.setattr(available, lambda: 2**28 + 4 * 10**6)
    assert engine.check([generate("hi", 1000)]) == ["Memory is short, so only 2 can run at once."]
    with pytest.raises(LvwbError, match="lower --reason-budget"):
        engine.check([generate("hi", 4000)])
    monkeypatch.setattr(available, lambda: 2**28)
    assert "--dtype bfloat16" in refusal(folder, backend="hf")


def test_a_conversation_that_is_continued_gives_the_cold_replies(folder, engine_for):
    warm = converse(engine_for(folder), 2)[1]
    cold = [answer(engine_for(folder), [request])[0] for request in list(conversation(1))[2:]]
    for ours, theirs in zip(warm[2:], cold, strict=True):
        assert dict(ours.logprobs[0]) == pytest.approx(dict(theirs.logprobs[0]), abs=1e-4)
