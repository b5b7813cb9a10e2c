"""Requests, and a runner's way of driving an engine."""

import random

from lvwb_tui.engines.base import Finished
from lvwb_tui.exchange import Decide, Generate, Message, Question, ScoreText

WORDS = "the order was late and its customer asked for a refund of 12 or 340 dollars today"


def words(count, seed):
    return " ".join(random.Random(seed).choices(WORDS.split(), k=count))


def generate(text, max_tokens=16, **fields):
    return Generate((Message("user", text),), max_tokens, **fields)


def ask(text, labels="ABCD"):
    return Question("q", "choice", "", None, (Message("user", text),), tuple(labels))


def case(seed, state_words=30):
    head = f"State:\n{words(state_words, seed)}\n\n"
    questions = (
        ask(
            f"{head}Question: Who?\nA) shop\nB) customer\nC) bank\nD) nobody\nReply with a letter."
        ),
        ask(f"{head}Question: How urgent is it, from 0 to 3? Reply with a number.", "0123"),
        ask(f"{head}Is a refund due?\nA) true\nB) false\nReply with A or B only.", "AB"),
    )
    return Decide(head, questions)


def choice(seed, shots=""):
    """A context and three continuations of different lengths, the first of one token."""
    context = f"{shots}Question: {words(3 + seed, seed)}\nAnswer:"
    endings = "A", f" {words(2, seed)}", f" {words(6 + seed, seed + 1)}"
    return ScoreText(tuple((context, ending) for ending in endings), shared=len(shots))


def events_of(engine, requests, *, check=True):
    if check:
        engine.check(requests)
    for ticket, request in enumerate(requests):
        engine.submit(ticket, request)
    events = []
    for _ in range(20_000):
        events += engine.step()
        if sum(isinstance(event, Finished) for event in events) == len(requests):
            return events
    raise AssertionError("the engine never finished")


def answer(engine, requests, *, check=True):
    events = events_of(engine, requests, check=check)
    replies = {event.ticket: event.reply for event in events if isinstance(event, Finished)}
    return [replies[ticket] for ticket in range(len(requests))]
