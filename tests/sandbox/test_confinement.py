"""The sandbox's guards, tried on files and a listener of the test's own."""

import socket
import threading

import pytest

from lvwb_tui.errors import Cancelled
from lvwb_tui.sandbox import building, run_python, running, stopped_by

pytest.importorskip("wasmtime")
pytest.importorskip("componentize_py")


def test_the_interpreter_imports_nothing_from_the_host():
    running.prepare()
    engine, component = running._loaded[0]
    assert not component.type.imports(engine)


@pytest.mark.parametrize(
    "attempt",
    [
        "print(open(SECRET).read())",
        "open(SECRET, 'w').write('changed')",
        "open(NEW, 'w').write('new')",
        "import os; os.remove(SECRET)",
        # These go past the folder in memory, to the interpreter's own calls.
        "import _io; print(_io.FileIO(SECRET).read())",
        "import _io; _io.FileIO(NEW, 'w').write(b'new')",
        "import posix; posix.mkdir(NEW)",
        "import posix; posix.unlink(SECRET)",
        "import posix; print(posix.listdir(FOLDER))",
    ],
)
def test_the_users_files_are_out_of_reach(attempt, tmp_path):
    (secret := tmp_path / "secret.txt").write_text("private")
    names = {"SECRET": secret, "NEW": tmp_path / "new.txt", "FOLDER": tmp_path}
    ran = run_python("".join(f"{k} = {str(path)!r}\n" for k, path in names.items()) + attempt)
    assert ran.ending in ("raised", "crashed")
    assert (ran.stdout, ran.files) == ("", {})
    assert (list(tmp_path.iterdir()), secret.read_text()) == ([secret], "private")


@pytest.mark.parametrize(
    "get",
    [
        "import socket as s",
        "import _socket as s",
        "import unittest.mock; s = unittest.mock.asyncio.base_events.socket",
    ],
)
def test_it_cannot_connect(get):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
        assert run_python(f"{get}\ns.socket().connect({address!r})").ending != "finished"
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_it_has_no_environment_and_keeps_nothing_between_scripts():
    run_python("import math; math.pi = 3; open('left', 'w')")
    ran = run_python("import math, os, posix; print(math.pi > 3, dict(os.environ), posix.environ)")
    assert (ran.stdout, ran.files) == ("True {} {}\n", {})


@pytest.mark.parametrize(
    "code",
    [
        "while True: pass",
        "while True:\n try:\n  while True: pass\n except BaseException: pass",
        "import re; re.match('(a+)+b', 'a' * 60)",
    ],
)
def test_it_cannot_outlive_its_time(code):
    running.prepare()
    threads = threading.active_count()
    assert run_python(code, seconds=0.2).ending == "time"
    assert threading.active_count() <= threads


def test_memory_output_and_files_are_limited():
    assert run_python("x = bytearray(2**30)").ending == "memory"
    ran = run_python("try:\n while True: print('x' * 9999)\nexcept BaseException: pass")
    assert (ran.ending, len(ran.stdout)) == ("output", running.OUTPUT_CHARACTERS)
    assert "OSError" in run_python("open('big', 'wb').write(bytes(17 * 2**20))").error


def test_a_stop_ends_a_slow_script():
    with stopped_by(lambda: True), pytest.raises(Cancelled):
        run_python("while True: pass", seconds=10_000)
    assert run_python("print(1)").stdout == "1\n"


def test_a_damaged_build_is_never_loaded(tmp_path):
    (target := tmp_path / "python.cwasm").write_bytes(b"half a file")
    target.with_suffix(".sha256").write_text("0" * 64)
    with pytest.raises(building._Unusable, match="damaged"):
        building._load(building.new_engine(), target)
