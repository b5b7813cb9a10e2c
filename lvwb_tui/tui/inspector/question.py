"""Shows what a prediction's question asked, without the prompt template around it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from string import ascii_uppercase

from textual.content import Content

from lvwb_tui.formatting import one_line
from lvwb_tui.records import Prediction
from lvwb_tui.tui.text import ACCENT, MUTED, Part, lines, text

_SUMMARY_LENGTH = 200


@dataclass(frozen=True)
class Question:
    asked: str  # empty if the file holds neither the item nor its prompt
    context: str = ""  # what it is asked about, such as a case's state or the earlier turns
    options: Mapping[str, str] = field(default_factory=dict)  # by label


def question_of(p: Prediction) -> Question:
    """Read the question from the stored item, by the shape that each suite gives it."""
    match p.item:
        case {"state": state, "question": {"instructions": asked} as question}:
            return Question(_plain(asked), _plain(state), _options(question.get("criteria")))
        case {"state": state, "question": str(asked), "options": dict(options)}:
            return Question(asked, _plain(state), _rotated(options, p.details.get("trial")))
        case {"decision": {"instructions": asked, "descriptions": options}}:
            return Question(_plain(asked), options=_options(options))
        case {"messages": [*earlier, {"content": asked}]}:
            return Question(_plain(asked), "\n".join(map(_turn, earlier)))
        case {"prompt": str(asked), "choices": list(choices)}:
            return Question(
                asked, options=_options(dict(zip(ascii_uppercase, choices, strict=False)))
            )
        case {"prompt": str(asked)} | {"text": str(asked)}:
            return Question(asked)
        case {"trigger": dict(trigger)}:
            told = (trigger.get(key) for key in ("title", "details", "text", "prompt", "note"))
            return Question("\n".join(map(_plain, filter(None, told))))
    if p.details.get("kind") in ("options", "several true", "target"):
        examples, _, asked = p.prompt.strip().rpartition("\n\n")
        return Question(asked, examples)
    return Question(p.prompt)


def question_text(p: Prediction) -> Content:
    """Show the question, what it is about, and its options."""
    question = question_of(p)
    rows: list[Part] = [
        (question.asked.strip(), "bold")
        if question.asked.strip()
        else ("This file does not hold the questions.", MUTED)
    ]
    if question.context:
        rows.append((question.context, MUTED))
    if question.context and question.options:
        rows.append("")
    rows += [text((f"{label}: ", ACCENT), option) for label, option in question.options.items()]
    return lines(*rows)


def question_line(p: Prediction) -> str:
    """Name a question in one line of a list. Only a file without questions gives its id."""
    question = question_of(p)
    words = " · ".join(filter(None, (question.asked, question.context))) or item_name(p)
    return one_line(words[:_SUMMARY_LENGTH])


def item_name(p: Prediction) -> str:
    name = p.id if p.config in p.id else f"{p.config}/{p.id}"
    return one_line(f"{name} {p.question}")


def _plain(value: object) -> str:
    """Write a value for reading: a mapping as one line for each key."""
    if isinstance(value, dict):
        return "\n".join(f"{key}: {_inline(inner)}" for key, inner in value.items())
    return _inline(value)


def _inline(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _turn(message: object) -> str:
    match message:
        case {"role": role, "content": content}:
            return f"{role}: {_inline(content)}"
    return _inline(message)


def _options(described: object) -> dict[str, str]:
    if isinstance(described, list):  # the levels of a score
        described = dict(enumerate(described))
    if not isinstance(described, dict):
        return {}
    return {str(label): _inline(about) for label, about in described.items() if about is not None}


def _rotated(options: Mapping[str, object], trial: object) -> dict[str, str]:
    """Return JF100's options as they were shown: each trial rotates them by one place."""
    labels, turn = sorted(options), trial if isinstance(trial, int) else 0
    return {
        label: _inline(options[labels[(place + turn) % len(labels)]])
        for place, label in enumerate(labels)
    }
