"""The user's questions, each with the method that answers it, drawn as a column of cards."""

from collections.abc import Mapping
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.message import Message
from textual.widgets import Static

from lvwb_tui.tui.keys import bind
from lvwb_tui.tui.text import MUTED, Part, text


class Question(NamedTuple):
    title: str
    method: str  # what sentences call the work
    line: str
    more: str  # shown where there is room


QUESTIONS = {
    "race": Question(
        "Which model is best?",
        "Race",
        "A race asks questions until one model is ahead.",
        "A model is out once another is shown to be better, which saves time.",
    ),
    "drift": Question(
        "Which quant should I ship?",
        "Drift",
        "Drift measures how far each is from the original.",
        "It needs no right answers. A sweep can then score the closest quants.",
    ),
    "sweep": Question(
        "Which checkpoint or size?",
        "Sweep",
        "A sweep finds the best, and the smallest that is as good.",
        "It asks each model every question, so it suits your own held-out file.",
    ),
    "prompts": Question(
        "Which prompt is best?",
        "Prompt sweep",
        "A sweep tries each of your wordings on the same data.",
        "Of two prompts that are as good, it names the shorter.",
    ),
    "speed": Question(
        "How fast is it?",
        "Speed test",
        "A speed test times one model and measures its memory.",
        "It tries more requests at once, and then longer prompts.",
    ),
}


class Card(Static):
    ALLOW_SELECT = False

    def __init__(self, method: str) -> None:
        super().__init__()
        self.method = method

    def on_click(self) -> None:
        self.query_ancestor(Cards).choose(self.method)


class Cards(Vertical, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        bind("up", "Up", action="move(-1)", show=False),
        bind("down", "Down", action="move(1)", show=False),
        ("enter,right", "app.focus_next"),
    ]

    class Changed(Message):
        pass

    def __init__(self) -> None:
        super().__init__()
        self.method = next(iter(QUESTIONS))
        self._cards = [Card(method) for method in QUESTIONS]

    def compose(self) -> ComposeResult:
        yield from self._cards

    def choose(self, method: str) -> None:
        self.method = method
        self.post_message(self.Changed())

    def action_move(self, steps: int) -> None:
        methods = list(QUESTIONS)
        self.choose(methods[max(0, min(methods.index(self.method) + steps, len(methods) - 1))])

    def show(self, answers: Mapping[str, Content], *, roomy: bool) -> None:
        """Draw the cards. `answers` holds how each question's last study stands."""
        for card in self._cards:
            question, chosen = QUESTIONS[card.method], card.method == self.method
            card.border_title = text(f"{'●' if chosen else '○'} {question.title}")
            card.set_class(chosen, "chosen")
            parts: list[Part] = [question.line if chosen else (question.line, MUTED)]
            if card.method in answers:
                parts = [*parts, "\n", answers[card.method]] if roomy else [answers[card.method]]
            elif roomy:
                parts.append((f" {question.more}", MUTED))
            card.update(text(*parts))
