import json
import subprocess
import sys

import pytest

from lvwb_scorer import ScorerError, mark_reply, rescore
from lvwb_scorer.dataset import DatasetFolder
from lvwb_scorer.errors import MissingData
from lvwb_scorer.items import Case
from tests.support.shared import shared

RUN = "qwen3-0.6b__quick.predictions.jsonl"


def reply(row, output, track="answer", **fields):
    return {"track": track, "config": row["config"], "id": row["id"], "output": output, **fields}


def decision(case, question, probabilities, **fields):
    place = {"track": "decide", "config": case.workflow, "id": case.id, "question": question.id}
    return {**place, "probabilities": probabilities, **fields}


@pytest.fixture
def number_row(item_row):
    changes = {"id": "generated_arithmetic_00", "config": "generated", "choices": []}
    return item_row | changes | {"answer": "7", "answer_type": "number"}


@pytest.fixture
def data(write_lines, case_row, item_row, number_row):
    write_lines("data/spot_snake/test.jsonl", [case_row])
    write_lines("data/generated/test.jsonl", [number_row])
    return write_lines("data/mmlu/test.jsonl", [item_row]).parents[1]


def test_lines_with_their_items_need_no_data(write_lines, case_row, item_row, number_row):
    case = Case.from_row(case_row)
    own = [{"state": case.state, "question": q.to_row()} for q in case.questions]
    lines = [
        decision(case, case.questions[0], {"false": 1}, item=own[0], error="Failed."),
        decision(
            case,
            case.questions[1],
            dict.fromkeys(["up", "left", "down"], 1 / 3),
            item=own[1],
            unanswered=True,
        ),
        decision(case, case.questions[2], {"0": 0.7, "1": 0.2, "2": 0.1}, item=own[2]),
        reply(item_row, "Answer: <B>", item=item_row, correct=True),
        reply(number_row, "First take 7", item=number_row, finish="context"),
        reply(item_row, "B", "reason", item=item_row, error="Failed."),
        reply(number_row, "It is 7", "reason", item=number_row, output_tokens=4000),
    ]
    assert rescore(write_lines(RUN, lines)) == {
        "decide": {
            "n_decisions": 3,
            "accuracy": 0.6667,
            "careful_accuracy": 0.3333,
            "kl_from_gold": 0.1032,
            "brier": 0.0756,
            "ece": 0.4889,
        },
        "answer": {"n": 2, "accuracy": 0.5, "careful_accuracy": 0.5},
        "reason": {"n": 2, "accuracy": 0.5, "careful_accuracy": 0.5},
    }


def test_a_lines_own_item_wins(write_lines, data, item_row):
    file = write_lines(RUN, [reply(item_row, "A", item=item_row | {"answer": "A"})])
    assert rescore(file, data)["answer"]["accuracy"] == 1


def test_lines_without_items_need_data(write_lines, data, item_row):
    file = write_lines(RUN, [reply(item_row, "B")])
    with pytest.raises(MissingData, match="--data"):
        rescore(file)
    assert rescore(file, DatasetFolder(data)) == rescore(str(file), str(data))
    assert rescore(file, data) == {"answer": {"n": 1, "accuracy": 1, "careful_accuracy": 1}}


@pytest.mark.parametrize(
    ("track", "fields", "careful"),
    [
        ("answer", {"output_tokens": 31}, 1),
        ("answer", {"output_tokens": 32}, 0),
        ("reason", {"output_tokens": 2047}, 1),
        ("reason", {"output_tokens": 2048}, 0),
        ("reason", {"truncated": True}, 0),
    ],
)
def test_cut_off_is_inferred(write_lines, data, number_row, track, fields, careful):
    file = write_lines(RUN, [reply(number_row, "First take 7", track, **fields)])
    assert rescore(file, data)[track] == {"n": 1, "accuracy": 1, "careful_accuracy": careful}


def test_a_uniform_line_without_its_item_is_unanswered(write_lines, data, case_row):
    case = Case.from_row(case_row)
    line = decision(case, case.questions[2], dict.fromkeys("012", 1 / 3))
    figures = rescore(write_lines(RUN, [line]), data)["decide"]
    assert (figures["accuracy"], figures["careful_accuracy"]) == (1, 0)


def test_items_of_another_seed_are_not_matched(write_lines, data, item_row, number_row):
    file = write_lines(RUN, [reply(number_row, "7"), reply(item_row, "B")])
    result = write_lines("qwen3-0.6b__quick.json", [{"seed": 7}])
    assert rescore(result, data)["answer"]["n"] == 2

    write_lines(result.name, [{"seed": 3}])
    figures = rescore(file, data)["answer"]
    assert (figures["n"], figures["skipped"]) == (1, {"generated": 1})
    assert "seed 3" in figures["note"]
    with pytest.raises(ScorerError, match="seed 3"):
        rescore(write_lines(RUN, [reply(number_row, "7")]), data)

    result.write_text("{", encoding="utf-8")
    with pytest.raises(ScorerError, match="is damaged"):
        rescore(file, data)


def test_nothing_to_score(write_lines, data, item_row):
    for file, cause in [
        (write_lines(RUN, [reply(item_row | {"id": "other"}, "B")]), "holds none of the items"),
        (write_lines("empty.predictions.jsonl", []), "holds no predictions"),
        (write_lines("alone.json", [{}]), "has no predictions file beside it"),
        (data / "absent.json", "cannot be read"),
        (data, "cannot be read"),
    ]:
        with pytest.raises(ScorerError, match=cause):
            rescore(file, data)


@pytest.mark.parametrize(
    "line",
    [
        '{"track": "answer", "con',
        '{"track": "other", "config": "mmlu", "id": "x"}',
        '{"track": "answer", "config": "mmlu"}',
        '{"track": "answer", "config": "mmlu", "id": "mmlu_0000"}',
        '{"track": "answer", "config": "mmlu", "id": "x", "output": 3}',
        '{"track": "answer", "config": "mmlu", "id": "x", "item": {"id": "x"}}',
        '{"track": "decide", "config": "c", "id": "x", "question": "q", "item": {"state": 1}}',
        '{"track": "decide", "config": "c", "id": "x", "question": "q", "probabilities": {"":[]}}',
    ],
)
def test_a_damaged_line_is_named(write_lines, item_row, line):
    file = write_lines(RUN, [reply(item_row, "B", item=item_row)])
    file.write_bytes(file.read_bytes() + line.encode())
    with pytest.raises(ScorerError, match="Line 2 of"):
        rescore(file)


def test_the_module_command(write_lines, data, item_row):
    file = write_lines(RUN, [reply(item_row, "B")])
    command = [sys.executable, "-m", "lvwb_scorer", str(file)]
    scored = subprocess.run([*command, "--data", str(data)], capture_output=True, check=True)
    assert json.loads(scored.stdout) == rescore(file, data)
    failed = subprocess.run(command, capture_output=True, check=False)
    assert (failed.returncode, failed.stdout) == (1, b"")
    assert failed.stderr.rstrip().endswith(b"Give the dataset folder with --data.")


def test_importing_the_scorer_loads_nothing_heavy():
    script = "import sys, lvwb_scorer; print({'numpy', 'pyarrow', 'lvwb_tui'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_a_published_run_is_reproduced():
    folder = DatasetFolder(shared("data/lvw-standin"))
    (file,) = shared("data/upstream-result").glob("*.predictions.jsonl")
    lines = [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]
    replies = [line for line in lines if line["track"] != "decide"]
    assert len(replies) == 8
    for line in replies:
        items = {item.id: item for item in folder.items(line["config"])}
        mark = mark_reply(items[line["id"]], line["output"])
        assert (mark.correct, mark.extracted) == (line["correct"], line.get("extracted", ""))
    assert rescore(file, folder) == {
        "decide": {"skipped": {"calendar": 4}, "missing": 1496},
        "answer": {"n": 5, "accuracy": 0.2, "careful_accuracy": 0.2, "missing": 1138},
        "reason": {"n": 3, "accuracy": 0, "careful_accuracy": 0, "missing": 237},
    }
