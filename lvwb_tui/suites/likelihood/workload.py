"""Opens what `--data` names, and sets its items up as an accuracy track and a loss track."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from lvwb_tui.data.hub_layout import find_layout, read_split
from lvwb_tui.data.options import parse_options
from lvwb_tui.data.sources import HubDataset, LocalData, resolve_data
from lvwb_tui.data.texts import read_texts, texts_in
from lvwb_tui.errors import LvwbError
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.metrics import RIGHT
from lvwb_tui.plan import Plan
from lvwb_tui.progress import Progress
from lvwb_tui.records import DataRecord
from lvwb_tui.suites.base import DataReport, Task, Track, Workload
from lvwb_tui.suites.likelihood.catalogue import ACCURACY_TRACK, LOSS_TRACK
from lvwb_tui.suites.likelihood.items import Item, Selection
from lvwb_tui.suites.likelihood.marking import attempt, expected
from lvwb_tui.suites.likelihood.own import select_own
from lvwb_tui.suites.likelihood.sources import Folder, Hub
from lvwb_tui.suites.likelihood.standard import select_tasks
from lvwb_tui.suites.likelihood.summary import LOSS, summarise
from lvwb_tui.suites.picking import board_for, grouped, workload_of

_SAMPLE_CHARACTERS = 2000


def load_workload(plan: Plan, progress: Progress) -> Workload:
    chosen = _select(plan, progress)
    by_track = grouped(chosen.items, lambda item: item.track)
    names = [name for name in (ACCURACY_TRACK, LOSS_TRACK) if name in by_track]
    workload = workload_of(
        [_track(name, by_track[name], chosen.record, plan) for name in names],
        chosen.record,
        pinned=chosen.pinned,
        protocol="lm-eval 0.4.13",
        datasets=", ".join(f"{repo}@{commit}" for repo, commit in chosen.revisions.items()),
    )
    return dataclasses.replace(workload, absent_sets=chosen.absent, notices=tuple(chosen.notices))


def describe_data(plan: Plan, progress: Progress) -> DataReport:
    whole = replace(plan, profile="full", limit=0, configs=(), tracks=(), shots=0)
    chosen = _select(whole, progress)
    first = chosen.items[0]
    context, ending = first.request().pairs[first.gold[0]]
    prompt = "\n\n".join(f"{turn.role}: {turn.content}" for turn in first.messages) + context
    return DataReport(
        name=chosen.record.name,
        revision=chosen.record.revision,
        fingerprint=fingerprint(sorted(item.content_hash() for item in chosen.items)),
        read_as=chosen.read_as,
        columns=chosen.columns,
        answer_types=dict(Counter(item.kind for item in chosen.items)),
        sets={
            track: dict(Counter(item.set for item in items))
            for track, items in grouped(chosen.items, lambda item: item.track).items()
        },
        not_applicable=chosen.absent,
        skipped=chosen.skipped,
        notices=chosen.notices,
        sample_prompt=_shortened(ending if first.kind == "document" else prompt),
        sample_answer=_shortened(expected(first)),
    )


def _select(plan: Plan, progress: Progress) -> Selection:
    expected_data = "a folder of tasks, or a text, chat or question file"
    source = resolve_data(plan.data, {"": Hub(progress)}, expected_data, any_hub_id=True)
    options = parse_options(plan.columns, plan.data_options)
    if isinstance(source, HubDataset):
        snapshot = source.snapshot(progress)
        table = read_split(snapshot, find_layout(snapshot, options.config), options.split, options)
        record = DataRecord(source="hub", name=snapshot.repo, revision=snapshot.commit)
        chosen = Selection(record=record, pinned=snapshot.pinned)
        select_own(plan, texts_in(table, options), chosen)
    elif isinstance(source, LocalData) and not source.path.is_dir():
        chosen = Selection(record=source.record, pinned=source.pinned)
        select_own(plan, read_texts(source.path, options), chosen)
    elif plan.columns or plan.data_options:
        raise LvwbError(
            "--columns and --data-options are for your own file, and not for the standard tasks.",
            "Leave them out, or give --data the file.",
        )
    elif isinstance(source, LocalData):
        chosen = Selection(record=source.record, pinned=source.pinned)
        select_tasks(plan, Folder(source.path), chosen, progress)
    else:
        chosen = Selection(record=DataRecord(source="hub", name="lm-eval's tasks"), pinned="")
        select_tasks(plan, source, chosen, progress)
    return chosen


def _track(name: str, items: Sequence[Item], data: DataRecord, plan: Plan) -> Track:
    tasks = tuple(Task(i.set, i.id, i.content_hash(), partial(attempt, i)) for i in items)
    shots = [item.shots for item in items if item.shots]  # another pool gives other shots
    size = "" if plan.limit else plan.profile
    documents = all(item.kind == "document" for item in items)
    return Track(
        name=name,
        needs="score text",
        unit="document" if documents else "item",
        tasks=tasks,
        # WikiText takes no shots, so its runs rank together whatever the others had.
        board=board_for(
            name, tasks, plan if shots else replace(plan, shots=0), data.name, size, protocol=shots
        ),
        summarise=summarise,
        running_metric=LOSS if name == LOSS_TRACK else RIGHT,
        interleaved=False,
    )


def _shortened(text: str) -> str:
    return text if len(text) <= _SAMPLE_CHARACTERS else f"{text[:_SAMPLE_CHARACTERS]}…"
