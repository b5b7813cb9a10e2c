"""The answer and reason tracks: an item becomes a request, and its reply is marked."""

from collections.abc import Callable

from msgspec.structs import replace

from lvwb_scorer.items import Item
from lvwb_scorer.marking import is_looping, mark_reply
from lvwb_scorer.marking.formula import lacks_algebra
from lvwb_tui.data.chats import earlier_turns
from lvwb_tui.data.placeholders import ATTACHED
from lvwb_tui.exchange import Failed, Generate, Generated, Reply
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.plan import Plan
from lvwb_tui.records import Prediction
from lvwb_tui.suites.base import Attempt
from lvwb_tui.suites.lvw.grading import with_grades
from lvwb_tui.suites.lvw.prompts import SHORT_ANSWERS, conversation, item_prompt
from lvwb_tui.suites.lvw.suite import Budgets
from lvwb_tui.suites.scoring import failed, with_reply

_THOUGHT_MARKS = {"none": "", "closed": "<think></think>", "open": "<think>"}
_HASHED_META = (
    "accept",
    "instruction_id_list",
    "kwargs",
    "values",
    "edges",
    "assertions",
    ATTACHED,
)

Reword = Callable[[Generate, Item, str], Generate]
"""Takes an item's usual request on a track, and applies its media, the template and the shots."""


def item_hash(item: Item) -> str:
    rules = {key: item.meta[key] for key in _HASHED_META if key in item.meta}
    if item.meta.get("verbatim"):
        rules |= {key: item.meta.get(key) for key in ("turns", "written")}
    kind = "formula as text" if lacks_algebra(item) else item.answer_type
    return fingerprint(item.prompt, item.choices, item.answer, kind, rules)


def answer_item(item: Item, track: str, budgets: Budgets, plan: Plan, reword: Reword) -> Attempt:
    request = reword(item_request(item, track, budgets, plan.system_prompt), item, track)
    (reply,) = yield [replace(request, stop_loops=plan.stop_loops)]
    return [marked_reply(item, track, reply)]


def item_request(item: Item, track: str, budgets: Budgets, system_prompt: str) -> Generate:
    return Generate(
        conversation(item_prompt(item, track), system_prompt, earlier_turns(item)),
        budgets.for_reply(track, short=item.answer_type in SHORT_ANSWERS),
        thinking=track == "reason",
    )


def marked_reply(item: Item, track: str, reply: Reply) -> Prediction:
    blank = Prediction(
        track=track,
        config=item.config,
        id=item.id,
        correct=False,
        ms=0,
        expected=_readable_gold(item),
        item_hash=item_hash(item),
        item=item.to_row(),
    )
    if isinstance(reply, Failed):
        return with_grades(failed(blank, reply), item)
    assert isinstance(reply, Generated)
    cut_off = reply.finish != "stop"
    unmarked = replace(
        with_reply(blank, reply),
        output=_THOUGHT_MARKS[reply.thought] + reply.text,
        truncated=reply.thought == "open" or (cut_off and not reply.text.strip()),
        looped=reply.finish == "loop" or (cut_off and is_looping(reply.text or reply.reasoning)),
    )
    return with_marks(unmarked, item)


def with_marks(prediction: Prediction, item: Item) -> Prediction:
    mark = mark_reply(item, prediction.output, cut_off=prediction.finish != "stop")
    marked = replace(
        prediction,
        extracted=mark.extracted,
        correct=mark.correct,
        outcome=mark.outcome,
        careful_extracted=mark.careful_extracted,
        why=mark.why,
    )
    return with_grades(marked, item)


def _readable_gold(item: Item) -> str:
    meta = item.meta
    if item.answer_type == "mermaid":
        return ", ".join(" → ".join(map(str, edge)) for edge in meta.get("edges") or ())
    if item.answer_type == "json":
        return ", ".join(f"{key} = {value!r}" for key, value in (meta.get("values") or {}).items())
    if item.answer_type == "ifeval":
        rules = zip(meta.get("instruction_id_list") or (), meta.get("kwargs") or (), strict=False)
        return "; ".join(f"{name} {details}" if details else str(name) for name, details in rules)
    return item.answer
