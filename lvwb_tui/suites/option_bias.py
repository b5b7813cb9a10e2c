"""Warns of a model that picks the same option whatever it is asked."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from lvwb_tui.formatting import counted, one_line
from lvwb_tui.suites.picking import grouped

SAYS_LITTLE = "so the score says little about what it knows."  # ends the gravest warning
_LEAST_PICKS = 10
_LEAST_MISTAKES = 3
_NEARLY_ALWAYS = 0.9
_MOST_PARTS = 3  # to warn of one by one
_MOST_CHARACTERS = 80


@dataclass(frozen=True)
class Pick:
    """The option that a model chose. Options are given by their places among the texts."""

    part: str  # the set, or the question of a set
    texts: Sequence[str]
    chosen: int
    right: Collection[int]


def bias_warnings(picks: Sequence[Pick]) -> Iterator[str]:
    """Yield a warning for the whole track, or else for each part that has a favourite option."""
    if habit := _favourite(picks):
        yield f"The model chose {habit}, {SAYS_LITTLE}"
        return
    parts = grouped(picks, lambda pick: pick.part).items()
    found = [(part, habit) for part, own in parts if (habit := _favourite(own))]
    for part, habit in found[:_MOST_PARTS]:
        yield f"On {one_line(part)}, the model chose {habit}."
    if rest := found[_MOST_PARTS:]:
        yield f"It nearly always chose one option in {counted(len(rest), 'more part')} of the data."


def _favourite(picks: Sequence[Pick]) -> str:
    """Describe the option that is nearly always chosen, by its text or else by its place."""
    if found := _repeated(picks, lambda pick, place: pick.texts[place]):
        text = one_line(found[0])
        name = f'"{text[:_MOST_CHARACTERS]}{"…" if len(text) > _MOST_CHARACTERS else ""}"'
    elif found := _repeated(picks, _place_name):
        name = f"option {found[0]}, whatever its text,"
    else:
        return ""
    return f"{name} in {found[1]:,} of {len(picks):,} answers"


def _place_name(_: Pick, place: int) -> str:
    return ascii_uppercase[place] if place < len(ascii_uppercase) else str(place + 1)


def _repeated(picks: Sequence[Pick], name: Callable[[Pick, int], str]) -> tuple[str, int] | None:
    if len(picks) < _LEAST_PICKS:
        return None
    ((top, count),) = Counter(name(pick, pick.chosen) for pick in picks).most_common(1)
    # A good model also repeats an option that is nearly always right, but not where it is wrong.
    others = [pick for pick in picks if all(name(pick, place) != top for place in pick.right)]
    mistakes = sum(name(pick, pick.chosen) == top for pick in others)
    stubborn = mistakes >= _LEAST_MISTAKES and mistakes > len(others) / 2
    return (top, count) if stubborn and count >= _NEARLY_ALWAYS * len(picks) else None
