"""Marks a file task's final files and answer, and describes its episode for the inspector."""

import difflib
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from lvwb_tui.evaluators.base import Mark
from lvwb_tui.exchange import Failed, Generate
from lvwb_tui.formatting import counted
from lvwb_tui.records import Outcome, Prediction
from lvwb_tui.suites.pack.cases import Case
from lvwb_tui.suites.pack.file_tasks.episode import Episode, ScriptRun
from lvwb_tui.suites.pack.file_tasks.folder import Files
from lvwb_tui.suites.pack.file_tasks.task import criteria, read_task
from lvwb_tui.suites.scoring import failed, marked

_MOST_LINES = 60  # of one file's changes
_COMPARED_LINES = 2000  # difflib is quadratic


def check(case: Case, answer: str, written: Files | None = None) -> Mark:
    """Mark an answer and the final files, which are by default those that the case began with."""
    task = read_task(case.metadata)
    files = task.setup_files if written is None else written
    found = criteria(task, files, answer, case.turns[-1].content)
    unmet = [f"{what}, but {why}" for what, why in found if why]
    detail = f"It meets {len(found) - len(unmet)} of {len(found)} criteria."
    sections = (
        ("Failed criteria", "\n".join(f"✗ Expected: {line}." for line in unmet)),
        ("What changed", "\n".join(_changes(task.setup_files, files)) or "Nothing."),
    )
    return Mark(not unmet, f"{detail} Expected: {unmet[0]}." if unmet else detail, True, sections)


def expectation(case: Case) -> str:
    return "; ".join(what for what, _ in criteria(read_task(case.metadata), {}, "", ""))


def weaknesses(case: Case) -> Iterator[str]:
    """Yield how a model could pass by doing nothing, or by copying what it is given."""
    task, prompt = read_task(case.metadata), case.turns[-1].content

    def passes_with(text: str) -> bool:
        copies = {path: text for path in task.files if path not in task.setup_files}
        # The check ignores an exact copy of the prompt, and this stands for a near one.
        found = criteria(task, task.setup_files | copies, f"{prompt}\n{text}", prompt="\0")
        return not any(why for _, why in found)

    if check(case, "").passed:
        yield "passes if the model does nothing"
    elif passes_with(prompt):
        yield "passes on text copied from its prompt"
    elif task.files:  # without any, reading the answer from a file is the task
        copied = [path for path, text in task.setup_files.items() if passes_with(text)]
        yield from (f"passes on a copy of {path}" for path in copied[:1])


def with_episode(prediction: Prediction, case: Case, episode: Episode) -> Prediction:
    mark = check(case, episode.answer, episode.files)
    spent = episode.failure == "step limit" or prediction.truncated
    outcome: Outcome = "right" if mark.passed else "out_of_budget" if spent else "wrong"
    steps = counted(len(episode.steps), "step")
    ending = {
        "step limit": f"It reached its limit of {steps}.",
        "stuck": f"It was stopped after {steps}, as the last three were the same.",
    }.get(episode.failure, f"It took {steps}.")
    if prediction.truncated and not mark.passed:
        ending += " A reply was cut off, so a higher max_tokens may help."
    sections = (part for part in (*mark.sections, *episode.step_sections()) if part[1])
    prediction = replace(prediction, output=episode.answer, sections=tuple(sections))
    read = " ".join(episode.answer.split())[:80] or "(no answer)"
    if not mark.passed and (lacks := [run.error for run in episode.runs if run.unsupported]):
        return failed(prediction, Failed(f"The sandbox could not run a script. {lacks[0]}"))
    return marked(prediction, outcome, f"{ending} {mark.detail}", read)


def mark_again(prediction: Prediction) -> Prediction:
    """Play the stored replies in a new folder. Scripts are not run: their results were stored."""
    case, stored = msgspec.convert(prediction.item, Case), prediction.details
    runs = iter(msgspec.convert(stored.get("runs", ()), list[ScriptRun]))
    run_script = (lambda _path, _files: next(runs)) if "runs" in stored else None
    episode = Episode(read_task(case.metadata), Generate(case.turns, case.max_tokens), run_script)
    try:
        episode.replay(stored["replies"])
    except StopIteration:
        return failed(prediction, Failed("A step runs a script whose result was not stored."))
    return with_episode(prediction, case, episode)


def _changes(before: Files, after: Files) -> Iterator[str]:
    for path in sorted({*before, *after}):
        if before.get(path) == after.get(path):
            continue
        how = "deleted" if path not in after else "changed" if path in before else "created"
        yield f"{path} was {how}."
        old, new = (files.get(path, "").splitlines()[:_COMPARED_LINES] for files in (before, after))
        lines = [line for line in difflib.unified_diff(old, new, n=0) if line[0] != "@"][2:]
        yield from (f"  {line[0]} {line[1:200]}" for line in lines[:_MOST_LINES])
        if len(lines) > _MOST_LINES:
            yield "  The rest is not shown."
