"""Makes the cards of set-up's three questions from the suite registry."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath

from lvwb_tui.formatting import counted
from lvwb_tui.plan import DEFAULTS, Plan
from lvwb_tui.run.preview import Preview
from lvwb_tui.suites.registry import SUITES, find_suite
from lvwb_tui.tui.setup.cards import Card
from lvwb_tui.tui.setup.preview import about_time, sentence, total_seconds
from lvwb_tui.tui.setup.settings import has_other_data

QUESTIONS = {"suite": "What to measure", "profile": "For how long", "data": "On which data"}
DRIFT, OWN_DATA = "drift", "own"  # the keys of cards that stand for no value of the plan
_SMALL_DATA = 200  # questions
_DATA_TITLES = {"": "The usual", "builtin": "Built-in", "official": "Official"}


def suite_cards() -> list[Card]:
    """Return the default suite, those that read the user's tables, drift, and then the rest."""
    suites = sorted(
        SUITES.values(),
        key=lambda s: (s.name != DEFAULTS.suite, not s.needs_data, "columns" not in s.takes),
    )
    cards = [Card(s.name, s.title or s.name, s.purpose or sentence(s.description)) for s in suites]
    drift = Card(DRIFT, "Quant drift", "How far does each quant stray from the original?")
    return [*cards[:3], drift, *cards[3:]]


def profile_cards(plan: Plan, counted_so_far: Mapping[str, Sequence[Preview]]) -> list[Card]:
    """Return a card for each profile, with its questions and its time once those are known."""
    cards = []
    for name, about in find_suite(plan.suite).profiles.items():
        figures: tuple[str, ...] = ()
        if previews := counted_so_far.get(name):
            figures = (counted(sum(previews[0].questions.values()), "question"),)
            if (seconds := total_seconds(previews)) is not None:
                figures += (about_time(seconds),)
        cards.append(Card(name, name.capitalize(), sentence(about), figures))
    return cards


def whole_profile(plan: Plan, counts: Mapping[str, Sequence[Preview]]) -> str | None:
    """Return the shortest profile that asks all of small data, if the chosen one asks less."""
    asked = {name: sum(counts[name][0].questions.values()) for name in counts}
    whole = max(asked.values())
    if whole > _SMALL_DATA or asked[plan.profile] == whole:
        return None
    return next(name for name in find_suite(plan.suite).profiles if asked.get(name) == whole)


def data_cards(plan: Plan) -> tuple[list[Card], str]:
    """Return a card for each of the suite's own sources and one for the user's, and the chosen."""
    suite = find_suite(plan.suite)
    named = {} if suite.needs_data else suite.data
    cards = [Card(name, _DATA_TITLES.get(name, name), sentence(named[name])) for name in named]
    if has_other_data(plan):
        own = Card(OWN_DATA, PurePath(plan.data).name or plan.data, "Press w to change it.")
        return [*cards, own], OWN_DATA
    name = plan.data.partition("@")[0]
    chosen = OWN_DATA if suite.needs_data else name if name in named else ""
    if suite.own_data:
        cards.append(Card(OWN_DATA, "Your own…", suite.own_data))
    return cards, chosen
