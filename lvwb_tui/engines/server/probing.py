"""Learns what a server does with one model by asking it. Its name and version are not trusted."""

import math
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace

from lvwb_tui.engines.base import CapabilityChecks
from lvwb_tui.engines.chat_template import PROBE_TOOL
from lvwb_tui.engines.rules import LEAD_IN_TOKENS, why_no_long_prompts
from lvwb_tui.engines.server import pictures
from lvwb_tui.engines.server.chat import Chat, Completion, Turn
from lvwb_tui.engines.server.errors import HungUpError, ServerError, malformed
from lvwb_tui.engines.server.thoughts import CLOSING_TOKENS, fewest_thought_tokens
from lvwb_tui.engines.thinking import NO_THINKING
from lvwb_tui.exchange import TOP_TOKENS, Capability, Media, Message, Sampler, TopTokens

# Many first tokens are likely here, so a sharpened distribution stands out.
PROBE = Turn((Message("user", "Pick any letter from A to E. Reply with the letter only."),), 1)
NOT_TRIED = "the server was not tried for that"
_SHORTER_TOPS = (10, 5)  # the caps of mlx-lm, and of several hosted services
_HANG_UPS = 3  # in a row, from a server that is up, count as a refusal
_SMALL_BUDGET, _LARGE_BUDGET = 4, 96  # tokens of thought
_COLOUR_TOKENS = 48  # enough to name a colour in a sentence
_MARKER_TOKENS = 4  # around a thought
_SCHEMA = {  # which no model would follow unasked
    "type": "object",
    "properties": {"zq": {"type": "integer", "enum": [7]}},
    "required": ["zq"],
    "additionalProperties": False,
}
_SAME_GAP = 0.2  # relative; batching moves the figures a little


@dataclass(frozen=True)
class LogprobsMethod:
    """The settings that give first-token probabilities that no temperature has sharpened."""

    top: int
    temperature: float

    def turn(self, messages: tuple[Message, ...], seed: int = 0) -> Turn:
        sampler = Sampler(temperature=self.temperature, seed=seed)
        tokens = 1 + LEAD_IN_TOKENS * any(message.media for message in messages)
        return Turn(messages, tokens, sampler=sampler, top_logprobs=self.top)


async def ping(chat: Chat) -> None:
    """Raise `ServerError` unless the server answers the smallest request."""

    async def attempt() -> None:
        completion = await chat.complete(replace(PROBE, stream=True))
        if not (completion.finish or completion.contents or completion.thoughts):
            raise malformed("is not a chat completion")

    await chat.client.retrying(attempt)


async def find_refused_fields(chat: Chat) -> None:
    """Set `chat.refused` to the optional fields that this server will not take."""
    if not await _refusal(chat):
        return
    chat.refused = set(chat.OPTIONAL)
    while refusal := await _refusal(chat):
        if not chat.adapt_to(refusal):
            raise refusal
    for name in chat.OPTIONAL:
        chat.refused.remove(name)
        if await _refusal(chat):
            chat.refused.add(name)


async def find_logprobs(chat: Chat) -> LogprobsMethod | None:
    """Find how to get raw probabilities: at temperature 0, or at 1 if 0 sharpens them."""
    for top in (TOP_TOKENS, *_SHORTER_TOPS):
        cold, warm = LogprobsMethod(top, 0.0), LogprobsMethod(top, 1.0)
        if (at_zero := await _top_tokens(chat, cold)) is None:
            continue
        if (at_one := await _top_tokens(chat, warm)) == ():
            at_one = await _top_tokens(chat, warm, seed=1)
        if at_one is None:
            continue
        if len(at_one) < 2:
            return cold if _gap(at_zero) < math.inf else None
        return cold if math.isclose(_gap(at_zero), _gap(at_one), rel_tol=_SAME_GAP) else warm
    return None


async def check_writing(chat: Chat, needs: Collection[Capability]) -> CapabilityChecks:
    """Try the needed capabilities, judging by replies, since a server may ignore a field."""
    optional: list[Capability] = ["follow schemas", "think, then follow a schema", "call tools"]
    checks = dict.fromkeys(optional, NOT_TRIED)
    constrained = replace(PROBE, max_tokens=160, json_schema=_SCHEMA)
    if "follow schemas" in needs:
        followed = _follows(await _complete_or_none(chat, constrained))
        checks["follow schemas"] = "" if followed else "the server holds no reply to a JSON schema"
    if "think, then follow a schema" in needs:
        able = await _find_budget_field(chat, replace(constrained, thinking=True))
        reason = f"{NO_THINKING}, or the server does not end its thoughts at a budget"
        checks["think, then follow a schema"] = "" if able else reason
    if "call tools" in needs:
        checks["call tools"] = "" if await _shows_tools(chat) else "the server shows it no tools"
    return {"generate": "", "read long prompts": why_no_long_prompts(chat.context), **checks}


async def why_not_seeing(chat: Chat, method: LogprobsMethod | None) -> str:
    """Return why pictures do not reach the model through the chat API, or "" if they do."""

    async def ask(media: tuple[Media, ...]) -> pictures.Look | None:
        messages = (Message("user", pictures.QUESTION, media),)
        turn = Turn(messages, _COLOUR_TOKENS, top_logprobs=method.top if method else 0)
        if not (reply := await _complete_or_none(chat, turn)):
            return None
        return pictures.Look(
            reply.reasoning + reply.content, dict(reply.top), reply.prompt_tokens or 0
        )

    return await pictures.why_not_seeing(ask)


async def _find_budget_field(chat: Chat, turn: Turn) -> bool:
    """Set `chat.budget_field` to a field that the server obeys, and return whether there is one."""
    for name in chat.budget_fields:
        chat.budget_field = name
        if await _obeys_budget(chat, turn):
            return True
    return False


async def _obeys_budget(chat: Chat, turn: Turn) -> bool:
    short = await _complete_or_none(chat, replace(turn, thinking_budget=_SMALL_BUDGET))
    if not (short and short.reasoning.strip() and _follows(short)):
        return False
    excess = fewest_thought_tokens(short) - _SMALL_BUDGET
    if excess > CLOSING_TOKENS:
        return False
    if excess <= _MARKER_TOKENS:
        return True
    # Either the server added a closing sentence, or the thought ended by itself. In that case it
    # is the same under a larger budget.
    long = await _complete_or_none(chat, replace(turn, thinking_budget=_LARGE_BUDGET))
    return bool(long and long.reasoning != short.reasoning)


async def _shows_tools(chat: Chat) -> bool:
    """Return whether tools reach the model, which shows as a longer prompt."""
    plain = await _complete_or_none(chat, PROBE)
    with_tools = await _complete_or_none(chat, replace(PROBE, max_tokens=16, tools=(PROBE_TOOL,)))
    if not (plain and with_tools and plain.prompt_tokens and with_tools.prompt_tokens):
        return with_tools is not None
    return with_tools.prompt_tokens > plain.prompt_tokens + 10


async def _complete_or_none(chat: Chat, turn: Turn) -> Completion | None:
    """Return the reply, or None if the server refuses this request and still answers others."""

    async def attempt() -> Completion | None:
        with suppress(HungUpError):
            return await chat.complete(turn)
        return None

    for _ in range(_HANG_UPS):
        try:
            if completion := await chat.client.retrying(attempt):
                return completion
        except ServerError as error:
            if not error.is_refusal:
                raise
            await ping(chat)  # an outage must not pass for a missing capability
            return None
        await ping(chat)
    return None


def _follows(completion: Completion | None) -> bool:
    return bool(completion and "".join(completion.content.split()) == '{"zq":7}')


async def _refusal(chat: Chat) -> ServerError | None:
    try:
        await ping(chat)
    except ServerError as error:
        if not (error.is_refusal or isinstance(error, HungUpError)):
            raise
        return error
    return None


async def _top_tokens(chat: Chat, method: LogprobsMethod, seed: int = 0) -> TopTokens | None:
    completion = await _complete_or_none(chat, method.turn(PROBE.messages, seed))
    return completion.top if completion else None


def _gap(top: TopTokens) -> float:
    """Return the log-odds of the likeliest token to the last listed, which temperature divides."""
    return math.log(top[0][1]) - math.log(top[-1][1]) if len(top) > 1 and top[-1][1] else math.inf
