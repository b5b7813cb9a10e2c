"""The job that reads a case's labels from a text model's first tokens."""

import time
from collections.abc import Generator
from dataclasses import dataclass

from lvwb_tui.engines.inprocess.jobs import Slot, Steps, ms_since, shared_prefix
from lvwb_tui.engines.inprocess.kv_cache import KvSequence, Logits, Span
from lvwb_tui.engines.inprocess.prompts import Prompter
from lvwb_tui.engines.inprocess.sampling import softmax, top_tokens
from lvwb_tui.engines.rules import LEAD_IN_TOKENS, begins_lead_in
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import TOP_TOKENS, Decided, LabelDistribution, Question


@dataclass(frozen=True)
class _Question:
    prompt: str
    tokens: list[int]
    label_tokens: list[list[int]]
    has_picture: bool


class DecideJob:
    """A job that evaluates its prompts' shared prefix once, and copies it for each question."""

    may_be_cut = False
    cached_prefix_length = 0

    def __init__(self, questions: list[Question], prompter: Prompter) -> None:
        self._prompter = prompter
        self._questions = [self._prepare(question) for question in questions]
        prompts = [question.tokens for question in self._questions]
        self._shared = shared_prefix(prompts)
        self.prompt_tokens = self._shared or next(iter(prompts), [])
        self._empty_thought = prompter.vocabulary.tokenize(prompter.markers.empty_thought)
        self.prompt_length = max(map(len, prompts), default=0)
        self.cells = self.prompt_length + len(self._empty_thought)
        if any(question.has_picture for question in self._questions):
            self.cells += LEAD_IN_TOKENS

    def run(self, slot: Slot) -> Steps:
        started = time.perf_counter()
        prompter = self._prompter
        evaluated = len(self._shared)
        if self._shared:
            yield Span(slot.main, self._shared, wants_logits=False)
        distributions = []
        for question in self._questions:
            prompt = question.prompt
            slot.branch.copy_from(slot.main)
            logits = yield Span(slot.branch, question.tokens[len(self._shared) :])
            if logits.argmax() == prompter.thought_opener:  # the answer comes after the thought
                prompter.thoughts_although_off += 1
                prompter.decisions_after_a_thought += 1
                prompt += prompter.markers.empty_thought
                logits = yield Span(slot.branch, self._empty_thought)
            reading = self._read(question, prompt, logits)
            if question.has_picture:
                reading = yield from self._after_lead_in(question, reading, slot.branch, logits)
            evaluated += slot.branch.length - len(self._shared)
            distributions.append(reading)
        return Decided(tuple(distributions), prompt_tokens=evaluated, ms=ms_since(started))

    def _read(self, question: _Question, prompt: str, logits: Logits) -> LabelDistribution:
        probabilities = softmax(logits)
        top = top_tokens(probabilities, TOP_TOKENS, self._prompter.vocabulary)
        labels = tuple(float(probabilities[tokens].sum()) for tokens in question.label_tokens)
        return LabelDistribution(prompt, top, labels)

    def _after_lead_in(
        self, question: _Question, first: LabelDistribution, sequence: KvSequence, logits: Logits
    ) -> Generator[Span, Logits, LabelDistribution]:
        """Follow the model through a lead-in such as ` Answer:`, and read the labels after it."""
        labels = {token for tokens in question.label_tokens for token in tokens}
        written = ""
        for _ in range(LEAD_IN_TOKENS):
            token = int(logits.argmax())
            text = self._prompter.vocabulary.text(token)
            if token in labels or not text or not begins_lead_in(written + text):
                break
            written += text
            logits = yield Span(sequence, [token])
        complete = written.isspace() or ":" in written or int(logits.argmax()) in labels
        if not (written and complete):
            return first
        later = self._read(question, first.prompt + written, logits)
        if sum(later.labels) <= sum(first.labels):
            return first
        self._prompter.decisions_after_a_lead_in += 1
        return later

    def _prepare(self, question: Question) -> _Question:
        prompter = self._prompter
        label_tokens = [prompter.vocabulary.spellings(label) for label in question.labels]
        for label, tokens in zip(question.labels, label_tokens, strict=True):
            if not tokens:
                raise LvwbError(
                    f"{prompter.model} has no single token for the label {label!r} of the "
                    f"question {question.id!r}, so its first token cannot tell the options apart.",
                    "Give the question fewer options, or run the other tracks with --track.",
                )
            if not question.menu and question.labels.count(label) > 1:
                raise LvwbError(
                    f"The question {question.id!r} uses the label {label!r} more than once.",
                    "Give each option a label of its own.",
                )
        prompt = prompter.render(question.messages)
        shown = any(message.media for message in question.messages)
        return _Question(prompter.shown(prompt), prompter.tokenize(prompt), label_tokens, shown)
