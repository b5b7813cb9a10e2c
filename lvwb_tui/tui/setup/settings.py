"""The rows of the set-up screen: what each shows, and which values it takes."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, Literal

from msgspec.structs import replace

from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import counted
from lvwb_tui.run.plan import Plan, check_settings, mode, parse_budgets, with_suite
from lvwb_tui.suites.base import DataReport
from lvwb_tui.suites.registry import SUITES, find_suite, not_taken

OTHER = "other…"


@dataclasses.dataclass(frozen=True)
class Setting:
    field: str  # of the plan
    title: str
    about: str
    kind: Literal["one", "many", "number", "text"]
    options: Mapping[Any, str] = dataclasses.field(default_factory=dict)  # value to description
    unset: str = ""  # shown for an empty value or a zero
    word: Callable[[Any], str] = str
    free_text: bool = False  # takes values beyond its options

    def shown(self, value: Any) -> str:
        if isinstance(value, tuple):
            return ", ".join(map(str, value)) or self.unset
        return self.unset if self.unset and not value else self.word(value)

    def applied(self, plan: Plan, value: Any) -> Plan:
        """Raises `LvwbError` if the plan would not run."""
        if self.kind == "number" and isinstance(value, str):
            value = self._number(value)
        if self.field == "budgets":
            value = parse_budgets(value.strip("()"))
        if self.kind == "many" and set(value) == set(self.options):
            value = ()
        before = plan = with_suite(plan, value) if self.field == "suite" else plan
        plan = replace(plan, **{self.field: value})
        if not plan.calibrate:
            plan = replace(plan, option_orders=0)
        if plan.data != before.data and (has_other_data(plan) or has_other_data(before)):
            plan = replace(plan, configs=(), columns="", data_options="")
        if plan.data != before.data:
            plan = replace(plan, difficulty="")
        if self.field in ("columns", "data_options"):
            plan = replace(plan, configs=())  # the sets may be others now
        if self.field == "tracks" and not has_other_data(plan):
            plan = replace(plan, configs=tuple(c for c in plan.configs if c in _sets(plan)))
        check_settings(plan)
        return plan

    def _number(self, typed: str) -> int:
        try:
            return int(typed.replace(",", "") or getattr(Plan(model=""), self.field))
        except ValueError:
            raise LvwbError(
                f"{typed!r} is not a whole number.", "Empty means the default."
            ) from None


def has_other_data(plan: Plan) -> bool:
    """A file, a folder or a Hub dataset, whose sets are known only once it is read."""
    return not find_suite(plan.suite).has_named(plan.data)


def settings_for(plan: Plan, report: DataReport | None = None) -> list[Setting]:
    suite = find_suite(plan.suite)
    suites = {name: other.description for name, other in SUITES.items()}
    tracks = {track.name: track.description for track in suite.tracks}
    modes = {"": "as the model's preset says", "general": "", "specialist": "ranked apart"}
    adapters = {
        "auto": "the best that the model allows",
        "logprobs": "first-token probabilities",
        "systemone": "a decision model's own readout",
        "sampled": "eight draws",
    }
    reading = [
        Setting("columns", "Columns", "Such as question=Prompt,answer=Gold.", "text", unset="auto"),
        Setting(
            "data_options",
            "Data options",
            "KEY=VALUE for type, answers, decimal, encoding, config, split.",
            "text",
            unset="auto",
        ),
    ]
    orders = Setting(
        "option_orders", "Option orders", "Rotations to average over.", "number", unset="one"
    )
    sets = _sets_in(report) if has_other_data(plan) else _sets(plan)
    rows = [
        Setting("suite", "Suite", f"{suite.description}.", "one", suites),
        Setting("profile", "Profile", f"{suite.profiles[plan.profile]}.", "one", suite.profiles),
        Setting("tracks", "Tracks", "What to measure.", "many", tracks, "all"),
        Setting("configs", "Sets", "Which sets of items to ask.", "many", sets, "all"),
        Setting(
            "data",
            "Data",
            "Where the items come from. It may be a path.",
            "one",
            suite.data,
            "auto",
            free_text=True,
        ),
        *(reading if has_other_data(plan) else ()),
        Setting(
            "limit", "Items a set", "Replaces the profile's count.", "number", unset="by profile"
        ),
        Setting(
            "reason_budget",
            "Reason budget",
            "Tokens for a reply on reason, thinking included.",
            "number",
            unset="by profile",
        ),
        Setting(
            "answer_budget",
            "Answer budget",
            "Tokens for a short reply on answer.",
            "number",
            unset="by profile",
        ),
        Setting(
            "budgets",
            "Budget curve",
            "Thinking budgets, such as 0,128,512. Other tracks run only if chosen.",
            "text",
            unset="none",
        ),
        Setting(
            "stop_loops",
            "Stop loops",
            "End a reply in an exact cycle. The run gets its own board.",
            "one",
            {False: "", True: ""},
            word=_yes_or_no,
        ),
        Setting(
            "calibrate",
            "Calibrate",
            "Also score decide with temperatures fitted on train cases.",
            "one",
            {False: "", True: ""},
            word=_yes_or_no,
        ),
        *([orders] if plan.calibrate else ()),
        Setting("seed", "Seed", "Makes a fresh draw. 0 is the usual one.", "number"),
        Setting(
            "mode",
            "Mode",
            "A specialist was trained on these tasks.",
            "one",
            modes,
            f"auto ({mode(replace(plan, mode=''))})",
        ),
        Setting("adapter", "Adapter", "How decisions are read from the model.", "one", adapters),
        Setting("difficulty", "Difficulty", "Such as easy,medium.", "text", unset="all"),
        Setting("manifest", "Manifest", "A file: what the model can do.", "text", unset="detected"),
        Setting(
            "system_prompt",
            "System prompt",
            "A file, or the text. The run gets its own board.",
            "text",
            unset="none",
        ),
        Setting(
            "chat_template",
            "Chat template",
            "A Jinja file. The run gets its own board.",
            "text",
            unset="the model's",
        ),
        Setting("parallel", "Parallel", "Requests in flight. 1 is exactly repeatable.", "number"),
        Setting(
            "fresh",
            "Reuse replies",
            "Stored replies are not asked for again.",
            "one",
            {False: "", True: ""},
            word=lambda fresh: "no" if fresh else "yes",
        ),
        Setting("name", "Run name", "A label on the leaderboard.", "text", unset="none"),
    ]
    hidden = [*not_taken(suite), *["tracks"] * (len(tracks) == 1)]
    return [row for row in rows if row.field not in hidden]


def _yes_or_no(value: bool) -> str:
    return "yes" if value else "no"


def _sets_in(report: DataReport | None) -> dict[str, str]:
    by_track = report.sets.values() if report else ()
    return {name: counted(size, "row") for sets in by_track for name, size in sets.items()}


def _sets(plan: Plan) -> dict[str, str]:
    tracks = find_suite(plan.suite).tracks
    chosen = [track for track in tracks if track.name in plan.tracks] or tracks
    return {name: about for track in chosen for name, about in track.sets.items()}
