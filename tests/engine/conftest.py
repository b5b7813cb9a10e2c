import hashlib
import itertools

import pytest

from lvwb_tui.engines.base import EngineOptions
from lvwb_tui.engines.llama import open_llama_engine
from lvwb_tui.models.choice import ReadyModel
from tests.support.tiny_gguf import write_tiny_gguf


@pytest.fixture
def tiny(tmp_path):
    """Writes a tiny model and returns its path."""
    numbers = itertools.count()
    return lambda *args, **kwargs: write_tiny_gguf(
        tmp_path / "tiny modèls" / f"{next(numbers)}.gguf", *args, **kwargs
    )


@pytest.fixture
def open_engine():
    engines = []

    def open_(path, *, progress=lambda *_: None, log=None, threads=1, **options):
        data = path.read_bytes() if path.exists() else b""
        model = ReadyModel(
            path=path,
            label="tiny",
            input=str(path),
            size_bytes=len(data),
            file_sha256=hashlib.sha256(data).hexdigest(),
        )
        options = EngineOptions(threads=threads, **options)
        engines.append(open_llama_engine(model, options, progress=progress, log=log))
        return engines[-1]

    yield open_
    for engine in engines:
        engine.close()
