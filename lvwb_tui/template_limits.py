"""A Jinja sandbox that also limits a template's time and the size of what it builds.

Jinja's own sandbox keeps a template away from Python's internals, but lets it loop for hours or
fill the memory.
"""

import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from contextvars import ContextVar
from functools import wraps
from typing import Any

from jinja2 import Template, TemplateError, nodes, pass_context
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

MAX_SOURCE = 200_000  # characters
MAX_SECONDS = 2.0  # of processor time, for one prompt
MAX_SIZE = 2_000_000  # characters in one value, plus the allowance for a long input
_FOR_EACH_INPUT_CHARACTER = 8
_TOTAL_FACTOR = 25  # all the values of one render may be this many times the largest one
_ENTRY = 16  # what one entry of a list counts as

_CHECK = "lvwb_check"
_TAKE_A_WIDTH = ("center", "ljust", "rjust", "zfill", "to_bytes", "batch", "slice", "round")
_REPEAT_PADDING = ("indent", "expandtabs", "tojson", "wordwrap", "translate")
_FORMATS = ("%", "format", "format_map")
_FORMAT_FIELD = re.compile(r"%(?:\([^()]*\))?[-+ #.*\d]*|\{[^{}]*\}?")


class LimitExceeded(TemplateError):
    """Raised for a template that is too long, runs too long or builds too much."""


class _Budget:
    """What one render may still use."""

    def __init__(self, inputs: Any) -> None:
        self._largest = MAX_SIZE + _FOR_EACH_INPUT_CHARACTER * _size(inputs, float("inf"))
        self._left = self._largest * _TOTAL_FACTOR
        self._deadline = time.thread_time() + MAX_SECONDS

    def expect(self, size: float) -> None:
        if size > self._largest or self._left < 0:
            raise LimitExceeded(f"it builds more than {MAX_SIZE:,} characters of text or lists")

    def size(self, value: Any) -> int:
        return _size(value, self._largest)

    def spend(self, value: Any) -> Any:
        """Count a value that the template has built or written, and return it."""
        if time.thread_time() > self._deadline:
            raise LimitExceeded(f"it runs for more than {MAX_SECONDS:g} seconds on one prompt")
        self._left -= (size := self.size(value)) + 1
        self.expect(size)
        return value


_budget: ContextVar[_Budget] = ContextVar("budget")


class _LimitedTemplate(Template):
    def render(self, *args: Any, **inputs: Any) -> str:
        token = _budget.set(budget := _Budget([args, inputs]))
        try:
            return str(budget.spend(super().render(*args, **inputs)))
        finally:
            _budget.reset(token)


class LimitedEnvironment(ImmutableSandboxedEnvironment):
    """Compiles templates, with `from_string`, whose `render` may raise `LimitExceeded`."""

    template_class = _LimitedTemplate
    intercepted_binops = frozenset(("+", "*", "**", "%"))

    def __init__(self, filters: Mapping[str, Callable[..., Any]] = {}, **options: Any) -> None:
        super().__init__(**options)
        del self.globals["lipsum"]
        self.filters = {name: _limited(name, f) for name, f in {**self.filters, **filters}.items()}
        self.filters[_CHECK] = pass_context(lambda _, value: _budget.get().spend(value))

    def from_string(self, source: Any, *args: Any, **options: Any) -> Template:
        if len(source) > MAX_SOURCE:
            raise LimitExceeded(f"it is longer than {MAX_SOURCE:,} characters")
        tree = _AddChecks().visit(self.parse(source)).set_environment(self)
        return super().from_string(tree, *args, **options)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        budget = _budget.get()
        budget.expect(_expected_size(operator, left, [right]))
        return budget.spend(super().call_binop(context, operator, left, right))

    def call(self, context: Context, function: Any, /, *args: Any, **named: Any) -> Any:
        budget = _budget.get()
        budget.spend(None)  # a macro that calls itself may never return a value
        method = getattr(function, "__wrapped__", function)  # the sandbox wraps `str.format`
        if isinstance(owner := getattr(method, "__self__", None), str | bytes | int):
            args = tuple(map(_listed, args))
            given = [value for key, value in named.items() if not key.endswith("_vars")]
            budget.expect(_expected_size(method.__name__, owner, [*args, *given]))
        return budget.spend(super().call(context, function, *args, **named))


def _limited(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a filter. With no render under way it fails, so Jinja cannot run it as it compiles."""
    at = int(hasattr(function, "jinja_pass_arg"))  # the value comes after Jinja's own argument

    @wraps(function)
    def limited(*args: Any, **named: Any) -> Any:
        budget, value, rest = _budget.get(), args[at], args[at + 1 :]
        if name == "join":
            value = _listed(value)
            budget.expect(_expected_size(name, rest[0] if rest else named.get("d", ""), [value]))
        else:
            budget.expect(_expected_size(name, value, [*rest, *named.values()]))
        return budget.spend(function(*args[:at], value, *rest, **named))

    return limited


class _AddChecks(NodeTransformer):
    """Adds a check to each turn of a loop, each output, and each expression that builds a value."""

    def generic_visit(self, node: nodes.Node, *args: Any, **named: Any) -> nodes.Node:
        node = super().generic_visit(node)
        match node:
            case nodes.For():
                node.body.insert(0, nodes.ExprStmt(_checked(nodes.Const(None)), lineno=node.lineno))
                node.test = node.test and _checked(node.test)
            case nodes.Output():
                node.nodes = list(map(_checked, node.nodes))
            case (
                nodes.Concat()
                | nodes.List()
                | nodes.Dict()
                | nodes.Tuple(ctx="load")
                | nodes.Getitem(arg=nodes.Slice())
            ):
                return _checked(node)
        return node


def _checked(node: nodes.Node) -> nodes.Expr:
    return nodes.Filter(node, _CHECK, [], [], None, None, lineno=node.lineno or 1)


def _listed(value: Any) -> Any:
    return list(value) if isinstance(value, Iterator) else value


def _size(value: Any, enough: float) -> int:
    """Estimate a value's length as text. Counting stops once it is more than enough."""
    size, waiting = 0, [value]
    while waiting and size <= enough:
        value = waiting.pop()
        if isinstance(value, str | bytes):
            size += len(value)
        elif isinstance(value, int):
            size += value.bit_length() ** 2 // 1024  # arithmetic slows down as the square
        elif isinstance(value, list | tuple | dict):
            size += _ENTRY * len(value)
            waiting += [*value, *value.values()] if isinstance(value, dict) else value
    return size


def _expected_size(name: str, subject: Any, arguments: Sequence[Any]) -> float:
    """Bound the result of an operation that could fill the memory in a single step."""
    size = _budget.get().size
    numbers = [abs(value) for value in arguments if isinstance(value, int)]
    if name == "*":
        count, repeated = (subject, arguments[0]) if not numbers else (numbers[0], subject)
        return (
            count * size(repeated) if isinstance(count, int) and isinstance(repeated, Sized) else 0
        )
    if name == "**" and numbers and isinstance(subject, int):
        return (subject.bit_length() * numbers[0]) ** 2 // 1024
    if name in _TAKE_A_WIDTH:
        return max(numbers, default=0) * _ENTRY
    if name in _REPEAT_PADDING and (padding := max([*numbers, *map(size, arguments)], default=0)):
        text = subject if isinstance(subject, str) and name != "wordwrap" else None
        lines = None if text is None or name == "translate" else text.count("\n") + text.count("\t")
        return padding * (1 + (size(subject) // _ENTRY if lines is None else lines))
    if name == "join" and arguments and isinstance(arguments[0], Sized):
        return size(subject) * len(arguments[0])
    if name == "replace" and len(arguments) > 1:
        return str(subject).count(str(arguments[0])) * size(arguments[1])
    if name in _FORMATS and isinstance(subject, str):
        return _formatted_size(subject, arguments)
    return 0


def _formatted_size(text: str, arguments: Sequence[Any]) -> int:
    fields = _FORMAT_FIELD.findall(text)
    widths = [int(digits[:12]) for field in fields for digits in re.findall(r"\d+", field)]
    if any("*" in field or field.endswith(":") for field in fields):  # a width from an argument
        given = [n for value in arguments for n in (value if type(value) is tuple else [value])]
        widths += [abs(number) for number in given if isinstance(number, int)]
    return sum(widths) + len(fields) * _budget.get().size(arguments) // _FOR_EACH_INPUT_CHARACTER
