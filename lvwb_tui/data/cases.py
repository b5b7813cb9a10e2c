"""Turns rows with a state, typed questions and their gold into cases."""

import json
from collections import defaultdict
from typing import Any

from lvwb_scorer.errors import ScorerError
from lvwb_scorer.items import Case, is_number
from lvwb_tui.data.choices import parse_literal
from lvwb_tui.data.columns import Roles
from lvwb_tui.data.entries import Entries, ids_of, set_of
from lvwb_tui.data.numerals import readings
from lvwb_tui.data.table import (
    Row,
    Table,
    cell_text,
    check_depth,
    normalise_text,
    quoted,
    too_deep,
)

_ROUNDING = 0.05


def read_cases(table: Table, roles: Roles) -> Entries:
    entries = Entries()
    rows = entries.rows
    for row in table.rows:
        empty = [r for r in ("state", "questions", "gold") if _is_empty(row.cells.get(roles[r][0]))]
        if empty:
            entries.skipped.append(f"{row.place} has no {empty[0]}")
        else:
            rows.append(row)
    for row, case_id in zip(rows, ids_of(rows, roles), strict=True):
        entries.cases.append(_case(row, case_id, roles))
    return entries


def _is_empty(value: Any) -> bool:
    return not isinstance(value, dict | list) and not cell_text(value)


def _case(row: Row, case_id: str, roles: Roles) -> Case:
    state, asked, gold = (_decoded(row, roles[role][0]) for role in ("state", "questions", "gold"))
    if not (isinstance(asked, dict) and isinstance(gold, dict)):
        column = "gold" if isinstance(asked, dict) else "questions"
        raise row.fault(
            f"its {column} is not a JSON object", "Write an object with a key for each question."
        )
    questions = {name: _question(value) for name, value in asked.items() if value is not None}
    golds = {
        name: {"probabilities": _gold(row, name, gold[name], question)}
        for name, question in questions.items()
        if gold.get(name) is not None and isinstance(question, dict)
    }
    try:
        return Case.from_row(
            {
                "id": case_id,
                "workflow": set_of(row, roles, "decisions"),
                "state": json.dumps(state),
                "questions": questions,
                "gold": golds,
            }
        )
    except ScorerError as error:
        raise row.fault(error.cause.removesuffix("."), "Correct the row.") from None


def _decoded(row: Row, column: str) -> Any:
    value = row.cells[column]
    if not isinstance(value, dict | list):
        value = text = row.text(column)
        try:
            if text.startswith(("{", "[", '"')):
                value = json.loads(text, strict=False)
        except RecursionError:
            raise too_deep(row.place) from None
        except ValueError:
            if (
                text.startswith("{") and (value := parse_literal(text)) is None
            ):  # pandas prints Python
                raise row.fault(f"its {column} is not valid JSON", "Repair it.") from None
    check_depth(row.place, value)
    text = json.dumps(value, ensure_ascii=False, default=str, skipkeys=True)
    row.check_unicode(text)
    return json.loads(normalise_text(text))


def _question(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    question = _lower_keys(value)
    question["type"] = cell_text(question.get("type")).lower()
    if question["type"] == "choice" and isinstance(question.get("criteria"), list):
        question["criteria"] = dict.fromkeys(map(cell_text, question["criteria"]), "")
    return question


def _gold(row: Row, name: str, gold: Any, question: dict[str, Any]) -> dict[str, float]:
    """Return each option's gold probability. Refuse an unknown option, which marking would drop."""
    spellings = _spellings(question)
    masses: dict[str, float] = defaultdict(float)
    for key, given in _distribution(gold, question["type"]).items():
        mass = _mass(given)
        if mass is None:
            problem = f"the gold of {quoted(name)} has {quoted(str(given))} for a probability"
            raise row.fault(problem, "Write a number from 0 to 1.")
        option = spellings.get(key) or spellings.get(key.strip().casefold())
        if mass and spellings and not option:
            options = ", ".join(map(quoted, dict.fromkeys(spellings.values())))
            problem = f"the gold of {quoted(name)} is {quoted(key)}, which is none of {options}"
            raise row.fault(problem, "Correct the gold or the criteria.")
        masses[option or key] += mass
    total = sum(masses.values())
    scale = 100 if total > 50 else 1
    if abs(total / scale - 1) > _ROUNDING:
        problem = f"the gold probabilities of {quoted(name)} add up to {total:g}"
        raise row.fault(problem, "Make them add up to 1.")
    return {option: mass / scale for option, mass in masses.items()}


def _distribution(gold: Any, kind: str) -> dict[str, Any]:
    """Return the gold as a probability for each label. A bare label gets all of it."""
    if isinstance(gold, dict):
        fields = _lower_keys(gold)
        masses = fields.get("probabilities", None if {"label", "noul"} & set(fields) else gold)
        if isinstance(masses, list):
            masses = {str(level): mass for level, mass in enumerate(masses)}
        if isinstance(masses, dict):
            return {key: mass for key, mass in masses.items() if mass is not None}
        gold = fields.get("label") if fields.get("noul") is None else fields["noul"]
    if kind == "noul" and (mass := _mass(gold)) is not None and mass <= 1:
        return {"true": mass, "false": 1 - mass}
    return {cell_text(gold): 1.0}


def _spellings(question: dict[str, Any]) -> dict[str, str]:
    """Map each way of writing a gold label to the option that it means."""
    kind, criteria = question["type"], question.get("criteria")
    if kind == "noul":
        return {"true": "true", "false": "false", "yes": "true", "no": "false"}
    if kind == "score" and isinstance(criteria, list):
        levels = {str(level): str(level) for level in range(len(criteria))}
        return levels | {
            text: level
            for level, described in zip(levels, criteria, strict=True)
            if (text := cell_text(described).casefold()) not in levels
        }
    if kind == "choice" and isinstance(criteria, dict):
        return {key.strip().casefold(): key for key in criteria} | {key: key for key in criteria}
    return {}


def _mass(value: Any) -> float | None:
    if isinstance(value, str):
        found = readings(value.strip())
        value = float(next(iter(found.values()), "nan"))
    return float(value) if is_number(value) and value >= 0 else None


def _lower_keys(value: dict[str, Any]) -> dict[str, Any]:
    return {key.strip().lower(): inner for key, inner in value.items()}
