"""Loads another package's evaluator, so that its failures cost only its own cases."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from importlib.metadata import EntryPoint
from typing import Any, TypeVar

import msgspec

from lvwb_tui.evaluators.base import CannotMark, Evaluator, Mark, Options

Returned = TypeVar("Returned")
_FAILURES = (Exception, SystemExit)  # a script that is imported may call `sys.exit`


def package(point: EntryPoint) -> str:
    return f"{point.dist.name} {point.dist.version}" if point.dist else point.module


def load(points: Sequence[EntryPoint]) -> Evaluator:
    """Import the plug-in that claims a name. One that cannot be used fails each of its cases."""
    who = f"The plug-in {points[0].name} ({' and '.join(map(package, points))})"
    if len(points) > 1:
        return _failing(f"{who} comes from more than one package. Uninstall all but one.")
    try:
        found = points[0].load()
        if not isinstance(found, Evaluator):
            return _failing(f"{who} is a {type(found).__name__}, and not an Evaluator.")
        for kind in (found.expects, *found.options.values()):
            msgspec.inspect.type_info(kind)
    except _FAILURES as error:
        return _failing(f"{who} could not be loaded: {_named(error)}")
    return _guarded(found, who)


def _guarded(own: Evaluator, who: str) -> Evaluator:
    def called(call: Callable[..., Returned], *arguments: Any) -> Returned:
        try:
            return call(*deepcopy(arguments))  # a case is stored, so it must not change
        except CannotMark as error:
            raise CannotMark(f"{who} could not mark the reply: {error}") from error
        except _FAILURES as error:
            raise CannotMark(f"{who} raised {_named(error)}") from error

    def typed(value: object, kind: Any, wanted: str) -> Any:
        try:
            return msgspec.convert(value, kind)
        except msgspec.ValidationError:
            raise CannotMark(f"{who} returned {value!r:.80}, and not {wanted}.") from None

    def faults(expected: Any, options: Options) -> list[tuple[str, str]]:
        found = called(lambda *case: list(own.faults(*case)), expected, options)
        return list(typed(found, list[tuple[str, str]], "pairs of a key and a problem"))

    def why_not(expected: Any, options: Options) -> str:
        return str(typed(called(own.why_not, expected, options), str, "a reason as text"))

    def check(text: str, expected: Any, options: Options) -> Mark:
        faults(expected, options)  # what went wrong in these two is reported here, with the case
        why_not(expected, options)
        mark: object = called(own.check, text, expected, options)
        if not isinstance(mark, Mark):
            raise CannotMark(f"{who} returned {mark!r:.80}, and not a Mark.")
        return Mark(*typed(tuple(mark), Mark, "a Mark of a bool and a text"))

    return replace(own, check=check, faults=_or(faults, []), why_not=_or(why_not, ""))


def _or(call: Callable[..., Returned], default: Returned) -> Callable[..., Returned]:
    def tried(*arguments: Any) -> Returned:
        try:
            return call(*arguments)
        except CannotMark:
            return default

    return tried


def _failing(message: str) -> Evaluator:
    def check(text: str, expected: Any, options: Options) -> Mark:
        raise CannotMark(message)

    return Evaluator(check)


def _named(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".rstrip(": .") + "."
