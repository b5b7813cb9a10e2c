"""Turns a dataset's row into an item, by its task's definition."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import jinja2
import msgspec

from lvwb_scorer.files import PlacedRow
from lvwb_tui.errors import LvwbError
from lvwb_tui.suites.likelihood import helpers
from lvwb_tui.suites.likelihood.catalogue import Definition
from lvwb_tui.suites.likelihood.items import Item

DELIMITER = " "  # between a context and an option


def item_from(name: str, task: Definition, row: PlacedRow) -> Item:
    """Build an item without an id, a description or shots."""
    place, columns = row
    try:
        item = _item(name, task, columns)
        "".join(text for pair in item.pairs for text in pair).encode()
    except UnicodeError:
        problem = "it holds half of a Unicode character"
    except (jinja2.UndefinedError, AttributeError, ArithmeticError, TypeError, ValueError) as error:
        problem = str(error).replace("`", "'").rstrip(".")
    else:
        return item
    raise LvwbError(
        f"{place} is not a row of {name}: {problem}.",
        f"Give it the columns that {task.dataset} has on the Hub, and its right answer.",
    )


def description_of(task: Definition, subject: str) -> str:
    return _template(task.description).render(subject=subject)


def as_shot(item: Item) -> str:
    """Write an item with its answer, to stand before another."""
    context, ending = item.gold_pair
    # A target brings its own space, and lm-eval still puts the delimiter before it.
    return f"{context}{DELIMITER if item.kind == 'target' else ''}{ending}\n\n"


def _item(name: str, task: Definition, row: Mapping[str, Any]) -> Item:
    def text(source: str) -> str:
        return _template(source).render(row)

    blank = Item(set=name, id="", kind="options", metrics=task.metrics, pairs=())
    if task.document:
        if not (raw := text(task.counted)).strip():
            raise ValueError("it has no text")
        words = len(re.split(r"\s+", raw))  # lm-eval counts the empty piece at each end too
        pair = "", text(task.document)
        return replace(blank, kind="document", pairs=(pair,), words=words, size=len(raw.encode()))
    context = text(task.context)
    if task.target:
        return replace(blank, kind="target", pairs=((context, text(task.target)),))
    options = _expression(task.options)(row)
    if not isinstance(options, list) or len(options) < 2:
        raise ValueError("it has no list of two or more options")
    options = tuple(map(_text_only, options))
    gold = msgspec.convert(_expression(task.gold)(row), int | tuple[int, ...])
    places = (gold,) if isinstance(gold, int) else gold
    if not places or not all(0 <= place < len(options) for place in places):
        raise ValueError("its answer is none of its options")
    if task.ending:
        pairs = tuple((context + option, DELIMITER + text(task.ending)) for option in options)
    else:
        pairs = tuple((context, DELIMITER + option) for option in options)
    item = replace(blank, pairs=pairs, options=options, gold=places)
    return item if isinstance(gold, int) else replace(item, kind="several true")


def _text_only(value: object) -> str:
    """Refuse a missing value or a list, which a template would print in Python's notation."""
    if isinstance(value, str | jinja2.Undefined):
        return str(value)  # which raises for a column that is not there
    raise ValueError(f"it has {str(value)[:40]} where text belongs")


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        undefined=jinja2.StrictUndefined, keep_trailing_newline=True, finalize=_text_only
    )
    environment.filters |= helpers.FILTERS
    environment.globals.clear()  # Jinja copies them for each row
    environment.globals |= helpers.GLOBALS
    return environment


@cache
def _template(source: str) -> jinja2.Template:
    return _environment().from_string(source)


@cache
def _expression(source: str) -> Callable[[Mapping[str, Any]], Any]:
    return _environment().compile_expression(source)
