"""An opener whose engine spends scripted time, so that a speed test's figures are exact."""

from dataclasses import dataclass, field

from lvwb_tui.engines.base import Finished, Streamed
from lvwb_tui.exchange import Generated
from tests.support.scripted import Script, ScriptedEngine, said

PER_PROMPT_TOKEN, PER_STEP, COLD_START = 0.001, 0.02, 5.0  # seconds


def tokens_in(request):
    """Every short prompt has 50. A longer one has one for every three characters."""
    characters = len(request.messages[0].content)
    return 50 if "these notes" not in request.messages[0].content else 30 + characters // 3


@dataclass
class Paced(Script):
    """`respond` may give a reply, or None for one that fills its budget."""

    now: float = 0.0
    settings: dict = field(default_factory=dict)
    opened: list = field(default_factory=list)

    def clock(self):
        return self.now

    def __call__(self, plan, progress, log):
        record, _ = super().__call__(plan, progress, log)
        self.opened.append(plan)
        return record, PacedEngine(self, "paced")


class PacedEngine(ScriptedEngine):
    """A step reads the new prompts, and writes a token of every reply."""

    def __init__(self, script, identity):
        super().__init__(script, identity)
        self._replies, self._written, self._cold = {}, {}, True

    def settings(self):
        return self._script.settings

    def step(self):
        script, events = self._script, []
        script.now += PER_STEP + (COLD_START if self._cold else 0)
        self._cold = False
        if script.hold_after is not None and len(script.answered) >= script.hold_after:
            script.holding.set()
            self._interrupted.wait(0.01)
            return []
        while self._queue:
            ticket, request = self._queue.pop(0)
            counts = {"prompt_tokens": tokens_in(request), "output_tokens": request.max_tokens}
            reply = script.respond and script.respond(request)
            self._replies[ticket], self._written[ticket] = reply or said(request, "x", **counts), 0
            script.now += PER_PROMPT_TOKEN * tokens_in(request)
            script.answered.append(request)
        for ticket, reply in list(self._replies.items()):
            self._written[ticket] += 1
            if isinstance(reply, Generated):
                events.append(Streamed(ticket, "x", False, self._written[ticket]))
            if self._written[ticket] >= getattr(reply, "output_tokens", 0):
                events.append(Finished(ticket, self._replies.pop(ticket)))
        return events
