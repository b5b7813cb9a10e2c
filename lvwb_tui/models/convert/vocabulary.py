"""A tokenizer as GGUF holds it, and the ways llama.cpp can be told to run it."""

import re
from dataclasses import dataclass

from gguf import GGUFWriter, Keys, TokenType

from lvwb_tui.errors import NotConvertible
from lvwb_tui.models.convert.refusals import damaged, unsupported
from lvwb_tui.models.convert.tokenizer_files import AddedToken, SourceTokenizer

# llama.cpp ends a reply at the token in any of these slots, and at some well-known names.
_STOP_SLOTS = (
    Keys.Tokenizer.EOS_ID,
    Keys.Tokenizer.EOT_ID,
    Keys.Tokenizer.EOM_ID,
    Keys.Tokenizer.FIM_PAD_ID,
    Keys.Tokenizer.FIM_REP_ID,
    Keys.Tokenizer.FIM_SEP_ID,
)
# One name for each of llama.cpp's common ways to split text before merging.
_PRE_TOKENIZERS = (
    "smollm",
    "qwen2",
    "llama-bpe",
    "gpt-2",
    "dbrx",
    "qwen35",
    "tekken",
    "gpt-4o",
    "deepseek-llm",
    "deepseek-coder",
    "deepseek-v3",
    "falcon",
    "minicpm5",
    "seed-coder",
    "bloom",
    "viking",
    "default",
)
_BYTE_TOKEN = re.compile(r"<0x[0-9A-F]{2}>")
# Gemma 3's text models share a tokenizer with its vision models, but have no row for this token.
_IMAGE_PLACEHOLDER = "<image_soft_token>"


@dataclass(frozen=True)
class Scheme:
    """The settings with which llama.cpp turns text into the vocabulary's tokens."""

    model: str  # "gpt2" merges by rank, "llama" by score
    pre_tokenizer: str
    space_prefix: str = "never"  # or "always", or at the "first" piece of text only


@dataclass(frozen=True, kw_only=True)
class Vocabulary:
    source: SourceTokenizer
    tokens: list[str]
    types: list[TokenType]
    merges: list[tuple[str, str]]


def build_vocabulary(source: SourceTokenizer, size: int) -> Vocabulary:
    """Build a vocabulary of `size` tokens, with placeholders for unused embedding rows."""
    entries = {i: (text, _token_type(source, text)) for text, i in source.model.vocab.items()}
    for token in source.added:
        if token.id < size or token.content != _IMAGE_PLACEHOLDER:
            entries[token.id] = (token.content, _added_token_type(source, token))
    if max(entries) >= size:
        raise NotConvertible(
            f"The tokenizer has {max(entries) + 1} tokens, but the model has only {size}.",
            "Use the tokenizer files that were saved with these weights.",
        )
    rows = [entries.get(i) or (f"[unused row {i}]", TokenType.UNUSED) for i in range(size)]
    tokens = [text for text, _ in rows]
    types = [kind for _, kind in rows]
    if len(set(tokens)) < size:
        raise damaged("tokenizer.json", "gives one token two ids")
    if source.model.byte_fallback and types.count(TokenType.BYTE) < 256:
        raise unsupported("its tokenizer falls back to bytes but lacks some of the byte tokens")
    merges = [_split_merge(merge) for merge in source.model.merges]
    return Vocabulary(source=source, tokens=tokens, types=types, merges=merges)


def candidate_schemes(source: SourceTokenizer, usual_pre_tokenizer: str) -> list[Scheme]:
    """Return the schemes to try, the likeliest first."""
    if source.model.byte_fallback:
        # Each try costs seconds with Gemma's 262,144 tokens.
        if source.encode("a") == [source.model.vocab.get("a")]:  # no space is put before the text
            return [Scheme("llama", "default"), Scheme("gpt2", "sarvam-moe")]
        return [Scheme("llama", "default", "always"), Scheme("gpt2", "sarvam-moe", "first")]
    likeliest = "llama-bpe" if source.model.ignore_merges else usual_pre_tokenizer
    return [Scheme("gpt2", name) for name in dict.fromkeys([likeliest, *_PRE_TOKENIZERS])]


def add_vocabulary(writer: GGUFWriter, vocabulary: Vocabulary, scheme: Scheme) -> None:
    source = vocabulary.source
    writer.add_tokenizer_model(scheme.model)
    writer.add_tokenizer_pre(scheme.pre_tokenizer)
    writer.add_token_list(vocabulary.tokens)
    writer.add_token_types([int(kind) for kind in vocabulary.types])
    if scheme.model == "llama":
        writer.add_token_scores(_scores(vocabulary))
        writer.add_add_space_prefix(scheme.space_prefix == "always")
    else:
        writer.add_token_merges([" ".join(pair) for pair in vocabulary.merges])
    if scheme.space_prefix == "first":
        writer.add_string("tokenizer.ggml.metaspace.prepend_scheme", "first")
    if source.model.unk_token in source.model.vocab:
        writer.add_unk_token_id(source.model.vocab[source.model.unk_token])
    writer.add_bos_token_id(source.bos)
    writer.add_add_bos_token(source.add_bos)
    writer.add_add_eos_token(False)  # a prompt is there to be continued
    for slot, token in zip(_STOP_SLOTS, source.stops, strict=False):
        writer.add_uint32(slot, token)
    for name, template in sorted(source.templates.items()):
        suffix = "" if name == "default" else f".{name}"
        writer.add_string(Keys.Tokenizer.CHAT_TEMPLATE + suffix, template)


def _token_type(source: SourceTokenizer, text: str) -> TokenType:
    is_byte = source.model.byte_fallback and _BYTE_TOKEN.fullmatch(text)
    return TokenType.BYTE if is_byte else TokenType.NORMAL


def _added_token_type(source: SourceTokenizer, token: AddedToken) -> TokenType:
    if token.special:
        return TokenType.CONTROL
    # Gemma lists its runs of spaces as added tokens, though the merges make them. llama.cpp
    # would print a user-defined token as it is spelt, with "▁" for each space.
    is_spaces = source.model.byte_fallback and set(token.content) == {"▁"}
    return TokenType.NORMAL if is_spaces else TokenType.USER_DEFINED


def _split_merge(merge: str | tuple[str, str]) -> tuple[str, str]:
    if isinstance(merge, tuple):
        return merge
    left, _, right = merge.partition(" ")
    return left, right


def _scores(vocabulary: Vocabulary) -> list[float]:
    """Return each token's score, which is minus the rank of the first merge that makes it."""
    ranks: dict[str, int] = {}
    for rank, (left, right) in enumerate(vocabulary.merges):
        ranks.setdefault(left + right, rank)
    return [-float(ranks.get(token, len(vocabulary.merges))) for token in vocabulary.tokens]
