from dataclasses import replace

import pytest

from lvwb_tui.engines.base import EngineOptions
from lvwb_tui.engines.server import open_server
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.progress import no_progress
from tests.support.fake_server import serve  # noqa: F401


@pytest.fixture
def connect():
    """Opens an engine that can decide, on a server or a reference. It holds its record and log."""
    engines = []

    def open_engine(server, options=None, progress=no_progress, **flags):
        log = []
        choice = ModelChoice(reference=getattr(server, "url", server), **flags)
        options = options or EngineOptions()
        options = replace(options, needs=(*options.needs, "decide"))
        record, engine = open_server(choice, options, progress, log.append)
        engine.record, engine.log = record, log
        engines.append(engine)
        return engine

    yield open_engine
    for engine in engines:
        engine.close()
