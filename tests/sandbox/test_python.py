"""Ordinary scripts behave in the sandbox as they do in Python."""

import pytest

from lvwb_tui.sandbox import run_python

pytest.importorskip("wasmtime")
pytest.importorskip("componentize_py")


def test_a_script_works_in_a_folder_in_memory():
    script = """
import csv, glob, os, shutil, helper
from pathlib import Path
rows = list(csv.reader(open("data/a.csv", newline="")))
os.makedirs("out/deep")
Path("out/deep/sum.txt").write_text(str(helper.total(rows)))
log = open("log.txt", "a"); log.write("é")
shutil.copy("log.txt", "out/copy.txt"); os.remove("helper.py")
print(glob.glob("data/*.csv"), sorted(p.name for p in Path().rglob("*.txt")))
print([name for name, _, _ in os.walk("out")], Path("data").is_dir(), Path("no").exists())
"""
    files = {
        "data/a.csv": "1,2\n3,4\n",
        "log.txt": "caf",
        "helper.py": "def total(rows): return sum(int(x) for row in rows for x in row)",
    }
    ran = run_python(script, files=files)
    assert (ran.error, ran.stdout.splitlines()) == (
        "",
        ["['data/a.csv'] ['copy.txt', 'log.txt', 'sum.txt']", "['out', 'out/deep'] True False"],
    )
    assert ran.files == {
        "data/a.csv": "1,2\n3,4\n",
        "log.txt": "café",
        "out/copy.txt": "caf",
        "out/deep/sum.txt": "10",
    }


@pytest.mark.parametrize(
    ("code", "printed"),
    [
        (
            "from random import *; print(Random(1).randrange(100), Random().random() < 1)",
            "17 True",
        ),
        ("from datetime import *; print(datetime.now().year, date.today().year)", "2026 2026"),
        ("from datetime import *; print(datetime.strptime('3 May', '%d %B').month)", "5"),
        ("import time; a = time.time(); time.sleep(99); print(round(time.time() - a))", "99"),
        (
            "import uuid, hashlib; print(uuid.uuid4().version, hashlib.md5().digest()[0])",
            "4 212",
        ),
        ("import logging; logging.warning('low')", "WARNING:root:low"),
        ("from dataclasses import *\n@dataclass\nclass P: x: int\nprint(P(1))", "P(x=1)"),
        ("from collections import *; print(Counter('aab').most_common(1))", "[('a', 2)]"),
        ("import decimal, statistics; print(statistics.mean([decimal.Decimal('0.1')]))", "0.1"),
        (
            "import sys; sys.setrecursionlimit(10**6)\nf = lambda n: n and f(n-1)\nprint(f(10**5))",
            "0",
        ),
        ("import functools\nf = functools.cache(lambda n: n and f(n - 1))\nprint(f(480))", "0"),
        ("print('\\N{DEGREE SIGN}', '\\ud800')", "° ?"),
        ("import sys; print(min(sys.maxsize, 10**15))", str(10**15)),
        ("print(input())", "typed"),
        ("input()\ntry: input('a')\nexcept EOFError: print('b')", "ab"),
        ("import shutil; print(shutil.get_terminal_size().columns)", "80"),
        ("import traceback; traceback.print_exception(KeyError(1))", "KeyError: 1"),
        ("import sys; sys.stdout.buffer.write(sys.stdin.buffer.read())", "typed"),
        ("import sys; print('a', end=''); sys.stderr.buffer.write(b'b'); print('c')", "abc"),
        ("import sys\nfor byte in 'é'.encode(): sys.stdout.buffer.write(bytes([byte]))", "é"),
        ("import sys; sys.stdout.reconfigure(encoding='utf-8'); print('é')", "é"),
        ("import io, sys; sys.stdout = io.TextIOWrapper(sys.stdout.buffer); print(1)", "1"),
        ("import io, sys; out = io.TextIOWrapper(sys.stdout.buffer); out.write('1')", "1"),
        ("import sys; print(1); sys.stdout.close()", "1"),
        ("open(1, 'w').write(open(0).read()); import sys; sys.stdin.read()", "typed"),
        ("import os, sys; os.write(1, os.read(sys.stdin.fileno(), os.fstat(0).st_size))", "typed"),
    ],
)
def test_the_standard_library_works(code, printed):
    ran = run_python(code, stdin="typed\n")
    assert (ran.error, ran.stdout.splitlines()[-1:]) == ("", [printed])


def test_errors_are_told_apart():
    assert run_python("\n1 / 0").error == "ZeroDivisionError: division by zero (line 2)"
    deep = "import functools, sys\nsys.setrecursionlimit(10**6)\n@functools.cache\n"
    assert run_python(f"{deep}def f(n): f(n + 1)\nf(0)").ending == "unsupported"
    assert run_python("open(3)").ending == "unsupported"
    assert run_python("def f(:").ending == "syntax"
    assert run_python("import numpy as np").missing_module == "numpy"
    assert run_python("def f(): f()\nf()").error.startswith("RecursionError")
    assert [run_python(f"exit({status})").error for status in (0, 3)] == [
        "",
        "It exited with status 3.",
    ]
