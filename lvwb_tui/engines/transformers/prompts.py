"""The llama.cpp engine's `Prompter`, filled from a model's own files."""

from lvwb_tui.engines.base import EngineOptions
from lvwb_tui.engines.chat_template import PLAIN_TEMPLATE, ChatTemplate
from lvwb_tui.engines.llama.prompts import Prompter, _override
from lvwb_tui.engines.thinking import THINK, find_markers
from lvwb_tui.engines.transformers.loading import Loaded
from lvwb_tui.engines.transformers.vocabulary import TokenizerVocabulary
from lvwb_tui.models.convert.tokenizer_files import read_chat_template

_CONTEXT_FIELDS = ("max_position_embeddings", "max_seq_len", "seq_length", "max_sequence_length")
_UNSTATED_CONTEXT = 2**20  # recurrent and ALiBi models have no limit of their own


class TokenizerPrompter(Prompter):
    def __init__(self, loaded: Loaded, vocabulary_size: int, options: EngineOptions) -> None:
        self.model = loaded.files.name
        self.trained_context = _trained_context(loaded)
        self.vocabulary = vocabulary = TokenizerVocabulary(loaded, vocabulary_size)
        own = (read_chat_template(part.folder) for part in loaded.files.parts)
        sources = {
            "override": options.chat_template,
            "model": "" if options.chat_template.strip() else next(filter(None, own), ""),
            "plain": PLAIN_TEMPLATE,
        }
        self.origin = next(origin for origin, source in sources.items() if source.strip())
        self.template = ChatTemplate(
            sources[self.origin],
            model=self.model,
            bos_token=vocabulary.text(vocabulary.bos),
            eos_token=vocabulary.text(vocabulary.eos),
        )
        declared = _override(options) or find_markers(self.template.source, vocabulary.is_token)
        self.markers = declared or THINK
        self.opening_token = vocabulary.first_token(declared.opener) if declared else None
        self.native_thinking = bool(
            options.thinking_markers
            or self.template.has_thinking_switch
            or self.markers.opener in self.template.source
        )
        self.thoughts_although_off = 0
        self.decisions_after_a_thought = 0


def _trained_context(loaded: Loaded) -> int:
    config = loaded.model.config.get_text_config()
    stated = (getattr(config, field, None) for field in _CONTEXT_FIELDS)
    context = next((n for n in stated if isinstance(n, int) and n > 0), _UNSTATED_CONTEXT)
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") == "yarn" and rope.get("factor"):
        original = rope.get("original_max_position_embeddings") or context
        return max(context, int(original * rope["factor"]))
    return context
