"""How marking time grows with a reply's length: `python -m benchmarks.marking_speed`.

Every answer type meets every awkward shape at a small size. The slowest shapes, and those whose
time grows most steeply, are then timed at 1 MB. It exits with 1 if one of these grows much faster
than the reply. Times are CPU times, so a busy machine disturbs them little.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass

from lvwb_scorer import Item, mark_reply
from lvwb_scorer.marking import is_looping
from lvwb_scorer.marking.ifeval import CHECKS

SMALL, LARGE = 16_000, 1_000_000
GROWTH = 4  # the long reply is this many times the short one
TOO_STEEP = 2 * GROWTH  # halfway to quadratic, on a log scale
TOO_SHORT_TO_TELL = 0.004  # seconds

Shape = Callable[[int], str]


def item(answer_type: str, answer: str = "", choices: tuple[str, ...] = (), **meta: object) -> Item:
    return Item("q", "generated", "Which of 3 is it?", choices, answer, answer_type, meta)


_ARGUMENTS = {"keywords": ["a"], "forbidden_words": ["b"], "keyword": "a", "letter": "a"}
ITEMS = {
    "mc": item("mc", "B", ("Iron", "Mercury", "18", "None")),
    "number": item("number", "18"),
    "exact": item("exact", "Sunday"),
    "exact list": item("exact", "ant, bee"),
    "json": item("json", values={"a": 1}),
    "mermaid": item("mermaid", edges=[["Sow", "Reap"]]),
    "ifeval": item("ifeval", instruction_id_list=list(CHECKS), kwargs=[_ARGUMENTS] * len(CHECKS)),
}


def repeated(piece: str, start: str = "", end: str = "") -> Shape:
    """Repeat a piece of text. An @ in it counts up, so that no two repeats are alike."""

    def shape(size: int) -> str:
        count = size // len(piece.replace("@", "123456"))
        return start + "".join(piece.replace("@", f"{n + 100000}") for n in range(count)) + end

    return shape


def nested(opener: str, middle: str, closer: str) -> Shape:
    def shape(size: int) -> str:
        depth = size // len(opener + closer)
        return opener * depth + middle + closer * depth

    return shape


_CHART = "flowchart TD\n"
_RUNS = (*' \n\t*-.,:9aA{}[(<"`$_#\\?=!', "a ", "9 ", "9,", "<<", "**a", "[a", "A ", "so ", "\r")
_LOOPS = (
    *("The total is @ apples. ", "Iron is not it, nor is Mercury @\n", "Wait, let me think. "),
    *("Answer: ", "Answer: @\n", "Answer: x@\n", "Answer: x\n", "the answer is maybe x@? "),
    *("\\boxed{", "<answer>", "Answer: 1. Count @\n", "answer for ", "Question: what of @?\n"),
    *("Is that really the right one?\n", "Is 3 really the right one?\n", "A) Iron\nB) Mercury\n"),
    *("A) @\nB) @\n", "B is correct @. ", "- ant@\n", "ant, ", "1 + @ = ", " (a", "not ", "x@.\n"),
    *("```", "```a\n", "```\n{@\n```", "{@}", '{"a":', '"\\', "<think>", "</think>", _CHART),
)
_MATHS = ("\\frac{", "\\frac{1}{", "\\sqrt{", "\\text{", "2^", "9²", "1.(", "3x+", "@ times ", "1-")
_PROSE = ("@ times 8, or ", "twice @ eggs ", "@ and ", "x = @, ", "what is the ", "@ eggs, 3 eggs ")
_LEAD_INS = (
    *("It is:\nB) Mercury\n", "It is @:\nA) Iron\nB) @ is not\n", "The others @:\nB) Mercury\n"),
    *("It is **iron** and ", "So it is B) @. ", "Answer:\nA) Iron\nB) It is @\n"),
)
_IN_A_CHART = (*'a -[("|;&', "a[", "a(", "a{", "a-", "a&", "a-->", "a-->|", "n@-->m@\n", "a@&")
SHAPES: dict[str, Shape] = {
    **{f"x + {run!r}… + x": repeated(run, "x", "x") for run in _RUNS},
    **{f"'Answer: ' + {run!r}…": repeated(run, "Answer: ", "x") for run in " *,9("},
    **{f"'A) ' + {run!r}…": repeated(run, "A) ", "x") for run in " *,("},
    **{f"{loop!r}…": repeated(loop) for loop in (*_LOOPS, *_MATHS, *_PROSE, *_LEAD_INS)},
    **{f"chart + {run!r}…": repeated(run, f"{_CHART}a", "x") for run in _IN_A_CHART},
    "chart + label of spaces": repeated(" ", f"{_CHART}a[", "x"),
    "chart + many to many": lambda n: _CHART + "-->".join([repeated("a@&", end="z")(n // 2)] * 2),
    "chart + late bracket": repeated("a[", _CHART, "]"),
    "a loop that ends otherwise": repeated("a", end="b" + "a" * 60),
    "questions about old numbers": repeated("@\nIs @ really the right one?\n"),
    "nested braces": nested("{", "", "}"),
    "nested lists": nested("[", "", "]"),
    "nested objects": nested('{"a":', "1", "}"),
    "nested broken objects": nested('{"a":', "x", "}"),
}

# These invite quadratic work that is too slight to show at the small size.
ALWAYS_LARGE = {
    "mc": ("'A) @\\nB) @\\n'…", "questions about old numbers"),
    "number": ("'Answer: x\\n'…", "'Is 3 really the right one?\\n'…"),
    "exact": ("'the answer is maybe x@? '…",),
    "json": ("nested objects", "nested broken objects", "a loop that ends otherwise"),
    "mermaid": ("chart + many to many", "chart + '['…", "chart + 'a('…", f"{_CHART!r}…"),
}


def seconds(asked: Item, reply: str, cut_off: bool) -> float:
    began = time.process_time()
    mark_reply(asked, reply, cut_off=cut_off)
    is_looping(reply)
    return time.process_time() - began


@dataclass(frozen=True)
class Timing:
    shape: str
    cut_off: bool
    seconds: float
    growth: float  # over the time at a quarter of the size; 0 if too short to tell


def measure(asked: Item, shape: str, cut_off: bool, size: int) -> Timing:
    short, long = (seconds(asked, SHAPES[shape](n), cut_off) for n in (size // GROWTH, size))
    return Timing(shape, cut_off, long, long / max(short, 1e-6) if long > TOO_SHORT_TO_TELL else 0)


def worst(timings: list[Timing], count: int) -> list[Timing]:
    slowest = sorted(timings, key=lambda timing: -timing.seconds)
    steepest = sorted(timings, key=lambda timing: -timing.growth)
    return list({t.shape: t for t in slowest[:count] + steepest[:count]}.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worst", type=int, default=2, help="how many of each to take to 1 MB")
    parser.add_argument("--type", action="append", choices=ITEMS, dest="types")
    arguments = parser.parse_args()
    linear = True
    for kind in arguments.types or ITEMS:
        asked = ITEMS[kind]
        screened = SHAPES if arguments.worst else {}
        small = [measure(asked, shape, cut, SMALL) for shape in screened for cut in (False, True)]
        suspects = dict.fromkeys(ALWAYS_LARGE.get(kind, ()), False)
        suspects |= {timing.shape: timing.cut_off for timing in worst(small, arguments.worst)}
        print(f"{kind}: {len(screened)} shapes at {SMALL:,} characters, then at {LARGE:,}:")
        for shape, cut_off in suspects.items():
            timing = measure(asked, shape, cut_off, LARGE)
            linear &= timing.growth < TOO_STEEP
            print(f"  {timing.seconds:6.2f} s  ×{timing.growth:.1f}  {timing.shape}", flush=True)
    return 0 if linear else 1


if __name__ == "__main__":
    raise SystemExit(main())
