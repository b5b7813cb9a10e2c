"""A case, put to a native decision model."""

import time

from lvwb_tui.engines.inprocess.jobs import Slot, Steps, ms_since, shared_start
from lvwb_tui.engines.inprocess.spans import Span
from lvwb_tui.engines.llama.readout import Readout
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Decide, Decided, LabelDistribution, Request


class NativeJob:
    """A causal model evaluates the prompts' common start once, and continues whole copies of it."""

    may_be_cut = False
    leaves = 0

    def __init__(self, request: Request, readout: Readout) -> None:
        if not (isinstance(request, Decide) and request.native):
            raise LvwbError(
                f"{readout.model} is a decision model, which takes no chat prompt.",
                "Choose a model that writes text.",
            )
        self._readout = readout
        self._questions = [readout.prepare(request.state, ask) for ask in request.questions]
        prompts = [question.tokens for question in self._questions]
        self._shared = [] if readout.one_pass else shared_start(prompts)
        self.opening = self._shared
        self.prompt_length = self.cells = max(map(len, prompts), default=0)

    def run(self, slot: Slot) -> Steps:
        started = time.perf_counter()
        evaluated = len(self._shared)
        if self._shared:
            yield Span(slot.main, self._shared, wants_logits=False)
        readings = []
        for question in self._questions:
            own = question.tokens[len(self._shared) :]
            slot.branch.copy_from(slot.main)
            logits = yield Span(slot.branch, own)
            evaluated += len(own)
            shares = question.probabilities(logits)
            confidence = self._readout.confidence(shares) if question.is_choice else None
            readings.append(LabelDistribution(question.prompt, (), shares, confidence))
        return Decided(tuple(readings), prompt_tokens=evaluated, ms=ms_since(started))
