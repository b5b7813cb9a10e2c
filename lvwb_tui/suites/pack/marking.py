"""Turns a case into a request, marks its reply, and works out the pass rate."""

import json
import re

import msgspec
from msgspec.structs import replace

from lvwb_tui.data.placeholders import joined
from lvwb_tui.evaluators.base import CannotMark, Mark
from lvwb_tui.evaluators.checking import evaluate, runs_code
from lvwb_tui.evaluators.registry import is_reserved
from lvwb_tui.evaluators.rubric import JUDGED, NeedsJudge, rubric_of
from lvwb_tui.exchange import Failed, Generate, Generated, Message, Sampler
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.metrics import Column, Metric
from lvwb_tui.records import Outcome, Prediction, TrackResult
from lvwb_tui.suites.base import Attempt, Predictions
from lvwb_tui.suites.guessing import TRIVIAL_REPLY, Guess, levels, mean_level
from lvwb_tui.suites.judge.asking import Submission, with_verdict
from lvwb_tui.suites.pack.cases import Case
from lvwb_tui.suites.pack.file_tasks import marking as file_marking
from lvwb_tui.suites.pack.file_tasks.task import FILE_TASK
from lvwb_tui.suites.pack.plug_ins import lacks_its_plug_in, plug_in_details
from lvwb_tui.suites.scoring import (
    by_difficulty,
    failed,
    marked,
    scores_by,
    share_right,
    track_result,
    with_reply,
)

_LATE_THOUGHT = re.compile(r"<think>.*?(?:</think>|\Z)", re.S)  # engines part only an opening one

_MOST_COLUMNS = 12


def case_hash(case: Case) -> str:
    asked = case.turns, case.max_tokens, case.temperature
    return fingerprint(asked, case.evaluator, case.expected, sorted(case.metadata.items()))


def request_for(case: Case, *, thinking: bool, seed: int, system_prompt: str) -> Generate:
    own_seed = int(fingerprint(seed, case.turns, length=7), 16) if case.temperature else 0
    return Generate(
        with_system(case.turns, system_prompt),
        case.max_tokens,
        thinking=thinking,
        sampler=Sampler(temperature=case.temperature, seed=own_seed),
        tools=case.tools,
    )


def with_tools_in_prompt(request: Generate) -> Generate:
    """Put the tools in the prompt, for a model whose template shows none."""
    predictions = [
        "You may call one of these tools:",
        *(json.dumps(tool, ensure_ascii=False) for tool in request.tools),
        'To do so, reply with <tool_call>{"name": ..., "arguments": {...}}</tool_call>.',
    ]
    return replace(
        request, messages=with_system(request.messages, "\n".join(predictions)), tools=()
    )


def attempt(track: str, case: Case, request: Generate) -> Attempt:
    (reply,) = yield [request]
    prediction = Prediction(
        track=track,
        config=case.category,
        id=case.id,
        type=case.evaluator,
        correct=False,
        ms=0,
        expected=expectation(case),
        item_hash=case_hash(case),
        item=msgspec.to_builtins(case),
        details=plug_in_details(case),
    )
    if isinstance(reply, Failed):
        return [failed(prediction, reply)]
    assert isinstance(reply, Generated)
    return [_marked(with_reply(prediction, reply))]


def judge(case: Case, text: str) -> Mark:
    if case.evaluator == FILE_TASK:
        return file_marking.check(case, text)
    return evaluate(case.evaluator, _LATE_THOUGHT.sub("", text), case.expected, case.metadata)


def expectation(case: Case) -> str:
    if case.evaluator == JUDGED:
        return rubric_of(case.metadata)
    if case.evaluator == FILE_TASK:
        return file_marking.expectation(case)
    wanted = case.metadata.get("expected_keywords") if case.expected is None else case.expected
    if case.evaluator == "structural_count":
        return (
            f"{case.metadata.get('unit', 'prediction')}s {case.metadata.get('op', '==')} {wanted}"
        )
    return wanted if isinstance(wanted, str) else json.dumps(wanted, ensure_ascii=False)


def summarise(predictions: Predictions) -> TrackResult:
    metric = Metric(key="accuracy", title="Pass rate", guess=mean_level(chance(predictions)))
    track = track_result(predictions, metric, share_right(predictions))
    rated = [prediction for prediction in predictions if "difficulty" in prediction.item]
    groups = scores_by(rated, lambda prediction: prediction.item["difficulty"], share_right)
    sets = list(track.per_config)[:_MOST_COLUMNS]
    return replace(
        track,
        groups=by_difficulty(groups),
        native_thinking=any(prediction.thought != "none" for prediction in predictions),
        columns=(
            *(Column(key=f"per_config.{name}", title=name) for name in sets),
            Column(key="mean_output_tokens", title="Tok/answer", format="count"),
            Column(key="tokens_per_second", title="Tok/s", format="count"),
        ),
    )


def rescore(predictions: Predictions) -> TrackResult:
    again = (
        p if p.error or lacks_its_plug_in(p) or _tests_code(p) else _marked(p) for p in predictions
    )
    unjudged = Failed("The file holds no judge's verdict on this reply.")
    return summarise([failed(p, unjudged) if p.outcome == "waiting" else p for p in again])


def chance(predictions: Predictions) -> list[float]:
    return levels([_guess(msgspec.convert(prediction.item, Case)) for prediction in predictions])


def _tests_code(prediction: Prediction) -> bool:
    """Tell whether its stored mark must stand, as only a run with --run-code may run code."""
    return runs_code(msgspec.convert(prediction.item, Case).evaluator)


def _guess(case: Case) -> Guess:
    # A result must read the same without its plug-in, and reading it must run no code.
    if not is_reserved(case.evaluator) or runs_code(case.evaluator):
        return Guess(case.category, 0.0, [])
    tried = [TRIVIAL_REPLY, *([case.expected] if isinstance(case.expected, str) else [])]
    try:
        passing = [reply for reply in tried if judge(case, reply).passed]
    except CannotMark:
        passing = []
    return Guess(case.category, float(TRIVIAL_REPLY in passing), passing)


def _marked(prediction: Prediction) -> Prediction:
    if prediction.type == FILE_TASK:
        return file_marking.mark_again(prediction)
    try:
        mark = judge(msgspec.convert(prediction.item, Case), prediction.output)
    except NeedsJudge:
        return with_verdict(prediction, _submission(prediction))
    except CannotMark as error:
        return failed(prediction, Failed(str(error).encode(errors="replace").decode()))
    outcome: Outcome = "wrong" if mark.readable else "unparsed"
    outcome = "right" if mark.passed else "out_of_budget" if prediction.truncated else outcome
    detail = mark.detail.encode(errors="replace").decode()
    prediction = replace(prediction, sections=mark.sections or prediction.sections)
    return marked(prediction, outcome, detail, " ".join(prediction.output.split())[:80])


def with_system(turns: tuple[Message, ...], text: str) -> tuple[Message, ...]:
    if not text:
        return turns
    if turns[0].role == "system":
        return (replace(joined(f"{text}\n\n", turns[0]), role="system"), *turns[1:])
    return (Message("system", text), *turns)


def _submission(prediction: Prediction) -> Submission:
    case = msgspec.convert(prediction.item, Case)
    turns = [f"{turn.role}: {turn.content}" for turn in case.turns]
    task = "\n\n".join(turns) if len(turns) > 1 else case.turns[0].content
    reply = _LATE_THOUGHT.sub("", prediction.output).strip()
    return Submission(task, rubric_of(case.metadata), reply, case.expected or "")
