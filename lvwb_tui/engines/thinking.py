"""Finds a model's thinking markers, and splits a reply into its thought and its answer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Markers:
    """The text around a thought. Its field names and values are part of an engine's identity."""

    opener: str
    closer: str
    inside: str = ""  # what this family's templates write within an empty thought
    after: str = ""  # and after it

    @property
    def empty_thought(self) -> str:
        return self.opener + self.inside + self.closer + self.after

    def left_open(self, prompt: str) -> bool:
        return prompt.rstrip().endswith(self.opener)

    def close(self, prompt: str) -> str:
        """Return the prompt, with any thought that it leaves open closed at once."""
        if prompt.endswith(self.opener):  # a template that writes no line breaks gets none
            return prompt + self.closer
        if self.left_open(prompt):
            return prompt.rstrip().removesuffix(self.opener) + self.empty_thought
        return prompt


NO_THINKING = "it has no thinking mode"
THINK = Markers("<think>", "</think>", inside="\n\n", after="\n\n")
KNOWN_MARKERS = (
    THINK,
    Markers("[THINK]", "[/THINK]"),
    Markers("<|channel>thought", "<channel|>", inside="\n"),
    Markers("<seed:think>", "</seed:think>"),
    Markers("<mm:think>", "</mm:think>"),
    Markers("<ifm|think>", "</ifm|think>", inside="\n"),
    Markers("<|inner_prefix|>", "<|inner_suffix|>"),
    Markers("<|START_THINKING|>", "<|END_THINKING|>"),
    Markers("◁think▷", "◁/think▷"),
)


def find_markers(template: str, is_token: Callable[[str], bool]) -> Markers | None:
    """Return the pair that the template writes, or else one that the vocabulary has tokens for."""
    written = (m for m in KNOWN_MARKERS if m.opener in template or m.closer in template)
    in_vocabulary = (m for m in KNOWN_MARKERS if is_token(m.closer))
    return next(written, None) or next(in_vocabulary, None)


class ThoughtSplitter:
    """A splitter of a streamed reply into thought and answer, even where a marker is cut in two.

    A thought opens only at the start of the reply or at the end of the prompt. Later markers are
    ordinary text. `opened` says that the prompt before the prefill ends in the opener. With
    `raw`, everything is the answer.
    """

    def __init__(
        self, markers: Markers, *, opened: bool = False, prefill: str = "", raw: bool = False
    ) -> None:
        self._markers = markers
        self._held = ""  # text that may yet turn out to be part of a marker
        self._thought_text = ""
        self.text = ""
        self.thought: Literal["none", "closed", "open"] = "none"
        start = prefill.lstrip()
        if not raw and (opened or start.startswith(markers.opener)):
            _, closer, start = prefill.partition(markers.closer)
            self.thought = "closed" if closer else "open"
        self._answering = raw or bool(start.strip())

    @property
    def reasoning(self) -> str:
        return self._thought_text.strip()

    @property
    def undecided(self) -> bool:
        """Whether neither a thought nor the answer has begun."""
        return self.thought == "none" and not self.text.strip()

    def feed(self, piece: str, *, last: bool = False) -> list[tuple[str, bool]]:
        """Add a piece, and return the text that is now certain as (text, is thought) pairs."""
        self._held += piece
        if self.thought == "none" and not self._answering:
            start = self._held.lstrip()
            if start.startswith(self._markers.opener):
                self.thought = "open"
                self._held = start.removeprefix(self._markers.opener)
            elif self._markers.opener.startswith(start) and not last:
                return []
        thought = self._take_thought(last) if self.thought == "open" else ""
        answer = self._take_answer() if self.thought != "open" else ""
        return [part for part in ((thought, True), (answer, False)) if part[0]]

    def _take_thought(self, last: bool) -> str:
        closer = self._markers.closer
        certain, found, self._held = self._held.partition(closer)
        if found:
            self.thought = "closed"
        elif not last:
            starts = (closer[:length] for length in range(len(closer) - 1, 0, -1))
            self._held = next((start for start in starts if certain.endswith(start)), "")
            certain = certain.removesuffix(self._held)
        self._thought_text += certain
        return certain

    def _take_answer(self) -> str:
        certain, self._held = self._held, ""
        if self.thought == "closed" and not self._answering:
            certain = certain.lstrip()
        self._answering = self._answering or bool(certain)
        self.text += certain
        return certain
