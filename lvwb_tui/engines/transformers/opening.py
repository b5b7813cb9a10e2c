"""Opens a model with the transformers engine. PyTorch is imported only once it is needed."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from msgspec.structs import replace

from lvwb_tui.engines.base import EngineOptions, Log, Opened
from lvwb_tui.engines.rules import check_options
from lvwb_tui.engines.transformers.files import ModelFiles, gather
from lvwb_tui.engines.transformers.library_log import LibraryLog
from lvwb_tui.errors import LvwbError, NotConvertible
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.models.convert.refusals import unreadable
from lvwb_tui.models.hashing import content_sha256, file_sha256
from lvwb_tui.models.unconverted import HOW_TO_INSTALL, check_extra
from lvwb_tui.progress import Progress
from lvwb_tui.records import ModelRecord

MAX_PARALLEL = 64
MAX_THREADS = 512


def open_transformers(
    choice: ModelChoice,
    options: EngineOptions,
    progress: Progress,
    log: Log,
    refusal: NotConvertible | None = None,
) -> Opened:
    """Open a model. `refusal` is why the converter turned it down, if it was asked first."""
    _check_flags(choice, refusal)
    check_options(options, "The transformers engine", parallel=MAX_PARALLEL, threads=MAX_THREADS)
    trusted = choice.trust_remote_code
    with ExitStack() as cleanup:
        library_log = cleanup.enter_context(closing(LibraryLog(log)))

        def vet(folder: Path | None, name: str) -> None:
            check_extra(refusal)
            if folder:
                progress("Loading PyTorch", 0, 0)
                with library_log.capturing():
                    _import_libraries(library_log)
                    from lvwb_tui.engines.transformers.loading import check_known

                    check_known(folder, name, trusted)

        files = gather(choice, vet, progress)
        if refusal:
            log(f"{refusal.cause} It runs through transformers instead.")
        from lvwb_tui.engines.transformers.engine import TransformersEngine
        from lvwb_tui.engines.transformers.loading import load

        with _unchanged(files):
            record = _record(files, progress)
            content = _content(files, record, trusted)
            progress("Loading the model", 0, 0)
            with library_log.capturing():
                loaded = load(
                    files,
                    dtype=choice.dtype,
                    cpu=options.cpu,
                    trusted=trusted,
                    sees="see" in options.needs,
                )
        progress("Trying the model", 0, 0)
        with library_log.capturing():
            engine = TransformersEngine(loaded, options, content, library_log)
        cleanup.pop_all()
    config = loaded.model.config.get_text_config()
    record = replace(
        record,
        params=str(loaded.model.num_parameters()),
        layers=getattr(config, "num_hidden_layers", None) or 0,
        width=getattr(config, "hidden_size", None) or 0,
        tokenizer=engine.prompter.vocabulary.signature(),
    )
    return record, engine


def _check_flags(choice: ModelChoice, refusal: NotConvertible | None) -> None:
    for_gguf = {
        "--backend llama": choice.backend == "llama",
        "--quant": choice.quant,
        "--file": choice.file,
        "--mmproj": choice.mmproj,
        "--format gguf": choice.format == "gguf",
    }
    flag = next((flag for flag, given in for_gguf.items() if given), "")
    if flag and refusal:
        next_step = f"{refusal.next_step} Without {flag}, transformers may run it."
        raise NotConvertible(refusal.cause, next_step) from refusal
    if flag:
        raise LvwbError(
            f"{flag} is for llama.cpp, but --backend hf, --dtype and --base choose transformers.",
            "Leave one of them out.",
        )


def _import_libraries(library_log: LibraryLog) -> None:
    try:
        import lvwb_tui.engines.transformers.loading  # noqa: F401
    except (ImportError, OSError, RuntimeError) as error:
        raise LvwbError(f"The hf extra cannot be loaded ({error}).", HOW_TO_INSTALL) from error
    library_log.take_over_loggers()


def _record(files: ModelFiles, progress: Progress) -> ModelRecord:
    named = files.parts[0]
    kind = "adapter" if files.adapter else "safetensors"
    shards = [shard for part in files.parts for shard in part.shards]
    return ModelRecord(
        label=f"{files.name} · {kind}",
        input=named.target.input,
        format="safetensors",
        repo=named.target.repo,
        sha=named.weights.commit,
        file=named.weights.file,
        quant="safetensors",
        size_bytes=sum(shard.stat().st_size for shard in shards),
        backend="transformers",
        file_sha256=content_sha256(shards, progress),
    )


def _content(files: ModelFiles, record: ModelRecord, with_code: bool) -> str:
    settings = [
        [(path.name, file_sha256(path)) for path in part.settings(with_code)]
        for part in files.parts
    ]
    return fingerprint(record.file_sha256, settings, length=32)


@contextmanager
def _unchanged(files: ModelFiles) -> Iterator[None]:
    """Raise if the files change inside the block, since what is loaded must be what was hashed."""

    def stamps() -> list[tuple[int, int, int]]:
        paths = [path for part in files.parts for path in (*part.shards, *part.settings(True))]
        try:
            return [(s.st_size, s.st_mtime_ns, s.st_ino) for s in map(Path.stat, paths)]
        except OSError as error:
            raise unreadable(Path(error.filename), error) from error

    before = stamps()
    yield
    if stamps() != before:
        raise LvwbError(
            f"{files.name} changed while it was being loaded.",
            "Wait until it is completely written, then try again.",
        )
