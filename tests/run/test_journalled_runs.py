import errno
import sqlite3

import pytest
from msgspec.structs import replace

from lvwb_tui import (
    ItemFinished,
    Run,
    RunCancelled,
    RunFailed,
    RunFinished,
    files,
    load_predictions,
    rescore,
)
from lvwb_tui.cli.cache import list_cache, prune_replies
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Failed, Generate
from lvwb_tui.run.attempts import TaskAttempt
from lvwb_tui.run.events import ReplyGrew, RunStarted
from lvwb_tui.run.preview import preview
from lvwb_tui.run.resuming import find_unfinished, unfinished_runs
from lvwb_tui.store.journal import journal_path
from lvwb_tui.suites.base import Task
from tests.support.scripted import Script, finish, guess, interrupt, smoke_plan, use_script

REQUESTS = 14  # in the smoke profile on the built-in data


def ending_of(plan, script, **options):
    return list(Run(plan, opener=script, **options))[-1]


def test_a_run_reports_every_item_once_and_saves_them_in_item_order():
    script = Script()
    events = list(Run(smoke_plan(limit=4), opener=script))
    predictions = load_predictions(events[-1].path)
    reported = [p for e in events if isinstance(e, ItemFinished) for p in e.predictions]
    assert sorted(map(repr, reported)) == sorted(map(repr, predictions))
    answers = [p.id for p in predictions if p.track == "answer"]
    assert answers != [p.id for p in reported if p.track == "answer"]
    assert "arithmetic" in answers[0]
    assert (len(predictions), script.closed) == (4 * 5 * 3 + 4 + 4, 1)


@pytest.mark.parametrize("fresh", [False, True])
def test_the_same_plan_finishes_an_interrupted_run_and_repeats_nothing(fresh):
    plan = smoke_plan(fresh=fresh)
    stopped = interrupt(plan, after=11)
    assert isinstance(stopped, RunCancelled)
    assert [(run.id, run.done, run.tasks) for run in unfinished_runs()] == [
        (stopped.run_id, 11, 14)
    ]
    script = Script()
    result = finish(plan, script).result
    assert (result.run_id, len(script.answered)) == (stopped.run_id, REQUESTS - 11)
    assert [track.reused for track in result.tracks.values()] == [0, 0, 0]
    whole = finish(replace(plan, fresh=True)).result
    assert [t.per_config for t in result.tracks.values()] == [
        t.per_config for t in whole.tracks.values()
    ]
    assert unfinished_runs() == []


def test_a_rerun_reuses_everything_and_claims_no_speed():
    first = finish().result
    script = Script()
    again = finish(script=script).result
    assert script.answered == []
    assert first.tracks["answer"].p50_ms == 40
    assert first.tracks["answer"].tokens_per_second > 0
    for track in again.tracks.values():
        assert track.reused == track.n
        assert (track.p50_ms, track.wall_seconds, track.tokens_per_second) == (None, None, None)


def test_a_larger_profile_asks_only_for_what_is_new():
    finish(smoke_plan(tracks=("decide",)))
    plan, script = smoke_plan(tracks=("decide",), profile="quick"), Script()
    (outline,) = preview(plan).tracks
    assert (outline.stored, outline.total) == (10, 50)
    assert outline.estimate > 0
    assert finish(plan, script).result.tracks["decide"].reused == 30
    assert len(script.answered) == 40


def test_there_is_no_estimate_before_the_first_run():
    assert [track.estimate for track in preview(smoke_plan(), 100).tracks] == [None] * 3


@pytest.mark.parametrize(("fresh", "weights"), [(True, ""), (False, "retrained")])
def test_fresh_and_changed_weights_reuse_nothing(fresh, weights):
    stopped = interrupt(smoke_plan(), after=5)
    script = Script(weights=weights)
    result = finish(smoke_plan(fresh=fresh), script).result
    assert len(script.answered) == REQUESTS
    assert result.run_id != stopped.run_id


def test_errors_are_asked_again():
    def respond(request):
        return Failed("no") if "Snake" in str(request).title()[:200] else guess(request)

    errors = finish(script=Script(respond)).result.tracks["decide"].errors
    script = Script()
    assert finish(script=script).result.tracks["decide"].errors == 0
    assert len(script.answered) == errors == 2


def test_a_track_on_which_everything_fails_saves_nothing(home):
    script = Script(lambda r: Failed("too long") if isinstance(r, Generate) else guess(r))
    ending = ending_of(smoke_plan(), script)
    assert ending.error.cause == "Every item of answer failed: too long"
    assert list((home / "results").iterdir()) == []


def test_a_track_that_the_model_cannot_do_is_not_applicable():
    result = finish(script=Script(unable={"generate": "it writes no text"})).result
    assert list(result.tracks) == ["decide"]
    assert result.not_applicable["reason"] == "it writes no text"


def test_a_run_in_progress_is_neither_taken_over_nor_offered():
    script = Script(hold_after=3)
    run = Run(smoke_plan(), opener=script)
    run.start()
    assert script.holding.wait(60)
    started = next(event for event in run.drain() if isinstance(event, RunStarted))
    assert unfinished_runs() == []
    with pytest.raises(LvwbError, match="running in another process"):
        find_unfinished(started.run_id)
    other = finish()
    script.hold_after = None
    ending = list(run)[-1]
    assert other.result.run_id != ending.result.run_id == started.run_id
    assert other.path != ending.path


def test_a_full_disk_at_the_end_loses_nothing(home, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(files.os, "fsync", full)
        ending = ending_of(smoke_plan(), Script())
    assert "No space left on device" in ending.error.cause
    assert list((home / "results").iterdir()) == []
    script = Script()
    assert finish(script=script).result.run_id == ending.run_id
    assert script.answered == []


def test_an_unusable_results_folder_is_found_before_the_model_loads(tmp_path):
    (tmp_path / "file").touch()
    script = Script()
    ending = ending_of(smoke_plan(out=str(tmp_path / "file" / "results")), script)
    assert (ending.error.cause[:20], script.closed) == ("Cannot write results", 0)


def test_a_damaged_or_newer_journal_is_named_and_left_alone(home):
    home.mkdir()
    journal_path().write_bytes(b"not a database" * 100)
    assert "is damaged" in ending_of(smoke_plan(), Script()).error.cause
    assert journal_path().read_bytes() == b"not a database" * 100
    journal_path().unlink()
    database = sqlite3.connect(journal_path())
    database.execute("PRAGMA user_version = 99")
    database.close()
    assert "newer lvwb" in ending_of(smoke_plan(), Script()).error.cause


def test_pruning_keeps_the_replies_of_unfinished_runs():
    finish(smoke_plan("done"))
    finish(smoke_plan("other"))
    interrupt(smoke_plan("halfway"), after=5)
    assert prune_replies("DONE f16") == REQUESTS
    assert prune_replies() == REQUESTS
    assert [(entry.model, entry.count) for entry in list_cache()] == [("halfway · GGUF F16", 5)]


def test_a_bug_ends_the_run_as_a_failure_and_closes_the_engine():
    script = Script(lambda request: 1 / 0)
    ending = ending_of(smoke_plan(), script)
    assert isinstance(ending, RunFailed)
    assert (ending.is_bug, script.closed) == (True, 1)


def test_leaving_the_loop_cancels_and_a_pause_holds_the_work():
    script = Script(hold_after=2)
    for event in Run(smoke_plan(), opener=script):
        if isinstance(event, ItemFinished):
            break
    assert script.closed == 1
    script = Script()
    run = Run(smoke_plan(), opener=script)
    run.pause()
    run.start()
    assert (run.drain(wait=0.1), script.answered) == ([], [])
    run.pause(False)
    assert isinstance(list(run)[-1], RunFinished)


def test_streamed_text_names_the_request_that_it_belongs_to():
    plan = smoke_plan(tracks=("decide",), adapter="sampled", configs=("calendar",), limit=1)
    script = Script()
    grown = [event for event in Run(plan, opener=script) if isinstance(event, ReplyGrew)]
    assert sorted(event.request for event in grown) == list(range(3 * 8))
    weights = finish(plan).result.model.file_sha256
    texts = [guess(request, weights).text for request in script.answered]
    assert [event.text for event in grown] == texts


def test_requests_are_counted_on_through_later_rounds():
    def rounds():
        for count in (2, 3, 1):
            yield [Generate((), 1)] * count
        return []

    attempt, numbers = TaskAttempt(Task("set", "1", "hash", rounds), lambda request: None), []
    while attempt.missing:
        numbers.append(attempt.earlier_requests + min(attempt.missing))
        attempt.answer(min(attempt.missing), Failed("no"))
    assert numbers == list(range(6))


@pytest.mark.parametrize("unable", [{}, {"decide": "it gives no probabilities"}])
def test_a_run_that_falls_back_to_sampling_says_so(lvwb, monkeypatch, unable):
    use_script(monkeypatch, Script(unable=unable))
    printed = lvwb("run", "tiny", "--data", "builtin", "--track", "decide", "--limit", "1")
    assert ("It was sampled: " in printed.out, "(sampled)" in printed.err) == (bool(unable),) * 2


def test_rescoring_counts_the_lines_that_a_cut_file_lacks():
    path = finish().path.with_suffix(".predictions.jsonl")
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:20]))
    missing = {track: figures["missing"] for track, figures in rescore(path).items()}
    assert missing == {"decide": 10, "answer": 2, "reason": 2}
