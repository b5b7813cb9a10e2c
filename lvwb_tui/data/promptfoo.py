"""Reads the assertions in the `__expected` columns of a promptfoo test file."""

import re
from dataclasses import replace

from lvwb_scorer.marking.assertions import KINDS, wanted_texts
from lvwb_tui.data.columns import Roles
from lvwb_tui.data.table import Row, Table, quoted

_COLUMN = re.compile(r"__expected\d*", re.IGNORECASE)
# Any other text is an answer, even if it has a colon.
_ASSERTION = re.compile(
    r"((?:not-)?(?:equals|i?contains(?:-[a-z]+)?|starts-with|regex|is-[a-z-]+|javascript|python"
    r"|ruby|fn|eval|webhook|similar|llm-rubric|grade|g-eval|factuality|model-graded-[a-z]+"
    r"|answer-relevance|context-[a-z]+|classifier|moderation|select-best|levenshtein|latency|cost"
    r"|perplexity(?:-score)?|rouge-[nls]|bleu|gleu|meteor|word-count|file))"
    r"(?:\([\d.]+\))?(?::\s*(.*))?",
    re.DOTALL,
)


def with_assertions(table: Table, roles: Roles) -> tuple[Table, Roles, list[str]]:
    """Turn assertions into answers and marking rules. Return too why any rows are skipped."""
    if not _COLUMN.fullmatch(table.columns.get(roles["answer"][0], "")):
        return table, roles, []
    keys = [key for key, name in table.columns.items() if _COLUMN.fullmatch(name)]
    rows, skipped = [], []
    for row in table.rows:
        found = [_parsed(text) for key in keys if (text := row.text(key))]
        if unknown := [kind for kind, value in found if kind not in KINDS or not value]:
            skipped.append(
                f"{row.place} has the assertion {quoted(unknown[0])}, which lvwb cannot check"
            )
        else:
            rows.append(_answered(row, roles["answer"][0], found))
    rules = {"answer_type": ["answertype"], "meta": ["meta"]}
    return replace(table, rows=rows), roles | rules | {"answer": roles["answer"][:1]}, skipped


def _parsed(text: str) -> tuple[str, str]:
    match = _ASSERTION.fullmatch(text)
    if not match or (match[2] is None and text.isalpha()):  # "python" may be the answer
        return "equals", text
    return match[1], match[2] or ""


def _answered(row: Row, key: str, found: list[tuple[str, str]]) -> Row:
    """Give the row an answer that meets its assertions."""
    equal = [value for kind, value in found if kind == "equals"]
    if len(found) == len(equal) == 1:
        return replace(row, cells={**row.cells, key: equal[0]})
    texts = [
        text
        for kind, value in sorted(found, key=lambda one: one[0] != "starts-with")
        for text in wanted_texts(kind, value)[: 1 if kind.endswith("-any") else None]
    ]
    meta = {"assertions": [list(one) for one in found]}
    rules = {key: equal[0] if equal else ", ".join(texts), "answertype": "exact", "meta": meta}
    return replace(row, cells={**row.cells, **rules})
