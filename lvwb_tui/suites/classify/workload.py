"""Chooses the rows and the examples of a plan, and sets them up as a track."""

import dataclasses
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from lvwb_tui.data.entries import set_name
from lvwb_tui.data.placeholders import all_media, described
from lvwb_tui.data.shots import draw_shots
from lvwb_tui.errors import LvwbError, check_choice
from lvwb_tui.exchange import TOP_TOKENS, Capability, Message, needed_for
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.formatting import listed
from lvwb_tui.menus import labelled
from lvwb_tui.plan import Plan
from lvwb_tui.progress import Progress
from lvwb_tui.suites.base import DataReport, Task, Track, Workload
from lvwb_tui.suites.classify import summary
from lvwb_tui.suites.classify.asking import ADAPTERS, TRACK, Asker, by_short_menus
from lvwb_tui.suites.classify.prompts import Wording
from lvwb_tui.suites.classify.reading import open_source
from lvwb_tui.suites.classify.rows import Labelled, LabelledData
from lvwb_tui.suites.classify.suite import PROFILE_ROWS
from lvwb_tui.suites.picking import board_for, grouped, with_fallbacks, workload_of

_ROLE_NAMES = {"question": "text", "answer": "label"}
_ROWS_A_CLASS = 5  # with fewer, the rows' mean says more about them than about the model


class Selection:
    def __init__(self, plan: Plan, progress: Progress) -> None:
        self.data = data = LabelledData(open_source(plan, progress), plan.labels)
        shots = draw_shots(
            data.test,
            data.train,
            plan.shots,
            plan.seed,
            class_of=lambda one: one.key,
            text_of=lambda one: one.input,
        )
        self.examples = shots.examples
        self.rows = shots.among(_sample(data.test, plan))
        if not self.rows:
            raise LvwbError("Every chosen row is one of the shots.", "Raise --limit.")
        self.wording = Wording(plan, data, shots.examples)
        self.notices = [*data.notices, *shots.notices]


def load_workload(plan: Plan, progress: Progress) -> Workload:
    chosen = Selection(plan, progress)
    source = chosen.data.source
    ways = [_track(plan, chosen, *way) for way in _ways(plan, chosen)]
    workload = workload_of(
        [with_fallbacks(ways)], source.record, pinned=source.pinned, protocol="classify 1"
    )
    return dataclasses.replace(
        workload, absent_sets=chosen.data.not_applicable, notices=tuple(chosen.notices)
    )


def describe_data(plan: Plan, progress: Progress) -> DataReport:
    chosen = Selection(plan, progress)
    data, wording, first = chosen.data, chosen.wording, chosen.rows[0]
    table, found = data.source.table, {**data.source.roles, "media": data.media_columns}
    found["question"] = [key for key in found["question"] if key not in data.media_columns]
    roles = {role: keys for role, keys in found.items() if keys}
    used = {key for keys in roles.values() for key in keys}
    counts = Counter(one.key for one in data.test)
    classes = listed([f"{one.name} ({counts[one.key]:,})" for one in data.classes])
    messages = _messages(wording, wording.turn(first), plan.adapter)
    return DataReport(
        name=data.source.record.name,
        revision=data.source.record.revision,
        fingerprint=fingerprint(sorted(one.content_hash for one in data.test)),
        read_as={**table.facts, "classes": classes},
        columns={
            _ROLE_NAMES.get(role, role): [table.columns[key] for key in keys]
            for role, keys in roles.items()
        },
        unused_columns=[name for key, name in table.columns.items() if key not in used],
        answer_types={"class": len(data.test)},
        sets={TRACK: dict(Counter(one.set for one in data.test))},
        not_applicable=data.not_applicable,
        skipped=data.skipped,
        notices=chosen.notices,
        sample_prompt=described(messages[-1])["content"],
        sample_messages=list(map(described, messages)),
        sample_answer=wording.name_of[first.key],
    )


def _messages(wording: Wording, turn: Message, adapter: str) -> Sequence[Message]:
    """Return the turns as the model gets them, before its chat template is applied."""
    if adapter == "systemone":
        request = wording.native_request(turn)
        state = Message("user", request.state, request.media)
        return Message("system", request.questions[0].instructions), state
    if adapter == "logprobs":
        (question,) = wording.letters_request(turn, [range(len(wording.names))]).questions
        return labelled(question, lambda _: True).messages
    return wording.messages(turn)


def _sample(rows: Sequence[Labelled], plan: Plan) -> list[Labelled]:
    """Take the plan's rows of each set. They are drawn by content, as files are often sorted."""
    sets = grouped(rows, lambda one: one.set)
    wanted = list(dict.fromkeys(map(set_name, plan.configs)))
    for name in wanted:
        check_choice("set", name, sets)
    count = plan.limit or PROFILE_ROWS[plan.profile] or None
    kept = {
        one.id
        for name in wanted or sets
        for one in sorted(sets[name], key=lambda one: one.content_hash)[:count]
    }
    return [one for one in rows if one.id in kept]


def _ways(plan: Plan, chosen: Selection) -> Iterator[tuple[Capability, Asker]]:
    """Yield the ways to ask, best first, each with what it needs of an engine."""
    wording, wanted = chosen.wording, plan.bias_correction
    if wanted == "auto":
        enough = len(chosen.rows) >= _ROWS_A_CLASS * len(wording.names)
        wanted = "rows" if enough else "empty"
    for adapter, (needs, read) in ADAPTERS.items():
        if plan.adapter not in ("auto", adapter):
            continue
        if adapter == "systemone" and wording.shot_media:
            if plan.adapter == adapter:
                raise LvwbError(
                    "A decision model cannot be shown examples with pictures or sound.",
                    "Leave --shots out.",
                )
            continue
        correction = wanted if adapter in ("names", "logprobs") else "none"
        asker = Asker(wording, adapter, read, correction, plan.target_precision)
        if adapter == "logprobs" and len(wording.names) > TOP_TOKENS:
            # An engine that can score text sees the whole vocabulary, and so a menu of any length.
            yield "score text", asker
            asker = dataclasses.replace(asker, read=by_short_menus, correction="none")
        yield needs, asker


def _track(plan: Plan, chosen: Selection, needs: Capability, asker: Asker) -> Track:
    def task(one: Labelled) -> Task:
        senses = needed_for([*asker.wording.shot_media, *all_media(one.media)])
        return Task(one.set, one.id, one.content_hash, partial(asker.attempt, one), senses)

    tasks = list(map(task, chosen.rows))
    classes = [one.line for one in chosen.data.classes]
    protocol = asker.adapter, asker.correction, classes, [o.content_hash for o in chosen.examples]
    words = (
        chosen.data.source.record.name,
        plan.profile if PROFILE_ROWS[plan.profile] and not plan.limit else "",
        "" if asker.adapter == "names" else asker.adapter,  # each has a prompt of its own
    )
    return Track(
        name=TRACK,
        needs=needs,
        unit="row",
        tasks=tuple(tasks),
        board=board_for(TRACK, tasks, plan, *words, protocol=protocol),
        summarise=summary.summarise,
        settle=asker.by_all_rows if asker.correction == "rows" else list,
        provisional="before the bias correction" if asker.correction == "rows" else "",
        conclude=summary.conclude,
    )
