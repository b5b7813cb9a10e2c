"""Writes and scores upstream's outcome file: one JSON line for each system, item and trial."""

import json
import math
from itertools import combinations
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from lvwb_scorer.errors import ScorerError
from lvwb_scorer.files import read_json_lines
from lvwb_tui.data.rows import converted, read_rows
from lvwb_tui.errors import LvwbError
from lvwb_tui.progress import no_progress
from lvwb_tui.records import Prediction, Result
from lvwb_tui.suites.base import Export
from lvwb_tui.suites.jf100 import metrics, trials
from lvwb_tui.suites.jf100.items import SEEDS, Item, open_items
from lvwb_tui.suites.jf100.summary import budget_of, record_of

_TEXT_ONLY = (
    "reasoning_tokens_retokenized",
    "thinking_present",
    "logprobs_present",
    "lp_token_count",
    "answer_token_probability",
    "answer_token_logprob",
    "answer_token_index",
    "alignment",
)


class _Row(Struct, frozen=True, kw_only=True):
    system: str
    item_id: str
    trial: int
    gold: str
    answer: Literal["A", "B", "C", "D"] | None
    correct: bool
    status: Literal["ok", "service_error", "generation_limit", "invalid_output"]
    elapsed_ms: float | None = None
    answer_token_probability: float | None = None
    confidence: float | None = None


def export(wanted: Export) -> dict[str, bytes]:
    if wanted.exposure or wanted.publish:
        raise LvwbError("JF100 has no such metadata.", "Leave out --exposure and --publish.")
    rows = [_row(result, one) for result, predictions in wanted.runs for one in predictions]
    if len({(row["system"], row["item_id"], row["trial"]) for row in rows}) < len(rows):
        raise LvwbError(
            "Two of these runs are of one model at one budget.", "Export them one at a time."
        )
    text = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    return {"outcomes.jsonl": text.encode()}


def score_file(path: Path, data: str) -> dict[str, Any] | None:
    """Return each system's metrics and its gaps to the others, or None for another kind of file."""
    if not _is_outcome_file(path):
        return None
    items = {item.id: item for item in open_items(data, no_progress).items}
    systems: dict[str, dict[tuple[str, int], metrics.Record]] = {}
    for place, fields in read_rows(path):
        row = converted(fields, _Row, place)
        own = systems.setdefault(row.system, {})
        if (row.item_id, row.trial) in own:
            raise LvwbError(f"{place} repeats an item and trial of its system.", "Delete one.")
        own[row.item_id, row.trial] = _checked(row, items, place)
    records = {name: list(own.values()) for name, own in systems.items()}
    report = {name: metrics.condition_metrics(own, len(items)) for name, own in records.items()}
    for y, x in combinations([name for name in report if report[name]["complete"]], 2):
        gaps = metrics.minus(metrics.pair_values(records[x]), metrics.pair_values(records[y]))
        report[x].setdefault("minus", {})[y] = {
            "difference": report[x]["accuracy"] - report[y]["accuracy"],
            "interval": list(metrics.bootstrap(gaps)),
        }
    return report


def _is_outcome_file(path: Path) -> bool:
    try:
        _, first = next(read_json_lines(path))
    except (ScorerError, StopIteration):
        return False
    return {"item_id", "trial"} <= first.keys()


def _checked(row: _Row, items: dict[str, Item], place: str) -> metrics.Record:
    if row.item_id not in items or row.trial not in range(len(SEEDS)):
        raise LvwbError(
            f"{place} is for {row.item_id}, trial {row.trial}, which the items do not have.",
            "Give the item file that was run with --data.",
        )
    record = metrics.Record(
        item=items[row.item_id],
        trial=row.trial,
        status=row.status,
        answer=row.answer,
        ms=row.elapsed_ms,
        confidence=row.answer_token_probability if row.confidence is None else row.confidence,
    )
    sound = (row.gold, row.correct) == (record.item.gold(row.trial), record.correct)
    if not sound or (row.status == "ok" and not row.answer):
        raise LvwbError(
            f"{place} has a gold, an answer or a verdict that does not follow from its item.",
            "Check that --data is the item file that was run.",
        )
    return record


def _row(result: Result, prediction: Prediction) -> dict[str, Any]:
    record, native, budget = (
        record_of(prediction),
        prediction.details["native"],
        budget_of(prediction),
    )
    item, trial, model = record.item, record.trial, result.title
    if native:
        served = str(result.settings.get("server_model", model))
        body = trials.native_body(trials.native_request(item, trial), served)
    else:
        prompt = str(result.settings.get("system_prompt", ""))
        body = trials.chat_body(trials.chat_request(item, trial, budget, prompt))
    written = not (native or prediction.error)
    return {
        "item_id": item.id,
        "trial": trial,
        "gold": item.gold(trial),
        "answer": record.answer,
        "correct": record.correct,
        "status": record.status,
        "elapsed_ms": prediction.ms,
        "domain": item.domain,
        "difficulty": item.difficulty,
        "pair_id": item.pair_id,
        "request_sha256": trials.body_hash(body),
        **dict(zip(_TEXT_ONLY, _token_facts(prediction) if written else [None] * 8, strict=True)),
        "confidence": prediction.confidence if native else None,
        "usage": _usage(prediction) if written else None,
        "finish_reason": ("stop" if prediction.finish == "stop" else "length") if written else None,
        "system": model if native else f"{model} / {budget or 'off'}",
        "model": model,
        "budget": None if native else budget,
    }


def _token_facts(prediction: Prediction) -> list[object]:
    details, probability = prediction.details, prediction.confidence
    has_probabilities = "thought_tokens" in details
    return [
        details.get("thought_tokens") if prediction.reasoning else 0,
        bool(prediction.reasoning),
        has_probabilities,
        prediction.output_tokens if has_probabilities else 0,
        probability,
        math.log(probability) if probability else None,
        details.get("token_index"),
        details["alignment"],
    ]


def _usage(prediction: Prediction) -> dict[str, object]:
    prompt = prediction.details["prompt_tokens"]
    return {
        "completion_tokens": prediction.output_tokens,
        "prompt_tokens": prompt,
        "total_tokens": prediction.output_tokens + prompt,
        "prompt_tokens_details": None,
    }
