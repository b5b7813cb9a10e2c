import importlib
import importlib.util
import ipaddress
import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pytest
from msgspec.structs import replace
from PIL import Image

from lvwb_tui.analysis.sweep.runner import sweep_study
from lvwb_tui.errors import LvwbError
from lvwb_tui.plan import Plan
from lvwb_tui.progress import no_progress
from lvwb_tui.store.results import load_predictions, scan_results
from tests.support import ray_cluster
from tests.support.candidates import sums_plan
from tests.support.scripted import Script, seeing

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="needs the ray extra")
ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def remote(monkeypatch):
    """Import lvwb's Ray module, once the settings that keep Ray on loopback are in place."""
    for name, value in ray_cluster.ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    return importlib.import_module("lvwb_tui.analysis.sweep.ray")


@pytest.fixture
def cluster(tmp_path):
    """Its address and its first process. The folder is short, since sockets' paths must be."""
    with (
        tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder,
        subprocess.Popen(
            [sys.executable, "-m", "tests.support.ray_cluster", folder, tmp_path / "nodes"],
            env=os.environ | {"PYTHONPATH": str(ROOT)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as head,
    ):
        yield head.stdout.readline().strip(), psutil.Process(head.pid), Path(folder)


def beyond_loopback(processes):
    def is_loopback(text):
        address = ipaddress.ip_address(text)
        return (getattr(address, "ipv4_mapped", None) or address).is_loopback

    sockets = [(p.name(), c) for p in processes for c in p.net_connections("inet")]
    assert any(connection.status == psutil.CONN_LISTEN for _, connection in sockets)
    return [
        (n, c) for n, c in sockets if not all(is_loopback(a.ip) for a in (c.laddr, c.raddr) if a)
    ]


def test_results_come_from_two_nodes_though_a_worker_dies(cluster, tmp_path, home, monkeypatch):
    address, head, logs = cluster
    monkeypatch.setenv("LVWB_API_KEY", key := "key-that-must-stay-here")
    (prompt := tmp_path / "prompt.txt").write_text("Terse.")
    plan = sums_plan(tmp_path, 30, system_prompt=str(prompt))
    plans = [replace(plan, model=name) for name in ("victim", "broken", "sound")]
    study = sweep_study(plans, opener=ray_cluster.opener, cluster=address)
    study.start()
    try:
        deadline, nodes = time.monotonic() + 120, tmp_path / "nodes"
        while not (any(nodes.glob("*/pid")) and any(nodes.glob("*/busy"))):
            assert not study.over, study.error or study.notices
            assert time.monotonic() < deadline
            time.sleep(0.05)
        (pid,), (busy,) = nodes.glob("*/pid"), nodes.glob("*/busy")
        assert pid.parent != busy.parent
        family = [head, *head.children(recursive=True)]
        assert beyond_loopback(family) == []
        (worker,) = [process for process in family if process.pid == int(pid.read_text())]
        prompt.unlink()
        Path(plan.data).rename(tmp_path / "gone")  # the retry has only what travelled
        worker.kill()
        study.wait(120)
    finally:
        study.cancel()
        study.wait()
    assert study.finished, study.error
    victim, broken, sound = study.summary.as_json()["models"]
    assert (victim["careful_accuracy"], sound["careful_accuracy"]) == (0.3333, 1)
    assert broken["error"].startswith("On the worker: broken is cut off.")
    assert any(f"at {ray_cluster.HELD_AFTER} of 30" in notice for notice in study.notices)
    runs = scan_results(home / "results")[0]
    assert [len(load_predictions(run.path)) for run in runs] == [30, 30]
    assert {(r.result.data.name, r.result.settings["system_prompt"]) for r in runs} == {
        ("sums", "Terse.")
    }
    written = [path for folder in (logs, tmp_path) for path in folder.rglob("*") if path.is_file()]
    assert not [path for path in written if key.encode() in path.read_bytes()]


def test_an_address_with_no_cluster_is_an_error_at_once(tmp_path):
    plans = [sums_plan(tmp_path, 2, name) for name in "ab"]
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{unused.getsockname()[1]}", "local", "host:port"):
            study = sweep_study(plans, cluster=address)
            study.start()
            study.wait()
            assert study.error.cause.startswith(f"Cannot join a Ray cluster at {address}: ")


def test_hidden_files_stay_and_large_data_and_other_versions_are_refused(
    remote, tmp_path, monkeypatch
):
    plan = sums_plan(tmp_path, 2)
    (Path(plan.data) / ".env").write_text("SECRET=1")
    job = remote.pack(plan, no_progress)
    assert list(remote.data_files(job)) == ["sums/gsm8k/test.jsonl"]
    monkeypatch.setattr(remote, "MOST_DATA_BYTES", 100)
    with pytest.raises(LvwbError, match="at most 100 B is sent"):
        remote.data_files(job)
    monkeypatch.setattr(remote, "__version__", "99")
    assert "The worker has lvwb 99" in remote.run_remote_job(job, {}, Script()).cause


def test_the_pictures_that_a_table_names_travel_with_it(remote, tmp_path, monkeypatch):
    (tmp_path / "photos").mkdir()
    for colour in ("red", "blue", "green"):
        Image.new("RGB", (4, 4), colour).save(tmp_path / "photos" / f"{colour}.png")
    rows = "image,question,answer\nphotos/red.png,Colour?,red\n{}photos/blue.png,Colour?,blue\n"
    (table := tmp_path / "quiz.csv").write_text(rows.format(""))
    plan = Plan(model="tiny", data=str(table), tracks=("answer",))
    files = remote.data_files(job := remote.pack(plan, no_progress))
    assert list(files) == ["quiz.csv", "photos/blue.png", "photos/red.png"]
    monkeypatch.setenv("LVWB_HOME", str(tmp_path / "worker"))
    done = remote.run_remote_job(job, files, seeing())
    assert len({prediction.media for prediction in done.predictions}) == 2
    assert "other items" not in " ".join(done.notices)

    table.write_text(rows.format(f"{tmp_path}/"))
    job = remote.pack(plan, no_progress)
    assert "other items" in remote.run_remote_job(job, remote.data_files(job), seeing()).notices[-1]
