"""The job that reads a case's labels from a text model's first tokens."""

import time
from dataclasses import dataclass

from lvwb_tui.engines.inprocess.jobs import Slot, Steps, ms_since, shared_prefix
from lvwb_tui.engines.inprocess.kv_cache import Span
from lvwb_tui.engines.inprocess.prompts import Prompter
from lvwb_tui.engines.inprocess.sampling import softmax, top_tokens
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import TOP_TOKENS, Decided, LabelDistribution, Question


@dataclass(frozen=True)
class _Question:
    prompt: str
    tokens: list[int]
    label_tokens: list[list[int]]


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
            evaluated += slot.branch.length - len(self._shared)
            probabilities = softmax(logits)
            top = top_tokens(probabilities, TOP_TOKENS, prompter.vocabulary)
            labels = tuple(float(probabilities[tokens].sum()) for tokens in question.label_tokens)
            distributions.append(LabelDistribution(prompt, top, labels))
        return Decided(tuple(distributions), prompt_tokens=evaluated, ms=ms_since(started))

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
        return _Question(prompt, prompter.tokenize(prompt), label_tokens)
