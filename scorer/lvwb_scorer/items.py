"""The benchmark's cases, questions and items, and their form as dataset rows."""

import json
import math
import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self, TypeGuard

from lvwb_scorer.errors import ScorerError

WORKFLOWS = ("spot_snake", "it_support", "delivery", "code_review", "calendar")
SETS = ("gsm8k", "mmlu", "mmlu_pro", "truthfulqa", "ifeval", "generated")
QUESTION_TYPES = ("choice", "score", "noul")
ANSWER_TYPES = ("mc", "number", "exact", "ifeval", "json", "mermaid")

_NOUL_SPELLINGS = {"true": ("true", "yes", "Yes", "True"), "false": ("false", "no", "No", "False")}


def is_number(value: object) -> TypeGuard[float]:
    """Return whether a decoded JSON value is a finite number. Booleans are not."""
    try:
        return (
            isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)
        )
    except OverflowError:
        return False


def in_option_order(
    question_type: str, options: Sequence[str], probabilities: Mapping[str, float]
) -> tuple[float, ...]:
    """Return the probabilities in option order, with 0 for any missing, negative or not finite."""
    spellings = _NOUL_SPELLINGS if question_type == "noul" else {}
    masses = (
        math.fsum(probabilities.get(key, 0.0) for key in spellings.get(option, (option,)))
        for option in options
    )
    return tuple(mass if 0 < mass < math.inf else 0.0 for mass in masses)


class _Row:
    """A reader of a row's columns, whose errors name the row and the column."""

    def __init__(self, values: object, name: str = "") -> None:
        if not isinstance(values, Mapping):
            raise ScorerError(
                f"{name or 'A row'} is not a JSON object.", "Write it as an object of columns."
            )
        self.values = values
        self.name = name or (f"Row {values['id']}" if values.get("id") else "A row")

    def fault(self, column: str, problem: str) -> ScorerError:
        return ScorerError(
            f"{self.name} has a bad '{column}' column: {problem}.",
            "Correct the row, or fetch a fresh copy of the file.",
        )

    def text(self, column: str, *, required: bool = True) -> str:
        value = self.values.get(column)
        if value is None or value == "":
            if required:
                raise self.fault(column, "it is missing or empty")
            return ""
        if not isinstance(value, str) and not is_number(value):
            raise self.fault(column, "it is not text")
        return str(value)

    def one_of(self, column: str, allowed: Sequence[str]) -> str:
        value = self.text(column)
        if value not in allowed:
            raise self.fault(column, f"'{value}' is not one of {', '.join(allowed)}")
        return value

    def decoded(self, column: str, kind: type) -> Any:
        """Return a JSON column, decoding it if it is text. An absent one is empty."""
        value = self.values.get(column)
        if isinstance(value, str) and value.strip():
            try:
                value = json.loads(value)
            except (ValueError, RecursionError):
                raise self.fault(column, "it is not valid JSON") from None
        if value is None or value == "":
            return kind()
        if not isinstance(value, kind):
            raise self.fault(column, f"it is not a JSON {'object' if kind is dict else 'list'}")
        return value


@dataclass(frozen=True)
class Question:
    """One decision. `gold` runs parallel to `options`, whose order decides labels and ties."""

    id: str
    type: str
    instructions: str
    criteria: Any
    options: tuple[str, ...]
    gold: tuple[float, ...]

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> Self:
        return cls._read(_Row(row))

    @classmethod
    def _read(cls, row: _Row) -> Self:
        question_type = row.one_of("type", QUESTION_TYPES)
        criteria = row.decoded("criteria", list if question_type == "score" else dict)
        if question_type == "noul":
            options: tuple[str, ...] = ("true", "false")
        elif question_type == "score":
            options = tuple(str(level) for level in range(len(criteria)))
        else:
            # The list restores the order if a tool has sorted the object's keys.
            options = tuple(map(str, row.decoded("options", list) or criteria))
            if sorted(options) != sorted(criteria):
                raise row.fault("options", "it does not list the keys of 'criteria'")
            criteria = {option: criteria[option] for option in options}
        if not options:
            raise row.fault("criteria", "it lists no options")
        masses = row.decoded("gold", dict)
        if not all(map(is_number, masses.values())):
            raise row.fault("gold", "a probability is not a number")
        gold = in_option_order(question_type, options, masses)
        if not any(gold):
            raise row.fault("gold", f"it gives no probability to any of {', '.join(options)}")
        instructions = row.text("instructions", required=False)
        return cls(row.text("id"), question_type, instructions, criteria, options, gold)

    def to_row(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "type": self.type,
            "instructions": self.instructions,
            "criteria": self.criteria,
            "options": list(self.options),
            "gold": dict(zip(self.options, self.gold, strict=True)),
        }


@dataclass(frozen=True)
class Case:
    """A System 1 state and the questions asked about it."""

    id: str
    workflow: str
    state: Any
    questions: tuple[Question, ...]

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> Self:
        columns = _Row(row)
        case_id = columns.text("id")
        asked, gold = columns.decoded("questions", dict), columns.decoded("gold", dict)
        if not asked:
            raise columns.fault("questions", "it is missing or empty")
        questions = []
        for name, question in asked.items():
            if not isinstance(question, dict):
                raise columns.fault("questions", f"'{name}' is not a JSON object")
            if not isinstance(gold.get(name), dict):
                raise columns.fault("gold", f"it has no entry for the question '{name}'")
            merged = {**question, "id": name, "gold": gold[name].get("probabilities")}
            questions.append(Question._read(_Row(merged, f"Question '{name}' of row {case_id}")))
        return cls(case_id, columns.text("workflow"), _read_state(columns), tuple(questions))

    def to_row(self) -> dict[str, Any]:
        """Return the dataset row. Its JSON columns are text, so that key order survives."""
        asked = {
            q.id: {"type": q.type, "instructions": q.instructions, "criteria": q.criteria}
            for q in self.questions
        }
        gold = {q.id: {"type": q.type, "probabilities": q.to_row()["gold"]} for q in self.questions}
        return {
            "id": self.id,
            "workflow": self.workflow,
            "state": json.dumps(self.state, ensure_ascii=False),
            "questions": json.dumps(asked, ensure_ascii=False),
            "gold": json.dumps(gold, ensure_ascii=False),
        }


def _read_state(row: _Row) -> Any:
    state = row.values.get("state")
    if state is None:
        raise row.fault("state", "it is missing")
    if not isinstance(state, str):
        return state
    try:
        decoded = json.loads(state)
    except (ValueError, RecursionError):
        if state.lstrip().startswith("{"):
            raise row.fault("state", "it is not valid JSON") from None
        return state  # A text state that was already decoded.
    return decoded if isinstance(decoded, str | dict | list) else state


@dataclass(frozen=True)
class Item:
    """A System 2 question and what its reply is checked against."""

    id: str
    config: str
    prompt: str
    choices: tuple[str, ...]
    answer: str
    answer_type: str
    meta: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> Self:
        columns = _Row(row)
        item_id = columns.text("id")
        answer_type = columns.one_of("answer_type", ANSWER_TYPES)
        choices = columns.decoded("choices", list)
        if not all(isinstance(choice, str) or is_number(choice) for choice in choices):
            raise columns.fault("choices", "an option is not text")
        item = cls(
            id=item_id,
            config=columns.text("config"),
            prompt=columns.text("prompt"),
            choices=tuple(map(str, choices)),
            answer=columns.text("answer", required=answer_type in ("mc", "number", "exact")),
            answer_type=answer_type,
            meta=columns.decoded("meta", dict),
        )
        _check_answer(item, columns)
        _check_meta(item, columns)
        return item

    def to_row(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "config": self.config,
            "prompt": self.prompt,
            "choices": list(self.choices),
            "answer": self.answer,
            "answer_type": self.answer_type,
            "meta": self.meta,
        }

    @property
    def letters(self) -> tuple[str, ...]:
        return tuple(string.ascii_uppercase[: len(self.choices)])


def _check_answer(item: Item, row: _Row) -> None:
    if item.answer_type == "mc":
        if not item.choices:
            raise row.fault("choices", "a multiple-choice item needs options")
        if item.answer not in item.letters:
            raise row.fault("answer", f"'{item.answer}' is not one of {', '.join(item.letters)}")
    if item.answer_type == "number":
        try:
            usable = math.isfinite(float(item.answer.replace(",", "")))
        except ValueError:
            usable = False
        if not usable:
            raise row.fault("answer", f"'{item.answer}' is not a number")


def _check_meta(item: Item, row: _Row) -> None:
    def is_list_of(value: object, kind: Any) -> bool:
        return isinstance(value, list) and all(isinstance(entry, kind) for entry in value)

    lists = {"accept": str, "instruction_id_list": str, "kwargs": dict | None, "edges": list}
    for key, kind in lists.items():
        if not is_list_of(item.meta.get(key) or [], kind):
            raise row.fault("meta", f"'{key}' is not a list of the right kind of entry")
    if not all(len(edge) == 2 and is_list_of(edge, str) for edge in item.meta.get("edges") or []):
        raise row.fault("meta", "an entry of 'edges' is not a pair of labels")
    pairs = item.meta.get("assertions") or []
    if not (is_list_of(pairs, list) and all(len(p) == 2 and is_list_of(p, str) for p in pairs)):
        raise row.fault("meta", "'assertions' is not a list of pairs of texts")
    turns = item.meta.get("turns") or []
    if not (is_list_of(turns, list) and all(len(t) == 2 and is_list_of(t, str) for t in turns)):
        raise row.fault("meta", "an entry of 'turns' is not a role and its text")
    if not isinstance(item.meta.get("written") or "", str):
        raise row.fault("meta", "'written' is not text")
    if not isinstance(item.meta.get("values") or {}, dict):
        raise row.fault("meta", "'values' is not a JSON object")
