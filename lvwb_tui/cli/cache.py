"""What lvwb keeps only to save time: converted models and stored replies."""

from dataclasses import dataclass

from lvwb_tui.models.convert import Conversion, cached_conversions, remove_conversion
from lvwb_tui.store.journal import Journal


@dataclass(frozen=True)
class Cached:
    kind: str  # conversion or replies
    model: str
    count: int
    size_bytes: int


def list_cache(match: str = "") -> list[Cached]:
    listed = [Cached("conversion", _label(c), 1, c.size_bytes) for c in cached_conversions()]
    with Journal() as journal:
        stored = journal.stored_models()
    listed += [Cached("replies", model.label, model.replies, model.size_bytes) for model in stored]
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


def _label(conversion: Conversion) -> str:
    return f"{conversion.source_name} · GGUF {conversion.quant}"


def _matches(label: str, match: str) -> bool:
    return all(word in label.casefold() for word in match.casefold().split())
