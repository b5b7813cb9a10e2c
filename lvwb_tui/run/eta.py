"""Estimates the time left from the time that the work so far has taken."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from lvwb_tui.exchange import Generate, Request, ScoreText, ScoreTokens, media_of
from lvwb_tui.prefixes import common_prefix
from lvwb_tui.store.journal import Journal

# Work is counted in generated tokens. On a CPU one costs about as much as 12 prompt characters.
CHARACTERS_PER_TOKEN_OF_WORK = 12
_CHARACTERS_A_TOKEN = 4
SETTLING_SECONDS = 2.0
# A rough figure. It only weighs pictures against text, as times come from runs with pictures.
WORK_OF_A_PICTURE = 200


def prompt_work(request: Request) -> float:
    if isinstance(request, Generate):
        characters = sum(len(message.content) for message in request.messages)
    elif isinstance(request, ScoreTokens):
        characters = _CHARACTERS_A_TOKEN * (len(request.tokens) - request.shared)
    elif isinstance(request, ScoreText):
        contexts = {context for context, _ in request.pairs}
        characters = sum(len(context) - request.shared for context in contexts)
        characters += sum(len(ending) for _, ending in request.pairs)
        characters += sum(len(message.content) for message in request.messages) - request.lasting
    elif request.native:
        characters = len(str(request))
    else:
        prompts = ["".join(m.content for m in ask.messages) for ask in request.questions]
        shared = len(common_prefix(prompts or [""]))
        characters = sum(map(len, prompts)) - shared * (len(prompts) - 1)
    return characters / CHARACTERS_PER_TOKEN_OF_WORK


def budget(request: Request) -> int:
    return request.max_tokens if isinstance(request, Generate) else 0


def planned_work(request: Request) -> float:
    """Estimate a request's work in tokens, assuming that half of its budget gets used."""
    return prompt_work(request) + budget(request) / 2


class MediaWork:
    """Counts the work of each picture or sound once, since questions about it share that work."""

    def __init__(self) -> None:
        self._seen: set[str] = set()

    def add(self, request: Request) -> int:
        """Return the work of the media that no earlier request had."""
        new = {media.sha256 for media in media_of(request)} - self._seen
        self._seen |= new
        return WORK_OF_A_PICTURE * len(new)


def estimate_seconds(
    journal: Journal,
    track: str,
    work: float,
    *,
    engine: str,
    size_bytes: int,
    image_tokens: int | None = None,
) -> float | None:
    """Estimate a track's time from this engine's last run, or else the nearest model in size.

    `image_tokens` is None for a track without media. Only runs that match in that count, since
    the time for text says little about the time for a picture.
    """
    if not work:
        return 0.0
    earlier = sorted(
        journal.runs()[:50],
        key=lambda run: (run.engine != engine, abs(run.size_bytes - size_bytes)),
    )
    for run in earlier:
        plan = run.read_plan() if track in journal.media_identities(run.id) else None
        if (plan.image_tokens if plan else None) != image_tokens:
            continue
        spent = journal.spent(run.id, track)
        if spent.work and run.size_bytes and size_bytes:
            scale = 1 if run.engine == engine else size_bytes / run.size_bytes
            return spent.seconds / spent.work * work * scale
    return None


@dataclass
class _ReplyLengths:
    waiting: int = 0
    finished: int = 0
    tokens: int = 0

    def expected(self, limit: int) -> float:
        # Tokens of unfinished replies count too, or the short ones would set the mean.
        return min(limit, (self.tokens + limit / 2) / (self.finished + 1))


class Eta:
    def __init__(self, requests: Iterable[Request]) -> None:
        self.seconds = 0.0
        self.tokens = 0
        self._prompt_done = self._prompt_left = 0.0
        self._lengths: dict[int, _ReplyLengths] = defaultdict(_ReplyLengths)  # by token budget
        self._live: dict[int, tuple[int, int]] = {}  # ticket to budget and tokens so far
        self._media_expected, self._media_read = MediaWork(), MediaWork()
        for request in requests:
            self.expect(request)

    def expect(self, request: Request) -> None:
        self._prompt_left += prompt_work(request) + self._media_expected.add(request)
        self._lengths[budget(request)].waiting += 1

    def grew(self, ticket: int, request: Request, tokens: int) -> None:
        limit = budget(request)
        if ticket not in self._live:
            self._lengths[limit].waiting -= 1
            self._count_half_prompt(request)
        before = self._live.get(ticket, (0, 0))[1]
        if tokens and not before:
            self._count_rest_of_prompt(request)
        new = tokens - before
        self._lengths[limit].tokens += new
        self.tokens += new
        self._live[ticket] = limit, tokens

    def finished(self, ticket: int, request: Request, tokens: int) -> None:
        self.grew(ticket, request, tokens)
        if not tokens:
            self._count_rest_of_prompt(request)
        self._lengths[self._live.pop(ticket)[0]].finished += 1

    def _count_half_prompt(self, request: Request) -> None:
        """Count half of a prompt as read: once when it begins, and once at its first token."""
        self._prompt_left -= prompt_work(request) / 2
        self._prompt_done += prompt_work(request) / 2

    def _count_rest_of_prompt(self, request: Request) -> None:
        self._count_half_prompt(request)
        media = self._media_read.add(request)
        self._prompt_left -= media
        self._prompt_done += media

    def tokens_per_second(self) -> float | None:
        return self.tokens / self.seconds if self.tokens and self.seconds else None

    def seconds_left(self) -> float | None:
        done = self._prompt_done + self.tokens
        begun = self.tokens or any(group.finished for group in self._lengths.values())
        if self.seconds < SETTLING_SECONDS or not (done and begun):
            return None
        left = self._prompt_left
        left += sum(group.waiting * group.expected(limit) for limit, group in self._lengths.items())
        for limit, tokens in self._live.values():
            left += min(limit - tokens, self._lengths[limit].expected(limit))
        return max(left, 0) * self.seconds / done
