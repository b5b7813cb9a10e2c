"""What the JF100 spec fixes: requests, grading and the bootstrap."""

import re

import pytest

from lvwb_tui.progress import no_progress
from lvwb_tui.suites.jf100 import metrics, trials
from lvwb_tui.suites.jf100.items import open_items
from lvwb_tui.suites.jf100.trials import Condition
from tests.support.jf100 import write_items
from tests.support.scripted import said
from tests.support.shared import shared


@pytest.fixture
def item(tmp_path):
    return open_items(str(write_items(tmp_path)), no_progress).items[0]


def test_request_bodies_give_the_published_hashes():
    spec = shared("spec/jf100.md").read_text(encoding="utf-8")
    instruction = re.search(r"^    (Answer the .*)$", spec, re.M)[1]
    items = {i.id: i for i in open_items(str(shared("data/jf100")), no_progress).items}
    native = trials.native_body(trials.native_request(items["temporal-04a"], 0), "jev-1.13.0")
    chat = trials.chat_body(trials.chat_request(items["formal_logic-02b"], 1, 2048, instruction))
    assert list(map(trials.body_hash, (native, chat))) == [
        "37e87d05a403f71389dbfcd6e7b608f3eb7788dd7fdfe5b880219a984e83562b",
        "221d0c43e0393c4889162238f3003c000d0677cfcc73593d2f81e97400d563cc",
    ]
    whose = list(map(trials.whose_instruction, (instruction, "", "Choose.")))
    assert whose == ["upstream", "lvwb", "custom"]


def test_stored_gold_c_is_shown_as_c_then_b_then_a(item):
    assert [item.gold(trial) for trial in range(3)] == ["C", "B", "A"]
    assert [item.shown(trial)[item.gold(trial)] for trial in range(3)] == ["right"] * 3


def test_the_bootstrap_gives_the_worked_interval():
    sixths = {"temporal": [1, 4, 6, 6, 0], "algorithms": [6, 3, 0, 5, 2]}
    values = {d: {str(n): v / 6 for n, v in enumerate(own)} for d, own in sixths.items()}
    assert metrics.bootstrap(values) == pytest.approx((0.316667, 0.783333), abs=5e-7)


def first_line(item, text, **fields):
    attempt = Condition(budget=0, system_prompt="", items_in_file=1).in_text(item)
    with pytest.raises(StopIteration) as end:
        attempt.send([said(request, text, **fields) for request in next(attempt)])
    return end.value.value[0]


@pytest.mark.parametrize(
    ("text", "fields", "outcome"),
    [
        (' {\n"answer":"C"}', {}, "right"),
        ('{"answer": "C"}', {"forced": True}, "right"),
        ('{"answer": "B"}', {}, "wrong"),
        ('{"answer": "C"}', {"finish": "length"}, "out_of_budget"),
        ('{"answer": "c"}', {}, "unparsed"),
        ('{"answer": "C", "why": ""}', {}, "unparsed"),
        ('```json\n{"answer": "C"}\n```', {}, "unparsed"),
    ],
)
def test_grading(item, text, fields, outcome):
    assert first_line(item, text, **fields).outcome == outcome


@pytest.mark.parametrize(
    ("pieces", "confidence", "alignment"),
    [
        (['{"answer":"', "C", '"}'], 0.5, "exact_single_label_token"),
        (['{"answer":', '"C', '"}'], None, "label_not_an_exact_single_token"),
        ([], None, "unavailable"),
    ],
)
def test_confidence_needs_a_token_that_is_only_the_letter(item, pieces, confidence, alignment):
    tokens = tuple(zip(pieces, (0.9, 0.5, 0.8), strict=False))
    line = first_line(item, '{"answer":"C"}', answer_tokens=tokens)
    assert (line.confidence, line.details["alignment"]) == (confidence, alignment)
