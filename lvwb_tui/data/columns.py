"""Works out which column holds what."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import takewhile
from string import ascii_lowercase

from lvwb_tui.data.options import Options
from lvwb_tui.data.table import BareNA, Table, cell_text, column_key, quoted
from lvwb_tui.errors import LvwbError, UnknownColumns

Roles = dict[str, list[str]]
"""The keys of the columns that play each role."""

# Where a table has several, the earliest name wins.
_USUAL_NAMES = {
    "question": "question prompt questiontext instruction problem query input stem q questions "
    "text sentence frage pregunta pergunta domanda vraag fråga pytanie otázka soru вопрос 问题 "
    "問題 题目 質問 질문 문제 questionstem",
    "answer": "answer correctanswer answerkey correct correctoption gold goldanswer target "
    "expected expectedanswer expectedoutput groundtruth finalanswer answerindex answeridx label "
    "solution reference output response completion answers rightanswer richtigeantwort "
    "lösung antwort bonneréponse réponse respuestacorrecta respuesta respostacorreta resposta "
    "rispostacorretta risposta antwoord svar odpowiedź odpověď cevap правильныйответ ответ "
    "正确答案 答案 正解 答え 정답 bestanswer correctanswers "
    "acceptedanswers acceptableanswers expected1",
    "choices": "choices options answerchoices answeroptions alternatives candidates endings "
    "optionen choix opciones opções opzioni варианты 选项 選項 選択肢 보기 questionchoices",
    "set": "set config workflow group subset",
    "id": "id questionid qid uid",
    "state": "state",
    "questions": "questions",
    "gold": "gold",
    "answer_type": "answertype",
    "meta": "meta",
    "split": "split",
}
_NAMES = {role: names.split() for role, names in _USUAL_NAMES.items()}
_ITEM_ROLES = ("question", "answer", "choices", "set", "id", "answer_type", "meta", "split")
_CASE_ROLES = ("state", "questions", "gold", "set", "id", "split")
_MODEL_OUTPUTS = ("output", "response", "completion")
_CYRILLIC = "абвгде"
_OPTION = re.compile(
    r"(|option|choice|answer|opt|op|ans|alternative|ending|options|choices|antwort|réponse|choix"
    r"|opción|respuesta|opção|alternativa|opzione|risposta|вариант|选项|選項|選択肢|보기)"
    rf"([a-z{_CYRILLIC}]|\d{{1,2}})"
)


def header_strength(keys: Collection[str], options: Options) -> int:
    """Count the known columns in a possible header, or return 0 if a required one is missing."""
    # A nested name, such as `question.stem`, is there if the column that holds it is.
    outer = {column_key(name): column_key(path_of(name)[0]) for name in _names_in(options)}
    keys = [*keys, *(key for key, root in outer.items() if root in keys and key not in keys)]
    roles = _roles(keys, options)
    present = {role: found for role, found in roles.items() if set(found) <= set(keys)}
    return sum(map(len, present.values())) if set(_needed(roles)[:2]) <= set(present) else 0


def is_usual_name(name: str) -> bool:
    key = column_key(name)
    return len(key) > 1 and any(key in names for names in _NAMES.values())


def is_by_position(options: Options) -> bool:
    """Tell whether `--columns` gives numbers only, and so needs no header."""
    names = _names_in(options)
    return bool(names) and all(name.isdecimal() for name in names)


def path_of(name: str) -> list[str]:
    """Split a nested name, such as `answers.text[0]`, into its steps."""
    return re.findall(r"[^.\[\]]+", name) or [name]


def find_roles(table: Table, options: Options, *, complete: bool = True) -> Roles:
    """Return the table's roles. With `complete`, raise if an item would lack a part."""
    options = _with_positions(table, options)
    roles = _roles(table.columns, options)
    if "answer" in roles and "answer" not in dict(options.columns):
        roles["answer"] = _filled_answer(table, roles)
    if options.templated and not roles.keys() & {"question", "state"}:
        roles |= _rest_as_question(table, roles)
    names = ", ".join(quoted(name) for name in list(table.columns.values())[:30]) or "none"
    for role, name in options.columns:
        if any(key not in table.columns for key in roles.get(role, ())):
            raise LvwbError(
                f"{table.name} has no column {name!r} for the {options.role_name(role)}. "
                f"Its columns: {names}.",
                "Correct --columns.",
            )
    if missing := [role for role in _needed(roles) if complete and role not in roles]:
        raise UnknownColumns(
            f"{table.name} has no {' or '.join(missing)} column that lvwb knows. "
            f"Its columns: {names}.",
            f"Name {'them' if len(missing) > 1 else 'it'} with --columns "
            f"{','.join(f'{role}=NAME' for role in missing)}, or add a header row.",
        )
    for role, keys in roles.items():
        if repeated := table.repeated.intersection(keys):
            raise LvwbError(
                f"{table.name} has two columns called {table.columns[min(repeated)]!r}, "
                f"so the {options.role_name(role)} is unclear.",
                "Rename or delete one of them.",
            )
    return roles


def asked_width(keys: Sequence[str], options: Options) -> int:
    """Count the columns up to the last one that holds part of a question or of its answer."""
    roles = _roles(keys, options)
    asked = {key for role in (*_needed(roles), "choices") for key in roles.get(role, ())}
    return max((at for at, key in enumerate(keys, start=1) if key in asked), default=len(keys))


def option_label(key: str) -> str:
    """Return the label of an option's column, such as `b` for `option_b`."""
    match = _OPTION.fullmatch(key)
    return match[2] if match else key


def _rest_as_question(table: Table, roles: Roles) -> Roles:
    """Take all other plain columns, so that a row is the same item under every template."""
    taken = {key for keys in roles.values() for key in keys} | table.repeated
    for row in table.rows:
        taken |= {key for key, cell in row.cells.items() if isinstance(cell, dict | list | bytes)}
    rest = [key for key in table.columns if key not in taken]
    return {"question": rest} if rest else {}


def _names_in(options: Options) -> list[str]:
    return [part.strip() for _, name in options.columns for part in name.split("+") if part.strip()]


def _with_positions(table: Table, options: Options) -> Options:
    """Replace each number in `--columns` with the column at that place, unless one is so called."""
    places = {str(at): key for at, key in enumerate(table.positions, start=1) if key}

    def resolved(name: str) -> str:
        parts = [part.strip() for part in name.split("+")]
        if column_key(name) in table.columns or all(part in table.columns for part in parts):
            return name
        return "+".join(places.get(part, part) for part in parts)

    return replace(options, columns=tuple((role, resolved(name)) for role, name in options.columns))


def _filled_answer(table: Table, roles: Roles) -> list[str]:
    """Pass over an answer column that is empty throughout, as AGIEval's is beside its `label`."""
    taken = {key for role, keys in roles.items() if role != "answer" for key in keys}
    others = [k for k in _NAMES["answer"] if k in table.columns and k not in taken]
    for key in [*roles["answer"][:1], *(k for k in others if k not in _MODEL_OUTPUTS)]:
        cells = (row.cells.get(key) for row in table.rows)
        if any(not isinstance(cell, BareNA) and cell_text(cell) for cell in cells):
            return roles["answer"] if key in roles["answer"] else [key]
    return roles["answer"]


def _needed(roles: Roles) -> tuple[str, ...]:
    return _CASE_ROLES[:3] if "state" in roles else _ITEM_ROLES[:2]


def _roles(keys: Collection[str], options: Options) -> Roles:
    named = {role: _named(name, keys) for role, name in options.columns}
    free = [key for key in keys if not any(key in taken for taken in named.values())]
    decisions = "question" not in named and all(
        role in named or role in keys for role in ("state", "questions")
    )
    roles = {}
    for role in _CASE_ROLES if decisions else _ITEM_ROLES:
        usual = [name for name in _NAMES[role] if name in free][:1]
        if role == "question" and usual:
            usual = _with_context(usual[0], free)
        elif role == "answer" and not usual and "q" in free and "b" not in free:
            usual = ["a"] if "a" in free else []
        elif usual == ["bestanswer"] and "correctanswers" in free:  # as in TruthfulQA
            usual.append("correctanswers")
        elif role == "choices" and not usual:
            usual = _option_columns(free)
        if found := named.get(role, usual):
            roles[role] = found
    if "answer_type" not in roles:
        roles.pop("meta", None)  # it holds marking rules only in LvW's own layout
    return roles


def _named(name: str, keys: Collection[str]) -> list[str]:
    """Return the keys that a `--columns` value names: two for `passage+question`, none if empty."""
    if column_key(name) in keys:
        return [column_key(name)]
    return [column_key(part) for part in name.split("+") if part.strip()]


def _with_context(question: str, keys: Collection[str]) -> list[str]:
    before = [key for key in ("context", "passage") if key in keys][:1]
    after = ["input"] if question == "instruction" and "input" in keys else []
    return [*before, question, *after]


def _option_columns(keys: Collection[str]) -> list[str]:
    series: dict[str, dict[str, str]] = {}
    for key in keys:
        if match := _OPTION.fullmatch(key):
            series.setdefault(match[1], {})[match[2].lstrip("0") or "0"] = key
    for found in series.values():
        for labels in (ascii_lowercase, _CYRILLIC, map(str, range(100)), map(str, range(1, 100))):
            # Unbroken, so that a column such as R's `X` is not taken for an option.
            if len(run := list(takewhile(found.__contains__, labels))) > 1:
                return [found[label] for label in run]
    return []
