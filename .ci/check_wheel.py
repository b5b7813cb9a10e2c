"""Builds the wheel and tries it outside the checkout, with the versions that a user would get.

The extras hold some dependencies back: transformers, for one, needs an older tokenizers. So pip is
asked what a plain install would choose, and whatever differs from the running environment is
installed beside the wheel. The rest is shared, so that llama.cpp need not compile again.
"""

import json
import os
import subprocess
import sys
import tempfile
import tomllib
from importlib.metadata import distributions
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
COMMANDS = ("version", "selftest", "models", "leaderboard", "tasks --suite pack --data auto")
# Only the converter uses tokenizers. These of its tests do not import transformers.
TESTS = ("tests/convert/test_tokenizer.py", "tests/convert/test_real_model.py")
START_THE_APP = """
import asyncio, sys
from lvwb_tui.plan import Plan
from lvwb_tui.tui import app

async def start():
    assert app.__file__.startswith(sys.argv[1]), app.__file__
    async with app.LvwbApp(Plan(model="")).run_test() as pilot:
        await pilot.press("3", "question_mark")
        await pilot.pause()
        assert len(pilot.app.screen_stack) > 1

asyncio.run(start())
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        site = str(Path(folder, "site"))
        subprocess.check_call([*PIP, "wheel", "--no-deps", "--wheel-dir", folder, str(ROOT)])
        (wheel,) = Path(folder).glob("*.whl")
        others = versions_that_only_users_get()
        subprocess.check_call([*PIP, "install", "--no-deps", "--target", site, str(wheel), *others])

        environment = os.environ | {"PYTHONPATH": site, "LVWB_HOME": folder}
        offline = environment | {"HF_HUB_OFFLINE": "1"}
        (script,) = Path(site, "bin").glob("lvwb*")
        starts = [[str(script), *command.split()] for command in COMMANDS]
        for words in (*starts, [sys.executable, "-c", START_THE_APP, site]):
            subprocess.check_call(words, cwd=folder, env=offline, stdout=subprocess.DEVNULL)
        pytest = [sys.executable, "-m", "pytest", "--quiet", *TESTS]
        subprocess.check_call(pytest, cwd=ROOT, env=environment)
        print(f"{wheel.name} installs and works with {', '.join(others) or 'these versions'}.")


def versions_that_only_users_get() -> list[str]:
    """Return a pin for each package of a plain install whose version is not the one here."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    # An exact pin cannot differ, and llama-cpp-python's takes a build environment to resolve.
    ranges = [requirement for requirement in project["dependencies"] if "==" not in requirement]
    resolve = [*PIP, "install", "--dry-run", "--ignore-installed", "--report", "-", *ranges]
    report = json.loads(subprocess.check_output(resolve))
    chosen = {(new["metadata"]["name"], new["metadata"]["version"]) for new in report["install"]}
    here = {(package.name, package.version) for package in distributions()}
    return [f"{name}=={version}" for name, version in sorted(chosen - here)]


if __name__ == "__main__":
    main()
