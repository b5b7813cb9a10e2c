"""Describes one prediction."""

import json
from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size
from textual.content import Content

from lvwb_tui.charts import block_bar
from lvwb_tui.formatting import counted, figure, one_line, percent
from lvwb_tui.metrics import CAREFUL, Metric
from lvwb_tui.records import Prediction
from lvwb_tui.tui.inspector.items import favourite, rules_disagree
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
_THINK, _END_THINK = "<think>", "</think>"


def verdict(p: Prediction, metrics: Sequence[Metric]) -> Content:
    """Show the outcome, the gold, and what each of the track's metrics made of the reply."""
    outcome = p.outcome or "error"
    title = f"{OUTCOME_SIGNS[outcome]} {outcome.replace('_', ' ')}"
    rows: list[Part] = [text((title, f"bold {OUTCOME_STYLES[outcome]}"), "  ", p.why or p.error)]
    if outcome == "measured":
        rows.append(text((f"{metrics[0].title:<8} ", MUTED), metrics[0].show(p.value)))
    else:
        rows.append(text(("Gold     ", MUTED), p.expected or ("not in this file", MUTED)))
        for metric in [m for m in metrics if m.counts_right] or metrics:
            read = p.careful_extracted if metric.key == CAREFUL.key else p.extracted or favourite(p)
            title = metric.title if len(metrics) > 1 else "Read"
            rows.append(_reading(title, read, right=p.is_right(metric)))
    if rules_disagree(p):
        rows.append(("≠ The two rules disagree.", WARN))
    return lines(*rows, (" · ".join(_facts(p)), MUTED))


def option_bars(p: Prediction, width: int, _height: int = 0) -> Content:
    """Draw predicted and gold shares side by side, and mark each one's favourite."""
    options = list(p.gold | p.probabilities)
    names = min(max(cell_len(one_line(option)) for option in options), max(8, width // 3))
    room = max(4, min((width - names - 18) // 2, 30))
    gold_title = "Gold" if p.gold else "Gold: not in this file"
    rows: list[Part] = [(f"{'':<{names + 2}}{'Predicted':<{room + 9}}{gold_title}", "bold")]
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
    """Show what the suite itself added, such as a transcript."""
    blocks = (lines((title, "bold $text-secondary"), body) for title, body in p.sections)
    return Content("\n\n").join(blocks)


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


def _reading(rule: str, extracted: str, *, right: bool) -> Content:
    return text(
        (f"{rule:<9}", MUTED),
        ("✓ ", GOOD) if right else ("✗ ", BAD),
        extracted or ("nothing extracted", MUTED),
    )


def _facts(p: Prediction) -> list[str]:
    facts = [
        p.type,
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
