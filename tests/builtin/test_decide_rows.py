import json
from collections import Counter

import pytest

from lvwb_scorer.items import WORKFLOWS as OFFICIAL_ORDER
from lvwb_scorer.items import Case
from lvwb_tui.errors import LvwbError
from lvwb_tui.suites.lvw.builtin import SPLITS, WORKFLOWS, decide_rows
from lvwb_tui.suites.lvw.prompts import decision_prompt

NOUL = ("noul", "true false")
SCORE = ("score", "0 1 2 3")
QUESTIONS = {
    "spot_snake": {
        "boxed_in_risk": SCORE,
        "eats_now": NOUL,
        "move": ("choice", "up down left right"),
    },
    "it_support": {
        "category": ("choice", "hardware software network account security"),
        "needs_onsite": NOUL,
        "priority": SCORE,
    },
    "delivery": {
        "action": ("choice", "wait contact_customer reship refund return_to_sender"),
        "notify_customer": NOUL,
        "severity": SCORE,
    },
    "code_review": {
        "decision": ("choice", "approve request_changes needs_security_review"),
        "needs_tests": NOUL,
        "risk": SCORE,
    },
    "calendar": {
        "clash": NOUL,
        "resolution": ("choice", "keep_both move_first move_second decline_second"),
        "urgency": SCORE,
    },
}
COLUMNS = ["id", "workflow", "split", "state", "questions", "gold", "factors", "n_questions"]

every_split = pytest.mark.parametrize(
    ("workflow", "split"), [(workflow, split) for workflow in WORKFLOWS for split in SPLITS]
)


def test_workflows_come_in_the_official_order():
    assert WORKFLOWS == OFFICIAL_ORDER


@every_split
def test_rows_have_the_official_layout(workflow, split):
    rows = decide_rows(workflow, split)
    size = {"test": 100, "train": 300}[split]
    assert [row["id"] for row in rows] == [
        f"builtin_{workflow}_{split}_{i:04}" for i in range(size)
    ]
    for row in rows:
        assert list(row)[:8] == COLUMNS
        assert (row["workflow"], row["split"], row["n_questions"]) == (workflow, split, 3)
        assert isinstance(json.loads(row["state"]), str if workflow == "spot_snake" else dict)
        assert isinstance(json.loads(row["factors"]), dict)
        asked = json.loads(row["questions"])
        assert [(name, question["type"]) for name, question in asked.items()] == [
            (name, kind) for name, (kind, _) in sorted(QUESTIONS[workflow].items())
        ]
        for question in asked.values():
            assert list(question) == ["type", "instructions", "criteria"]
            assert question["type"] != "noul" or list(question["criteria"]) == ["false", "true"]


@every_split
def test_gold_is_a_distribution_with_one_peak_and_flat_copies(workflow, split):
    for row in decide_rows(workflow, split):
        flat = {}
        for question in Case.from_row(row).questions:
            gold = json.loads(row["gold"])[question.id]
            masses = gold["probabilities"]
            assert set(masses) == set(question.options)
            assert sum(masses.values()) == pytest.approx(1, abs=1e-12)
            assert all(0 < mass == round(mass, 6) for mass in masses.values())
            assert masses[gold["label"]] == gold["confidence"] >= 0.85
            copies = {
                "label": gold["label"],
                "probabilities": json.dumps(masses),
                "confidence": gold["confidence"],
            }
            if question.type == "score":
                mean = sum(int(level) * mass for level, mass in masses.items())
                assert gold["score"] == pytest.approx(mean)
                copies["score"] = gold["score"]
            if question.type == "noul":
                copies["probability_true"] = masses["true"]
            flat |= {f"{question.id}__{name}": value for name, value in copies.items()}
        assert {column: row[column] for column in list(row)[8:]} == flat


@every_split
def test_no_constant_answer_does_well(workflow, split):
    rows = decide_rows(workflow, split)
    for name, (_, options) in QUESTIONS[workflow].items():
        counts = Counter(row[f"{name}__label"] for row in rows)
        assert set(counts) == set(options.split())
        assert min(counts.values()) >= 0.2 * len(rows)
        assert max(counts.values()) <= (0.6 if len(counts) == 2 else 0.4) * len(rows)


@every_split
def test_no_constant_letter_does_well(workflow, split):
    cases = map(Case.from_row, decide_rows(workflow, split))
    choices = [each for case in cases for each in case.questions if each.type == "choice"]
    places = Counter(question.gold.index(max(question.gold)) for question in choices)
    by_chance = sum(1 / len(question.options) for question in choices)
    assert len(places) == max(len(question.options) for question in choices)
    assert max(places.values()) <= by_chance + 0.12 * len(choices)


@pytest.mark.parametrize("workflow", WORKFLOWS)
def test_no_state_occurs_twice_within_or_across_splits(workflow):
    states = [row["state"] for split in SPLITS for row in decide_rows(workflow, split)]
    assert len(set(states)) == 400


def test_no_snake_board_recurs_under_other_wording():
    texts = [json.loads(row["state"]) for s in SPLITS for row in decide_rows("spot_snake", s)]
    assert len({tuple(text.splitlines()[1:-4]) for text in texts}) == 400


@every_split
def test_prompts_are_short_and_fully_filled_in(workflow, split):
    for case in map(Case.from_row, decide_rows(workflow, split)):
        for question in case.questions:
            prompt = decision_prompt(case.state, question)
            assert len(prompt) <= 750
            assert "|" not in prompt
            assert "{}" not in prompt


def test_a_caller_cannot_spoil_the_cache():
    rows = decide_rows("calendar", "test")
    rows.pop()["state"] = "spoilt"
    assert decide_rows("calendar", "test")[99]["state"].startswith("{")


@pytest.mark.parametrize(
    ("workflow", "split", "offered"),
    [("gsm8k", "test", "spot_snake"), ("calendar", "validation", "train")],
)
def test_an_unknown_name_lists_the_choices(workflow, split, offered):
    with pytest.raises(LvwbError) as raised:
        decide_rows(workflow, split)
    assert offered in raised.value.next_step
