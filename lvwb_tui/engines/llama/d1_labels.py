"""The label that a d1 model is shown for each option, and the tokens that it answers with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from string import ascii_letters, ascii_lowercase, ascii_uppercase

Tokenize = Callable[[str], list[int]]

_NOUL_WORDS = {"true": ("yes", "Yes", "YES"), "false": ("no", "No", "NO")}
_LETTER_PAIRS = [first + second for first in ascii_uppercase for second in ascii_uppercase]
# Tried in this order when an option's own code is not one token, or is taken.
_SPARE_CODES = (
    *ascii_uppercase,
    *(f"{number:02}" for number in range(100)),
    *ascii_lowercase,
    *(f"#{number}" for number in range(200)),
    *_LETTER_PAIRS,
)


@dataclass(frozen=True)
class Label:
    text: str
    tokens: list[int]  # none if the vocabulary has no single token for it


def d1_labels(
    question_type: str, keys: Sequence[str], decision_type: str, tokenize: Tokenize
) -> list[Label]:
    if question_type == "choice":
        return _choice_labels(_codes(keys, decision_type), tokenize)
    words = _NOUL_WORDS if question_type == "noul" else {}
    return [Label(key, _single_tokens(words.get(key, (key,)), tokenize)) for key in keys]


def _codes(keys: Sequence[str], decision_type: str) -> list[str]:
    if all(len(key) == 1 and key in ascii_letters for key in keys):
        return list(keys)
    letters = [*ascii_uppercase, *(_LETTER_PAIRS if decision_type == "lfm3-d1" else ())]
    if len(keys) <= len(letters):
        return letters[: len(keys)]
    return [f"{number:02}" for number in range(len(keys))]


def _choice_labels(codes: list[str], tokenize: Tokenize) -> list[Label]:
    labels = []
    taken: set[int] = set()
    spares = iter(_SPARE_CODES)  # one that was passed over never becomes usable
    for code in codes:
        for text in chain([code], spares):
            if (own := _single_tokens([text], tokenize)) and own[0] not in taken:
                taken.update(own)
                labels.append(Label(text, _single_tokens([text, f" {text}"], tokenize)))
                break
        else:
            labels.append(Label(code, []))
    return labels


def _single_tokens(forms: Sequence[str], tokenize: Tokenize) -> list[int]:
    return [tokens[0] for tokens in map(tokenize, forms) if len(tokens) == 1]
