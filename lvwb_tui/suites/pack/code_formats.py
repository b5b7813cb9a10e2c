"""Reads a problem in the form of HumanEval or MBPP as a case with a code test."""

import dataclasses
from typing import Any

from lvwb_tui.suites.pack.documents import Document

_COMPLETE = "Complete this Python function. Reply with the whole function in one code block."
_WRITE = "Reply with Python code in one code block. It must pass these tests:"
_KEPT = ("category", "difficulty", "max_tokens", "temperature", "time_limit")


def as_case(document: Document) -> Document:
    """Return the document as a case if it is in one of those forms, and otherwise unchanged."""
    row = document.written
    if "evaluator" in row or not (fields := _human_eval(row) or _mbpp(row)):
        return document
    name = row.get("task_id") or row.get("id") or f"line-{document.line}"
    fields = {"id": name, "category": "coding", "evaluator": "unit_test", **fields}
    return dataclasses.replace(
        document,
        lines=dict.fromkeys(fields, document.line) | document.lines,
        typed=fields | {"temperature": 0} | {k: document.typed[k] for k in _KEPT if k in row},
        written=fields | {key: row[key] for key in _KEPT if key in row},
    )


def _human_eval(row: dict[str, Any]) -> dict[str, str]:
    stub, test, name = (row.get(key) for key in ("prompt", "test", "entry_point"))
    if not (isinstance(stub, str) and isinstance(test, str) and isinstance(name, str)):
        return {}
    return {
        "prompt": f"{_COMPLETE}\n\n```python\n{stub.strip()}\n```",
        "expected": f"{test.rstrip()}\n\ncheck({name})",
        "stub": stub,
    }


def _mbpp(row: dict[str, Any]) -> dict[str, str]:
    task, tests = row.get("text") or row.get("prompt"), _lines(row.get("test_list"))
    if not (isinstance(task, str) and tests):
        return {}
    # Only the tests tell the model what to call its function.
    parts = _lines(row.get("test_imports")), _lines(row.get("test_setup_code")), tests
    return {"prompt": f"{task}\n{_WRITE}\n\n{tests}", "expected": "\n".join(filter(None, parts))}


def _lines(value: Any) -> str:
    return "\n".join(map(str, value if isinstance(value, list) else [value or ""]))
