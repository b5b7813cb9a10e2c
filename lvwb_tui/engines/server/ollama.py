"""Ollama's native chat API, which alone can set the context and forbid cutting a prompt."""

from collections.abc import Sequence
from typing import Any

from lvwb_tui.engines.base import Setting
from lvwb_tui.engines.server.bodies import count, member
from lvwb_tui.engines.server.chat import Chat, Completion, Turn, calls_as_text
from lvwb_tui.engines.server.client import Client
from lvwb_tui.engines.server.errors import ServerError
from lvwb_tui.engines.server.listing import trained_context
from lvwb_tui.engines.server.logprobs import picked_tokens, top_lists
from lvwb_tui.engines.server.pictures import as_base64
from lvwb_tui.exchange import Message
from lvwb_tui.fingerprint import fingerprint

CONTEXT_STEP = 4096  # each change of the context reloads the model
_TEMPLATE_TOKENS = 256
_BYTES_PER_TOKEN = 2  # on the safe side for prose and JSON
_PICTURE_TOKENS = 3072  # on the safe side for models that tile
_PIXELS_PER_TOKEN = 28 * 28  # for models that keep a picture's size


class OllamaChat(Chat):
    ALWAYS_GIVES_REASON = True

    def __init__(self, client: Client, model: str, shown: dict[str, Any]) -> None:
        """Read the model's capabilities from `shown`, the reply to /api/show."""
        super().__init__(client, model, f"{client.address.root}/api/chat")
        capabilities = member(shown, "capabilities", list)
        if capabilities and "completion" not in capabilities:
            raise ServerError("says that this model does not write text")
        self.native_thinking = "thinking" in (capabilities or ())
        if capabilities:
            self.inputs = ("text", "image") if "vision" in capabilities else ("text",)
        self.context = trained_context(shown)
        self._context = 0
        self._unfinished: set[str] = set()  # requests, each with the text at which it broke off
        self.make_room((), 1)

    def make_room(self, messages: Sequence[Message], max_tokens: int) -> None:
        size = sum(len(message.content.encode(errors="replace")) for message in messages)
        needed = size // _BYTES_PER_TOKEN + _TEMPLATE_TOKENS + max_tokens
        for picture in (media for message in messages for media in message.media):
            needed += max(_PICTURE_TOKENS, picture.width * picture.height // _PIXELS_PER_TOKEN)
        wanted = -(-needed // CONTEXT_STEP) * CONTEXT_STEP
        self._context = max(self._context, min(wanted, self.context or wanted))

    def settings(self) -> dict[str, Setting]:
        return {"context": self._context}

    def stopped_for_repeating(self, turn: Turn, completion: Completion) -> bool:
        """Also accept a reply that breaks off twice at one place: Ollama hides some tokens."""
        if super().stopped_for_repeating(turn, completion):
            return True
        attempt = fingerprint(self.body(turn), completion.reasoning, completion.content)
        seen_before = attempt in self._unfinished
        self._unfinished.add(attempt)
        return seen_before

    def body(self, turn: Turn) -> dict[str, Any]:
        sampler = turn.sampler
        body = {
            "model": self.model,
            "messages": [sent for message in turn.messages for sent in _messages(message)],
            "stream": turn.stream,
            "think": turn.thinking and self.native_thinking,  # any other model would refuse
            "truncate": False,
            "shift": False,
            "options": {
                "num_predict": turn.max_tokens,
                "num_ctx": self._context,
                "temperature": sampler.temperature,
                "seed": sampler.seed,
                "top_k": sampler.top_k,
                "top_p": sampler.top_p,
                "min_p": sampler.min_p,
                "presence_penalty": sampler.presence_penalty,
                "frequency_penalty": 0.0,
                "repeat_penalty": 1.0,
            },
        }
        if turn.top_logprobs:
            body |= {"logprobs": True, "top_logprobs": turn.top_logprobs}
        if turn.tools:
            body["tools"] = list(turn.tools)
        if turn.json_schema is not None:
            body["format"] = turn.json_schema
        return body

    def read(self, event: dict[str, Any], completion: Completion) -> None:
        message = member(event, "message", dict)
        completion.add(member(message, "content", str), member(message, "thinking", str))
        completion.add(calls_as_text(message) or None, None)
        completion.tops += top_lists(event.get("logprobs"))
        completion.picked += picked_tokens(event.get("logprobs"))
        if event.get("done"):
            completion.finish = member(event, "done_reason", str) or "stop"
            completion.prompt_tokens = count(event, "prompt_eval_count")
            completion.output_tokens = count(event, "eval_count")
        elif event.get("done") is None or "message" not in event:
            raise ServerError("sent a reply that is not one of Ollama's", transient=True)


def _messages(message: Message) -> list[dict[str, Any]]:
    """Split a message where a picture follows text, since Ollama puts pictures first."""
    sent: list[dict[str, Any]] = [{"role": message.role, "content": ""}]
    for part in message.parts():
        if isinstance(part, str):
            sent[-1]["content"] = part
            continue
        if sent[-1]["content"]:
            sent.append({"role": message.role, "content": ""})
        sent[-1].setdefault("images", []).append(as_base64(part))
    return sent
