"""What it takes to answer one request, written as if the request had the model to itself.

A job's `run` yields the tokens that it wants evaluated, and is sent the logits that follow them.
"""

import time
from collections.abc import Generator
from dataclasses import dataclass
from itertools import takewhile
from typing import Protocol

from lvwb_tui.engines.base import Stream
from lvwb_tui.engines.inprocess.kv_cache import KvSequence, Logits, Span
from lvwb_tui.exchange import Failed, Reply

Steps = Generator[Span, Logits, Reply]


@dataclass(frozen=True)
class Slot:
    """What the scheduler lends to a job."""

    main: KvSequence
    branch: KvSequence
    stream: Stream


class Job(Protocol):
    prompt_tokens: list[int]  # the tokens that it will ask for first
    prompt_length: int  # of its longest prompt
    cells: int  # the most that it holds in the cache at once
    may_be_cut: bool  # the trained context ends before its budget does
    cached_prefix_length: (
        int  # of its opening's tokens, how many it leaves in its branch for a next_turn
    )

    def run(self, slot: Slot) -> Steps: ...


class RefusedJob:
    prompt_length = cached_prefix_length = 0
    cells = 1
    may_be_cut = False

    def __init__(self, why: str) -> None:
        self._why = why
        self.prompt_tokens: list[int] = []

    def run(self, slot: Slot) -> Steps:
        yield from ()
        return Failed(self._why)


def shared_prefix(prompts: list[list[int]]) -> list[int]:
    """Each prompt keeps at least its last token, since that is where its logits come from."""
    if len(prompts) < 2:
        return []
    columns = zip(*(tokens[:-1] for tokens in prompts), strict=False)
    return [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]


def ms_since(started: float) -> float:
    return (time.perf_counter() - started) * 1000
