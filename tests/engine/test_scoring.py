"""Scoring given text: batching and sharing must give what a plain pass gives."""

import json
from itertools import takewhile

import numpy as np
import pytest
from msgspec.structs import replace

from lvwb_tui import Plan, Run, load_predictions
from lvwb_tui.engines.inprocess.score_scheduler import MOST_OUTPUTS
from lvwb_tui.engines.llama.context import Context
from lvwb_tui.exchange import Failed, Generated, Message, ScoreText, ScoreTokens
from lvwb_tui.run.events import ItemFinished, ReplyGrew
from tests.engine.driving import answer, choice, generate, words
from tests.engine.reference import ColdModel
from tests.support.tiny_gguf import ARCHITECTURES, EOS

SHOTS = f"{words(40, 9)}\n\n"


def cold_logprob(cold, context, ending):
    return cold.logprob(cold.tokens(context + ending), len(cold.tokens(context)))


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("parallel", [1, 4])
def test_continuations_match_a_cold_pass(tiny, open_engine, architecture, parallel):
    path = tiny(architecture)
    two_contexts = ScoreText((("The shop", " was late."), ("The customer", " was late.")))
    requests = [choice(0), choice(1, SHOTS), choice(2, SHOTS), two_contexts, choice(3)]
    replies = answer(open_engine(path, parallel=parallel), requests)
    with ColdModel(path) as cold:
        for request, reply in zip(requests, replies, strict=True):
            expected = [cold_logprob(cold, *pair) for pair in request.pairs]
            assert [found.logprob for found in reply.likelihoods] == pytest.approx(expected, 1e-3)


def test_a_context_and_shared_shots_are_evaluated_once(tiny, open_engine):
    engine, requests = open_engine(tiny()), [choice(seed, SHOTS) for seed in range(12)]
    answer(engine, requests)
    # Each byte is a token. A continuation's last token is never fed.
    own = sum(
        len(request.pairs[0][0]) - len(SHOTS) + sum(len(ending) - 1 for _, ending in request.pairs)
        for request in requests
    )
    assert own + len(SHOTS) <= engine.settings()["tokens_evaluated"] <= own + len(SHOTS) + 3 * 12


def test_white_space_that_ends_a_context_is_scored_with_the_continuation(tiny, open_engine):
    request = ScoreText((("Answer: \n", "yes"), ("Answer:", " \nyes")))
    (reply,) = answer(open_engine(tiny()), [request])
    assert [found.tokens for found in reply.likelihoods] == [5, 5]
    assert reply.likelihoods[0].logprob == pytest.approx(reply.likelihoods[1].logprob, 1e-3)


def test_the_greedy_flag_is_set_only_for_the_models_own_reply(tiny, open_engine):
    engine, asked = open_engine(tiny(), parallel=1), generate("Who was late?", 1, prefill=".")
    pairs = tuple((".", letter) for letter in "ABCDE0123 ")
    own, scored = answer(engine, [asked, ScoreText(pairs, messages=asked.messages)])
    greedy = [ending for (_, ending), f in zip(pairs, scored.likelihoods, strict=True) if f.greedy]
    assert greedy == [own.text.removeprefix(".")]
    assert scored.prompt == own.prompt.removesuffix(".")


def test_rolling_windows_score_each_token_once(tiny, open_engine):
    path = tiny()
    (reply,) = answer(open_engine(path), [ScoreText((("", "0123456789"),), rolling=True, window=4)])
    with ColdModel(path) as cold:
        t = cold.tokens("0123456789")
        prefix = open_engine(path).prompter.vocabulary.bos
        windows = ([prefix if prefix >= 0 else EOS, *t[:4]], 1), (t[3:8], 1), (t[5:], 3)
        expected = sum(cold.logprob(*window) for window in windows)
    assert reply.likelihoods[0].tokens == len(t) == 10
    assert reply.likelihoods[0].logprob == pytest.approx(expected, 1e-3)


def test_a_long_text_never_has_more_than_a_few_rows_of_logits(tiny, open_engine, monkeypatch):
    rows, decode = [], Context.decode

    def counting(self, spans):
        rows.append(sum(span.outputs for span in spans if span.wants_logits))
        return decode(self, spans)

    engine = open_engine(tiny())
    monkeypatch.setattr(Context, "decode", counting)
    (reply,) = answer(engine, [ScoreText((("", "x" * 1500),), rolling=True)])
    assert sum(rows) == reply.likelihoods[0].tokens == 1500
    assert max(rows) == MOST_OUTPUTS


def test_a_long_context_loses_its_beginning_with_a_warning(tiny, open_engine):
    engine, context = open_engine(tiny(context_length=256)), words(200, 1)
    long, cut = (ScoreText(((text, " yes"),)) for text in (context, context[-253:]))
    assert "1 context will be scored without the beginning" in engine.check([long, cut])[0]
    first, second = (reply.likelihoods[0].logprob for reply in answer(engine, [long, cut]))
    assert first == pytest.approx(second, 1e-3)


@pytest.mark.parametrize(
    ("request_", "reason"),
    [
        (ScoreText((("Answer:", ""),)), "has no tokens"),
        (ScoreText((("Answer:", "x" * 300),)), "has 300 tokens"),
        (ScoreTokens((1, 2, 10**6), 1), "not this model's"),
    ],
)
def test_what_cannot_be_scored_fails_alone(tiny, open_engine, request_, reason):
    failed, scored = answer(open_engine(tiny(context_length=256)), [request_, choice(0)])
    assert reason in failed.message
    assert len(scored.likelihoods) == 3


def test_damaged_weights_fail_and_give_no_figure(tiny, open_engine):
    path = tiny(edit=lambda tensors: tensors["output_norm"].fill(np.nan))
    (reply,) = answer(open_engine(path), [choice(0)])
    assert isinstance(reply, Failed)
    assert "NaN" in reply.message


def test_writing_and_scoring_take_turns_in_one_engine(tiny, open_engine):
    engine = open_engine(tiny())
    chat = ScoreText((("", "Yes."),), messages=(Message("user", "Late?"),))
    first, written, second = answer(engine, [chat, generate("Hello"), chat])
    assert isinstance(written, Generated)
    assert first.likelihoods[0].logprob == pytest.approx(second.likelihoods[0].logprob, 1e-3)


@pytest.mark.parametrize("keep", [5, 10**6])
def test_kl_is_exact_with_every_token_and_lower_with_fewer(tiny, open_engine, keep):
    paths, tokens = [tiny(seed=0), tiny(seed=1)], tuple(words(40, 1).encode())
    (kept,) = answer(open_engine(paths[0]), [ScoreTokens(tokens, 20, keep=keep)])
    asked = ScoreTokens(tokens, 20, reference=kept.kept)
    same, other = (answer(open_engine(path), [asked])[0] for path in paths)
    with ColdModel(paths[0]) as first, ColdModel(paths[1]) as second:
        p, q = (cold.distributions(list(tokens), 20) for cold in (first, second))
    exact = (np.exp(p) * (p - q)).sum(axis=1)
    assert len(other.kl) == len(tokens) - 20 > MOST_OUTPUTS
    assert max(same.kl) < 1e-5 < 0.01 < exact.mean()
    if keep == 5:
        assert 0 < np.mean(other.kl) < 0.99 * exact.mean()
    else:
        assert np.mean(other.kl) == pytest.approx(exact.mean(), 0.005)


def test_a_run_that_writes_and_scores_seldom_changes_context(tiny, tmp_path, monkeypatch):
    turns = [{"user": f"Say {n}.", "assistant": words(12, n)} for n in range(60)]
    rows = [{"messages": [{"role": r, "content": t} for r, t in row.items()]} for row in turns]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    made, make = [], Context.__init__
    monkeypatch.setattr(Context, "__init__", lambda *args: made.append(make(*args)))
    plan = Plan(model=str(tiny()), data=tmp_path / "rows.jsonl", tracks="answer", threads=1)
    *events, ending = Run(replace(plan, answer_budget=2, profile="full"))
    before = takewhile(lambda event: not isinstance(event, ItemFinished), events)
    writing = {event.id for event in before if isinstance(event, ReplyGrew) and event.text}
    assert 1 <= len(writing) <= 8  # an item ends with its reply, and not with the run
    predictions = load_predictions(ending.path)
    assert [prediction.value is not None for prediction in predictions] == [True] * 60
    assert len(made) <= 7  # the trial, two for the check, and two turns of each kind


def test_a_lasting_start_changes_no_likelihood(tiny, open_engine):
    head, pairs = "Sort it. " * 40, (("Class:", " refund"), ("Class:", " late order"))
    plain = [ScoreText(pairs, (Message("user", head + text),)) for text in ("One", "Two more")]
    lasting = [ScoreText(pairs, one.messages, lasting=len(head)) for one in plain]
    replies = answer(open_engine(tiny(context_length=1024)), [*plain, *lasting])
    logprobs = [one.logprob for reply in replies for one in reply.likelihoods]
    assert logprobs[4:] == pytest.approx(logprobs[:4], abs=0.05)
    assert replies[2].prompt_tokens < replies[0].prompt_tokens / 4
