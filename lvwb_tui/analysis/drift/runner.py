"""Measures drift: one pass of the reference, and then each other file against what it kept."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from lvwb_tui.analysis.asking import Asker
from lvwb_tui.analysis.candidates import candidate_names, short_names
from lvwb_tui.analysis.drift.documents import Corpus, Document, build_corpus, open_texts
from lvwb_tui.analysis.drift.figures import Drift, measure
from lvwb_tui.analysis.drift.files import open_reference, prompter_of, tokenizer_fingerprint
from lvwb_tui.analysis.drift.limits import Limits
from lvwb_tui.analysis.drift.summary import DriftSummary, File
from lvwb_tui.analysis.loadable import Loadable
from lvwb_tui.analysis.study import Study
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Failed, ScoredTokens, ScoreTokens
from lvwb_tui.plan import Plan
from lvwb_tui.run.model_slot import ModelSlot, Opener, open_model
from lvwb_tui.run.plans import check_plan
from lvwb_tui.store.journal import Journal

TOP_TOKENS = 1024
GROUP_BYTES = 160 * 2**20  # of the reference's distributions that are in memory at once


def drift_study(
    reference: Plan,
    others: Sequence[Plan],
    limits: Limits,
    opener: Opener = open_model,
    *,
    exact: bool = False,
) -> Study:
    """Set drift up, and raise at once for the mistakes that need no model to find."""
    for plan in (reference, *others):
        check_plan(plan)

    def work(study: Study) -> None:
        for summary in measure_drift(reference, others, limits, opener, study, exact=exact):
            study.summary = summary

    return Study(work)


def measure_drift(
    reference: Plan,
    others: Sequence[Plan],
    limits: Limits,
    opener: Opener,
    study: Study,
    *,
    exact: bool = False,
) -> Iterator[DriftSummary]:
    """Yield the summary as it grows. The reference's plan names the text, in `data` and `limit`."""

    def report(model: Loadable, doing: str, done: int, total: int) -> None:
        study.topic, study.progress = model.name, f"{doing} {done}/{total}"

    with Journal() as journal, ModelSlot(opener, study.control, study.preparing) as slot:
        asker = Asker("drift", journal, slot, study.control, study.notice, report)
        yield from _DriftRunner(reference, others, limits, exact, study, slot, asker).run()
        asker.finish()


class _DriftRunner:
    def __init__(
        self,
        reference: Plan,
        others: Sequence[Plan],
        limits: Limits,
        exact: bool,
        study: Study,
        slot: ModelSlot,
        asker: Asker,
    ) -> None:
        self._limits, self._exact = limits, exact
        self._study, self._slot, self._asker = study, slot, asker
        self._reference = Loadable("The reference", reference)
        self._others = list(map(Loadable, candidate_names(others), others))
        self._drifts: dict[Loadable, Drift] = {}

    def run(self) -> Iterator[DriftSummary]:
        reference, plan = self._reference, self._reference.plan
        texts = open_texts(plan)
        for notice in texts.notices:
            self._study.notice(notice)
        self._check_files()
        self._turn_to(reference)
        prompter = prompter_of(reference.load(self._slot), plan.model)
        corpus = build_corpus(
            texts, plan.limit, prompter, lambda asked: self._asker.ask(reference, asked, "writing")
        )
        pieces = prompter.vocabulary.pieces
        keep = len(pieces) if self._exact else min(TOP_TOKENS, len(pieces))
        exact = keep == len(pieces)
        yield self._summary(corpus, exact)
        scores: dict[Loadable, list[ScoredTokens]] = {m: [] for m in (reference, *self._others)}
        # A kept token takes 2 bytes for its probability, and 4 for its number unless all are kept.
        for group in _groups(corpus.documents, keep * (2 if exact else 6)):
            asked = [ScoreTokens(d.tokens, d.start, shared=corpus.shared) for d in group]
            kept = self._score(reference, [replace(request, keep=keep) for request in asked])
            scores[reference] += [replace(reply, kept=b"") for reply in kept]
            asked = [replace(a, reference=r.kept) for a, r in zip(asked, kept, strict=True)]
            for other in self._remaining():
                with self._isolating_failure(other):
                    scores[other] += self._score(other, asked)
                if len(scores[other]) == len(corpus.documents):
                    found = measure(corpus.documents, scores[reference], scores[other], pieces)
                    self._drifts[other] = found
                yield self._summary(corpus, exact)
            del asked, kept  # before the next group's are made

    def _check_files(self) -> None:
        """Open each file once, so that a wrong one is refused before any long work."""
        reference = self._reference
        self._turn_to(reference)
        engine = open_reference(reference, self._slot)
        tokenizer = tokenizer_fingerprint(prompter_of(engine, reference.plan.model))
        own = engine.info.identity
        for other in self._others:
            self._turn_to(other)
            theirs = tokenizer
            with self._isolating_failure(other):
                theirs = tokenizer_fingerprint(prompter_of(other.load(self._slot), other.name))
            if theirs != tokenizer:
                raise LvwbError(
                    f"{other.name} has another tokenizer than {reference.plan.model}, so their "
                    "predictions cannot be compared token by token.",
                    "Drift compares files of one model. For different models, use `lvwb race`.",
                )
        if all(other.info and other.info.identity == own for other in self._remaining()):
            nothing = LvwbError(
                "Every file has the reference's own weights, so there is no drift to measure.",
                "Name the original model first, and then its quants.",
            )
            raise next((other.error for other in self._others if other.error), nothing)

    def _score(self, model: Loadable, requests: Sequence[ScoreTokens]) -> list[ScoredTokens]:
        too_large = self._exact and model is self._reference
        replies = self._asker.ask(model, requests, "scoring", journalled=not too_large)
        if failed := next((reply for reply in replies if isinstance(reply, Failed)), None):
            raise LvwbError(
                f"{model.name} could not score the text. {failed.message}",
                "Download or make the file again.",
            )
        return [reply for reply in replies if isinstance(reply, ScoredTokens)]

    @contextmanager
    def _isolating_failure(self, other: Loadable) -> Iterator[None]:
        try:
            yield
        except LvwbError as error:
            other.error = error
            self._slot.close()

    def _turn_to(self, model: Loadable) -> None:
        self._study.topic, self._study.progress = model.name, ""

    def _remaining(self) -> list[Loadable]:
        return [other for other in self._others if not other.error]

    def _summary(self, corpus: Corpus, exact: bool) -> DriftSummary:
        def file(model: Loadable, short: str = "") -> File:
            path = model.info.path if model.info else ""
            drift = self._drifts.get(model)
            return File(model.name, model.model, path, drift, model.error, short, model.plan)

        shorts = short_names([m.plan for m in self._others], [m.model for m in self._others])
        return DriftSummary(
            reference=file(self._reference),
            files=list(map(file, self._others, shorts)),
            corpus=corpus,
            limits=self._limits,
            top_tokens=None if exact else TOP_TOKENS,
        )


def _groups(documents: Sequence[Document], token_bytes: int) -> Iterator[list[Document]]:
    group: list[Document] = []
    for document in documents:
        if group and sum(d.scored for d in (*group, document)) * token_bytes > GROUP_BYTES:
            yield group
            group = []
        group.append(document)
    yield group
