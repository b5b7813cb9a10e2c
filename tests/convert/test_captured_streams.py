import io
import sys

from lvwb_tui.models.convert import convert_safetensors
from lvwb_tui.models.gguf_header import check_gguf
from lvwb_tui.progress import no_progress


class Captured(io.StringIO):
    """What Textual puts in place of the standard streams."""

    def fileno(self):
        return -1


def test_the_worker_starts_although_the_streams_have_no_descriptors(folder, monkeypatch):
    captured = Captured()
    for name in ("stdout", "stderr"):
        monkeypatch.setattr(sys, name, captured)
    assert check_gguf(convert_safetensors(folder, "F16", no_progress)).quant == "F16"
    assert captured.getvalue() == ""
