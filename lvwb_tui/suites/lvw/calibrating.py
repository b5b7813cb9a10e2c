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
TRAIN_CASES = 20  # from each workflow, at most: three numbers need few
_FITTING = "fitting"  # the set, and the track of the lines, that train cases pass under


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
        """The first request is decide's own, so the journal answers it."""
        attempt = ADAPTERS[adapter][1]
        lines = yield from attempt(DecideCase(case, self.system_prompt))
        turned = [
            (place, _rotated(question, by))
            for place, question in enumerate(case.questions)
            for by in _rotations(question, self.orders, native=adapter == "systemone")
        ]
        readings = [[line] for line in lines]
        if turned and not lines[0].error:
            reordered = dataclasses.replace(case, questions=tuple(q for _, q in turned))
            more = yield from attempt(DecideCase(reordered, self.system_prompt))
            for (place, _), line in zip(turned, more, strict=True):
                readings[place].append(line)
        return [replace(_averaged(group), track=track) for group in readings]

    def _conclusion(self, predictions: Sequence[Prediction]) -> list[str]:
        raw, fitted = ([p for p in predictions if p.track == t] for t in ("decide", TRACK))
        if not any(line.temperature for line in fitted):
            return ["Nothing was calibrated, since no train case was answered."]
        decisions = zip(raw, fitted, prior_scores(self.train, self.test), strict=True)
        cases = [[next(decisions) for _ in case.questions] for case in self.test]
        # A failure is scored as uniform, which would pass for calibration.
        sound = [case for case in cases if not any(a.error or b.error for a, b, _ in case)]
        if not sound:
            return ["No case was answered both raw and calibrated."]
        kls = [[(_kl(a), _kl(b), prior.kl) for a, b, prior in case] for case in sound]
        before, after, prior = map(fmean, zip(*(kl for case in kls for kl in case), strict=True))
        by_case = [fmean(ours - theirs for _, ours, theirs in case) for case in kls]
        failed = f"; {len(cases) - len(sound):,} with errors left out" * (sound != cases)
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
    """Levels have an order of their own, and so have a decision model's true and false."""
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


def _averaged(lines: Sequence[Prediction]) -> Prediction:
    """One question's lines, the usual order first. A failure in any order fails it."""
    first = lines[0]
    if error := next((line.error for line in lines if line.error), ""):
        return replace(_remarked(first, {}), error=error, outcome="error", why=error)
    read = [(line.full_probabilities, sum(line.full_probabilities.values())) for line in lines]
    shares = {
        option: fmean(masses[option] / total for masses, total in read if total)
        for option in first.gold
        if any(total for _, total in read)
    }
    return _remarked(first, shares)


def _calibrated(predictions: Sequence[Prediction]) -> list[Prediction]:
    examples = defaultdict(list)
    for line in predictions:
        if line.track == _FITTING and not line.unanswered:
            examples[line.type].append(([*line.probabilities.values()], [*line.gold.values()]))
    temperatures = {kind: round(fit_temperature(pairs), 3) for kind, pairs in examples.items()}
    lines = []
    for line in predictions:
        if line.track == TRACK and not line.unanswered and line.type in temperatures:
            temperature = temperatures[line.type]
            shares = tempered([*line.probabilities.values()], temperature)
            line = _remarked(line, dict(zip(line.probabilities, shares, strict=True)))
            line = replace(line, temperature=temperature)
        if line.track == TRACK:
            lines.append(line)
    return lines


def _summarise(
    predictions: Sequence[Prediction], *, adapter: str, baselines: Mapping[str, Score]
) -> TrackResult:
    temperatures = {line.type: line.temperature for line in predictions if line.temperature}
    scores = summarise_decide(predictions, adapter=adapter, baselines=baselines)
    unfitted = {line.type for line in predictions if not (line.unanswered or line.temperature)}
    warnings = [
        f"No {kind} question of the train cases was answered, so that type is not calibrated."
        for kind in sorted(unfitted)
    ]
    return replace(scores, temperatures=temperatures, warnings=(*warnings, *scores.warnings))


def _remarked(line: Prediction, shares: Mapping[str, float]) -> Prediction:
    question = Question.from_row(line.item["question"])
    return marked_decision(replace(line, full_probabilities={}), question, shares)


def _kl(line: Prediction) -> float:
    shares = {} if line.unanswered else line.probabilities
    return score_decision(Question.from_row(line.item["question"]), shares).kl
