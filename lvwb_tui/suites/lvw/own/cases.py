"""Rows with a state, typed questions and their gold become cases."""

import json
from typing import Any

from lvwb_scorer.errors import ScorerError
from lvwb_scorer.items import Case, is_number
from lvwb_tui.suites.lvw.own.choices import literal
from lvwb_tui.suites.lvw.own.columns import Roles
from lvwb_tui.suites.lvw.own.entries import Entries, ids_of, set_of
from lvwb_tui.suites.lvw.own.table import (
    Row,
    Table,
    cell_text,
    check_depth,
    same_lines_and_accents,
    too_deep,
)


def read_cases(table: Table, roles: Roles) -> Entries:
    entries, rows = Entries(), []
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
        name: {"probabilities": _probabilities(gold[name], question)}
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
            if text.startswith("{") and (value := literal(text)) is None:  # pandas prints Python
                raise row.fault(f"its {column} is not valid JSON", "Repair it.") from None
    check_depth(row.place, value)
    text = json.dumps(value, ensure_ascii=False, default=str, skipkeys=True)
    row.check_unicode(text)
    return json.loads(same_lines_and_accents(text))


def _question(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    question = _lower_keys(value)
    question["type"] = cell_text(question.get("type")).lower()
    if question["type"] == "choice" and isinstance(question.get("criteria"), list):
        question["criteria"] = dict.fromkeys(map(cell_text, question["criteria"]), "")
    return question


def _probabilities(gold: Any, question: dict[str, Any]) -> Any:
    """A distribution if the gold has one; a bare label gets all the mass."""
    noul = question["type"] == "noul"
    if isinstance(gold, dict):
        fields = _lower_keys(gold)
        masses = fields.get("probabilities", None if {"label", "noul"} & set(fields) else gold)
        if isinstance(masses, dict):
            return {k.lower() if noul else k: m for k, m in masses.items() if m is not None}
        if masses is not None:
            return masses
        gold = fields["noul"] if is_number(fields.get("noul")) else fields.get("label")
    if noul and is_number(gold) and 0 <= gold <= 1:
        return {"true": float(gold), "false": 1.0 - gold}
    label = cell_text(gold)
    criteria = question.get("criteria")
    if question["type"] == "choice" and isinstance(criteria, dict) and label not in criteria:
        label = next((key for key in criteria if key.casefold() == label.casefold()), label)
    return {label.lower() if noul else label: 1.0}


def _lower_keys(value: dict[str, Any]) -> dict[str, Any]:
    return {key.strip().lower(): inner for key, inner in value.items()}
