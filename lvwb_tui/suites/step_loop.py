"""The loop in which an agent calls one tool at a time, until it finishes or is stopped."""

import json
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator, Sequence

from msgspec.structs import replace

from lvwb_tui.exchange import Failed, Generate, Generated, Message, Reply, Request
from lvwb_tui.suites.steps import (
    Forms,
    InvalidStep,
    Step,
    as_reply,
    compact,
    read_step,
    step_schema,
)

Played = tuple[list[Generated], Failed | None]


class StepLoop(ABC):
    """One episode. A suite supplies the first request, the tools and what they do."""

    def __init__(self, first: Generate, max_steps: int) -> None:
        self._first, self._max_steps = first, max_steps
        self._parse_error = ""  # about the last reply, which gets one retry
        self.messages = list(first.messages)
        self.steps: list[Step] = []
        self.invalid_replies = 0
        self.status = ""  # at the end: done, waiting or failed
        self.failure = ""  # stuck, or step limit

    @abstractmethod
    def forms(self) -> Forms:
        """Return the tools that the next step may call."""

    @abstractmethod
    def perform(self, step: Step) -> bool:
        """Set the step's result, or else `status`. Return whether it waited for a person."""

    def request(self) -> Generate:
        """Build the next request. A retry extends the last user turn: templates may refuse two."""
        *earlier, last = self.messages
        retry_note = f"\n\nInvalid step: {self._parse_error}" if self._parse_error else ""
        return replace(
            self._first,
            messages=(*earlier, replace(last, content=last.content + retry_note)),
            json_schema=step_schema(self.forms()),
            lasting=len(last.content),
        )

    def take(self, reply: str) -> None:
        retried, self._parse_error = bool(self._parse_error), ""
        try:
            step = read_step(reply, self.forms())
        except InvalidStep as invalid:
            self.invalid_replies += 1
            if retried:
                self._record(Step(result={"error": str(invalid), "invalid_json_count": 2}))
            else:
                self._parse_error = str(invalid)
            return
        waited = self.perform(step)
        if retried and step.result and not waited:
            step.result["invalid_json_count"] = 1
        self._record(step, waited=waited)

    def play(self) -> Generator[Sequence[Request], Sequence[Reply], Played]:
        """Ask for steps until the episode ends. Return the replies, and any request's failure."""
        replies: list[Generated] = []
        while not self.status:
            (reply,) = yield [self.request()]
            if isinstance(reply, Failed):
                return replies, reply
            assert isinstance(reply, Generated)
            replies.append(reply)
            self.take(reply.text)
        return replies, None

    def replay(self, replies: Iterable[str]) -> None:
        for reply in replies:
            if not self.status:
                self.take(reply)

    def step_sections(self) -> Iterator[tuple[str, str]]:
        """Yield the sections that the inspector draws as a timeline."""
        for number, step in enumerate(self.steps, 1):
            lines = [step.thought]
            if step.tool:
                lines.append(f"→ {json.dumps(step.args, ensure_ascii=False)}")
            if step.result:
                lines.append(f"← {json.dumps(step.result, ensure_ascii=False)}")
            yield f"Step {number}: {step.tool or 'no valid reply'}", "\n".join(filter(None, lines))

    def _record(self, step: Step, *, waited: bool = False) -> None:
        same = [(old.tool, old.args) == (step.tool, step.args) for old in self.steps[-2:]]
        self.steps.append(step)
        if step.result is None:
            return
        if same == [True, True] and not waited:
            self.status, self.failure = "failed", "stuck"
        elif len(self.steps) >= self._max_steps:
            self.status, self.failure = "failed", "step limit"
        elif same[-1:] == [True] and not waited:
            key = "repeat" if "note" in step.result else "note"
            step.result[key] = "You made this very call a step ago. Do something else, or finish."
        self.messages += [
            Message("assistant", as_reply(step.tool, step.args, step.thought)),
            Message("user", f"<tool_response>\n{compact(step.result)}\n</tool_response>"),
        ]
