"""Asking a server again tells other weights from the noise of batching."""

import math
import random
from collections import Counter

import pytest

from lvwb_tui.exchange import Decide, Generate, Message, Question, Sampler
from lvwb_tui.run.job import Control
from lvwb_tui.run.recheck import Exchange, Recheck
from tests.support.scripted import Script, ScriptedEngine, read, said

ESSAY = "The answer follows from the numbers in the question, which we add up one by one. " * 3


def texts(count, temperature=0.0):
    sampler = Sampler(temperature=temperature)
    return [Generate((Message("user", str(n)),), 32, sampler=sampler) for n in range(count)]


def decisions(count):
    messages = [(Message("user", str(n)),) for n in range(count)]
    return [Decide("", (Question("q", "choice", "", "", m, ("A", "B")),)) for m in messages]


def check(requests, before, after):
    """Return the verdict, and how many requests it took."""
    stored = [Exchange(str(n), request, before(request)) for n, request in enumerate(requests)]
    engine = ScriptedEngine(script := Script(after), "server")
    finding = Recheck(lambda: engine, Control(), lambda event: None).compare(stored)
    return finding.verdict, len(script.answered)


def saying(text, tokens=5):
    return lambda request: said(request, text, output_tokens=tokens)


def changing(share, seed):
    """Return a model that replies "Answer: A", but for this share of the requests."""

    def respond(request):
        changed = random.Random(f"{seed} {request.messages[0].content}").random() < share
        return said(request, "Answer: B" if changed else "Answer: A")

    return respond


def believing(shift):
    top = {"A": 0.5 * math.exp(shift), "B": 0.1 * math.exp(-shift)}
    return lambda request: read(request, lambda question: top)


@pytest.mark.parametrize(
    ("shift", "verdict"), [(0, "same"), (0.04, "same"), (0.15, "unclear"), (0.4, "different")]
)
def test_probabilities_are_judged_by_how_far_they_moved(shift, verdict):
    assert check(decisions(100), believing(0), believing(shift)) == (verdict, 8)


def test_more_is_asked_when_replies_are_short():
    assert check(texts(200), saying(ESSAY, 60), saying(ESSAY, 60)) == ("same", 12)
    assert check(texts(200), saying("Answer: A"), saying("Answer: A")) == ("same", 32)
    assert check(texts(200), saying("A", 1), saying("A", 1)) == ("same", 128)


def test_long_texts_that_part_late_are_the_same_and_early_are_not():
    assert check(texts(20), saying(ESSAY, 60), saying(ESSAY[:120] + "Or not."))[0] == "same"
    assert check(texts(20), saying(ESSAY, 60), saying(ESSAY[:20] + "Or not."))[0] == "different"


def test_a_few_changed_texts_are_noise_and_many_are_never_taken_for_it():
    def verdicts(share):
        runs = (check(texts(150), changing(0, 0), changing(share, seed)) for seed in range(30))
        return Counter(verdict for verdict, _ in runs)

    assert verdicts(0.02)["same"] == 30
    assert verdicts(0.2)["same"] == 0
    assert verdicts(0.6)["different"] == 30


def test_a_long_lead_in_does_not_hide_changed_answers():
    def wordy(share):
        lead_in = "After weighing all of the options with care, I give this. "
        return lambda r: said(r, lead_in + changing(share, 0)(r).text, output_tokens=30)

    assert check(texts(150), wordy(0), wordy(0.3))[0] == "unclear"


def test_equal_probabilities_do_not_excuse_other_texts():
    def model(text):
        return lambda r: believing(0)(r) if isinstance(r, Decide) else said(r, text)

    assert check(decisions(20) + texts(20), model("Yes"), model("No"))[0] == "different"


def test_sampled_texts_never_prove_other_weights_since_a_server_may_ignore_the_seed():
    def model(seed):
        return lambda r: changing(0.5, seed if r.sampler.temperature else 0)(r)

    sampled = texts(40, temperature=0.7)
    assert check(sampled, model(1), model(1))[0] == "same"
    assert check(sampled, model(1), model(2))[0] == "unclear"
    assert check(sampled + texts(40), model(1), model(2))[0] == "same"
