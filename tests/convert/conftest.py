import pytest

from lvwb_tui.models.convert import jobs
from tests.support.tiny_safetensors import write_tiny_checkpoint


@pytest.fixture
def folder(tmp_path):
    return write_tiny_checkpoint(tmp_path / "tiny")


@pytest.fixture
def in_process(monkeypatch):
    """Runs the worker's own steps here, which saves starting Python for each conversion."""
    from lvwb_tui.models.convert.pipeline import produce

    monkeypatch.setattr(jobs, "run_worker", produce)
