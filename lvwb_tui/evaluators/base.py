"""What an evaluator is: a check of one reply against what its case expects."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Options = Mapping[str, Any]
"""A case's `metadata`, with the keys that are not among a case's own fields."""


class Mark(NamedTuple):
    """What an evaluator finds of one reply."""

    passed: bool
    detail: str  # why, in a sentence
    readable: bool = True  # the reply has the form that was asked for
    sections: tuple[tuple[str, str], ...] = ()  # titles and texts for the inspector


class CannotMark(Exception):
    """Says in a sentence why a reply is neither right nor wrong. Its case is then an error."""


@dataclass(frozen=True)
class Evaluator:
    """A check of a reply's text, given the case's `expected` and its options."""

    check: Callable[[str, Any, Options], Mark]
    expects: Any = Any  # the type of `expected`, as msgspec reads types
    options: Mapping[str, Any] = field(default_factory=dict)  # the keys it reads, to their types
    expects_text: bool = False  # whether `expected: 42` reaches it as "42"
    runs_code: bool = False  # if so, its cases are N/A without --run-code
    # Each of these takes `expected` and the options, once those have the right types.
    # Yields (key, problem) for each mistake in a case, such as ("unit", "is missing").
    faults: Callable[[Any, Options], Iterable[tuple[str, str]]] = lambda _expected, _options: ()
    # Returns why a case is N/A, such as "it needs a GPU", or an empty string.
    why_not: Callable[[Any, Options], str] = lambda _expected, _options: ""
