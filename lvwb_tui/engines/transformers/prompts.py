"""A `Prompter` from a model's own files."""

from lvwb_tui.engines.base import EngineOptions
from lvwb_tui.engines.inprocess.prompts import Prompter
from lvwb_tui.engines.transformers.loading import Loaded
from lvwb_tui.engines.transformers.vocabulary import TokenizerVocabulary
from lvwb_tui.models.convert.tokenizer_files import read_chat_template

_CONTEXT_FIELDS = ("max_position_embeddings", "max_seq_len", "seq_length", "max_sequence_length")
_UNSTATED_CONTEXT = 2**20  # recurrent and ALiBi models have no limit of their own


def make_prompter(loaded: Loaded, vocabulary_size: int, options: EngineOptions) -> Prompter:
    own = (read_chat_template(part.folder) for part in loaded.files.parts)
    return Prompter(
        loaded.files.name,
        TokenizerVocabulary(loaded, vocabulary_size),
        options,
        own_template="" if options.chat_template.strip() else next(filter(None, own), ""),
        trained_context=_trained_context(loaded),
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
