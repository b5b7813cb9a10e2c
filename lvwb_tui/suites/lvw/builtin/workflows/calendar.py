"""The calendar workflow: two meetings on one day, which may clash."""

from typing import Any, NamedTuple

from lvwb_tui.suites.draw import Draw, deck
from lvwb_tui.suites.lvw.builtin.cases import SHARP, Case, choice, noul, score

_RESOLUTIONS = {
    "keep_both": "no overlap",
    "move_first": "overlap, and the first should move",
    "move_second": "overlap, and the second should move",
    "decline_second": "overlap, and neither can move",
}
_LEVELS = (
    "No overlap",
    "Overlap, more than 24 hours away",
    "Overlap, more than 2 and up to 24 hours away",
    "Overlap, at most 2 hours away",
)
_MIX = deck({"keep_both": 2, "move_first": 1, "move_second": 1, "decline_second": 1})
_HOURS_AWAY = ((1, 2), (3, 24), (25, 120))
_PRIORITIES = ("low", "normal", "high")
_LENGTHS = (15, 30, 30, 45, 60, 60, 90, 120)
_TITLES = (
    "Audit prep",
    "Board update",
    "Budget review",
    "Client call",
    "Code walkthrough",
    "Contract signing",
    "Design critique",
    "Dentist",
    "Fire drill",
    "Hiring panel",
    "Incident review",
    "Interview",
    "Launch planning",
    "Legal briefing",
    "Mentoring",
    "One-to-one",
    "Press interview",
    "Product demo",
    "Reading group",
    "Retrospective",
    "Roadmap talk",
    "Safety training",
    "Sales pitch",
    "Site tour",
    "Sprint planning",
    "Supplier visit",
    "Team sync",
    "Town hall",
    "User study",
    "Workshop",
)
_TIMINGS = (
    "{start} to {end}",
    "{start}-{end}",
    "{start} until {end}",
    "{start} for {minutes} min",
    "{minutes} min from {start}",
)


class _Meeting(NamedTuple):
    start: int  # minutes after midnight
    minutes: int
    priority: int
    movable: bool

    @property
    def end(self) -> int:
        return self.start + self.minutes


def make_case(draw: Draw) -> Case:
    wanted = draw.deal(_MIX)
    first, second = draw.until(_draw_meetings, lambda pair: _resolution(*pair) == wanted)
    clash = _overlap(first, second)
    hours = draw.between(*(draw.deal(_HOURS_AWAY) if clash else draw.pick(_HOURS_AWAY)))
    titles = draw.sample(_TITLES, 2)
    twelve_hour = draw.chance(0.35)
    state = {
        "first": _describe(draw, titles[0], first, twelve_hour),
        "second": _describe(draw, titles[1], second, twelve_hour),
        "hours_away": hours,
    }
    options = {key: _RESOLUTIONS[key] for key in draw.shuffled(list(_RESOLUTIONS))}
    questions = {
        "clash": noul(
            "The two meetings overlap.",
            clash,
            true="they share some minutes",
            false="one ends before or just as the other starts",
            certainty=SHARP,
        ),
        "resolution": choice(
            "What should happen? In an overlap, the lowest-priority movable meeting moves.",
            options,
            wanted,
        ),
        "urgency": score(
            "How urgent is this?", _LEVELS, 1 + (hours <= 24) + (hours <= 2) if clash else 0
        ),
    }
    factors = {"first": first._asdict(), "second": second._asdict(), "hours_away": hours}
    return Case(state, questions, factors)


def _draw_meetings(draw: Draw) -> tuple[_Meeting, _Meeting]:
    start = 15 * draw.between(38, 64)
    starts = (start, start + 15 * draw.between(-6, 8))
    # Priorities differ, so the rule needs no tie-break.
    priorities = draw.sample(range(len(_PRIORITIES)), 2)
    movable = (draw.chance(0.55), draw.chance(0.55))
    if not any(movable):
        priorities.sort(reverse=True)  # nobody would decline the more important one
    first, second = (
        _Meeting(starts[index], draw.pick(_LENGTHS), priorities[index], movable[index])
        for index in range(2)
    )
    return first, second


def _overlap(first: _Meeting, second: _Meeting) -> bool:
    return first.start < second.end and second.start < first.end


def _resolution(first: _Meeting, second: _Meeting) -> str:
    if not _overlap(first, second):
        return "keep_both"
    if first.movable and (not second.movable or first.priority < second.priority):
        return "move_first"
    return "move_second" if second.movable else "decline_second"


def _describe(draw: Draw, title: str, meeting: _Meeting, twelve_hour: bool) -> dict[str, Any]:
    time = draw.pick(_TIMINGS).format(
        start=_clock(meeting.start, twelve_hour),
        end=_clock(meeting.end, twelve_hour),
        minutes=meeting.minutes,
    )
    return {
        "title": title,
        "time": time,
        "priority": _PRIORITIES[meeting.priority],
        "movable": meeting.movable,
    }


def _clock(minutes: int, twelve_hour: bool) -> str:
    hour, minute = divmod(minutes, 60)
    if not twelve_hour:
        return f"{hour:02d}:{minute:02d}"
    past = f":{minute:02d}" if minute else ""
    return f"{(hour - 1) % 12 + 1}{past}{'am' if hour < 12 else 'pm'}"
