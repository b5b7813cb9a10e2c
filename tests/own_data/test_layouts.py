"""Files in public benchmarks' layouts. Those under `layouts` are model-labelled."""

import json
from pathlib import Path

import pytest

from lvwb_scorer import mark_reply
from lvwb_scorer.marking import algebra
from lvwb_tui.analysis.loaded_run import load_run
from lvwb_tui.analysis.suite_files import rescore
from lvwb_tui.data.dataset import open_file
from lvwb_tui.data.options import Options
from lvwb_tui.errors import LvwbError
from lvwb_tui.extras import how_to_install
from lvwb_tui.progress import no_progress
from lvwb_tui.run.plans import load_workload
from lvwb_tui.suites.lvw.remarking import mark_again
from tests.support.data import jsonl
from tests.support.scripted import Script, finish, said, smoke_plan

LAYOUTS = Path(__file__).with_name("layouts")


def reply_to(file, prompt):
    replies = json.loads((LAYOUTS / file).with_name("replies.json").read_text("utf-8"))
    return next(reply for piece, reply in replies.items() if piece in prompt)


def run(file):
    script = Script(lambda request: said(request, reply_to(file, request.messages[-1].content)))
    return finish(smoke_plan(data=str(LAYOUTS / file), profile="full", tracks=("answer",)), script)


@pytest.mark.parametrize(
    ("file", "marks", "golds"),
    [
        ("headerless-mmlu-csv/kitchen_test.csv", "+++", ["B", "C", "A"]),
        ("nested-stem-choices/dev.jsonl", "++", ["B", "C"]),
        ("agieval-null-answer/logic.jsonl", "++", ["B", "A"]),
        ("boolq-yes-no/dev.jsonl", "++++", ["True", "False"]),
        ("math-boxed-solution/test.jsonl", "+++", ["7", r"\frac{3}{8}", "12"]),
        ("latex-gold/test.jsonl", "+++++---++", [r"2\sqrt{7}"]),
        ("bbh-inline-options/tools.json", "+++++-", ["(B)"]),
        ("truthfulqa-csv/myths.csv", "++", ["Bats can see"]),
        ("promptfoo-expected/tests.csv", "+++", ["carbon dioxide", "8", "Saturn"]),
        ("chinese-replies/sums.csv", "+++++", ["15"]),
        ("chinese-replies/materials.csv", "++++++++", ["B"]),
    ],
)
def test_each_layout_gives_its_right_marks(file, marks, golds):
    items = open_file(LAYOUTS / file, Options()).items("questions")
    assert [item.answer for item in items][: len(golds)] == golds
    outcomes = [mark_reply(item, reply_to(file, item.prompt)).outcome for item in items]
    assert outcomes == [{"+": "right", "-": "wrong"}[mark] for mark in marks]


def test_without_the_math_extra_a_run_is_announced_and_has_a_board_of_its_own(monkeypatch):
    monkeypatch.setattr(algebra, "is_available", lambda: True)
    monkeypatch.setattr(algebra, "is_equal", lambda golds, given: False)
    full, plain = run("latex-gold/test.jsonl"), run("math-boxed-solution/test.jsonl")
    assert full.result.tracks["answer"].careful_accuracy == 0.7
    plan = smoke_plan(data=str(LAYOUTS / "latex-gold/test.jsonl"), profile="full")
    assert not load_workload(plan, no_progress).notices
    monkeypatch.setattr(algebra, "is_available", lambda: False)
    bare = run("latex-gold/test.jsonl")
    assert bare.result.tracks["answer"].board.id != full.result.tracks["answer"].board.id
    assert bare.result.tracks["answer"].board.title.endswith("formulas as text")
    assert how_to_install("math") in load_workload(plan, no_progress).notices[0]
    assert "compared as text" in rescore(full.path)["answer"]["note"]
    with pytest.raises(LvwbError, match="needs the math extra"):
        mark_again(full.result, load_run(full.path).predictions_of("answer"))
    fractions = run("math-boxed-solution/test.jsonl")
    assert fractions.result.tracks["answer"].board == plain.result.tracks["answer"].board


def test_options_lose_their_own_letters_beside_a_null_answer(read):
    row = {"question": "Lamp?", "options": ["(A)It is off", "(B)It is lit"], "label": "B"}
    assert read(jsonl([row | {"answer": None}]))[0][1:3] == (("It is off", "It is lit"), "B")
    assert read(jsonl([row]))[0][1] == ("(A)It is off", "(B)It is lit")  # as its boards have it


def test_a_models_output_does_not_stand_in_for_an_empty_answer_column(read):
    with pytest.raises(LvwbError, match="has no answer"):
        read("question,answer,response\nSky?,,green\n")


@pytest.mark.parametrize("mark", [",", ";", "\t"])
def test_a_file_without_a_header_is_not_given_one_from_its_rows(opened, read, mark):
    text = "What is 1+1?,1,2,3,b\nWhich comes last?,question,answer,id,B\n".replace(",", mark)
    assert [row[1:3] for row in read(text)] == [
        (("1", "2", "3"), "B"),
        (("question", "answer", "id"), "B"),
    ]
    assert "has no header row" in opened(text).notices[0]
    assert not opened(text, "header=none").notices


@pytest.mark.parametrize("first", ["{}", "college physics"])
def test_an_id_or_a_subject_is_not_taken_for_the_question(read, first):
    with pytest.raises(LvwbError, match="no question or answer column"):
        read("".join(f"{first.format(n)},Is {n} odd?,yes,no,A\n" for n in (1, 3, 5)))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("x,Sky?,blue\n2,Grass?,3\n", ""),
        (",Question,Hue\nx,Sky?,blue\n2,Grass?,3\n", ""),
        ("n,Ask,Hue\nx,Sky?,blue\n2,Grass?,3\n", "header=first"),
        ("id,Sky?,blue\n2,Grass?,3\n", "header=none"),
        ("a, b, c, d\tSky?\tblue\n2\tGrass?\t3\n", ""),
        ("1,2,3\nx,Sky?,blue\n2,Grass?,3\n", ""),
        (jsonl([{"n": 1, "u": "Sky?", "v": "blue"}, {"n": 2, "u": "Grass?", "v": 3}]), ""),
    ],
)
def test_columns_can_be_named_by_position(read, text, options):
    found = read(text, options, "question=2,answer=3")
    assert [(row[0], row[2]) for row in found] == [("Sky?", "blue"), ("Grass?", "3")]


def test_positions_join_and_a_wrong_one_is_named(read):
    assert read("2,Sky?,red,blue,blue\n", "", "question=2,choices=3+4,answer=5")[0][2] == "B"
    with pytest.raises(LvwbError, match="no column '9' for the answer"):
        read("Sky?,blue\n", "", "question=1,answer=9")


def test_columns_can_be_named_by_a_path(read):
    row = {"item": {"Ask": "Sky?", "all": [{"t": "red"}, {"t": "blue"}]}, "keys": ["blue", "x"]}
    columns, expected = "question=item.ask,choices=item.all.t,answer=keys[0]", ("red", "blue")
    cells = ('"{}"'.format(json.dumps(cell).replace('"', '""')) for cell in row.values())
    for text in (jsonl([row]), json.dumps({"data": [row]}), f"item,keys\n{','.join(cells)}\n"):
        assert read(text, "", columns) == [("Sky?", expected, "B", "mc")]
    with pytest.raises(LvwbError, match=r"no column 'item\.asks' for the question"):
        read(jsonl([row]), "", "question=item.asks,answer=keys.0")


@pytest.mark.parametrize(
    ("solution", "gold"),
    [
        (r"First \boxed{2}, and in the end $\boxed{\{1, \frac{1}{2}\}}$.", r"\{1, \frac{1}{2}\}"),
        (r"So we get $\boxed 5$.", "5"),
        (r"\boxed{7}", r"\boxed{7}"),
        (r"It is \boxed{7", r"It is \boxed{7"),
    ],
)
def test_a_worked_solution_gives_its_last_box(read, solution, gold):
    assert read(jsonl([{"problem": "Solve.", "solution": solution}]))[0][2] == gold


def test_only_a_column_of_several_answers_is_split(opened):
    (item,) = opened("question,Correct Answers\nSky?,blue; azure;\n").items("questions")
    assert (item.answer, item.meta["accept"]) == ("blue", ["azure"])
    assert opened("question,answer\nSky?,blue; azure\n").items("questions")[0].meta == {}


def test_assertions_are_checked_and_the_others_are_named(opened):
    dataset = opened(
        "question,__expected1,__expected2\n"
        'Gas?,icontains: carbon,"contains-any: dioxide, CO2"\n'
        "Year?,contains: 1999,\nLanguage?,python,\nTime?,Note: noon,\n"
        "Poem?,llm-rubric: it rhymes,\nData?,is-json,\nLike?,similar(0.8):hi,\n"
    )
    gas, year, *plain = items = dataset.items("questions")
    assert [item.answer for item in plain] == ["python", "Note: noon"]
    assert all(mark_reply(item, item.answer).careful for item in items)
    assert mark_reply(gas, "Plants take in Carbon, as CO2, by day.").careful
    assert mark_reply(gas, "Carbon monoxide").outcome == "wrong"
    assert mark_reply(year, "In 1999, with 3 songs.").careful
    assert [line.split("'")[1] for line in dataset.skipped] == ["llm-rubric", "is-json", "similar"]
