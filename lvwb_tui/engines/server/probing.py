"""Learns what a server does with one model by asking it. Its name and version are not trusted."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace

from lvwb_tui.engines.base import CapabilityChecks
from lvwb_tui.engines.chat_template import PROBE_TOOL
from lvwb_tui.engines.rules import why_no_long_prompts
from lvwb_tui.engines.server.chat import Chat, Completion, Turn
from lvwb_tui.engines.server.errors import ServerError, malformed
from lvwb_tui.engines.server.openai import OpenAiChat
from lvwb_tui.engines.thinking import NO_THINKING
from lvwb_tui.exchange import TOP_TOKENS, Capability, Message, Sampler, TopTokens

# Many first tokens are likely here, so a sharpened distribution stands out.
PROBE = Turn((Message("user", "Pick any letter from A to E. Reply with the letter only."),), 1)
_SHORTER_TOP = 5  # the cap on several hosted services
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
        return Turn(messages, 1, sampler=sampler, top_logprobs=self.top)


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
    for top in (TOP_TOKENS, _SHORTER_TOP):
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
    checks = dict.fromkeys(optional, "the server was not tried for that")
    constrained = replace(PROBE, max_tokens=160, json_schema=_SCHEMA)
    thinking = replace(constrained, thinking=True, thinking_budget=4)
    if "follow schemas" in needs:
        followed = _follows(await _complete_or_none(chat, constrained))
        checks["follow schemas"] = "" if followed else "the server holds no reply to a JSON schema"
    if "think, then follow a schema" in needs:
        reply = await _complete_or_none(chat, thinking) if isinstance(chat, OpenAiChat) else None
        able = reply and reply.reasoning.strip() and _follows(reply)
        reason = f"{NO_THINKING}, or the server does not end its thoughts at a budget"
        checks["think, then follow a schema"] = "" if able else reason
    if "call tools" in needs:
        checks["call tools"] = "" if await _shows_tools(chat) else "the server shows it no tools"
    return {"generate": "", "read long prompts": why_no_long_prompts(chat.context), **checks}


async def _shows_tools(chat: Chat) -> bool:
    """Return whether tools reach the model, which shows as a longer prompt."""
    plain = await _complete_or_none(chat, PROBE)
    with_tools = await _complete_or_none(chat, replace(PROBE, max_tokens=16, tools=(PROBE_TOOL,)))
    if not (plain and with_tools and plain.prompt_tokens and with_tools.prompt_tokens):
        return with_tools is not None
    return with_tools.prompt_tokens > plain.prompt_tokens + 10


async def _complete_or_none(chat: Chat, turn: Turn) -> Completion | None:
    try:
        return await chat.client.retrying(lambda: chat.complete(turn))
    except ServerError as error:
        if not error.is_refusal:
            raise
        await ping(chat)  # an outage must not pass for a missing capability
        return None


def _follows(completion: Completion | None) -> bool:
    return bool(completion and "".join(completion.content.split()) == '{"zq":7}')


async def _refusal(chat: Chat) -> ServerError | None:
    try:
        await ping(chat)
    except ServerError as error:
        if not error.is_refusal:
            raise
        return error
    return None


async def _top_tokens(chat: Chat, method: LogprobsMethod, seed: int = 0) -> TopTokens | None:
    completion = await _complete_or_none(chat, method.turn(PROBE.messages, seed))
    return completion.top if completion else None


def _gap(top: TopTokens) -> float:
    """Return the log-odds of the likeliest token to the last listed, which temperature divides."""
    return math.log(top[0][1]) - math.log(top[-1][1]) if len(top) > 1 and top[-1][1] else math.inf
