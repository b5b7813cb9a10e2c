"""Checks the rows of S1MB's vision subsets, each of which holds one case as JSON."""

import json
from collections.abc import Mapping
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from lvwb_tui.data.rows import converted
from lvwb_tui.suites.s1mb.cases import Case, Decision, Picture, parsed, read_case, rejected
from lvwb_tui.suites.s1mb.metrics import as_box

FORMAT = "s1mb-vision-case-v1"


class _Option(Struct):
    id: str
    description: Any = None
    description_json: str | None = None
    value: float | None = None


class _Question(Struct):
    id: str
    task: Literal["choice", "noul", "score", "box"]
    instructions: str
    instructions_json: str | None = None
    system_prompt: str = ""
    options: list[_Option] = []


class _Target(Struct):
    probabilities: dict[str, float] = {}
    box: dict[str, float] | None = None


class _Provenance(Struct):
    input_hash: str


class _Case(Struct):
    case_id: str
    group_id: str
    state: Any
    questions: list[_Question]
    targets: dict[str, _Target]
    provenance: _Provenance
    state_json: str | None = None
    images: dict[str, Picture] = {}


class _Row(Struct):
    case_json: str


def read_vision_case(place: str, fields: Mapping[str, Any]) -> Case:
    row = converted({"case_json": fields.get("case_json")}, _Row, place)
    found = converted(parsed(row.case_json, place), _Case, place)
    if sorted(question.id for question in found.questions) != sorted(found.targets):
        raise rejected(place, "each decision needs an id of its own and exactly one target")
    listed = found.state.get("images") if isinstance(found.state, dict) else None
    if isinstance(listed, list) and sorted(map(str, listed)) != sorted(found.images):
        raise rejected(place, "its state names other images than it holds")
    case = read_case(place, _as_text_row(found))
    boxes = [_box(one, found, place) for one in found.questions if one.task == "box"]
    return replace(case, decisions=(*case.decisions, *boxes), pictures=found.images)


def _as_text_row(case: _Case) -> dict[str, Any]:
    """Rewrite all but the Box questions as a text row, since the same rules hold for both."""
    questions = [question for question in case.questions if question.task != "box"]
    decisions = [
        {
            "id": question.id,
            "kind": "judgment",
            "type": question.task,
            "system_prompt": question.system_prompt,
            "instructions_json": question.instructions_json or json.dumps(question.instructions),
            "criteria": [
                {
                    "id": option.id,
                    "description_json": option.description_json or json.dumps(option.description),
                    "value": option.value,
                }
                for option in question.options
            ],
        }
        for question in questions
    ]
    targets = [
        {
            "decision_id": question.id,
            "kind": "judgment_distribution",
            "ids": list(shares),
            "probabilities": list(shares.values()),
        }
        for question in questions
        for shares in [case.targets[question.id].probabilities]
    ]
    return {
        "case_id": case.case_id,
        "group_id": case.group_id,
        "input_hash": case.provenance.input_hash,
        "input": {"state_json": case.state_json or json.dumps(case.state), "decisions": decisions},
        "targets": targets,
    }


def _box(question: _Question, case: _Case, place: str) -> Decision:
    box = as_box(case.targets[question.id].box)
    if not (box and box.area):
        raise rejected(place, f"the decision {question.id} has a target that is no box with area")
    if len(case.images) != 1 or question.options or not question.instructions.strip():
        raise rejected(
            place, f"the decision {question.id} needs instructions, one image and no options"
        )
    return Decision(
        id=question.id,
        type="box",
        system_prompt=question.system_prompt,
        instructions=question.instructions,
        descriptions={},
        values={},
        target=box._asdict(),
    )
