import json

import pytest

from lvwb_scorer import Item, ScorerError
from lvwb_scorer.items import Case, Question


def saved(row):
    return json.loads(json.dumps(row, sort_keys=True))


def test_option_order_and_gold(case_row):
    case = Case.from_row(case_row)
    assert case.state == "The board is 8 × 8."
    assert [(q.options, q.gold) for q in case.questions] == [
        (("true", "false"), (0.25, 0.75)),
        (("up", "left", "down"), (0.45, 0.45, 0.1)),
        (("0", "1", "2"), (0.6, 0.3, 0.1)),
    ]


def test_decoded_columns_read_the_same(case_row, item_row):
    decoded = {name: json.loads(case_row[name]) for name in ("state", "questions", "gold")}
    assert Case.from_row(case_row | decoded) == Case.from_row(case_row)
    assert Item.from_row(item_row | {"meta": {"subject": "chemistry"}}) == Item.from_row(item_row)


def test_rows_survive_a_writer_that_sorts_keys(case_row, item_row):
    case = Case.from_row(case_row | {"state": '{"z": 1, "a": 2}'})
    again = Case.from_row(saved(case.to_row()))
    assert again == case
    assert list(again.state) == ["z", "a"]
    assert tuple(Question.from_row(saved(q.to_row())) for q in case.questions) == case.questions
    item = Item.from_row(item_row)
    assert Item.from_row(saved(item.to_row())) == item


def test_gold_folds_yes_and_no():
    gold = {"yes": 0.25, "True": 0.25, "No": 0.125, "maybe": 0.375}
    assert Question.from_row({"id": "q", "type": "noul", "gold": gold}).gold == (0.5, 0.125)


@pytest.mark.parametrize(
    ("change", "column"),
    [
        ({"prompt": None}, "prompt"),
        ({"answer_type": "essay"}, "answer_type"),
        ({"answer": "C"}, "answer"),
        ({"answer": "many", "answer_type": "number"}, "answer"),
        ({"choices": []}, "choices"),
        ({"choices": [["a"]]}, "choices"),
        ({"meta": "{"}, "meta"),
        ({"meta": "[]"}, "meta"),
        ({"meta": {"edges": [["a"]]}}, "meta"),
        ({"meta": {"kwargs": [1]}}, "meta"),
        ({"meta": {"values": [1]}}, "meta"),
    ],
)
def test_a_bad_item_names_its_row_and_column(item_row, change, column):
    with pytest.raises(ScorerError, match=f"Row mmlu_0000 has a bad '{column}' column"):
        Item.from_row(item_row | change)


@pytest.mark.parametrize(
    ("change", "column"),
    [
        ({"state": '{"a": '}, "state"),
        ({"state": None}, "state"),
        ({"questions": "{}"}, "questions"),
        ({"questions": {"move": 1}}, "questions"),
        ({"questions": {"move": {"type": "choice", "criteria": {}}}}, "criteria"),
        ({"questions": {"move": {"type": "choice", "criteria": {"back": ""}}}}, "gold"),
        ({"gold": "{}"}, "gold"),
        ({"gold": {"eats_now": {"probabilities": {"true": "1"}}}}, "gold"),
    ],
)
def test_a_bad_case_names_its_row_and_column(case_row, change, column):
    with pytest.raises(ScorerError, match=f"spot_snake_test_0000 has a bad '{column}' column"):
        Case.from_row(case_row | change)
