"""Reads what a file task starts with and must end with, and checks an ending against it."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from lvwb_tui.suites.pack.file_tasks.folder import Files, Refused, clean_path, with_files

FILE_TASK = "agentic_file_check"
TEXT_KEYS = ("setup_files", "success")  # where 400 and true are read as text
KEYS = (*TEXT_KEYS, "max_steps", "kind", "timeout_s")  # smf-bench has the last two, as notes
_SHOWN = 80
_THOUGHT = re.compile(r"<think>.*?(?:</think>|\Z)", re.S)
_Texts = str | list[str]


class FileCriteria(Struct, frozen=True, forbid_unknown_fields=True):
    contains: _Texts = []
    equals: str | None = None
    absent: bool = False


class FileTask(Struct, frozen=True, kw_only=True):
    setup_files: dict[str, str]
    files: dict[str, FileCriteria]
    answer_contains: list[str]
    max_steps: int


class _Success(Struct, forbid_unknown_fields=True):
    files: dict[str, Any] = {}
    answer_contains: _Texts = []


class _Fault(Exception):
    """A key of the case, and what is wrong with it."""


def read_task(options: Mapping[str, Any]) -> FileTask:
    if options.get("success") is None:
        raise _Fault("success", "is missing")
    success = _typed(options["success"], _Success, "success")
    steps = options.get("max_steps", 12)
    task = FileTask(
        setup_files=_by_path(options.get("setup_files") or {}, str, "setup_files"),
        files=_by_path(success.files, FileCriteria, "success.files"),
        answer_contains=_texts(success.answer_contains, "success.answer_contains"),
        max_steps=_typed(steps, Annotated[int, Meta(ge=1, le=100)], "max_steps"),
    )
    if not (task.files or task.answer_contains):
        raise _Fault("success", "has no criterion: give it files or answer_contains")
    for path, wanted in task.files.items():
        parts = _texts(wanted.contains, f"success.files.{path}.contains")
        if wanted.absent and (parts or wanted.equals is not None):
            raise _Fault("success", f"is wrong: {path} cannot both be absent and hold text")
    return task


def faults(options: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield (key, problem) if a setting would keep the task from running."""
    try:
        read_task(options)
    except _Fault as fault:
        yield fault.args[0], fault.args[1]


def criteria(task: FileTask, files: Files, answer: str, prompt: str) -> list[tuple[str, str]]:
    """Return each criterion in words, with how it failed, or an empty string if it holds.

    A prompt often names the texts that are wanted, so a copy of it does not count towards them.
    """

    def lacks(text: str, part: str) -> str:
        if _squeezed(part) in _squeezed(text).replace(_squeezed(prompt), "\0"):
            return ""
        if _squeezed(part) in _squeezed(text):
            return "only a copy of the prompt has it"
        return _it_is(text)

    found, answer = [], _THOUGHT.sub("", answer)
    for path, wanted in task.files.items():
        text, gone = files.get(path, ""), "" if path in files else "there is no such file"
        parts = _as_list(wanted.contains)
        found += [(f"{path} contains {part!r}", gone or lacks(text, part)) for part in parts]
        if wanted.equals is not None:
            differs = "" if _tidied(text) == _tidied(wanted.equals) else _it_is(text)
            found.append((f"{path} equals {wanted.equals.strip()!r}", gone or differs))
        elif wanted.absent:
            found.append((f"{path} is absent", "" if gone else "it is there"))
        elif not parts:
            found.append((f"{path} exists", gone))
    return found + [(f"the answer contains {p!r}", lacks(answer, p)) for p in task.answer_contains]


def _it_is(text: str) -> str:
    text = text.strip()
    return f"it is {text[:_SHOWN] + '…' * (len(text) > _SHOWN)!r}" if text else "it is empty"


def _squeezed(text: str) -> str:
    return "".join(text.lower().split())


def _tidied(text: str) -> str:
    return "\n".join(line.rstrip() for line in re.split(r"\r\n?|\n", text)).strip()


def _as_list(texts: _Texts) -> list[str]:
    return [texts] if isinstance(texts, str) else texts


def _texts(texts: _Texts, place: str) -> list[str]:
    if not all(text.strip() for text in _as_list(texts)):
        raise _wrong(place, "a blank text would match anything")
    return _as_list(texts)


def _by_path(given: Any, kind: Any, place: str) -> dict[str, Any]:
    found: dict[str, Any] = {}
    try:
        for path, value in _typed(given, dict[str, Any], place).items():
            if clean_path(path) in found:
                raise Refused(f"{clean_path(path)} is given twice")
            empty = kind() if value is None else value
            found[clean_path(path)] = _typed(empty, kind, f"{place}.{path}")
        with_files({}, {path: v if isinstance(v, str) else "" for path, v in found.items()})
    except Refused as refused:
        raise _wrong(place, str(refused)) from None
    return found


def _typed(value: Any, kind: Any, place: str) -> Any:
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        problem, _, within = str(error).replace("`", "").partition(" - at $")
        raise _wrong(place + within, problem) from None


def _wrong(place: str, problem: str) -> _Fault:
    key = place.partition(".")[0]
    return _Fault(key, f"is wrong{f' at {place}' if place != key else ''}: {problem}")
