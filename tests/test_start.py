"""start.py ends with a llama.cpp that works, and never records one that does not."""

import io
import shutil
import socket
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

import start
from bootstrap import compiling, installing, progress, wheels
from bootstrap.environment import Environment, SetupError, Stamp
from lvwb_tui.cli.doctor import judge_build
from lvwb_tui.errors import LvwbError


@pytest.fixture(autouse=True)
def silent_index(monkeypatch):
    """Point at a port that accepts connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        monkeypatch.setenv("LVWB_WHEEL_INDEX", f"http://127.0.0.1:{server.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("CMAKE_ARGS", raising=False)
        yield server


class Machine(Environment):
    """An environment whose installs are only noted."""

    def __init__(self, root):
        super().__init__(root)
        self.held, self.steps, self.offered, self.broken, self.cuda = "", [], {"cpu"}, set(), None

    def create(self):
        self.python.parent.mkdir(parents=True, exist_ok=True)
        self.python.touch()

    def has_engine(self):
        return bool(self.held)

    def _install_project(self, extra):
        self.steps.append(extra)
        if "project" in self.broken:
            raise SetupError("pip failed")

    def engine_fault(self, needs_gpu=False):
        return "it crashed" if self.held in self.broken else ""

    def take(self, kind):
        self.steps.append(kind)
        if taken := kind in self.offered or kind.startswith("compile"):
            self.held = kind
        return taken

    def start(self, wanted="", extra="base"):
        self.steps, self.installed_extra = [], ""
        installing.install(self, extra, wanted)
        return self.steps


@pytest.fixture
def machine(tmp_path, monkeypatch):
    shutil.copy(start.ROOT / "pyproject.toml", tmp_path)
    machine = Machine(tmp_path)
    monkeypatch.setattr(wheels, "index_answers", lambda: bool(machine.offered))
    monkeypatch.setattr(wheels, "cuda_toolkit", lambda: machine.cuda)
    monkeypatch.setattr(wheels.platform, "machine", lambda: "x86_64")
    monkeypatch.setattr(wheels, "install", Machine.take)
    monkeypatch.setattr(
        compiling, "install", lambda _, cuda, afresh: machine.take("compile" + "-cuda" * cuda)
    )
    return machine


@pytest.mark.parametrize(
    ("cuda", "offered", "broken", "steps"),
    [
        (None, {"cpu"}, set(), ["cpu", "base"]),
        (None, set(), set(), ["compile", "base"]),
        (None, {"cpu"}, {"cpu"}, ["cpu", "base", "compile"]),
        ((12, 2), {"cu121", "cpu"}, set(), ["cu122", "cu121", "base"]),
        ((13, 0), {"cu130", "cpu"}, {"cu130"}, ["cu130", "base", "cpu"]),
        ((13, 0), set(), {"compile-cuda"}, ["compile-cuda", "base", "compile"]),
    ],
)
def test_the_first_engine_that_works_is_kept(machine, cuda, offered, broken, steps):
    machine.cuda, machine.offered, machine.broken = cuda, offered, broken
    assert machine.start() == steps
    assert machine.start() == []


def test_a_named_wheel_that_does_not_work_is_not_recorded(machine):
    machine.start()
    machine.offered, machine.broken = {"cpu", "cu124"}, {"cu124"}
    for _ in range(2):
        with pytest.raises(SetupError, match="CUDA toolkit"):
            machine.start("cu124")
    assert machine.start() == ["cpu"]
    assert machine.start("cpu") == []


def test_a_wheel_that_cannot_be_had_leaves_a_start_that_needs_no_network(machine):
    machine.start()
    with pytest.raises(SetupError, match=r"No metal wheel .* from http://127.*kinds are cpu"):
        machine.start("metal")
    assert machine.start() == []


def test_a_failed_install_goes_on_without_compiling_again(machine):
    machine.offered, machine.broken = set(), {"project"}
    with pytest.raises(SetupError, match="pip failed"):
        machine.start()
    machine.broken = set()
    assert machine.start() == ["base"]


@pytest.mark.parametrize("stamp", ["0ld dev ", "0ld dev cpu"])
def test_an_earlier_stamp_keeps_its_engine_and_its_extra(machine, stamp):
    machine.create()
    machine.held = "compile"
    machine.stamp_file.write_text(stamp, encoding="utf-8")
    assert machine.start() == ["dev"]
    assert machine.read_stamp() == Stamp(machine.version, *stamp.split()[1:])


def test_a_forced_build_stays_the_choice_when_the_pin_moves(machine):
    machine.start()
    assert machine.start("build") == ["compile"]
    machine.held, machine.version = "", "newer"
    assert machine.start() == ["compile", "base"]


def test_cmake_settings_ask_for_a_compile(machine, monkeypatch):
    monkeypatch.setenv("CMAKE_ARGS", "-DGGML_VULKAN=ON")
    machine.cuda = (12, 4)
    assert machine.start() == ["compile", "base"]


@pytest.mark.parametrize(
    ("system", "processor", "cuda", "kinds"),
    [
        ("darwin", "arm64", None, "metal cpu"),
        ("darwin", "x86_64", None, "cpu"),
        ("win32", "AMD64", (13, 1), "cu130 cpu"),
        ("linux", "x86_64", (12, 8), "cu125 cu124 cu123 cu122 cu121 cpu"),
        ("linux", "x86_64", (12, 0), "cpu"),
    ],
)
def test_wheels_suit_the_machine(system, processor, cuda, kinds):
    assert wheels.suitable_kinds(system, processor, cuda) == kinds.split()


def test_an_index_counts_only_if_it_answers(silent_index, tmp_path, monkeypatch):
    assert not wheels.index_answers(0.05)
    silent_index.close()
    assert not wheels.index_answers()
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        monkeypatch.setenv("LVWB_WHEEL_INDEX", f"http://127.0.0.1:{server.server_port}/")
        assert wheels.index_answers(60)


def test_the_check_passes_the_real_engine_and_names_a_fault(tmp_path, monkeypatch):
    environment = Environment(start.ROOT)
    environment.python = Path(sys.executable)
    assert environment.engine_fault() == ""
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    (tmp_path / "llama_cpp.py").write_text("raise OSError('no libcudart')", encoding="utf-8")
    assert environment.engine_fault() == "OSError: no libcudart"
    (tmp_path / "llama_cpp.py").write_text("import os; os._exit(132)", encoding="utf-8")
    assert "another processor" in environment.engine_fault()


def test_the_flags_leave_the_command():
    words = ["run", "--wheel", "cu124", "model"]
    assert (start.take_engine_flag(words), words) == ("cu124", ["run", "model"])
    words = ["--build", "--test"]
    assert (start.take_engine_flag(words), words) == ("build", ["--test"])
    for bad in (["--wheel"], ["--wheel", "../x"], ["--build", "--wheel", "cpu"]):
        with pytest.raises(SetupError, match="--wheel"):
            start.take_engine_flag(bad)


def test_progress_is_read_from_ninja_and_make():
    lines = ["  [27/108] g++ -c", "[ 40%] Building", "[0/0] x", "note: [1/2] y"]
    assert list(map(progress.share_done, lines)) == [0.25, 0.4, None, None]
    assert progress.describe(0.25, 60) == "[#####---------------]  25%, about 3 minutes left"
    assert progress.describe(0, 65) == "Working, 1:05 so far"
    bar = progress.Bar(stream := io.StringIO())
    for share in (0, 0.5, 0.51, 0.9):
        bar.show(share, 60)
    assert [line.partition("%, ")[2] for line in stream.getvalue().splitlines()] == [
        "about 1 minute left",
        "less than a minute left",
    ]


def test_a_build_shows_a_bar_and_logs_the_rest(tmp_path, capsys):
    build = [sys.executable, "-c", "print('[1/2] g++'); raise SystemExit('error: no')"]
    assert not compiling.run_with_progress(build, {}, tmp_path / "log")
    assert capsys.readouterr().err.startswith("[##########----------]  50%")
    assert (tmp_path / "log").read_text(encoding="utf-8") == "[1/2] g++\nerror: no\n"


def test_doctor_says_when_a_compile_would_help():
    build = {"gpu_offload": "no", "cpu_features": "AVX AVX2"}
    assert "suits" in judge_build(build, {"AVX2": True, "AVX512_SKX": False}, nvidia=False)
    with pytest.raises(LvwbError, match=r"processor's AVX512 instructions.*--build"):
        judge_build(build, {"AVX2": True, "AVX512_SKX": True}, nvidia=False)
    with pytest.raises(LvwbError, match=r"NVIDIA GPU.*--build"):
        judge_build(build, {}, nvidia=True)
