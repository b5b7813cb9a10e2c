import pytest

from lvwb_tui.engines.base import EngineOptions
from lvwb_tui.engines.server import open_server
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.progress import no_progress
from tests.support.fake_server import serve  # noqa: F401


@pytest.fixture
def connect():
    """Opens an engine on a server or a reference. Its record and log are hung on it."""
    engines = []

    def open_engine(server, options=None, progress=no_progress, **flags):
        log = []
        choice = ModelChoice(reference=getattr(server, "url", server), **flags)
        record, engine = open_server(choice, options or EngineOptions(), progress, log.append)
        engine.record, engine.log = record, log
        engines.append(engine)
        return engine

    yield open_engine
    for engine in engines:
        engine.close()
