"""The calibrated track: decide's probabilities under temperatures fitted on train cases."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from statistics import fmean, stdev

from msgspec.structs import replace

from lvwb_scorer.calibration import fit_temperature, tempered
from lvwb_scorer.decisions import prior_scores, score_decision
from lvwb_scorer.items import Case, Question
from lvwb_scorer.statistics import round_half_away
from lvwb_tui.formatting import counted
from lvwb_tui.records import Board, Prediction, Score, TrackResult
from lvwb_tui.suites.base import Attempt, Task, Track
from lvwb_tui.suites.lvw.deciding import ADAPTERS, DecideCase, case_hash, marked_decision
from lvwb_tui.suites.lvw.summary import summarise_decide

TRACK = "calibrated"
TRAIN_CASES = 20  # at most, from each workflow: enough to fit three temperatures
_FITTING = "fitting"  # the set name and track name that train cases run under


@dataclasses.dataclass(frozen=True, kw_only=True)
class Calibration:
    test: Sequence[Case]
    fitted_on: Sequence[Case]
    train: Sequence[Case]  # all of them, for Prior
    orders: int
    system_prompt: str

    def track(self, adapter: str, board: Board, baselines: Mapping[str, Score]) -> Track:
        def task(case: Case, config: str, track: str) -> Task:
            return Task(config, case.id, case_hash(case), partial(self._ask, adapter, case, track))

        tasks = [task(case, _FITTING, _FITTING) for case in self.fitted_on]
        tasks += [task(case, case.workflow, TRACK) for case in self.test]
        return Track(
            name=TRACK,
            needs=ADAPTERS[adapter][0],
            unit="case",
            tasks=tuple(tasks),
            board=board,
            summarise=partial(_summarise, adapter=adapter, baselines=baselines),
            settle=_calibrated,
            conclude=self._conclusion,
        )

    def _ask(self, adapter: str, case: Case, track: str) -> Attempt:
        """Ask a case in each option order and average. The first request is decide's own."""
        attempt = ADAPTERS[adapter][1]
        predictions = yield from attempt(DecideCase(case, self.system_prompt))
        rotated = [
            (place, _rotated(question, by))
            for place, question in enumerate(case.questions)
            for by in _rotations(question, self.orders, native=adapter == "systemone")
        ]
        readings = [[p] for p in predictions]
        if rotated and not predictions[0].error:
            reordered = dataclasses.replace(case, questions=tuple(q for _, q in rotated))
            rotated_predictions = yield from attempt(DecideCase(reordered, self.system_prompt))
            for (place, _), prediction in zip(rotated, rotated_predictions, strict=True):
                readings[place].append(prediction)
        return [replace(_averaged(group), track=track) for group in readings]

    def _conclusion(self, predictions: Sequence[Prediction]) -> list[str]:
        raw, fitted = ([p for p in predictions if p.track == t] for t in ("decide", TRACK))
        if not any(p.temperature for p in fitted):
            return ["Nothing was calibrated, since no train case was answered."]
        decisions = zip(raw, fitted, prior_scores(self.train, self.test), strict=True)
        cases = [[next(decisions) for _ in case.questions] for case in self.test]
        # A failure is scored as uniform, which would pass for calibration.
        usable = [case for case in cases if not any(a.error or b.error for a, b, _ in case)]
        if not usable:
            return ["No case was answered both raw and calibrated."]
        kls = [[(_kl(a), _kl(b), prior.kl) for a, b, prior in case] for case in usable]
        before, after, prior = map(fmean, zip(*(kl for case in kls for kl in case), strict=True))
        by_case = [fmean(ours - theirs for _, ours, theirs in case) for case in kls]
        failed = f"; {len(cases) - len(usable):,} with errors left out" if usable != cases else ""
        gap, n = fmean(by_case), len(by_case)
        # Student's quantile, to within 3% from five cases up.
        reach = (1.96 + 3 / (n - 1)) * stdev(by_case) / math.sqrt(n) if n >= 5 else math.inf
        verdict = "ahead of" if gap < -reach else "behind" if gap > reach else "not told apart from"
        interval = f"95% {gap - reach:+.3f} to {gap + reach:+.3f}, " if n >= 5 else ""
        return [
            f"Calibration takes the KL from {round_half_away(before, 4):.3f} to "
            f"{round_half_away(after, 4):.3f}, which is {verdict} Prior's {prior:.3f} "
            f"({gap:+.3f}, {interval}{counted(n, 'case')}{failed})."
        ]


def _rotations(question: Question, orders: int, *, native: bool) -> range:
    """Return the option rotations to ask. Levels and native true/false have a fixed order."""
    fixed = question.type == "score" or (native and question.type == "noul")
    return range(1, 1 if fixed else min(orders, len(question.options)))


def _rotated(question: Question, by: int) -> Question:
    options = question.options[by:] + question.options[:by]
    return dataclasses.replace(
        question,
        id=f"{question.id}_{by}",
        options=options,
        gold=question.gold[by:] + question.gold[:by],
        criteria={option: question.criteria.get(option) for option in options},
    )


def _averaged(predictions: Sequence[Prediction]) -> Prediction:
    """Average one question's predictions, given the usual order first. Any error fails it."""
    first = predictions[0]
    if error := next((p.error for p in predictions if p.error), ""):
        return replace(_rescored(first, {}), error=error, outcome="error", why=error)
    readings = [(p.full_probabilities, sum(p.full_probabilities.values())) for p in predictions]
    shares = {
        option: fmean(masses[option] / total for masses, total in readings if total)
        for option in first.gold
        if any(total for _, total in readings)
    }
    return _rescored(first, shares)


def _calibrated(predictions: Sequence[Prediction]) -> list[Prediction]:
    examples = defaultdict(list)
    for p in predictions:
        if p.track == _FITTING and not p.unanswered:
            examples[p.type].append(([*p.probabilities.values()], [*p.gold.values()]))
    temperatures = {kind: round(fit_temperature(pairs), 3) for kind, pairs in examples.items()}
    calibrated = []
    for p in predictions:
        if p.track == TRACK and not p.unanswered and p.type in temperatures:
            temperature = temperatures[p.type]
            shares = tempered([*p.probabilities.values()], temperature)
            p = _rescored(p, dict(zip(p.probabilities, shares, strict=True)))
            p = replace(p, temperature=temperature)
        if p.track == TRACK:
            calibrated.append(p)
    return calibrated


def _summarise(
    predictions: Sequence[Prediction], *, adapter: str, baselines: Mapping[str, Score]
) -> TrackResult:
    temperatures = {p.type: p.temperature for p in predictions if p.temperature}
    scores = summarise_decide(predictions, adapter=adapter, baselines=baselines)
    unfitted = {p.type for p in predictions if not (p.unanswered or p.temperature)}
    warnings = [
        f"No {kind} question of the train cases was answered, so that type is not calibrated."
        for kind in sorted(unfitted)
    ]
    return replace(scores, temperatures=temperatures, warnings=(*warnings, *scores.warnings))


def _rescored(prediction: Prediction, shares: Mapping[str, float]) -> Prediction:
    question = Question.from_row(prediction.item["question"])
    return marked_decision(replace(prediction, full_probabilities={}), question, shares)


def _kl(prediction: Prediction) -> float:
    shares = {} if prediction.unanswered else prediction.probabilities
    return score_decision(Question.from_row(prediction.item["question"]), shares).kl
