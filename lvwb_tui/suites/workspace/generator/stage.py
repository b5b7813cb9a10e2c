"""The scenario builder. Each plot is a function that fills in a `Stage`, which has one table."""

from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec

from lvwb_tui.suites.draw import Draw
from lvwb_tui.suites.workspace.scenario import Scenario


class Theme(NamedTuple):
    place: str
    table: str
    key: str  # the column that names a row
    amount: str  # the column with a number
    states: tuple[str, str, str]  # in the order that a row goes through them
    names: str  # none is part of another


_THEMES = (
    Theme(
        "a bicycle workshop",
        "repairs",
        "part",
        "minutes",
        ("waiting", "started", "collected"),
        "front brake,rear wheel,chain guard,saddle post,bottom bracket,gear cable,left pedal,"
        "head lamp,luggage rack",
    ),
    Theme(
        "a plant nursery",
        "seedlings",
        "plant",
        "trays",
        ("sown", "potted", "sold"),
        "sweet pea,foxglove,red chard,lemon thyme,marigold,snapdragon,runner bean,borage,verbena",
    ),
    Theme(
        "a theatre's prop store",
        "props",
        "prop",
        "copies",
        ("wanted", "borrowed", "returned"),
        "brass lantern,paper crown,wooden sword,tin kettle,velvet cloak,sea chest,hand mirror,"
        "quill pen,pocket watch",
    ),
    Theme(
        "a print shop",
        "jobs",
        "job",
        "sheets",
        ("queued", "printing", "delivered"),
        "wedding cards,cafe menus,parish newsletter,race numbers,jam labels,concert posters,"
        "trail maps,raffle tickets,wall calendars",
    ),
    Theme(
        "a school laboratory",
        "supplies",
        "supply",
        "boxes",
        ("requested", "ordered", "shelved"),
        "filter paper,glass slides,copper wire,safety goggles,litmus strips,bar magnets,"
        "rubber tubing,petri dishes,lens cloths",
    ),
)
_AGENTS = ("Helper", "Steward", "Assistant", "Secretary", "Deputy")
_SPARE_TOOLS = ("search", "note_read", "remember", "follow_up", "task_add", "table_read")
ONLY = "[Give that number and no other|I want just the number]."
Plot = Callable[["Stage"], None]


class Stage:
    def __init__(self, draw: Draw) -> None:
        self.draw = draw
        self.theme = theme = draw.pick(_THEMES)
        self.table, self.key, self.amount = theme.table, theme.key, theme.amount
        self.first, self.second, self.last = theme.states
        self.agent = draw.pick(_AGENTS)
        names, size = draw.shuffled(theme.names.split(",")), draw.between(4, 6)
        amounts = draw.sample(range(11, 90), len(names))
        states = [self.first, self.first, *(draw.pick(theme.states[1:]) for _ in range(size - 2))]
        states = draw.shuffled(states) + [self.first] * (len(names) - size)
        rows: list[dict[str, Any]] = [
            {theme.key: name, theme.amount: amount, "status": state}
            for name, amount, state in zip(names, amounts, states, strict=True)
        ]
        self.rows, self.spare = rows[:size], rows[size:]  # two of the rows are in the first state
        self.fields: dict[str, Any] = {"reference": [], "expect": []}
        self.setup: dict[str, Any] = {"agents": []}
        self._tools = {"finish", draw.pick(_SPARE_TOOLS)}

    def first_state_rows(self) -> list[dict[str, Any]]:
        return [row for row in self.rows if row["status"] == self.first]

    def tell(self, about: str, request: str, kind: str = "message") -> None:
        """Set the description and the trigger. `request` may hold `[one|another]` wordings."""
        text = self.draw.phrase(request)
        keys = {"message": "text", "schedule": "prompt", "follow_up": "note", "task": "details"}
        title = {"title": f"Work on {self.table}"} if kind == "task" else {}
        self.fields |= {"about": about, "trigger": {"kind": kind, keys[kind]: text, **title}}

    def offer(self, *tools: str) -> None:
        self._tools.update(tools)

    def do(self, tool: str, **args: Any) -> None:
        self.offer(tool)
        self.fields["reference"].append({"tool": tool, "args": args})

    def read(self, query: str | None = None) -> None:
        self.do("table_read", table=self.table, query=query, limit=None)

    def update(self, row: dict[str, Any], **values: Any) -> None:
        self.do("table_update", table=self.table, row=self.rows.index(row) + 1, values=values)

    def expect(self, kind: str, **fields: Any) -> None:
        self.fields["expect"].append({"type": kind, **fields})

    def expect_row(self, row: dict[str, Any], **changes: Any) -> None:
        self.expect("row", table=self.table, where={self.key: row[self.key]}, has=row | changes)

    def expect_rows_kept(self, *but: dict[str, Any]) -> None:
        for row in self.rows:
            if row not in but:
                self.expect_row(row)

    def answer(self, row: dict[str, Any], column: str, among: list[dict[str, Any]]) -> None:
        """Finish with this row's value, and fail any summary that gives another row's."""
        self.do("finish", summary=f"It is {row[column]}.")
        self.expect("finish_contains", any=[str(row[column])])
        for other in among:
            if other is not row:
                rival = {"summary": {"contains": str(other[column])}}
                self.expect("not_called", tool="finish", args=rival)

    def scenario(self, name: str, category: str) -> Scenario:
        steps = self.fields["reference"]
        if not steps or steps[-1]["tool"] != "finish":
            self.do("finish", summary="Done.")
        self.expect("finished")
        role = f"You keep the records of {self.theme.place}."
        actor = {"name": self.agent, "role": role, "tools": sorted(self._tools)}
        table = {"name": self.table, "columns": list(self.rows[0]), "rows": self.rows}
        setup = self.setup | {"agents": [actor, *self.setup["agents"]], "tables": [table]}
        known = {"id": name, "category": category, "agent": self.agent, "workspace": setup}
        return msgspec.convert(self.fields | known | {"max_steps": len(steps) + 3}, Scenario)
