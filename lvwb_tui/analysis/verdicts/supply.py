"""Counts the questions that a run has asked, and those that its data holds. Uses no network."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from msgspec.structs import replace

from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.errors import LvwbError
from lvwb_tui.files import collected_notices
from lvwb_tui.plan import Plan
from lvwb_tui.progress import no_progress
from lvwb_tui.run.plans import suite_plan
from lvwb_tui.suites.registry import find_suite, suite_of

_LARGEST_READ = 2_000_000  # bytes. A larger file would keep a screen waiting for its verdict.


@dataclass(frozen=True)
class Supply:
    """One track's questions, by set. A case with several decisions counts once."""

    asked: Mapping[str, int]
    held: Mapping[str, int]  # lacks a set whose size is not known

    @property
    def is_known(self) -> bool:
        return self.asked.keys() <= self.held.keys()

    def further(self, count: int) -> int | None:
        """Return how many more it asks to take `count` of each set, or all for 0, if known."""
        if not (count or self.is_known):
            return None
        sizes = {name: self.held.get(name, count) for name in self.asked}
        return sum(max(0, min(count or n, n) - self.asked[name]) for name, n in sizes.items())


def asked_by_set(run: LoadedRun, track: str) -> dict[str, int]:
    if predictions := run.predictions_of(track):
        return dict(Counter(name for name, _ in {(p.config, p.id) for p in predictions}))
    scores, count = run.result.tracks[track], suite_of(run.result).hooks().count_units
    return {name: count(scores, name) for name in scores.per_config}


def items_taken(plan: Plan, track: str) -> int:
    """Return how many questions of each set a plan takes, or 0 if it takes all."""
    suite = find_suite(plan.suite)
    return plan.limit * suite.limit_step or suite.profile_items(plan, track)


def supply_of(run: LoadedRun, plan: Plan, track: str) -> Supply:
    asked, taken = asked_by_set(run, track), items_taken(plan, track)
    if not taken:
        return Supply(asked, asked)
    suite, source = find_suite(plan.suite), run.result.data.source if run.result.data else ""
    sizes = suite.official_sizes if source == "official" else {}
    if source in ("local", "builtin"):
        sizes = _sizes_on_disk(plan)
    short = {name: count for name, count in asked.items() if count < taken - plan.shots}
    return Supply(asked, {**short, **sizes.get(suite.fed_like(track), {})})


def _sizes_on_disk(plan: Plan) -> Mapping[str, Mapping[str, int]]:
    try:
        changed = 0
        if not find_suite(plan.suite).has_named(plan.data):
            path = Path(plan.data)
            files = [file.stat() for file in (path.rglob("*") if path.is_dir() else [path])]
            if sum(file.st_size for file in files) > _LARGEST_READ:
                return {}
            changed = max((file.st_mtime_ns for file in files), default=0)
        with collected_notices():  # the run has shown them already
            whole = replace(suite_plan(plan), profile="standard", limit=0, tracks=(), configs=())
            return _described(whole, changed)
    except (LvwbError, OSError):  # the run that is offered will say what is wrong with the data
        return {}


@lru_cache(maxsize=32)
def _described(plan: Plan, _changed: int) -> Mapping[str, Mapping[str, int]]:
    describe = find_suite(plan.suite).hooks().describe
    return describe(plan, no_progress).sets if describe else {}
