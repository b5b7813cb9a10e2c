"""Applies `--shots` and `--prompt-template` to the requests for the user's own questions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from string import ascii_uppercase

from msgspec.structs import replace

from lvwb_scorer.items import Item
from lvwb_tui.data.dataset import OwnDataset
from lvwb_tui.data.placeholders import ATTACHED, all_media, attached_to, with_media
from lvwb_tui.data.prompt_template import PromptTemplate
from lvwb_tui.data.shots import draw_shots
from lvwb_tui.exchange import Capability, Generate, Message, needed_for
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.plan import Plan
from lvwb_tui.suites.lvw.answering import item_request
from lvwb_tui.suites.lvw.gold_lengths import gold_reply
from lvwb_tui.suites.lvw.prompts import SHORT_ANSWERS
from lvwb_tui.suites.lvw.suite import Budgets, not_own_questions

Key = tuple[str, str]  # an item's set and id


@dataclass(frozen=True, kw_only=True)
class Wording:
    """What a run changes in the usual requests. Items stay as they are, so that runs pair."""

    turns: Mapping[Key, str] = field(default_factory=dict)  # the filled template
    columns: Sequence[str] = ()  # the keys of those that the template names
    shots: Mapping[str, tuple[Message, ...]] = field(default_factory=dict)  # by track
    left_out: frozenset[Key] = frozenset()
    notices: Sequence[str] = ()

    def tested(self, items: Sequence[Item]) -> list[Item]:
        return [item for item in items if _key(item) not in self.left_out]

    def applied(self, request: Generate, item: Item, track: str) -> Generate:
        messages = _with_turn(request.messages, self.turns.get(_key(item)))
        messages = with_media(messages, attached_to(item))
        start = int(messages[0].role == "system")
        shots = self.shots.get(track, ())
        return replace(request, messages=(*messages[:start], *shots, *messages[start:]))

    def needs(self, item: Item) -> tuple[Capability, ...]:
        """Return what an engine needs for the media of an item and of the shots before it."""
        shown = [one for message in self.shots.get("answer", ()) for one in message.media]
        return needed_for([*shown, *all_media(attached_to(item))])

    def content(self, items: Sequence[Item]) -> list[str]:
        """Hash what the prompts hold beyond the items: the examples, and any other columns."""
        turns = sorted(self.turns[_key(item)] for item in items) if self.turns else []
        return [fingerprint(self.shots, turns)] if self.shots or turns else []


def read_wording(plan: Plan, own: OwnDataset | None, name: str, sets: Sequence[str]) -> Wording:
    """Fill the template, and draw the shots from these sets of the data called `name`."""
    if not (plan.shots or plan.prompt_template):
        return Wording()
    if not own or own.sets("decide"):
        raise not_own_questions(plan, name)
    items = _items(own, sets)
    template = _template(plan.prompt_template, own) if plan.prompt_template and items else None
    turns = {_key(item): _filled(template, own, item) for item in items} if template else {}
    notices = _warnings(template, own, items) if template else []
    columns = template.columns if template else []
    if not (plan.shots and items):
        return Wording(turns=turns, columns=columns, notices=notices)
    # An item that is marked by rules has no answer to show.
    answered = [item for item in items if item.answer]
    train = [item for item in _items(own.train, sets) if item.answer] if own.train else []
    drawn = draw_shots(
        answered,
        train,
        plan.shots,
        plan.seed,
        class_of=lambda item: item.config if len(sets) > 1 else item.answer,
        text_of=_input,
    )
    source = own.train if own.train and train else own
    shots = {
        track: tuple(m for item in drawn.examples for m in _shot(item, track, template, source))
        for track in ("answer", "reason")
    }
    left_out = frozenset(map(_key, answered)) - frozenset(map(_key, drawn.test))
    return Wording(
        turns=turns,
        columns=columns,
        shots=shots,
        left_out=left_out,
        notices=[*notices, *drawn.notices],
    )


def _key(item: Item) -> Key:
    return item.config, item.id


def _input(item: Item) -> str:
    media = [item.meta[ATTACHED]] if ATTACHED in item.meta else []
    return fingerprint(item.prompt, item.choices, *media)


def _items(own: OwnDataset, sets: Sequence[str]) -> list[Item]:
    return [item for name in sets for item in own.items(name) or ()]


def _template(text: str, own: OwnDataset) -> PromptTemplate:
    """Offer the columns, the question as lvwb read it, and the options as lettered lines."""
    extras = [] if "question" in own.column_names else ["question"]
    if any(item.choices for item in _items(own, list(own.sets("answer")))):
        listed = own.roles.get("choices", [])
        extras += ["choices", *(listed if len(listed) == 1 else ())]
    return PromptTemplate(text, own.column_names, gold=own.roles.get("answer", ()), extras=extras)


def _filled(template: PromptTemplate, own: OwnDataset, item: Item) -> str:
    lines = zip(ascii_uppercase, item.choices, strict=False)
    options = "\n".join(f"{letter}) {choice}" for letter, choice in lines)
    extras = {name: item.prompt if name == "question" else options for name in template.extras}
    return template.fill(own.rows[_key(item)], extras)


def _warnings(template: PromptTemplate, own: OwnDataset, items: Sequence[Item]) -> list[str]:
    columns = own.roles.get("choices", ())
    shown = template.extras - {"question"} or set(template.columns) & set(columns)
    if columns and not shown and any(item.choices for item in items):
        return ["The template does not show the options. {choices} lists them."]
    return []


def _with_turn(messages: tuple[Message, ...], turn: str | None) -> tuple[Message, ...]:
    return messages if turn is None else (*messages[:-1], Message("user", turn))


def _shot(
    item: Item, track: str, template: PromptTemplate | None, source: OwnDataset
) -> list[Message]:
    """Return an example as a question and its reply, in the form that the prompt asks for."""
    usual = item_request(item, track, Budgets(), "").messages
    asked = _with_turn(usual, _filled(template, source, item) if template else None)
    asked = with_media(asked, attached_to(item))
    verbatim = item.meta.get("verbatim")
    cued = track == "reason" and not template and item.answer_type in SHORT_ANSWERS
    gold = gold_reply(item)
    reply = Message("assistant", f"Answer: {gold}" if cued and not verbatim else gold)
    return [*(message for message in asked if message.role != "system"), reply]
