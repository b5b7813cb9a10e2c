import json
import re
from functools import cache

import pytest
from msgspec.structs import replace

from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Decide, Decided, Failed, LabelDistribution, media_of
from lvwb_tui.plan import Plan
from lvwb_tui.run.runner import Run
from lvwb_tui.store.results import load_predictions
from lvwb_tui.suites.boxes import box_text
from lvwb_tui.suites.pictures import marking
from lvwb_tui.suites.pictures.generator import LETTERS, Location, generate
from lvwb_tui.suites.pictures.suite import SETS
from lvwb_tui.suites.registry import check_for_suite
from tests.support.scripted import Script, finish, read, said, seeing, use_script


def plan(**fields):
    return Plan(**{"model": "tiny", "suite": "pictures", "limit": 1} | fields)


@cache
def pictures():
    return {p.figure.stored().sha256: p for name in SETS for p in generate(name, 0, 2)}


def gold(request, text):
    (media,) = media_of(request)
    (q,) = [q for q in pictures()[media.sha256].questions if text.startswith(q.text)]
    return box_text(q.box) if isinstance(q, Location) else LETTERS[q.options.index(q.answer)]


def sighted(request):
    if not isinstance(request, Decide):
        return said(request, gold(request, request.messages[-1].content))
    if not request.native:
        return read(request, lambda q: {gold(request, q.messages[-1].content): 0.9})
    letters = [gold(request, q.instructions) for q in request.questions]
    shares = [tuple(float(one == letter) for one in LETTERS) for letter in letters]
    return Decided(tuple(LabelDistribution("", (), own) for own in shares), 1, 1.0)


def wordy(request):
    if isinstance(request, Decide):
        return read(request, lambda _: {"Answer": 0.99, "A": 0.001})
    return said(request, f"Answer: {gold(request, request.messages[-1].content)}")


def track_of(script, **fields):
    return finish(plan(**fields), script).result.tracks["pictures"]


@pytest.mark.parametrize(
    ("respond", "fields", "adapter", "count"),
    [
        (sighted, {}, "logprobs", 18),
        (wordy, {}, "logprobs", 18),
        (sighted, {"unable": {"decide": "no", "follow schemas": "no"}}, "sampled", 18),
        (
            sighted,
            {"unable": {"decide": "no", "generate": "no"}, "info": {"decides_natively": True}},
            "systemone",
            15,
        ),
    ],
)
def test_a_model_that_sees_is_right_however_it_is_read(respond, fields, adapter, count):
    track = track_of(seeing(respond=respond, **fields))
    assert (track.accuracy, track.n, track.adapter) == (1, count, adapter)


def test_a_constant_letter_scores_the_level_for_guessing_and_is_warned_of():
    script = seeing(respond=lambda request: read(request, lambda _: {"C": 0.9}))
    track = track_of(script, limit=4, configs=("counts",))
    assert track.accuracy == track.metric.guess == 0.25
    assert "option C" in track.warnings[0]


def test_a_longer_run_asks_only_the_new_pictures():
    track_of(seeing(respond=sighted), configs=("chart",))
    assert track_of(script := seeing(respond=sighted), configs=("chart",), limit=2).n == 6
    assert len(script.answered) == 1


def test_failures_count_as_not_right():
    def respond(request):
        first = pictures()[media_of(request)[0].sha256].id.endswith("1")
        return Failed("no room") if first else sighted(request)

    track = track_of(seeing(respond=respond), configs=("text", "boxes"), limit=2)
    assert (track.accuracy, track.errors) == (0.5, 2)
    assert track.figures["mean_iou"] == pytest.approx(0.5, abs=0.01)


def test_a_model_that_cannot_see_is_asked_nothing():
    *_, ending = Run(plan(), opener=(script := Script()))
    assert "can run none" in str(ending.error)
    assert not script.answered


def test_rescoring_marks_the_stored_replies_again():
    ending = finish(plan(), seeing(respond=sighted))
    *others, box = load_predictions(ending.path)
    assert marking.rescore([*others, box]).accuracy == 1
    edges = json.loads(box.output)
    edges["right"] = edges["left"] + (edges["right"] - edges["left"]) // 3
    narrow = marking.mark(replace(box, output=json.dumps(edges)))
    assert (narrow.outcome, narrow.details["iou"]) == ("wrong", pytest.approx(1 / 3, abs=0.02))
    assert marking.rescore([*others, replace(box, output="there")]).outcomes["unparsed"] == 1


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"data": "mine.csv"}, "reads no data"),
        ({"limit": 1001}, "--limit"),
        ({"configs": ("x",)}, "set"),
    ],
)
def test_bad_options_are_refused(fields, cause):
    with pytest.raises(LvwbError, match=cause):
        check_for_suite(plan(**fields))


def test_races_and_sweeps_choose_the_model_that_looks(lvwb, monkeypatch):
    scripts = {"looks": seeing(respond=sighted), "guesses": seeing()}
    use_script(monkeypatch, lambda plan, *rest: scripts[plan.model](plan, *rest))
    flags = "guesses", "looks", "--suite", "pictures", "--limit", "2"
    assert re.search(r"looks\b.* (wins|best)", out := lvwb("race", *flags).out), out
    assert re.search(r"looks\b.*100.0%", out := lvwb("sweep", *flags).out), out
