"""The requests and replies that suites and engines share.

Requests are hashed into journal keys and replies are stored, both as JSON without their default
values. A new field therefore needs a default, and an existing default must never change.
"""

from collections.abc import Callable, Iterable
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace


class Value(Struct, frozen=True, omit_defaults=True):
    pass


class Media(Value, frozen=True):
    """Names a picture or a sound by its content. `lvwb_tui.media` holds the bytes."""

    kind: Literal["image", "audio"]
    sha256: str
    format: str  # png or jpeg; wav or mp3
    width: int = 0
    height: int = 0
    at: int = 0  # how many characters of its message come before it


class Message(Value, frozen=True):
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    media: tuple[Media, ...] = ()  # in order

    def parts(self) -> list[str | Media]:
        """Return the text and the media in the order in which the model gets them."""
        found: list[str | Media] = []
        start = 0
        for media in self.media:
            found += [self.content[start : media.at], media]
            start = media.at
        return [part for part in (*found, self.content[start:]) if part != ""]


class Sampler(Value, frozen=True):
    """Sampling settings. The defaults are greedy decoding with every filter off."""

    temperature: float = 0.0
    top_k: int = 0
    top_p: float = 1.0
    min_p: float = 0.0
    presence_penalty: float = 0.0
    seed: int = 0
    penalty_window: int = 0  # the last tokens, prompt included, that count; 0: the whole reply


class Generate(Value, frozen=True, tag="generate"):
    messages: tuple[Message, ...]  # with none, `prefill` is the whole prompt, untemplated
    max_tokens: int  # thinking counts against it
    thinking: bool = False
    # The thought is closed by force after this many tokens; the rest of them are for the answer.
    thinking_budget: int | None = None
    prefill: str = ""  # the reply continues this text
    sampler: Sampler = Sampler()
    tools: tuple[dict[str, Any], ...] = ()
    json_schema: dict[str, Any] | None = None
    logprobs: int = 0  # how many alternatives to report at each generated token
    answer_cue: str = ""  # written after a thought that is closed by force
    branches: tuple[int, ...] = ()  # smaller thinking budgets to answer at too, smallest first
    stop_loops: bool = False  # end a greedy reply that has fallen into an exact cycle
    answer_probabilities: bool = False  # report `answer_tokens`
    # The next request will repeat these messages, up to this many characters of the last one.
    lasting: int = 0
    stop: tuple[str, ...] = ()  # the answer ends before the first of these


class Question(Value, frozen=True):
    """One question of a case: structured for decision models, and as a prompt for text models.

    In a native request there are no messages, and the labels are the options' own keys. With a
    menu there are no labels: only the engine knows enough single tokens for hundreds of options.
    """

    id: str
    type: str  # choice, score or noul
    instructions: Any
    criteria: Any
    messages: tuple[Message, ...]
    labels: tuple[str, ...]  # what a text model replies for each option, in option order
    menu: tuple[str, ...] = ()  # options for the engine to label and list after the last message
    closing: str = ""  # follows the menu


class Decide(Value, frozen=True, tag="decide"):
    state: Any
    questions: tuple[Question, ...]
    native: bool = False  # by a decision model's own readout, and never by a chat prompt
    media: tuple[Media, ...] = ()  # of a native request, which has no messages to hold them


class ScoreText(Value, frozen=True, tag="score text"):
    """Asks how likely each continuation is after its context."""

    pairs: tuple[tuple[str, str], ...]  # a context and its continuation
    messages: tuple[Message, ...] = ()  # put through the chat template, before each context
    rolling: bool = False  # score each pair as one whole text, in windows if it is long
    window: int = 0  # the most tokens that the model reads at once; 0: as it was trained
    shared: int = 0  # how many of the context's first characters the next requests repeat
    # The next requests repeat the messages, up to this many characters of the last one. Each
    # continuation is then tokenized after its context alone, so that hundreds of them cost little.
    lasting: int = 0


class ScoreTokens(Value, frozen=True, tag="score tokens"):
    """Asks for the model's prediction of each token from `start` on."""

    tokens: tuple[int, ...]
    start: int
    shared: int = 0  # how many of the first tokens the next requests repeat
    keep: int = 0  # return the distribution over this many likeliest tokens at each place
    reference: bytes = b""  # another model's `kept`, to measure the KL from


Request = Generate | Decide | ScoreText | ScoreTokens
Capability = Literal[
    "decide",
    "decide natively",
    "generate",
    "close thoughts",
    "follow schemas",
    "think, then follow a schema",  # in a thinking mode of its own, within a budget
    "call tools",
    "read long prompts",  # of more than LONG_CONTEXT tokens
    "score text",
    "see",  # pictures, in any request that it takes without them
    "hear",
]
Finish = Literal["stop", "length", "context", "loop"]  # length: the budget ended first
TopTokens = tuple[tuple[str, float], ...]  # text and probability, likeliest first

TOP_TOKENS = 20
LONG_CONTEXT = 32_768
_SENSES: dict[str, Capability] = {"image": "see", "audio": "hear"}


class Generated(Value, frozen=True, tag="generated"):
    prompt: str  # exactly as the model saw it, template included
    text: str  # what follows the thought, without markers
    prompt_tokens: int
    output_tokens: int
    ms: float  # from the start of work on this request to its last token
    finish: Finish = "stop"
    reasoning: str = ""
    thought: Literal["none", "closed", "open"] = "none"
    logprobs: tuple[TopTokens, ...] = ()
    forced: bool = False  # the thinking budget ended the thought
    branches: tuple["Generated", ...] = ()
    answer_tokens: TopTokens = ()  # in order, each with its probability before any sampler


class LabelDistribution(Value, frozen=True):
    """The first-token distribution for one question, untouched by any sampler.

    From a native decision model it has no `top`, and `labels` holds the options' probabilities, or
    nothing if the question was not answered.
    """

    prompt: str
    top: TopTokens  # the TOP_TOKENS likeliest
    labels: tuple[float, ...]  # each label's share of the whole vocabulary, not normalised
    confidence: float | None = None  # of a native choice, by the model's own formula
    choice: str = ""  # the label that a server named, which decides a tie
    improper: bool = False  # of another type than its question, or without probabilities


class Decided(Value, frozen=True, tag="decided"):
    readings: tuple[LabelDistribution, ...]  # in the order of the questions
    prompt_tokens: int  # evaluated, so a shared prefix counts once
    ms: float


class Likelihood(Value, frozen=True):
    logprob: float  # natural, summed over the continuation's tokens
    tokens: int
    greedy: bool  # each of them was the likeliest


class ScoredText(Value, frozen=True, tag="scored text"):
    likelihoods: tuple[Likelihood, ...]  # in the order of the pairs
    prompt_tokens: int  # evaluated, without the start that requests share
    ms: float
    prompt: str = ""  # the messages as the model saw them


class ScoredTokens(Value, frozen=True, tag="scored tokens"):
    """Holds an entry for each scored token."""

    logprobs: tuple[float, ...]
    likeliest: tuple[int, ...]  # the token that the model would have written there
    ms: float
    kept: bytes = b""  # see `lvwb_scorer.divergence`
    kl: tuple[float, ...] = ()


class Failed(Value, frozen=True, tag="failed"):
    """The reply to a request that could not be answered. It is never reused; the run goes on."""

    message: str
    transient: bool = False  # asking again later may work, so the run stays resumable


Reply = Generated | Decided | ScoredText | ScoredTokens | Failed


def spelled_label(token_text: str) -> str:
    """Return a token's text without spaces and punctuation around it, by the LvW-bench rule."""
    return token_text.strip().strip("()*.:")


def media_of(request: Request) -> list[Media]:
    """Return each picture and sound that a request holds, once."""
    if isinstance(request, ScoreTokens):
        return []
    if isinstance(request, Decide):
        messages = [message for question in request.questions for message in question.messages]
        found = [*request.media, *(media for message in messages for media in message.media)]
    else:
        found = [media for message in request.messages for media in message.media]
    return list({media.sha256: media for media in found}.values())


def with_media(request: Request, change: Callable[[Media], Media]) -> Request:
    """Return the request with each picture and sound passed through `change`."""

    def changed(messages: Iterable[Message]) -> tuple[Message, ...]:
        return tuple(replace(one, media=tuple(map(change, one.media))) for one in messages)

    if isinstance(request, ScoreTokens):
        return request
    if isinstance(request, Decide):
        questions = tuple(replace(q, messages=changed(q.messages)) for q in request.questions)
        return replace(request, questions=questions, media=tuple(map(change, request.media)))
    return replace(request, messages=changed(request.messages))


def needed_for(media: Iterable[Media]) -> tuple[Capability, ...]:
    """Return what an engine must be able to do to be given this media."""
    return tuple(dict.fromkeys(_SENSES[one.kind] for one in media))
