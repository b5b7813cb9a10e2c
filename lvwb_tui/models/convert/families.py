"""The model families that lvwb converts: their tensors, defaults and limits in llama.cpp."""

from dataclasses import dataclass, field

from lvwb_tui.models.convert.config_values import Config

# Each of a layer's tensors: its name in the checkpoint, then its name in GGUF and its shape.
Parts = dict[str, tuple[str, tuple[str, ...]]]

_QKV: Parts = {
    "self_attn.q_proj": ("attn_q", ("queries", "width")),
    "self_attn.k_proj": ("attn_k", ("keys", "width")),
    "self_attn.v_proj": ("attn_v", ("keys", "width")),
}
_ATTENTION: Parts = {
    "input_layernorm": ("attn_norm", ("width",)),
    **_QKV,
    "self_attn.o_proj": ("attn_output", ("width", "queries")),
}
_HEAD_NORMS: Parts = {
    "self_attn.q_norm": ("attn_q_norm", ("head",)),
    "self_attn.k_norm": ("attn_k_norm", ("head",)),
}
_MLP: Parts = {
    "mlp.gate_proj": ("ffn_gate", ("inner", "width")),
    "mlp.up_proj": ("ffn_up", ("inner", "width")),
    "mlp.down_proj": ("ffn_down", ("width", "inner")),
}
_NORMED_MLP: Parts = {"post_attention_layernorm": ("ffn_norm", ("width",)), **_MLP}
_LLAMA = _ATTENTION | _NORMED_MLP
_GEMMA3: Parts = {
    **_ATTENTION,
    **_HEAD_NORMS,
    "post_attention_layernorm": ("post_attention_norm", ("width",)),
    "pre_feedforward_layernorm": ("ffn_norm", ("width",)),
    **_MLP,
    "post_feedforward_layernorm": ("post_ffw_norm", ("width",)),
}
_LFM2_COMMON: Parts = {
    "operator_norm": ("attn_norm", ("width",)),
    "ffn_norm": ("ffn_norm", ("width",)),
    "feed_forward.w1": ("ffn_gate", ("inner", "width")),
    "feed_forward.w3": ("ffn_up", ("inner", "width")),
    "feed_forward.w2": ("ffn_down", ("width", "inner")),
}
_LFM2_ATTENTION: Parts = {
    **_LFM2_COMMON,
    **_QKV,
    "self_attn.out_proj": ("attn_output", ("width", "queries")),
    "self_attn.q_layernorm": ("attn_q_norm", ("head",)),
    "self_attn.k_layernorm": ("attn_k_norm", ("head",)),
}
_LFM2_CONVOLUTION: Parts = {
    **_LFM2_COMMON,
    "conv.conv": ("shortconv.conv", ("width", "one", "kernel")),
    "conv.in_proj": ("shortconv.in_proj", ("three widths", "width")),
    "conv.out_proj": ("shortconv.out_proj", ("width", "width")),
}
_NO_OUTPUT_BIAS = {"attention_bias": "attention output bias"}


@dataclass(frozen=True, kw_only=True)
class Family:
    name: str  # in GGUF
    title: str
    layers: dict[str, Parts]  # by the kind of layer, as `layer_types` names it
    defaults: Config  # what transformers assumes where config.json is silent
    pre_tokenizer: str  # the likeliest of llama.cpp's, for a byte-level tokenizer
    final_norm: tuple[str, str] = ("norm", "output_norm")  # in the checkpoint and in GGUF
    epsilon_key: str = "rms_norm_eps"
    norm_offset: float = 0.0  # what the model adds to its norms' weights, and llama.cpp does not
    activation_key: str = "hidden_act"
    activations: tuple[str, ...] = ("silu", "swish")  # names of the one built into llama.cpp
    # The checkpoint rotates the two halves of a head together. For some families llama.cpp
    # rotates neighbouring rows instead.
    interleaved_rope: bool = False
    rope_scalings: tuple[str, ...] = ("linear", "yarn")
    no_rope_step: int = 0  # llama.cpp leaves every such layer without rope
    heads_fill_width: bool = False  # whether llama.cpp takes that for granted
    biases: tuple[str, ...] = ()  # the tensors that always have one
    optional_biases: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by config key
    lacks: dict[str, str] = field(default_factory=dict)  # features, by the key that asks for them

    @property
    def class_name(self) -> str:
        """The transformers class of the causal language model, in lower case."""
        return f"{self.name}forcausallm"


# By the model_type of config.json.
FAMILIES = {
    "llama": Family(
        name="llama",
        title="Llama",
        layers={"full_attention": _LLAMA},
        defaults={"max_position_embeddings": 2048},
        pre_tokenizer="smollm",
        interleaved_rope=True,
        rope_scalings=("linear", "yarn", "llama3"),
        optional_biases={"attention_bias": (*_QKV, "self_attn.o_proj"), "mlp_bias": (*_MLP,)},
    ),
    "qwen2": Family(
        name="qwen2",
        title="Qwen2",
        layers={"full_attention": _LLAMA},
        defaults={"max_position_embeddings": 32768},
        pre_tokenizer="qwen2",
        heads_fill_width=True,
        biases=(*_QKV,),
    ),
    "qwen3": Family(
        name="qwen3",
        title="Qwen3",
        layers={"full_attention": _ATTENTION | _HEAD_NORMS | _NORMED_MLP},
        defaults={"max_position_embeddings": 32768, "head_dim": 128},
        pre_tokenizer="qwen2",
        lacks=_NO_OUTPUT_BIAS,
    ),
    "smollm3": Family(
        name="smollm3",
        title="SmolLM3",
        layers={"full_attention": _LLAMA},
        defaults={
            "max_position_embeddings": 32768,
            "rope_theta": 2e6,
            "tie_word_embeddings": True,
            "no_rope_layer_interval": 4,
        },
        pre_tokenizer="dbrx",  # Llama 3's split, without its shortcut for whole words
        interleaved_rope=True,
        no_rope_step=4,
        lacks=_NO_OUTPUT_BIAS | {"mlp_bias": "feed-forward biases"},
    ),
    "gemma3_text": Family(
        name="gemma3",
        title="Gemma 3",
        layers={"full_attention": _GEMMA3, "sliding_attention": _GEMMA3},
        # The config of a checkpoint with a vision tower leaves out whatever has its default.
        defaults={
            "vocab_size": 262_208,
            "hidden_size": 2304,
            "intermediate_size": 9216,
            "num_hidden_layers": 26,
            "num_attention_heads": 8,
            "num_key_value_heads": 4,
            "head_dim": 256,
            "query_pre_attn_scalar": 256,
            "max_position_embeddings": 131_072,
            "rope_theta": 1e6,
            "rope_local_base_freq": 1e4,
            "sliding_window": 4096,
            "sliding_window_pattern": 6,
            "tie_word_embeddings": True,
        },
        pre_tokenizer="llama-bpe",
        norm_offset=1.0,
        activation_key="hidden_activation",
        activations=("gelu_pytorch_tanh", "gelu_new"),
        rope_scalings=("linear",),  # YaRN would reach the sliding-window layers too
        lacks={
            **_NO_OUTPUT_BIAS,
            "attn_logit_softcapping": "cap on attention scores",
            "use_bidirectional_attention": "bidirectional attention",
        },
    ),
    "lfm2": Family(
        name="lfm2",
        title="LFM2",
        layers={"full_attention": _LFM2_ATTENTION, "conv": _LFM2_CONVOLUTION},
        defaults={
            "intermediate_size": 12288,
            "num_key_value_heads": 8,
            "max_position_embeddings": 128_000,
            "norm_eps": 1e-5,
            "rope_theta": 1e6,
            "tie_word_embeddings": True,
            "conv_L_cache": 3,
            "block_auto_adjust_ff_dim": True,
            "block_multiple_of": 256,
        },
        pre_tokenizer="dbrx",
        final_norm=("embedding_norm", "token_embd_norm"),
        epsilon_key="norm_eps",
        heads_fill_width=True,
        lacks={"conv_bias": "convolution biases"},
    ),
}
