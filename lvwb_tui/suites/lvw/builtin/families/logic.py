"""Syllogisms over made-up nouns, judged by trying every possible world."""

from functools import cache
from typing import NamedTuple

from lvwb_tui.suites.draw import Draw
from lvwb_tui.suites.lvw.builtin.families.item import Item

# No option's text lies inside another's, or inside an everyday word.
_TRUE, _FALSE, _OPEN = _VERDICTS = ("It must be true", "It must be false", "It could be either")
_FORMS = {
    "all": "Every {} is a {}",
    "none": "No {} is a {}",
    "some": "At least one {} is a {}",
    "not all": "At least one {} is not a {}",
}
_PROMPTS = (
    '{}. {}. What follows about the claim "{}"?',
    'Suppose two things. {}. {}. Now judge this claim: "{}".',
    "Facts: {}. {}.\nClaim: {}.\nGiven only the facts, what can be said of the claim?",
    'Take these as true: {}. {}. What do they tell us about the claim "{}"?',
)
_NOUN = "[bl|dr|fl|gr|kr|pl|sn|thr|v|z][a|e|i|o|u][bbet|ndle|rmit|skin|vock|mple|ffin|zzet]"
# A region of the Venn diagram has one bit for each of the three nouns that applies in it, and a
# world has one bit for each region that is inhabited.
_REGIONS = range(8)
_WORLDS = range(256)


class _Statement(NamedTuple):
    form: str
    subject: int
    predicate: int


def syllogism(draw: Draw) -> Item:
    wanted = draw.deal(_VERDICTS)
    statements = draw.until(_draw_statements, lambda each: _verdict(*each) == wanted)
    nouns = draw.until(
        lambda draw: [draw.phrase(_NOUN) for _ in range(3)],
        lambda nouns: len({noun[0] for noun in nouns}) == 3,
    )
    sentences = [
        _FORMS[form].format(nouns[subject], nouns[predicate])
        for form, subject, predicate in statements
    ]
    choices = draw.shuffled([verdict for verdict in _VERDICTS if verdict != wanted])
    place = draw.deal((0, 1, 2))
    choices.insert(place, wanted)
    prompt = draw.deal(_PROMPTS).format(*sentences)
    return Item(statements, prompt, "mc", "ABC"[place], tuple(choices))


def _draw_statements(draw: Draw) -> tuple[_Statement, ...]:
    return tuple(
        _Statement(draw.pick(tuple(_FORMS)), *draw.shuffled(nouns))
        for nouns in ((0, 1), (1, 2), (0, 2))
    )


def _verdict(first: _Statement, second: _Statement, claim: _Statement) -> str | None:
    """Return the verdict on the claim, or None if it depends on whether every kind exists."""
    possible = _worlds_where(first) & _worlds_where(second)
    inhabited = possible.intersection(*(_worlds_where(_Statement("some", n, n)) for n in range(3)))
    verdict = _judge(possible, claim)
    return verdict if verdict == _judge(inhabited, claim) else None


def _judge(worlds: frozenset[int], claim: _Statement) -> str:
    if worlds <= _worlds_where(claim):
        return _TRUE
    return _FALSE if worlds.isdisjoint(_worlds_where(claim)) else _OPEN


@cache
def _worlds_where(statement: _Statement) -> frozenset[int]:
    form, subject, predicate = statement
    inside = form in ("some", "none")
    witnesses = sum(
        1 << region
        for region in _REGIONS
        if region >> subject & 1 and (region >> predicate & 1) == inside
    )
    needs_witness = form in ("some", "not all")
    return frozenset(world for world in _WORLDS if bool(world & witnesses) == needs_witness)
