import csv
import io
import json

import pyarrow
import pyarrow.parquet
import pytest

from lvwb_tui.errors import LvwbError
from tests.support.data import jsonl

TEAM = {"type": "choice", "instructions": "Who?", "criteria": {"it": "Computers", "hr": "People"}}
LEVEL = {"type": "score", "instructions": "How bad?", "criteria": ["Fine", "Bad"]}
URGENT = {"type": "noul", "instructions": "It is urgent."}
OTHER_TEAM = TEAM | {"criteria": {"it": "Computers", "law": "Contracts"}}
ROWS = [
    {"state": {"ticket": "Fire, café"}, "questions": {"q": TEAM}, "gold": {"q": "hr"}},
    {"state": {"age": 3}, "questions": {"q": OTHER_TEAM}, "gold": {"q": "it"}},
]


def as_csv(write_cell):
    rows = [ROWS[0], *(map(write_cell, row.values()) for row in ROWS)]
    csv.writer(out := io.StringIO()).writerows(rows)
    return out.getvalue()


def as_parquet():
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(ROWS), out := io.BytesIO())
    return out.getvalue()


def one_case(question, gold):
    return jsonl([{"state": "Fire", "questions": {"q": question}, "gold": {"q": gold}}])


SAVED = {
    "json": json.dumps(ROWS, indent=2).encode("utf-16"),
    "json lines": jsonl(ROWS),
    "csv": as_csv(json.dumps),
    "pandas csv": as_csv(repr),
    "parquet": as_parquet(),
}


@pytest.mark.parametrize("way", SAVED)
def test_every_format_gives_the_same_cases(opened, way):
    cases = opened(SAVED[way]).cases("decisions")
    assert [(c.state, c.questions[0].options, c.questions[0].gold) for c in cases] == [
        ({"ticket": "Fire, café"}, ("it", "hr"), (0, 1)),
        ({"age": 3}, ("it", "law"), (1, 0)),
    ]


@pytest.mark.parametrize(
    ("question", "gold", "masses"),
    [
        (TEAM, {"label": "HR"}, (0, 1)),
        (TEAM, {"IT": 0.75, "hr": 0.25}, (0.75, 0.25)),
        (TEAM, {"probabilities": {"it": "0,75", "hr": "0.25"}}, (0.75, 0.25)),
        (TEAM, {"it": "75%", "hr": 25}, (0.75, 0.25)),
        (LEVEL, 1, (0, 1)),
        (LEVEL, "bad", (0, 1)),
        (LEVEL, {"probabilities": [0.75, 0.25]}, (0.75, 0.25)),
        (URGENT, False, (0, 1)),
        (URGENT, "YES", (1, 0)),
        (URGENT, {"label": "true", "noul": 0.75}, (0.75, 0.25)),
    ],
)
def test_gold_in_its_usual_forms(opened, question, gold, masses):
    assert opened(one_case(question, gold)).cases("decisions")[0].questions[0].gold == masses


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (one_case(TEAM, {"it": 0.5, "sales": 0.5}), "Row 1.*'sales', which is none of 'it', 'hr'"),
        (one_case(LEVEL, 2), "'2', which is none of '0', '1'"),
        (one_case(URGENT, {"true": None, "false": 0.1}), "add up to 0.1"),
        (one_case(URGENT, {"true": "n/a", "false": 1}), "'n/a' for a probability"),
        (one_case(TEAM | {"type": "pick"}, "it"), "not one of choice, score, noul"),
        ('questions,gold\n"{""q"": {}}",{}\n', "no state"),
    ],
)
def test_gold_that_would_be_misread_is_refused(opened, file, message):
    with pytest.raises(LvwbError, match=message):
        opened(file)
