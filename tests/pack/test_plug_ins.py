import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from lvwb_tui import Plan, load_predictions, rescore
from lvwb_tui.evaluators import registry
from tests.support.scripted import Script, finish, said

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "plug-in"
HEAD = "from lvwb_tui import CannotMark, Evaluator, Mark\n"
PASSES = "E = Evaluator(lambda *_: Mark(True, 'Fine.'))"


def forget():
    registry.installed.cache_clear()
    registry.find.cache_clear()
    for name in ("lvwb_close_to", "mine", "other"):
        sys.modules.pop(name, None)


@pytest.fixture
def site(tmp_path, monkeypatch):
    (folder := tmp_path / "site").mkdir()
    monkeypatch.syspath_prepend(folder)
    forget()
    yield folder
    forget()


def put(site, source, name="own", package="mine", version="1.0"):
    """Write what an installer would."""
    (info := site / f"{package}.dist-info").mkdir(exist_ok=True)
    (info / "METADATA").write_text(f"Name: {package}\nVersion: {version}\n")
    (info / "entry_points.txt").write_text(f"[lvwb.evaluators]\n{name} = {package}:E\n")
    (site / f"{package}.py").write_text(HEAD + source)
    forget()


def run(data, reply="cat"):
    plan = Plan(model="tiny", suite="pack", data=str(data))
    return finish(plan, Script(lambda request: said(request, reply)))


def run_own(site, evaluator="own"):
    (pack := site.parent / "pack.yaml").write_text(
        f"- {{id: a, prompt: x, evaluator: '{evaluator}', expected: [dog]}}\n"
        "- {id: b, prompt: y, expected: cat}\n"
    )
    return run(pack)


def test_the_example_installs_and_runs_and_its_result_outlasts_it(site, tmp_path, lvwb):
    source = shutil.copytree(EXAMPLE, tmp_path / "source")  # a build writes into its folder
    offline = ["--no-index", "--no-build-isolation", "--disable-pip-version-check"]
    install = [sys.executable, "-m", "pip", "install", *offline, "--target", site, source]
    subprocess.run(install, check=True)
    assert "close_to" in registry.names()
    assert "lvwb_close_to" not in sys.modules
    ending = run(EXAMPLE / "pack.yaml", "About 31.42 cm.")
    assert [line.correct for line in load_predictions(ending.path)] == [True, False]
    assert ending.result.tracks["pack"].board.title.endswith("marked by lvwb-close-to 1.0")
    scores = rescore(ending.path)
    shutil.rmtree(site)
    forget()
    assert "close_to" not in registry.names()
    assert rescore(ending.path) == scores
    assert "50.0%" in lvwb("show", ending.path).out
    lvwb("report", ending.path, "--out", tmp_path / "report.html")


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("E = Evaluator(lambda *_: 1 / 0)", "raised ZeroDivisionError"),
        ("import sys; E = Evaluator(lambda *_: sys.exit(0))", "raised SystemExit"),
        ("import no_such_module", "could not be loaded: ModuleNotFoundError"),
        ("E = print", "and not an Evaluator"),
        ("E = Evaluator(lambda *_: True)", "returned True, and not a Mark"),
        ("E = Evaluator(lambda *_: Mark('no', 'x'))", "and not a Mark of a bool and a text"),
        ("E = Evaluator(print, options=3)", "could not be loaded"),
        ("E = Evaluator(print, faults=lambda *_: 1 / 0)", "raised ZeroDivisionError"),
        ("E = Evaluator(print, why_not=lambda *_: 3)", "and not a reason"),
        ("def f(*_): raise CannotMark('No key.')\nE = Evaluator(f)", "mark the reply: No key."),
    ],
)
def test_a_broken_plug_in_fails_only_its_own_case(site, source, words):
    put(site, source)
    own, other = load_predictions(run_own(site).path)
    assert (own.outcome, other.outcome) == ("error", "right")
    assert own.error.startswith("The plug-in own (mine 1.0) ")
    assert words in own.error


def test_a_version_gives_a_board_and_a_case_cannot_be_changed(site):
    put(site, "E = Evaluator(lambda _, expected, __: Mark(bool(expected.pop()), 'Fine.'))")
    first = run_own(site)
    assert load_predictions(first.path)[0].item["expected"] == ["dog"]
    put(site, "E = Evaluator(lambda *_: Mark(False, 'No.'))", version="2.0")
    assert run_own(site).result.tracks["pack"].board.id != first.result.tracks["pack"].board.id
    assert rescore(first.path)["pack"]["accuracy"] == 1


@pytest.mark.parametrize(
    ("setting", "reason"),
    [("runs_code=True", "--run-code"), ("why_not=lambda *_: 'it needs a GPU'", "it needs a GPU")],
)
def test_a_plug_in_can_make_a_case_not_applicable(site, setting, reason):
    put(site, f"E = Evaluator(print, {setting})")
    assert reason in run_own(site).result.not_applicable["a"]


def test_a_name_is_never_shadowed_shared_or_imported(site, lvwb):
    put(site, PASSES, name="text_contains")
    assert not load_predictions(run_own(site, "text_contains").path)[0].correct
    described = lvwb("tasks", "--suite", "pack", "--data", site.parent / "pack.yaml").out
    assert "text_contains of mine 1.0 is not used" in described
    with pytest.raises(AssertionError, match="evaluator is mine:E, and not one of"):
        run_own(site, "mine:E")
    assert "mine" not in sys.modules
    put(site, PASSES)
    put(site, PASSES, package="other")
    assert "more than one package" in load_predictions(run_own(site).path)[0].error


def test_lvwb_declares_its_own_evaluators_as_entry_points():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert project["entry-points"][registry.GROUP] == registry.BUILT_IN
    assert all(map(registry.find, registry.BUILT_IN))
