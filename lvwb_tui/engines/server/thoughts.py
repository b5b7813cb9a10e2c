"""Finds a reply's thought, whether the server has split it off or left it in the content."""

from typing import Literal, NamedTuple

from lvwb_tui.engines.base import Stream
from lvwb_tui.engines.server.chat import Completion
from lvwb_tui.engines.server.keys import Key
from lvwb_tui.engines.thinking import KNOWN_MARKERS, Markers, ThoughtSplitter

CLOSING_TOKENS = 64  # allowed beyond a budget, since a server may add a sentence to end the thought


class SplitReply(NamedTuple):
    text: str
    reasoning: str
    thought: Literal["none", "closed", "open"]


def fewest_thought_tokens(completion: Completion) -> int:
    """Return a lower bound for the tokens in a thought that the server has split off."""
    # No token of the answer is shorter than a byte, and none of the thought holds two words.
    by_count = (completion.output_tokens or 0) - len(completion.content.encode())
    return max(by_count, len(completion.reasoning.split()))


class ThoughtFinder:
    def __init__(self, override: tuple[str, str] | None) -> None:
        self.markers = (Markers(*override),) if override else KNOWN_MARKERS
        # A template that opens the thought itself shows only by a closer with no opener.
        self._opened_by_template: dict[bool, Markers] = {}  # by the thinking switch

    def opens_thought(self, token: str) -> bool:
        """Return whether the token begins an opening marker, which may take several tokens."""
        token = token.strip()
        return len(token) > 3 and any(markers.opener.startswith(token) for markers in self.markers)

    def left_open(self, prompt: str, thinking: bool) -> Markers | None:
        if not prompt:
            return self._opened_by_template.get(thinking)
        return next((markers for markers in self.markers if markers.left_open(prompt)), None)

    def split(self, completion: Completion, prompt: str, thinking: bool) -> SplitReply:
        content, cut_off = completion.content, completion.finish in ("length", "loop")
        if reasoning := completion.reasoning.strip():
            is_open = cut_off and not content.strip()
            return SplitReply(content.lstrip(), reasoning, "open" if is_open else "closed")
        markers = next((m for m in self.markers if content.lstrip().startswith(m.opener)), None)
        opened = markers is None
        markers = markers or self._opened_earlier(content, prompt, thinking, cut_off)
        if not markers:
            return SplitReply(content, "", "none")
        splitter = ThoughtSplitter(markers, opened=opened)
        splitter.feed(content, last=True)
        return SplitReply(splitter.text, splitter.reasoning, splitter.thought)

    def _opened_earlier(
        self, content: str, prompt: str, thinking: bool, cut_off: bool
    ) -> Markers | None:
        if not prompt:
            for markers in self.markers:
                before, closer, _ = content.partition(markers.closer)
                if closer and markers.opener not in before:
                    self._opened_by_template[thinking] = markers
                    return markers
        # A finished reply with no closer had an empty thought, which the server took away.
        known = self.left_open(prompt, thinking)
        return known if known and (cut_off or known.closer in content) else None


class LiveReply:
    """A reply being streamed. After a retry, it shows only what goes beyond the last attempt."""

    def __init__(
        self, finder: ThoughtFinder, key: Key, opened: Markers | None, show: Stream
    ) -> None:
        self._markers = opened or finder.markers[0]
        self._opened = opened is not None
        self._key = key
        self._show = show
        self._shown = 0
        self.restart()

    def restart(self) -> None:
        self._splitter = ThoughtSplitter(self._markers, opened=self._opened)
        self._held = {True: "", False: ""}
        self._pieces = 0
        self._split_by_server = False

    def take(self, piece: str, is_reasoning: bool) -> None:
        self._pieces += 1
        self._split_by_server |= is_reasoning
        piece, self._held[is_reasoning] = self._key.split_unfinished(
            self._held[is_reasoning] + piece
        )
        parts = [(piece, is_reasoning)] if self._split_by_server else self._splitter.feed(piece)
        if self._pieces > self._shown:
            self._shown = self._pieces
            for text, thinking in parts:
                self._show(text, thinking, self._pieces)
