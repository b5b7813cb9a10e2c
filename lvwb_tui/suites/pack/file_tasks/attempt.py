"""Plays a file task with a model."""

from functools import partial

import msgspec
from msgspec.structs import replace

from lvwb_tui.exchange import Capability, Generate, media_of, needed_for
from lvwb_tui.records import Prediction
from lvwb_tui.suites.base import Attempt, Task
from lvwb_tui.suites.pack.capabilities import DETECTED
from lvwb_tui.suites.pack.cases import Case
from lvwb_tui.suites.pack.file_tasks.episode import Episode, instructions
from lvwb_tui.suites.pack.file_tasks.marking import expectation, with_episode
from lvwb_tui.suites.pack.file_tasks.scripts import run_script
from lvwb_tui.suites.pack.file_tasks.task import read_task
from lvwb_tui.suites.pack.marking import case_hash, with_system
from lvwb_tui.suites.scoring import failed


def file_task(track: str, case: Case, request: Generate, *, run_code: bool, detect: bool) -> Task:
    """Build the task. Its steps follow a schema, so the model's template need show no tools."""
    needs: list[Capability] = [
        "think, then follow a schema" if request.thinking else "follow schemas",
        *needed_for(media_of(request)),
        *(DETECTED[name] for name in case.required if detect and name in DETECTED),
    ]
    wanted = tuple(need for need in dict.fromkeys(needs) if need != "call tools")
    play = partial(_attempt, track, case, request, run_code)
    return Task(case.category, case.id, case_hash(case), play, wanted)


def _attempt(track: str, case: Case, request: Generate, run_code: bool) -> Attempt:
    task = read_task(case.metadata)
    messages = with_system(request.messages, instructions(task, run_code=run_code))
    # Under a schema a model thinks only as far as its budget, and the step needs the rest.
    budget = request.max_tokens // 2 if request.thinking else None
    first = replace(request, messages=messages, tools=(), thinking_budget=budget)
    episode = Episode(task, first, run_script if run_code else None)
    replies, failure = yield from episode.play()
    runs = {"runs": msgspec.to_builtins(episode.runs)} if run_code else {}
    prediction = Prediction(
        track=track,
        config=case.category,
        id=case.id,
        type=case.evaluator,
        correct=False,
        ms=round(sum(reply.ms for reply in replies), 1),
        output_tokens=sum(reply.output_tokens for reply in replies),
        truncated=any(reply.finish != "stop" for reply in replies),
        thought=replies[-1].thought if replies else "none",
        reasoning="\n\n".join(filter(None, (reply.reasoning for reply in replies))),
        expected=expectation(case),
        prompt=replies[-1].prompt if replies else "",
        item_hash=case_hash(case),
        item=msgspec.to_builtins(case),
        details={"replies": [reply.text for reply in replies], **runs},
    )
    prediction = with_episode(prediction, case, episode)
    return [failed(prediction, failure) if failure else prediction]
