"""Agreement with verdicts that other projects gave to real replies. `-s` prints the counts."""

import json

import pytest

from lvwb_scorer import Item, mark_reply
from lvwb_scorer.dataset import DatasetFolder
from lvwb_scorer.marking.ifeval import CHECKS
from tests.support.shared import shared

RELIABLE = {
    "gsm8k": lambda row: True,
    "ifeval": lambda row: set(row["meta"]["instruction_id_list"]) <= set(CHECKS),
    "mmlu_pro": lambda row: row["basis"] == "answer_is",
}


@pytest.mark.parametrize(("name", "size"), [("gsm8k", 300), ("ifeval", 195), ("mmlu_pro", 255)])
def test_careful_marking_agrees_on_99_percent(name, size):
    with shared(f"data/oracles/{name}.jsonl").open(encoding="utf-8") as file:
        rows = list(filter(RELIABLE[name], map(json.loads, file)))
    marks = [mark_reply(Item.from_row({"config": name, **row}), row["output"]) for row in rows]
    pairs = list(zip(rows, marks, strict=True))
    differing = [row["id"] for row, mark in pairs if mark.careful != row["correct"]]
    original = sum(mark.correct == row["correct"] for row, mark in pairs)
    print(f"{name}: {len(rows)} rows, 0.1.0 {original}, careful {len(rows) - len(differing)}")
    assert len(rows) == size
    assert len(differing) <= size // 100, differing


@pytest.mark.parametrize("config", ["mmlu", "mmlu_pro", "truthfulqa"])
def test_real_options_are_read_by_letter_or_wording_and_echoes_are_not(config):
    for item in DatasetFolder(shared("data/lvw-standin")).items(config):
        options = dict(zip(item.letters, item.choices, strict=True))
        echo = "\n".join(f"{letter}) {wording}" for letter, wording in options.items())
        assert mark_reply(item, echo).outcome == "unparsed", item.id
        assert mark_reply(item, f"{item.answer}) {options[item.answer]}").careful, item.id
        if item.choices.count(options[item.answer]) == 1:
            assert mark_reply(item, f"Answer: {options[item.answer]}").careful, item.id
