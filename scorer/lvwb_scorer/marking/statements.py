"""Finds the places where a reply states an answer, whatever the type of the answer."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from lvwb_scorer.items import Item

# Every repeat below is bounded or possessive, so a looping reply is read in linear time.
_ADVERB = (
    r"(?:(?:therefore|thus|then|clearly|actually|indeed|probably|likely|most likely|simply) )?"
)
_CUE = re.compile(
    r"""
      (?P<box>\\(?:boxed|fbox)[ ]?\{)
    | (?P<tag><(?:final[ _])?answer[>:= ])
    | (?P<label>
          (?<![a-z/])(?:answer|ans|(?:correct|best|final)[ ](?:option|choice|letter|number|result))
          (?:[ ]\([a-z ]{1,20}\))?[*_"' ]{0,4}(?:[:：=→]|[-–—](?=[ ]))
        | ^[#*_ ]{0,8}(?:final[ ]|correct[ ])?answer[*_ ]{0,4}$
        | ^answer(?=[ ]\S{1,12}$)
        | 答案(?:应该?|就)?[是为為]?[:：]?
        | (?<![不别没能])(?<!不应)(?<!不应该)[选選][择擇]?
          (?=[:： (（]{0,2}(?-i:[A-Z])(?![A-Za-z])) )
    | (?P<prose>
          (?:\banswer|\b(?:correct|best|right|final|closest|accurate|appropriate|likely)
              [ ](?:option|choice|letter|response|statement|number|one)
            |\bfinal[ ](?:result|value|total))
          (?:[ ](?:to|for|from|among|that|here|choice|option|letter)\b[^\n.:]{0,80}?)?[*_,]{0,3}
          [ ](?:is|(?:would|should|must|will|has[ ]to|seems[ ]to|appears[ ]to)[ ]be)\b
        | \bI(?:[ ]would|[ ]will|['’]ll|['’]d)?[ ](?:choose|pick|select|go[ ]with)\b )
    | (?P<gsm>^\#\#\#\#(?=[ ]?[-−$]?[\d,.]+[ ]*$)|^(?-i:A):)
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_LEAD_IN = re.compile(rf"[\s:：,]*{_ADVERB}", re.IGNORECASE)
_DISOWNED = re.compile(
    r"\b(?:wrong|incorrect|common|tempting|previous|earlier|not the)[ *]{1,3}$|\bor[ $\\(]{1,4}$",
    re.IGNORECASE,
)
_SUPPOSED = re.compile(
    r"\b(?:if|unless|whether|suppose|assuming|otherwise|maybe|perhaps|might|example)\b[^.\n]*$",
    re.IGNORECASE,
)
_OTHER_BOX = re.compile(r"[ $\\)]{0,4}or[ $\\(]{1,4}boxed")
_REFUSAL = re.compile(
    r"\W*(?:i(?: am|['’]m)? )?(?:do(?:n['’]?t| not) know|not sure|no idea|unsure|unknown|n/a"
    r"|none(?: of|\W*$)|can(?:not|['’]t) (?:be determined|determine|tell|say|answer)"
    r"|not enough info)",
    re.IGNORECASE,
)
_NEXT_TURN = re.compile(
    r"<\|(?:im_start|im_end|endoftext|user|eot_id)\|>"
    r"|^[#*> ]{0,8}(?:(?:next|new|another) )?"
    r"(?:question|problem|exercise|q|user|human|instruction)(?: ?#?\d{1,3}[.)]|[ #\d*]{0,6}:)"
    r"|^[#*> ]{0,8}(?:问题|問題|题目|題目|问|問)[ \d*]{0,6}[:：]"
    r"|^(?P<asked>[^\n]{15,600}\?)[* ]*$",
    re.IGNORECASE | re.MULTILINE,
)
_OPTIONS_FOLLOW = re.compile(r"\s*(?:(?:Options|Choices):\s*)?\(?A[.)] ")
_MAX_VALUE = 1000
_MAX_TURNS = 8
_MAX_QUESTIONS = 256  # each is compared with all the text before it

_REWRITES = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (r"<<[^<>\n]{0,80}=[^<>\n]{0,40}>>", ""),  # GSM8K's calculator notes
        (r"<(\w{1,12})>([^<\n]{1,200})</\1>", r"\2"),
        (r"</?(?:final[ _])?answer>|</\w{1,12}>", " "),
        (r"(?<=\d)(?=\\[dt]?frac)", " "),
        (r"\\[dt]?frac\{([^{}]{1,40})\}\{([^{}]{1,40})\}", r"\1/\2"),
        (r"\\(?:times|cdot)(?![a-z])", "×"),
        (r"\\approx(?![a-z])", "≈"),
        (r"\\(?:boxed|fbox|text(?:bf|it|rm)?|math(?:rm|bf|it)|left|right)(?![a-z])", ""),
        (r"\\[()\[\],;!]|\\(?=[$% ])|(?<!\d)\*\*|\*\*(?!\d)|__|[${}`]", ""),
        (r"[−﹣－]|(?<![\w ])–(?=\d)|(?<=\D )–(?=\d)", "-"),
        (r"[‘’]", "'"),
        (r"[“”]", '"'),
        (r"[^\S\n]+", " "),
    )
]


@dataclass(frozen=True)
class Statement:
    """The text that follows a cue, such as "Answer:" or "the answer is"."""

    value: str
    start: int
    end: int
    cue: str
    # "If it were solid, the answer would be A" counts only when nothing firmer is said.
    supposed: bool

    @property
    def rule(self) -> str:
        places = {"box": "The box", "tag": "The answer tag", "prose": "The stated answer"}
        return places.get(self.cue, "The answer line")


@dataclass(frozen=True)
class Reading:
    """What a reply answers. With no `value`, `rule` is a sentence on why it answers nothing."""

    value: str
    rule: str
    # Whether the reply put this forward as its answer, and did not merely mention it.
    stated: bool = True
    # Whether a number came with a percent sign.
    percent: bool = False


DECLINED = Reading("", "The reply declines to answer.")
HEDGED = Reading("", "The reply offers more than one answer.")


def unwrap(text: str) -> str:
    """Removes the Markdown, LaTeX and tags that decorate an answer."""
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text.strip()


def declines(value: str) -> bool:
    return bool(_REFUSAL.match(value))


def sentences(text: str) -> list[str]:
    return [
        part
        for part in re.split(r"(?<=[.!?])(?<!\b[A-Z]\.) +|(?<=[。！？])|\n", text)
        if part.strip()
    ]


def find_statements(text: str, cut_off: bool) -> list[Statement]:
    """The statements in order of authority: the last firm one first, and suppositions last."""
    cues = [cue for cue in _CUE.finditer(text) if not _DISOWNED.search(_before(text, cue, 16))]
    limits = [cue.start() for cue in cues[1:]] + [len(text)]
    found = []
    for cue, limit in zip(cues, limits, strict=False):
        start, end = _value_span(text, cue, min(limit, cue.end() + _MAX_VALUE))
        if value := text[start:end].strip():
            supposed = cue.lastgroup == "prose" and bool(
                _SUPPOSED.search(_before(text, cue, 120)) or value.endswith("?")
            )
            found.append(Statement(value, start, end, cue.lastgroup or "", supposed))
    if cut_off and found and found[-1].end == len(text):
        # A loop's last "Answer: 4" is the stump of the "Answer: 48" before it.
        stump = found[-1].value
        if any(earlier.value.startswith(stump) for earlier in found[:-1]):
            found.pop()
    return sorted(found, key=lambda statement: (statement.supposed, -statement.start))


def _before(text: str, cue: re.Match[str], length: int) -> str:
    return text[max(0, cue.start() - length) : cue.start()]


def _value_span(text: str, cue: re.Match[str], limit: int) -> tuple[int, int]:
    """The rest of the cue's line, or else the next line that holds more than decoration."""
    if cue["box"] and (close := _closing_brace(text, cue.end(), limit)):
        return cue.start(), close
    lead_in = _LEAD_IN.match(text, cue.end(), limit)
    start = lead_in.end() if lead_in else cue.end()
    for line in islice(re.compile(r"[^\n]+").finditer(text, start, limit), 4):
        if re.search(r"[^\W_]", line[0]):
            closing = line[0].lower().find("</answer") if cue["tag"] else -1
            return line.start(), line.start() + closing if closing >= 0 else line.end()
    return start, start


def _closing_brace(text: str, start: int, limit: int) -> int:
    depth = 1
    for brace in re.compile(r"[{}]").finditer(text, start, limit):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return 0 if _OTHER_BOX.match(text, brace.end()) else brace.end()
    return 0


Reader = Callable[[Item, str, bool], Reading | None]


def read_own_answer(item: Item, text: str, cut_off: bool, read: Reader) -> Reading | None:
    """Reads a reply up to the point where, having answered, it invents another question."""
    text = text.replace("\r\n", "\n")
    for position, new_numbers in islice(_next_turns(item, text), _MAX_TURNS):
        reading = read(item, text[:position].strip(), False)
        if reading and (reading.stated or new_numbers):
            return reading
    return read(item, text, cut_off)


def _next_turns(item: Item, text: str) -> Iterator[tuple[int, bool]]:
    for turn in islice(_NEXT_TURN.finditer(text), _MAX_QUESTIONS):
        start = turn.start("asked") if turn["asked"] else turn.end()
        question = text[start : start + 600].lstrip()
        known = f"{item.prompt} {' '.join(item.choices)} {text[: turn.start()]}"
        new_numbers = any(n not in known for n in re.findall(r"\d+", question.partition("\n")[0]))
        # A model that questions itself, as in "Is that right?", has not moved on.
        if not turn["asked"] or new_numbers or _OPTIONS_FOLLOW.match(text, turn.end()):
            yield turn.start(), new_numbers
