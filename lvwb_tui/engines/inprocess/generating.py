"""The job that generates a reply, with its thinking budget and its branches at smaller budgets."""

import time
from collections.abc import Generator
from functools import partial

from msgspec.structs import replace

from lvwb_tui.engines.base import Stream
from lvwb_tui.engines.inprocess.jobs import Slot, Steps, ms_since
from lvwb_tui.engines.inprocess.kv_cache import KvSequence, Logits, Span
from lvwb_tui.engines.inprocess.prompts import Prompter
from lvwb_tui.engines.inprocess.writing import ReplyWriter
from lvwb_tui.engines.rules import check_max_tokens, needs_loop_detection
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Finish, Generate, Generated

_LONGEST_CHARACTER = 3  # bytes after its first


class GenerateJob:
    def __init__(self, request: Generate, prompter: Prompter) -> None:
        _check(request)
        self._request = request
        self._prompter = prompter
        if request.json_schema is not None:
            prompter.schemas.guide(request.json_schema)  # refuses a bad one before any work
        rendered = _rendered(request, prompter)
        self._opened = prompter.markers.left_open(rendered)
        self._prompt = rendered + request.prefill
        empty = not (request.messages or request.prefill)
        tokens = [prompter.vocabulary.prefix_token] if empty else prompter.tokenize(self._prompt)
        self.prompt_tokens = self._tokens = tokens
        self.prompt_length = len(self._tokens)
        lasts = request.lasting and not request.branches
        self.cached_prefix_length = (
            prompter.stable_prefix_length(request, self._tokens) if lasts else 0
        )
        closings = [self._closing(native) for native in (True, False) if request.thinking_budget]
        if request.json_schema is not None and request.thinking:
            closings = [prompter.markers.empty_thought + prompter.markers.after]
        inserted = max((len(prompter.vocabulary.tokenize(text)) for text in closings), default=0)
        self._room = max(1, prompter.trained_context - self.prompt_length - inserted)
        self.may_be_cut = self._room < request.max_tokens
        self.cells = self.prompt_length + inserted + min(request.max_tokens, self._room)

    def run(self, slot: Slot) -> Steps:
        self._started = time.perf_counter()
        request = self._request
        writer = ReplyWriter(request, self._prompter, self._tokens, opened=self._opened)
        if self.cached_prefix_length:
            yield Span(
                slot.main, writer.take_pending(self.cached_prefix_length), wants_logits=False
            )
            slot.branch.copy_from(slot.main)
        branches = []
        for budget in request.branches:
            yield from self._think(writer, slot, budget)
            if not self._is_thinking(writer):
                break  # every larger budget gives the same reply
            slot.branch.copy_from(slot.main)
            branches.append((yield from self._answer(writer.fork(), slot.branch, _do_not_stream)))
            slot.branch.clear()
        yield from self._think(writer, slot, request.thinking_budget or 0)
        reply = yield from self._answer(writer, slot.main, slot.stream)
        if reply.thought != "none" and not (request.thinking or request.prefill):
            self._prompter.thoughts_although_off += 1
        branches += [reply] * (len(request.branches) - len(branches))
        return replace(reply, branches=tuple(branches))

    def _think(self, writer: ReplyWriter, slot: Slot, budget: int) -> Generator[Span, Logits, None]:
        thinking = partial(self._is_thinking, writer)
        yield from writer.write(slot.main, slot.stream, min(budget, self._room), thinking)
        if self._request.json_schema is not None:  # as llama-server does
            limit = min(writer.count + _LONGEST_CHARACTER, self._room)
            yield from writer.write(slot.main, slot.stream, limit, lambda: writer.mid_character)

    def _is_thinking(self, writer: ReplyWriter) -> bool:
        """Return whether the model is thinking. With an answer cue, unmarked reasoning counts."""
        parts = writer.parts
        return not writer.ending and bool(
            self._request.answer_cue or parts.thought == "open" or parts.undecided
        )

    def _answer(
        self, writer: ReplyWriter, sequence: KvSequence, stream: Stream
    ) -> Generator[Span, Logits, Generated]:
        request = self._request
        forced = bool(request.thinking_budget) and self._is_thinking(writer)
        if forced:
            writer.insert(self._closing(writer.parts.thought == "open"), stream)
        wanted = writer.count + request.max_tokens - (request.thinking_budget or 0)
        if request.json_schema is not None:  # one cap for the thought, its markers and the answer
            wanted = request.max_tokens - writer.inserted
        start = len(writer.parts.text)

        def answered() -> bool:
            """Return whether the cue's line is complete. After it a model would reason again."""
            cued = forced and bool(request.answer_cue)
            return cued and "\n" in writer.parts.text[start:].lstrip()

        yield from writer.write(sequence, stream, min(wanted, self._room), lambda: not answered())
        writer.end(stream)
        finish: Finish = "context" if wanted > self._room else "length"
        return Generated(
            prompt=self._prompter.shown(self._prompt),
            text=writer.answer,
            prompt_tokens=self.prompt_length,
            output_tokens=writer.count,
            ms=ms_since(self._started),
            finish=writer.ending or ("stop" if answered() else finish),
            reasoning=writer.parts.reasoning,
            thought=writer.parts.thought,
            logprobs=tuple(writer.logprobs),
            forced=forced,
            answer_tokens=tuple(writer.answer_tokens),
        )

    def _closing(self, native: bool) -> str:
        markers, cue = self._prompter.markers, self._request.answer_cue
        if native:
            return markers.inside[:1] + markers.closer + markers.after + cue
        return f"\n{cue}" if cue else ""


def _do_not_stream(text: str, thinking: bool, tokens: int) -> None:
    """Discard a branch's text, which would otherwise look like part of the thought."""


def _rendered(request: Generate, prompter: Prompter) -> str:
    if not request.messages:
        return ""
    return prompter.render(request.messages, thinking=request.thinking, tools=request.tools)


def _check(request: Generate) -> None:
    needs_chat = request.thinking or request.thinking_budget or request.tools or request.lasting
    if needs_chat and not request.messages:
        raise LvwbError("Thinking, tools and later turns need a chat.", "Give a message.")
    if "" in request.stop:
        raise LvwbError("A stop string is empty.", "Leave it out.")
    if request.json_schema is not None and (request.prefill or request.answer_cue):
        raise LvwbError("A reply under a JSON schema cannot be begun for it.", "Use only one.")
    if needs_loop_detection(request) and request.thinking_budget:
        raise LvwbError("A thought in a loop is closed by its budget.", "Leave out --stop-loops.")
    check_max_tokens(request)
    if request.thinking_budget is not None or request.branches:
        budgets = [0, *request.branches, request.thinking_budget or 0, request.max_tokens]
        if budgets != sorted(set(budgets)):
            raise LvwbError(
                "Each thinking budget must be above zero and leave room for an answer.",
                "For a budget of zero, turn thinking off.",
            )
