"""Ways to correct a model's liking for one class: `python -m benchmarks.label_bias MODEL`.

It uses the model-written, model-labelled `reviews.csv` and `tickets.csv` in `examples`. Each is
scored as it is, and also skewed: one class keeps all its rows and the others two each,
averaged over the classes.
"""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from lvwb_tui.engines.base import Engine, Finished
from lvwb_tui.exchange import Decided, Reply, Request, ScoredText
from lvwb_tui.plan import Plan
from lvwb_tui.progress import no_progress
from lvwb_tui.run.model_slot import open_model
from lvwb_tui.suites.classify.prompts import Wording
from lvwb_tui.suites.classify.workload import Selection

Shares = np.ndarray  # by row and class
EMPTY_TEXTS = ("N/A", "", "[MASK]")


def shares_of(engine: Engine, requests: Sequence[Request]) -> Shares:
    engine.check(requests)
    replies: dict[int, Reply] = {}
    for ticket, request in enumerate(requests):
        engine.submit(ticket, request)
    while len(replies) < len(requests):
        replies |= {e.ticket: e.reply for e in engine.step() if isinstance(e, Finished)}
    masses = np.array([_masses(replies[ticket]) for ticket in range(len(requests))])
    return np.asarray(masses / masses.sum(axis=1, keepdims=True))


def _masses(reply: Reply) -> Sequence[float]:
    if isinstance(reply, Decided):
        return reply.readings[0].labels
    assert isinstance(reply, ScoredText), reply
    return [float(np.exp(one.logprob)) for one in reply.likelihoods]


def measure(engine: Engine, plan: Plan) -> None:
    chosen = Selection(plan, no_progress)
    data, usual = chosen.data, chosen.wording
    classes, count = data.classes, len(data.classes)
    gold = np.array([[one.key for one in classes].index(row.key) for row in chosen.rows])
    turns = [*map(usual.turn, chosen.rows), *(f"Text: {text}" for text in EMPTY_TEXTS)]
    skewed = [
        np.concatenate([np.flatnonzero(gold == c)[: None if c == top else 2] for c in range(count)])
        for top in range(count)
    ]
    requests: dict[str, Callable[[Wording, str], Request]] = {
        "names": Wording.names_request,
        "letters": lambda wording, turn: wording.letters_request(turn, [range(count)]),
    }
    for reading, request in requests.items():
        rotations = []
        for shift in range(count):
            data.classes = classes[shift:] + classes[:shift]
            wording = Wording(plan, data, [])
            asked = shares_of(engine, [request(wording, turn) for turn in turns])
            rotations.append(np.roll(asked, shift, axis=1))
        for way, correct in _ways(rotations[0], np.mean(rotations, axis=0), len(gold)).items():
            whole, *parts = (
                np.mean(correct(rows).argmax(axis=1) == gold[rows])
                for rows in (np.arange(len(gold)), *skewed)
            )
            name = Path(plan.data).name
            print(f"{name:12} {reading:8} {way:24} {whole:6.1%}  skewed {np.mean(parts):6.1%}")


def _ways(first: Shares, rotated: Shares, n: int) -> dict[str, Callable[[np.ndarray], Shares]]:
    """Return each correction, as a function of the rows that a file holds."""
    return {
        "none": lambda rows: first[rows],
        "empty text": lambda rows: first[rows] / first[n],
        "three empty texts": lambda rows: first[rows] / first[n:].mean(axis=0),
        "rotation": lambda rows: rotated[rows],
        "rotation and empty text": lambda rows: rotated[rows] / rotated[n],
        "mean of the rows": lambda rows: first[rows] / first[rows].mean(axis=0),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--quant", default="Q8_0")
    options = parser.parse_args()
    plan = Plan(model=options.model, quant=options.quant, suite="classify", threads=1)
    _, engine = open_model(plan, no_progress, lambda _: None)
    for name in ("reviews.csv", "tickets.csv"):
        path = Path(__file__).parents[1] / "examples" / name
        measure(engine, replace(plan, data=str(path)))
    engine.close()


if __name__ == "__main__":
    main()
