"""The OpenAI chat API, as llama-server, vLLM, LM Studio and hosted services speak it."""

import re
from typing import Any

from lvwb_tui.engines.server.bodies import count, member
from lvwb_tui.engines.server.chat import Chat, Completion, Turn, calls_as_text
from lvwb_tui.engines.server.client import Client
from lvwb_tui.engines.server.errors import ServerError, malformed
from lvwb_tui.engines.server.listing import LLAMA_CPP, VLLM
from lvwb_tui.engines.server.logprobs import picked_tokens, top_lists
from lvwb_tui.engines.server.pictures import as_base64, as_data_url
from lvwb_tui.exchange import Media, Message

_VLLM_BUDGET = "thinking_token_budget"
_LLAMA_CPP_BUDGETS = ("reasoning_budget_tokens", "thinking_budget_tokens")  # newer, older builds
_RANDOM_MARKER = re.compile(r"<__media_\w+__>")  # llama-server draws a new one each time it starts


class OpenAiChat(Chat):
    OPTIONAL = (
        "stream",
        "stream_options",
        "chat_template_kwargs",
        "reasoning_effort",
        "seed",
        "top_p",
        "top_k",
        "min_p",
        "presence_penalty",
        "repeat_penalty",
        "repetition_penalty",
    )

    def __init__(self, client: Client, model: str, kind: str) -> None:
        super().__init__(client, model, f"{client.address.api}/chat/completions")
        self._kind = kind
        self._limit_field = "max_tokens"
        self._shows_prompts = kind == LLAMA_CPP
        self.budget_fields = (
            (_VLLM_BUDGET,) if kind == VLLM else (*_LLAMA_CPP_BUDGETS, _VLLM_BUDGET)
        )

    def body(self, turn: Turn) -> dict[str, Any]:
        """Build the request. It names every filter, since servers' defaults are seldom off."""
        sampler = turn.sampler
        body: dict[str, Any] = {
            "model": self.model,
            "messages": [_message(message) for message in turn.messages],
            self._limit_field: turn.max_tokens,
            "temperature": sampler.temperature,
            "seed": sampler.seed,
            "top_p": sampler.top_p,
            "top_k": sampler.top_k or (-1 if self._kind == VLLM else 0),
            "min_p": sampler.min_p,
            "presence_penalty": sampler.presence_penalty,
            "repetition_penalty" if self._kind == VLLM else "repeat_penalty": 1.0,
            "chat_template_kwargs": {"enable_thinking": turn.thinking, "thinking": turn.thinking},
        }
        if not turn.thinking:
            body["reasoning_effort"] = "none"
        if turn.top_logprobs:
            body |= {"logprobs": True, "top_logprobs": turn.top_logprobs}
        if turn.tools:
            body["tools"] = list(turn.tools)
        if turn.json_schema is not None:
            schema = {"name": "reply", "strict": True, "schema": turn.json_schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        if turn.thinking_budget is not None:
            body[self.budget_field] = turn.thinking_budget
        if sampler.penalty_window and self._kind == LLAMA_CPP:
            body["repeat_last_n"] = sampler.penalty_window
        if turn.stream and "stream" not in self.refused:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        return {name: value for name, value in body.items() if name not in self.refused}

    def adapt_to(self, refusal: ServerError) -> bool:
        newer = "max_completion_tokens"
        if self._limit_field == newer or newer not in str(refusal):
            return False
        self._limit_field = newer
        return True

    def read(self, event: dict[str, Any], completion: Completion) -> None:
        usage = event.get("usage")
        completion.prompt_tokens = count(usage, "prompt_tokens") or completion.prompt_tokens
        completion.output_tokens = count(usage, "completion_tokens") or completion.output_tokens
        completion.truncated |= event.get("truncated") is True
        choice = (member(event, "choices", list) or [None])[0]
        message = member(choice, "message", dict) or member(choice, "delta", dict)
        reasoning = member(message, "reasoning_content", str) or member(message, "reasoning", str)
        completion.add(_text(member(message, "content", object)), reasoning)
        completion.add(calls_as_text(message) or None, None)
        completion.finish = member(choice, "finish_reason", str) or completion.finish
        logprobs = member(choice, "logprobs", object)
        completion.tops += top_lists(logprobs)
        completion.picked += picked_tokens(logprobs)

    async def prompt(self, turn: Turn) -> str:
        if not self._shows_prompts:
            return ""
        url = f"{self.client.address.root}/apply-template"
        try:
            reply = await self.client.post(url, self.body(turn), self.client.policy.listing_timeout)
            return _RANDOM_MARKER.sub("<__media__>", member(reply, "prompt", str) or "")
        except ServerError as error:  # the request itself is what counts
            self._shows_prompts = error.status != 404
            return ""


def _message(message: Message) -> dict[str, Any]:
    content = [_part(part) for part in message.parts()] if message.media else message.content
    return {"role": message.role, "content": content}


def _part(part: str | Media) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    if part.kind == "image":
        return {"type": "image_url", "image_url": {"url": as_data_url(part)}}
    return {"type": "input_audio", "input_audio": {"data": as_base64(part), "format": part.format}}


def _text(content: Any) -> str | None:
    if isinstance(content, list):  # typed parts
        return "".join(member(part, "text", str) or "" for part in content)
    if isinstance(content, str | None):
        return content
    raise malformed("has the wrong kind of value in content")
