"""Generates one reply, token by token."""

import codecs
import copy
from collections.abc import Callable, Generator
from typing import Self

from lvwb_tui.engines.base import Stream
from lvwb_tui.engines.inprocess.kv_cache import KvSequence, Logits, Span
from lvwb_tui.engines.inprocess.prompt_lookup import PromptLookup
from lvwb_tui.engines.inprocess.prompts import Prompter
from lvwb_tui.engines.inprocess.sampling import TokenPicker, softmax, top_tokens
from lvwb_tui.engines.rules import needs_loop_detection
from lvwb_tui.engines.thinking import ThoughtSplitter
from lvwb_tui.exchange import Finish, Generate, TopTokens


class ReplyWriter:
    def __init__(
        self, request: Generate, prompter: Prompter, prompt: list[int], *, opened: bool
    ) -> None:
        """Start a reply. `opened` says that the prompt ends in a thought's opening marker."""
        self._request, self._prompter = request, prompter
        self._pending = prompt  # not yet evaluated
        self._lookup = PromptLookup(prompt)
        self._picker = TokenPicker(request.sampler, prompter.vocabulary.suppressed, prompt)
        schema = request.json_schema
        self._guide = None if schema is None else prompter.schemas.guide(schema)
        self._utf8 = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self.parts = ThoughtSplitter(
            prompter.markers, opened=opened, prefill=request.prefill, raw=not request.messages
        )
        self.count = 0  # tokens that the model picked
        self.ending: Finish | None = None  # unless a limit is what ends it
        self.logprobs: list[TopTokens] = []
        self.answer_tokens: list[tuple[str, float]] = []
        self.inserted = 0  # tokens

    @property
    def mid_character(self) -> bool:
        return bool(self._utf8.getstate()[0])

    @property
    def answer(self) -> str:
        """What follows the thought, up to the first stop string."""
        text = self.parts.text
        return text[: min((text.find(s) for s in self._request.stop if s in text), default=None)]

    def take_pending(self, count: int) -> list[int]:
        """Remove and return the prompt's first tokens, which the caller then evaluates."""
        taken, self._pending = self._pending[:count], self._pending[count:]
        return taken

    def fork(self) -> Self:
        shared = (self._request, self._prompter)
        return copy.deepcopy(self, {id(value): value for value in shared})

    def write(
        self, sequence: KvSequence, stream: Stream, limit: int, should_continue: Callable[[], bool]
    ) -> Generator[Span, Logits, None]:
        """Generate until the reply ends, has `limit` tokens, or `should_continue` is false."""

        def wants_more() -> bool:
            return not self.ending and self.count < limit and should_continue()

        while wants_more():
            draft = self._lookup.draft(limit - self.count - 1) if len(self._pending) == 1 else []
            logits = yield Span(sequence, self._pending, draft=draft, checks_nan=True)
            rows = logits if logits.ndim == 2 else (logits,)
            self._take(rows[0], stream)
            used = 1
            while used < len(rows) and self._pending == [draft[used - 1]] and wants_more():
                self._take(rows[used], stream)
                used += 1
            if used < len(rows):
                sequence.rewind(len(rows) - used)

    def _take(self, logits: Logits, stream: Stream) -> None:
        request, vocabulary = self._request, self._prompter.vocabulary
        answering = self.parts.thought != "open"
        token, opens = self._pick(logits) if answering else (self._picker.pick(logits), False)
        if request.logprobs:
            self.logprobs.append(top_tokens(softmax(logits), request.logprobs, vocabulary))
        self._pending, self.count = [token], self.count + 1
        self._lookup.add(token)
        shown = self._shown(token)
        if answering and request.answer_probabilities and not opens:
            probability = float(softmax(logits)[token])
            self.answer_tokens.append((shown.decode(errors="replace"), probability))
        if vocabulary.ends_reply(token) or (self._guide and self._guide.over):
            self.ending = "stop"
        elif needs_loop_detection(request) and self._lookup.is_looping():
            self.ending = "loop"
        if not self._show(self._utf8.decode(shown), stream):
            stream("", self.parts.thought == "open", self.count)
        # A control token is not in the text, so its spelling is compared too.
        if request.stop and (
            self.answer != self.parts.text or (answering and vocabulary.text(token) in request.stop)
        ):
            self.ending = "stop"
        if self._guide and not self.ending:
            self._write_markers(token, stream, opened=opens, was_thinking=not answering)

    def _pick(self, logits: Logits) -> tuple[int, bool]:
        """Pick a token outside a thought, and say if it opens one that the schema waits for."""
        guide, prompter = self._guide, self._prompter
        if guide and self._request.thinking and not self.count and self.parts.undecided:
            opener = prompter.vocabulary.first_token(prompter.markers.opener)
            if logits.argmax() == opener:
                return opener, True
        token = self._picker.pick(logits, guide)
        if guide:
            guide.take(token)
        return token, False

    def _write_markers(
        self, last: int, stream: Stream, *, opened: bool, was_thinking: bool
    ) -> None:
        """Insert the rest of an opener or the gap after a closer, which a schema would forbid."""
        markers = self._prompter.markers
        if opened:
            begun = self._prompter.vocabulary.text(last).lstrip()
            self.insert(markers.opener.removeprefix(begun), stream)
        elif was_thinking and self.parts.thought == "closed":
            self.insert(markers.after, stream)

    def insert(self, text: str, stream: Stream) -> None:
        """Append text to the reply without counting it among the model's tokens."""
        for token in self._prompter.vocabulary.tokenize(text):
            self._pending = [*self._pending, token]
            self._lookup.add(token)
            self._picker.note(token)
            self.inserted += 1
        self._show(self._utf8.decode(text.encode()), stream)

    def end(self, stream: Stream) -> None:
        self._show(self._utf8.decode(b"", True), stream, last=True)

    def _show(self, text: str, stream: Stream, *, last: bool = False) -> bool:
        parts = self.parts.feed(text, last=last)
        for part, thinking in parts:
            stream(part, thinking, self.count)
        return bool(parts)

    def _shown(self, token: int) -> bytes:
        """Return a token's visible bytes. A control token shows only in markers or with tools."""
        vocabulary, markers = self._prompter.vocabulary, self._prompter.markers
        if vocabulary.ends_reply(token):
            return b""
        if vocabulary.is_control(token) and not self._request.tools:
            text = vocabulary.text(token)
            if text not in markers.opener and text not in markers.closer:
                return b""
        return vocabulary.pieces[token]
