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
    "more_models": lambda row: True,
}


def mark(row):
    item = Item.from_row({"config": "generated", **row})
    return mark_reply(item, row["output"], cut_off=row["meta"].get("cut_off", False))


@pytest.mark.parametrize(
    ("name", "size", "agreeing"),
    [
        ("gsm8k", 300, 300),
        ("ifeval", 195, 195),
        ("mmlu_pro", 255, 253),
        ("second-sample/gsm8k", 200, 200),
        ("second-sample/ifeval", 126, 125),
        ("second-sample/mmlu_pro", 173, 172),
        ("more_models", 877, 876),
    ],
)
def test_careful_marking_agrees_with_outside_verdicts(name, size, agreeing):
    with shared(f"data/oracles/{name}.jsonl").open(encoding="utf-8") as file:
        rows = list(filter(RELIABLE[name.rpartition("/")[2]], map(json.loads, file)))
    pairs = [(row, mark(row)) for row in rows]
    differing = [row["id"] for row, given in pairs if given.careful != row["correct"]]
    original = sum(given.correct == row["correct"] for row, given in pairs)
    print(f"{name}: {len(rows)} rows, 0.1.0 {original}, careful {len(rows) - len(differing)}")
    assert len(rows) == size
    assert size - len(differing) >= agreeing, differing


@pytest.mark.parametrize("config", ["mmlu", "mmlu_pro", "truthfulqa"])
def test_real_options_are_read_by_letter_or_wording_and_echoes_are_not(config):
    for item in DatasetFolder(shared("data/lvw-standin")).items(config):
        options = dict(zip(item.letters, item.choices, strict=True))
        echo = "\n".join(f"{letter}) {wording}" for letter, wording in options.items())
        assert mark_reply(item, echo).outcome == "unparsed", item.id
        assert mark_reply(item, f"{item.answer}) {options[item.answer]}").careful, item.id
        if item.choices.count(options[item.answer]) == 1:
            assert mark_reply(item, f"Answer: {options[item.answer]}").careful, item.id
