import pytest

from tests.support.command import lvwb  # noqa: F401
from tests.support.fake_hub import hub  # noqa: F401
from tests.support.github import github  # noqa: F401
from tests.support.seen_suite import seen_suite  # noqa: F401


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Keeps every test away from the user's own results and journal."""
    folder = tmp_path / "home"
    monkeypatch.setenv("LVWB_HOME", str(folder))
    return folder
