"""Sets lvwb up in .venv beside this file, and starts it. Needs only Python and a C++ compiler.

python3 start.py                 open the app
python3 start.py run MODEL ...   any lvwb command
python3 start.py --test [...]    run the tests; the rest goes to pytest
python3 start.py --test-light    likewise, without installing PyTorch and Ray
python3 start.py --wheel cpu     first take a prebuilt llama.cpp: cpu, metal, cu124, ...
"""

import hashlib
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
STAMP = VENV / "lvwb-installed"
WHEEL_INDEX = "https://abetlen.github.io/llama-cpp-python/whl/"
PIP_INSTALL = [str(PYTHON), "-m", "pip", "install", "--disable-pip-version-check"]
EXTRAS = ["base", "test", "dev"]  # each includes those before it
TEST_EXTRAS = {"--test": "dev", "--test-light": "test"}
ALL_TESTS = ["--numprocesses=auto", "--maxprocesses=4"]


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 (this file is what meets an older Python)
        sys.exit("lvwb needs Python 3.11 or newer. Start this file with one.")
    if arguments[:1] in (["-h"], ["--help"]) and not STAMP.exists():
        print(__doc__)
        return 0
    wheel = ""
    if "--wheel" in arguments:
        place = arguments.index("--wheel")
        wheel = "".join(arguments[place + 1 : place + 2])
        if not re.fullmatch(r"[a-z][a-z0-9-]*", wheel):
            sys.exit("--wheel needs the kind of build: cpu, metal, or a CUDA one such as cu124.")
        del arguments[place : place + 2]
    extra = TEST_EXTRAS.get("".join(arguments[:1]), "base")
    install(wheel, extra)
    if extra != "base":
        return hand_over(["-m", "pytest", *(arguments[1:] or ALL_TESTS)], ROOT)
    return hand_over(["-P", "-m", "lvwb_tui", *arguments], Path.cwd())


def install(wheel: str, extra: str) -> None:
    project = (ROOT / "pyproject.toml").read_text(encoding="utf-8")
    version = hashlib.sha256(f"{ROOT}{project}".encode()).hexdigest()
    installed = STAMP.read_text(encoding="utf-8").split() if STAMP.exists() else []
    if not PYTHON.exists() or not installed:
        installed = []
        if subprocess.call([sys.executable, "-m", "venv", str(VENV)]):
            sys.exit("Could not make .venv. On Debian or Ubuntu, install python3-venv first.")
    if wheel and wheel not in installed:
        (engine,) = re.findall(r'"(llama-cpp-python==[^"]+)"', project)
        prebuilt = ["--force-reinstall", "--no-deps", "--only-binary=:all:", "--retries=1"]
        if subprocess.call([*PIP_INSTALL, *prebuilt, "--index-url", WHEEL_INDEX + wheel, engine]):
            sys.exit(f"No {wheel} wheel could be had. Leave out --wheel to compile llama.cpp.")
    extra = max(extra, *installed[1:2], "base", key=EXTRAS.index)  # never less than is there
    if not {version, extra} <= set(installed):
        if not (installed or wheel):
            say("Installing lvwb. llama.cpp compiles once, which takes 3 to 15 minutes.")
        target = str(ROOT) if extra == "base" else f"{ROOT}[{extra}]"
        if subprocess.call([*PIP_INSTALL, "--editable", target], stdout=sys.stderr):
            sys.exit(
                "The install failed, as pip says above. With no C++ compiler, use --wheel cpu."
            )
    STAMP.write_text(" ".join([version, extra, wheel or "".join(installed[2:])]), encoding="utf-8")


def hand_over(arguments: list[str], folder: Path) -> int:
    os.chdir(folder)
    command = [str(PYTHON), *arguments]
    if os.name != "nt":
        os.execv(PYTHON, command)
    signal.signal(signal.SIGINT, lambda *_: None)  # the child decides what Ctrl-C means
    return subprocess.call(command)


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
