"""Labelled files, and scripted models that classify them."""

import math
import re

from lvwb_tui.exchange import Likelihood, ScoredText
from lvwb_tui.plan import new_plan

CLASSES = ("billing", "returns", "shipping")


def write_rows(folder, count=12, classes=CLASSES, name="tickets.csv"):
    """Row n is about its class, and the classes take turns."""
    labels = (classes[n % len(classes)] for n in range(count))
    lines = (f"Ticket {n} is about {label}.,{label}\n" for n, label in enumerate(labels))
    (path := folder / name).write_text("text,label\n" + "".join(lines))
    return path


def plan(path, model="tiny", **fields):
    return new_plan(model=model, suite="classify", data=str(path), **fields)


def topic(prompt):
    """The number and the class of the prompt's last text, or None for an empty text."""
    found = re.search(r"Ticket (\d+) is about (.+?)\.", prompt.rpartition("Class: ")[2])
    return (int(found[1]), found[2]) if found else None


def classifying(believes=lambda number, gold: gold, *, liking=None, sure=lambda number: 4.0):
    """A model that multiplies its `liking` for each class by its belief about the text."""

    def respond(request):
        prompt = request.messages[-1].content
        about = topic(prompt)

        def logprob(name):
            belief = sure(about[0]) if about and believes(*about) == name else 1
            return math.log(belief * (liking or {}).get(name, 1) / 1e4)

        scores = (Likelihood(logprob(ending.strip()), 1, False) for _, ending in request.pairs)
        return ScoredText(tuple(scores), 10, 5.0, prompt=f"<user>{prompt}")

    return respond
