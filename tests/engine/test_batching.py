"""Batching and prefix sharing must not change what a model says."""

import msgspec
import numpy as np
import pytest

from lvwb_tui.exchange import Decide, Sampler
from tests.engine.driving import answer, case, generate, words
from tests.engine.reference import ColdModel
from tests.support.real_model import real_model_gguf
from tests.support.tiny_gguf import ARCHITECTURES, SLIDING_WINDOW

TOLERANCE = 0.005
each_architecture = pytest.mark.parametrize("architecture", ARCHITECTURES)


def worst_difference(path, cases, replies):
    """Over both the raw label masses and the probabilities normalised over the labels."""
    differences = []
    with ColdModel(path) as cold:
        for request, reply in zip(cases, replies, strict=True):
            for question, distribution in zip(request.questions, reply.readings, strict=True):
                expected = cold.label_masses(distribution.prompt, question.labels)
                got = np.array(distribution.labels)
                differences += [*(got - expected), *(got / got.sum() - expected / expected.sum())]
    return np.abs(differences).max()


def untimed(replies):
    return [msgspec.structs.replace(reply, ms=0) for reply in replies]


@each_architecture
@pytest.mark.parametrize("parallel", [1, 4])
def test_decide_matches_a_cold_pass(tiny, open_engine, architecture, parallel):
    path = tiny(architecture)
    cases = [case(seed, state_words=12 + 20 * seed) for seed in range(6)]
    replies = answer(open_engine(path, parallel=parallel), cases)
    assert min(len(request.state) for request in cases) > SLIDING_WINDOW
    assert worst_difference(path, cases, replies) < TOLERANCE
    # The states matter to the model, so a lost prefix could not pass.
    masses = np.array([reply.readings[0].labels for reply in replies])
    assert np.ptp(masses / masses.sum(axis=1, keepdims=True), axis=0).max() > 4 * TOLERANCE


@each_architecture
def test_decide_beside_replies_being_written_matches_a_cold_pass(tiny, open_engine, architecture):
    path = tiny(architecture)
    cases = [case(seed) for seed in range(5)]
    replies = answer(open_engine(path), [generate(words(9, n), 60) for n in range(3)] + cases)
    assert worst_difference(path, cases, replies[3:]) < TOLERANCE


@pytest.mark.real_model
def test_decide_on_smollm2_matches_a_cold_pass(open_engine):
    path = real_model_gguf("F16")
    cases = [case(seed, state_words=20 + 25 * seed) for seed in range(3)]
    replies = answer(open_engine(path, threads=0), cases)
    assert worst_difference(path, cases, replies) < TOLERANCE


@each_architecture
def test_batched_greedy_equals_a_single_sequence(tiny, open_engine, architecture):
    path = tiny(architecture)
    requests = [generate(words(3 + 9 * seed, seed), 10 + 3 * seed) for seed in range(12)]
    replies = answer(open_engine(path, parallel=4), requests)
    with ColdModel(path) as cold:
        expected = [
            cold.greedy(reply.prompt, request.max_tokens)
            for request, reply in zip(requests, replies, strict=True)
        ]
    assert [(reply.text, reply.output_tokens) for reply in replies] == expected
    assert len({reply.text for reply in replies}) > 6


@each_architecture
def test_one_at_a_time_is_exact_whatever_ran_before(tiny, open_engine, architecture):
    path = tiny(architecture)
    requests = [case(seed, 20 + 30 * seed) for seed in range(3)]
    requests += [generate(words(5 + 60 * seed, seed), 20, logprobs=3) for seed in range(3)]
    forwards = untimed(answer(open_engine(path, parallel=1), requests))

    other = open_engine(path, parallel=1, threads=2)
    other.check([generate("a larger context", 4000)])
    assert untimed(answer(other, requests[::-1]))[::-1] == forwards
    alone = [answer(open_engine(path, parallel=1), [request])[0] for request in requests]
    assert untimed(alone) == forwards


def test_a_seed_gives_the_same_draws_however_they_are_batched(tiny, open_engine):
    path = tiny()
    requests = [
        generate("Pick.", 12, sampler=Sampler(temperature=0.7, seed=seed)) for seed in range(1, 9)
    ]
    batched = [reply.text for reply in answer(open_engine(path, parallel=4), requests)]
    single = [reply.text for reply in answer(open_engine(path, parallel=1), requests[::-1])]
    assert batched == single[::-1]
    assert len(set(batched)) > 4


def test_a_state_is_evaluated_once(tiny, open_engine):
    request = case(0)
    [reply] = answer(open_engine(tiny()), [request])
    shared = 1 + len(f"user\n{request.state}")
    with ColdModel(tiny()) as cold:
        separately = sum(len(cold.tokens(distribution.prompt)) for distribution in reply.readings)
    assert reply.prompt_tokens == separately - 2 * shared


@each_architecture
@pytest.mark.parametrize("picks", [(0,), (0, 0)], ids=["one question", "equal questions"])
def test_cases_with_nothing_or_everything_in_common(tiny, open_engine, architecture, picks):
    path = tiny(architecture)
    cases = [Decide("", tuple(case(0).questions[pick] for pick in picks))]
    assert worst_difference(path, cases, answer(open_engine(path), cases)) < TOLERANCE
