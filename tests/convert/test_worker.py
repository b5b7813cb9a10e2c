"""Conversions through the real child process."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest

from lvwb_tui.errors import Cancelled, LvwbError
from lvwb_tui.models.convert import (
    cached_conversions,
    convert_safetensors,
    quantise_gguf,
    supervisor,
)
from lvwb_tui.models.gguf_header import check_gguf
from lvwb_tui.progress import no_progress
from tests.support.tiny_safetensors import random_weights, tiny_config, write_weights

STARTING = "Starting the conversion"
# The real worker, with a conversion that never ends.
ENDLESS_WORKER = """
import sys, threading, types
def produce(source, target, quant, progress):
    target.write_bytes(b"part")
    progress("Stuck", 0, 0)
    threading.Event().wait()
sys.modules["lvwb_tui.models.convert.pipeline"] = types.SimpleNamespace(produce=produce)
from lvwb_tui.models.convert.worker import main
main()
"""
STUCK_PARENT = f"""
import pathlib, sys
from lvwb_tui.models.convert import convert_safetensors, supervisor
supervisor._COMMAND = (sys.executable, "-c", {ENDLESS_WORKER!r})
def progress(activity, done, total):
    if activity == "Stuck":
        print(flush=True)
convert_safetensors(pathlib.Path(sys.argv[1]), "", progress)
"""


def workers():
    return [p for p in psutil.Process().children() if p.status() != psutil.STATUS_ZOMBIE]


def temporaries(home):
    return list(home.glob("converted/*.tmp"))


def test_it_reports_progress_prints_nothing_and_ignores_the_working_directory(
    folder, capfd, monkeypatch
):
    for module in ("numpy", "gguf", "msgspec", "lvwb_tui"):
        (folder / f"{module}.py").write_text("raise SystemExit(9)", encoding="utf-8")
    monkeypatch.chdir(folder)
    steps = []
    path = convert_safetensors(Path(), "Q8_0", lambda *step: steps.append(step))
    assert check_gguf(path).quant == "Q8_0"
    assert sorted(file.name for file in path.parent.iterdir()) == ["model.gguf", "record.json"]
    for activity in ("Converting to GGUF", "Quantising to Q8_0"):
        done = [done for name, done, total in steps if name == activity and done <= total]
        assert done == sorted(done)
        assert len(set(done)) > 10
    assert capfd.readouterr() == ("", "")


def test_the_parent_imports_nothing_heavy(folder):
    script = (
        "import sys, pathlib; from lvwb_tui.models.convert import convert_safetensors;"
        "convert_safetensors(pathlib.Path(sys.argv[1]), '', lambda *step: None);"
        "print({'numpy', 'gguf', 'tokenizers', 'llama_cpp'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script, folder]).strip() == b"set()"


def test_a_refusal_crosses_the_pipe(folder, home):
    write_weights(
        folder, random_weights(tiny_config()) | {"model.norm.weight": np.full(64, np.nan)}
    )
    with pytest.raises(LvwbError, match=r"model\.norm\.weight holds NaN"):
        convert_safetensors(folder, "", no_progress)
    assert temporaries(home) == []


@pytest.mark.parametrize("stop", [Cancelled, KeyboardInterrupt])
def test_a_silent_worker_can_be_cancelled(folder, home, monkeypatch, stop):
    monkeypatch.setattr(supervisor, "_COMMAND", (sys.executable, "-c", ENDLESS_WORKER))
    others, activities = workers(), []

    def progress(activity, done, total):
        activities.append(activity)
        if activities.count("Stuck") == 2:
            raise stop

    with pytest.raises(stop):
        convert_safetensors(folder, "", progress)
    assert set(workers()) <= set(others)
    assert temporaries(home) == cached_conversions() == []


def test_a_worker_that_dies_is_reported_with_its_last_words(folder, home, monkeypatch):
    dying = "print('a banner'); raise SystemExit('assertion failed')"
    monkeypatch.setattr(supervisor, "_COMMAND", (sys.executable, "-c", dying))
    with pytest.raises(LvwbError, match=r"died \(exit status 1: assertion failed\)"):
        convert_safetensors(folder, "", no_progress)
    assert temporaries(home) == []


def test_killing_the_parent_ends_the_worker_and_its_leftovers_are_cleared(folder, home):
    command = [sys.executable, "-c", STUCK_PARENT, folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as parent:
        try:
            assert parent.stdout.readline()
            family = psutil.Process(parent.pid).children(recursive=True)
            assert cached_conversions() == []
            assert len(temporaries(home)) == 1, "a live conversion's files must be left alone"
        finally:
            parent.kill()
    assert family
    for _ in range(300):
        family = psutil.wait_procs(family, timeout=0.1)[1]
        if all(process.status() == psutil.STATUS_ZOMBIE for process in family):
            break
    else:
        pytest.fail("the worker outlived its parent")
    assert len(temporaries(home)) == 1
    assert cached_conversions() == temporaries(home) == []


def test_a_second_caller_waits_for_the_first_and_shares_its_result(folder):
    started, waiting, second_saw = threading.Event(), threading.Event(), set()

    def first(activity, done, total):
        if activity == STARTING:
            started.set()
            assert waiting.wait(60)

    def second(activity, done, total):
        second_saw.add(activity)
        if activity.startswith("Waiting"):
            waiting.set()

    with ThreadPoolExecutor() as pool:
        ahead = pool.submit(convert_safetensors, folder, "", first)
        assert started.wait(60)
        assert convert_safetensors(folder, "", second) == ahead.result()
    assert STARTING not in second_saw


@pytest.mark.skipif(sys.platform == "win32", reason="needs a file size limit")
@pytest.mark.parametrize("quantising", [False, True])
def test_a_write_that_fails_leaves_nothing(folder, home, monkeypatch, quantising):
    source = convert_safetensors(folder, "F32", no_progress) if quantising else folder
    before = cached_conversions()
    limited = (
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000));"
        "from lvwb_tui.models.convert.worker import main; main()"
    )
    monkeypatch.setattr(supervisor, "_COMMAND", (sys.executable, "-B", "-c", limited))
    with pytest.raises(LvwbError, match="could not be written"):
        (quantise_gguf if quantising else convert_safetensors)(source, "F16", no_progress)
    assert temporaries(home) == []
    assert cached_conversions() == before
