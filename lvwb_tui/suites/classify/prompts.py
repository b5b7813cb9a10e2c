"""Words the prompt. Whatever all rows share comes first, so that an engine evaluates it once."""

from collections.abc import Sequence
from typing import Any

from lvwb_tui.data.prompt_template import PromptTemplate
from lvwb_tui.data.table import Row
from lvwb_tui.exchange import Decide, Generate, Message, Question, Sampler, ScoreText
from lvwb_tui.plan import Plan
from lvwb_tui.prefixes import common_prefix
from lvwb_tui.suites.classify.rows import Labelled, LabelledData

INSTRUCTION = "Classify the text. Reply with its class only."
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
        self._instruction = plan.instruction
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
        self._examples = "".join(
            f"{self.turn(one)}\n{CUE} {self.name_of[one.key]}\n\n" for one in examples
        )
        lines = "".join(f"- {one.line}\n" for one in self.classes)
        self._head = f"{self._instruction or INSTRUCTION}\n\nClasses:\n{lines}\n{self._examples}"
        first = data.test[0].row
        self.empty_turn = self._stand_in(first, EMPTY_TEXT)
        start = common_prefix([self._stand_in(first, text) for text in "ab"])
        self._lasting = len(self._head) + len(start)
        # Without a mark for its end, `card` would always be likelier than `card lost`.
        nested = any(a != b and b.startswith(a) for a in self.names for b in self.names)
        self._pairs = tuple((CUE, f" {name}\n" if nested else f" {name}") for name in self.names)

    def turn(self, one: Labelled) -> str:
        return self._template.fill(one.row, self._extras) if self._template else f"Text: {one.text}"

    def messages(self, turn: str) -> tuple[Message, ...]:
        return (*self._system, Message("user", self._head + turn))

    def names_request(self, turn: str) -> ScoreText:
        return ScoreText(self._pairs, self.messages(turn), lasting=self._lasting)

    def letters_request(self, turn: str, menus: Sequence[Sequence[int]]) -> Decide:
        """Ask one question for each menu, which lists some classes by their places."""
        head = Message("user", f"{self._instruction or 'Classify the text.'}\n\nClasses:\n")
        closing = f"{self._examples}{turn}\n\nReply with the letter of its class only."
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

    def native_request(self, turn: str) -> Decide:
        parts = [turn.content for turn in self._system]
        parts += [self._instruction or "Classify the text.", self._examples.strip()]
        criteria = {one.name: one.description or None for one in self.classes}
        instructions = "\n\n".join(filter(None, parts))
        question = Question("class", "choice", instructions, criteria, (), tuple(self.names))
        return Decide(turn if self._template else turn.removeprefix("Text: "), (question,), True)

    def sampled_request(self, turn: str, seed: int) -> Generate:
        longest = max(len(name.encode()) for name in self.names)
        sampler = Sampler(temperature=_SAMPLED_TEMPERATURE, seed=seed)
        return Generate(self.messages(turn), longest + _SPARE_TOKENS, sampler=sampler)

    def _stand_in(self, row: Row, text: str) -> str:
        """Return the turn of a row that has this text in every cell."""
        return self.turn(Labelled(Row(row.place, _filled(dict(row.cells), text)), text, "", "", ""))


def _filled(value: Any, text: str) -> Any:
    if isinstance(value, dict):
        return {key: _filled(inner, text) for key, inner in value.items()}
    return [_filled(inner, text) for inner in value] if isinstance(value, list) else text
