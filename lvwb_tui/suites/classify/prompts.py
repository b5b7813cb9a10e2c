"""Words the prompt. Whatever all rows share comes first, so that an engine evaluates it once."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from lvwb_tui.data.media_sources import NOUNS
from lvwb_tui.data.placeholders import filled, joined, with_media
from lvwb_tui.data.prompt_template import PromptTemplate
from lvwb_tui.data.table import Row
from lvwb_tui.exchange import Decide, Generate, Message, Question, Sampler, ScoreText
from lvwb_tui.plan import Plan
from lvwb_tui.prefixes import common_prefix
from lvwb_tui.suites.classify.rows import Labelled, LabelledData

CUE = "Class:"  # begins the model's reply
EMPTY_TEXT = "N/A"
_SAMPLED_TEMPERATURE = 0.7
_SPARE_TOKENS = 8


class Wording:
    """Builds each kind of request from a `turn`, which is a row as the model reads it."""

    def __init__(self, plan: Plan, data: LabelledData, examples: Sequence[Labelled]) -> None:
        self.classes = data.classes
        self.names = [one.name for one in data.classes]
        self.name_of = {one.key: one.name for one in data.classes}
        self._noun = _noun(data.test)
        self._task = plan.instruction or f"Classify the {self._noun}."
        self._label = f"{self._noun.capitalize()}: "
        self._system = (Message("system", plan.system_prompt),) if plan.system_prompt else ()
        self._template = None
        if plan.prompt_template:
            source = data.source
            self._template = PromptTemplate(
                plan.prompt_template,
                source.table.columns,
                gold=source.roles["answer"],
                extras=("classes", "labels"),
            )
        self._extras = dict.fromkeys(("classes", "labels"), ", ".join(self.names))
        shots = (joined(self.turn(one), f"\n{CUE} {self.name_of[one.key]}\n\n") for one in examples)
        self._examples = joined(*shots)
        self.shot_media = self._examples.media
        lines = "".join(f"- {one.line}\n" for one in self.classes)
        task = plan.instruction or f"{self._task} Reply with its class only."
        self._head = joined(f"{task}\n\nClasses:\n{lines}\n", self._examples)
        first = data.test[0].row
        self.empty_turn = self._stand_in(first, EMPTY_TEXT)
        start = common_prefix([self._stand_in(first, text).content for text in "ab"])
        self._lasting = len(self._head.content) + len(start)
        # Without a mark for its end, `card` would always be likelier than `card lost`.
        nested = any(a != b and b.startswith(a) for a in self.names for b in self.names)
        self._pairs = tuple((CUE, f" {name}\n" if nested else f" {name}") for name in self.names)

    def turn(self, one: Labelled) -> Message:
        if not self._template:
            return filled(self._label + one.text, one.media)
        text = self._template.fill(one.row, self._extras)
        return with_media([Message("user", text)], one.media)[0]

    def messages(self, turn: Message) -> tuple[Message, ...]:
        return (*self._system, joined(self._head, turn))

    def names_request(self, turn: Message) -> ScoreText:
        # The rows share nothing from their first picture on.
        ends = [len(self._head.content) + one.at - 1 for one in turn.media]
        return ScoreText(self._pairs, self.messages(turn), lasting=min([self._lasting, *ends]))

    def letters_request(self, turn: Message, menus: Sequence[Sequence[int]]) -> Decide:
        """Ask one question for each menu, which lists some classes by their places."""
        rows, closing = joined(self._examples, turn), "Reply with the letter of its class only."
        if rows.media:  # only a message can hold them, and the menu ends that
            head = joined(f"{self._task}\n\n", rows, "\n\nClasses:\n")
        else:
            head, closing = joined(f"{self._task}\n\nClasses:\n"), f"{rows.content}\n\n{closing}"
        questions = (
            Question(
                f"class_{number}",
                "choice",
                "",
                None,
                (*self._system, head),
                labels=(),
                menu=tuple(self.classes[place].line for place in menu),
                closing=closing,
            )
            for number, menu in enumerate(menus)
        )
        return Decide(None, tuple(questions))

    def native_request(self, turn: Message) -> Decide:
        parts = [turn.content for turn in self._system]
        parts += [self._task, self._examples.content.strip()]
        criteria = {one.name: one.description or None for one in self.classes}
        instructions = "\n\n".join(filter(None, parts))
        question = Question("class", "choice", instructions, criteria, (), tuple(self.names))
        state = turn.content if self._template else turn.content.removeprefix(self._label)
        return Decide(state, (question,), True, tuple(replace(one, at=0) for one in turn.media))

    def sampled_request(self, turn: Message, seed: int) -> Generate:
        longest = max(len(name.encode()) for name in self.names)
        sampler = Sampler(temperature=_SAMPLED_TEMPERATURE, seed=seed)
        return Generate(self.messages(turn), longest + _SPARE_TOKENS, sampler=sampler)

    def _stand_in(self, row: Row, text: str) -> Message:
        """Return the turn of a row that has this text in every cell."""
        return self.turn(Labelled(Row(row.place, _filled(dict(row.cells), text)), text, "", "", ""))


def _noun(rows: Sequence[Labelled]) -> str:
    """Return what the prompt calls a row: a text, unless every row has media."""
    if not all(one.media for one in rows):
        return "text"
    kinds = {name[1:].split()[0] for one in rows for name in one.media}
    return NOUNS[kinds.pop()] if len(kinds) == 1 else "input"


def _filled(value: Any, text: str) -> Any:
    if isinstance(value, dict):
        return {key: _filled(inner, text) for key, inner in value.items()}
    return [_filled(inner, text) for inner in value] if isinstance(value, list) else text
