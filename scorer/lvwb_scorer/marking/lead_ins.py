"""Judges whether the words before an option offer it as the answer, or only bring it up."""

import re

from lvwb_scorer.marking.option_names import flatten

_MAX_LEAD_IN = 400
_POINTS = re.compile(
    r"(?:\b(?:is|are|was|were|be|it's|means|points? to|matches|(?:refer|correspond|lead)s? to"
    r"|(?:known|described|defined|classified|referred to) as|called|due to|caused by"
    r"|suggests?|indicates?|leaves(?: us with)?|left with"
    r"|(?:my|our) (?:choice|pick|selection|response))"
    r"(?: (?:most |very )?(?:likely|probably|clearly|therefore|actually|primarily|mainly))?"
    r"(?: the following| this| that| an?| the)?|\b(?:so|therefore|thus|hence),?)[ :.…–—-]*$"
)
_OPEN_ENDED = re.compile(r"\b(?:on|in|with|by|to|of|from|for|as|at|into|because) ?:$")
_WALK = re.compile(
    r"\b(?:let(?:'s| us| me)|we (?:need|must|will|should|can|have)|we'll|i'll|i will"
    r"|here (?:is|are)|here's|to (?:determine|find|answer|solve|decide)|options|choices|answers"
    r"|candidates|statements|possibilities|alternatives|each|steps|step[- ](?:\d|by)"
    r"|(?:start|begin)\w* (?:with|from|by)|break ?down|list"
    r"|analy[sz]\w+|consider\w*|evaluat\w+|examin\w+|check\w*|review\w*|look\w* at|try"
    r"|(?:choose|select|pick) from)\b|(?:^|, )tak(?:e|ing)\b"
)
# These make a list of what follows, even before "is" or "are".
_ENUMERATES = re.compile(
    r"\b(?:options|choices|answers|candidates|possibilities|alternatives)(?: \w+){0,3} are\W*$"
    r"|\b(?:first|second|third|next|last|another|other|one|an?)(?: \w+)? "
    r"(?:option|choice|candidate|possibility|alternative|guess)\b"
    r"|\b(?:first|next|last|another|other)(?: one| up)?(?: to \w+(?: at)?)? is\W*$"
    r"|\b(?:option|choice) \(?[a-j]\)? (?:is|was)\W*$|\b(?:here|there|these|they) are\b"
    r"|\b(?:possible|available|given|listed)(?: \w+)? are\W*$|^(?:the|your) question (?:is|was)\W*$"
)
_DOUBT = re.compile(
    r"\b(?:if|unless|whether|suppose|assum\w+|maybe|perhaps|might|may|could|either|for example"
    r"|tempting|obvious|at first|wrong|incorrect|mistake|misconception|distractors?|rul\w+ out"
    r"|eliminat\w+|exclud\w+|discard\w*|reject\w*|unlikely|least|cannot|can't|not|\w+n't"
    r"|(?:many|some|people|students|often) (?:believe|think|thought|say|guess))\b"
)
_OTHERS = re.compile(
    r"\b(?:others|the rest|why not|(?:other|remaining|wrong|incorrect)"
    r" (?:options?|choices?|answers?|ones|two|three|statements))\b"
)
_FAULTED = re.compile(r"\b(?:why|wrong|incorrect|not|\w+n't|fail|false|less)\b")


def introduces_answer(text: str, question: str) -> bool:
    """Return whether some text ends by pointing to the answer, as "The cause is:" does."""
    sentence = _last_sentence(text)
    if sentence.endswith("?") or _ENUMERATES.search(sentence) or _doubts(sentence, question):
        return False
    if _OTHERS.search(sentence.rpartition(",")[2]):
        return False
    if _POINTS.search(sentence):
        # "Let's see which ones they are:" opens a walk, and "Of the options, it is:" does not.
        return not re.match(r"let\b|(?:we|i)(?: need|'ll| will)", sentence.rpartition(", ")[2])
    # A sentence that the option completes, such as "Ice floats because:".
    if not sentence.endswith(":") or len(sentence.split()) < 3 or _WALK.search(sentence):
        return False
    return bool(_OPEN_ENDED.search(sentence)) or _echoes(sentence, question)


def introduces_others(text: str, question: str) -> bool:
    """Return whether some text heads the options that were not chosen."""
    sentence = _last_sentence(text)
    moves_on = re.search(r"\b(?:let|now|next|check|consider|try)\b", sentence)
    return _is_new(_OTHERS, sentence, question) and (
        not moves_on or bool(_FAULTED.search(sentence))
    )


def is_neutral(text: str) -> bool:
    """Return whether some text neither announces a walk through the options nor doubts one."""
    flat = flatten(text[-_MAX_LEAD_IN:])
    return not any(pattern.search(flat) for pattern in (_WALK, _ENUMERATES, _DOUBT))


def _last_sentence(text: str) -> str:
    flat = flatten(text[-_MAX_LEAD_IN:]).strip(' *_#"')
    return re.split(r"(?<=\w\w[.!?]) ", flat)[-1]


def _doubts(sentence: str, question: str) -> bool:
    # "After ruling out the solids, the liquid one is" doubts nothing in its main clause.
    main = re.sub(r"^(?:after|by|having|since|because|as)\b[^,]*, |^.*, so ", "", sentence)
    # Nor do "The patient, who has not slept, has" and "The gas that may cause this is".
    main = re.sub(r", (?:who|which) [^,]*,|(?<=\w) (?:that|which) (?:may|might|could)\b", "", main)
    return _is_new(_DOUBT, main, question)


def _is_new(pattern: re.Pattern[str], sentence: str, question: str) -> bool:
    """Return whether the sentence has a match that it did not merely take from the question."""
    return any(not re.search(rf"\b{word}\b", question) for word in set(pattern.findall(sentence)))


def _echoes(sentence: str, question: str) -> bool:
    """Return whether a sentence is mostly the question's own words, turned into a statement."""
    stems = [word[:4] for word in re.findall(r"\w{3,}", sentence)]
    asked = {word[:4] for word in re.findall(r"\w{3,}", question)}
    return 2 * sum(stem in asked for stem in stems) > len(stems)
