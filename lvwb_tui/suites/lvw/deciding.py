"""The decide track: a case becomes requests, and their replies become scored decisions."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from lvwb_scorer.decisions import score_decision
from lvwb_scorer.items import Case, Question
from lvwb_tui import exchange
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import (
    Capability,
    Decide,
    Decided,
    Failed,
    Generate,
    Generated,
    Message,
    Reply,
    Sampler,
    spelled_label,
)
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.records import Outcome, Prediction
from lvwb_tui.suites.base import Attempt
from lvwb_tui.suites.lvw.prompts import conversation, decision_labels, decision_prompt

SAMPLED_SEEDS = range(1, 9)
SAMPLED_TOKENS = 4
SAMPLED_TEMPERATURE = 0.7


def case_hash(case: Case) -> str:
    questions = [(q.id, q.type, q.instructions, q.criteria, q.gold) for q in case.questions]
    return fingerprint(case.workflow, case.state, questions)


@dataclass(frozen=True)
class DecideCase:
    case: Case
    system_prompt: str

    def by_logprobs(self) -> Attempt:
        questions = self.case.questions
        asks = tuple(
            exchange.Question(
                q.id, q.type, q.instructions, q.criteria, self._messages(q), decision_labels(q)
            )
            for q in questions
        )
        (reply,) = yield [Decide(self.case.state, asks)]
        if not isinstance(reply, Decided):
            return self._failed([reply])
        return [
            replace(
                self._scored(question, _option_mass(question, reading.top), reply.ms),
                prompt=reading.prompt,
                label_mass=sum(reading.labels),
                full_probabilities=dict(zip(question.options, reading.labels, strict=True)),
            )
            for question, reading in zip(questions, reply.readings, strict=True)
        ]

    def natively(self) -> Attempt:
        """Ask a decision model, with the questions in alphabetical order as upstream does."""
        asked = sorted(self.case.questions, key=lambda question: question.id)
        asks = tuple(
            exchange.Question(q.id, q.type, q.instructions, q.criteria, (), q.options)
            for q in asked
        )
        (reply,) = yield [Decide(self.case.state, asks, native=True)]
        if not isinstance(reply, Decided):
            return self._failed([reply])
        readings = {q.id: reading for q, reading in zip(asked, reply.readings, strict=True)}
        predictions = []
        for question in self.case.questions:
            reading = readings[question.id]
            shares = dict(zip(question.options, reading.labels, strict=False))
            scored = self._scored(question, shares, reply.ms)
            predictions.append(replace(scored, prompt=reading.prompt, full_probabilities=shares))
        return predictions

    def by_sampling(self) -> Attempt:
        replies = yield [
            Generate(
                self._messages(question),
                SAMPLED_TOKENS,
                sampler=Sampler(temperature=SAMPLED_TEMPERATURE, seed=seed),
            )
            for question in self.case.questions
            for seed in SAMPLED_SEEDS
        ]
        draws = [reply for reply in replies if isinstance(reply, Generated)]
        if len(draws) < len(replies):
            return self._failed(replies)
        ms, per_question = sum(draw.ms for draw in draws), len(SAMPLED_SEEDS)
        predictions = []
        for index, question in enumerate(self.case.questions):
            samples = draws[index * per_question : (index + 1) * per_question]
            mass = _option_mass(question, [(draw.text, 1 / per_question) for draw in samples])
            scored = self._scored(question, mass, ms)
            replies_seen = "\n".join(repr(draw.text) for draw in samples)
            predictions.append(replace(scored, prompt=samples[0].prompt, output=replies_seen))
        return predictions

    def _messages(self, question: Question) -> tuple[Message, ...]:
        labels = decision_labels(question)
        if len(labels) < len(question.options) or len(labels[-1]) > 1:
            raise LvwbError(
                f"{question.id} of {self.case.id} has {len(question.options)} options.",
                "The LvW prompts label at most 26 choices or 10 levels.",
            )
        return conversation(decision_prompt(self.case.state, question), self.system_prompt)

    def _failed(self, replies: Sequence[Reply]) -> list[Prediction]:
        message = next(reply.message for reply in replies if isinstance(reply, Failed))
        return [
            replace(self._scored(question, {}, 0), error=message, outcome="error", why=message)
            for question in self.case.questions
        ]

    def _scored(self, question: Question, mass: dict[str, float], ms: float) -> Prediction:
        blank = Prediction(
            track="decide",
            config=self.case.workflow,
            id=self.case.id,
            question=question.id,
            type=question.type,
            correct=False,
            ms=round(ms, 1),
            item_hash=case_hash(self.case),
            item={"state": self.case.state, "question": question.to_row()},
        )
        return marked_decision(blank, question, mass)


def marked_decision(base: Prediction, question: Question, mass: Mapping[str, float]) -> Prediction:
    score = score_decision(question, mass)
    gold = dict(zip(question.options, question.gold, strict=True))
    predicted = dict(zip(question.options, score.probabilities, strict=True))
    chosen = max(predicted, key=predicted.__getitem__)
    expected = " or ".join(key for key in gold if gold[key] == max(question.gold))
    outcome: Outcome = "right" if score.careful else "wrong"
    why = f"The model favours {chosen} ({score.confidence:.0%}); the expected answer is {expected}."
    if not score.answered:
        outcome, chosen = "unparsed", ""
        why = "The model gave no label, so the decision is scored as uniform."
    return replace(
        base,
        probabilities=predicted,
        correct=score.correct,
        outcome=outcome,
        careful_extracted=chosen,
        why=why,
        expected=expected,
        gold=gold,
        unanswered=not score.answered,
    )


ADAPTERS: dict[str, tuple[Capability, Callable[[DecideCase], Attempt]]] = {
    "logprobs": ("decide", DecideCase.by_logprobs),
    "systemone": ("decide natively", DecideCase.natively),
    "sampled": ("generate", DecideCase.by_sampling),
}
"""The adapters, in the order that `auto` tries them. A decision model cannot use the first."""


def _option_mass(question: Question, texts: Iterable[tuple[str, float]]) -> dict[str, float]:
    options = dict(zip(decision_labels(question), question.options, strict=True))
    mass: dict[str, float] = defaultdict(float)
    for text, probability in texts:
        if (label := spelled_label(text)) in options:
            mass[options[label]] += probability
    return mass
