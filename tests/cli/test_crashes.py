"""Real processes on a tiny real model, stopped in the ways that users meet."""

import json
import signal
import sqlite3
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest

from lvwb_tui.store.journal import journal_path
from tests.support.command import complete, start
from tests.support.real_model import REAL_MODEL, real_model_folder
from tests.support.tiny_gguf import write_tiny_gguf

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")
CASES = 30


@pytest.fixture
def words(tmp_path):
    write_tiny_gguf(tmp_path / "tiny.gguf")
    return [
        "run",
        "tiny.gguf",
        "--data",
        "builtin",
        "--configs",
        "calendar",
        "--limit",
        CASES,
        "--threads",
        1,
        "--json",
    ]


def stored_replies():
    with (
        suppress(sqlite3.OperationalError),
        closing(sqlite3.connect(f"file:{journal_path()}?mode=ro", uri=True)) as db,
    ):
        return dict(db.execute("SELECT key, rowid FROM replies"))
    return {}


def assert_finishes(before, *words, **options):
    code, out, err = complete(*words, **options)
    assert code == 0, err
    decide = json.loads(out)["tracks"]["decide"]
    after = stored_replies()
    assert 0 < len(before) < len(after) == CASES
    assert before.items() <= after.items()  # asking again would have made a new row
    assert (decide["n"], decide.get("reused")) == (3 * CASES, None)


@posix_only
@pytest.mark.parametrize("how", ["SIGINT", "SIGKILL"])
def test_a_stopped_run_is_resumed_from_any_folder(words, tmp_path, how):
    process = start(*words, cwd=tmp_path)
    while len(stored_replies()) < 5:
        assert process.poll() is None, process.communicate()
        time.sleep(0.005)
    process.send_signal(getattr(signal, how))
    out, err = process.communicate()
    if how == "SIGINT":
        assert (process.returncode, out) == (130, "")
        assert "lvwb resume" in err.splitlines()[-1]
    assert_finishes(stored_replies(), "resume", "--json")


@posix_only
def test_the_same_command_finishes_a_run_that_filled_the_disk(words, tmp_path):
    import resource

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))

    code, _, err = complete(*words, cwd=tmp_path, preexec_fn=small_disk)
    assert (code, "Traceback" in err) == (1, False)
    assert "Free some disk space" in err
    assert_finishes(stored_replies(), *words, cwd=tmp_path)


def test_two_processes_share_one_home(words, tmp_path, home):
    processes = [start(*words, "--fresh", cwd=tmp_path) for _ in range(2)]
    results = [json.loads(process.communicate()[0]) for process in processes]
    assert results[0]["run_id"] != results[1]["run_id"]
    assert (
        results[0]["tracks"]["decide"]["per_config"] == results[1]["tracks"]["decide"]["per_config"]
    )
    assert len(list((home / "results").iterdir())) == 4


@pytest.mark.real_model
def test_the_first_run_works_on_a_real_model():
    real_model_folder()
    small = ["--limit", 1, "--configs", "calendar,generated", "--reason-budget", 24]
    code, out, err = complete("run", REAL_MODEL, "--data", "builtin", *small, "--json")
    assert code == 0, err
    result = json.loads(out)
    assert result["model"]["label"] == "SmolLM2-135M-Instruct · GGUF F16"
    assert (len(result["model"]["sha"]), result["tracks"]["decide"]["coverage"]) == (40, 1)
    assert result["tracks"]["reason"]["tokens_per_second"] > 0
    assert result["peak_memory_bytes"] < 1.5e9


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("words", [["tasks", "--json"], ["--help"]])
def test_output_to_a_full_disk_gives_a_message(words):
    with Path("/dev/full").open("w") as full:
        code, _, err = complete(*words, stdout=full)
    assert (code, err.splitlines()[0]) == (
        1,
        "Error: The output cannot be written: No space left on device.",
    )
    assert len(err.splitlines()) == 2


def test_ctrl_c_during_the_imports_gives_no_traceback(tmp_path):
    (tmp_path / "cyclopts.py").write_text("raise KeyboardInterrupt")
    assert complete("version", cwd=tmp_path) == (130, "", "")
