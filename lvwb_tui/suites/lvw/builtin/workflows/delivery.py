"""The delivery workflow: what to do about a parcel, given its tracking history."""

from typing import NamedTuple

from lvwb_tui.suites.draw import Draw, deck
from lvwb_tui.suites.lvw.builtin.cases import SOFT, Case, choice, noul, score

_VALUABLE = 400
_GRACE_DAYS = 3
_ACTIONS = {
    "wait": "on its way, at most 3 days late",
    "contact_customer": "address problem, or on its way but over 3 days late",
    "reship": "lost or damaged, value under 400",
    "refund": "lost or damaged, value 400 or more",
    "return_to_sender": "refused or never collected",
}
_LEVELS = (
    "On its way, at most 3 days late",
    "A problem or longer delay, value under 400",
    "A problem or longer delay, value 400 or more",
    "Lost or damaged, value 400 or more",
)
_MIX = deck(
    {
        ("wait", 0): 5,
        ("contact_customer", 1): 1,
        ("contact_customer", 2): 4,
        ("reship", 1): 5,
        ("refund", 3): 5,
        ("return_to_sender", 1): 2,
        ("return_to_sender", 2): 3,
    }
)
_ALREADY_TOLD = deck({True: 3, False: 5})
_GOODS = (
    "armchair",
    "bicycle",
    "bookcase",
    "camera",
    "coffee machine",
    "desk lamp",
    "dinner set",
    "drill",
    "guitar",
    "headphones",
    "mirror",
    "monitor",
    "printer",
    "rug",
    "sewing machine",
    "speakers",
    "suitcase",
    "telescope",
    "tent",
    "watch",
    "winter coat",
)
_FIRST_EVENTS = (
    "Label printed",
    "Order packed",
    "Handed to the carrier",
    "Left the warehouse",
    "Picked up from the seller",
    "Booked for [standard|express] shipping",
)
# Some of these are problems that a later event supersedes.
_MIDDLE_EVENTS = (
    "Reached the [north|south|city|airport] depot",
    "Sorted at the hub",
    "Cleared customs",
    "Weighed and scanned",
    "Held by [snow|fog|a strike]",
    "Missed a scan",
    "Sent to the wrong hub",
)
_LAST_EVENTS = {
    "moving": (
        "Out for delivery",
        "In transit by [road|rail|air]",
        "Loaded on the [morning|afternoon] van",
        "Departed for the local depot",
        "On its way to the customer's town",
        "Found in good shape and moving again",
        "Address confirmed, now en route",
        "Driver is [four|nine|twelve] stops away",
        "On board the overnight [truck|ferry]",
        "Forwarded to the final depot",
        "Delay cleared, travelling again",
        "Heading to the delivery office",
    ),
    "address": (
        "House number missing from the label",
        "Driver could not find the street",
        "Postcode does not match the town",
        "Flat number needed to deliver",
        "Recipient unknown at this address",
        "Address is incomplete",
        "No such building on that road",
        "Two streets share this name; which one?",
        "Recipient has moved, new address unknown",
    ),
    "lost": (
        "Declared lost by the carrier",
        "Depot search ended with no trace",
        "Parcel cannot be located, case closed",
        "Vanished between two hubs",
        "Missing from the [truck|container], written off",
        "Stolen from the van",
        "Carrier admits it has lost the box",
        "Disappeared during sorting, not recovered",
    ),
    "damaged": (
        "Crushed by a forklift",
        "Contents soaked and ruined",
        "Dropped, contents broken",
        "Destroyed in a depot fire",
        "Inspection found the item smashed",
        "Damaged beyond repair on the belt",
        "Box torn open, item in pieces",
        "Run over in the loading bay",
    ),
    "refused": (
        "Refused at the door",
        "Customer declined to accept it",
        "Recipient turned the driver away",
        "Rejected by the customer: no longer wanted",
        "Recipient would not take the parcel",
        "Customer refused to pay the import duty",
    ),
    "uncollected": (
        "Never collected from the pickup point",
        "Locker time ran out, still unclaimed",
        "Nobody came for it before the deadline",
        "Unclaimed at the post office, hold expired",
        "Collection window closed, not picked up",
        "Holding period over, customer never came",
    ),
}
_STATUSES = ("moving", *_LAST_EVENTS)
_VALUE_RANGES = ((25, 199), (100, 399), (380, 420), (400, 900), (400, 2400))


class _Facts(NamedTuple):
    status: str
    value: int
    days_late: int

    @property
    def action(self) -> str:
        if self.status in ("lost", "damaged"):
            return "refund" if self.value >= _VALUABLE else "reship"
        if self.status in ("refused", "uncollected"):
            return "return_to_sender"
        if self.status == "moving" and self.days_late <= _GRACE_DAYS:
            return "wait"
        return "contact_customer"

    @property
    def severity(self) -> int:
        return {"wait": 0, "refund": 3}.get(self.action, 1 + (self.value >= _VALUABLE))


def make_case(draw: Draw) -> Case:
    wanted = draw.deal(_MIX)
    facts = draw.until(_draw_facts, lambda facts: (facts.action, facts.severity) == wanted)
    told = draw.deal(_ALREADY_TOLD)
    middle = [draw.say(_MIDDLE_EVENTS)] if draw.chance(0.6) else []
    state = {
        "item": draw.deal(_GOODS),
        "value": facts.value,
        "days_late": facts.days_late,
        "tracking": [draw.say(_FIRST_EVENTS), *middle, draw.say(_LAST_EVENTS[facts.status])],
        "customer_told": told,
    }
    options = {key: _ACTIONS[key] for key in draw.shuffled(list(_ACTIONS))}
    questions = {
        "action": choice("Given the last tracking event, what do we do?", options, facts.action),
        "notify_customer": noul(
            "We should notify the customer now. Go by the last tracking event.",
            facts.action != "wait" and not told,
            true="they have not been told, and there is a problem or it is over 3 days late",
            false="they have been told, or it is on its way and at most 3 days late",
            certainty=SOFT,
        ),
        "severity": score(
            "Given the last tracking event, how severe is this? Take the highest level that fits.",
            _LEVELS,
            facts.severity,
        ),
    }
    return Case(state, questions, {**facts._asdict(), "customer_told": told})


def _draw_facts(draw: Draw) -> _Facts:
    days_late = draw.between(0, 4) if draw.chance(0.6) else draw.between(3, 12)
    return _Facts(draw.pick(_STATUSES), draw.between(*draw.pick(_VALUE_RANGES)), days_late)
