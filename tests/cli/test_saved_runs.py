"""Saving, finding and exporting runs when the files are not where, or as, lvwb left them."""

import csv
import io
import json
import multiprocessing
import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import pytest

from lvwb_tui import official, paths
from lvwb_tui.store.results import load_predictions, load_result, predictions_path
from lvwb_tui.suites.lvw.builtin import WORKFLOWS, decide_rows
from tests.support.data import jsonl, official_files
from tests.support.scripted import finish, smoke_plan


def test_csv_adds_the_careful_score_its_interval_and_the_name(lvwb):
    answer = finish(smoke_plan(name="=mine")).result.tracks["answer"]
    rows = csv.DictReader(io.StringIO(lvwb("export", "=mine", "--csv").out))
    (row,) = (row for row in rows if (row["track"], row["config"]) == ("answer", "all"))
    figures = [float(row[key]) for key in ("careful_accuracy", "low", "high")]
    assert figures == pytest.approx([answer.careful_accuracy, *answer.careful_wilson], abs=1e-4)
    assert (row["kl_from_gold"], row["brier"], row["ece"], row["name"]) == ("", "", "", "'=mine")


@pytest.mark.parametrize(("kept", "lacking"), [(0, 30), (20, 10)])
def test_sqlite_warns_of_missing_lines(lvwb, tmp_path, kept, lacking):
    lines = predictions_path(finish(smoke_plan(tracks=("decide",))).path)
    lines.write_bytes(b"".join(lines.read_bytes().splitlines(keepends=True)[:kept]))
    said = lvwb("export", "--sqlite", tmp_path / "runs.db").err
    assert f"lack {lacking} of the run's 30 decide lines" in said


def test_sqlite_refuses_doubled_lines_and_adds_nothing(lvwb, tmp_path):
    lines = predictions_path(finish().path)
    lines.write_bytes(lines.read_bytes() * 2)
    assert "repeat the decide line" in lvwb("export", "--sqlite", tmp_path / "a.db", code=1).err
    with closing(sqlite3.connect(tmp_path / "a.db")) as db:
        assert db.execute("SELECT name FROM sqlite_master").fetchall() == []


def test_a_run_in_another_folder_is_found_by_its_name_or_id(lvwb, tmp_path, monkeypatch):
    finish(smoke_plan("earlier", name="a"))
    monkeypatch.chdir(tmp_path)
    finish(smoke_plan("later", name="a", out="elsewhere"))
    other = finish(smoke_plan("other", out="another")).result
    monkeypatch.chdir(paths.home())
    assert lvwb("export", "a").out.startswith("# a (later")
    assert "other F16" in lvwb("compare", "a", other.run_id).out


def die_while_saving(renames):
    """Run until the process is killed, just before one of the renames that saving does."""
    left, rename = iter(range(renames)), Path.replace

    def dying(path, target):
        if "results" in path.parts and next(left, None) is None:
            os._exit(9)
        return rename(path, target)

    with patch.object(Path, "replace", dying):
        finish()


@pytest.mark.parametrize("renames", [0, 1, 3])
def test_the_rerun_clears_what_a_kill_while_saving_left(renames):
    process = multiprocessing.get_context("spawn").Process(target=die_while_saving, args=[renames])
    process.start()
    process.join()
    assert process.exitcode == 9
    path = finish().path
    assert set(paths.results_folder().iterdir()) == {path, predictions_path(path)}
    assert not path.stem.endswith("-2")


def test_json_output_escapes_what_could_drive_a_terminal(lvwb, monkeypatch):
    name = "a\x9b2J\u202eb\x7f"
    path = finish(smoke_plan(name=name)).path
    for text in (lvwb("results", "--json").out, path.read_text(encoding="utf-8")):
        assert r"a\u009b2J\u202eb\u007f" in text
    assert json.loads(lvwb("results", "--json").out)[0]["name"] == name


def test_submit_points_to_copies_without_the_calibrated_track(lvwb, hub):
    train = {f"{name}/train.jsonl": jsonl(decide_rows(name, "train")[:4]) for name in WORKFLOWS}
    hub.add_repo(official.DATASET, official_files() | train, repo_type="dataset")
    flags = {"profile": "standard", "data": "official", "tracks": ("decide",), "calibrate": True}
    ending = finish(smoke_plan(**flags))
    assert "calibrated" in ending.result.tracks
    copy, lines = re.findall(r"^  (.+)$", lvwb("submit", ending.path).out, re.MULTILINE)
    result = load_result(copy)
    assert (result.bench, result.tracks) == (
        "LvW-bench",
        {"decide": ending.result.tracks["decide"]},
    )
    assert [line.track for line in load_predictions(lines)] == ["decide"] * 1500


def test_doctor_says_when_results_are_in_a_cache_folder(lvwb, monkeypatch, tmp_path):
    assert json.loads(lvwb("doctor", "--json").out)["results"]["state"] == "ok"
    monkeypatch.setattr("lvwb_tui.cli.doctor.user_cache_path", lambda: tmp_path)
    found = json.loads(lvwb("doctor", "--json").out)["results"]
    assert found["state"] == "note"
    assert "set LVWB_HOME to its new place" in found["detail"]


@pytest.mark.parametrize(
    "words",
    [
        ["run", "tiny", "--out", "~no-such-user"],
        ["results", "~no-such-user"],
        ["leaderboard", "~no-such-user"],
        ["rescore", "~no-such-user"],
        ["compare", "~no-such-user", "b"],
        ["dataset", "~no-such-user"],
        ["models", "~no-such-user"],
    ],
)
def test_a_tilde_that_names_no_user_gives_a_message(lvwb, words):
    assert "write ~/no-such-user" in lvwb(*words, code=1).err
