import json

import pytest

from tests.support import jf100
from tests.support.data import item_row, write_data
from tests.support.scripted import Script, finish, read, said, smoke_plan

LABELS = ["refund", "wait", "escalate"]


def habits(plan, respond):
    (track,) = finish(plan, Script(respond)).result.tracks.values()
    return [warning for warning in track.warnings if "chose" in warning]


def number_of(request):
    return int(request.messages[-1].content.split()[1])


def answering(tmp_path, rows, reply, track="answer"):
    plan = smoke_plan(data=write_data(tmp_path / "data", mmlu=rows), tracks=(track,), limit=40)
    return habits(plan, lambda request: said(request, f"Answer: {reply(number_of(request))}"))


@pytest.mark.parametrize("track", ["answer", "reason"])
def test_one_option_for_nearly_every_item_is_named_by_its_text(track, tmp_path):
    rows = [item_row("mmlu", n) for n in range(40)]
    (warning,) = answering(tmp_path, rows, lambda n: "A" if n else "B", track)
    assert warning.startswith('The model chose "north" in 39 of 40 answers')


def test_shuffled_options_show_a_habit_of_text_or_of_letter(tmp_path):
    rows = [item_row("mmlu", n, choices=LABELS[n % 3 :] + LABELS[: n % 3]) for n in range(40)]
    (by_text,) = answering(tmp_path / "1", rows, lambda n: "ABC"[-n % 3])
    assert by_text.startswith('The model chose "refund" in 40 of 40 answers')
    rows = [row | {"prompt": f"{row['prompt']} Again."} for row in rows]
    (by_letter,) = answering(tmp_path / "2", rows, lambda _: "A")
    assert by_letter.startswith("The model chose option A, whatever its text, in 40 of 40 answers")


def test_a_good_model_on_an_unbalanced_set_is_not_warned_of(tmp_path):
    rows = [item_row("mmlu", n, answer="A" if n > 3 else "B") for n in range(40)]
    assert answering(tmp_path, rows, lambda n: "A" if n > 2 else "B") == []


def test_a_habit_on_one_question_of_decide_is_named_with_its_meaning(tmp_path):
    questions = {
        "action": {"type": "choice", "criteria": {"refund": "Pay back", "wait": "Do nothing"}},
        "level": {"type": "score", "criteria": ["Fine", "Bad"]},
    }
    rows = [
        {"id": f"case{n}", "workflow": "delivery", "state": json.dumps({"n": n})}
        | {"questions": questions}
        | {
            "gold": {
                "action": {"probabilities": {LABELS[n % 2]: 1}},
                "level": {"probabilities": {str(n % 2): 1}},
            }
        }
        for n in range(40)
    ]

    def respond(request):
        n = request.state["n"]
        return read(request, lambda q: {q.labels[n > 0 if q.type == "choice" else n % 2]: 0.9})

    plan = smoke_plan(data=write_data(tmp_path / "data", delivery=rows), limit=40)
    assert habits(plan, respond) == [
        'On delivery/action, the model chose "wait: Do nothing" in 39 of 40 answers.'
    ]


def test_one_letter_throughout_jf100_is_warned_of(tmp_path):
    plan = jf100.plan(jf100.write_items(tmp_path), budgets=(0,))
    (warning,) = habits(plan, jf100.answering(lambda *_: False))
    assert "option D, whatever its text, in 24 of 24 answers" in warning
