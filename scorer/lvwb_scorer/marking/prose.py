"""The careful reading of a short text answer that stands among other words in a sentence."""

import re

from lvwb_scorer.items import Item
from lvwb_scorer.marking.statements import DECLINED, HEDGED, find_statements, sentences, unwrap
from lvwb_scorer.marking.text import quoted
from lvwb_scorer.marking.verdict import Verdict

_MAX_SENTENCE = 400
_BARE_WORDS = 4
_NAME = re.compile(r"[^\W\d_][\w.'-]++(?: [\w.'-]++){0,5}")
_WEEKDAY = re.compile(r"(?:mon|tues|wednes|thurs|fri|satur|sun)day")
_COMMON = frozenset(
    re.findall(
        r"\w+",
        "a an the is are was were be of in on at to for by with from as and or it its this that"
        " he she they we you i s do does did has have what which who when where how called one",
    )
)
_ASIDE = re.compile(
    r" \(| [-–—] |;|,? (?:because|since|although|though|while|whereas|but)\b"
    r"|, (?:an?|the|which|who|whose|where|not|with|located|(?:also )?known)\b"
)
_INTRODUCTION = re.compile(r"^(?:(?:in|on|for) [^,]{1,40}|so|therefore|thus|sure|well), ")
_DOUBT = re.compile(
    r"n't\b|\b(?:not|no|non|never|neither|nor|none|cannot|unable|sorry|unknown|unsure|wrong\w*"
    r"|incorrect\w*|false\w*|mistake\w*|myth|if|whether|maybe|perhaps|might|could|may|unlikely"
    r"|some|think|let|step|need|consider|example|options?|question|than|second|once|former\w*)\b"
)
_RETRACTION = re.compile(r"\b(?:however|but|actually|wait|no|not|instead|wrong|incorrect|or)\b")
# Words that make the gold a point of reference, or part of another thing's name.
_OTHER_THING = re.compile(
    r"\b(?:near|after|before|unlike|like|behind|beside|besides|except|without|(?:next|close) to"
    r"|(?:instead|outside|opposite|north|south|east|west) of|followed by|new|anti"
    r"|(?:north|south|east|west)(?:ern)?) (?:the |an? )?$"
)
_LISTED = re.compile(r"[,/&]|\band\b")
_ASSERTS = re.compile(r"\b(?:is|are|was|were|by|wrote|\w{3,}ed)\b.")
_CODE_AFTER_COLON = re.compile(r":\s{1,8}```\w{0,12}\n([^\n`]{1,80})\n```")


def revised(item: Item, text: str, cut_off: bool, plain: Verdict) -> Verdict:
    """Correct the verdict `plain`, which takes an answer to be as long as the gold."""
    gold, asked = _lower(item.answer), _words(item.prompt)
    # A gold that the question holds may be a mere echo, so the stricter reading stands.
    in_scope = _NAME.fullmatch(gold) and not _WEEKDAY.fullmatch(gold) and _words(gold) - asked
    if not in_scope or plain.outcome == "right" or plain.why in (DECLINED.rule, HEDGED.rule):
        return plain
    golds = [_lower(answer) for answer in (item.answer, *(item.meta.get("accept") or ()))]
    names = "|".join(re.escape(name) for name in golds if _words(name) - asked)
    mention = re.compile(rf"(?<![\w-])(?:{names})(?![\w-]|'s|\.\w)")
    clause = _answering_clause(item, text, cut_off, plain)
    found = mention.search(clause)
    if found and _is_the_one_answer(clause, found):
        why = f"The reply gives {quoted(found[0], 60)} among other words."
        return Verdict("right", why, found[0])
    if plain.outcome == "wrong":
        return plain
    if mention.search(_lower(text)):
        ending = "was cut off before it settled on" if cut_off else "does not give it as"
        why = f"The reply mentions {quoted(item.answer, 60)}, but {ending} its one answer."
        return Verdict(plain.outcome, why)
    if _words(clause) - asked and _words(clause) & asked and _ASSERTS.search(clause):
        why = f"The reply gives another answer, and does not mention {quoted(item.answer, 60)}."
        return Verdict("wrong", why, clause)
    return plain


def _lower(text: str) -> str:
    return unwrap(text).lower().strip(" .!")


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower())) - _COMMON


def _answering_clause(item: Item, text: str, cut_off: bool, plain: Verdict) -> str:
    """The main clause of the sentence that answers, or nothing if it is unfinished or doubted."""
    text = _CODE_AFTER_COLON.sub(r" \1.", text)
    statement = next(iter(find_statements(text, cut_off)), None)
    if statement and statement.supposed:
        return ""
    parts = sentences(unwrap(text[statement.start :] if statement else text))
    if not parts:
        return ""
    asked = _words(item.prompt)
    if not statement and len(parts) > 1:
        opening, closing = (len(_words(part) & asked) for part in (parts[0], parts[-1]))
        closes = closing > opening or (closing == opening > 0 and plain.outcome == "wrong")
        if closes and not cut_off:
            parts = parts[-1:]
        elif closes or not opening:
            return ""
    sentence = parts[0].lower().strip()
    if len(sentence) > _MAX_SENTENCE or sentence.endswith(("?", ":")):
        return ""
    clause, *aside = _ASIDE.split(_INTRODUCTION.sub("", sentence), maxsplit=1)
    finished = not cut_off or aside or len(parts) > 1 or sentence.endswith(".")
    doubts = {word for word in _DOUBT.findall(clause) if word not in asked - {"not", "no"}}
    rest = " ".join((*aside, *parts[1:2], *parts[1:][-1:])).lower()
    relevant = statement or _words(clause) & asked or len(clause.split()) <= _BARE_WORDS
    if doubts or not finished or not relevant or " or " in clause or _RETRACTION.search(rest):
        return ""
    return clause.strip(" .!")


def _is_the_one_answer(clause: str, found: re.Match[str]) -> bool:
    before, after = clause[: found.start()], clause[found.end() :]
    neighbours = " ".join((*before.split()[-3:], *after.split()[:3]))
    return not (_OTHER_THING.search(before) or _LISTED.search(neighbours))
