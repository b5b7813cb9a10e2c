"""The project's virtual environment, and the stamp that says what it holds."""

import hashlib
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

EXTRAS = ["base", "test", "dev"]  # each includes those before it
ENGINE = "llama-cpp-python"
CHECK_SECONDS = 180  # a GPU's driver may first compile its kernels


class SetupError(Exception):
    """A failure of the set-up, with its cause and a next step."""


@dataclass(frozen=True)
class Stamp:
    version: str = "unfinished"  # or the digest of the project that was installed
    extra: str = "base"
    engine: str = ""  # the kind of prebuilt wheel, "build" after --build, or "unchecked"


class Environment:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.folder = root / ".venv"
        self.python = self.folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
        self.stamp_file = self.folder / "lvwb-installed"
        project = (root / "pyproject.toml").read_text(encoding="utf-8")
        self.version = hashlib.sha256(f"{root}{project}".encode()).hexdigest()
        (self.engine_version,) = re.findall(rf'"{ENGINE}==([^"]+)"', project)
        self.engine = f"{ENGINE}=={self.engine_version}"
        self.installed_extra = ""

    def read_stamp(self) -> Stamp:
        if not (self.python.exists() and self.stamp_file.exists()):
            return Stamp()
        stamp = Stamp(*self.stamp_file.read_text(encoding="utf-8", errors="replace").split()[:3])
        return stamp if stamp.extra in EXTRAS else Stamp()

    def write_stamp(self, stamp: Stamp) -> None:
        self.stamp_file.write_text(" ".join(vars(stamp).values()), encoding="utf-8")

    def create(self) -> None:
        if self.python.exists() and self.stamp_file.exists():
            return
        if subprocess.call([sys.executable, "-m", "venv", str(self.folder)]):
            raise SetupError(
                "Could not make .venv. On Debian or Ubuntu, install python3-venv first."
            )

    def pip(self, *arguments: str) -> list[str]:
        return [str(self.python), "-m", "pip", "--disable-pip-version-check", *arguments]

    def has_engine(self) -> bool:
        """Say whether the pinned release of llama-cpp-python is installed."""
        record = f"{ENGINE.replace('-', '_')}-{self.engine_version}*.dist-info"
        places = ("Lib/site-packages", "lib/*/site-packages")
        return any(any(self.folder.glob(f"{place}/{record}")) for place in places)

    def install_project(self, extra: str) -> None:
        if self.installed_extra != extra:
            self._install_project(extra)
            self.installed_extra = extra

    def _install_project(self, extra: str) -> None:
        say("Installing lvwb and its Python packages.")
        target = str(self.root) if extra == "base" else f"{self.root}[{extra}]"
        if subprocess.call(self.pip("install", "--editable", target), stdout=sys.stderr):
            raise SetupError("The install failed, as pip says above. Start again to go on with it.")

    def engine_fault(self, needs_gpu: bool = False) -> str:
        """Return why the installed llama.cpp cannot decode, or nothing if it can."""
        check = Path(__file__).with_name("check_engine.py")
        command = [str(self.python), "-P", str(check), *(["--gpu"] if needs_gpu else [])]
        try:
            done = subprocess.run(
                command, capture_output=True, text=True, errors="replace", timeout=CHECK_SECONDS
            )
        except subprocess.TimeoutExpired:
            return f"it did not answer in {CHECK_SECONDS} seconds"
        if done.returncode == 0:
            return ""
        if done.returncode == 1 and done.stderr.strip():
            return done.stderr.strip().splitlines()[-1].rstrip(".")
        return f"it crashed with code {done.returncode}, and may be meant for another processor"


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
