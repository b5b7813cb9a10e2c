"""Lists the few settings of each method, and applies what the user types or picks for one."""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from msgspec.structs import replace

from lvwb_tui.analysis.compare.paired import DEFAULT_MARGIN, parse_margin
from lvwb_tui.analysis.criterion import AUTO
from lvwb_tui.analysis.drift.limits import USUAL_MAX_KL
from lvwb_tui.analysis.speed.grid import SpeedGrid, parse_counts
from lvwb_tui.analysis.wordings import shown
from lvwb_tui.naming import track_title
from lvwb_tui.option_values import option_text
from lvwb_tui.options import whole_number, whole_numbers
from lvwb_tui.plan import OPTIONS, Plan
from lvwb_tui.run.plans import check_settings
from lvwb_tui.suites.registry import SUITES, find_suite
from lvwb_tui.tui.setup.preview import sentence
from lvwb_tui.tui.setup.questions import suite_cards
from lvwb_tui.tui.setup.settings import settings_for
from lvwb_tui.tui.state import AppState
from lvwb_tui.tui.study.words import TITLES
from lvwb_tui.tui.study.work import Draft
from lvwb_tui.tui.suite_names import suite_title

SET_UP = "set-up"  # the key of the row that opens that screen
_USUAL_WORDINGS = ("system_prompt", "instruction")
_BY = {
    AUTO: "loss between files of one model, and otherwise accuracy",
    "accuracy": "how often a model is right",
    "loss": "how unlikely a model finds the right answer",
}
# What each setting means when it is empty, and its explanation.
_DRIFT = {
    "data": (
        "built-in prompts",
        "A file of plain text, prompts or chats. Without one, drift is measured on the "
        "reference's own replies to built-in prompts.",
    ),
    "limit": (
        "the usual",
        "How many rows of the file, or chunks of a plain text, are scored. More text gives "
        "narrower likely ranges.",
    ),
    "columns": ("auto", "Which of the file's columns hold what, such as question=Ask."),
    "data_options": ("auto", "How the file is read, such as encoding=cp1252."),
    "max_kl": (
        f"{USUAL_MAX_KL:g}",
        "KL is the distance from the original's predictions. The smallest file within this "
        "limit is recommended.",
    ),
    "max_size": (
        "none",
        "Recommend a file of at most this size, such as 500MB. Without a largest KL, it is the "
        "closest of those that fit.",
    ),
}
_SPEED = {
    "concurrency": ("How many requests run at once, such as 1,4,8, or none."),
    "contexts": ("The prompt lengths to try, in tokens, or none."),
    "max_tokens": ("The most tokens in a reply."),
    "repeats": ("Send this many times as many requests, for steadier figures."),
}


@dataclass(frozen=True)
class Setting:
    """One row of the settings. One with no `change` has a screen or a dialog of its own."""

    key: str
    value: str  # as the user would type it
    about: str
    change: Callable[[str], None] | None = None  # raises LvwbError for a value that cannot be used
    choices: Mapping[str, str] = field(default_factory=dict)  # each with a description
    unset: str = ""  # what an empty value means
    folded: bool = False
    name_of: Callable[[str], str] = str  # what the screen calls a choice

    @property
    def title(self) -> str:
        return "The rest" if self.key == SET_UP else TITLES.get(self.key) or OPTIONS[self.key].title


def settings_of(method: str, draft: Draft, state: AppState) -> list[Setting]:
    if method == "drift":
        return _drift(draft)
    if method == "speed":
        return _speed(draft)
    rows = _wordings(draft, state.plan) if method == "prompts" else []
    rows += _questions(method, draft, state)
    if method != "race":
        rows.append(_margin(draft))
    about = "What decides between two models. Loss needs fewer questions, but is not accuracy."
    by = Setting("by", draft.by, about, partial(setattr, draft, "by"), _BY, folded=True)
    about = "Press enter to open Set-up, whose other settings apply here too."
    return [*rows, by, Setting(SET_UP, "", about, unset="as in Set-up", folded=True)]


def _questions(method: str, draft: Draft, state: AppState) -> list[Setting]:
    """Return the rows that say what is asked. All but the length change Set-up's plan too."""
    plan = draft.plan_for(method, state.plan)
    suite, own = find_suite(plan.suite), {row.field: row for row in settings_for(state.plan)}

    def row(name: str, about: str, **more: Any) -> Setting:
        def change(typed: str) -> None:
            if name == "profile":
                draft.profiles[method] = typed
            elif name == "tracks":
                state.plan = own[name].applied(state.plan, (typed,) if typed else ())
            else:
                state.plan = own[name].applied(state.plan, typed.strip("\"'"))

        value = getattr(plan, name)
        values = value if name == "tracks" else [value] if value else []
        shown = ", ".join(map(more.get("name_of", str), values))
        return Setting(name, shown, about, change, **more)

    suites = {card.key: card.about for card in suite_cards() if _can_rank(card.key)}
    named = " or ".join(filter(None, suite.data))
    takes = suite.own_data or "This suite makes its own questions, and reads no file."
    data = f"{takes} {f'You can also type {named}.' if named else ''}".strip()
    length = sentence(suite.profiles.get(plan.profile, plan.profile))
    length += " A race stops sooner when it has a winner." if method == "race" else ""
    limit = "Ask at most this many questions of each set."
    rows = [
        row("suite", suite.purpose or suite.description, choices=suites, name_of=suite_title),
        row("data", data, unset="none yet" if suite.needs_data else "the usual questions"),
        row("profile", length, choices=suite.profiles),
        row("limit", limit, unset="none", folded=not plan.limit),
    ]
    if "tracks" in own:
        unset = "the usual one" if method == "race" else "all"
        choices = {"": unset} | {track.name: track.description for track in suite.tracks}
        about = "The kind of question that is asked."
        rows.append(
            row("tracks", about, choices=choices, unset=unset, folded=True, name_of=track_title)
        )
    return [setting for setting in rows if setting.key in own]


def _can_rank(suite: str) -> bool:
    return suite in SUITES and bool(SUITES[suite].marks)


def _margin(draft: Draft) -> Setting:
    def change(typed: str) -> None:
        draft.margin = parse_margin(typed) if typed else DEFAULT_MARGIN

    about = "A model within this many points of the best is as good. For a loss it is in percent."
    return Setting("margin", f"{draft.margin:g}", about, change)


def _wordings(draft: Draft, plan: Plan) -> list[Setting]:
    def set_shots(typed: str) -> None:
        counts = list(dict.fromkeys(whole_numbers("--shots", typed)))
        for count in counts:
            check_settings(replace(plan, shots=count))
        draft.wordings["shots"] = counts

    rows = []
    for name, values in draft.wordings_for(plan).items():
        option = OPTIONS[name]
        if name == "shots":
            about = "How many worked examples come before each question. 0,4 tries both."
            rows.append(Setting(name, option_text(values), about, set_shots))
        else:
            listed = " or ".join(shown(value) if value else option.unset for value in values)
            about = f"Press enter to list the wordings to try. {option.description}"
            value = listed if any(values) else ""
            folded = not value and name not in _USUAL_WORDINGS
            rows.append(Setting(name, value, about, unset=option.unset, folded=folded))
    return rows


def _drift(draft: Draft) -> list[Setting]:
    def change(name: str, typed: str) -> None:
        draft.drift = draft.drift.with_typed(name, typed)

    def set_exact(answer: str) -> None:
        draft.drift = dataclasses.replace(draft.drift, exact=answer == "yes")

    rows = []
    for name, (unset, about) in _DRIFT.items():
        value = getattr(draft.drift, name)
        if name in ("columns", "data_options") and not (value or draft.drift.data):
            continue
        empty = "none" if name == "max_kl" and draft.drift.limits.kl is None else unset
        folded = not value and name in ("columns", "data_options", "max_size")
        rows.append(Setting(name, value, about, partial(change, name), {}, empty, folded))
    about = "Whether the KL counts every token of the vocabulary, which is slower."
    choices = {"no": "only the likeliest tokens, which give a lower bound", "yes": "every token"}
    exact = "yes" if draft.drift.exact else "no"
    return [*rows, Setting("exact", exact, about, set_exact, choices, folded=True)]


def _speed(draft: Draft) -> list[Setting]:
    def change(name: str, typed: str) -> None:
        value = getattr(SpeedGrid(), name)
        if typed:
            parse = parse_counts if isinstance(value, tuple) else whole_number
            value = parse(TITLES[name], typed)
        grid = dataclasses.replace(draft.speed, **{name: value})
        grid.check()
        draft.speed = grid

    values = {name: option_text(value) or "none" for name, value in vars(draft.speed).items()}
    return [
        Setting(name, values[name], about, partial(change, name), folded=name == "repeats")
        for name, about in _SPEED.items()
    ]
