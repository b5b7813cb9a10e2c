"""The it_support workflow: triage of a help-desk ticket."""

from typing import NamedTuple

from lvwb_tui.suites.draw import Draw, deck
from lvwb_tui.suites.lvw.builtin.cases import SOFT, Case, choice, noul, score
from lvwb_tui.suites.lvw.builtin.workflows import tickets

_CATEGORIES = {
    "hardware": "a physical device is faulty",
    "software": "a program misbehaves",
    "network": "Wi-Fi, VPN or connection trouble",
    "account": "passwords, sign-in or permissions",
    "security": "attack, malware, theft or leak",
}
_LEVELS = ("None", "One", "Two", "All three, or any security incident")
_MANY_USERS = 10
_PRIORITIES = deck({0: 3, 1: 3, 2: 3, 3: 1})
_GROUP_SIZES = (2, 3, 4, 6, 8, 9, 10, 11, 12, 15, 18, 24, 30, 45, 60, 85, 120)


class _Facts(NamedTuple):
    category: str
    users: int
    critical: bool
    workaround: bool
    remote_access: bool

    @property
    def priority(self) -> int:
        if self.category == "security":
            return 3
        return (self.users >= _MANY_USERS) + self.critical + (not self.workaround)

    @property
    def needs_onsite(self) -> bool:
        return not self.remote_access or (self.category == "hardware" and not self.workaround)


def make_case(draw: Draw) -> Case:
    category = draw.deal(tuple(_CATEGORIES))
    priority = 3 if category == "security" else draw.deal(_PRIORITIES)
    onsite = draw.deal((True, False))
    if category == "hardware" and priority == 3:
        onsite = True  # top priority means that there is no workaround
    facts = draw.until(
        lambda draw: _draw_facts(draw, category),
        lambda facts: (facts.priority, facts.needs_onsite) == (priority, onsite),
    )
    problems = tickets.PERSONAL if facts.users == 1 else tickets.SHARED
    parts = (draw.say(tickets.OPENINGS), draw.say(problems[category]), draw.say(tickets.CLOSINGS))
    state = {
        "from": draw.deal(tickets.ROLES),
        "ticket": " ".join(part for part in parts if part),
        "users_affected": facts.users,
        "business_critical": facts.critical,
        "has_workaround": facts.workaround,
        "remote_access": facts.remote_access,
    }
    options = {key: _CATEGORIES[key] for key in draw.shuffled(list(_CATEGORIES))}
    questions = {
        "category": choice("Which category fits the ticket?", options, category),
        "priority": score(
            "Set the priority by how many of these hold: 10 or more users are affected; "
            "it is business critical; there is no workaround. A security incident is always 3.",
            _LEVELS,
            facts.priority,
        ),
        "needs_onsite": noul(
            "A technician has to visit in person.",
            facts.needs_onsite,
            true="there is no remote access, or it is a hardware fault with no workaround",
            false="neither applies",
            certainty=SOFT,
        ),
    }
    return Case(state, questions, facts._asdict())


def _draw_facts(draw: Draw, category: str) -> _Facts:
    users = 1 if draw.chance(0.45) else draw.pick(_GROUP_SIZES)
    return _Facts(category, users, draw.chance(0.5), draw.chance(0.5), draw.chance(0.75))
