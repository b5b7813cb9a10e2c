"""Chooses the rows and the examples of a plan, and sets them up as a track."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from functools import partial

from lvwb_tui.data.entries import set_name
from lvwb_tui.data.shots import draw_shots
from lvwb_tui.errors import LvwbError, check_choice
from lvwb_tui.exchange import TOP_TOKENS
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


class Selection:
    def __init__(self, plan: Plan, progress: Progress) -> None:
        self.data = data = LabelledData(open_source(plan, progress), plan.labels)
        shots = draw_shots(
            data.test,
            data.train,
            plan.shots,
            plan.seed,
            class_of=lambda one: one.key,
            text_of=lambda one: one.text,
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
    ways = [_track(plan, chosen, name) for name in ADAPTERS if plan.adapter in ("auto", name)]
    workload = workload_of(
        [with_fallbacks(ways)], source.record, pinned=source.pinned, protocol="classify 1"
    )
    return dataclasses.replace(
        workload, absent_sets=chosen.data.not_applicable, notices=tuple(chosen.notices)
    )


def describe_data(plan: Plan, progress: Progress) -> DataReport:
    chosen = Selection(plan, progress)
    data, wording, first = chosen.data, chosen.wording, chosen.rows[0]
    table, roles = data.source.table, data.source.roles
    used = {key for keys in roles.values() for key in keys}
    counts = Counter(one.key for one in data.test)
    classes = listed([f"{one.name} ({counts[one.key]:,})" for one in data.classes])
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
        sample_prompt=_preview(wording, wording.turn(first), plan.adapter),
        sample_answer=wording.name_of[first.key],
    )


def _preview(wording: Wording, turn: str, adapter: str) -> str:
    """Write the turns as the model gets them, before its chat template is applied."""
    if adapter == "systemone":
        request = wording.native_request(turn)
        return f"{request.questions[0].instructions}\n\n{request.state}"
    messages = wording.messages(turn)
    if adapter == "logprobs":
        (question,) = wording.letters_request(turn, [range(len(wording.names))]).questions
        messages = labelled(question, lambda _: True).messages
    if not messages[1:]:
        return messages[0].content
    return "\n\n".join(f"{message.role}: {message.content}" for message in messages)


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


def _track(plan: Plan, chosen: Selection, adapter: str) -> Track:
    needs, read = ADAPTERS[adapter]
    corrects = plan.bias_correction != "none" and adapter in ("names", "logprobs")
    asker = Asker(chosen.wording, adapter, read, corrects, plan.target_precision)
    tasks = [Task(o.set, o.id, o.content_hash, partial(asker.attempt, o)) for o in chosen.rows]
    if adapter == "logprobs" and len(chosen.wording.names) > TOP_TOKENS:
        # Only an engine that sees the whole vocabulary, and so can score text, reads a long menu.
        short = dataclasses.replace(asker, read=by_short_menus, corrects=False)
        tasks = [
            dataclasses.replace(
                task,
                needs=("score text",),
                otherwise=dataclasses.replace(task, attempt=partial(short.attempt, one)),
            )
            for task, one in zip(tasks, chosen.rows, strict=True)
        ]
    protocol = [one.line for one in chosen.data.classes], [o.content_hash for o in chosen.examples]
    size = plan.profile if PROFILE_ROWS[plan.profile] and not plan.limit else ""
    return Track(
        name=TRACK,
        needs=needs,
        unit="row",
        tasks=tuple(tasks),
        board=board_for(
            TRACK, tasks, plan, chosen.data.source.record.name, size, protocol=protocol
        ),
        summarise=summary.summarise,
        conclude=summary.conclude,
    )
