"""Everything that one model needs to turn messages into tokens."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from lvwb_tui.engines.base import CapabilityChecks, EngineOptions, Setting
from lvwb_tui.engines.chat_template import PLAIN_TEMPLATE, ChatTemplate
from lvwb_tui.engines.inprocess.jobs import shared_prefix
from lvwb_tui.engines.inprocess.pictures import PictureMarkers, PictureTokens
from lvwb_tui.engines.inprocess.vocabulary import Vocabulary
from lvwb_tui.engines.rules import why_no_long_prompts
from lvwb_tui.engines.thinking import NO_THINKING, THINK, Markers, find_markers
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Generate, Message
from lvwb_tui.formatting import counted

if TYPE_CHECKING:
    from lvwb_tui.engines.inprocess.schemas import Schemas


class Prompter:
    def __init__(
        self,
        model: str,
        vocabulary: Vocabulary,
        options: EngineOptions,
        *,
        own_template: str,
        trained_context: int,
        picture_tokens: PictureTokens | None = None,
    ) -> None:
        self._pictures = PictureMarkers(vocabulary, picture_tokens) if picture_tokens else None
        self.model = model
        self.trained_context = trained_context
        self.vocabulary = vocabulary
        sources = {
            "override": options.chat_template,
            "model": own_template,
            "plain": PLAIN_TEMPLATE,
        }
        self.origin = next(origin for origin, source in sources.items() if source.strip())
        self.template = ChatTemplate(
            sources[self.origin],
            model=model,
            bos_token=vocabulary.text(vocabulary.bos),
            eos_token=vocabulary.text(vocabulary.eos),
        )
        declared = _override(options) or find_markers(self.template.source, vocabulary.is_token)
        self.markers = declared or THINK  # any model may have learnt to spell these out
        self.thought_opener = vocabulary.first_token(declared.opener) if declared else None
        self.native_thinking = bool(
            options.thinking_markers
            or self.template.has_thinking_switch
            or self.markers.opener in self.template.source
        )
        self.thoughts_although_off = 0
        self.decisions_after_a_thought = 0
        self.decisions_after_a_lead_in = 0

    def render(
        self,
        messages: Sequence[Message],
        *,
        thinking: bool = False,
        tools: Sequence[dict[str, Any]] = (),
    ) -> str:
        """Render the prompt. With thinking off, close a thought that the template opens anyway."""
        render = partial(self.template.render, thinking=thinking, tools=tools)
        if not any(message.media for message in messages):
            prompt = render(messages)
        elif self._pictures:
            prompt = self._pictures.render(messages, render)
        else:
            raise LvwbError(f"{self.model} cannot see or hear.", "Choose a vision model.")
        return prompt if thinking else self.markers.close(prompt)

    def shown(self, prompt: str) -> str:
        """Return a rendered prompt as a result keeps it, without the markers of its pictures."""
        return self._pictures.shown(prompt) if self._pictures else prompt

    def tokenize_prompt(self, prompt: str) -> list[int]:
        """Tokenize a rendered prompt with its pictures. It may be empty."""
        if self._pictures:
            return self._pictures.tokenize(prompt)
        return self.vocabulary.tokenize_prompt(prompt)

    def tokenize(self, prompt: str) -> list[int]:
        if tokens := self.tokenize_prompt(prompt):
            return tokens
        raise LvwbError(
            f"A prompt for {self.model} came out empty.",
            "Check the item's text and the chat template.",
        )

    def capability_checks(self) -> CapabilityChecks:
        return {
            "decide": "",
            "generate": "",
            "score text": "",
            "close thoughts": "",
            "follow schemas": "",
            "think, then follow a schema": "" if self.native_thinking else NO_THINKING,
            "call tools": "" if self.template.shows_tools() else "its template shows it no tools",
            "read long prompts": why_no_long_prompts(self.trained_context),
        }

    def stable_prefix_length(self, request: Generate, tokens: list[int]) -> int:
        """Count the leading tokens that a longer last message or further turns would keep."""
        *earlier, last = request.messages
        kept = start_of(last, request.lasting)
        longer = replace(kept, content=f"{kept.content}\n\n?")
        next_turns = [*earlier, longer], [*earlier, kept, Message("assistant", "?"), kept]
        prompts = (self.render(turns, thinking=request.thinking) for turns in next_turns)
        return len(shared_prefix([tokens, *map(self.tokenize, prompts)]))

    @cached_property
    def schemas(self) -> "Schemas":
        from lvwb_tui.engines.inprocess.schemas import Schemas

        return Schemas(self.vocabulary)

    def remarks(self) -> list[str]:
        if not self.decisions_after_a_thought:
            return []
        decisions = counted(self.decisions_after_a_thought, "decision")
        return [
            f"The model began to think in {decisions} although thinking was off, "
            "so the labels were read after an empty thought."
        ]

    def settings(self) -> dict[str, Setting]:
        lead_ins = self.decisions_after_a_lead_in
        return {
            **({"decisions_after_a_lead_in": lead_ins} if lead_ins else {}),
            "template": self.origin,
            "system_message": "system turn" if self.template.takes_system else "user turn",
            "thinking_markers": f"{self.markers.opener} {self.markers.closer}",
            "thoughts_although_off": self.thoughts_although_off,
        }


def start_of(message: Message, characters: int) -> Message:
    media = tuple(one for one in message.media if one.at <= characters)
    return Message(message.role, message.content[:characters], media)


def _override(options: EngineOptions) -> Markers | None:
    if not options.thinking_markers:
        return None
    opener, closer = (marker.strip() for marker in options.thinking_markers)
    if not (opener and closer):
        raise LvwbError(
            "A thinking marker is empty.", "Give both the opening and the closing marker."
        )
    return Markers(opener, closer)
