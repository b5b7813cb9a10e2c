import pytest

from lvwb_tui.engines.base import EngineOptions
from lvwb_tui.engines.registry import open_engine
from lvwb_tui.errors import LvwbError
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.models.convert import jobs
from lvwb_tui.progress import no_progress
from tests.support.tiny_safetensors import write_tiny_checkpoint


@pytest.fixture(autouse=True)
def needs_the_extra():
    pytest.importorskip("transformers")


@pytest.fixture
def folder(tmp_path):
    return write_tiny_checkpoint(tmp_path / "tiny")


@pytest.fixture
def log():
    return []


@pytest.fixture
def opened(hub, log, monkeypatch):
    """Opens a model as a run does, and gives its record and engine. `hub` is the only Hub."""
    # With PyTorch imported, a collection takes longer than a test.
    monkeypatch.setattr("gc.collect", lambda: 0)
    engines = []

    def open_(reference, parallel=4, needs=(), image_tokens=0, **flags):
        choice = ModelChoice(reference=str(reference), **flags)
        options = EngineOptions(
            parallel=parallel, threads=1, cpu=True, needs=needs, image_tokens=image_tokens
        )
        record, engine = open_engine(choice, options, no_progress, log.append)
        engines.append(engine)
        return record, engine

    yield open_
    for engine in reversed(engines):
        engine.close()


@pytest.fixture
def engine_for(opened):
    return lambda reference, **flags: opened(reference, **{"backend": "hf"} | flags)[1]


@pytest.fixture
def refusal(opened):
    def refuse(reference, **flags):
        with pytest.raises(LvwbError) as caught:
            opened(reference, **flags)
        return str(caught.value)

    return refuse


@pytest.fixture
def in_process(monkeypatch):
    from lvwb_tui.models.convert.pipeline import produce

    monkeypatch.setattr(jobs, "run_worker", produce)
