"""What a speed test measures: which loads, on which model, and the command that says so."""

from dataclasses import dataclass

from lvwb_tui.errors import LvwbError, check_range
from lvwb_tui.options import whole_numbers
from lvwb_tui.plan import MAX_PARALLEL, Plan, command_line
from lvwb_tui.run.speed.meter import speed_plan
from lvwb_tui.run.speed.timing import Load

SHORTEST_CONTEXT, LONGEST_CONTEXT = 100, 1_000_000
MOST_TOKENS, MOST_REPEATS = 100_000, 100


@dataclass(frozen=True, kw_only=True)
class SpeedGrid:
    concurrency: tuple[int, ...] = (1, 4, 8, 16)
    contexts: tuple[int, ...] = (500, 2000, 6000)
    max_tokens: int = 128
    repeats: int = 1

    def check(self) -> None:
        if not (self.concurrency or self.contexts):
            raise LvwbError("There is nothing to measure.", "Give --concurrency or --contexts.")
        for flag, values, low, high in (
            ("--concurrency", self.concurrency, 1, MAX_PARALLEL),
            ("--contexts", self.contexts, SHORTEST_CONTEXT, LONGEST_CONTEXT),
            ("--max-tokens", [self.max_tokens], 2, MOST_TOKENS),
            ("--repeats", [self.repeats], 1, MOST_REPEATS),
        ):
            for value in values:
                check_range(flag, value, low, high)

    def loads(self) -> list[Load]:
        """List the loads, smallest first, since an engine's cache only grows."""
        levels, sizes = sorted(set(self.concurrency)), sorted(set(self.contexts))
        return [
            *(Load(level, max(4, level) * self.repeats) for level in levels),
            *(Load(1, 2 * self.repeats, size) for size in sizes),
        ]


def parse_counts(flag: str, text: str) -> tuple[int, ...]:
    return () if text.strip().lower() == "none" else whole_numbers(flag, text)


def speed_command(plan: Plan) -> str:
    return "lvwb speed" + command_line(speed_plan(plan)).removeprefix("lvwb run")
