"""Describes an episode for the inspector: its failed checks, its changes and its steps."""

import json
from collections.abc import Iterator
from typing import Any

import msgspec

from lvwb_tui.suites.workspace.episode import Episode
from lvwb_tui.suites.workspace.world import Table, World


def sections(episode: Episode) -> tuple[tuple[str, str], ...]:
    end = episode.ending()
    faults = [f"✗ {why}\n  {_json(msgspec.to_builtins(check))}" for check, why in episode.faults()]
    parts = [
        ("Task", episode.messages[1].content.partition("\n")[2]),
        ("Failed checks", "\n".join(faults)),
        ("What changed", "\n".join(_changes(end.before, end.after)) or "Nothing."),
    ]
    for number, step in enumerate(episode.steps, 1):
        lines = [step.thought, f"→ {_json(step.args)}" if step.tool else ""]
        if step.result:
            lines.append(f"← {_json(step.result)}")
        title = f"Step {number}: {step.tool or 'no valid reply'}"
        parts.append((title, "\n".join(filter(None, lines))))
    return tuple(part for part in parts if part[1])


def _changes(before: World, after: World) -> Iterator[str]:
    for name, table in after.tables.items():
        yield from _table_changes(name, before.tables.get(name), table)
    for title, note in after.notes.items():
        if note != (old := before.notes.get(title)):
            yield f"{'~' if old else '+'} note {title}, by {note.updated_by}: {note.body}"
    for task in after.tasks[len(before.tasks) :]:
        yield f"+ task for {task.to}: {task.title}: {task.details}"
    yield from (f"+ memory: {text}" for _, text in after.memories[len(before.memories) :])
    yield from (f"+ follow-up in {minutes} minutes: {note}" for minutes, note in after.follow_ups)


def _table_changes(name: str, before: Table | None, after: Table) -> Iterator[str]:
    if not before:
        yield f"+ table {name}: {', '.join(after.columns)}"
    old = {row.id: row for row in before.rows} if before else {}
    for row in after.rows:
        if not (was := old.get(row.id)):
            yield f"+ {name} row {row.id}: {_json(row.data)}"
        elif row != was:
            cells = [
                f"{column} {_json(was.data.get(column))} → {_json(value)}"
                for column, value in row.data.items()
                if value != was.data.get(column)
            ]
            edits = ", ".join(cells) or "written again as it was"
            yield f"~ {name} row {row.id}, last by {row.updated_by}: {edits}"


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
