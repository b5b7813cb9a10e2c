import numpy as np
import pytest

from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Decide, Decided, Failed, Generated
from tests.engine.driving import answer, ask, case, generate
from tests.engine.reference import ColdModel
from tests.engine.scripted import END_THINK, NEWLINE, THINK, says
from tests.support.tiny_gguf import ARCHITECTURES, CHATML

SPACE_A = 256


def read(engine, question):
    [reply] = answer(engine, [Decide("", (question,))])
    return reply.readings[0]


def test_top_holds_the_twenty_likeliest_with_raw_probabilities(tiny, open_engine):
    path = tiny()
    distribution = read(open_engine(path), ask("Pick."))
    with ColdModel(path) as cold:
        expected = cold.probabilities(distribution.prompt)
        order = np.argsort(-expected)[:20]
        assert [text for text, _ in distribution.top] == [cold.pieces[token] for token in order]
    assert [share for _, share in distribution.top] == pytest.approx(expected[order], rel=0.01)
    assert set("ABCDE0123") <= {text for text, _ in distribution.top}


def test_a_label_adds_up_its_spellings(tiny, open_engine):
    def edit(tensors):
        says([NEWLINE, ord("A")])(tensors)
        tensors["output"][[SPACE_A, ord("B"), ord("a")]] = tensors["output"][ord("A")]

    distribution = read(open_engine(tiny(edit=edit)), ask("Pick.", "ABC"))
    assert distribution.labels == pytest.approx((0.5, 0.25, 0), abs=1e-4)


def test_labels_outside_the_top_twenty_keep_their_mass(tiny, open_engine):
    distribution = read(open_engine(tiny()), ask("Pick.", "XY"))
    assert not {"X", "Y"} & {text for text, _ in distribution.top}
    assert all(0 < mass < distribution.top[-1][1] for mass in distribution.labels)


@pytest.mark.parametrize(
    ("labels", "cause"),
    [(("1", "10"), "no single token for the label '10'"), ("AA", "'A' more than once")],
)
def test_labels_that_a_first_token_cannot_tell_apart_are_refused(tiny, open_engine, labels, cause):
    with pytest.raises(LvwbError, match=cause):
        open_engine(tiny()).check([Decide("", (ask("Pick.", labels),))])


def test_a_case_without_questions_has_no_readings(tiny, open_engine):
    assert answer(open_engine(tiny()), [Decide("", ())])[0].readings == ()


@pytest.mark.parametrize("template_end", ["[THINK]", ""], ids=["template opens", "model opens"])
def test_labels_are_read_after_the_thought(tiny, open_engine, template_end):
    path = tiny(
        edit=says([NEWLINE, THINK, ord("h")], [END_THINK, ord("B")]),
        control_tokens=("[THINK]", "[/THINK]"),
        chat_template=CHATML + template_end,
    )
    engine = open_engine(path)
    distribution = read(engine, ask("Pick.", "AB"))
    flagged = ["began to think in 1 decision" in remark for remark in engine.remarks()]
    assert flagged == ([] if template_end else [True])
    assert distribution.prompt.endswith("assistant\n[THINK][/THINK]")
    assert distribution.labels[1] > 0.99


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_nan_fails_its_request_and_spares_later_ones(tiny, open_engine, architecture, monkeypatch):
    # As on a device that reads every cell through a mask, and so would meet stale NaN.
    monkeypatch.setenv("LLAMA_KV_ROWS_DISABLE", "1")

    def edit(tensors):
        tensors["token_embd"][ord("~")] = np.nan

    engine = open_engine(tiny(architecture, edit=edit), parallel=1)
    bad = "~" * 200
    requests = [Decide("", (ask(bad),)), case(0, 3), generate(bad), generate("x" * 70)]
    replies = answer(engine, requests)
    assert [type(reply) for reply in replies] == [Failed, Decided, Failed, Generated]
    assert "NaN" in replies[0].message
