"""An engine that follows a script, behind the same interface as llama.cpp."""

import threading
from dataclasses import dataclass, field

from msgspec.structs import replace

from lvwb_tui.engines.base import NEEDS_TEXT_OUTPUT, EngineInfo, Finished, Streamed, passing
from lvwb_tui.errors import Cancelled, LvwbError
from lvwb_tui.exchange import (
    Decide,
    Decided,
    Generated,
    LabelDistribution,
    media_of,
    needed_for,
    spelled_label,
)
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.plan import new_plan
from lvwb_tui.records import ModelRecord
from lvwb_tui.run.events import RunFinished
from lvwb_tui.run.runner import Run

USUAL = (
    "decide",
    "generate",
    "follow schemas",
    "think, then follow a schema",
    "call tools",
    "read long prompts",
    "score text",
)
OPT_IN = {
    "decides_natively": "decide natively",
    "closes_thoughts": "close thoughts",
    "sees": "see",
    "hears": "hear",
}


def said(request, text, **fields):
    usual = {"prompt_tokens": 20, "output_tokens": 5, "ms": 40.0}
    return Generated(prompt=f"<user>{request.messages[-1].content}", text=text, **usual | fields)


def read(request, top):
    """`top(question)` gives the likeliest tokens of each question."""

    def mass(question, label):
        return sum(share for token, share in top(question).items() if spelled_label(token) == label)

    readings = [
        LabelDistribution(
            f"<user>{question.messages[-1].content}",
            tuple(top(question).items()),
            tuple(mass(question, label) for label in question.labels),
        )
        for question in request.questions
    ]
    return Decided(tuple(readings), prompt_tokens=100, ms=120.0)


def guess(request, model=""):
    """Replies that vary with the model and the request, and are the same every time."""

    def pick(options, about):
        return options[int(fingerprint(model, about), 16) % len(options)]

    if isinstance(request, Decide):

        def top(question):
            return dict.fromkeys(question.labels, 0.05) | {
                pick(question.labels, question): 0.6,
                "The": 0.1,
            }

        return read(request, top)
    text = pick(["Answer: A", "Answer: <B>", "Answer: 3", "I am not sure."], request)
    thought = {"reasoning": "Let me see.", "thought": "closed"} if request.thinking else {}
    return said(request, text, **thought)


@dataclass
class Script:
    """An opener for `Run` or the app. Any model name opens, except one that holds "broken"."""

    respond: object = None  # takes a request and gives a reply; the default guesses
    weights: str = ""
    layers: int = 2  # another number makes it a model of another lineage
    unable: dict = field(default_factory=dict)  # capabilities to take away, with their reasons
    info: dict = field(default_factory=dict)  # more fields of `EngineInfo`, or keys of `OPT_IN`
    hold_after: int | None = None  # waits, mid-reply, once this many requests are answered
    answered: list = field(default_factory=list)
    holding: threading.Event = field(default_factory=threading.Event)
    closed: int = 0

    def __call__(self, plan, progress, log):
        progress("Downloading weights", 50, 100)
        log(f"loaded {plan.model}")
        if "broken" in plan.model:
            raise LvwbError(f"{plan.model} is cut off.", "Download it again.")
        quant = plan.quant or "F16"
        sha = fingerprint(plan.model, quant, self.weights, length=64)
        record = ModelRecord(
            label=f"{plan.model} · GGUF {quant}",
            input=plan.model,
            format="gguf",
            quant=quant,
            size_bytes=100_000_000,
            backend="llama.cpp",
            file_sha256=sha,
            layers=self.layers,
            width=64,
            tokenizer="bytes",
        )
        if not self.info.get("sees"):
            return record, ScriptedEngine(self, sha)
        projector = plan.mmproj or "mmproj.gguf"
        digest = fingerprint(projector, length=64)
        record = replace(record, projector=projector, projector_sha256=digest)
        return record, ScriptedEngine(self, sha, fingerprint(digest, plan.image_tokens))


def seeing(**fields):
    """Gives a script whose models see pictures."""
    return Script(info={"sees": True} | fields.pop("info", {}), **fields)


class ScriptedEngine:
    def __init__(self, script, identity, media_identity=""):
        fields = dict(script.info)
        added = [capability for key, capability in OPT_IN.items() if fields.pop(key, False)]
        checks = dict.fromkeys([*USUAL, *added], "") | script.unable
        if reason := script.unable.get("generate"):
            checks |= dict.fromkeys(NEEDS_TEXT_OUTPUT, reason)
        fields = {"capabilities": passing(checks), "reasons": checks} | fields
        fields.setdefault("media_identity", media_identity)
        self.info = EngineInfo(backend="llama.cpp", build="scripted", identity=identity, **fields)
        self._script = script
        self._queue = []
        self._streamed = set()
        self._interrupted = threading.Event()

    def settings(self):
        return {"threads": 1}

    def check(self, requests):
        return []

    def remarks(self):
        return []

    def submit(self, ticket, request):
        assert set(needed_for(media_of(request))) <= self.info.capabilities
        self._queue.append((ticket, request))

    def step(self):
        """Answers the newest request first, since an engine may reply in any order."""
        script = self._script
        if self._interrupted.is_set():
            raise Cancelled
        ticket, request = self._queue[-1]
        reply = script.respond(request) if script.respond else guess(request, self.info.identity)
        if isinstance(reply, Generated) and ticket not in self._streamed:
            self._streamed.add(ticket)
            parts = [(reply.reasoning, True), (reply.text, False)]
            return [Streamed(ticket, text, thinking, 1) for text, thinking in parts if text]
        if script.hold_after is not None and len(script.answered) >= script.hold_after:
            script.holding.set()
            self._interrupted.wait(0.01)
            return []
        self._queue.pop()
        self._streamed.discard(ticket)
        script.answered.append(request)
        return [Finished(ticket, reply)]

    def interrupt(self):
        self._interrupted.set()

    def close(self):
        self._script.closed += 1


def smoke_plan(model="tiny", **fields):
    return new_plan(model=model, **{"profile": "smoke", "data": "builtin"} | fields)


def finish(plan=None, script=None):
    """Runs to the end and gives `RunFinished`."""
    *_, ending = Run(plan or smoke_plan(), opener=script or Script())
    assert isinstance(ending, RunFinished), ending
    return ending


def interrupt(plan, after, script=None):
    """Cancels once `after` requests are answered, and gives `RunCancelled`."""
    script = script or Script()
    script.hold_after = after
    run = Run(plan, opener=script)
    run.start()
    assert script.holding.wait(60)
    run.cancel()
    *_, ending = run
    return ending


def use_script(monkeypatch, opener):
    """Make the command line open every model with `opener`, in place of a real engine."""

    def open_engine(choice, options, progress, log):
        return opener(new_plan(model=choice.reference, quant=choice.quant), progress, log)

    monkeypatch.setattr("lvwb_tui.run.model_slot.open_engine", open_engine)
