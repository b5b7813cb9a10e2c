"""An interrupted run goes on only with the weights, settings and data that it began with."""

import dataclasses
import json
import shlex
import sqlite3
import threading
from contextlib import closing

import pytest
from msgspec.structs import replace

from lvwb_tui import Run, load_predictions
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Failed, Likelihood, ScoredText
from lvwb_tui.plan import command_line
from lvwb_tui.run.events import Noticed
from lvwb_tui.run.preview import preview
from lvwb_tui.run.resuming import abandon, find_unfinished, stored_plan, unfinished_runs
from lvwb_tui.store.journal import Journal, journal_path
from tests.support.scripted import Script, finish, interrupt, smoke_plan, use_script
from tests.support.sums import knows

ALL, NONE = range(100), ()


def served(known=ALL, **facts):
    return Script(knows(known), info={"known_weights": False, "weights_facts": facts})


def sql(statement, *values):
    with closing(sqlite3.connect(journal_path())) as db, db:
        return db.execute(statement, values).fetchall()


def journal_contents():
    with closing(sqlite3.connect(journal_path())) as db:
        return list(db.iterdump())


def resume(run_id, script, **options):
    plan = stored_plan(find_unfinished(run_id))
    return list(Run(plan, resumes=run_id, opener=script, **options))[-1]


def refusal(run_id, script, **options):
    """Resumes, checks that the journal is untouched, and gives the error."""
    before = journal_contents()
    ending = resume(run_id, script, **options)
    assert (journal_contents(), ending.run_id) == (before, run_id)
    return ending.error


def outcomes(ending):
    return {prediction.outcome for prediction in load_predictions(ending.path)}


@pytest.fixture
def quiz(tmp_path):
    rows = "".join(f"q{n},What is {n} plus nothing?,{n}\n" for n in range(60))
    (tmp_path / "quiz.csv").write_text(f"id,question,answer\n{rows}")
    return tmp_path / "quiz.csv"


@pytest.fixture
def plan(quiz):
    return smoke_plan(data=str(quiz), profile="full", tracks=("answer",))


def edit_answered_row(quiz, script, place=0):
    question = script.answered[place].messages[-1].content.partition("?")[0]
    quiz.write_text(quiz.read_text().replace(f"{question}?", f"{question} at all?"))
    return f"q{question.split()[2]}"


def test_resuming_with_other_weights_names_them_and_changes_nothing(plan):
    run_id = interrupt(plan, 5).run_id
    error = refusal(run_id, wrong := Script(weights="retrained"))
    assert 'The weights have changed: hash was "' in error.cause
    assert ("data" in error.cause, wrong.answered) == (False, [])
    assert resume(run_id, right := Script()).result.run_id == run_id
    assert len(right.answered) == 55


def test_repeating_the_command_with_other_weights_leaves_the_old_run_resumable(plan):
    run_id = interrupt(plan, 5).run_id
    events = list(Run(plan, opener=Script(weights="retrained")))
    (notice,) = [event.text for event in events if isinstance(event, Noticed)]
    assert f"run {run_id} stays unfinished. The weights have changed" in notice
    assert [entry.id for entry in unfinished_runs()] == [run_id]


def test_resuming_names_a_setting_that_changed(plan, tmp_path):
    (prompt := tmp_path / "system.txt").write_text("Be brief.")
    run_id = interrupt(replace(plan, system_prompt=str(prompt)), 5).run_id
    prompt.write_text("Be kind.")
    error = refusal(run_id, Script())
    assert error.cause.endswith(
        'The settings have changed: --system-prompt was "Be brief." and is now "Be kind.".'
    )
    assert "keeps the replies" not in error.next_step


def test_resuming_names_an_engine_that_changed(plan):
    def upgraded(*arguments):
        model, engine = Script()(*arguments)
        engine.info = dataclasses.replace(engine.info, build="newer", identity="other")
        return model, engine

    assert refusal(interrupt(plan, 5).run_id, upgraded).cause.endswith(
        'The engine has changed: build was "scripted" and is now "newer".'
    )


@pytest.mark.parametrize("fresh", [False, True])
@pytest.mark.parametrize("script", [served, lambda: Script(knows(ALL))])
def test_an_edited_row_is_named_and_the_other_replies_are_kept(plan, quiz, script, fresh):
    plan = replace(plan, fresh=fresh)
    run_id = interrupt(plan, 50, first := script()).run_id
    row = edit_answered_row(quiz, first)
    error = refusal(run_id, script())
    assert error.cause.endswith(f"The data has changed: 1 item was edited (questions/{row}).")
    assert error.next_step.endswith(f"keeps the replies to unchanged items: {command_line(plan)}")
    ending = finish(plan, script())
    assert (ending.result.tracks["answer"].reused, outcomes(ending)) == (49, {"right"})
    assert [entry.id for entry in unfinished_runs()] == [run_id]
    if fresh or script is served:  # the replies are lent to one finished run only
        assert finish(plan, script()).result.tracks["answer"].reused == 0


def test_kept_replies_outlast_a_second_stop_and_edit_but_not_a_change_of_weights(plan, quiz):
    interrupt(plan, 50, first := served())
    edit_answered_row(quiz, first)
    second = interrupt(plan, 32 + 3, served()).run_id
    assert "other weights" in refusal(second, served(NONE)).cause
    edit_answered_row(quiz, first, 1)
    assert outcomes(finish(plan, served(NONE))) == {"wrong"}
    assert finish(plan, served()).result.tracks["answer"].reused == 50 - 2 + 3


def test_a_server_that_tells_other_facts_is_not_resumed_although_it_answers_alike(plan):
    run_id = interrupt(plan, 5, served(root="/models/step-100")).run_id
    error = refusal(run_id, served(root="/models/step-200"), same_weights=True)
    assert 'root was "/models/step-100" and is now "/models/step-200"' in error.cause
    assert finish(plan, other := served(root="/models/step-200")).result.run_id != run_id
    assert len(other.answered) == 60
    assert finish(plan, served(root="/models/step-100")).result.run_id == run_id


def test_each_of_two_interrupted_servers_finds_its_own_run(plan):
    first = interrupt(plan, 10, served(ALL)).run_id
    second = interrupt(plan, 20, served(NONE)).run_id
    for known, run_id, outcome in ((ALL, first, "right"), (NONE, second, "wrong")):
        ending = finish(plan, served(known))
        assert (ending.result.run_id, outcomes(ending)) == (run_id, {outcome})


def test_an_unclear_check_merges_only_on_the_users_word_and_the_result_says_so(
    plan, lvwb, monkeypatch
):
    run_id = interrupt(plan, 10, first := served()).run_id
    known = set(ALL) - {int(first.answered[0].messages[-1].content.split()[2])}
    assert "cannot tell" in refusal(run_id, served(known)).cause
    assert "other weights" in refusal(run_id, served(NONE), same_weights=True).cause
    assert finish(plan, served(known)).result.run_id != run_id
    use_script(monkeypatch, served(known))
    assert f"lvwb resume {run_id} --same-weights" in lvwb("resume", code=1).err
    assert "Warning: The run was resumed with --same" in lvwb("resume", "--same-weights").out
    assert unfinished_runs() == []


def test_a_server_that_fails_the_check_is_not_taken_for_the_same(plan):
    run_id = interrupt(plan, 20, served()).run_id
    failing = Script(lambda request: Failed("busy", True), info={"known_weights": False})
    assert refusal(run_id, failing).cause.endswith("8 stored requests again, 8 failed.")


def test_a_run_without_a_stored_basis_is_still_checked_and_resumed(plan):
    run_id = interrupt(plan, 10, served()).run_id
    sql("DROP TABLE bases")  # as release 0.2.0 left it
    unfinished_runs()
    assert "other weights" in refusal(run_id, served(NONE)).cause
    assert "it began on tiny" in refusal(run_id, Script(weights="retrained")).cause
    assert resume(run_id, served(root="/models/a")).result.run_id == run_id
    assert sql("PRAGMA user_version") == [(1,)]


def test_a_second_resume_is_refused_while_the_first_still_loads_its_model(plan):
    run_id = interrupt(plan, 5).run_id
    loading, loaded = threading.Event(), threading.Event()

    def slow(*arguments):
        loading.set()
        assert loaded.wait(60)
        return Script()(*arguments)

    first = Run(plan, resumes=run_id, opener=slow)
    first.start()
    assert loading.wait(60)
    try:
        *_, refused = Run(plan, resumes=run_id, opener=(second := Script()))
        assert refused.error.cause == f"Run {run_id} is running in another process."
        assert second.closed == 0
        with pytest.raises(LvwbError, match="running in another process"):
            find_unfinished()
        abandon(run_id)
        assert sql("SELECT state FROM runs") == [("unfinished",)]
    finally:
        loaded.set()
        *_, ending = first
    assert ending.result.run_id == run_id
    *_, late = Run(plan, resumes=run_id, opener=Script())
    assert late.error.cause == f"Run {run_id} is finished."
    abandon(run_id)
    assert sql("SELECT state FROM runs") == [("finished",)]


@pytest.mark.parametrize(
    "damage",
    [b'{"model": "ti', b'{"model": 3}', b'{"model": "\xff"}', b'{"x":' + b"[" * 100_000],
    ids=["cut", "wrong type", "not text", "nested"],
)
def test_a_damaged_plan_is_named_spares_other_runs_and_loses_no_reply(
    plan, damage, lvwb, monkeypatch
):
    sound = interrupt(smoke_plan("other", name="sound", limit=1), 5).run_id
    run_id = interrupt(plan, 5).run_id
    sql("UPDATE runs SET plan = CAST(? AS TEXT) WHERE id = ?", damage, run_id)
    use_script(monkeypatch, Script())
    for words in ((), (run_id,)):
        assert "is damaged" in lvwb("resume", *words, code=1).err
    listed = lvwb("resume", "--list")
    assert (sound in listed.out, run_id in listed.err) == (True, True)
    assert find_unfinished("sound").id == sound
    assert preview(plan).tracks[0].total == 60
    assert finish(plan, script := Script()).result.run_id == run_id
    assert len(script.answered) == 55


def test_a_run_is_dropped_only_by_name(plan, lvwb):
    run_id = interrupt(plan, 5).run_id
    assert "needs a run's id or name" in lvwb("resume", "--drop", code=1).err
    assert len(unfinished_runs()) == 1
    lvwb("resume", run_id, "--drop")
    assert unfinished_runs() == []


def test_advice_to_change_a_flag_comes_with_the_command_that_takes_it(
    plan, quiz, lvwb, monkeypatch
):
    run_id = interrupt(plan, 5).run_id
    moved = quiz.rename(quiz.with_name("moved.csv"))
    use_script(monkeypatch, Script())
    advice = lvwb("resume", code=1).err
    assert "Give --data" in advice
    command = advice.partition("the command that began it: lvwb ")[2].splitlines()[0]
    assert f"lvwb {command}" == command_line(plan)
    again = lvwb(*shlex.split(command_line(replace(plan, data=moved.as_posix())))[1:])
    assert f"Resuming run {run_id} at 5 of 60." in again.err


def test_a_run_with_replies_but_no_finished_item_is_offered(tmp_path):
    chats = [[("user", f"Say {n}."), ("assistant", f"It is {n}.")] for n in range(4)]
    rows = [{"messages": [{"role": r, "content": t} for r, t in chat]} for chat in chats]
    (tmp_path / "chats.jsonl").write_text("\n".join(map(json.dumps, rows)))
    plan = smoke_plan(data=tmp_path / "chats.jsonl", tracks="answer")
    stopped = interrupt(plan, 1, Script(lambda _: ScoredText((Likelihood(-1, 2, False),), 9, 1)))
    with Journal() as journal:
        assert [(run.id, run.done) for run in journal.resumable()] == [(stopped.run_id, 0)]
