"""Items whose answers are their own numbers, and models that know just some of them."""

from tests.support.data import item_row, write_data
from tests.support.scripted import said


def write_sums(folder, count):
    fields = {"choices": [], "answer_type": "number"}
    rows = [
        item_row("gsm8k", n, prompt=f"What is {n} plus nothing?", answer=str(n), **fields)
        for n in range(count)
    ]
    return write_data(folder, gsm8k=rows)


def knows(numbers):
    """A scripted engine's `respond`."""

    def respond(request):
        number = int(request.messages[-1].content.split()[2])
        return said(request, f"Answer: {number if number in numbers else -1}")

    return respond
