"""The LvW-bench 0.1.0 prompts. Scores compare with upstream's only while every byte matches."""

import json
from string import ascii_uppercase
from typing import Any

from lvwb_scorer.items import Item, Question
from lvwb_tui.exchange import Message

SHORT_ANSWERS = {
    "mc": "the letter of the correct option",
    "number": "the final number",
    "exact": "the answer",
}


def decision_labels(question: Question) -> tuple[str, ...]:
    if question.type == "score":
        return question.options
    return tuple(ascii_uppercase[: len(question.options)])


def decision_prompt(state: Any, question: Question) -> str:
    head = f"Read the state and answer the question.\n\nState:\n{_as_text(state, indent=2)}\n\n"
    instructions = _as_text(question.instructions)
    if question.type == "score":
        levels = "".join(f"{n}) {_as_text(level)}\n" for n, level in enumerate(question.criteria))
        return f"{head}Question: {instructions}\n\nLevels:\n{levels}\nReply with the level number only."  # noqa: E501
    options = "".join(
        _option_line(label, key, (question.criteria or {}).get(key))
        for label, key in zip(decision_labels(question), question.options, strict=True)
    )
    if question.type == "noul":
        return (
            f"{head}Statement: {instructions}\n\nIs the statement true for this state?\n"
            f"{options}\nReply with A or B only."
        )
    return (
        f"{head}Question: {instructions}\n\nOptions:\n"
        f"{options}\nReply with the letter of the best option only."
    )


def item_prompt(item: Item, track: str) -> str:
    prompt = item.prompt
    if item.choices:
        lines = zip(ascii_uppercase, item.choices, strict=False)
        prompt += "\n\n" + "".join(f"{letter}) {choice}\n" for letter, choice in lines)
    if item.meta.get("verbatim"):
        return prompt
    what = SHORT_ANSWERS.get(item.answer_type)
    if what and track == "reason":
        prompt += f'\nThink step by step, then give {what} on the last line as "Answer: <answer>".'
    elif what:
        prompt += f"\nReply with {what} only."
    return prompt.strip()


def conversation(
    prompt: str, system_prompt: str, earlier: tuple[Message, ...] = ()
) -> tuple[Message, ...]:
    """Build the messages. A system prompt takes the place of any among the earlier turns."""
    if system_prompt:
        earlier = Message("system", system_prompt), *(m for m in earlier if m.role != "system")
    return *earlier, Message("user", prompt)


def _option_line(label: str, key: str, description: Any) -> str:
    text = _as_text(description)
    return f"{label}) {key} — {text}\n" if text else f"{label}) {key}\n"


def _as_text(value: Any, indent: int | None = None) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, indent=indent, ensure_ascii=False)
