"""Gathers a checkpoint's tokenizer, special tokens and chat template from their several files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import msgspec
from tokenizers import Tokenizer

from lvwb_tui.models.convert.checkpoint import read_json, read_optional_json, read_text
from lvwb_tui.models.convert.refusals import damaged, unsupported

TokenId = Annotated[int, msgspec.Meta(ge=0)]


class AddedToken(msgspec.Struct):
    content: str
    id: TokenId = 0
    special: bool = False
    single_word: bool = False
    lstrip: bool = False
    rstrip: bool = False
    normalized: bool = False


class BpeModel(msgspec.Struct):
    vocab: dict[str, TokenId]
    merges: list[str | tuple[str, str]]
    byte_fallback: bool = False
    ignore_merges: bool = False
    unk_token: str | None = None


class _NamedTemplate(msgspec.Struct):
    name: str
    template: str


class _Settings(msgspec.Struct):
    """The fields of tokenizer_config.json, special_tokens_map.json and chat_template.json."""

    bos_token: str | AddedToken | None = None
    eos_token: str | AddedToken | None = None
    add_bos_token: bool | None = None
    chat_template: str | list[_NamedTemplate] | None = None
    added_tokens_decoder: dict[TokenId, AddedToken] | None = None


class _TokenIds(msgspec.Struct):
    bos_token_id: int | None = None
    eos_token_id: int | list[int] | None = None


@dataclass(frozen=True, kw_only=True)
class SourceTokenizer:
    encoder: Any  # the original, as `tokenizers` runs it
    model: BpeModel
    added: list[AddedToken]
    bos: int
    add_bos: bool
    stops: list[int]  # every token that ends a reply; the tokenizer's own EOS first
    templates: dict[str, str]  # by name; "default" is the chat template

    def encode(self, text: str) -> list[int]:
        return list(self.encoder.encode(text, add_special_tokens=False).ids)


def read_tokenizer(folder: Path) -> SourceTokenizer:
    path = folder / "tokenizer.json"
    spec = read_json(path)
    model = _bpe_model(path, spec)
    settings = _read(folder / "tokenizer_config.json", _Settings)
    added = _added_tokens(path, spec, settings)
    encoder = _encoder(path, spec, added)

    ids = model.vocab | {token.content: token.id for token in added}
    by_text = [settings, _read(folder / "special_tokens_map.json", _Settings)]
    by_id = [_read(folder / n, _TokenIds) for n in ("generation_config.json", "config.json")]
    known = set(ids.values())
    stops = _named_ids([file.eos_token for file in by_text], ids)[:1]
    stops += _as_list(by_id[0].eos_token_id) or _as_list(by_id[1].eos_token_id)
    stops = [token for token in dict.fromkeys(stops) if token in known]
    if not stops:
        raise unsupported("none of its files names an end-of-sequence token in the vocabulary")

    prefix = _prefix_tokens(encoder)
    starts = prefix + _named_ids([file.bos_token for file in by_text], ids)
    add_bos = bool(prefix if settings.add_bos_token is None else settings.add_bos_token and starts)
    starts += [token for file in by_id for token in _as_list(file.bos_token_id)]
    return SourceTokenizer(
        encoder=encoder,
        model=model,
        added=added,
        # Given no BOS at all, llama.cpp would pick an ordinary token.
        bos=next((token for token in starts if token in known), stops[0]),
        add_bos=add_bos,
        stops=stops,
        templates=_templates(folder, settings),
    )


def read_chat_template(folder: Path) -> str:
    """Return the folder's default chat template, or an empty string."""
    settings = _read(folder / "tokenizer_config.json", _Settings)
    return _templates(folder, settings).get("default", "")


def _validated(path: Path, value: Any, shape: Any) -> Any:
    try:
        return msgspec.convert(value, shape, str_keys=True)
    except msgspec.ValidationError as error:
        raise damaged(path, f"is malformed ({error})") from error


def _read(path: Path, shape: Any) -> Any:
    return _validated(path, read_optional_json(path), shape)


def _bpe_model(path: Path, spec: dict[str, Any]) -> BpeModel:
    fields = _validated(path, spec.get("model"), dict[str, Any])
    if (kind := fields.get("type", "BPE")) != "BPE":
        raise unsupported(f"its tokenizer is {kind}, and lvwb converts BPE tokenizers")
    model: BpeModel = _validated(path, fields, BpeModel)
    if not model.merges:
        raise unsupported("its tokenizer has no merges")
    return model


def _added_tokens(path: Path, spec: dict[str, Any], settings: _Settings) -> list[AddedToken]:
    """Return the added tokens of tokenizer.json and tokenizer_config.json, in id order."""
    added = {t.id: t for t in _validated(path, spec.get("added_tokens") or [], list[AddedToken])}
    for token_id, token in (settings.added_tokens_decoder or {}).items():
        added.setdefault(token_id, msgspec.structs.replace(token, id=token_id))
    return [added[token_id] for token_id in sorted(added)]


def _encoder(path: Path, spec: dict[str, Any], added: list[AddedToken]) -> Any:
    # Training often leaves truncation and padding switched on in the file.
    plain = spec | {"added_tokens": added, "truncation": None, "padding": None}
    try:
        tokenizer = Tokenizer.from_str(msgspec.json.encode(plain).decode())
        # From tokenizers 1.0 on, only a compiled tokenizer encodes.
        return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
    except Exception as error:  # the library raises bare Exceptions
        raise damaged(path, f"cannot be loaded ({error})") from error


def _prefix_tokens(encoder: Any) -> list[int]:
    """Return the token that the tokenizer puts before every text, as a list of one or none."""
    plain = list(encoder.encode("a", add_special_tokens=False).ids)
    whole = list(encoder.encode("a", add_special_tokens=True).ids)
    prefix = whole[: whole.index(plain[0])] if plain else []
    if len(prefix) > 1:
        raise unsupported("its tokenizer puts several tokens before every text")
    return prefix


def _named_ids(tokens: list[str | AddedToken | None], ids: dict[str, int]) -> list[int]:
    texts = [token if isinstance(token, str) else token.content for token in tokens if token]
    return [ids[text] for text in texts if text in ids]


def _as_list(value: int | list[int] | None) -> list[int]:
    return [value] if isinstance(value, int) else value or []


def _templates(folder: Path, settings: _Settings) -> dict[str, str]:
    jinja = folder / "chat_template.jinja"
    if jinja.exists() and (text := read_text(jinja)).strip():
        return {"default": text}
    given = settings.chat_template or _read(folder / "chat_template.json", _Settings).chat_template
    if isinstance(given, str):
        return {"default": given}
    templates = {entry.name: entry.template for entry in given or []}
    if templates and "default" not in templates:
        raise unsupported("it has named chat templates but no default one")
    return templates
