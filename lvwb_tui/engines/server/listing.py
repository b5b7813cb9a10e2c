"""Asks a server what it is and which models it has."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from lvwb_tui.engines.server.bodies import count, member
from lvwb_tui.engines.server.client import Client
from lvwb_tui.engines.server.errors import ServerError, UnreachableError, malformed
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import one_line
from lvwb_tui.models.reference import did_you_mean

LLAMA_CPP, OLLAMA, VLLM = "llamacpp", "ollama", "vllm"
_MOST_NAMES_SHOWN = 30
# What stays the same when the same file is served again. Times do not, nor does the context size.
_ENTRY_FACTS = ("root", "parent", "digest", "size", "quantization", "release_date")
_META_FACTS = ("size", "n_params", "ftype", "vocab_type", "n_vocab", "n_embd", "n_ctx_train")
_DETAILS_FACTS = ("family", "parameter_size", "quantization_level")
_LONGEST_FACT = 1000


@dataclass(frozen=True, kw_only=True)
class ServerModel:
    """A model that a server lists. Its field names and values are part of the engine's identity."""

    id: str
    aliases: tuple[str, ...] = ()
    writes: bool = True
    decides: bool = False
    size_bytes: int = 0
    params: int = 0
    quant: str = ""
    digest: str = ""

    @property
    def name(self) -> str:
        """The name to show. llama-server's id is the model's whole path."""
        is_file = self.id.lower().endswith(".gguf")
        return one_line(self.id.replace("\\", "/").rpartition("/")[2][:-5] if is_file else self.id)


@dataclass(frozen=True)
class Listing:
    kind: str  # as the server names itself; it only decides what is tried
    models: tuple[ServerModel, ...]
    version: str = ""
    contexts: Mapping[str, int] = field(default_factory=dict)  # by id; 0 where it is not told
    facts: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # of the weights, by id
    inputs: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # modalities, by id


async def list_models(client: Client, backend: str) -> Listing:
    if backend == "ollama":
        return await _ollama(client)
    try:
        listing = _read_listing(await client.get(f"{client.address.api}/models"))
    except ServerError as error:
        if error.status not in (404, 405):
            raise
        listing = Listing("", ())
    if backend == "openai" or listing.kind in (LLAMA_CPP, VLLM):
        return listing
    try:
        return await _ollama(client)
    except ServerError as error:
        # An Ollama that stumbles here must not be taken for another server.
        if isinstance(error, UnreachableError) or (error.transient and listing.kind == "library"):
            raise
        return listing


def choose_model(listing: Listing, wanted: str, server: str) -> ServerModel:
    models = listing.models
    if not models and listing.kind == OLLAMA:
        raise LvwbError(f"Ollama at {server} has no models.", "Fetch one with `ollama pull`.")
    if not models and wanted:
        return ServerModel(id=wanted)
    if not models:
        raise LvwbError(
            f"The server at {server} lists no models.",
            "Check the address, load a model there, or name one with --server-model.",
        )
    if not wanted and len(models) == 1:
        return models[0]
    exact = [model for model in models if model.id == wanted]
    near = [m for m in models if wanted.casefold() in map(str.casefold, (m.id, m.name, *m.aliases))]
    if wanted and len(exact or near) == 1:
        return (exact or near)[0]
    ids = [one_line(model.id) for model in models]
    choices = ", ".join(ids[:_MOST_NAMES_SHOWN])
    if len(ids) > _MOST_NAMES_SHOWN:
        choices += f" and {len(ids) - _MOST_NAMES_SHOWN:,} more"
    if not wanted:
        raise LvwbError(
            f"The server at {server} has {len(ids):,} models.",
            f"Name one with --server-model: {choices}.",
        )
    raise LvwbError(
        f"The server at {server} has no model called {wanted!r}.",
        f"{did_you_mean(wanted, ids)} Choose from: {choices}.".strip(),
    )


def _read_listing(body: dict[str, Any]) -> Listing:
    if "data" not in body and "models" in body:  # the shape of TypeSafe's own System One service
        entries = _entries(body, "models", "name")
        decides = all("release_date" in entry for entry in entries)
        models = (ServerModel(id=e["name"], writes=not decides, decides=decides) for e in entries)
        facts = {entry["name"]: _facts(entry) for entry in entries}
        return Listing("", tuple(models), facts=facts)
    entries = _entries(body, "data", "id")
    kind = str(entries[0].get("owned_by") or "") if entries else ""
    distinct = tuple({entry["id"]: _model(entry) for entry in entries}.values())
    return Listing(
        kind,
        distinct,
        contexts={entry["id"]: _context(entry) for entry in entries},
        facts={entry["id"]: _facts(entry) for entry in entries},
        inputs={
            entry["id"]: _strings(_table(entry, "architecture").get("input_modalities"))
            for entry in entries
        },
    )


def _facts(entry: dict[str, Any]) -> dict[str, str]:
    return (
        facts_in(entry, *_ENTRY_FACTS)
        | facts_in(_table(entry, "meta"), *_META_FACTS)
        | facts_in(_table(entry, "details"), *_DETAILS_FACTS)
    )


def facts_in(table: dict[str, Any], *names: str) -> dict[str, str]:
    """Return those of the named fields that hold a text or a number, each as one line."""
    values = {name: table.get(name) for name in names}
    return {
        name: one_line(str(value)[:_LONGEST_FACT])
        for name, value in values.items()
        if value and isinstance(value, str | int)
    }


def _context(entry: dict[str, Any]) -> int:
    """Return the context size that vLLM or llama-server lists, or 0."""
    meta = _table(entry, "meta")
    sizes = _size(entry, "max_model_len"), _size(meta, "n_ctx"), _size(meta, "n_ctx_train")
    return min(filter(None, sizes), default=0)


def _model(entry: dict[str, Any]) -> ServerModel:
    outputs = _strings(_table(entry, "architecture").get("output_modalities")) or ("text",)
    meta = _table(entry, "meta")
    return ServerModel(
        id=entry["id"],
        aliases=_strings(entry.get("aliases")),
        writes="text" in outputs,
        decides="decisions" in outputs,
        size_bytes=_size(meta, "size"),
        params=_size(meta, "n_params"),
    )


async def _ollama(client: Client) -> Listing:
    version = member(await client.get(f"{client.address.root}/api/version"), "version", str)
    if not version:
        raise ServerError("is not Ollama")
    entries = _entries(await client.get(f"{client.address.root}/api/tags"), "models", "name")
    models = (
        ServerModel(
            id=entry["name"],
            aliases=(entry["name"].removesuffix(":latest"),),
            size_bytes=_size(entry, "size"),
            quant=_short(_table(entry, "details").get("quantization_level")),
            digest=_short(entry.get("digest")),
        )
        for entry in entries
    )
    facts = {entry["name"]: _facts(entry) for entry in entries}
    return Listing(OLLAMA, tuple(models), _short(version), facts=facts)


def trained_context(shown: dict[str, Any]) -> int:
    """Return the context size in the reply to Ollama's /api/show, or 0."""
    info = _table(shown, "model_info")
    return count(info, f"{info.get('general.architecture')}.context_length") or 0


def _entries(body: dict[str, Any], field: str, name: str) -> list[dict[str, Any]]:
    if field not in body:
        raise malformed("is not a list of models")
    return [entry for entry in member(body, field, list) or () if member(entry, name, str)]


def _table(entry: dict[str, Any], name: str) -> dict[str, Any]:
    value = entry.get(name)
    return value if isinstance(value, dict) else {}


def _strings(value: Any) -> tuple[str, ...]:
    return tuple(item for item in value if isinstance(item, str)) if isinstance(value, list) else ()


def _size(entry: dict[str, Any], name: str) -> int:
    value = entry.get(name)
    return value if isinstance(value, int) and 0 < value < 2**53 else 0


def _short(value: Any) -> str:
    return one_line(value[:80]) if isinstance(value, str) else ""
