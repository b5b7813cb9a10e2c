import compileall
import gc
from pathlib import Path

import pytest

from tests.support.command import lvwb  # noqa: F401
from tests.support.fake_hub import hub  # noqa: F401
from tests.support.github import github  # noqa: F401
from tests.support.seen_suite import seen_suite  # noqa: F401


def pytest_configure(config):
    gc.set_threshold(50_000)  # as in the app; otherwise the collector takes a fifth of the time
    if not hasattr(config, "workerinput"):
        # Where Python is told to write no bytecode, each subprocess would compile lvwb again.
        for package in ("lvwb_tui", "scorer/lvwb_scorer"):
            compileall.compile_dir(Path(__file__).parents[1] / package, quiet=2)


def pytest_collection_finish():
    gc.freeze()  # what has been imported stays, so no collection needs to visit it


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Keeps every test away from the user's own results and journal."""
    folder = tmp_path / "home"
    monkeypatch.setenv("LVWB_HOME", str(folder))
    return folder
