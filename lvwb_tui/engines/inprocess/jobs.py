"""The protocol of a job, which answers one request as if it had the model to itself.

A job's `run` yields the tokens that it wants evaluated, and is sent the logits that follow them.
"""

import time
from collections.abc import Generator
from dataclasses import dataclass
from typing import Protocol

from lvwb_tui.engines.base import Stream
from lvwb_tui.engines.inprocess.kv_cache import KvSequence, Logits, Span
from lvwb_tui.exchange import Failed, Reply
from lvwb_tui.prefixes import common_prefix

Steps = Generator[Span, Logits, Reply]
NOT_A_NUMBER = Failed("The model's output is not a number (NaN). Its weights may be damaged.")


@dataclass(frozen=True)
class Slot:
    """The sequences and the output stream that the scheduler lends to a job."""

    main: KvSequence
    branch: KvSequence
    stream: Stream


class Job(Protocol):
    prompt_tokens: list[int]  # its prompt, or its prompts' shared prefix
    prompt_length: int  # of its longest prompt
    cells: int  # the most that it holds in the cache at once
    may_be_cut: bool  # the trained context ends before its budget does
    cached_prefix_length: int  # of `prompt_tokens`, kept in its branch for the next turn

    def run(self, slot: Slot) -> Steps: ...


class RefusedJob:
    """A job that fails at once, so that one unanswerable request does not stop the run."""

    prompt_length = cached_prefix_length = 0
    cells = 1
    may_be_cut = False

    def __init__(self, why: str) -> None:
        self.why = why
        self.prompt_tokens: list[int] = []

    def run(self, slot: Slot) -> Steps:
        yield from ()
        return Failed(self.why)


def shared_prefix(prompts: list[list[int]]) -> list[int]:
    """Return the prompts' common tokens, leaving each at least one to get its logits from."""
    return common_prefix(tokens[:-1] for tokens in prompts) if len(prompts) > 1 else []


def ms_since(started: float) -> float:
    return (time.perf_counter() - started) * 1000
