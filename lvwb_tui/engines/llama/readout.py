"""Reads a d1 decision model's probabilities, with its own prompts and labels."""

import math
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from string import ascii_letters, ascii_lowercase, ascii_uppercase
from typing import Any

import numpy as np

from lvwb_tui.engines.base import NEEDS_TEXT_OUTPUT, CapabilityChecks, Setting
from lvwb_tui.engines.chat_template import sandbox
from lvwb_tui.engines.inprocess.jobs import Slot, Steps, ms_since, shared_prefix
from lvwb_tui.engines.inprocess.kv_cache import Logits, Span
from lvwb_tui.engines.inprocess.sampling import softmax
from lvwb_tui.engines.llama import READABLE_DECISION_TYPES
from lvwb_tui.engines.llama.weights import GgufVocabulary, Weights
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Decide, Decided, LabelDistribution, Question, Request

Tokenize = Callable[[str], list[int]]

_NOUL_WORDS = {"true": ("yes", "Yes", "YES"), "false": ("no", "No", "NO")}
_LETTER_PAIRS = [first + second for first in ascii_uppercase for second in ascii_uppercase]
# Tried in this order when an option's own code is not one token, or is taken.
_SPARE_CODES = (
    *ascii_uppercase,
    *(f"{number:02}" for number in range(100)),
    *ascii_lowercase,
    *(f"#{number}" for number in range(200)),
    *_LETTER_PAIRS,
)
_BUCKETS = ((2, "2"), (5, "3_5"), (10, "6_10"), (math.inf, "11"))  # by the most options in each
_GET_IT_AGAIN = "Download or convert the file again, or choose another model."


@dataclass(frozen=True)
class Label:
    text: str
    tokens: list[int]  # none if the vocabulary has no single token for it


def d1_labels(
    question_type: str, keys: Sequence[str], decision_type: str, tokenize: Tokenize
) -> list[Label]:
    if question_type == "choice":
        return _choice_labels(_codes(keys, decision_type), tokenize)
    words = _NOUL_WORDS if question_type == "noul" else {}
    return [Label(key, _single_tokens(words.get(key, (key,)), tokenize)) for key in keys]


def _codes(keys: Sequence[str], decision_type: str) -> list[str]:
    if all(len(key) == 1 and key in ascii_letters for key in keys):
        return list(keys)
    letters = [*ascii_uppercase, *(_LETTER_PAIRS if decision_type == "lfm3-d1" else ())]
    if len(keys) <= len(letters):
        return letters[: len(keys)]
    return [f"{number:02}" for number in range(len(keys))]


def _choice_labels(codes: list[str], tokenize: Tokenize) -> list[Label]:
    labels = []
    taken: set[int] = set()
    spares = iter(_SPARE_CODES)  # one that was passed over never becomes usable
    for code in codes:
        for text in chain([code], spares):
            if (own := _single_tokens([text], tokenize)) and own[0] not in taken:
                taken.update(own)
                labels.append(Label(text, _single_tokens([text, f" {text}"], tokenize)))
                break
        else:
            labels.append(Label(code, []))
    return labels


def _single_tokens(forms: Sequence[str], tokenize: Tokenize) -> list[int]:
    return [tokens[0] for tokens in map(tokenize, forms) if len(tokens) == 1]


@dataclass(frozen=True)
class NativeQuestion:
    prompt: str
    tokens: list[int]
    groups: list[list[int]]  # the tokens that stand for each option
    bias: list[float]
    temperature: float
    is_choice: bool

    def probabilities(self, logits: Logits) -> tuple[float, ...]:
        scores = np.array([logits[group].max() for group in self.groups], np.float64)
        return tuple(softmax((scores + self.bias) / self.temperature).tolist())


class Readout:
    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self.model = weights.label
        self.type = weights.decision_type
        if self.type not in READABLE_DECISION_TYPES:
            raise LvwbError(
                f"{self.model} is a decision model of the type {self.type}, "
                "which lvwb cannot read in its own process.",
                "Serve it with llama-server.",
            )
        # Where the state also attends to the question, no work can be shared or split.
        self.one_pass = self.type == "lfm3-d1" or not weights.is_causal
        self._vocabulary = GgufVocabulary(weights.handle)
        self._control = _control_starts(self._vocabulary) if self.type == "lfm3-d1" else None
        if not (source := weights.template("systemone")):
            raise LvwbError(
                f"{self.model} is a decision model, but its file has no systemone template.",
                _GET_IT_AGAIN,
            )
        try:
            self._template = sandbox().from_string(source)
        except Exception as error:
            raise self._template_failure(error) from error

    def capability_checks(self) -> CapabilityChecks:
        reason = "it is a decision model, which picks among options and writes no text"
        return {"decide natively": "", "decide": reason, **dict.fromkeys(NEEDS_TEXT_OUTPUT, reason)}

    def settings(self) -> dict[str, Setting]:
        settings: dict[str, Setting] = {"template": "systemone", "decision_type": self.type}
        if self.one_pass:
            settings |= {"prefix_reuse": "none", "questions_per_pass": 1}
        return settings

    def prepare(self, state: Any, question: Question) -> NativeQuestion:
        keys = question.labels
        labels = d1_labels(question.type, keys, self.type, self._vocabulary.tokenize)
        for key, label in zip(keys, labels, strict=True):
            if not label.tokens:
                raise LvwbError(
                    f"{self.model} has no single token for the option {key!r} of the "
                    f"question {question.id!r}.",
                    "Give the question fewer options, or choose another model.",
                )
        described = (
            dict(zip(keys, question.criteria, strict=True)) if question.type == "score" else None
        )
        descriptions = described or question.criteria or {}
        options = [
            {"key": key, "description": descriptions.get(key), "label": label.text}
            for key, label in zip(keys, labels, strict=True)
        ]
        prompt = self._render(
            id=question.id,
            type=question.type,
            instructions=question.instructions,
            state=state,
            options=options,
        )
        return NativeQuestion(
            prompt,
            self._vocabulary.tokenize(prompt),  # the template writes the start token
            [label.tokens for label in labels],
            self._bias(question),
            self._temperature(question),
            question.type == "choice",
        )

    def confidence(self, probabilities: tuple[float, ...]) -> float:
        """Return the confidence of a choice, as llama-server reports it."""
        chance = 1 / len(probabilities)
        if self.type == "lfm3-d1" or len(probabilities) == 1:
            return max(probabilities)
        return max(0.0, (max(probabilities) - chance) / (1 - chance))

    def _render(self, **inputs: Any) -> str:
        if self._control:
            inputs = _with_control_broken(inputs, self._control)
        try:
            prompt = self._template.render(**inputs, images=[])
        except Exception as error:  # a template is a program, and can raise anything
            raise self._template_failure(error) from error
        if not prompt.strip():
            raise self._template_failure("it wrote nothing")
        return prompt

    def _temperature(self, question: Question) -> float:
        bucket = next(name for most, name in _BUCKETS if len(question.labels) <= most)
        general = self._number(f"temperature.{question.type}", 1.0, above=0)
        return self._number(f"temperature.{question.type}.{bucket}", general, above=0)

    def _bias(self, question: Question) -> list[float]:
        levels = len(question.labels)
        if question.type != "score":
            return [0.0] * levels
        return [self._number(f"score_bias.{levels}.{level}", 0.0) for level in range(levels)]

    def _number(self, name: str, default: float, above: float = -math.inf) -> float:
        key = f"{self._weights.architecture}.decision.{name}"
        text = self._weights.metadata(key)
        try:
            number = float(text or default)
        except ValueError:
            number = math.nan
        if not above < number < math.inf:
            raise LvwbError(f"{self.model} has an unusable {key}: {text}.", _GET_IT_AGAIN)
        return number

    def _template_failure(self, reason: object) -> LvwbError:
        return LvwbError(
            f"The systemone template of {self.model} failed: {str(reason).rstrip('.')}.",
            _GET_IT_AGAIN,
        )


def _control_starts(vocabulary: GgufVocabulary) -> re.Pattern[str] | None:
    """Return a pattern for the first character of any control token's text."""
    texts = map(vocabulary.text, filter(vocabulary.is_control, range(vocabulary.size)))
    spellings = "|".join(re.escape(text) for text in texts if len(text) > 1)
    return re.compile(f"(?={spellings}).", re.DOTALL) if spellings else None


def _with_control_broken(value: Any, control: re.Pattern[str]) -> Any:
    """Insert a zero-width space wherever the input spells a control token, so it stays text."""
    if isinstance(value, str):
        return control.sub("\\g<0>\u200b", value)
    if isinstance(value, list | tuple):
        return [_with_control_broken(entry, control) for entry in value]
    if isinstance(value, dict):
        return dict(_with_control_broken(list(value.items()), control))
    return value


class NativeJob:
    """A job for a native decision model. A causal one evaluates the shared prefix only once."""

    may_be_cut = False
    cached_prefix_length = 0

    def __init__(self, request: Request, readout: Readout) -> None:
        if not (isinstance(request, Decide) and request.native):
            raise LvwbError(
                f"{readout.model} is a decision model, which takes no chat prompt.",
                "Choose a model that writes text.",
            )
        self._readout = readout
        self._questions = [
            readout.prepare(request.state, question) for question in request.questions
        ]
        prompts = [question.tokens for question in self._questions]
        self._shared = [] if readout.one_pass else shared_prefix(prompts)
        self.prompt_tokens = self._shared
        self.prompt_length = self.cells = max(map(len, prompts), default=0)

    def run(self, slot: Slot) -> Steps:
        started = time.perf_counter()
        evaluated = len(self._shared)
        if self._shared:
            yield Span(slot.main, self._shared, wants_logits=False)
        distributions = []
        for question in self._questions:
            own = question.tokens[len(self._shared) :]
            slot.branch.copy_from(slot.main)
            logits = yield Span(slot.branch, own)
            evaluated += len(own)
            probabilities = question.probabilities(logits)
            confidence = self._readout.confidence(probabilities) if question.is_choice else None
            distributions.append(LabelDistribution(question.prompt, (), probabilities, confidence))
        return Decided(tuple(distributions), prompt_tokens=evaluated, ms=ms_since(started))
