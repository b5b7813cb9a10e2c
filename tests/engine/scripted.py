"""Tiny models whose next token depends only on the last one, so a test can dictate a reply."""

from itertools import pairwise

import numpy as np

from tests.support.tiny_gguf import CHATML, EOS

NEWLINE = ord("\n")  # the last token of a ChatML prompt
FIRST_EXTRA = EOS + 1
THINK, END_THINK = FIRST_EXTRA, FIRST_EXTRA + 1
THINK_TOKENS = ("<think>", "</think>")
SWITCHED = CHATML + "{% if not enable_thinking %}{{ '<think>\\n\\n</think>\\n\\n' }}{% endif %}"
ALWAYS_OPEN = CHATML + "{{ '<think>\\n' }}"


def says(*chains):
    """An `edit` for `write_tiny_gguf`: in each chain of tokens, one leads to the next."""

    def edit(tensors):
        for name in tensors:
            if name.endswith(("attn_output", "ffn_down")):
                tensors[name][:] = 0
        embedding = tensors["token_embd"]
        embedding[:, 0] = 0
        tensors["output"][:] = 0
        for chain in chains:
            for token, following in pairwise(chain):
                tensors["output"][following] += (
                    3 * embedding[token] / np.linalg.norm(embedding[token])
                )

    return edit
