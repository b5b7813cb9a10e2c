import json
import random
from collections import Counter

import pytest

from lvwb_tui.analysis.compare.comparison import compare
from lvwb_tui.analysis.loaded_run import load_run
from lvwb_tui.analysis.wordings import difference_notes
from lvwb_tui.data.prompt_template import PromptTemplate
from lvwb_tui.data.shots import draw_shots
from lvwb_tui.data.table import Row, column_key
from lvwb_tui.errors import LvwbError
from lvwb_tui.plan import Plan
from lvwb_tui.progress import no_progress
from lvwb_tui.run.plans import check_settings, load_workload
from lvwb_tui.tui.setup.settings import settings_for
from tests.support.scripted import Script, finish, said

ROWS = [f"row {number}" for number in range(30)]


def quiz(tmp_path, rows, name="quiz.jsonl", **fields):
    (tmp_path / name).write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    usual = {"profile": "full", "tracks": ("answer",)}
    return Plan(model="tiny", data=str(tmp_path / name), **usual | fields)


def doubles(numbers, **more):
    return [{"question": f"Double {n}", "answer": 2 * n, **more} for n in numbers]


def chats(plan):
    """Return each task's conversation, as pairs of a role and a text."""
    tasks = load_workload(plan, no_progress).tracks[0].tasks
    return [[(m.role, m.content) for m in next(task.attempt())[0].messages] for task in tasks]


def filled(text, /, **cells):
    columns = {column_key(name): name for name in cells}
    row = Row("Row 1 of quiz.csv", {column_key(name): cell for name, cell in cells.items()})
    return PromptTemplate(text, columns, gold=["label"]).fill(row)


@pytest.mark.parametrize("class_of", [None, len])
def test_a_smaller_count_takes_the_first_shots_of_a_larger_one(class_of):
    draws = [draw_shots(ROWS, [], n, 5, class_of=class_of, text_of=str) for n in range(30)]
    for count, drawn in enumerate(draws):
        assert drawn.examples == draws[-1].examples[:count]
        assert drawn.test == [row for row in ROWS if row not in drawn.examples]


def test_the_seed_changes_the_shots_and_the_order_of_the_rows_does_not():
    def examples(rows, seed):
        return draw_shots(rows, [], 5, seed, text_of=str).examples

    assert examples(ROWS, 0) == examples(random.Random(1).sample(ROWS, 30), 0) != examples(ROWS, 1)


def test_shots_are_balanced_and_leave_a_row_of_every_class_to_test():
    rows = [f"a{n}" for n in range(40)] + ["b1", "b2", "b3", "c1"]
    for count, wanted in ((4, {"a": 2, "b": 2}), (8, {"a": 6, "b": 2})):
        drawn = draw_shots(rows, [], count, 0, class_of=lambda row: row[0])
        assert Counter(row[0] for row in drawn.examples) == wanted


def test_no_tested_row_repeats_a_shot():
    twice = draw_shots(ROWS * 2, [], 3, 0, text_of=str)
    assert (len(twice.test), twice.left_out) == (54, 6)
    assert not set(twice.examples) & set(twice.test)
    from_train = draw_shots(ROWS[:27], ROWS, 3, 0, text_of=str)
    assert (sorted(from_train.examples), from_train.test) == (ROWS[27:], ROWS[:27])


@pytest.mark.parametrize(("train", "most"), [([], "29 rows"), (["one"], "1 row")])
def test_too_many_shots_are_refused(train, most):
    with pytest.raises(LvwbError, match=f"only {most} that can be shown"):
        draw_shots(ROWS, train, 30, 0)


@pytest.mark.parametrize(
    ("template", "prompt"),
    [
        ("{Ticket text} {{ ticket_text }}", "{n} {{n}} \\1 {n} {{n}} \\1"),
        ('{n} as {"label": {"a": 1}} {} {3}', '7 as {"label": {"a": 1}} {} {3}'),
        ("{n} in \\boxed\\{x}", "7 in \\boxed{x}"),
        ("{who.name} {who.tags.1} {who.tags}", 'Zoë b ["a", "b"]'),
        ("{n}:{empty}", "7:"),
    ],
)
def test_a_template_takes_cells_as_text(template, prompt):
    who = {"name": "Zoë", "tags": ["a", "b"]}
    assert filled(template, ticket_text="{n} {{n}} \\1", n=7, who=who, empty=None) == prompt


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{txt}", r"names \{txt\}, but the data has no such column. Choose from \{text\},"),
        ("{text} {label}", "would show the model the right answer"),
        ("Classify it.", "names no column"),
        ("{{ text | upper }}", "does not run Jinja"),
        ("{text.__class__}", r"Row 1 of quiz.csv: it has no text.__class__"),
    ],
)
def test_a_faulty_template_is_refused(template, message):
    with pytest.raises(LvwbError, match=message):
        filled(template, text="Hello", label="x")


def test_every_row_gets_the_same_shots_between_the_system_prompt_and_its_own_turn(tmp_path):
    wording = {"shots": 2, "prompt_template": "Q: {question}", "system_prompt": "Be brief."}
    asked = chats(quiz(tmp_path, doubles(range(10)), **wording))
    (start,) = {tuple(chat[:-1]) for chat in asked}
    assert [role for role, _ in start] == ["system", "user", "assistant", "user", "assistant"]
    assert [start[n + 1][1] for n in (1, 3)] == [str(2 * int(start[n][1][-1])) for n in (1, 3)]
    turns = [start[1][1], start[3][1], *(chat[-1][1] for chat in asked)]
    assert sorted(turns) == [f"Q: Double {n}" for n in range(10)]


def test_a_train_split_gives_the_shots_and_every_test_row_is_asked(tmp_path):
    rows = doubles(range(3), split="test") + doubles([50], split="train")
    asked = chats(quiz(tmp_path, rows, shots=1, tracks=("reason",)))
    assert [chat[1] for chat in asked] == [("assistant", "Answer: 100")] * 3


def test_a_hub_datasets_train_split_gives_the_shots(hub):
    files = {"train.csv": "question,answer\nOld?,1\n", "test.csv": "question,answer\nNew?,2\n"}
    hub.add_repo("org/quiz", files, repo_type="dataset")
    asked = chats(Plan(model="", data="org/quiz", shots=1, prompt_template="{question}"))
    assert asked == [[("user", "Old?"), ("assistant", "1"), ("user", "New?")]]


def test_the_budget_curve_has_the_template_and_the_shots_too(tmp_path):
    plan = quiz(tmp_path, doubles(range(3)), shots=1, prompt_template="Q: {question}")
    curve = quiz(
        tmp_path,
        doubles(range(3)),
        shots=1,
        prompt_template="Q: {question}",
        tracks=(),
        budgets=(0, 8),
    )
    assert chats(curve) == chats(plan)


def test_a_template_lists_the_options_or_lvwb_says_that_it_does_not(tmp_path):
    rows = [{"question": "Hot?", "options": ["ice", "fire"], "answer": "B"}]
    for name in ("choices", "options"):
        plan = quiz(tmp_path, rows, prompt_template=f"{{question}}\n{{{name}}}")
        assert chats(plan) == [[("user", "Hot?\nA) ice\nB) fire")]]
    bare = load_workload(quiz(tmp_path, rows, prompt_template="{question}\\nSo?"), no_progress)
    assert "as those two characters" in bare.notices[0]
    assert "does not show the options" in bare.notices[1]


def test_templates_need_no_question_column_and_still_pair(tmp_path):
    (file := tmp_path / "mail.csv").write_text("subject,body,label\nHi,Pay,bill\nHi,Ship,post\n")
    plans = [Plan(model="tiny", data=str(file), prompt_template=t) for t in ("{body}", "{subject}")]
    assert chats(plans[0]) == [[("user", "Pay")], [("user", "Ship")]]
    assert compare(*(load_run(finish(plan).path) for plan in plans)).tracks[0].overall.n == 2


def test_each_wording_has_a_board_and_so_do_other_cells_and_other_shots(tmp_path):
    rows, other = doubles(range(9), hint="a"), doubles(range(9), hint="b")
    tested = doubles(range(9), split="test")
    plans = [
        quiz(tmp_path, rows),
        quiz(tmp_path, rows, prompt_template="{question}"),
        quiz(tmp_path, rows, prompt_template="{question} {hint}"),
        quiz(tmp_path, other, "other.jsonl", prompt_template="{question} {hint}"),
        *(
            quiz(tmp_path, tested + doubles([n], split="train"), f"{n}.jsonl", shots=1)
            for n in (20, 21)
        ),
    ]
    assert len({load_workload(plan, no_progress).tracks[0].board.id for plan in plans}) == 6
    assert chats(plans[0])[0] == [("user", "Double 0\nReply with the final number only.")]


def test_runs_with_other_wording_and_shots_pair_on_their_shared_rows_under_a_limit(tmp_path):
    def needs_shots(request):
        number = int(request.messages[-1].content.split()[1])
        return said(request, str(2 * number) if len(request.messages) > 1 else "-1")

    rows = doubles(range(40))
    plain = quiz(tmp_path, rows, limit=20)
    worded = quiz(tmp_path, rows, limit=20, shots=6, prompt_template="{question} ?")
    a, b = (load_run(finish(plan, Script(needs_shots)).path) for plan in (plain, worded))
    found = compare(a, b)
    assert {p.id for p in b.predictions} < {p.id for p in a.predictions}
    (track,) = found.tracks
    assert (track.paired, track.overall.only_b) == (True, len(b.predictions))
    first, second = found.names
    assert found.notes[1:] == [
        f'The prompt template of {first} is not set, and that of {second} is "{{question}} ?".',
        f"{first} has 0 shots, and {second} has 6.",
    ]


def test_long_texts_are_shown_where_they_differ():
    a, b = ({"system_prompt": "x" * 900 + end} for end in ("yes", "no"))
    (note,) = difference_notes(a | {"instruction": "own"}, b, ["system_prompt"], "AB")
    assert ('xyes"' in note, 'xno"' in note, len(note) < 200) == (True, True, True)


@pytest.mark.parametrize("fields", [{"shots": 2}, {"prompt_template": "Q: {question}"}])
def test_the_benchmarks_own_items_keep_their_prompts(fields):
    with pytest.raises(LvwbError, match="is for a table of your own questions"):
        check_settings(Plan(model="", data="builtin", **fields))
    for data, offered in (("builtin", False), ("mine.csv", True)):
        rows = {row.field for row in settings_for(Plan(model="", data=data))}
        assert (fields.keys() <= rows) == offered
    own = Plan(model="", data="mine.csv", **fields)
    (data_row,) = (row for row in settings_for(own) if row.field == "data")
    assert data_row.applied(own, "builtin") == Plan(model="", data="builtin")


def test_tasks_previews_the_conversation_that_a_run_sends(tmp_path, lvwb):
    (file := tmp_path / "turn.txt").write_text("Sum: {question}\n")
    wording = {"shots": 2, "seed": 4, "prompt_template": str(file), "system_prompt": "Be brief."}
    plan = quiz(tmp_path, doubles(range(9)), **wording)
    flags = [word for k, v in wording.items() for word in (f"--{k.replace('_', '-')}", v)]
    report = json.loads(lvwb("tasks", "--data", plan.data, *flags, "--json").out)
    assert [(m["role"], m["content"]) for m in report["sample_messages"]] == chats(plan)[0]
    assert report["sets"]["answer"] == {"questions": 7}
    printed = lvwb("tasks", "--data", plan.data, *flags).out
    assert "  system:\n    Be brief.\n  user:\n    Sum: Double" in printed
