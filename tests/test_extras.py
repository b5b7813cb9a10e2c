"""The command that installs an extra suits the way in which lvwb was installed."""

import importlib
import shlex
import sys
import tomllib
from pathlib import Path

import pytest

from lvwb_tui import extras
from lvwb_tui.errors import LvwbError

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))


@pytest.fixture
def command(tmp_path, monkeypatch):
    def command(extra, python, platform="linux", has_pip=True):
        with monkeypatch.context() as patch:
            patch.setattr(extras, "find_spec", lambda name: has_pip)
            patch.setattr(sys, "prefix", str(tmp_path / "lvwb-2"))
            patch.setattr(sys, "executable", python)
            patch.setattr(sys, "platform", platform)
            return extras.how_to_install(extra).split("`")[1]

    return command


@pytest.mark.parametrize("extra", ["hf", "lm-eval", "math", "ray", "web"])
def test_the_running_python_is_given_what_the_project_declares(command, extra):
    python = "/home/ann/it's mine/.venv/bin/python"
    wanted = PROJECT["project"]["optional-dependencies"][extra]
    assert shlex.split(command(extra, python)) == [python, "-m", "pip", "install", *wanted]


def test_an_environment_without_pip_is_left_to_uv(command):
    words = shlex.split(command("ray", "/tools/lvwb/bin/python", has_pip=False))
    assert words[:-1] == ["uv", "pip", "install", "--python", "/tools/lvwb/bin/python"]


@pytest.mark.parametrize("has_pip", [True, False])
def test_pipx_injects_into_the_environment_of_that_name(tmp_path, command, has_pip):
    (tmp_path / "lvwb-2").mkdir()
    (tmp_path / "lvwb-2" / "pipx_metadata.json").touch()
    words = shlex.split(command("ray", "python", has_pip=has_pip))
    assert words[:-1] == ["pipx", "inject", "--force", "lvwb-2"]


@pytest.mark.parametrize(
    ("python", "shown"),
    [
        (r"C:\lvwb\.venv\Scripts\python.exe", r"C:\lvwb\.venv\Scripts\python.exe"),
        (r"C:\Ann Lee\python.exe", r'"C:\Ann Lee\python.exe"'),
    ],
)
def test_on_windows_a_version_bound_is_not_a_redirection(command, python, shown):
    (requirement,) = extras.REQUIREMENTS["ray"]
    assert command("ray", python, "win32") == f'{shown} -m pip install "{requirement}"'


def test_a_sweep_without_ray_gives_the_command(monkeypatch):
    monkeypatch.delitem(sys.modules, "lvwb_tui.analysis.sweep.ray", raising=False)
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(LvwbError, match="needs Ray") as caught:
        importlib.import_module("lvwb_tui.analysis.sweep.ray")
    assert caught.value.next_step == extras.how_to_install("ray")


def test_lm_eval_without_its_extra_gives_the_command(lvwb, monkeypatch):
    for name in ("lvwb_tui.lm_eval", "lvwb_tui.lm_eval.model"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    monkeypatch.setitem(sys.modules, "lm_eval", None)
    printed = lvwb("lm-eval", "tiny.gguf", "--", "--tasks", "piqa", code=1)
    assert extras.how_to_install("lm-eval") in printed.err
