"""Checks S1MB's rows, and joins each decision to its target."""

import json
import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from lvwb_tui.data.rows import converted
from lvwb_tui.errors import LvwbError

SUM_TOLERANCE = 1e-5


class Decision(Struct, frozen=True, kw_only=True):
    """One question about a case. Its mappings are keyed by criterion id, in stored order.

    A Box has no criteria, and its target holds the four edges.
    """

    id: str
    type: str
    system_prompt: str
    instructions: Any
    descriptions: dict[str, Any]
    values: dict[str, float]  # of a Score's levels
    target: dict[str, float]


class Picture(Struct, frozen=True):
    """Names a picture of a vision case. The data also gives a path, which lvwb never uses."""

    sha256: Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")]
    policy: Literal["scene-896", "detail-1568", "original"] = "scene-896"


class Case(Struct, frozen=True, kw_only=True):
    id: str
    group: str
    input_hash: str
    state: Any
    decisions: tuple[Decision, ...]
    pictures: dict[str, Picture] = {}  # by the name that the model sees, in order


class _Criterion(Struct):
    id: str
    description_json: str
    value: float | None = None


class _Decision(Struct):
    id: str
    kind: Literal["judgment"]
    type: Literal["choice", "noul", "score"]
    instructions_json: str
    criteria: list[_Criterion]
    system_prompt: str | None = None
    documents: list[Any] | None = None
    scoring: Any = None


class _Target(Struct):
    decision_id: str
    kind: Literal["judgment_distribution"]
    ids: list[str]
    probabilities: list[float]


class _Input(Struct):
    state_json: str
    decisions: list[_Decision]


class _Row(Struct):
    case_id: str
    group_id: str
    input_hash: str
    input: _Input
    targets: list[_Target]


def is_distribution(shares: Mapping[str, float], options: Mapping[str, object]) -> bool:
    return (
        shares.keys() == options.keys()
        and all(0 <= share <= 1 for share in shares.values())
        and abs(math.fsum(shares.values()) - 1) <= SUM_TOLERANCE
    )


def read_case(place: str, fields: Mapping[str, Any]) -> Case:
    row = converted(
        {key: fields[key] for key in _Row.__struct_fields__ if key in fields}, _Row, place
    )
    targets = {target.decision_id: target for target in row.targets}
    asked = sorted(decision.id for decision in row.input.decisions)
    if not asked == sorted(targets) == sorted(target.decision_id for target in row.targets):
        raise rejected(place, "each decision needs an id of its own and exactly one target")
    return Case(
        id=row.case_id,
        group=row.group_id,
        input_hash=row.input_hash,
        state=parsed(row.input.state_json, place),
        decisions=tuple(_joined(one, targets[one.id], place) for one in row.input.decisions),
    )


def _joined(decision: _Decision, target: _Target, place: str) -> Decision:
    criteria = {criterion.id: criterion for criterion in decision.criteria}
    values = {key: c.value for key, c in criteria.items() if c.value is not None}
    shares = dict(zip(target.ids, target.probabilities, strict=False))
    instructions = parsed(decision.instructions_json, place)
    blank = not (instructions.strip() if isinstance(instructions, str) else instructions)
    faults = {
        "has documents or its own scoring": decision.documents or decision.scoring is not None,
        "needs two or more distinct criteria": not 2 <= len(criteria) == len(decision.criteria),
        "has no instructions": blank,
        "needs the criteria false and true": decision.type == "noul"
        and criteria.keys() != {"false", "true"},
        "needs a value for each level, not all the same": decision.type == "score"
        and (len(values) < len(criteria) or len(set(values.values())) < 2),
        "has a target that is no distribution over its criteria": not (
            len(shares) == len(target.ids) == len(target.probabilities)
            and is_distribution(shares, criteria)
        ),
    }
    for fault, found in faults.items():
        if found:
            raise rejected(place, f"the decision {decision.id} {fault}")
    return Decision(
        id=decision.id,
        type=decision.type,
        system_prompt=decision.system_prompt or "",
        instructions=instructions,
        descriptions={key: parsed(c.description_json, place) for key, c in criteria.items()},
        values=values if decision.type == "score" else {},
        target={key: shares[key] for key in criteria},
    )


def parsed(text: str, place: str) -> Any:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        raise rejected(place, "a field whose name ends in _json holds no JSON") from None
    return converted(value, object, place)


def rejected(place: str, why: str) -> LvwbError:
    return LvwbError(f"{place} is not an S1MB case: {why}.", "Repair it, or fetch a fresh copy.")
