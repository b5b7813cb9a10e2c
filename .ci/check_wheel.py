"""Builds the wheel, installs it outside the checkout, and starts the command and the app from it.

Its dependencies come from the running environment, so that llama.cpp need not compile again.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
COMMANDS = ("version", "selftest", "models", "leaderboard", "tasks --suite pack --data auto")
START_THE_APP = """
import asyncio, sys
import lvwb_scorer, lvwb_tui
from lvwb_tui.tui.app import LvwbApp

async def visit_each_screen():
    async with LvwbApp(lvwb_tui.Plan(model="tiny", data="builtin")).run_test() as pilot:
        await pilot.press("f3", "f4", "f5", "f6", "f2")

for package in (lvwb_scorer, lvwb_tui):
    assert package.__file__.startswith(sys.argv[1]), f"{package.__file__} is not from the wheel"
asyncio.run(visit_each_screen())
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        site = str(Path(folder, "site"))
        environment = os.environ | {"PYTHONPATH": site, "LVWB_HOME": folder, "HF_HUB_OFFLINE": "1"}
        pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
        subprocess.check_call([*pip, "wheel", "--no-deps", "--wheel-dir", folder, str(ROOT)])
        (wheel,) = Path(folder).glob("*.whl")
        subprocess.check_call([*pip, "install", "--no-deps", "--target", site, str(wheel)])
        (script,) = Path(site, "bin").glob("lvwb*")
        starts = [[str(script), *command.split()] for command in COMMANDS]
        for words in (*starts, [sys.executable, "-c", START_THE_APP, site]):
            subprocess.check_call(words, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
        print(f"{wheel.name} installs and starts.")


if __name__ == "__main__":
    main()
