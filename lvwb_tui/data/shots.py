"""Draws the worked examples ("shots") that go before every row of a few-shot run."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from lvwb_tui.errors import LvwbError
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.formatting import counted

T = TypeVar("T")


@dataclass(frozen=True)
class Shots(Generic[T]):
    examples: list[T]  # the same for every row, so an engine evaluates them once
    test: list[T]  # the rows left to test, in their order
    left_out: int = 0  # test rows that are examples, or repeat one

    def among(self, picked: Sequence[T]) -> list[T]:
        """Keep those of some test rows that are left to test.

        Apply a limit to all test rows first and this second. Runs with different counts then
        ask the same rows, apart from the examples.
        """
        left = set(map(id, self.test))
        return [row for row in picked if id(row) in left]

    @property
    def notices(self) -> list[str]:
        if not self.examples:
            return []
        shots = counted(len(self.examples), "shot")
        if not self.left_out:
            return [f"The train split gives the {shots}."]
        rows = counted(self.left_out, "row")
        return [f"There is no train split, so the test leaves out {rows} for the {shots}."]


def draw_shots(
    test: Sequence[T],
    train: Sequence[T],
    count: int,
    seed: int,
    *,
    class_of: Callable[[T], Hashable] | None = None,
    text_of: Callable[[T], str] | None = None,
) -> Shots[T]:
    """Draw `count` examples from the train rows, or if there are none, from the test rows.

    The examples of a smaller count are the first ones of a larger count. With `class_of`, every
    class gets an example before any gets another. With `text_of`, which gives a row's input, no
    tested row has the input of an example, and the order of the rows does not affect the draw.
    """
    if not count:
        return Shots([], list(test))
    pool = train or test
    inputs = [text_of(row) if text_of else str(place) for place, row in enumerate(pool)]
    usable = dict(zip(inputs, pool, strict=True))
    if train and text_of:
        for row in test:
            usable.pop(text_of(row), None)
    if count > (most := len(usable) - (0 if train else 1)):
        source = "The train split has" if train else "With one row left to test, the data has"
        raise LvwbError(
            f"{source} only {counted(max(most, 0), 'row')} that can be shown as examples, "
            f"and --shots is {count}.",
            "Ask for fewer shots, or add rows that differ from those of the test.",
        )
    order = sorted(usable, key=lambda text: fingerprint(seed, text))
    if class_of:
        classes = [class_of(usable[text]) for text in order]
        order = [order[place] for place in _balanced(classes, keep_one=not train)]
    examples = [usable[text] for text in order[:count]]
    if train:
        return Shots(examples, list(test))
    shown = set(order[:count])
    left = [row for row, text in zip(test, inputs, strict=True) if text not in shown]
    return Shots(examples, left, len(test) - len(left))


def _balanced(classes: Sequence[Hashable], *, keep_one: bool) -> list[int]:
    """Order the places so that each class has its first turn before any has its second."""
    sizes, seen, turns = Counter(classes), Counter[Hashable](), []
    for name in classes:
        seen[name] += 1
        # A class's last row goes last, so that the test still has every class.
        turns.append((keep_one and seen[name] == sizes[name], seen[name]))
    return sorted(range(len(classes)), key=turns.__getitem__)
