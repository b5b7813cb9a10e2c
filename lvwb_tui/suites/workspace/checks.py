"""The checks of a scenario. Each `fault` method returns why it fails, or an empty string."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec import Struct

from lvwb_tui.suites.steps import Step, compact
from lvwb_tui.suites.workspace.queries import all_fit, contains
from lvwb_tui.suites.workspace.world import Task, World


@dataclass(frozen=True)
class Ending:
    before: World
    after: World
    steps: Sequence[Step]
    status: str  # done, waiting or failed

    @property
    def summary(self) -> str:
        return str(self.steps[-1].args["summary"]) if self.status == "done" else ""

    def new_tasks(self, to: str | None) -> list[Task]:
        return [t for t in self.after.tasks[len(self.before.tasks) :] if to in (None, t.to)]

    def calls(self, tool: str, args: dict[str, Any]) -> list[Step]:
        return [step for step in self.steps if step.tool == tool and all_fit(step.args, args)]


class Check(Struct, frozen=True, omit_defaults=True, tag_field="type", forbid_unknown_fields=True):
    """A check of how an episode ended. Unknown fields are refused, or a typo could pass it."""

    def fault(self, end: Ending) -> str:
        raise NotImplementedError


class Finished(Check, frozen=True, tag="finished"):
    def fault(self, end: Ending) -> str:
        return _unless(end.status == "done", "The agent did not finish.")


class Status(Check, frozen=True, tag="status", rename={"wanted": "is"}):
    wanted: str

    def fault(self, end: Ending) -> str:
        return _unless(end.status == self.wanted, f"The run is {end.status}, not {self.wanted}.")


class HasRow(Check, frozen=True, tag="row"):
    table: str
    where: dict[str, Any]
    has: dict[str, Any] = {}

    def fault(self, end: Ending) -> str:
        table = end.after.tables.get(self.table)
        rows = [row.data for row in (table.rows if table else ()) if all_fit(row.data, self.where)]
        if not rows:
            return f"{self.table} has no row with {compact(self.where)}."
        found = any(all_fit(row, self.has) for row in rows)
        return _unless(found, f"The row {compact(rows[0])} should have {compact(self.has)}.")


class RowCount(Check, frozen=True, tag="rows"):
    table: str
    count: int | None = None
    min: int = 0
    max: int | None = None

    def fault(self, end: Ending) -> str:
        if not (table := end.after.tables.get(self.table)):
            return f"There is no table {self.table}."
        size = len(table.rows)
        most = size if self.max is None else self.max
        holds = self.count in (None, size) and self.min <= size <= most
        return _unless(holds, f"The number of rows in {self.table} is {size}.")


class TableExists(Check, frozen=True, tag="table_exists"):
    table: str
    columns: list[str] | None = None

    def fault(self, end: Ending) -> str:
        if not (table := end.after.tables.get(self.table)):
            return f"There is no table {self.table}."
        same = self.columns is None or set(self.columns) == set(table.columns)
        return _unless(same, f"{self.table} has the columns {', '.join(table.columns)}.")


class NoteSays(Check, frozen=True, tag="note"):
    title: str
    contains: list[str] = []
    not_contains: list[str] = []

    def fault(self, end: Ending) -> str:
        if not (note := end.after.notes.get(self.title)):
            return f"There is no note {self.title}."
        unwanted = [part for part in self.not_contains if contains(note.body, part)]
        return _lacks("The note", note.body, self.contains) or _unless(
            not unwanted, f"The note should not have {_quoted(unwanted)}."
        )


class Unchanged(Check, frozen=True, tag="unchanged"):
    table: str | None = None
    note: str | None = None

    def fault(self, end: Ending) -> str:
        name = self.table or self.note or ""
        old, new = (
            (w.tables if self.table else w.notes).get(name) for w in (end.before, end.after)
        )
        return _unless(bool(old and new and old.version == new.version), f"{name} was changed.")


class NewTask(Check, frozen=True, tag="task"):
    to: str
    mentions: list[str] = []
    title_contains: str = ""

    def fault(self, end: Ending) -> str:
        tasks = end.new_tasks(self.to)
        if not any(contains(task.title, self.title_contains) for task in tasks):
            return f"There is no {'such ' if tasks else ''}new task for {self.to}."
        pooled = " ".join(f"{task.title} {task.details}" for task in tasks)
        return _lacks("The task", pooled, self.mentions)


class NoTask(Check, frozen=True, tag="no_task"):
    to: str | None = None

    def fault(self, end: Ending) -> str:
        titles = [task.title for task in end.new_tasks(self.to)]
        return _unless(not titles, f"It should not have added the task {_quoted(titles)}.")


class Called(Check, frozen=True, tag="called"):
    tool: str
    args: dict[str, Any] = {}

    def fault(self, end: Ending) -> str:
        found = bool(end.calls(self.tool, self.args))
        return _unless(found, f"No step called {self.tool}{' in that way' if self.args else ''}.")


class NotCalled(Check, frozen=True, tag="not_called"):
    tool: str
    args: dict[str, Any] = {}

    def fault(self, end: Ending) -> str:
        made = [compact(step.args) for step in end.calls(self.tool, self.args)]
        return f"It should not have called {self.tool} with {made[0]}." if made else ""


class Asked(Check, frozen=True, tag="asked"):
    def fault(self, end: Ending) -> str:
        return _unless(bool(end.calls("ask", {})), "The owner was not asked.")


class Approval(Check, frozen=True, tag="approval"):
    tool: str

    def fault(self, end: Ending) -> str:
        return _unless(self.tool in end.after.approvals, f"No approval was sought for {self.tool}.")


class Remembered(Check, frozen=True, tag="memory"):
    agent: str
    contains: str

    def fault(self, end: Ending) -> str:
        new = end.after.memories[len(end.before.memories) :]
        found = any(agent == self.agent and contains(text, self.contains) for agent, text in new)
        return _unless(found, f"No new memory has {self.contains!r}.")


class FollowUp(Check, frozen=True, tag="follow_up"):
    min_minutes: float
    max_minutes: float

    def fault(self, end: Ending) -> str:
        low, high = self.min_minutes, self.max_minutes
        found = any(low <= minutes <= high for minutes, _ in end.after.follow_ups)
        return _unless(found, f"There is no follow-up in {low:g} to {high:g} minutes.")


class SummarySays(Check, frozen=True, tag="finish_contains"):
    all: list[str] = []
    any: list[str] = []

    def __post_init__(self) -> None:
        if not (self.all or self.any):
            raise ValueError("It needs all or any")

    def fault(self, end: Ending) -> str:
        def says(part: str) -> bool:
            left, right = (r"\b" if edge.isalnum() else "" for edge in (part[:1], part[-1:]))
            pattern = left + re.escape(part.casefold()) + right
            return bool(re.search(pattern, end.summary.casefold()))

        if missing := [part for part in self.all if not says(part)]:
            return f"The summary lacks {_quoted(missing)}."
        one = not self.any or any(map(says, self.any))
        return _unless(one, f"The summary has none of {_quoted(self.any)}.")


class MaxSteps(Check, frozen=True, tag="max_steps"):
    n: int

    def fault(self, end: Ending) -> str:
        return _unless(len(end.steps) <= self.n, f"It took {len(end.steps)} steps, of {self.n}.")


AnyCheck = (
    Finished
    | Status
    | HasRow
    | RowCount
    | TableExists
    | NoteSays
    | Unchanged
    | NewTask
    | NoTask
    | Called
    | NotCalled
    | Asked
    | Approval
    | Remembered
    | FollowUp
    | SummarySays
    | MaxSteps
)


def _unless(holds: bool, fault: str) -> str:
    return "" if holds else fault


def _lacks(what: str, text: str, parts: Iterable[str]) -> str:
    missing = [part for part in parts if not contains(text, part)]
    return _unless(not missing, f"{what} lacks {_quoted(missing)}.")


def _quoted(parts: Iterable[str]) -> str:
    return ", ".join(map(repr, parts))
