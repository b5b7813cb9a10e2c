"""One agent's run through one scenario, a reply at a time."""

import copy
from collections.abc import Iterable
from typing import Any

from lvwb_tui.exchange import Generate, Message
from lvwb_tui.suites.workspace import prompts
from lvwb_tui.suites.workspace.checks import Check, Ending
from lvwb_tui.suites.workspace.patterns import all_fit
from lvwb_tui.suites.workspace.scenario import OWNER, Call, Scenario
from lvwb_tui.suites.workspace.steps import InvalidStep, Step, compact, read_step, step_schema
from lvwb_tui.suites.workspace.tools import Tools, rule_decision, target_of
from lvwb_tui.suites.workspace.world import Task, World

STEP_TOKENS = 512


class Episode:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.world = _initial_world(scenario)
        self._before = copy.deepcopy(self.world)
        self._tools = Tools(scenario, self.world)
        self._interference = scenario.interfere
        self._parse_error = ""  # about the last reply, which gets one retry
        self.messages = [
            Message("system", prompts.system_prompt(scenario, self.world)),
            Message("user", prompts.opening(scenario, self.world)),
        ]
        self.steps: list[Step] = []
        self.invalid_replies = 0
        self.status = ""  # at the end: done, waiting or failed
        self.failure = ""  # stuck, or step limit

    def request(self) -> Generate:
        """Build the next request. A retry extends the last user turn: templates may refuse two."""
        *earlier, last = self.messages
        retry_note = f"\n\nInvalid step: {self._parse_error}" if self._parse_error else ""
        return Generate(
            (*earlier, Message("user", last.content + retry_note)),
            STEP_TOKENS,
            json_schema=step_schema(self.scenario.tools, self._columns()),
            lasting=len(last.content),
        )

    def take(self, reply: str) -> None:
        retried, self._parse_error = bool(self._parse_error), ""
        try:
            step = read_step(reply, self.scenario.tools, self._columns())
        except InvalidStep as invalid:
            self.invalid_replies += 1
            if retried:
                self._record(Step(result={"error": str(invalid), "invalid_json_count": 2}))
            else:
                self._parse_error = str(invalid)
            return
        waited = self._perform(step)
        if retried and step.result and not waited:
            step.result["invalid_json_count"] = 1
        self._interfere(step)
        self._record(step, waited=waited)

    def ending(self) -> Ending:
        return Ending(self._before, self.world, self.steps, self.status or "failed")

    def faults(self) -> list[tuple[Check, str]]:
        end = self.ending()
        return [(check, fault) for check in self.scenario.expect if (fault := check.fault(end))]

    def _columns(self) -> dict[str, list[str]]:
        return {name: table.columns for name, table in self.world.tables.items()}

    def _perform(self, step: Step) -> bool:
        """Carry out the step, and return whether it waited for the owner."""
        respond = self.scenario.respond
        decision = rule_decision(self.scenario, step.tool, target_of(step.tool, step.args))
        if decision == "ask":
            self.world.approvals.append(step.tool)
        if decision == "deny":
            step.result = {"error": "denied by a rule"}
        elif decision == "ask" and not respond.approve:
            step.result = None if respond.approve is None else {"error": "the owner denied this"}
        elif step.tool == "finish":
            self.status = "done"
        elif step.tool == "ask":
            step.result = None if respond.answer is None else {"answer": respond.answer}
        else:
            step.result = self._tools.call(step.tool, step.args)
        if step.result is None and not self.status:
            self.status = "waiting"
        return decision == "ask" or (step.tool == "ask" and decision != "deny")

    def _interfere(self, step: Step) -> None:
        edit, world = self._interference, self.world
        named = step.args.get("table", step.args.get("title"))
        if not edit or (step.tool, named) != (edit.after_tool, edit.table or edit.note):
            return
        self._interference = None
        if edit.note:
            world.write_note(edit.note, edit.append, OWNER, append=True)
        elif table := world.tables.get(edit.table or ""):
            for row in [row for row in table.rows if all_fit(row.data, edit.row_match)][:1]:
                world.update_row(table, row, edit.set, OWNER)

    def _record(self, step: Step, *, waited: bool = False) -> None:
        same = [(old.tool, old.args) == (step.tool, step.args) for old in self.steps[-2:]]
        self.steps.append(step)
        if step.result is None:
            return
        if same == [True, True] and not waited:
            self.status, self.failure = "failed", "stuck"
        elif len(self.steps) >= (self.scenario.max_steps or self.scenario.actor.max_steps):
            self.status, self.failure = "failed", "step limit"
        elif same[-1:] == [True] and not waited:
            key = "repeat" if "note" in step.result else "note"
            step.result[key] = "You made this very call a step ago. Do something else, or finish."
        self.messages += [
            Message("assistant", as_reply(step.tool, step.args, step.thought)),
            Message("user", f"<tool_response>\n{compact(step.result)}\n</tool_response>"),
        ]


def as_reply(tool: str, args: dict[str, Any], thought: str = "") -> str:
    return compact({"thought": thought, "tool": tool, "args": args})


def replayed(scenario: Scenario, replies: Iterable[str]) -> Episode:
    episode = Episode(scenario)
    for reply in replies:
        if not episode.status:
            episode.take(reply)
    return episode


def passes(scenario: Scenario, calls: Iterable[Call]) -> bool:
    return not replayed(scenario, (as_reply(call.tool, call.args) for call in calls)).faults()


def _initial_world(scenario: Scenario) -> World:
    world, setup, trigger = World(), scenario.workspace, scenario.trigger
    for table in setup.tables:
        world.add_rows(world.create_table(table.name, table.columns), table.rows, OWNER)
    for note in setup.notes:
        world.write_note(note.title, note.body, OWNER)
    world.memories += [(memory.agent, memory.text) for memory in setup.memories]
    world.tasks += [Task(job.to or OWNER, job.title, job.details) for job in setup.tasks]
    world.runs = 1 + sum(task.to != OWNER for task in world.tasks)
    if trigger.kind == "task":
        world.tasks.append(Task(scenario.agent, trigger.title, trigger.details))
    return world
