"""Works out every label again from nothing but the text that a model is shown."""

import json
import re
from fractions import Fraction

import pytest

from lvwb_tui.suites.lvw.builtin import SPLITS, WORKFLOWS, decide_rows

STEPS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}
SECURITY_CUES = (
    "phishing|fake|stolen|ransom|trojan|stranger|hijack|tricked|malware|leaked|keylogger"
    "|impersonat|virus|intruder|hacked|attack|spyware"
)
CATEGORY_CUES = {
    "hardware": "crack|come off|swollen|grinds|spilled|flickers|goes dark|snapped|bent|clicking"
    "|stuck down|broke|burnt|died|overheat|shattered|seized|worn",
    "software": r"program|editor|installer|\bapp(lication)?\b|processor|macro|extension"
    "|CRM|tool|package",
    "network": r"Wi-Fi|VPN|IP address|DNS|wireless|connection|packet|\bping|internet|latency"
    "|bandwidth|subnet",
    "account": "password|permission|username|sign-in|login|rights|access group",
}
EVENT_CUES = {
    "moving": "out for|transit|loaded|departed|on its way|moving|en route|stops away|on board"
    "|forwarded|travelling|heading",
    "address": "house number|street|postcode|flat number|unknown|incomplete|no such",
    "gone": "lost|no trace|cannot be located|vanished|written off|stolen|disappeared|crushed"
    "|ruined|broken|destroyed|smashed|damaged|in pieces|run over",
    "unwanted": "refused|declined|turned|rejected|would not|never|unclaimed|nobody|not picked",
}


def only_match(cues, text):
    found = [name for name, pattern in cues.items() if re.search(pattern, text, re.I)]
    assert len(found) == 1, (text, found)
    return found[0]


def neighbours(square):
    return {move: (square[0] + dx, square[1] + dy) for move, (dx, dy) in STEPS.items()}


def flood(start, squares):
    seen, edge = {start}, [start]
    while edge:
        fresh = (set(neighbours(edge.pop()).values()) & squares) - seen
        seen |= fresh
        edge += fresh
    return len(seen) - 1


def body_can_be_traced(square, rest, tail):
    if not rest:
        return tail in neighbours(square).values()
    onward = set(neighbours(square).values()) & rest
    return any(body_can_be_traced(step, rest - {step}, tail) for step in onward)


def spot_snake(text, questions):
    grid = re.findall(r"^[HoTF.]+$", text, re.M)
    assert {f"{len(line)} by {len(grid)}" for line in grid} == {re.search(r"\d by \d", text)[0]}
    at = {
        mark: {(x, y) for y, line in enumerate(grid) for x, it in enumerate(line) if it == mark}
        for mark in "HoTF."
    }
    (head,), (tail,), (food,) = at["H"], at["T"], at["F"]
    heading = re.search(r"eading (\w+)", text)[1]
    neck = (head[0] - STEPS[heading][0], head[1] - STEPS[heading][1])
    assert neck in at["o"]
    assert body_can_be_traced(neck, at["o"] - {neck}, tail)
    assert re.findall(r"\d+", text.splitlines()[len(grid) + 1]) == [str(len(at["o"]) + 2)]

    legs = re.findall(r"(\d+) (up|down|left|right)\b", text)
    assert food == tuple(head[i] + sum(int(n) * STEPS[way][i] for n, way in legs) for i in (0, 1))
    free = len(at["."]) + 1
    assert f"Free squares: {free}." in text
    passable = at["."] | {food, tail}
    rooms = {move: flood(to, passable) for move, to in neighbours(head).items() if to in passable}
    listed = re.findall(r"(\w+) (\d+)", text.split("by safe move:")[1])
    assert {move: int(room) for move, room in listed} == rooms
    assert questions["move"]["criteria"] == {move: f"room {n}" for move, n in rooms.items()}
    assert len(rooms) in (2, 3)

    best = [move for move in rooms if rooms[move] == max(rooms.values())]
    (move,) = [heading] if heading in best else best
    floors = [re.match(r"\d*", level)[0] for level in questions["boxed_in_risk"]["criteria"]]
    share = Fraction(100 * rooms[move], free)
    risk = next(level for level, floor in enumerate(floors) if share >= int(floor or 0))
    return {"move": move, "eats_now": food in neighbours(head).values(), "boxed_in_risk": risk}


def it_support(state, questions):
    if re.search(SECURITY_CUES, state["ticket"], re.I):
        category = "security"
    else:
        category = only_match(CATEGORY_CUES, state["ticket"])
    many = int(re.search(r"(\d+) or more users", questions["priority"]["instructions"])[1])
    stuck = not state["has_workaround"]
    points = [state["users_affected"] >= many, state["business_critical"], stuck].count(True)
    return {
        "category": category,
        "priority": 3 if category == "security" else points,
        "needs_onsite": (category == "hardware" and stuck) or not state["remote_access"],
    }


def delivery(state, questions):
    policy = questions["action"]["criteria"]
    valuable = state["value"] >= int(re.search(r"\d+", policy["refund"])[0])
    late = state["days_late"] > int(re.search(r"\d+", policy["wait"])[0])
    status = only_match(EVENT_CUES, state["tracking"][-1])
    fine = status == "moving" and not late
    fits = [fine, not fine and not valuable, not fine and valuable, status == "gone" and valuable]
    return {
        "action": {
            "moving": "contact_customer" if late else "wait",
            "address": "contact_customer",
            "gone": "refund" if valuable else "reship",
            "unwanted": "return_to_sender",
        }[status],
        "notify_customer": not (fine or state["customer_told"]),
        "severity": max(level for level, holds in enumerate(fits) if holds),
    }


def code_review(state, questions):
    small = int(re.search(r"over (\d+) lines", questions["decision"]["instructions"])[1])
    assert f"over {small} lines" in questions["needs_tests"]["criteria"]["true"]
    large = int(re.search(r"\d+", questions["risk"]["criteria"][1])[0])
    code = [file for file in state["files"] if not file.endswith((".md", ".rst"))]
    tested = any(file.startswith("tests/") for file in code)
    assert tested == state["adds_tests"]
    sensitive = any(re.search("auth/|payments/", file) for file in code)
    failing = re.search(r"failing|\bred\b|broken|(?<!none) failed", state["ci"])
    untested = bool(code) and state["lines_changed"] > small and not tested
    rules = [
        (failing, "request_changes"),
        (sensitive, "needs_security_review"),
        (untested, "request_changes"),
        (True, "approve"),
    ]
    big = state["lines_changed"] > large
    fits = [
        not code,
        bool(code) and not sensitive and not big,
        (bool(code) and not sensitive and big) or (sensitive and tested),
        sensitive and not tested,
    ]
    assert fits.count(True) == 1
    decision = next(decision for holds, decision in rules if holds)
    return {"decision": decision, "needs_tests": untested, "risk": fits.index(True)}


def minutes_taken(text):
    times = [
        (int(hour) % 12 + 12 * (half == "pm") if half else int(hour)) * 60 + int(minute or 0)
        for hour, minute, half in re.findall(r"(\d+)(?=[:ap])(?::(\d\d))?([ap]m)?", text)
    ]
    length = re.search(r"(\d+) min", text)
    start, end = (times[0], times[0] + int(length[1])) if length else times
    assert start < end
    return set(range(start, end))


def calendar(state, questions):
    clash = bool(minutes_taken(state["first"]["time"]) & minutes_taken(state["second"]["time"]))
    rank = {
        name: ["low", "normal", "high"].index(state[name]["priority"])
        for name in ("first", "second")
        if state[name]["movable"]
    }
    assert len(set(rank.values())) == len(rank)
    resolution = f"move_{min(rank, key=rank.get)}" if rank else "decline_second"
    soon, near = map(int, re.findall(r"\d+", questions["urgency"]["criteria"][2]))
    urgency = 3 if state["hours_away"] <= soon else 2 if state["hours_away"] <= near else 1
    return {
        "clash": clash,
        "resolution": resolution if clash else "keep_both",
        "urgency": urgency if clash else 0,
    }


SOLVERS = {
    solve.__name__: solve for solve in (spot_snake, it_support, delivery, code_review, calendar)
}


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("workflow", WORKFLOWS)
def test_gold_follows_from_the_visible_text(workflow, split):
    for row in decide_rows(workflow, split):
        solved = SOLVERS[workflow](json.loads(row["state"]), json.loads(row["questions"]))
        labels = {name: gold["label"] for name, gold in json.loads(row["gold"]).items()}
        assert labels == {name: str(value).lower() for name, value in solved.items()}, row["state"]
