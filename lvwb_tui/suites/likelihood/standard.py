"""Picks the items of lm-eval's tasks, and draws their shots as lm-eval does."""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lvwb_scorer.files import PlacedRow
from lvwb_tui.errors import LvwbError, check_choice
from lvwb_tui.formatting import counted, listed
from lvwb_tui.plan import Plan
from lvwb_tui.progress import Progress
from lvwb_tui.suites.likelihood.catalogue import SIZES, TASKS, Definition
from lvwb_tui.suites.likelihood.items import Item, Selection
from lvwb_tui.suites.likelihood.sources import Folder, Hub, Splits, TaskFiles
from lvwb_tui.suites.likelihood.templates import as_shot, description_of, item_from

SHOT_SEED = 1234
_LAYOUT = "A folder of tasks holds files such as piqa/validation.jsonl and mmlu/anatomy/test.jsonl."


class _NotApplicable(LvwbError):
    """The data cannot feed a task. The cause completes "N/A: piqa (...)"."""


def select_tasks(plan: Plan, source: Folder | Hub, chosen: Selection, progress: Progress) -> None:
    """Add the plan's tasks to the selection. One that the data lacks is N/A, unless it is named."""
    remarks: dict[str, list[str]] = {}  # a sentence, to the tasks that it holds for
    for name in _wanted(plan):
        progress(f"Reading {name}", 0, 0)
        files, own = source.files_of(name, TASKS[name]), list[str]()
        try:
            chosen.items += _task_items(name, files, plan, own)
        except _NotApplicable as error:
            if plan.configs:
                raise LvwbError(
                    f"{name} cannot be asked: {error.cause}.", error.next_step
                ) from None
            chosen.absent[name] = error.cause
            continue
        chosen.notices += files.notices
        for remark in dict.fromkeys(own):
            remarks.setdefault(remark, []).append(name)
    if not chosen.items:
        reasons = "; ".join(dict.fromkeys(chosen.absent.values()))
        raise LvwbError(f"No task of {source.name} can be asked: {reasons}.", _LAYOUT)
    chosen.notices += [f"{remark} ({listed(names)})." for remark, names in remarks.items()]
    chosen.revisions = source.revisions


def _wanted(plan: Plan) -> list[str]:
    tasks = [name for name, task in TASKS.items() if task.track in (plan.tracks or [task.track])]
    for name in plan.configs:
        check_choice(f"set on {listed(plan.tracks)}" if plan.tracks else "set", name, tasks)
    return [name for name in tasks if name in (plan.configs or tasks)]


def _task_items(name: str, files: TaskFiles, plan: Plan, remarks: list[str]) -> list[Item]:
    task, size = files.task, SIZES[plan.profile]
    subjects = {s: splits for s, splits in files.subjects.items() if _scored_split(task, splits)}
    if not subjects:
        raise _NotApplicable("the data has no test or validation file for it", _LAYOUT)
    # --limit counts the items of each subject, as in lm-eval, and a profile those of the task.
    count = plan.limit or math.ceil(
        (size.articles if task.document else size.items) / len(subjects)
    )
    if plan.shots and task.sampler == "none":
        remarks.append("Some tasks never take shots")
    items = []
    for subject, splits in subjects.items():
        if (split := _scored_split(task, splits)) != task.split:
            remarks.append(f"The {split} split is scored, as the data has no {task.split} split")
        rows = files.rows(subject, split)[: count or None]
        if not rows:
            raise _NotApplicable(f"its {splits[split][0]} has no rows", "Fetch a fresh copy.")
        shots = _shots(files, subject, rows, plan.shots, remarks)
        description = description_of(task, subject)
        items += [
            replace(
                item_from(name, task, row),
                id=f"{subject}-{number}" if subject else str(number),
                subject=subject,
                description=description,
                shots="".join(as_shot(item_from(name, task, shot)) for shot in next(shots)),
                same_shots=task.sampler == "first",
            )
            for number, row in enumerate(rows)
        ]
    return items


def _scored_split(task: Definition, splits: Splits) -> str:
    return next((split for split in (task.split, "test", "validation") if split in splits), "")


def _shots(
    files: TaskFiles, subject: str, rows: Sequence[PlacedRow], count: int, remarks: list[str]
) -> Iterator[Sequence[PlacedRow]]:
    """Yield each row's shots. One generator serves all rows, so a draw depends on those before."""
    task, splits = files.task, files.subjects[subject]
    if not count or task.sampler == "none":
        yield from [()] * len(rows)
        return
    scored = _scored_split(task, splits)
    split = next(s for s in (task.shot_split, "train", "validation", "test") if s in splits)
    # Only where no test split is scored does lm-eval draw one more, to drop the item itself.
    without_item = task.sampler == "random" and scored != "test"
    if split != task.shot_split:
        leak = ", and an item can be among its own shots" if split == scored else ""
        remarks.append(
            f"The data has no {task.shot_split} split, so shots come from the {split} split as in "
            f"lm-eval{'' if without_item else leak}"
        )
    pool = files.rows(subject, split)
    if (most := max(0, len(pool) - without_item)) < count:
        raise _NotApplicable(
            f"its {split} split gives at most {counted(most, 'shot')}",
            "Ask for fewer shots, or leave it out of --configs.",
        )
    generator = random.Random(SHOT_SEED)
    for _, row in rows:
        if task.sampler == "first":
            yield pool[:count]
        else:
            drawn = generator.sample(pool, count + without_item)
            yield [shot for shot in drawn if not (without_item and shot[1] == row)][:count]
