"""Turns rows with a question and an answer into items."""

import re
import unicodedata
from dataclasses import dataclass, field, replace
from string import ascii_uppercase
from typing import Any

from lvwb_scorer.errors import ScorerError
from lvwb_scorer.items import Item
from lvwb_tui.data.answer_keys import ChoiceQuestion, resolve_answers
from lvwb_tui.data.choices import Choices, parse_literal, read_choices
from lvwb_tui.data.columns import Roles
from lvwb_tui.data.entries import Entries, ids_of, set_of
from lvwb_tui.data.gold_forms import boxed_answer, listed_answers
from lvwb_tui.data.numerals import Numbers, readings
from lvwb_tui.data.options import Options
from lvwb_tui.data.promptfoo import with_assertions
from lvwb_tui.data.table import Numeral, Row, Table, quoted

_WORKED_ANSWER = re.compile(r"(?:^|\s)#### *([^\s#][^\n#]*)\Z")  # as in GSM8K
SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|(DIV/0|REF|VALUE|NUM|NULL|SPILL|ERROR)!|#{3,})")
_MONTH = "(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_MANGLED = re.compile(rf"\d\d?(-|\. ){_MONTH}|{_MONTH}-\d\d|\d[.,]\d{{3,5}}E\+1[1-9]")
_FULL_WIDTH = re.compile("[０-９Ａ-Ｚａ-ｚ]")
TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
_NO_NUMBER = ("nan", "n/a", "na", "null", "inf", "-inf")
_RULE_TYPES = ("ifeval", "json", "mermaid")
_EXACT_FLOAT_DIGITS = 15


@dataclass
class _Draft:
    row: Row
    prompt: str
    answer: str
    type: str
    choices: Choices
    accept: list[str] = field(default_factory=list)


def read_items(table: Table, roles: Roles, options: Options) -> Entries:
    entries, drafts = Entries(), []
    table, roles, entries.skipped = with_assertions(table, roles)
    classes = table.class_names.get(roles["answer"][0], [])
    for row in table.rows:
        draft = _draft(row, roles, options, classes)
        if row is table.rows[-1] and TOTAL.fullmatch(draft.prompt):
            entries.skipped.append(f"{row.place} is a total")
        elif draft.prompt and (draft.answer or draft.type in _RULE_TYPES):
            drafts.append(draft)
        else:
            entries.skipped.append(f"{row.place} has no {'answer' if draft.prompt else 'question'}")
    numbers = Numbers(
        (t for d in drafts if d.type != "exact" for t in d.choices.texts or [d.answer]),
        options.decimal,
        semicolons=table.facts.get("delimiter") == "semicolon",
    )
    if keyed := [d for d in drafts if d.type == "mc"]:
        declared = options.answers or ("index0" if classes else "")
        questions = [ChoiceQuestion(d.row, d.answer, d.choices) for d in keyed]
        places, entries.facts["answers"] = resolve_answers(questions, declared)
        for draft, place in zip(keyed, places, strict=True):
            draft.answer = ascii_uppercase[sum(map(bool, draft.choices.texts[:place]))]
    for draft, item_id in zip(drafts, ids_of([d.row for d in drafts], roles), strict=True):
        entries.items.append(_item(draft, item_id, roles, numbers))
    entries.rows = [draft.row for draft in drafts]
    entries.notices += _warnings(drafts, entries.items)
    if numbers.mark:
        entries.facts["decimal"] = numbers.mark
    if numbers.commas_read and not options.decimal:
        entries.notices.append(
            f"Commas were read as decimal marks, as in {quoted(numbers.commas_read)}. "
            "If they are not, give --data-options decimal=point."
        )
    return entries


def _warnings(drafts: list[_Draft], items: list[Item]) -> list[str]:
    """Warn of answers that can be read but look like an accident."""
    texts = [d for d, item in zip(drafts, items, strict=True) if item.answer_type == "exact"]
    numbers = sum(item.answer_type == "number" for item in items)
    rare = len(texts) * 4 <= numbers
    doubtful = {
        "is read as text, among numbers": [
            d for d in texts if numbers and not d.type and (rare or d.answer.lower() in _NO_NUMBER)
        ],
        "may be a spreadsheet's date for a fraction, or its rounding of a long number": [
            d for d in drafts if _MANGLED.fullmatch(d.answer)
        ],
    }
    return [
        f"{found[0].row.place}: the answer {quoted(found[0].answer)} {doubt}."
        for doubt, found in doubtful.items()
        if found
    ]


def _draft(row: Row, roles: Roles, options: Options, classes: list[str]) -> _Draft:
    prompt = "\n\n".join(filter(None, map(row.text, roles["question"])))
    if roles["question"] == ["questions"] and prompt.startswith("{"):
        raise row.fault("it has typed questions, but no state", "Add a state column.")
    answer, *accept = _answers(row, roles["answer"]) or [""]
    kind = options.type or "".join(map(row.text, roles.get("answer_type", ()))).lower()
    choices = Choices()
    if classes and answer == "-1":  # how `datasets` hides a test set's labels
        answer = ""
    if prompt and answer and kind in ("", "mc"):
        choices = read_choices(row, roles["choices"]) if "choices" in roles else choices
        if not choices.texts and 1 < len(classes) <= len(ascii_uppercase):
            choices = Choices(tuple(classes))
        if kind == "mc" and not choices.texts:
            raise row.fault("it has no options", "Name their column with --columns choices=NAME.")
        if "choices" in roles and not choices.texts and re.fullmatch("[A-J]", answer):
            raise row.fault(f"its answer is {answer}, but it has no options", "Add the options.")
    if choices.texts and accept:
        raise row.fault("it has several answers", "Keep one right option in a row.")
    if not choices.texts and answer.isdecimal() and int(answer[:9]) < len(classes):
        answer = classes[int(answer)]
    return _Draft(row, prompt, answer, "mc" if choices.texts else kind, choices, accept)


def _answers(row: Row, keys: list[str]) -> list[str]:
    """Return the row's answer, followed by any others that are also right."""
    texts = []
    for key in keys:
        value = row.cells.get(key)
        if key.endswith("answers") and isinstance(value, str) and value.startswith(("[", "{")):
            value = parse_literal(value) or value  # a data frame's list, saved as CSV
        value = value.get("text", value) if isinstance(value, dict) else value  # as in SQuAD
        for one in value if isinstance(value, list) else [value]:
            text = replace(row, cells={key: one}).text(key)
            if SPREADSHEET_ERROR.fullmatch(text):
                raise row.fault(f"its answer is the spreadsheet error {text}", "Correct the cell.")
            if worked := _WORKED_ANSWER.search(text):
                number = readings(worked[1]).get("point")
                text = Numeral(number) if number else worked[1]
            texts += listed_answers(key, boxed_answer(text))
    return list(dict.fromkeys(filter(None, texts)))


def _item(draft: _Draft, item_id: str, roles: Roles, numbers: Numbers) -> Item:
    row, kind, answer = draft.row, draft.type, draft.answer
    if kind == "number" or not (kind or draft.accept):
        number = numbers.answer(row, answer, certain=bool(kind))
        if number is None and kind:
            raise row.fault(f"the answer {quoted(answer)} is not a number", "Correct it.")
        # Marking compares floats, within 1e-6.
        if number and (kind or _is_markable(number)):
            kind, answer = "number", number
    accept = list(map(str, draft.accept))
    if kind in ("", "exact") and _FULL_WIDTH.search(answer):
        accept.append(unicodedata.normalize("NFKC", answer))
    written = [text for text in draft.choices.texts if text]
    options = list(map(numbers.option, written))
    meta: Any = row.cells.get("meta") if "meta" in roles else None
    try:
        return Item.from_row(
            {
                "id": item_id,
                "config": set_of(row, roles, "questions"),
                "prompt": draft.prompt,
                "choices": options if len(set(options)) == len(set(written)) else written,
                "answer": str(answer),
                "answer_type": kind or "exact",
                "meta": meta or ({"accept": accept} if accept else {}),
            }
        )
    except ScorerError as error:
        raise row.fault(error.cause.removesuffix("."), "Correct the row.") from None


def _is_markable(number: str) -> bool:
    whole = number.lstrip("-").partition(".")[0]
    return len(whole) <= _EXACT_FLOAT_DIGITS and not 0 < abs(float(number)) < 1e-5
