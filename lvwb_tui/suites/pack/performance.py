"""Turns a pack's performance cases into loads that the run times, outside the pass rate."""

from collections.abc import Sequence
from functools import partial

import msgspec
from msgspec.structs import replace

from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.metrics import Metric
from lvwb_tui.plan import Plan
from lvwb_tui.records import TIMED_ONLY, Prediction, Score, TrackResult
from lvwb_tui.suites.base import Attempt, Predictions, SpeedCase, Task, Track
from lvwb_tui.suites.pack.capabilities import makes_media, takes_media
from lvwb_tui.suites.pack.cases import Case
from lvwb_tui.suites.pack.loads import PERFORMANCE, LoadKeys
from lvwb_tui.suites.pack.marking import request_for
from lvwb_tui.suites.pack.suite import SMOKE_TOKENS
from lvwb_tui.suites.picking import board_for, grouped, picked
from lvwb_tui.suites.scoring import track_result

SMOKE_CONTEXT = 2000  # tokens


def why_not_timed(case: Case) -> str:
    keys = msgspec.convert(case.metadata, LoadKeys)
    if takes_media(case.required) or makes_media(case.required):
        return "only text is timed"
    if not (keys.base_prompt or any(turn.content.strip() for turn in case.turns)):
        return "it has no prompt to time"
    return ""


def speed_cases(cases: Sequence[Case], plan: Plan) -> tuple[tuple[SpeedCase, ...], dict[str, str]]:
    """Return the cases to time, and why any that was chosen is N/A."""
    timed = [_speed_case(case, plan) for case in cases if case.is_timed]
    if plan.profile == "smoke" and not plan.limit:
        sets = grouped(timed, lambda case: case.category).values()
        timed = [min(group, key=_tokens) for group in sets]
    timed = picked(timed, lambda case: case.category, (), plan.limit)
    reason = f"the smoke profile times no prompt of more than {SMOKE_CONTEXT:,} tokens"
    absent = {c.id: reason for c in timed if plan.profile == "smoke" and c.context > SMOKE_CONTEXT}
    return tuple(case for case in timed if case.id not in absent), absent


def _speed_case(case: Case, plan: Plan) -> SpeedCase:
    keys = msgspec.convert(case.metadata, LoadKeys)
    case = replace(case, prompt=case.prompt or keys.base_prompt)
    if plan.profile == "smoke":
        case = replace(case, max_tokens=min(case.max_tokens, SMOKE_TOKENS))
    return SpeedCase(
        id=case.id,
        category=case.category,
        request=request_for(case, thinking=False, seed=plan.seed, system_prompt=plan.system_prompt),
        at_once=keys.concurrency,
        context=keys.target_tokens,
        expected=str(keys.expected_correct),
    )


def _tokens(case: SpeedCase) -> int:
    return case.at_once * (case.context + case.request.max_tokens)


def unscored_track(name: str, cases: Sequence[SpeedCase], plan: Plan, title: str) -> Track:
    """List the cases of a run that only times, since a result must have a track."""
    tasks = tuple(
        Task(case.category, case.id, _hash(case), partial(_listed, name, case)) for case in cases
    )
    board = board_for(name, tasks, plan, title, plan.profile, TIMED_ONLY)
    return Track(
        name=name, needs="generate", unit="case", tasks=tasks, board=board, summarise=summarise
    )


def _hash(case: SpeedCase) -> str:
    return fingerprint(case.request, case.at_once, case.context, case.expected)


def _listed(track: str, case: SpeedCase) -> Attempt:
    yield []
    return [
        Prediction(
            track=track,
            config=case.category,
            id=case.id,
            type=PERFORMANCE,
            correct=False,
            ms=0,
            outcome="measured",
            why="A performance case is not marked. Its figures are in the run's speed table.",
            prompt=case.request.messages[-1].content,
            item_hash=_hash(case),
        )
    ]


def only_timed(predictions: Predictions) -> bool:
    return all(prediction.type == PERFORMANCE for prediction in predictions)


def summarise(predictions: Predictions) -> TrackResult:
    def unscored(some: Predictions) -> Score:
        return Score(n=len(some), accuracy=0, unscored=TIMED_ONLY)

    metric = Metric(key="accuracy", title="Pass rate")
    return track_result(predictions, metric, unscored(predictions), unscored)
