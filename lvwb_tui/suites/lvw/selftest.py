"""Checks this installation's scoring against known answers."""

import json
from math import isclose

from lvwb_scorer.decisions import prior_scores, score_decision, summarise_decisions, uniform_scores
from lvwb_scorer.items import WORKFLOWS, Item, Question
from lvwb_scorer.marking import mark_reply
from lvwb_scorer.statistics import wilson_interval
from lvwb_tui.suites.lvw.data import BuiltinDataset
from lvwb_tui.suites.picking import spread


def run_checks() -> dict[str, bool]:
    data = BuiltinDataset()
    items = data.items("generated") or []
    train, test = (
        [case for workflow in WORKFLOWS for case in data.cases(workflow, split)]
        for split in ("train", "test")
    )
    question = Question("q", "score", "", ["a", "b", "c"], ("0", "1", "2"), (0.6, 0.3, 0.1))
    example = score_decision(question, {"0": 0.7, "1": 0.2, "2": 0.1})
    gold = summarise_decisions(
        [
            score_decision(q, dict(zip(q.options, q.gold, strict=True)))
            for case in test
            for q in case.questions
        ]
    )
    prior, uniform = map(summarise_decisions, (prior_scores(train, test), uniform_scores(test)))
    ideal = [mark_reply(item, _ideal_reply(item)) for item in items]
    blank = [mark_reply(item, "") for item in items]
    bracketed = mark_reply(Item("i", "mmlu", "?", ("x", "y"), "B", "mc"), "Answer: <B>")
    return {
        "KL of the worked example": isclose(example.kl, 0.0291491, abs_tol=1e-7),
        "Brier of the worked example": isclose(example.brier, 0.02),
        "Wilson interval of 5 in 10": isclose(wilson_interval(5, 10)[0], 0.2366, abs_tol=1e-4),
        "profiles pick upstream's rows": list(spread(range(228), 40)[:5]) == [0, 5, 11, 17, 22],
        "built-in data is whole": (len(train), len(test), len(items)) == (1500, 500, 225),
        "the gold scores 100%": gold.accuracy == 1 and abs(gold.kl_from_gold) < 1e-5,
        "Prior has a lower KL than Uniform": prior.kl_from_gold < uniform.kl_from_gold,
        "ideal replies are right by both rules": all(m.correct and m.careful for m in ideal),
        "empty replies are right by neither": not any(m.correct or m.careful for m in blank),
        "only careful marking reads <B>": bracketed.careful and not bracketed.correct,
    }


def _ideal_reply(item: Item) -> str:
    if item.answer_type == "json":
        return json.dumps(item.meta["values"])
    if item.answer_type == "mermaid":
        nodes = list(dict.fromkeys(label for edge in item.meta["edges"] for label in edge))
        links = [
            " --> ".join(f"n{nodes.index(label)}[{label}]" for label in edge)
            for edge in item.meta["edges"]
        ]
        return "\n".join(["flowchart TD", *links])
    return f"Answer: {item.answer}"
