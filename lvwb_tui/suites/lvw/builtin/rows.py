"""Lays the generators' cases and items out as dataset rows."""

import json
from collections.abc import Callable, Hashable
from functools import cache, lru_cache
from typing import Any

from lvwb_tui.errors import LvwbError
from lvwb_tui.suites.draw import Draw
from lvwb_tui.suites.lvw.builtin.cases import WHOLE, Case, Question
from lvwb_tui.suites.lvw.builtin.families import FAMILIES
from lvwb_tui.suites.lvw.builtin.families.item import Item
from lvwb_tui.suites.lvw.builtin.workflows import MAKERS

Row = dict[str, Any]

WORKFLOWS = tuple(MAKERS)
SPLITS = {"test": 100, "train": 300}
FAMILY_SIZE = 25
DEFAULT_SEED = 7


def decide_rows(workflow: str, split: str) -> list[Row]:
    """Return the rows of one split of a workflow, flat gold columns included."""
    for kind, name, known in (("workflow", workflow, WORKFLOWS), ("split", split, tuple(SPLITS))):
        if name not in known:
            raise LvwbError(
                f"The built-in data has no {kind} named {name!r}.",
                f"Choose one of {', '.join(known)}.",
            )
    return [dict(row) for row in _decide_rows(workflow, split)]


def generated_rows(seed: int = 0) -> list[Row]:
    """Return the rows of the nine families in order. Seed 0 means 7, as in a result file."""
    rows = _generated_rows(seed or DEFAULT_SEED)
    return [{**row, "choices": list(row["choices"])} for row in rows]


@cache
def _decide_rows(workflow: str, split: str) -> tuple[Row, ...]:
    draw = Draw(f"{workflow}/{split}")
    taken = set() if split == "test" else {row["state"] for row in _decide_rows(workflow, "test")}
    rows: list[Row] = []
    while len(rows) < SPLITS[split]:
        row = _case_row(workflow, split, len(rows), MAKERS[workflow](draw))
        if row["state"] not in taken:
            taken.add(row["state"])
            rows.append(row)
    return tuple(rows)


def _case_row(workflow: str, split: str, index: int, case: Case) -> Row:
    questions = sorted(case.questions.items())
    golds = {name: _gold(question) for name, question in questions}
    asked = {
        name: {"type": each.type, "instructions": each.instructions, "criteria": each.criteria}
        for name, each in questions
    }
    row: Row = {
        "id": f"builtin_{workflow}_{split}_{index:04d}",
        "workflow": workflow,
        "split": split,
        "state": json.dumps(case.state),
        "questions": json.dumps(asked),
        "gold": json.dumps(golds),
        "factors": json.dumps(case.factors),
        "n_questions": len(questions),
    }
    for name, gold in golds.items():
        row[f"{name}__label"] = gold["label"]
        row[f"{name}__probabilities"] = json.dumps(gold["probabilities"])
        row[f"{name}__confidence"] = gold["confidence"]
        if gold["type"] == "score":
            row[f"{name}__score"] = gold["score"]
        elif gold["type"] == "noul":
            row[f"{name}__probability_true"] = gold["probabilities"]["true"]
    return row


def _gold(question: Question) -> dict[str, Any]:
    millionths = question.millionths
    gold = {
        "type": question.type,
        "label": question.label,
        "probabilities": {key: mass / WHOLE for key, mass in millionths.items()},
        "confidence": millionths[question.label] / WHOLE,
    }
    if question.type == "score":
        gold["score"] = sum(int(level) * mass for level, mass in millionths.items()) / WHOLE
    return gold


@lru_cache(maxsize=8)
def _generated_rows(seed: int) -> tuple[Row, ...]:
    # Hexadecimal has no length limit in Python, and JSON readers choke beyond 64 bits.
    recorded = seed if seed.bit_length() < 64 else hex(seed)
    return tuple(
        {
            "id": f"builtin_generated_{family}_{index:02d}",
            "config": "generated",
            "prompt": item.prompt,
            "choices": item.choices,
            "answer": item.answer,
            "answer_type": item.answer_type,
            "meta": json.dumps({"family": family, "seed": recorded, **item.meta}),
            "source": "lvwb built-in",
            "license": "MIT",
        }
        for family, make in FAMILIES.items()
        for index, item in enumerate(_distinct_items(make, Draw(f"{family}/{seed:x}")))
    )


def _distinct_items(make: Callable[[Draw], Item], draw: Draw) -> list[Item]:
    items: dict[Hashable, Item] = {}
    while len(items) < FAMILY_SIZE:
        item = make(draw)
        items.setdefault(item.task, item)
    return list(items.values())
