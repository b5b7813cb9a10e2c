import json

import pytest
from msgspec.structs import replace

from lvwb_tui.analysis.score_gate import parse_gate
from lvwb_tui.exchange import Failed
from lvwb_tui.run.events import RunFinished
from lvwb_tui.suites.lvw.suite import LVW
from tests.support.data import jsonl
from tests.support.likelihood import spending
from tests.support.scripted import Script, finish, interrupt, smoke_plan, use_script
from tests.support.sums import knows, write_sums


@pytest.fixture
def sums(tmp_path, monkeypatch):
    """A file of ten questions, and a model that gets eight right."""
    path = tmp_path / "sums.jsonl"
    rows = [{"question": f"What is {n} plus nothing?", "answer": n} for n in range(10)]
    path.write_text(jsonl(rows))
    use_script(monkeypatch, Script(knows(range(8))))
    return path


@pytest.fixture
def loss_run(tmp_path, monkeypatch):
    """The words of a run whose loss is 1.5 bits a byte."""
    path = tmp_path / "texts.jsonl"
    path.write_text(jsonl([{"text": f"Document {n}."} for n in range(4)]))
    use_script(monkeypatch, Script(spending(1.5)))
    return "run", "tiny", "--suite", "likelihood", "--data", path


def test_a_share_can_be_written_in_three_ways(sums):
    plan = smoke_plan(data=sums, tracks="answer", profile="full")
    ending = finish(plan, Script(knows(range(8))))

    def passes(limit):
        return all(finding.passed for finding in parse_gate(limit, None).judge(plan, ending))

    assert all(map(passes, ["0.8", "80%", "80", ".8", "0,8", "80 %", "1%", "0.9%", "2"]))
    assert not any(map(passes, ["0.8001", "81%", "80.5", "1", "100"]))


def test_a_low_score_exits_with_3_and_is_still_saved_and_printed(lvwb, sums, home):
    words = "run", "tiny", "--data", sums, "--track", "answer", "--fail-under", "90", "--json"
    out, err = lvwb(*words, code=3)
    assert json.loads(out)["tracks"]["answer"]["careful_accuracy"] == 0.8
    assert err.endswith(
        "--fail-under 90 fails: Answers scores 80% on 10 questions, which is under 90%.\n"
    )
    assert len(list((home / "results").glob("*.json"))) == 1


@pytest.mark.parametrize("limit", ["", "nan", "-1", "101", "high", "80%%"])
def test_a_bad_limit_is_refused_before_the_run(lvwb, limit):
    assert "--fail-under cannot be" in lvwb("run", "broken", f"--fail-under={limit}", code=1).err


def test_a_track_without_data_is_named_and_fails_only_if_asked_for(lvwb, sums):
    words = "run", "tiny", "--data", sums, "--fail-under", "0.5"
    assert "does not cover what is N/A: decide" in lvwb(*words).err
    assert "Decisions was not run" in lvwb(*words, "--track", "decide,answer", code=3).err
    assert "Calibrated was not run" in lvwb(*words, "--calibrate", code=3).err


def test_a_track_that_the_model_cannot_run_fails(lvwb, monkeypatch):
    use_script(monkeypatch, Script(unable={"generate": "it writes no text"}))
    words = "run", "tiny", "--data", "builtin", "--limit", "1", "--fail-under", "0"
    words += "--configs", f"generated,{next(iter(LVW.tracks[0].sets))}"
    assert "Answers was not run: it writes no text." in lvwb(*words, code=3).err


def test_an_unscored_track_fails_any_limit(sums):
    plan = smoke_plan(data=sums, tracks="answer")
    ending = finish(plan, Script(knows(range(8))))
    tracks = {"answer": replace(ending.result.tracks["answer"], unscored="incomplete")}
    ending = RunFinished(replace(ending.result, tracks=tracks), ending.path)
    assert parse_gate("0", None).judge(plan, ending) == [
        (False, "Answers is unscored (incomplete).")
    ]


def test_a_named_track_that_the_chosen_sets_leave_out_fails(lvwb, tmp_path, sums):
    data = write_sums(tmp_path / "folder", 2)
    words = "run", "tiny", "--data", data, "--configs", "gsm8k", "--track", "decide,answer"
    assert "Decisions was not run" in lvwb(*words, "--fail-under", "0", code=3).err


def test_a_loss_has_a_limit_of_its_own(lvwb, loss_run):
    for limit in ("0.8", "80"):
        assert "its limit is --fail-over" in lvwb(*loss_run, "--fail-under", limit, code=3).err
    assert (
        "1.5 bits per byte on 4 questions, which is not over"
        in lvwb(*loss_run, "--fail-over", 2).err
    )
    assert "is over 1.4 bits" in lvwb(*loss_run, "--fail-over", "1.4", code=3).err
    both = "--fail-over", "2", "--fail-under", "80"
    assert "--fail-under has nothing to judge" in lvwb(*loss_run, *both, code=3).err


def test_a_loss_that_leaves_out_an_error_fails(lvwb, loss_run, monkeypatch):
    def respond(request):
        return Failed("Too long.") if "2" in request.pairs[0][1] else spending(1.5)(request)

    use_script(monkeypatch, Script(respond))
    assert "1 error may distort" in lvwb(*loss_run, "--fail-over", "2", code=3).err


def test_resume_takes_the_limit(lvwb, sums):
    interrupt(smoke_plan(data=sums, tracks="answer", profile="full"), 3, Script(knows(range(8))))
    assert "run nothing" in lvwb("resume", "--list", "--fail-under", "90", code=1).err
    assert "Answers scores 80%" in lvwb("resume", "--fail-under", "90", code=3).err
