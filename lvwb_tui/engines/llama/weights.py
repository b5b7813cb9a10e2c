"""Loads a GGUF's weights and tokenizer into llama.cpp."""

import ctypes
import os

from lvwb_tui.engines.inprocess.vocabulary import Vocabulary
from lvwb_tui.engines.llama.native import NativeLog, bindings, gpus
from lvwb_tui.engines.resources import available_memory
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import byte_size
from lvwb_tui.models.choice import ReadyModel
from lvwb_tui.progress import Progress

llama = bindings()


class GgufVocabulary(Vocabulary):
    """A GGUF's tokenizer. It reads `pieces` once, since llama.cpp aborts on an unknown id."""

    def __init__(self, model: int) -> None:
        self._handle = handle = llama.llama_model_get_vocab(model)
        self.size: int = llama.llama_vocab_n_tokens(handle)
        self.pieces = self._read_pieces()
        self.bos: int = llama.llama_vocab_bos(handle)  # -1 when there is none
        self.eos: int = llama.llama_vocab_eos(handle)
        self._wants_bos: bool = llama.llama_vocab_get_add_bos(handle) and self.bos >= 0
        count = ctypes.c_int32()
        suppressed = llama.llama_vocab_get_suppress_tokens(handle, ctypes.byref(count))
        self.suppressed = [suppressed[index] for index in range(count.value)]

    def ends_reply(self, token: int) -> bool:
        return 0 <= token < self.size and bool(llama.llama_vocab_is_eog(self._handle, token))

    def is_control(self, token: int) -> bool:
        return 0 <= token < self.size and bool(llama.llama_vocab_is_control(self._handle, token))

    def tokenize(self, text: str, *, special: bool = True) -> list[int]:
        data = text.encode(errors="replace")
        room = len(data) + 8
        while True:
            tokens = (ctypes.c_int32 * room)()
            count = llama.llama_tokenize(
                self._handle, data, len(data), tokens, room, False, special
            )
            if count >= 0:
                return list(tokens[:count])
            room = -count

    def tokenize_prompt(self, prompt: str) -> list[int]:
        tokens = self.tokenize(prompt)
        if self._wants_bos:
            tokens.insert(0, self.bos)
        while tokens[:2] == [self.bos, self.bos]:
            del tokens[0]
        return tokens

    def _read_pieces(self) -> list[bytes]:
        pieces = []
        buffer = ctypes.create_string_buffer(64)
        for token in range(self.size):
            length = llama.llama_token_to_piece(self._handle, token, buffer, len(buffer), 0, True)
            if length < 0:
                buffer = ctypes.create_string_buffer(-length)
                length = llama.llama_token_to_piece(self._handle, token, buffer, -length, 0, True)
            pieces.append(buffer.raw[:length])
        return pieces


class Weights:
    def __init__(self, model: ReadyModel, *, cpu: bool, progress: Progress, log: NativeLog) -> None:
        self.label = model.label
        self.gpus = [] if cpu else gpus()
        if not self.gpus and model.size_bytes > (free := available_memory()):
            raise LvwbError(
                f"{model.label} needs {byte_size(model.size_bytes)} of memory, "
                f"and {byte_size(free)} is free.",
                "Close other programs, or choose a smaller model or quant.",
            )
        self.handle = self._load(model, progress, log)
        self.architecture = self.metadata("general.architecture")
        self.trained_context: int = llama.llama_model_n_ctx_train(self.handle)
        self.layers: int = llama.llama_model_n_layer(self.handle)
        self.vocabulary_size: int = llama.llama_vocab_n_tokens(
            llama.llama_model_get_vocab(self.handle)
        )

    @property
    def device(self) -> str:
        return self.gpus[0].backend.lower() if self.gpus else "cpu"

    @property
    def is_causal(self) -> bool:
        return self.metadata(f"{self.architecture}.attention.causal") != "false"

    @property
    def can_rewind(self) -> bool:
        return not (
            llama.llama_model_is_recurrent(self.handle) or llama.llama_model_is_hybrid(self.handle)
        )

    @property
    def decision_type(self) -> str:
        return self.metadata(f"{self.architecture}.decision.type")

    @property
    def is_text_decoder(self) -> bool:
        vocabulary = llama.llama_model_get_vocab(self.handle)
        return not (
            llama.llama_model_has_encoder(self.handle)
            or llama.llama_model_is_diffusion(self.handle)
            or llama.llama_vocab_type(vocabulary) == llama.LLAMA_VOCAB_TYPE_NONE
            or not self.is_causal
            or self.metadata(f"{self.architecture}.pooling_type") not in ("", "0")
        )

    @property
    def smallest_context(self) -> int:
        """The smallest context to allocate, which is above a LongRoPE model's short range.

        Such a model, like Phi, changes its position encoding with the context's size. Staying above
        that range keeps a reply independent of what else is in the run.
        """
        scaling = f"{self.architecture}.rope.scaling"
        short_range = self.metadata(f"{scaling}.original_context_length")
        if self.metadata(f"{scaling}.type") in ("", "longrope") and short_range.isdigit():
            return int(short_range) + 1 if int(short_range) < self.trained_context else 1
        return 1

    def template(self, name: str = "") -> str:
        """Return the chat template, or the one of that name, or an empty string."""
        source: bytes = llama.llama_model_chat_template(self.handle, name.encode() or None) or b""
        return source.decode(errors="replace")

    def metadata(self, key: str) -> str:
        """Return a short scalar value as text, or an empty string."""
        buffer = ctypes.create_string_buffer(256)
        llama.llama_model_meta_val_str(self.handle, key.encode(), buffer, len(buffer))
        return buffer.value.decode(errors="replace")

    def free_memory(self) -> int:
        """Return the free bytes on the device that holds the cache."""
        return sum(gpu.free_bytes for gpu in gpus()) if self.gpus else available_memory()

    def close(self) -> None:
        handle, self.handle = self.handle, 0
        if handle:
            llama.llama_model_free(handle)

    def _load(self, model: ReadyModel, progress: Progress, log: NativeLog) -> int:
        stopped: list[BaseException] = []

        def report(fraction: float, _data: int | None) -> bool:
            try:
                progress("Loading the model", int(fraction * model.size_bytes), model.size_bytes)
            except BaseException as error:  # it cannot pass through the native frames
                stopped.append(error)
            return not stopped

        params = llama.llama_model_default_params()
        params.progress_callback = llama.llama_progress_callback(report)
        # Mapped weights would change under the run if a new checkpoint overwrote the file.
        params.load_mode = llama.LLAMA_LOAD_MODE_NONE
        params.lazy_mode = llama.LLAMA_LAZY_MODE_OFF
        params.n_gpu_layers = -1 if self.gpus else 0
        no_devices = (ctypes.c_void_p * 1)()
        if not self.gpus:
            params.devices = ctypes.addressof(no_devices)
        log.listen()
        handle: int = llama.llama_model_load_from_file(os.fsencode(model.path), params)
        if stopped:
            if handle:
                llama.llama_model_free(handle)
            raise stopped[0]
        if not handle:
            on_cpu = " If the GPU is short of memory, pass --cpu." if self.gpus else ""
            raise LvwbError(
                f"llama.cpp could not load {model.path}: {log.reason()}.",
                f"Download or convert the file again, or choose another model.{on_cpu}",
            )
        return handle
