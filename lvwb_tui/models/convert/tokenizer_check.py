"""Finds the scheme under which llama.cpp tokenizes awkward text exactly as the original does.

It is all in Unicode's composed form (NFC), because llama.cpp cannot normalise for BPE.
"""

import random
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from gguf import TokenType
from jinja2.sandbox import ImmutableSandboxedEnvironment

from lvwb_tui.models.convert.architecture import Architecture
from lvwb_tui.models.convert.gguf_output import write_vocabulary_only
from lvwb_tui.models.convert.native import NativeVocabulary, open_vocabulary
from lvwb_tui.models.convert.refusals import unsupported
from lvwb_tui.models.convert.vocabulary import Scheme, Vocabulary, candidate_schemes

_TEXTS = (
    "The ferry leaves at noon. Which answer is right?\nA. yes\nB. no\n\nAnswer: B",
    " A",
    "1 12 123 1234 12345 1234567890 007 3.14159 1,200.50 -42 1e-9 $29.00 50% 2024-02-29T23:59",
    "a1b22c333  4   55\n6\n\n 7\t8 x² ½ ٣٤٥٦ １２３４",
    "one  two   three    four" + " " * 37 + "five ",
    "\nlines\n\nand\n\n\nmore \n \n  \n\n    indented\n",
    "\ttabs\t\tand \t mixed\t\n\t",
    "Windows\r\nline ends.\r\n\r\nand a lone\rreturn\r\n",
    "I'm sure you're right: it's Ann's, we've won, they'll go, he'd not, don't. I'M, IT'S, O'Neil",
    "'single' \"double\" “curly” it’s — dash – range… «guillemets» ¿qué?",
    "你好，世界。今天是2025年。日本語のテキストとカタカナ、한국어 문장. mixed中文text",
    "🙂 ok🙂🙂 👍🏽 👨‍👩‍👧 🇳🇴 ❤️ ✓ → ∑ ≤ €5 °C",
    "café naïve Ångström Straße İstanbul Łódź Việt Nam ÉCOLE Привет, мир! Γειά σου",
    "مرحبا بالعالم، كَيْفَ حالك؟ שלום עולם \u200fabc",
    "नमस्ते दुनिया สวัสดีครับ தமிழ்",
    "no\u00a0break thin\u2009space wide\u3000space zero\u200bwidth ﬁ",
    'def f(x_1, *args):\n    if x_1 >= 10:  # why?\n        return {"a": [1, 2]}\n\n\nf(3);\n',
    "camelCase HTTPServer snake_case __init__ a/b/\n/c C:\\dir\\file a.b@c.d?x=1&y=2 <p>hi</p>",
    "**bold** `code` ### Title\n---\n| a | b |\n$\\frac{1}{2}$ \\boxed{7} ...!!! ?!\n\n(a) . , ;",
)
_FRAGMENTS = (
    *("a", "the", "The", "THE", "ing", "é", "中", "я", "🙂", "1", "23", "4567"),
    *(" ", " ", "  ", "\n", "\n\n", "\r\n", "\t", "'s", "'T", "'ll", "'"),
    *(".", ",", "!", "-", "_", "/", "(", ")", '"', "$", "=", ":", "{", "<"),
)
_MIXTURES = 200
_VOCABULARY_SAMPLE = 2000
_CHAT = (
    {"role": "user", "content": "What is 17 + 25?"},
    {"role": "assistant", "content": "It's 42."},
    {"role": "user", "content": " And twice that?\n"},
)
_EXAMPLE_TOKENS = 6


def probe_texts(vocabulary: Vocabulary) -> Iterator[str]:
    yield from _TEXTS
    rng = random.Random(0)
    for _ in range(_MIXTURES):
        yield "".join(rng.choices(_FRAGMENTS, k=12))
    for token in vocabulary.source.added:
        if token.id >= len(vocabulary.tokens):
            continue
        is_merged = vocabulary.types[token.id] == TokenType.NORMAL
        text = token.content.replace("▁", " ") if is_merged else token.content
        yield f"{text}a{text}{text} b {text}\n\n{text}"
    # Whole tokens show whether a word found in the vocabulary skips the merges.
    step = max(1, len(vocabulary.tokens) // _VOCABULARY_SAMPLE)
    for token_id in range(0, len(vocabulary.tokens), step):
        word = vocabulary.tokens[token_id].replace("Ġ", " ").replace("▁", " ")
        if word.isascii() and word.strip().isalnum():
            yield word
    if template := vocabulary.source.templates.get("default"):
        yield _chat_prompt(template, vocabulary)


def _chat_prompt(template: str, vocabulary: Vocabulary) -> str:
    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    try:
        return environment.from_string(template).render(
            messages=list(_CHAT),
            add_generation_prompt=True,
            bos_token=vocabulary.tokens[vocabulary.source.bos],
            eos_token=vocabulary.tokens[vocabulary.source.stops[0]],
        )
    except Exception:  # a template can raise anything
        # Judging the template is the engine's job, and its source holds the same markers.
        return template


def choose_scheme(model: Architecture, vocabulary: Vocabulary, scratch: Path) -> Scheme:
    expected = {text: vocabulary.source.encode(text) for text in probe_texts(vocabulary)}
    failures = []
    for scheme in candidate_schemes(vocabulary.source, model.family.pre_tokenizer):
        write_vocabulary_only(scratch, model, vocabulary, scheme)
        with open_vocabulary(scratch) as native:
            _check_stops(native, vocabulary)
            actual = {text: native.tokenize(text) for text in expected}
        scratch.unlink()
        wrong = [(ids, actual[text]) for text, ids in expected.items() if ids != actual[text]]
        if not wrong:
            return scheme
        failures.append(wrong)
    wanted, got = min(failures, key=len)[0]
    start = next(i for i, (ours, theirs) in enumerate(zip_longest(got, wanted)) if ours != theirs)
    raise unsupported(
        "llama.cpp cannot reproduce its tokenizer (at best it gives "
        f"{_token_names(vocabulary, got[start:])} where the original gives "
        f"{_token_names(vocabulary, wanted[start:])})"
    )


def _check_stops(native: NativeVocabulary, vocabulary: Vocabulary) -> None:
    for token in vocabulary.source.stops:
        if not native.ends_reply(token):
            raise unsupported(f"llama.cpp would not stop at its token {vocabulary.tokens[token]!r}")


def _token_names(vocabulary: Vocabulary, ids: list[int]) -> list[str]:
    names = dict(enumerate(vocabulary.tokens))
    return [names.get(token, f"id {token}") for token in ids[:_EXAMPLE_TOKENS]]
