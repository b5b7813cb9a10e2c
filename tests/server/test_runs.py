"""Whole runs against a scripted server, and resuming them."""

import itertools

import pytest

from lvwb_tui import Run, RunFailed, load_predictions
from lvwb_tui.run.resuming import unfinished_runs
from tests.support.fake_server import DROP, HANG, Raw, Says, on_work
from tests.support.scripted import smoke_plan

REQUESTS = 2 * 3 + 2 + 2  # two cases of three questions, and two items on each other track


def plan(server, **fields):
    return smoke_plan(server.url, configs=("calendar", "generated"), **fields)


def run(server, **fields):
    *_, ending = Run(plan(server, **fields))
    return ending


def marks(ending):
    lines = load_predictions(ending.path)
    return sorted((p.track, p.id, p.question, p.outcome, p.output, p.error) for p in lines)


def test_passing_faults_change_no_score(serve):
    clean = run(serve())
    assert clean.result.tracks["decide"].adapter == "logprobs"
    bad = [Raw(429), Raw(503), DROP, Raw(200, b"{"), Says(None, top=None)]
    script = itertools.cycle(itertools.chain.from_iterable((fault, None) for fault in bad))
    faulty = run(serve(lambda seen: next(script) if seen.is_work else None), parallel=1)
    assert marks(faulty) == marks(clean)
    assert faulty.result.settings["retries"] >= REQUESTS - 2
    assert not unfinished_runs()


def test_a_failed_item_is_an_error_until_resume_asks_it_again(serve):
    server = serve()
    clean = run(server)
    unlucky = server.work[-1].text
    server.script = lambda seen: Raw(500) if seen.text == unlucky else None
    first = run(server)
    reason = first.result.tracks["reason"]
    assert (reason.errors, reason.outcomes["error"], reason.n) == (1, 1, 2)
    server.script, server.seen = lambda seen: None, []
    second = run(server)
    assert [seen.text for seen in server.work].count(unlucky) == 1
    assert server.work[-1].text == unlucky  # after the stored requests that check the weights
    assert (marks(second), second.path) == (marks(clean), first.path)


def test_an_outage_stops_the_run_and_it_goes_on_once_the_weights_are_checked(serve):
    server = serve()
    clean = run(server, parallel=1)
    server.script, server.seen = lambda seen: DROP if len(server.work) > 7 else None, []
    stopped = run(server, parallel=1)
    assert isinstance(stopped, RunFailed)
    assert [entry.done for entry in unfinished_runs()] == [3]
    server.script, server.seen = lambda seen: None, []
    assert marks(again := run(server, parallel=1)) == marks(clean)
    assert (again.result.run_id, len(server.work)) == (stopped.run_id, REQUESTS)


def test_a_run_cancelled_in_a_hang_resumes(serve):
    server = serve(lambda seen: HANG if len(server.work) > 6 else None)
    hanging = Run(plan(server))
    hanging.start()
    assert server.hanging.wait(60)
    hanging.cancel()
    *_, stopped = hanging
    server.script, server.seen = lambda seen: None, []
    assert run(server).result.run_id == stopped.run_id


@pytest.mark.parametrize("fresh", [False, True])
def test_other_weights_under_the_same_name_are_never_mixed_in(serve, fresh):
    server = serve(lambda seen: DROP if len(server.work) > 7 else None)
    stopped = run(server, parallel=1, fresh=fresh)
    other = Says("Answer: B", top={"B": 0.7, "A": 0.1, "1": 0.01})
    server.script = on_work(other)
    *_, refused = Run(plan(server, parallel=1, fresh=fresh), resumes=stopped.run_id)
    assert "The server now answers as other weights would" in refused.error.cause
    swapped = run(server, parallel=1, fresh=fresh)
    assert marks(swapped) == marks(run(serve(on_work(other))))
    assert [entry.id for entry in unfinished_runs()] == [stopped.run_id]
    server.script = lambda seen: None
    first = run(server, parallel=1, fresh=fresh)
    assert (first.result.run_id, marks(first)) == (stopped.run_id, marks(run(serve())))


def test_without_logprobs_each_question_is_sampled_eight_times(serve):
    server = serve(lambda seen: Says("A", top=None) if "chat" in seen.path else None)
    assert run(server, limit=1).result.tracks["decide"].adapter == "sampled"
    assert sorted(s.body["seed"] for s in server.work if s.body["temperature"]) == sorted(
        [*range(1, 9)] * 3
    )


def test_a_decision_model_runs_decide_alone(serve):
    server = serve(outputs=["decisions"])
    result = run(server).result
    assert (result.tracks["decide"].adapter, result.tracks["decide"].coverage) == ("systemone", 1)
    assert result.not_applicable.keys() == {"answer", "reason"}
    assert {seen.path for seen in server.work} == {"/v1/systemone"}
