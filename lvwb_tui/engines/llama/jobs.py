"""What it takes to answer one request, written as if the request had the model to itself.

A job's `run` yields the tokens that it wants evaluated, and is sent the logits that follow them.
"""

import codecs
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal, Protocol

from lvwb_tui.engines.llama.context import Logits, Sequence, Span
from lvwb_tui.engines.llama.prompts import Prompter
from lvwb_tui.engines.llama.sampling import Scores, TokenPicker, likeliest, softmax
from lvwb_tui.engines.llama.vocabulary import Vocabulary
from lvwb_tui.engines.thinking import ThoughtSplitter
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import (
    TOP_TOKENS,
    Ask,
    Decide,
    Decided,
    Generate,
    Generated,
    Reading,
    Reply,
    Request,
    TopTokens,
)

Steps = Generator[Span, Logits, Reply]


@dataclass(frozen=True)
class Slot:
    """What the scheduler lends to a job."""

    main: Sequence
    branch: Sequence
    stream: Callable[[str, bool, int], None]  # new text, whether it is thought, tokens so far


class Job(Protocol):
    prompt_length: int  # of its longest prompt
    cells: int  # the most that it holds in the cache at once
    may_be_cut: bool  # the trained context ends before its budget does

    def run(self, slot: Slot) -> Steps: ...


def make_job(request: Request, prompter: Prompter) -> Job:
    """Raises `LvwbError` for a request that this model or this engine cannot honour."""
    if isinstance(request, Generate):
        return GenerateJob(request, prompter)
    if request.native:
        raise LvwbError(
            f"{prompter.model} is not a native decision model.", "Run it with --adapter auto."
        )
    return DecideJob(request, prompter)


@dataclass(frozen=True)
class _Question:
    prompt: str
    tokens: list[int]
    label_tokens: list[list[int]]


class DecideJob:
    """Evaluates the prompts' common start once, and continues a whole copy of it per question."""

    may_be_cut = False

    def __init__(self, request: Decide, prompter: Prompter) -> None:
        self._prompter = prompter
        self._questions = [self._prepare(ask) for ask in request.questions]
        prompts = [question.tokens for question in self._questions]
        self._shared = shared_start(prompts)
        self._empty_thought = prompter.vocabulary.tokenize(prompter.markers.empty_thought)
        self.prompt_length = max(map(len, prompts), default=0)
        self.cells = self.prompt_length + len(self._empty_thought)

    def run(self, slot: Slot) -> Steps:
        started = time.perf_counter()
        prompter = self._prompter
        evaluated = len(self._shared)
        if self._shared:
            yield Span(slot.main, self._shared, wants_logits=False)
        readings = []
        for question in self._questions:
            prompt = question.prompt
            slot.branch.copy_from(slot.main)
            logits = yield Span(slot.branch, question.tokens[len(self._shared) :])
            if logits.argmax() == prompter.opening_token:  # the answer comes after the thought
                prompter.thoughts_although_off += 1
                prompter.decisions_after_a_thought += 1
                prompt += prompter.markers.empty_thought
                logits = yield Span(slot.branch, self._empty_thought)
            evaluated += slot.branch.length - len(self._shared)
            probabilities = softmax(logits)
            top = _top_tokens(probabilities, TOP_TOKENS, prompter.vocabulary)
            labels = tuple(float(probabilities[tokens].sum()) for tokens in question.label_tokens)
            readings.append(Reading(prompt, top, labels))
        return Decided(tuple(readings), prompt_tokens=evaluated, ms=ms_since(started))

    def _prepare(self, ask: Ask) -> _Question:
        prompter = self._prompter
        label_tokens = [prompter.vocabulary.spellings(label) for label in ask.labels]
        for label, tokens in zip(ask.labels, label_tokens, strict=True):
            if not tokens:
                raise LvwbError(
                    f"{prompter.model} has no single token for the label {label!r} of the "
                    f"question {ask.id!r}, so its first token cannot tell the options apart.",
                    "Give the question fewer options, or run the other tracks with --track.",
                )
            if ask.labels.count(label) > 1:
                raise LvwbError(
                    f"The question {ask.id!r} uses the label {label!r} more than once.",
                    "Give each option a label of its own.",
                )
        prompt = prompter.render(ask.messages)
        return _Question(prompt, _tokenize(prompt, prompter), label_tokens)


class GenerateJob:
    def __init__(self, request: Generate, prompter: Prompter) -> None:
        _refuse_unsupported(request)
        self._request = request
        self._prompter = prompter
        rendered = prompter.render(request.messages, thinking=request.thinking, tools=request.tools)
        self._opened = prompter.markers.left_open(rendered)
        self._prompt = rendered + request.prefill
        self._tokens = _tokenize(self._prompt, prompter)
        self.prompt_length = len(self._tokens)
        room = max(1, prompter.trained_context - self.prompt_length)
        self._limit = min(request.max_tokens, room)
        self.may_be_cut = room < request.max_tokens
        self.cells = self.prompt_length + self._limit

    def run(self, slot: Slot) -> Steps:
        started = time.perf_counter()
        request, vocabulary = self._request, self._prompter.vocabulary
        picker = TokenPicker(request.sampler, vocabulary.suppressed)
        reply = ThoughtSplitter(
            self._prompter.markers, opened=self._opened, prefill=request.prefill
        )
        utf8 = codecs.getincrementaldecoder("utf-8")(errors="replace")
        logprobs = []
        pending, count = self._tokens, 0
        finish: Literal["stop", "length", "context"] | None = None
        while finish is None:
            logits = yield Span(slot.main, pending)
            if request.logprobs > 0:
                logprobs.append(_top_tokens(softmax(logits), request.logprobs, vocabulary))
            token = picker.pick(logits)
            pending, count = [token], count + 1
            finish = self._finish(token, count)
            last = finish is not None
            parts = reply.feed(utf8.decode(self._shown(token), last), last=last)
            for text, thinking in parts or [("", reply.thought == "open")]:
                slot.stream(text, thinking, count)
        if reply.thought != "none" and not (request.thinking or request.prefill):
            self._prompter.thoughts_although_off += 1
        return Generated(
            prompt=self._prompt,
            text=reply.text,
            prompt_tokens=self.prompt_length,
            output_tokens=count,
            ms=ms_since(started),
            finish=finish,
            reasoning=reply.reasoning,
            thought=reply.thought,
            logprobs=tuple(logprobs),
        )

    def _finish(self, token: int, count: int) -> Literal["stop", "length", "context"] | None:
        if self._prompter.vocabulary.ends_reply(token):
            return "stop"
        if count < self._limit:
            return None
        return "context" if self.may_be_cut else "length"

    def _shown(self, token: int) -> bytes:
        """Control tokens are not text, unless they mark a thought or may mark a tool call."""
        vocabulary, markers = self._prompter.vocabulary, self._prompter.markers
        if vocabulary.ends_reply(token):
            return b""
        if vocabulary.is_control(token) and not self._request.tools:
            text = vocabulary.text(token)
            if text not in markers.opener and text not in markers.closer:
                return b""
        return vocabulary.pieces[token]


def shared_start(prompts: list[list[int]]) -> list[int]:
    """Each prompt keeps at least its last token, since that is where its logits come from."""
    if len(prompts) < 2:
        return []
    columns = zip(*(tokens[:-1] for tokens in prompts), strict=False)
    return [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]


def _refuse_unsupported(request: Generate) -> None:
    unsupported = {
        "hold a reply to a JSON schema": request.json_schema,
        "close a thought after a thinking budget": request.thinking_budget,
    }
    for ability, value in unsupported.items():
        if value is not None:
            raise LvwbError(f"The llama.cpp engine cannot {ability}.", "Run without that setting.")
    if request.max_tokens < 1:
        raise LvwbError(
            f"A reply cannot be written in {request.max_tokens} tokens.",
            "Give a budget of at least 1.",
        )


def _tokenize(prompt: str, prompter: Prompter) -> list[int]:
    tokens = prompter.vocabulary.tokenize_prompt(prompt)
    if not tokens:
        raise LvwbError(
            f"A prompt for {prompter.model} came out empty.",
            "Check the item's text and the chat template.",
        )
    return tokens


def _top_tokens(probabilities: Scores, count: int, vocabulary: Vocabulary) -> TopTokens:
    tokens = likeliest(probabilities, count).tolist()
    return tuple((vocabulary.text(token), float(probabilities[token])) for token in tokens)


def ms_since(started: float) -> float:
    return (time.perf_counter() - started) * 1000
