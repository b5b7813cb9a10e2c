"""The steps of a conversion, as the worker process takes them."""

import hashlib
import os
from functools import partial
from pathlib import Path

from lvwb_tui.models.convert.checkpoint import Checkpoint, read_checkpoint
from lvwb_tui.models.convert.gguf_output import check_tied, write_model
from lvwb_tui.models.convert.native import open_vocabulary, quantise
from lvwb_tui.models.convert.projector import PROJECTOR, read_projector, write_projector
from lvwb_tui.models.convert.quants import FLOAT_BYTES
from lvwb_tui.models.convert.tensor_plan import lossless_type
from lvwb_tui.models.convert.tokenizer_check import choose_scheme
from lvwb_tui.models.convert.tokenizer_files import read_tokenizer
from lvwb_tui.models.convert.vocabulary import build_vocabulary
from lvwb_tui.models.gguf_header import check_projector
from lvwb_tui.progress import Progress


def produce(source: Path, target: Path, quant: str, progress: Progress) -> str:
    """Make `target` from a safetensors folder or a GGUF, and return its SHA-256."""
    if quant == PROJECTOR:
        converting = partial(progress, "Converting the projector")
        write_projector(target, read_projector(source), converting)
        check_projector(target)
    else:
        _produce_model(source, target, quant, progress)
    with target.open("r+b") as file:
        os.fsync(file.fileno())
        return hashlib.file_digest(file, "sha256").hexdigest()


def _produce_model(source: Path, target: Path, quant: str, progress: Progress) -> None:
    quantising = partial(progress, f"Quantising to {quant}")
    if not source.is_dir():
        quantise(source, target, quant, quantising)
    elif quant in FLOAT_BYTES:
        _convert(read_checkpoint(source), target, quant, progress)
    else:
        checkpoint = read_checkpoint(source)
        exact = target.with_name("exact.scratch")
        _convert(checkpoint, exact, lossless_type(checkpoint.plan), progress)
        quantise(exact, target, quant, quantising)
        exact.unlink()

    progress("Checking the result", 0, 0)
    # Loading finds a file that was cut short by a write that failed in silence.
    with open_vocabulary(target):
        pass


def _convert(checkpoint: Checkpoint, target: Path, dtype: str, progress: Progress) -> None:
    progress("Checking the tokenizer", 0, 0)
    model = checkpoint.model
    vocabulary = build_vocabulary(read_tokenizer(checkpoint.folder), model.vocab_size)
    scheme = choose_scheme(model, vocabulary, target.with_name("vocabulary.scratch"))
    if checkpoint.tied_head:
        check_tied(checkpoint.plan[0].source, checkpoint.tied_head)
    converting = partial(progress, "Converting to GGUF")
    write_model(target, checkpoint, vocabulary, scheme, dtype, converting)
