"""What lvwb keeps only to save time: converted models, stored replies, pictures and sound."""

from dataclasses import dataclass
from pathlib import Path

from lvwb_tui import media
from lvwb_tui.errors import LvwbError
from lvwb_tui.files import writing
from lvwb_tui.models.convert import Conversion, cached_conversions, remove_conversion
from lvwb_tui.store.journal import Journal

_MEDIA = "pictures and sound"  # stands in place of a model, since all models share them


@dataclass(frozen=True)
class Cached:
    kind: str  # conversion, replies or media
    model: str
    count: int
    size_bytes: int


def list_cache(match: str = "") -> list[Cached]:
    listed = [Cached("conversion", _label(c), 1, c.size_bytes) for c in cached_conversions()]
    with Journal() as journal:
        stored = journal.stored_models()
    listed += [Cached("replies", model.label, model.replies, model.size_bytes) for model in stored]
    if files := _media_files():
        listed.append(Cached("media", _MEDIA, len(files), sum(f.stat().st_size for f in files)))
    return [entry for entry in listed if _matches(entry.model, match)]


def prune_conversions(match: str = "") -> int:
    chosen = [found for found in cached_conversions() if _matches(_label(found), match)]
    for conversion in chosen:
        remove_conversion(conversion)
    return len(chosen)


def prune_replies(match: str = "") -> int:
    with Journal() as journal:
        ended = [run for run in journal.all_runs() if run.state != "unfinished"]
        return journal.prune([run.id for run in ended if _matches(run.label, match)])


def prune_media(match: str = "") -> int:
    """Delete the stored pictures and sound. A run stores them again when it reads its data."""
    if not _matches(_MEDIA, match):
        return 0
    with Journal() as journal:
        waiting = (*journal.all_runs("unfinished"), *journal.all_runs("racing"))
        if going := next((run for run in waiting if journal.is_running(run.id)), None):
            raise LvwbError(
                f"Run {going.id} is running, and may need the stored pictures and sound.",
                "Prune them when it has ended.",
            )
    files = _media_files()
    with writing(_MEDIA, media.folder()):
        for file in files:
            file.unlink(missing_ok=True)
    return len(files)


def _media_files() -> list[Path]:
    return list(media.folder().glob("[!.]*"))  # a hidden one is still being written


def _label(conversion: Conversion) -> str:
    return f"{conversion.source_name} · GGUF {conversion.quant}"


def _matches(label: str, match: str) -> bool:
    return all(word in label.casefold() for word in match.casefold().split())
