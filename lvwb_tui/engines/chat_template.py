"""Turns messages into a prompt with a model's own Jinja chat template."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NoReturn

from jinja2 import TemplateError, nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser

from lvwb_tui.errors import LvwbError, RequestRefused
from lvwb_tui.exchange import Message
from lvwb_tui.template_limits import LimitedEnvironment, LimitExceeded

# It ends in a line break because a digit after a space is two tokens in many vocabularies.
PLAIN_TEMPLATE = (
    "{% for message in messages %}"
    "{{ message.role | capitalize }}:\n{{ message.content }}\n\n"
    "{% endfor %}"
    "Assistant:\n"
    "{# keeps the line break #}"
)
FIXED_DATE = datetime(2026, 1, 1, 12)

_PROBE_SYSTEM = Message("system", "Probe of the system turn.")
_PROBE_USER = Message("user", "Probe of the user turn.")
PROBE_TOOL: dict[str, Any] = {
    "type": "function",
    "function": {
        "name": "look_up_word",
        "description": "Gives the meaning of one word, from a dictionary of everyday English.",
        "parameters": {
            "type": "object",
            "properties": {"word": {"type": "string", "description": "The word."}},
            "required": ["word"],
        },
    },
}
_USE_ANOTHER = "Pass a working Jinja template with --chat-template, or choose another model."


class ChatTemplate:
    """A compiled template that is known to show the user's message. Raises `LvwbError` if not."""

    def __init__(
        self, source: str, *, model: str, bos_token: str = "", eos_token: str = ""
    ) -> None:
        self.source = source
        self._model = model
        self._tokens = {"bos_token": bos_token, "eos_token": eos_token}
        try:
            self._template = sandbox().from_string(source)
        except Exception as error:  # Python compiles it too, and has limits of its own
            raise self._failure(error) from error
        # Templates written for tool use may fail unless the tools are a list, even an empty one.
        self._no_tools: list[dict[str, Any]] | None = None
        if not any(self._shows([_PROBE_USER], as_parts) for as_parts in (False, True)):
            self._no_tools = []
        # Templates of vision models may take content only as a list of typed parts.
        self._as_parts = False
        if not self._shows([_PROBE_USER], as_parts=False):
            self._as_parts = self._shows([_PROBE_USER], as_parts=True)
            if _PROBE_USER.content not in self._render([_PROBE_USER], as_parts=self._as_parts):
                raise LvwbError(
                    f"The chat template for {model} leaves the user's message out of the prompt.",
                    _USE_ANOTHER,
                )
        self.takes_system = self._shows([_PROBE_SYSTEM, _PROBE_USER], as_parts=self._as_parts)
        on, off = (self.render([_PROBE_USER], thinking=switch) for switch in (True, False))
        self.has_thinking_switch = on != off

    def render(
        self,
        messages: Sequence[Message],
        *,
        thinking: bool = False,
        tools: Sequence[dict[str, Any]] = (),
    ) -> str:
        """Return the prompt up to the point where the assistant's reply begins."""
        if not self.takes_system:
            messages = _without_system_turns(messages)
        prompt = self._render(messages, self._as_parts, thinking, tools)
        if tools and prompt == self._render(messages, self._as_parts, thinking):
            raise LvwbError(
                f"The chat template for {self._model} does not show tools to the model.",
                "Choose a model that calls tools, or pass a template with --chat-template.",
            )
        return prompt

    def shows_tools(self) -> bool:
        try:
            return PROBE_TOOL["function"]["name"] in self.render([_PROBE_USER], tools=[PROBE_TOOL])
        except LvwbError:
            return False

    def _shows(self, messages: Sequence[Message], as_parts: bool) -> bool:
        try:
            prompt = self._render(messages, as_parts)
        except LvwbError as error:
            if isinstance(error.__cause__, LimitExceeded):
                raise  # another way of asking would only wait for the limit again
            return False
        return all(message.content in prompt for message in messages)

    def _render(
        self,
        messages: Sequence[Message],
        as_parts: bool,
        thinking: bool = False,
        tools: Sequence[dict[str, Any]] = (),
    ) -> str:
        turns = [
            {
                "role": message.role,
                "content": [{"type": "text", "text": message.content}]
                if as_parts
                else message.content,
            }
            for message in messages
        ]
        try:
            return self._template.render(
                messages=turns,
                tools=list(tools) or self._no_tools,
                add_generation_prompt=True,
                enable_thinking=thinking,
                thinking=thinking,
                **self._tokens,
            )
        except Exception as error:  # a template is a program, and can raise anything
            raise self._failure(error) from error

    def _failure(self, error: BaseException) -> LvwbError:
        reason = str(error).rstrip(".") or type(error).__name__
        cause = f"The chat template for {self._model} failed: {reason}."
        return RequestRefused(cause, _USE_ANOTHER)


def _without_system_turns(messages: Sequence[Message]) -> list[Message]:
    """Move the system messages to the top of the first user turn."""
    instructions = [message.content for message in messages if message.role == "system"]
    rest = [message for message in messages if message.role != "system"]
    if not instructions:
        return rest
    if rest and rest[0].role == "user":
        instructions.append(rest.pop(0).content)
    return [Message("user", "\n\n".join(instructions)), *rest]


class _GenerationTag(Extension):
    """The `{% generation %}` tag, which marks text for training and changes no output."""

    tags = {"generation"}  # noqa: RUF012 (Jinja declares it as a set)

    def parse(self, parser: Parser) -> list[nodes.Node]:
        next(parser.stream)
        return parser.parse_statements(("name:endgeneration",), drop_needle=True)


def sandbox() -> LimitedEnvironment:
    """Return a sandboxed Jinja environment with what chat templates expect."""
    environment = LimitedEnvironment(
        filters={"tojson": _to_json},
        trim_blocks=True,
        lstrip_blocks=True,
        extensions=[loopcontrols, _GenerationTag],
    )
    environment.globals["raise_exception"] = _raise_exception
    environment.globals["strftime_now"] = FIXED_DATE.strftime
    return environment


def _to_json(value: Any, ensure_ascii: bool = False, **options: Any) -> str:
    """Dump JSON as models saw it in training. Jinja's own filter escapes HTML and sorts keys."""
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)


def _raise_exception(message: str) -> NoReturn:
    raise TemplateError(message)
