"""Turns lm-eval's contexts and generation options into requests."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal

import msgspec
from lm_eval.models.utils import normalize_gen_kwargs
from msgspec import Meta

from lvwb_tui.engines.inprocess.vocabulary import Vocabulary
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Generate, Sampler
from lvwb_tui.fingerprint import fingerprint

_Share = Annotated[float, Meta(ge=0, le=1)]


class _Options(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    until: list[str | None]
    max_gen_toks: Annotated[int, Meta(ge=1)]
    do_sample: bool
    temperature: Annotated[float, Meta(ge=0)] = 1.0
    top_k: int = 0
    top_p: _Share = 1.0
    min_p: _Share = 0.0
    presence_penalty: float = 0.0
    # Some tasks spell these out, at the value that changes nothing.
    num_beams: Literal[1] = 1
    repetition_penalty: Annotated[float, Meta(ge=1, le=1)] = 1.0


def generate_requests(
    asked: Iterable[tuple[str, Mapping[str, Any]]], vocabulary: Vocabulary, window: int, seed: int
) -> list[Generate]:
    requests, seen = [], Counter[str]()
    for context, given in asked:
        options = _read(given)
        sampler = Sampler(presence_penalty=options.presence_penalty)
        if options.do_sample and options.temperature:
            # A task with `repeats` sends one request several times, and wants different replies.
            seen[context] += 1
            sampler = Sampler(
                temperature=options.temperature,
                top_k=options.top_k,
                top_p=options.top_p,
                min_p=options.min_p,
                presence_penalty=options.presence_penalty,
                seed=int(fingerprint(seed, context, seen[context], length=12), 16),
            )
        prompt = _fitted(context, vocabulary, window, options.max_gen_toks)
        stop = tuple(filter(None, options.until))
        requests.append(
            Generate((), options.max_gen_toks, prefill=prompt, sampler=sampler, stop=stop)
        )
    return requests


def _read(given: Mapping[str, Any]) -> _Options:
    try:
        return msgspec.convert(normalize_gen_kwargs(dict(given)), _Options, strict=False)
    except (ValueError, TypeError) as error:
        raise LvwbError(
            f"lvwb cannot follow the generation options {dict(given)}: {error}.",
            "It takes until, max_gen_toks, do_sample, temperature, top_k, top_p, min_p and "
            "presence_penalty. Change the task, or --gen_kwargs.",
        ) from error


def _fitted(context: str, vocabulary: Vocabulary, window: int, reply_tokens: int) -> str:
    """Drop the beginning of a context that leaves no room for the reply, as lm-eval does."""
    added = len(vocabulary.tokenize_prompt(""))
    if (room := window - reply_tokens - added) < 1:
        raise LvwbError(
            f"A reply of {reply_tokens:,} tokens leaves no room for a prompt, since the model "
            f"reads at most {window:,}.",
            "Lower it with --gen_kwargs max_gen_toks=N.",
        )
    if len(tokens := vocabulary.tokenize(context)) <= room:
        return context
    # The cut can fall inside a character.
    return b"".join(vocabulary.pieces[token] for token in tokens[-room:]).decode(errors="ignore")
