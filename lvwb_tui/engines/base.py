"""The `Engine` protocol, with its options, its description and its events."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from lvwb_tui.exchange import Capability, Reply, Request
from lvwb_tui.records import ModelRecord

Setting = str | int | float | bool
Log = Callable[[str], None]
Stream = Callable[[str, bool, int], None]  # new text, whether it is thought, tokens so far
Opened = tuple[ModelRecord, "Engine"]
CapabilityChecks = dict[Capability, str]
"""The capabilities that an engine offers, each with why this model lacks it, or an empty string."""

NEEDS_TEXT_OUTPUT: tuple[Capability, ...] = (
    "generate",
    "close thoughts",
    "follow schemas",
    "think, then follow a schema",
    "call tools",
    "read long prompts",
    "score text",
)
_DEFAULT_REASONS: dict[Capability, str] = {
    "decide natively": "it is not a native decision model",
    "close thoughts": "its thinking cannot be cut short",
    "see": "it cannot see pictures",
    "hear": "it cannot hear sound",
}


@dataclass(frozen=True, kw_only=True)
class EngineOptions:
    parallel: int = 4  # requests in flight; 1 is exactly repeatable
    may_widen: bool = False  # the user chose no `parallel`, so the engine may run more at once
    threads: int = 0  # 0: one for each performance core that this process may use
    cpu: bool = False  # no GPU offload
    chat_template: str = ""  # Jinja text that replaces the model's own
    thinking_markers: tuple[str, str] | None = None  # opener and closer, if not those found
    shortcuts: bool = True  # prompt-lookup decoding, and reuse of prefixes across requests
    needs: tuple[Capability, ...] = ()  # a server is tried for these, beyond writing
    mmproj: str = ""  # the path of the projector that lets a GGUF see
    image_tokens: int = 0  # about the most tokens that a picture may take; 0: the engine's choice


def passing(checks: CapabilityChecks) -> frozenset[Capability]:
    return frozenset(capability for capability, reason in checks.items() if not reason)


@dataclass(frozen=True, kw_only=True)
class EngineInfo:
    backend: str  # as `model.backend` in a result
    build: str  # as `system.engine` in a result
    identity: str  # everything beside the request that decides a reply; part of the journal key
    capabilities: frozenset[Capability]  # what it can do; anything else is N/A
    reasons: Mapping[Capability, str] = field(default_factory=dict)  # for what it cannot do
    # What else decides a reply to a picture or a sound, such as the projector's hash and
    # `image_tokens`. Only the keys of requests with media hold it.
    media_identity: str = ""
    path: str = ""  # of a GGUF on this disk
    tokenizer: str = ""  # a GGUF's, as `model.tokenizer` in a result
    native_thinking: bool = False
    parallel: int = 0  # requests at once, if the engine can choose that itself
    known_weights: bool = True  # if not, as on a server, a reply serves only the run that got it
    # What a server tells about its weights, such as a digest or a path. Unlike the identity it is
    # no part of a key, but a run is not resumed under other facts.
    weights_facts: Mapping[str, str] = field(default_factory=dict)

    @property
    def whole_identity(self) -> str:
        """What tells one open engine from another, whatever it is asked."""
        return self.identity + self.media_identity

    def why_not(self, capability: Capability) -> str:
        """Return why the engine lacks the capability, or an empty string if it has it."""
        if capability in self.capabilities:
            return ""
        default = _DEFAULT_REASONS.get(capability, f"its engine cannot {capability}")
        return self.reasons.get(capability) or default


@dataclass(frozen=True)
class Streamed:
    """The next piece of a reply that is still being written."""

    ticket: int
    text: str  # what is new since the last update; may be empty
    thinking: bool
    output_tokens: int  # in all, so far


@dataclass(frozen=True)
class Finished:
    ticket: int
    reply: Reply


class Engine(Protocol):
    """A queue of requests that are answered in any order. Only `interrupt` is thread-safe."""

    @property
    def info(self) -> EngineInfo: ...

    def settings(self) -> dict[str, Setting]:
        """Return the settings really used so far (threads, context, device...), for the result."""

    def check(self, requests: Sequence[Request]) -> list[str]:
        """Return warnings before any work, or raise `LvwbError` if the requests cannot run."""

    def remarks(self) -> list[str]:
        """Return warnings about what happened during the work."""

    def submit(self, ticket: int, request: Request) -> None: ...

    def step(self) -> list[Streamed | Finished]:
        """Do a short stretch of the queued work. Raise `Cancelled` once interrupted."""

    def interrupt(self) -> None: ...

    def close(self) -> None: ...
