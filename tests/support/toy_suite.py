"""A whole suite whose metric is a loss: how surprised a model is by the right option."""

import math
from functools import partial

from msgspec.structs import replace

from lvwb_tui.exchange import Decide, Failed, Message, Question
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.metrics import Metric
from lvwb_tui.records import DataRecord, Prediction
from lvwb_tui.suites.base import Hooks, Suite, Task, Track, TrackInfo
from lvwb_tui.suites.picking import board_for, workload_of
from lvwb_tui.suites.scoring import failed, mean_value, rescore_tracks, track_result
from tests.support.scripted import read

LOSS = Metric(
    key="headline", title="Loss", format="significant", lower_is_better=True, guess=math.log(2)
)
SETS = {"odd": "odd numbers", "even": "even numbers"}


def attempt(config, number):
    prompt = f"Is {number} odd or even?\nA) odd\nB) even\nReply with A or B only."
    question = Question("q", "choice", prompt, None, (Message("user", prompt),), ("A", "B"))
    (reply,) = yield [Decide(number, (question,))]
    blank = Prediction(
        track="toy",
        config=config,
        id=f"n{number}",
        correct=False,
        ms=0,
        item_hash=fingerprint(number),
    )
    if isinstance(reply, Failed):
        return [failed(blank, reply)]
    shares = reply.readings[0].labels
    loss = -math.log(shares[config == "even"] / sum(shares))
    return [replace(blank, outcome="measured", value=loss, prompt=prompt, ms=reply.ms)]


def summarise(predictions):
    return track_result(predictions, LOSS, mean_value(predictions), mean_value)


def load(plan, progress):
    numbers = [("odd" if number % 2 else "even", number) for number in range(plan.limit or 20)]
    tasks = tuple(Task(c, f"n{n}", fingerprint(n), partial(attempt, c, n)) for c, n in numbers)
    track = Track(
        name="toy",
        needs="decide",
        unit="item",
        tasks=tasks,
        board=board_for("toy", tasks, plan, "numbers"),
        summarise=summarise,
        running_metric=LOSS,
    )
    data = DataRecord(source="builtin", name="numbers")
    return workload_of([track], data, pinned="", protocol="toy 1")


TOY = Suite(
    name="toy",
    description="The log loss on odd and even numbers",
    tracks=(TrackInfo(name="toy", description="log loss", sets=SETS),),
    profiles={"standard": "Twenty numbers"},
    data={"": "the first numbers"},
    hooks=lambda: Hooks(load=load, rescore=partial(rescore_tracks, summarise)),
)


def losing(loss):
    """A scripted model whose loss is this on average, and a tenth more or less on each item."""

    def respond(request):
        right = math.exp(-loss * (1.1 if request.state // 2 % 2 else 0.9))
        shares = (right, 1 - right) if request.state % 2 else (1 - right, right)
        return read(request, lambda _: dict(zip("AB", shares, strict=True)))

    return respond
