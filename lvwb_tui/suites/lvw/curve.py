"""The budget curve: a track for each thinking budget, all cut from one trace of thought."""

import dataclasses
from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean

from msgspec.structs import replace

from lvwb_scorer.differences import paired_interval, paired_p_value
from lvwb_scorer.items import Item
from lvwb_tui.exchange import Capability, Generate, Generated, Message
from lvwb_tui.formatting import counted, percent, points, points_range
from lvwb_tui.records import Board, Prediction, TrackResult
from lvwb_tui.suites.base import Attempt, Task, Track
from lvwb_tui.suites.lvw.answering import Reword, item_hash, item_request, marked_reply
from lvwb_tui.suites.lvw.prompts import SHORT_ANSWERS
from lvwb_tui.suites.lvw.suite import Budgets
from lvwb_tui.suites.lvw.summary import summarise_replies

ANSWER_CUE = "Answer:"

BoardFor = Callable[[str, Sequence[Task], str], Board]
"""Takes a track's name, its tasks, and words for how its thought is closed."""


def track_name(budget: int) -> str:
    return f"think@{budget}"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Curve:
    items: Sequence[Item]
    budgets: Sequence[int]  # smallest first
    lengths: Budgets  # of the answers
    system_prompt: str
    reword: Reword
    needs: Callable[[Item], tuple[Capability, ...]]  # for its media

    def tracks(self, board_for: BoardFor) -> list[Track]:
        """Return a track for each budget, largest first: its replies contain the others'."""
        tracks = []
        for budget in reversed(self.budgets):
            if budget:
                branching = self._track(budget, "close thoughts", self._branch, board_for)
                asking = self._track(budget, "generate", self._ask_again, board_for)
                tracks.append(dataclasses.replace(branching, fallbacks=(asking,)))
            else:
                tracks.append(self._track(0, "generate", self._without_thought, board_for))
        return tracks

    def _track(
        self,
        budget: int,
        needs: Capability,
        attempt: Callable[[Item, int], Attempt],
        board_for: BoardFor,
    ) -> Track:
        name, branching = track_name(budget), needs == "close thoughts"
        tasks = tuple(
            Task(i.config, i.id, item_hash(i), partial(attempt, i, budget), self.needs(i))
            for i in self.items
        )
        closing = "closed by a new turn" if budget and not branching else ""
        is_largest = budget == self.budgets[-1]
        return Track(
            name=name,
            needs=needs,
            unit="item",
            tasks=tasks,
            board=board_for(name, tasks, closing),
            summarise=partial(_summarise, budget=budget),
            follows=branching and not is_largest,
            conclude=partial(self._conclusion, branching=branching) if is_largest else None,
        )

    def _request(self, item: Item, track: str) -> Generate:
        return self.reword(item_request(item, track, self.lengths, self.system_prompt), item, track)

    def _without_thought(self, item: Item, budget: int) -> Attempt:
        (reply,) = yield [self._request(item, "answer")]
        return [marked_reply(item, track_name(budget), reply)]

    def _branch(self, item: Item, budget: int) -> Attempt:
        *smaller, largest = (budget for budget in self.budgets if budget)
        request = replace(
            self._request(item, "reason"),
            max_tokens=largest + self._request(item, "answer").max_tokens,
            thinking_budget=largest,
            branches=tuple(smaller),
            answer_cue=ANSWER_CUE if item.answer_type in SHORT_ANSWERS else "",
        )
        (reply,) = yield [request]
        if isinstance(reply, Generated) and budget != largest:
            reply = reply.branches[smaller.index(budget)]
        return [marked_reply(item, track_name(budget), reply)]

    def _ask_again(self, item: Item, budget: int) -> Attempt:
        """Ask within the budget, then again if cut off: a server cannot continue a thought."""
        thinking, answering = self._request(item, "reason"), self._request(item, "answer")
        (first,) = yield [replace(thinking, max_tokens=budget)]
        reply, what = first, SHORT_ANSWERS.get(item.answer_type)
        if isinstance(first, Generated) and first.finish == "length":
            if what or first.thought == "open":
                so_far = f"{first.reasoning}\n{first.text}".strip()
                stop = f"Reply with {what} only." if what else "Write your reply now."
                turns = Message("assistant", so_far), Message("user", f"Stop thinking. {stop}")
                (reply,) = yield [replace(answering, messages=(*thinking.messages, *turns))]
                if isinstance(reply, Generated):
                    tokens, ms = first.output_tokens + reply.output_tokens, first.ms + reply.ms
                    reply = replace(
                        reply, reasoning=so_far, output_tokens=tokens, ms=ms, forced=True
                    )
            else:  # the thought is over, and the reply needs its room
                (reply,) = yield [replace(thinking, max_tokens=budget + answering.max_tokens)]
        return [marked_reply(item, track_name(budget), reply)]

    def _conclusion(self, predictions: Sequence[Prediction], *, branching: bool) -> list[str]:
        by_budget = {b: [p for p in predictions if p.track == track_name(b)] for b in self.budgets}
        if len(by_budget) < 2:
            return []
        return [*([_cost_note(by_budget)] if branching else []), _budget_verdict(by_budget)]


def _summarise(predictions: Sequence[Prediction], *, budget: int) -> TrackResult:
    return replace(summarise_replies(predictions), thinking_budget=budget)


def _cost_note(by_budget: dict[int, list[Prediction]]) -> str:
    total = sum(p.output_tokens for group in by_budget.values() for p in group)
    shared = sum(
        min(budget, p.output_tokens) if p.forced else p.output_tokens
        for budget, group in by_budget.items()
        if 0 < budget < max(by_budget)
        for p in group
    )
    return f"The curve took {total - shared:,} output tokens, where separate runs take {total:,}."


def _budget_verdict(by_budget: dict[int, list[Prediction]]) -> str:
    """Compare the best budget with the smallest, correcting for multiple comparisons."""
    least, *others = by_budget
    items = list(zip(*by_budget.values(), strict=True))
    if not (usable := [item for item in items if not any(p.error for p in item)]):
        return "No item was answered at every budget."
    right = {b: [item[i].outcome == "right" for item in usable] for i, b in enumerate(by_budget)}
    best = max(others, key=lambda budget: sum(right[budget]))
    gains = [after - before for before, after in zip(right[least], right[best], strict=True)]
    failed = f"; {len(items) - len(usable):,} with errors left out" if usable != items else ""
    alpha = 0.05 / len(others)
    interval = paired_interval(gains, alpha)
    if paired_p_value(gains) >= alpha or interval[0] <= 0 <= interval[1]:
        verdict = f"no budget is shown to beat {least:,}, not even {best:,}"
    elif interval[0] > 0:
        verdict = f"{best:,} is best, and beats {least:,}"
    else:
        verdict = f"{least:,} beats even the best of the others, {best:,}"
    curve = ", ".join(f"{percent(fmean(marks))} at {b:,}" for b, marks in right.items())
    evidence = f"95% {points_range(interval)}, {counted(len(gains), 'item')}{failed}"
    return (
        f"Accuracy by thinking budget is {curve}: {verdict} "
        f"({points(fmean(gains))} points, {evidence})."
    )
