"""The careful reading where the gold is a whole reply: JSON, free text, or nothing but symbols."""

import re
from collections.abc import Iterator

from lvwb_scorer.items import Item
from lvwb_scorer.marking.structure import gold_json, has_text_gold, match_json
from lvwb_scorer.marking.text import quoted
from lvwb_scorer.marking.verdict import Verdict, no_answer

_CUE = re.compile(r"\banswer(?:\*\*)?(?:[:：]| is\b:?)(?:\*\*(?=\s))?", re.IGNORECASE)
_LETTER = re.compile(r"[^\W_]")
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")  # Thai, Japanese, Chinese
_WRAPPED = re.compile(r"""(`{1,3}|\*\*|["'$])(.+)\1""")
_BOXED = re.compile(r"\\boxed\{(.{1,200})\}")
_SHORT_WORDS = 12
_SHORT_WORDS_UNPROMPTED = 4  # where nothing tells the model to give the answer only
_SHOWN = 60


def equals_gold(item: Item, output: str) -> bool:
    """Tell whether a reply is the gold, as lvwb holds it or as the file wrote it."""
    words = output.split()
    has_gold = item.answer_type in ("mc", "number") or has_text_gold(item)
    return has_gold and any(words == gold.split() for gold in _golds(item))


def is_free_text(item: Item) -> bool:
    """Tell whether the gold is prose, which a good reply may word in another way."""
    gold = item.answer
    limit = _SHORT_WORDS_UNPROMPTED if item.meta.get("verbatim") else _SHORT_WORDS
    count = sum(bool(_LETTER.search(word)) for word in gold.split())
    if count + len(_UNSPACED.findall(gold)) / 2 <= limit:
        return False
    if not has_text_gold(item) or gold_json(item) is not None:
        return False
    # The question's own words in another order, as from sorting them, have one right form.
    words, given = (set(re.findall(r"\w+", text.lower())) for text in (gold, item.prompt))
    return bool(re.search(r"[.!?。]", gold)) or not words <= given


def revised(item: Item, text: str, cut_off: bool, short: Verdict) -> Verdict:
    """Correct the verdict of the rules for short answers, which read one line or sentence."""
    if not has_text_gold(item):
        return short
    if not _LETTER.search(item.answer) and gold_json(item) is None:
        return _mark_symbols(item, text, cut_off)
    if (match := match_json(item, text)) is not None:
        if not match.difference:
            return Verdict("right", "The JSON equals the gold.", shortened(match.found))
        # An array may also be given as a plain list, such as "1, 2, 3".
        is_array = isinstance(gold_json(item), list)
        if is_array and short.outcome == "right":
            return short
        if match.found:
            return Verdict("wrong", match.difference, shortened(match.found))
        return (
            short if is_array and short.outcome == "wrong" else no_answer(cut_off, match.difference)
        )
    if short.outcome == "right":
        return short
    if not cut_off and {_loose(text), _loose(_CUE.split(text)[-1])} & {*map(_loose, _golds(item))}:
        return Verdict("right", "The whole reply gives the gold.", shortened(text))
    if is_free_text(item) and not cut_off:
        return Verdict("wrong", "The reply does not have the gold's wording.", shortened(text))
    return short


def shortened(text: str) -> str:
    return quoted(text, _SHOWN)[1:-1]


def _golds(item: Item) -> Iterator[str]:
    return filter(None, (item.answer, item.meta.get("written"), *(item.meta.get("accept") or ())))


def _loose(text: str) -> str:
    return " ".join(text.casefold().split()).removesuffix(".")


def _mark_symbols(item: Item, text: str, cut_off: bool) -> Verdict:
    """Mark a reply whose gold has no letter or digit, such as closing brackets."""
    *before, stated = _CUE.split(text)
    lines = [line.strip() for line in stated.split("\n") if line.strip(" `\r\t")]
    if not lines or (cut_off and len(lines) == 1):
        return no_answer(cut_off, "The reply gives no answer of the kind asked for.")
    lines = [boxed[1] if (boxed := _BOXED.search(line)) else line for line in lines]
    given = lines[0] if before or not _LETTER.search(lines[0]) else lines[-1]
    forms = [given, given.removesuffix(".")]
    forms += [wrapped[2] for form in forms if (wrapped := _WRAPPED.fullmatch(form))]
    if {"".join(form.split()) for form in forms} & {"".join(g.split()) for g in _golds(item)}:
        return Verdict("right", f"The reply gives {quoted(given)}.", shortened(given))
    if _LETTER.search(given):
        return no_answer(cut_off, "The reply gives no answer of the kind asked for.")
    why = f"The reply gives {quoted(given)}, not {quoted(item.answer)}."
    return Verdict("wrong", why, shortened(given))
