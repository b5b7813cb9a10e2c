"""Describes one prediction."""

import json
import re
from collections.abc import Sequence
from textwrap import wrap

from rich.cells import cell_len, set_cell_size
from textual.content import Content

from lvwb_tui.charts import block_bar
from lvwb_tui.formatting import counted, figure, one_line, percent
from lvwb_tui.metrics import CAREFUL, Metric
from lvwb_tui.records import Prediction
from lvwb_tui.tui.inspector.items import favourite, given, rules_disagree
from lvwb_tui.tui.text import (
    ACCENT,
    BAD,
    GOOD,
    MUTED,
    OUTCOME_SIGNS,
    OUTCOME_STYLES,
    WARN,
    Part,
    lines,
    text,
)

_ENDINGS = {
    "length": "cut off by the token budget",
    "context": "cut off by the model's context",
    "loop": "stopped",
}
HEADING = "bold $text-secondary"
_STEP = re.compile(r"Step (\d+): (.+)")  # the title of a section of the workspace suite
_THINK, _END_THINK = "<think>", "</think>"


def answers(p: Prediction, metrics: Sequence[Metric]) -> Content:
    """Show the answer that was read from the reply, above the expected one."""
    outcome = p.outcome or "error"
    if outcome == "measured":
        return text((f"{metrics[0].title:<9} ", MUTED), metrics[0].show(p.value))
    answer = text(
        ("Answer    ", MUTED),
        (f"{OUTCOME_SIGNS[outcome]} ", OUTCOME_STYLES[outcome]),
        (given(p), f"bold {OUTCOME_STYLES[outcome]}") if given(p) else ("none was read", MUTED),
    )
    expected = (p.expected, "bold") if p.expected else ("not in this file", MUTED)
    return lines(answer, text(("Expected    ", MUTED), expected))


def why(p: Prediction, metrics: Sequence[Metric]) -> Content:
    """Show the outcome with its reason, and what the track's other rules made of the reply."""
    outcome = p.outcome or "error"
    title = f"{outcome.replace('_', ' ').capitalize()}."
    rows: list[Part] = [text((title, f"bold {OUTCOME_STYLES[outcome]}"), " ", p.why or p.error)]
    if rules_disagree(p) and any(metric.key == CAREFUL.key for metric in metrics):
        read = p.extracted or favourite(p) or "no answer"
        mark = "right" if p.correct else "wrong"
        rows.append((f"≠ The LvW rules read {read}, and mark it {mark}.", WARN))
    return lines(*rows, (" · ".join(_facts(p)), MUTED))


def option_bars(p: Prediction, width: int, _height: int = 0) -> Content:
    """Draw the model's and the expected shares side by side, and mark each one's favourite."""
    options = list(p.gold | p.probabilities)
    names = min(max(cell_len(one_line(option)) for option in options), max(8, width // 3))
    room = max(4, min((width - names - 18) // 2, 30))
    gold_title = "Expected" if p.gold else "Expected: not in this file"
    rows: list[Part] = [(f"{'':<{names + 2}}{'Model':<{room + 9}}{gold_title}", "bold")]
    for option in options:
        parts: list[Part] = [set_cell_size(one_line(option), names)]
        for shares, style in ((p.probabilities, ACCENT), (p.gold, GOOD)):
            if shares:
                share = shares.get(option, 0.0)
                mark = "▸" if share == max(shares.values()) else " "
                parts += [f" {mark}{percent(share):>6} ", (block_bar(share, room), style)]
        rows.append(text(*parts))
    return lines(*rows)


def own_sections(p: Prediction) -> Content:
    """Show an agent's steps, and then what else the suite added."""
    return Content("\n\n").join(filter(None, (timeline(p), evidence(p))))


def timeline(p: Prediction, width: int = 0) -> Content:
    """Draw an agent's steps in order: each with its thought, its call and the result.

    With a `width`, long lines are wrapped so that they stay behind the margin.
    """
    steps = [(found, body) for title, body in p.sections if (found := _STEP.fullmatch(title))]
    rows: list[Part] = []
    for step, body in steps:
        style = BAD if step[2] == "no valid reply" else ACCENT
        rows.append(text((f"● {step[1]} ", style), (step[2], "bold")))
        margin = ("  " if step is steps[-1][0] else "│ ", MUTED)
        for line in body.splitlines():
            parts = wrap(line, width - 3, subsequent_indent="  ") if width > 12 else [line]
            rows += [text(margin, (part, _step_style(line))) for part in parts]
    return lines(*rows)


def evidence(p: Prediction) -> Content:
    """Show the sections that the suite added, except those that repeat the question."""
    asked = p.item.get("text")
    return Content("\n\n").join(
        lines((title, HEADING), body)
        for title, body in p.sections
        if not (_STEP.fullmatch(title) or body == asked or title == "Task")
    )


def _step_style(line: str) -> str:
    if line.startswith('← {"error"'):
        return BAD
    return {"→": "$foreground", "←": MUTED}.get(line[:1], f"italic {MUTED}")


def thinking_and_reply(p: Prediction) -> tuple[str, str]:
    """Split the stored output, which may begin with the thought or with bare marks for it."""
    if not p.output.lstrip().startswith(_THINK):
        return p.reasoning, p.output
    thought, _, reply = p.output.lstrip().removeprefix(_THINK).partition(_END_THINK)
    return p.reasoning or thought, reply


def prompt_text(p: Prediction) -> tuple[str, Content]:
    """Return a title and a body: the prompt, or else the item, if the file holds either."""
    if p.prompt:
        return "Prompt, exactly as the model saw it", text(p.prompt)
    if p.item:
        return "Item (no prompt was recorded)", text(
            json.dumps(p.item, indent=1, ensure_ascii=False)
        )
    return "Prompt", text(("This file holds no prompts or items.", MUTED))


def _facts(p: Prediction) -> list[str]:
    facts = [
        "" if p.type == "noul" else p.type,
        counted(p.output_tokens, "token") if p.output_tokens else "",
        figure(p.ms, "ms") if p.ms else "",
        f"{percent(p.label_mass)} on the labels" if p.label_mass is not None else "",
        f"confidence {percent(p.confidence)}" if p.confidence is not None else "",
        _ENDINGS.get(p.finish, "cut off" if p.truncated else ""),
        "thought closed at the budget" if p.forced else "",
        f"temperature {p.temperature:.2f}" if p.temperature else "",
        "in a loop" if p.looped else "",
        "reused from an earlier run" if p.reused else "",
    ]
    return list(filter(None, facts))
