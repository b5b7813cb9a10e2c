"""Builds a `Prompter` from a transformers tokenizer, under the rules of the llama.cpp engine."""

import re
from collections.abc import Callable
from typing import Any

from lvwb_tui.engines.base import EngineOptions
from lvwb_tui.engines.inprocess.pictures import PictureTokens
from lvwb_tui.engines.inprocess.prompts import Prompter
from lvwb_tui.engines.inprocess.vocabulary import Vocabulary
from lvwb_tui.engines.transformers.loading import Loaded
from lvwb_tui.errors import LvwbError
from lvwb_tui.models.convert.checkpoint import read_optional_json
from lvwb_tui.models.convert.tokenizer_files import read_chat_template

# llama.cpp ends a reply at these too, and many a config.json forgets its model's own.
_END_MARKERS = (
    "<|im_end|>",
    "<|endoftext|>",
    "<|end_of_text|>",
    "<|eot_id|>",
    "<|eom_id|>",
    "<|end|>",
    "<end_of_turn>",
    "<turn|>",
    "<end_of_utterance>",
    "<EOT>",
)
_CONTEXT_FIELDS = ("max_position_embeddings", "max_seq_len", "seq_length", "max_sequence_length")
_UNSTATED_CONTEXT = 2**20  # recurrent and ALiBi models have no limit of their own
_BYTE_TOKEN = re.compile(r"<0x([0-9A-Fa-f]{2})>")


class TokenizerVocabulary(Vocabulary):
    def __init__(self, loaded: Loaded, size: int) -> None:
        """Wrap the tokenizer. `size` is the model's, which may differ from the tokenizer's."""
        self._tokenizer = tokenizer = loaded.tokenizer
        self._model = loaded.files.name
        self.size = size
        added = tokenizer.added_tokens_decoder
        self.pieces = self._pieces({index: token.content for index, token in added.items()})
        self._control = {index for index, token in added.items() if token.special}
        self._control.update(tokenizer.all_special_ids)
        self.eos = -1 if tokenizer.eos_token_id is None else tokenizer.eos_token_id
        generation = loaded.model.generation_config
        self.suppressed = [token for token in _ids(generation, "suppress_tokens") if token < size]
        self._stops = {
            self.eos,
            *(_ids(generation, "eos_token_id") or _ids(loaded.model.config, "eos_token_id")),
            *(index for index, token in added.items() if token.content in _END_MARKERS),
        }
        start = self._automatic_start()
        self.bos = next((t for t in (tokenizer.bos_token_id, *start) if t is not None), -1)
        settings = read_optional_json(loaded.files.tokenizer_folder / "tokenizer_config.json")
        wants_bos = settings.get("add_bos_token")
        self._start = [] if wants_bos is False else start
        if wants_bos and not start and self.bos >= 0:
            self._start = [self.bos]

    def ends_reply(self, token: int) -> bool:
        return token in self._stops

    def is_control(self, token: int) -> bool:
        return token in self._control

    def tokenize(self, text: str, *, special: bool = True) -> list[int]:
        whole = text.encode(errors="replace").decode()
        plain = {} if special else {"split_special_tokens": True}
        return list(self._tokenizer.encode(whole, add_special_tokens=False, verbose=False, **plain))

    def tokenize_prompt(self, prompt: str) -> list[int]:
        tokens = self.tokenize(prompt)
        if tokens[: len(self._start)] != self._start:
            tokens = self._start + tokens
        while tokens[:2] == [self.bos, self.bos]:
            del tokens[0]
        if max(tokens, default=0) >= self.size:
            unknown = self._tokenizer.convert_ids_to_tokens(max(tokens))
            raise LvwbError(
                f"A prompt holds the token {unknown!r}, for which {self._model} has no embedding.",
                "Use the tokenizer files that were saved with these weights.",
            )
        return tokens

    def _automatic_start(self) -> list[int]:
        """Return the tokens that the tokenizer puts before every text."""
        plain, whole = self.tokenize("a"), list(self._tokenizer.encode("a"))
        return whole[: whole.index(plain[0])] if plain and plain[0] in whole else []

    def _pieces(self, added: dict[int, str]) -> list[bytes]:
        """Return each token's bytes. Decoding would turn part of a character into U+FFFD."""
        decode = self._piece_decoder()
        pieces = [b""] * self.size
        for name, token in self._tokenizer.get_vocab().items():
            if token < self.size:
                pieces[token] = name if isinstance(name, bytes) else decode(name, token)
        for token, text in added.items():
            if token < self.size:
                pieces[token] = text.encode()
        return pieces

    def _piece_decoder(self) -> Callable[[str, int], bytes]:
        tokenizer = self._tokenizer
        sample = str(tokenizer.convert_ids_to_tokens(self.tokenize("a a")))
        if "Ġ" in sample:
            table = _byte_level_table()
            return lambda name, _: name.translate(table).encode("latin-1", errors="replace")
        if "▁" in sample:
            return lambda name, _: _sentencepiece_bytes(name)
        # After another token, since a decoder may drop the space before the first.
        before = self.tokenize("a")
        start = tokenizer.decode(before)
        return lambda _, token: str(tokenizer.decode([*before, token])).removeprefix(start).encode()


def _ids(config: Any, field: str) -> list[int]:
    value = getattr(config, field, None)
    return [value] if isinstance(value, int) else list(value or [])


def _byte_level_table() -> dict[int, int]:
    """Map back the characters from U+0100 on, which byte-level BPE uses for unprintable bytes."""
    hidden = [byte for byte in range(256) if not chr(byte).isprintable() or byte == ord(" ")]
    return dict(enumerate(hidden, start=256))


def _sentencepiece_bytes(name: str) -> bytes:
    byte = _BYTE_TOKEN.fullmatch(name)
    return bytes.fromhex(byte[1]) if byte else name.replace("▁", " ").encode()


def make_prompter(
    loaded: Loaded, vocabulary_size: int, options: EngineOptions, pictures: PictureTokens | None
) -> Prompter:
    own = (read_chat_template(part.folder) for part in loaded.files.parts)
    return Prompter(
        loaded.files.name,
        TokenizerVocabulary(loaded, vocabulary_size),
        options,
        own_template="" if options.chat_template.strip() else next(filter(None, own), ""),
        trained_context=_trained_context(loaded),
        picture_tokens=pictures,
    )


def _trained_context(loaded: Loaded) -> int:
    config = loaded.model.config.get_text_config()
    stated = (getattr(config, field, None) for field in _CONTEXT_FIELDS)
    context = next((n for n in stated if isinstance(n, int) and n > 0), _UNSTATED_CONTEXT)
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") == "yarn" and rope.get("factor"):
        original = rope.get("original_max_position_embeddings") or context
        return max(context, int(original * rope["factor"]))
    return context
