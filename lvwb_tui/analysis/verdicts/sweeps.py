"""Says which of a sweep's models or prompts to use, or what stands in the way."""

import dataclasses
from collections.abc import Iterator
from statistics import fmean

from lvwb_tui.analysis.compare.paired import Gap
from lvwb_tui.analysis.criterion import INSTEAD, NOT_ACCURACY
from lvwb_tui.analysis.loaded_run import reference_to
from lvwb_tui.analysis.marks import stricter_test
from lvwb_tui.analysis.sweep.choice import Doubt
from lvwb_tui.analysis.sweep.fallback import Fallback
from lvwb_tui.analysis.sweep.findings import Findings
from lvwb_tui.analysis.sweep.steps import decline_note
from lvwb_tui.analysis.verdicts import drifts
from lvwb_tui.analysis.verdicts.base import Step, Tone, Verdict
from lvwb_tui.analysis.verdicts.correction import needs_correction
from lvwb_tui.analysis.verdicts.study_steps import EASIER, drift_step, repeat_step
from lvwb_tui.analysis.verdicts.study_words import (
    MODELS,
    Words,
    all_guess,
    are,
    guessing_line,
    joined,
    luck_line,
    questions,
    roughly,
    score_text,
    scores_text,
)
from lvwb_tui.formatting import byte_size, counted, percent
from lvwb_tui.plan import shell_line


def sweep_verdict(found: Findings) -> Verdict:
    words = _SweepWords(found)
    if not found.judged:
        verdict = words.unjudged()
    elif found.waiting:
        verdict = words.so_far()
    else:
        verdict = words.by_score()
        verdict = words.by_drift(found.fallback, verdict) if found.fallback else verdict
    details = tuple(filter(None, (*verdict.details, *words.cautions())))
    return dataclasses.replace(verdict, bars=tuple(found.bars), details=details)


def unranked_verdict(words: Words, finished: int, waiting: int, *, by_loss: bool) -> Verdict:
    """Return the verdict of a sweep whose runs give nothing to compare."""
    if not finished:
        if waiting:
            return Verdict("The sweep has begun.", f"No {words.noun} has finished yet.", "unsure")
        return Verdict(f"No {words.noun} could be run.", "", "bad")
    why = "The runs share no questions."
    if by_loss:
        why = "A loss needs two questions that no run lost to an error, and the runs share fewer."
    return Verdict(f"These {words.noun}s cannot be ranked.", why, "bad")


class _SweepWords:
    def __init__(self, found: Findings) -> None:
        self._found, self._choice, self._evidence = found, found.choice, found.evidence
        self._names, self._words, self._metric = found.names, found.words, found.evidence.metric
        self._pool, self._loss = found.evidence.pool, bool(found.criterion.loss)
        self._asked = questions(self._pool.n, self._pool.unit)
        self._within = f"within {self._metric.show_margin(found.evidence.margin)}"

    def unjudged(self) -> Verdict:
        noun = self._words.noun
        if self._found.criterion.by:
            return Verdict(f"Only one {noun} has a loss.", "A loss means nothing alone.", "unsure")
        lead = f"These {noun}s cannot be ranked."
        return Verdict(lead, self._found.criterion.why, "unsure", details=(INSTEAD,))

    def so_far(self) -> Verdict:
        best = self._choice.best
        lead = f"{self._names[best]} leads so far, with {self._score(best)}."
        return Verdict(lead, f"{counted(self._found.waiting, self._words.noun)} to go.", "unsure")

    def by_score(self) -> Verdict:
        if self._choice.pick is not None:
            return self._use(self._choice.pick)
        if self._choice.doubt:
            return self._too_close(self._choice.doubt)
        return self._none_is_sound()

    def by_drift(self, fallback: Fallback, scored: Verdict) -> Verdict:
        """Choose by drift where the scores could not, or else add why drift cannot."""
        found, run, score = fallback.drifts, fallback.pick, self._score_name
        limit = f"a KL within {found.max_kl:g}"
        if run is None:
            why = f"no file has {limit}. --max-kl sets that limit"
            why = f"{score} rules out each file with {limit}" if fallback.close else why
            details = (*scored.details, f"Drift cannot decide either, since {why}.")
            return dataclasses.replace(scored, details=details)
        if any(fallback.sizes[other] < fallback.sizes[run] for other in fallback.close):
            limit += f" that {score} does not rule out"
        doubt, size = "", byte_size(fallback.sizes[run])
        if run == found.reference:
            why = f"It is the unquantised file ({size}), and no smaller one has {limit}."
        elif run not in fallback.close:
            why = f"By {score} it is safe ({size}), and no smaller file has {limit}."
        else:
            kl, same_top = found.by_run[run]
            why = (
                f"It is the smallest file ({size}) with {limit}. Its KL is {kl.value:.2g}, and it "
                f"picks the same next token as the original {percent(same_top)} of the time."
            )
            if kl.high > found.max_kl:
                doubt = "Its likely range reaches past the limit, so it may lie just outside."
        return Verdict(
            f"{'Probably use' if doubt else 'Use'} {self._names[run]}.",
            f"That goes by drift, because {score} cannot decide on {self._asked}.",
            "unsure" if doubt else "good",
            details=(why, doubt, f"By {score} alone: {scored.headline}", drifts.NOT_ACCURACY),
            steps=scored.steps if self._choice.doubt else (),
        )

    def cautions(self) -> Iterator[str]:
        found, choice, noun = self._found, self._choice, self._words.noun
        pick = choice.pick if found.judged else None
        if found.wordings and not found.waiting:
            run = choice.best if pick is None else pick
            which = "best" if pick is None else "chosen"
            yield f"The {which} {noun} has {found.wordings[run]}."
        if found.judged:
            named = found.fallback.pick if found.fallback else pick
            named = choice.best if named is None else named
            yield from needs_correction(found.runs[named].result, self._names[named])
            yield decline_note(self._evidence, found.steps, self._names)
        if found.failed:
            yield f"{counted(found.failed, noun)} could not be run."
        if self._loss and found.judged:
            yield NOT_ACCURACY

    def _use(self, run: int) -> Verdict:
        choice, words, size = self._choice, self._words, self._size(run)
        others = choice.gaps if run == choice.best else [choice.best]
        nearest = max(others, key=self._evidence.merit, default=None)
        details, steps = [], [] if nearest is None else [self._compare(nearest, run)]
        if not choice.gaps:
            reason = (
                f"It is the only {words.noun} that ran, and it beats guessing on {self._asked}."
            )
        elif run == choice.best:
            second = max(choice.gaps, key=self._evidence.merit)
            if all(self._evidence.is_ahead(run, other) for other in choice.gaps):
                how = "has a lower loss than" if self._loss else "beats"
                rival = self._names[second] if len(choice.gaps) == 1 else "every other"
                ahead = self._scores(run, second)
                reason = f"It {how} {rival}, {ahead} on {self._asked}."
            else:
                reason = (
                    f"It scores best, {self._score(run)} on {self._asked}. It may not be the very "
                    f"best, but it is {self._within} of every other or ahead."
                )
            details.append(self._gap_line(second, run, choice.gaps[second]))
            details += self._ruled_out(run)
        else:
            reason = (
                f"It is the {words.smallest}{size} that is as good as {self._names[choice.best]}, "
                f"{self._scores(run, choice.best)} on {self._asked}."
            )
            details.append(self._gap_line(run, choice.best, choice.gaps[run]))
            details.append(f"As good means that it is shown to be {self._within} of the best.")
        if doubt := choice.doubt:
            more, step = self._to_settle(doubt.units_needed)
            name = self._names[doubt.run]
            details.append(f"The {words.smaller} {name} is still too close to call. {more}")
            steps[:0] = [step] if step else []
        tone: Tone = "good" if choice.gaps else "unsure"
        return Verdict(f"Use {self._names[run]}.", reason, tone, (), tuple(details), tuple(steps))

    def _too_close(self, doubt: Doubt) -> Verdict:
        choice, name, rival = self._choice, self._names[doubt.run], self._names[doubt.rival]
        ahead, behind = sorted((doubt.run, doubt.rival), key=self._evidence.merit, reverse=True)
        standing = (
            f"{self._names[ahead]} leads {self._names[behind]}, {self._scores(ahead, behind)}"
        )
        if self._score(ahead) == self._score(behind):
            standing = f"{name} and {rival} are level at {self._score(ahead)}"
        more, step = self._to_settle(doubt.units_needed)
        details = [
            f"{name}{self._size(doubt.run)} is not yet shown to be {self._within} of {rival}.",
            self._gap_line(doubt.run, doubt.rival, doubt.gap),
        ]
        if choice.safe is not None:
            details.append(f"Until then, {self._names[choice.safe]} is the safe choice.")
        steps = tuple(filter(None, (step, self._drift(), self._compare(doubt.rival, doubt.run))))
        reason = f"{standing} on {self._asked}. {more}"
        return Verdict("Too close to call.", reason, "unsure", (), tuple(details), steps)

    def _none_is_sound(self) -> Verdict:
        choice, pool, count = self._choice, self._pool, len(self._names)
        best = self._names[choice.best]
        if self._loss:
            reason = f"{best} has the lowest loss, but it lost too many questions to errors."
            return Verdict("Errors spoil this sweep.", reason, "bad")
        why = ""
        if self._evidence.beats_guessing_only_alone(choice.best):
            why = stricter_test(count, self._words.noun)
        level = fmean(pool.chance)
        fails = guessing_line(best, self._metric, self._evidence.scores[choice.best], level, why)
        if any(choice.above_chance):
            reason = f"No other is shown to be {self._within} of {best}, on {self._asked}."
            return Verdict("The best may be guessing.", reason, "unsure", details=(fails,))
        if count == 1:
            return Verdict(f"The only {self._words.noun} that ran may be guessing.", fails, "bad")
        above = self._evidence.scores[choice.best] > level
        lead, reason = all_guess(count, pool.n, pool.unit, above=above)
        step = None
        if needed := choice.units_to_beat_chance:
            fails += f" At that score, about {roughly(needed - pool.n):,} more would show it."
            step = self._to_settle(needed)[1]
        steps = tuple(filter(None, (self._drift(), step))) or (EASIER,)
        return Verdict(lead, reason, "bad", details=(fails,), steps=steps)

    def _to_settle(self, needed: int | None) -> tuple[str, Step | None]:
        """Say how many more questions would settle it, given how many it needs in all."""
        if not needed:
            return "No practical number of questions would settle it at this margin.", None
        found, more = self._found, roughly(needed - self._pool.n)
        step = repeat_step("sweep", found.plans, found.runs, self._pool.tracks, more, found.flags)
        return f"About {more:,} more would probably settle it.", step

    def _compare(self, *pair: int) -> Step:
        runs = (reference_to(self._found.runs[run]) for run in pair)
        command = shell_line(["lvwb", "compare", *runs, *self._found.flags, "--flips"])
        return Step("See where they differ", "compare", command)

    def _drift(self) -> Step | None:
        found = self._found
        return None if found.fallback or found.wordings else drift_step(found.plans, found.runs)

    def _gap_line(self, run: int, against: int, gap: Gap) -> str:
        metric, merit = self._metric, self._evidence.merit
        ahead, behind = (run, against) if merit(run) > merit(against) else (against, run)
        turn = metric.sign * (1 if ahead == run else -1)
        low, high = sorted(turn * end for end in gap.interval)
        what = f"{self._names[ahead]}'s lead over {self._names[behind]}"
        what = what if gap.difference else "the gap"
        likely = f"{metric.show_gap_interval((low, high))} {metric.gap_unit}"
        return f"The likely range of {what} is {likely}. {luck_line(gap, self._pool.unit)}".rstrip()

    def _ruled_out(self, best: int) -> Iterator[str]:
        """Say why no smaller model will do, unless the first line has named the only one."""
        costs, gaps = self._found.costs, self._choice.gaps
        smaller = [run for run in gaps if 0 < costs[run] < (costs[best] or float("inf"))]
        worse = [self._names[run] for run in smaller if gaps[run].verdict == "worse"]
        if worse and len(gaps) > 1:
            yield f"The {self._words.smaller} {are(worse)} shown to be worse."
        if others := [self._names[run] for run in smaller if gaps[run].verdict != "worse"]:
            why = f"{are(others)} not shown to beat guessing"
            if self._loss:
                why = f"{joined(others)} lost too many questions to errors"
            yield f"The {self._words.smaller} {why}."

    def _size(self, run: int) -> str:
        size = self._found.runs[run].result.model.size_bytes
        return f" ({byte_size(size)})" if size and self._words is MODELS else ""

    def _score(self, run: int) -> str:
        return score_text(self._metric, self._evidence.scores[run])

    def _scores(self, first: int, second: int) -> str:
        scores = self._evidence.scores
        return scores_text(self._metric, scores[first], scores[second])

    @property
    def _score_name(self) -> str:
        if self._loss:
            return "the loss"
        return "accuracy" if self._metric.counts_right else self._metric.phrase
