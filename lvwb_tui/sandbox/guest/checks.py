"""Rewrites the tests' assertions, so that a failure is kept even if something catches it."""

import ast
from types import CodeType
from typing import Any

FILE = "<tests>"
_RECORDER = "__lvwb_assertions__"


class Assertions(ast.NodeTransformer):
    """Counts the assertions that ran, and keeps the first that failed with its left side."""

    def __init__(self, source: str) -> None:
        self.source, self.written, self.ran = source, 0, 0
        self.open: list[str] = []  # the assertions that have begun and not ended
        self.statement = self.failure = ""
        self.left: list[Any] = []
        self.tree = ast.parse(source, FILE)
        self.statements = [node for node in ast.walk(self.tree) if isinstance(node, ast.stmt)]
        tree = ast.fix_missing_locations(self.visit(ast.parse(source, FILE)))
        self.code: CodeType = compile(tree, FILE, "exec", dont_inherit=True)

    def run(self, names: dict[str, Any], execute: Any = exec) -> None:
        names[_RECORDER] = self
        execute(self.code, names)

    def visit_Assert(self, node: ast.Assert) -> ast.Assert:
        # `assert False` marks a branch that a right answer never reaches.
        self.written += not isinstance(node.test, ast.Constant)
        if isinstance(node.test, ast.Compare):
            node.test.left = _call("keep", node.test.left)
        statement = ast.Constant(ast.get_source_segment(self.source, node))
        compares = ast.Constant(isinstance(node.test, ast.Compare))
        node.test = _call("check", _call("begin", statement), node.test, compares)
        return node

    def begin(self, statement: str) -> str:
        self.open.append(statement)
        return statement

    def keep(self, value: Any) -> Any:
        self.left = [value]
        return value

    def check(self, statement: str, value: Any, compares: bool) -> bool:
        self.open.remove(statement)
        self.ran += 1
        if value:
            return True
        if not self.failure:
            self.statement, self.failure = statement, "The assertion is false."
            if compares:
                self.failure = f"Its left side was {_shown(self.left[0])}."
        return False

    def statement_at(self, line: int) -> str:
        """Return the innermost statement that holds a line."""
        around = [node for node in self.statements if node.lineno <= line <= (node.end_lineno or 0)]
        return (ast.get_source_segment(self.source, around[-1]) or "") if around else ""


def _call(method: str, *arguments: ast.expr) -> ast.Call:
    function = ast.Attribute(ast.Name(_RECORDER, ast.Load()), method, ast.Load())
    return ast.Call(function, list(arguments), [])


def _shown(value: Any) -> str:
    try:
        text = repr(value)
    except Exception:
        text = f"a {type(value).__name__}"
    return text if len(text) <= 200 else f"{text[:200]}…"
