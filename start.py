"""Sets lvwb up in .venv beside this file, and starts it.

python3 start.py                 open the app
python3 start.py run MODEL ...   any lvwb command
python3 start.py --test [...]    run the tests; the rest goes to pytest
python3 start.py --test-light    likewise, without installing PyTorch and Ray
python3 start.py --wheel cpu     first take this prebuilt llama.cpp: cpu, metal, cu124, ...
python3 start.py --build         first compile llama.cpp for this machine

The first start takes a prebuilt llama.cpp that suits the machine. If there is none, it compiles
one, which needs a C++ compiler.
"""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

if sys.version_info < (3, 11):  # noqa: UP036 (this file is what meets an older Python)
    sys.exit("lvwb needs Python 3.11 or newer. Start this file with one.")

from bootstrap.environment import Environment, SetupError, say
from bootstrap.installing import BUILD, install
from bootstrap.wheels import KINDS_IN_WORDS

ROOT = Path(__file__).resolve().parent
TEST_EXTRAS = {"--test": "dev", "--test-light": "test"}
ALL_TESTS = ["--numprocesses=auto", "--maxprocesses=4"]


def main(arguments: "list[str]") -> int:
    environment = Environment(ROOT)
    if arguments[:1] in (["-h"], ["--help"]):
        print(__doc__, flush=True)
        if environment.read_stamp().version != environment.version:
            return 0
    wanted = take_engine_flag(arguments)
    extra = TEST_EXTRAS.get("".join(arguments[:1]), "base")
    install(environment, extra, wanted)
    python = str(environment.python)
    if extra != "base":
        return hand_over([python, "-m", "pytest", *(arguments[1:] or ALL_TESTS)], ROOT)
    return hand_over([python, "-P", "-m", "lvwb_tui", *arguments], Path.cwd())


def take_engine_flag(arguments: "list[str]") -> str:
    """Remove --wheel or --build from the arguments, and return what it asks for."""
    if "--build" in arguments:
        if "--wheel" in arguments:
            raise SetupError("--build compiles llama.cpp and --wheel downloads it. Give only one.")
        arguments.remove("--build")
        return BUILD
    if "--wheel" not in arguments:
        return ""
    place = arguments.index("--wheel")
    wheel = "".join(arguments[place + 1 : place + 2])
    if not re.fullmatch(r"[a-z][a-z0-9-]*", wheel):
        raise SetupError(f"--wheel needs the kind of build. The kinds are {KINDS_IN_WORDS}.")
    del arguments[place : place + 2]
    return wheel


def hand_over(command: "list[str]", folder: Path) -> int:
    os.chdir(folder)
    if os.name != "nt":
        os.execv(command[0], command)
    signal.signal(signal.SIGINT, lambda *_: None)  # the child decides what Ctrl-C means
    return subprocess.call(command)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except SetupError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        say("\nThe set-up was stopped. Start again to go on with it.")
        sys.exit(130)
