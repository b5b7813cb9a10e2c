"""One chat request and its reply, whatever the API that carries them."""

import json
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from lvwb_tui.engines.base import Setting
from lvwb_tui.engines.server.bodies import member
from lvwb_tui.engines.server.client import Client
from lvwb_tui.engines.server.errors import RepeatLimitError, ServerError, error_detail, malformed
from lvwb_tui.engines.server.repeats import ends_in_repeats
from lvwb_tui.exchange import Message, Sampler, TopTokens

Watcher = Callable[[str, bool], None]
"""Takes each piece of a reply as it arrives, and whether the server calls it reasoning."""

_NAMED_CONTEXT = re.compile(r"(?:maximum context length is |max_model_len=[a-z_=]*)(\d{1,9})")


@dataclass(frozen=True)
class Turn:
    messages: tuple[Message, ...]
    max_tokens: int
    thinking: bool = False
    sampler: Sampler = field(default_factory=Sampler)
    top_logprobs: int = 0
    stream: bool = False
    json_schema: dict[str, Any] | None = None
    thinking_budget: int | None = None
    tools: tuple[dict[str, Any], ...] = ()


@dataclass
class Completion:
    watcher: Watcher | None = None
    contents: list[str] = field(default_factory=list)  # none at all if the content was null
    thoughts: list[str] = field(default_factory=list)
    finish: str = ""  # as the server says, or "loop" if it ended a reply that repeats one token
    tops: list[TopTokens] = field(default_factory=list)  # each token's alternatives, if asked for
    picked: list[tuple[str, float]] = field(default_factory=list)  # each token, if asked for
    prompt_tokens: int | None = None
    output_tokens: int | None = None
    truncated: bool = False  # the server says that it cut the prompt
    ms: float = 0.0

    @property
    def top(self) -> TopTokens:
        return self.tops[0] if self.tops else ()

    @property
    def content(self) -> str:
        return "".join(self.contents)

    @property
    def reasoning(self) -> str:
        return "".join(self.thoughts)

    def add(self, content: str | None, reasoning: str | None) -> None:
        for piece, pieces in ((reasoning or None, self.thoughts), (content, self.contents)):
            if piece is not None:
                pieces.append(piece)
                if piece and self.watcher:
                    self.watcher(piece, pieces is self.thoughts)


def calls_as_text(message: Any) -> str:
    """Return a message's tool calls as text, which is where suites read them from."""
    calls = (member(call, "function", dict) for call in member(message, "tool_calls", list) or ())
    named = ({"name": c.get("name"), "arguments": c.get("arguments") or {}} for c in calls if c)
    return "".join(f"<tool_call>{json.dumps(c, ensure_ascii=False)}</tool_call>" for c in named)


class Chat(ABC):
    """A chat API. Each subclass knows one API's field names."""

    OPTIONAL: ClassVar[tuple[str, ...]] = ()  # fields that a strict server may refuse
    ALWAYS_GIVES_REASON: ClassVar[bool] = False  # so a reply with no finish reason is incomplete

    def __init__(self, client: Client, model: str, url: str) -> None:
        self.client = client
        self.model = model
        self.url = url
        self.refused: set[str] = set()
        self.budget_fields: Sequence[str] = ()  # names for a thinking budget, likeliest first
        self.budget_field = ""  # the one that this server obeys
        self.native_thinking = False
        self.inputs: Collection[str] = ()  # text, image or audio, if the server announces them
        self.context = 0  # the most tokens that the model holds, if the server tells

    @abstractmethod
    def body(self, turn: Turn) -> dict[str, Any]: ...

    @abstractmethod
    def read(self, event: dict[str, Any], completion: Completion) -> None:
        """Add a whole reply, or one event of a stream, to the completion."""

    async def prompt(self, turn: Turn) -> str:
        """Return the prompt as the model sees it, or "" if the server does not show it."""
        return ""

    def make_room(self, messages: Sequence[Message], max_tokens: int) -> None:  # noqa: B027
        """Grow the context for a request, on servers that let the client set its size."""

    def adapt_to(self, refusal: ServerError) -> bool:
        """Switch to another field if the refusal names one, and return whether it did."""
        return False

    def settings(self) -> dict[str, Setting]:
        return {"refused_fields": ", ".join(sorted(self.refused))} if self.refused else {}

    def stopped_for_repeating(self, turn: Turn, completion: Completion) -> bool:
        """Return whether a reply that has no finish reason was ended for repeating one token."""
        return ends_in_repeats(completion.reasoning + completion.content)

    async def complete_within_context(self, turn: Turn, watcher: Watcher) -> Completion:
        """Send the request, with a lower token limit if the server refuses one beyond its context.

        vLLM does so, where other servers write until the context is full.
        """
        try:
            return await self.complete(turn, watcher)
        except ServerError as refusal:
            named = _NAMED_CONTEXT.search(str(refusal))
            context = int(named[1]) if named else self.context
            if not (context and refusal.status == 400 and turn.max_tokens > 1):
                raise
            # The refusal may give only a lower bound for the prompt's length, so have it counted.
            shortest = replace(turn, max_tokens=1, stream=False, thinking_budget=None)
            prompt_tokens = (await self.complete(shortest)).prompt_tokens
            if not (prompt_tokens and 0 < context - prompt_tokens < turn.max_tokens):
                raise
        return await self.complete(replace(turn, max_tokens=context - prompt_tokens), watcher)

    async def complete(self, turn: Turn, watcher: Watcher | None = None) -> Completion:
        """Send the request once, without retries."""
        completion, ended = Completion(watcher), False

        def take(event: dict[str, Any]) -> None:
            self.client.names.check(event)
            self.read(event, completion)

        async with self.client.concurrency.slot():
            began = time.perf_counter()
            try:
                ended = await self.client.exchange(self.url, self.body(turn), take)
            except RepeatLimitError:
                completion.finish = "loop"
            completion.ms = (time.perf_counter() - began) * 1000
        if not completion.finish and self.stopped_for_repeating(turn, completion):
            completion.finish = "loop"
        if completion.finish in ("error", "abort", "content_filter", "load", "unload"):
            raise ServerError(
                f"ended the reply with the reason {error_detail(completion.finish)}",
                transient=completion.finish != "content_filter",
            )
        if not (completion.finish or (ended and not self.ALWAYS_GIVES_REASON)):
            raise malformed("ends too soon")
        return completion
