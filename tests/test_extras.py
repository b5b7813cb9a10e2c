"""The command that installs an extra suits the way in which lvwb was installed."""

import importlib
import sys
import tomllib
from pathlib import Path

import pytest

from lvwb_tui import extras
from lvwb_tui.errors import LvwbError

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))
PIP = [sys.executable, "-m", "pip", "install"]
INTO_OURS = ["pip", "install", "--python", sys.executable]
CPU_TORCH = [*INTO_OURS, "--torch-backend=cpu", "torch>=2.6"]
DECLARED = PROJECT["project"]["optional-dependencies"]


@pytest.fixture
def commands(monkeypatch):
    """Return the commands that install an extra, on a machine that has only what is named."""

    def commands(extra, has, platform="linux", failing=None):
        ran = []
        with monkeypatch.context() as patch:
            patch.setattr(extras, "find_spec", lambda name: name in has)
            patch.setattr(extras.shutil, "which", lambda name: name in has)
            patch.setattr(extras, "has_nvidia_gpu", lambda: "gpu" in has)
            patch.setattr(extras, "_run", lambda words: ran.append(words) or failing not in words)
            patch.setattr(sys, "platform", platform)
            extras.install([extra], print)
        return ran

    return commands


@pytest.mark.parametrize("extra", sorted(DECLARED.keys() - {"test", "dev"}))
def test_the_running_python_is_given_what_the_project_declares(commands, extra):
    assert commands(extra, {"pip", "gpu"}) == [[*PIP, *DECLARED[extra]]]
    assert commands(extra, {"uv", "gpu"}) == [["uv", *INTO_OURS, *DECLARED[extra]]]
    add_pip = [sys.executable, "-m", "ensurepip"]
    assert commands(extra, {"gpu"}) == [add_pip, [*PIP, *DECLARED[extra]]]


def test_linux_without_a_gpu_takes_the_cpu_build_of_pytorch(commands, capsys):
    usual = [*PIP, *DECLARED["hf"]]
    assert commands("hf", {"pip", "uv"}) == [["uv", *CPU_TORCH], usual]
    own_uv = [[*PIP, "uv>=0.7"], [sys.executable, "-m", "uv", *CPU_TORCH]]
    assert commands("hf", {"pip"}) == [*own_uv, usual]
    assert commands("hf", {"pip", "torch"}) == commands("hf", {"pip"}, "win32") == [usual]
    assert "could not be had" not in capsys.readouterr().out
    assert commands("hf", {"pip", "uv"}, failing="--torch-backend=cpu")[-1] == usual
    assert "could not be had" in capsys.readouterr().out


def test_an_install_that_cannot_work_says_why(commands, lvwb):
    with pytest.raises(LvwbError, match="no pip"):
        commands("web", set(), failing="ensurepip")
    with pytest.raises(LvwbError, match="The install failed"):
        commands("web", {"pip"}, failing="pip")
    assert "no extra called 'torch'" in lvwb("install", "web", "torch", code=1).err


@pytest.mark.parametrize(
    ("platform", "python", "on_path", "shown"),
    [
        ("linux", "/a b/python", "ours/bin/lvwb", "lvwb"),
        ("linux", "/a b/python", "other/bin/lvwb", "'/a b/python' -m lvwb_tui"),
        ("win32", r"C:\lvwb\python.exe", None, r"C:\lvwb\python.exe -m lvwb_tui"),
        ("win32", r"C:\Ann Lee\python.exe", None, r'"C:\Ann Lee\python.exe" -m lvwb_tui'),
    ],
)
def test_the_command_reaches_this_lvwb(tmp_path, monkeypatch, platform, python, on_path, shown):
    with monkeypatch.context() as patch:
        patch.setattr(extras.shutil, "which", lambda _: on_path and str(tmp_path / on_path))
        patch.setattr(sys, "prefix", str(tmp_path / "ours"))
        patch.setattr(sys, "executable", python)
        patch.setattr(sys, "platform", platform)
        sentence = extras.how_to_install("hf")
    assert sentence == f"Install it with `{shown} install hf`."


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
