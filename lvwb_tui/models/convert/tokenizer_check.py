"""Finds the scheme under which llama.cpp tokenizes exactly as the original does."""

from itertools import zip_longest
from pathlib import Path

from lvwb_tui.models.convert.architecture import Architecture
from lvwb_tui.models.convert.gguf_output import write_vocabulary_only
from lvwb_tui.models.convert.native import NativeVocabulary, open_vocabulary
from lvwb_tui.models.convert.probes import probe_texts
from lvwb_tui.models.convert.refusals import unsupported
from lvwb_tui.models.convert.vocabulary import Scheme, Vocabulary, candidate_schemes

_EXAMPLE_TOKENS = 6


def choose_scheme(model: Architecture, vocabulary: Vocabulary, scratch: Path) -> Scheme:
    expected = {text: vocabulary.source.encode(text) for text in probe_texts(vocabulary)}
    failures = []
    for scheme in candidate_schemes(vocabulary.source, model.family):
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
