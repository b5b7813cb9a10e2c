"""SmolLM2-135M-Instruct, for the tests marked `real_model`."""

import atexit
import functools
import shutil
import tempfile
from pathlib import Path

import pytest

from lvwb_tui.models.convert import check_quant, convert_safetensors
from lvwb_tui.models.selection import SETTINGS_FILES
from lvwb_tui.progress import no_progress
from tests.support.shared import missing

REAL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def real_model_folder() -> Path:
    """The safetensors snapshot in the Hub cache. Skips the test if it cannot be had."""
    found = _download()
    if isinstance(found, str):
        missing(f"{REAL_MODEL} cannot be downloaded: {found}")
    return found


def real_model_gguf(quant="F16") -> Path:
    """Converted once for the whole test run, so tests must not change the file."""
    return _convert(check_quant(quant))


@functools.cache
def _download() -> Path | str:
    from huggingface_hub import snapshot_download

    try:
        wanted = [*SETTINGS_FILES, "model.safetensors"]
        folder = Path(snapshot_download(REAL_MODEL, allow_patterns=wanted))
    except Exception as error:  # the client's network errors share no base class
        return f"{type(error).__name__}: {error}"
    # Offline, the client returns whatever part of the snapshot is cached.
    if all((folder / name).exists() for name in ("model.safetensors", "tokenizer.json")):
        return folder
    return "the Hub is unreachable and the cached copy is incomplete"


@functools.cache
def _convert(quant: str) -> Path:
    folder = real_model_folder()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LVWB_HOME", _shared_home())
        return convert_safetensors(folder, quant, no_progress)


@functools.cache
def _shared_home() -> str:
    home = tempfile.mkdtemp(prefix="lvwb-real-model-")
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    return home
