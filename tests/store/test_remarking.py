"""Runs that different versions of the careful rules marked, on one board or in one comparison."""

import json

import pytest
from msgspec.structs import replace

from lvwb_scorer.marking import CAREFUL_RULES_VERSION
from lvwb_tui import paths
from lvwb_tui.analysis.remarking import run_of
from lvwb_tui.store.results import load_predictions, predictions_path, save_run
from lvwb_tui.suites.lvw.summary import summarise_replies
from lvwb_tui.tui.leaderboard.folder import FolderWatch
from tests.support.data import item_row, write_data
from tests.support.scripted import Script, finish, said, smoke_plan

# Version 1 took this for a reply that ran out of its budget before it answered.
REPLY = "The most likely direction is:\n\nB) south\n\nThis is"


@pytest.fixture
def run(tmp_path):
    data = write_data(tmp_path / "data", mmlu=[item_row("mmlu", n, answer="B") for n in range(40)])
    script = Script(lambda request: said(request, REPLY, finish="length"))

    def make(name, tracks=("answer",), *, old=False):
        plan = smoke_plan(name, name=name, data=data, tracks=tracks, profile="full")
        ending = finish(plan, script)
        if old:
            save_as_version_1(ending)
        return ending.path

    return make


def save_as_version_1(ending):
    lines = [replace(p, outcome="out_of_budget") for p in load_predictions(ending.path)]
    tracks = {
        name: replace(
            summarise_replies([p for p in lines if p.track == name]), board=track.board, p50_ms=7
        )
        for name, track in ending.result.tracks.items()
    }
    settings = {k: v for k, v in ending.result.settings.items() if k != "careful_rules"}
    save_run(replace(ending.result, tracks=tracks, settings=settings), lines, ending.path.parent)


def boards(lvwb):
    found = json.loads(lvwb("leaderboard", "--profile", "full", "--json").out)["boards"]
    return [{row["name"]: row["scores"]["careful_accuracy"] for row in b["rows"]} for b in found]


def test_a_result_records_the_version(run):
    assert json.loads(run("new").read_bytes())["settings"]["careful_rules"] == CAREFUL_RULES_VERSION


def test_a_board_of_one_version_keeps_its_marks(run, lvwb):
    run("old", old=True)
    assert boards(lvwb) == [{"old": 0}]


def test_a_mixed_board_marks_the_older_run_again_and_leaves_its_files(run, lvwb):
    old = run("old", old=True)
    run("new")
    before = old.read_bytes(), predictions_path(old).read_bytes()
    assert boards(lvwb) == [{"new": 1, "old": 1}]
    assert boards(lvwb) == [{"new": 1, "old": 1}]  # now from the cache
    assert (old.read_bytes(), predictions_path(old).read_bytes()) == before


def test_marking_again_for_one_board_does_not_mix_the_next(run, lvwb):
    run("both", ("answer", "reason"), old=True)
    run("reason", ("reason",), old=True)
    run("new")
    assert boards(lvwb) == [{"new": 1, "both": 1}, {"reason": 1, "both": 1}]


def test_the_apps_board_opens_the_new_marks_with_the_old_speed(run):
    run("old", old=True)
    run("new")
    board = FolderWatch().changes(paths.results_folder()).rankings[0]
    (entry,) = (row.entry for row in board.rows if row.entry.result.name == "old")
    assert (entry.track.careful_accuracy, entry.track.p50_ms) == (1, 7)
    assert {line.outcome for line in run_of(entry).predictions} == {"right"}


@pytest.mark.parametrize("damage", [b"", b"{", None])
def test_an_older_run_without_its_replies_ranks_apart(run, lvwb, damage):
    lines = predictions_path(run("old", old=True))
    lines.unlink() if damage is None else lines.write_bytes(damage)
    run("new")
    assert boards(lvwb) == [{"new": 1}, {"old": 0}]


def test_a_comparison_finds_no_gap_between_equal_replies(run, lvwb):
    run("old", old=True)
    run("new")
    found = json.loads(lvwb("compare", "new", "old", "--json", "--fail-if-worse").out)
    assert (found["tracks"]["answer"]["a"], found["tracks"]["answer"]["b"]) == (1, 1)
    assert "saved under version 1 of the careful marking rules" in lvwb("compare", "new", "old").out


def test_a_comparison_says_when_it_could_not_mark_again(run, lvwb):
    predictions_path(run("old", old=True)).unlink()
    run("new")
    assert "It cannot be marked again" in lvwb("compare", "new", "old").out


def test_a_report_shows_the_new_marks(run, lvwb, tmp_path):
    run("old", old=True)
    run("new")
    lvwb("report", "old", "new", "--out", tmp_path / "report.html")
    assert "40 out of budget" not in (tmp_path / "report.html").read_text(encoding="utf-8")
    lvwb("report", "old", "--out", tmp_path / "report.html")
    assert "40 out of budget" in (tmp_path / "report.html").read_text(encoding="utf-8")
