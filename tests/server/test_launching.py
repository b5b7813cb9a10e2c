"""The llama-server that lvwb starts for other types of decision model."""

import os
import subprocess
import sys
import threading
import time
from contextlib import closing

import httpx
import psutil
import pytest
from msgspec.structs import replace

from lvwb_tui import Run, RunFailed
from lvwb_tui.engines.base import EngineOptions
from lvwb_tui.engines.server import start_llama_server
from lvwb_tui.errors import Cancelled, LvwbError
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.models.prepare import prepare_model
from lvwb_tui.progress import no_progress
from lvwb_tui.run.events import EngineLogged
from tests.engine.driving import answer
from tests.server.test_pictures import plain
from tests.server.test_replies import NATIVE
from tests.support.decision_gguf import SYSTEMONE, decision_gguf
from tests.support.llama_server import write_launcher
from tests.support.scripted import smoke_plan
from tests.support.tiny_gguf import write_tiny_gguf
from tests.support.tiny_vision import write_tiny_vision

pytest.importorskip("xllamacpp")
pytestmark = pytest.mark.skipif(os.name == "nt", reason="the stand-in is a shell script")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("launch")
    return decision_gguf(write_tiny_gguf(folder / "text.gguf"), folder / "jev.gguf", "openjev")


@pytest.fixture
def program(tmp_path, monkeypatch):
    monkeypatch.setenv("LVWB_LLAMA_SERVER", str(write_launcher(tmp_path)))
    return tmp_path / "llama-server"


def launch(model, progress=no_progress):
    ready = prepare_model(ModelChoice(reference=str(model)), no_progress)
    return start_llama_server(ready, EngineOptions(parallel=1), progress, lambda line: None)


def never_ready(program):
    program.write_text(
        '#!/bin/sh\nsleep 60 &\necho $! > "$0.new"\nmv "$0.new" "${0%/*}/pid"\nwait\n'
    )


def started(program):
    return int(program.with_name("pid").read_text())


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_it_gets_the_projector_and_pictures_change_its_decisions(tmp_path, program):
    text, projector = write_tiny_vision(tmp_path)
    template = SYSTEMONE.replace("(picture)", "{{ image }}")
    model = decision_gguf(text, tmp_path / "seeing.gguf", "openjev", template=template)
    ready = prepare_model(ModelChoice(reference=str(model)), no_progress)
    options = EngineOptions(parallel=1, needs=("see",), mmproj=str(projector))
    with closing(start_llama_server(ready, options, no_progress, lambda line: None)) as engine:
        assert engine.info.why_not("see") == ""
        assert engine.info.media_identity
        requests = [replace(NATIVE, media=(plain(colour),)) for colour in ("red", "blue")]
        red, blue = (reply.readings[0].labels for reply in answer(engine, requests))
    assert red != pytest.approx(blue, rel=0.01)


def test_a_run_starts_it_from_path_stops_it_and_reuses_its_replies(model, program, monkeypatch):
    monkeypatch.delenv("LVWB_LLAMA_SERVER")
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
    plan = smoke_plan(str(model), configs=("calendar", "generated"), limit=1)
    *events, ending = Run(plan)
    decide = ending.result.tracks["decide"]
    assert (decide.adapter, decide.coverage, decide.reused) == ("systemone", 1, 0)
    assert ending.result.not_applicable.keys() == {"answer", "reason"}
    assert any(isinstance(event, EngineLogged) for event in events)
    eventually(lambda: is_gone(started(program)))
    *_, again = Run(plan)
    assert again.result.tracks["decide"].reused == 3


@pytest.mark.usefixtures("serve")  # for its short waits
def test_it_is_private_and_its_death_is_explained(model, program, monkeypatch):
    monkeypatch.setenv("LVWB_API_KEY", "the-users-own")
    monkeypatch.setenv("LLAMA_ARG_HOST", "127.0.0.2")
    engine = launch(model)
    try:
        server = psutil.Process(started(program))
        (listening,) = [c.laddr for c in server.net_connections() if c.status == "LISTEN"]
        assert listening.ip == "127.0.0.1"
        url = f"http://127.0.0.1:{listening.port}/v1/systemone"
        assert httpx.post(url, json={}, trust_env=False, verify=False).status_code == 401
        assert not {"LVWB_API_KEY", "LLAMA_ARG_HOST"} & server.environ().keys()
        assert server.environ()["LLAMA_API_KEY"] not in " ".join(server.cmdline())
        assert all(distribution.labels for distribution in answer(engine, [NATIVE])[0].readings)
        server.kill()
        eventually(lambda: not any(t.name == "lvwb-server-log" for t in threading.enumerate()))
        with pytest.raises(LvwbError, match=r"stopped .*exit status -9.*Resume"):
            answer(engine, [NATIVE])
    finally:
        engine.close()


def test_without_the_program_the_error_says_what_to_install(model, tmp_path, monkeypatch):
    monkeypatch.delenv("LVWB_LLAMA_SERVER", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    *_, ending = Run(smoke_plan(str(model)))
    assert isinstance(ending, RunFailed)
    assert "type openjev" in ending.error.cause
    assert "brew install llama.cpp" in ending.error.next_step
    monkeypatch.setenv("LVWB_LLAMA_SERVER", str(tmp_path / "typo"))
    with pytest.raises(LvwbError, match="typo, which is not a program"):
        launch(model)


def test_a_failed_start_gives_the_programs_own_reason(model, program):
    program.write_text('#!/bin/sh\necho "error: no such type, $LLAMA_API_KEY"\necho bye\nexit 3\n')
    with pytest.raises(LvwbError, match=r"error: no such type, \[key\]; exit status 3"):
        launch(model)


def test_a_build_that_sees_only_a_text_model_is_refused(model, program):
    with pytest.raises(LvwbError, match="too old"):
        launch(model.with_name("text.gguf"))
    eventually(lambda: is_gone(started(program)))


def test_cancelling_the_start_stops_it(model, program):
    def progress(*_):
        if program.with_name("pid").exists():
            raise Cancelled

    never_ready(program)
    with pytest.raises(Cancelled):
        launch(model, progress)
    eventually(lambda: is_gone(started(program)))


def test_it_does_not_outlive_a_killed_lvwb(model, program):
    never_ready(program)
    words = ["run", str(model), "--profile", "smoke", "--data", "builtin"]
    with subprocess.Popen([sys.executable, "-m", "lvwb_tui", *words]) as lvwb:
        try:
            eventually(program.with_name("pid").exists)
            assert not is_gone(started(program))
        finally:
            lvwb.kill()
    eventually(lambda: is_gone(started(program)))
