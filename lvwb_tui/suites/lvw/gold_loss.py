"""Adds the loss on the gold to a track's tasks, for the engines that can score text."""

import dataclasses
from collections.abc import Sequence
from functools import partial

from lvwb_scorer.items import Item
from lvwb_tui.exchange import Failed, Generate, ScoredText, ScoreText
from lvwb_tui.suites.base import Attempt, Task, Track
from lvwb_tui.suites.lvw.gold_lengths import gold_reply
from lvwb_tui.suites.lvw.grading import LOSS, led_by_chrf, measures_loss, with_loss


def with_gold_loss(track: Track, items: Sequence[Item]) -> Track:
    """Return the track with the loss, if it is the answer track of a fine-tuning file."""
    if track.name != "answer" or not measures_loss(items):
        return track
    if not all(golds := list(map(gold_reply, items))):  # a row that is marked by rules has none
        return track
    tasks = tuple(
        dataclasses.replace(
            task,
            attempt=partial(_attempt, task, gold),
            needs=(*task.needs, "score text"),
            otherwise=task,
        )
        for task, gold in zip(track.tasks, golds, strict=True)
    )
    running = LOSS if led_by_chrf(items) else track.running_metric
    return dataclasses.replace(track, tasks=tasks, running_metric=running)


def _attempt(task: Task, gold: str) -> Attempt:
    """Ask the task's own request, and beside it how likely the gold is after the same messages."""
    answering = task.attempt()
    (request,) = next(answering)
    assert isinstance(request, Generate)
    reply, scored = yield [request, ScoreText((("", gold),), request.messages)]
    try:
        # A failure that may pass fails the item, so that resuming asks for its loss again.
        answering.send([scored if isinstance(scored, Failed) and scored.transient else reply])
    except StopIteration as end:
        (prediction,) = end.value
    if isinstance(scored, ScoredText) and not prediction.error:
        prediction = with_loss(prediction, gold, scored.likelihoods[0])
    return [prediction]
