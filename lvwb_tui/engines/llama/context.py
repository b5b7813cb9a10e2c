"""Sizes a llama.cpp context to the work and the free memory, and decodes in it."""

import heapq
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lvwb_tui.engines.inprocess.kv_cache import Logits, Span
from lvwb_tui.engines.inprocess.pictures import FILLER
from lvwb_tui.engines.llama.native import NativeLog, StopFlag, bindings
from lvwb_tui.engines.llama.projector import Projector
from lvwb_tui.engines.llama.weights import Weights
from lvwb_tui.engines.resources import HEADROOM_BYTES, context_too_large
from lvwb_tui.errors import Cancelled, LvwbError

llama = bindings()

CELL_BLOCK = 256  # llama.cpp rounds a context up to this
MAX_SEQUENCES = 256
_DECODE_STOPPED = 2


@dataclass(frozen=True, kw_only=True)
class ContextSize:
    cells: int  # tokens that all sequences together can hold
    sequences: int
    batch: int
    threads: int
    max_draft_tokens: int = 0
    outputs: int = 0  # rows of logits in one decode, if more than the sequences and drafts need


@dataclass
class DecodeStats:
    tokens: int = 0  # evaluated, draft tokens included
    draft_tokens: int = 0
    seconds: float = 0.0  # inside `llama_decode`


class LlamaSequence:
    def __init__(self, memory: int, number: int) -> None:
        self._memory = memory
        self.id = number
        self.length = 0  # in cells
        self.position = 0  # of the next token; under M-RoPE a tile has fewer positions than cells

    def clear(self) -> None:
        if not llama.llama_memory_seq_rm(self._memory, self.id, -1, -1):
            raise RuntimeError(f"llama.cpp did not remove sequence {self.id}")
        self.length = self.position = 0

    def rewind(self, tokens: int) -> None:
        self.length -= tokens
        self.position -= tokens
        if not llama.llama_memory_seq_rm(self._memory, self.id, self.position, -1):
            raise RuntimeError(f"llama.cpp did not rewind sequence {self.id}")

    def copy_from(self, source: "LlamaSequence") -> None:
        """Copy another sequence. The two share its cells, so this costs no time or memory."""
        self.clear()
        llama.llama_memory_seq_cp(self._memory, source.id, self.id, -1, -1)
        self.length, self.position = source.length, source.position


class Context:
    def __init__(
        self,
        weights: Weights,
        size: ContextSize,
        stop: StopFlag,
        log: NativeLog,
        stats: DecodeStats,
        projector: Projector | None = None,
    ) -> None:
        self.size = size
        self._projector = projector
        self.max_draft_tokens = size.max_draft_tokens
        self._stats = stats
        self._weights = weights
        self._stop = stop
        self._log = log
        log.listen()
        self._handle = llama.llama_init_from_model(weights.handle, _parameters(weights, size))
        if not self._handle:
            raise self._failure(f"make a context of {size.cells:,} tokens for")
        stop.watch(self._handle)
        self._memory = llama.llama_get_memory(self._handle)
        self._vocabulary_size = weights.vocabulary_size
        self.cells: int = llama.llama_n_ctx(self._handle)
        self.batch_size: int = llama.llama_n_batch(self._handle)  # may be less than was asked
        self._batch = llama.llama_batch_init(self.batch_size, 0, 1)
        self.sequences = [LlamaSequence(self._memory, number) for number in range(size.sequences)]

    @property
    def predicts_tokens(self) -> bool:
        return bool(
            self._memory
            and llama.llama_get_causal_attn(self._handle)
            and llama.llama_pooling_type(self._handle) == llama.LLAMA_POOLING_TYPE_NONE
        )

    def decode(self, spans: list[Span]) -> list[Logits]:
        return self._decode_text(list(map(self._after_pictures, spans)))

    def _after_pictures(self, span: Span) -> Span:
        """Evaluate a span up to the end of its pictures, and return the text that is left."""
        projector, sequence = self._projector, _own(span)
        if not projector or min(span.tokens) >= 0:
            return span
        projector.encode(span.tokens)  # first, so that its time is not counted as decoding
        text: list[int] = []
        for token in span.tokens:
            if token >= 0:
                text.append(token)
                continue
            self._decode_text([Span(sequence, text, wants_logits=False)])
            text = []
            sequence.length += 1
            self._stats.tokens += 1
            if token != FILLER:
                began = time.perf_counter()
                sequence.position = projector.decode(
                    token, self._handle, sequence.id, sequence.position
                )
                self._stats.seconds += time.perf_counter() - began
        return replace(span, tokens=text)

    def _decode_text(self, spans: list[Span]) -> list[Logits]:
        firsts = self._fill_batch(spans)
        if not self._batch.n_tokens:
            return [np.empty(0, np.float32) for _ in spans]
        self._log.listen()
        began = time.perf_counter()
        status = llama.llama_decode(self._handle, self._batch)
        llama.llama_synchronize(self._handle)  # a GPU would still be at work
        self._stats.seconds += time.perf_counter() - began
        if status == _DECODE_STOPPED or self._stop.is_set():
            raise Cancelled
        if status != 0:
            raise self._failure("run")
        self._stats.tokens += self._batch.n_tokens
        for span in spans:
            _own(span).length += len(span.tokens) + len(span.draft)
            _own(span).position += len(span.tokens) + len(span.draft)
            self._stats.draft_tokens += len(span.draft)
        return [self._logits(span, first) for span, first in zip(spans, firsts, strict=True)]

    def state_bytes(self, sequence: LlamaSequence) -> int:
        return int(llama.llama_state_seq_get_size(self._handle, sequence.id))

    def reset(self, *, wipe: bool = False) -> None:
        llama.llama_memory_clear(self._memory, wipe)
        for sequence in self.sequences:
            sequence.length = sequence.position = 0

    def close(self) -> None:
        handle, self._handle = self._handle, None
        if handle:
            self._log.listen()
            llama.llama_batch_free(self._batch)
            llama.llama_free(handle)

    def _fill_batch(self, spans: list[Span]) -> list[int]:
        """Fill the batch, and return the index of each span's first token that has logits."""
        size = sum(len(span.tokens) + len(span.draft) for span in spans)
        if size > self.batch_size:  # llama.cpp would abort
            raise ValueError(f"{size} tokens do not fit a batch of {self.batch_size}")
        batch = self._batch
        batch.n_tokens = size
        index, firsts = -1, []
        for span in spans:
            number = _own(span).id
            firsts.append(index + len(span.tokens) + 1 - span.outputs)
            for position, token in enumerate((*span.tokens, *span.draft), _own(span).position):
                index += 1
                batch.token[index] = token
                batch.pos[index] = position
                batch.n_seq_id[index] = 1
                batch.seq_id[index][0] = number
                batch.logits[index] = span.wants_logits and index >= firsts[-1]
        return firsts

    def _logits(self, span: Span, index: int) -> Logits:
        """Return a view of the span's logits, whose rows llama.cpp keeps in batch order."""
        if not span.wants_logits:
            return np.empty(0, np.float32)
        pointer = llama.llama_get_logits_ith(self._handle, index)
        if not pointer:
            raise self._failure("get token probabilities from")
        count = span.outputs + len(span.draft)
        rows = (count,) if count > 1 else ()
        return np.ctypeslib.as_array(pointer, (*rows, self._vocabulary_size))

    def _failure(self, action: str) -> LvwbError:
        other_device = "pass --cpu, " if self._weights.gpus else ""
        return LvwbError(
            f"llama.cpp could not {action} {self._weights.label}: {self._log.reason()}.",
            f"Lower --parallel or --reason-budget, {other_device}or choose another model.",
        )


def _own(span: Span) -> LlamaSequence:
    assert isinstance(span.sequence, LlamaSequence)
    return span.sequence


def _parameters(weights: Weights, size: ContextSize) -> object:
    params = llama.llama_context_default_params()
    params.n_ctx = size.cells
    params.n_batch = params.n_ubatch = size.batch
    # Room for logits is otherwise reserved for every token of a batch.
    params.n_outputs_max = max(size.outputs, size.sequences + size.max_draft_tokens)
    params.n_seq_max = size.sequences
    params.n_threads = params.n_threads_batch = size.threads
    # In one pool a copy is free, and sequence ids need not be contiguous to share a pass. With
    # flash attention each sequence still reads only its own cells.
    params.kv_unified = True
    params.flash_attn_type = llama.LLAMA_FLASH_ATTN_TYPE_AUTO
    # A window-sized cache could not hold a shared prefix beside the question that continues it.
    params.swa_full = True
    params.offload_kqv = params.op_offload = bool(weights.gpus)
    return params


@dataclass(frozen=True)
class CacheCost:
    per_cell: int  # 0 for a purely recurrent model
    per_sequence: int  # recurrent state

    def of(self, cells: int, sequences: int) -> int:
        return cells * self.per_cell + sequences * self.per_sequence


def measure_cache_cost(context: Context) -> CacheCost:
    """Measure the cache's size by decoding two tokens, which works on every architecture."""
    sequence = context.sequences[0]
    sizes = []
    for _ in range(2):
        context.decode([Span(sequence, [0])])
        sizes.append(context.state_bytes(sequence))
    per_cell = sizes[1] - sizes[0]
    return CacheCost(per_cell, per_sequence=sizes[0] - per_cell)


def wanted_cells(needs: Sequence[int], parallel: int) -> int:
    """Return enough cells for the largest jobs to run at once."""
    return _whole_blocks(sum(heapq.nlargest(parallel, needs)))


def affordable_cells(
    wanted: int, *, least: int, sequences: int, cost: CacheCost, free_bytes: int
) -> int:
    """Return as many of the wanted cells as fit. Raise `LvwbError` if `least` do not."""
    least = _whole_blocks(least)
    spare = free_bytes - HEADROOM_BYTES - cost.of(least, sequences)
    if spare < 0:
        raise context_too_large(least, free_bytes - spare, free_bytes)
    most = least + spare // max(cost.per_cell, 1) // CELL_BLOCK * CELL_BLOCK
    return max(least, min(wanted, most))


def _whole_blocks(cells: int) -> int:
    return -(-cells // CELL_BLOCK) * CELL_BLOCK
