"""Gives a model the tools of a file task, and carries out its steps."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from lvwb_tui.exchange import Generate
from lvwb_tui.suites.pack.file_tasks.folder import Files, Refused, existing, with_files
from lvwb_tui.suites.pack.file_tasks.task import FileTask
from lvwb_tui.suites.step_loop import StepLoop
from lvwb_tui.suites.steps import TEXT, Forms, Step, object_of

MAX_SHOWN = 20_000  # characters of a file, or of a script's output
_TOOLS = {
    "list_files": ((), "names every file"),
    "read_file": (("path",), "shows a file's text"),
    "write_file": (("path", "text"), "creates a file, or replaces all of its text"),
    "delete_file": (("path",), "removes a file"),
    "run_python": (("path",), "runs a Python file of the folder, and shows what it prints"),
    "finish": (("answer",), "ends your work with your final answer"),
}


class ScriptRun(Struct, frozen=True, omit_defaults=True):
    """What a script did. A prediction keeps these, so that rescoring runs no code."""

    output: str = ""
    error: str = ""
    written: dict[str, str] = {}
    deleted: tuple[str, ...] = ()
    unsupported: bool = False  # the sandbox lacks something that it needs


RunScript = Callable[[str, Files], ScriptRun]


def instructions(task: FileTask, *, run_code: bool) -> str:
    return "\n".join(
        [
            "You work on a folder of text files, by calling tools.",
            f"Files at the start: {', '.join(sorted(task.setup_files)) or '(none)'}",
            'Each of your replies is one step: {"thought":"...","tool":"...","args":{...}}',
            "Tools:",
            *(f"- {t}({', '.join(_TOOLS[t][0])}): {_TOOLS[t][1]}" for t in _tools(run_code)),
            "Paths are relative to the folder. Keep each thought to a sentence, and call finish "
            f"as soon as the work is done. You have at most {task.max_steps} steps.",
        ]
    )


def _tools(run_code: bool) -> list[str]:
    return [tool for tool in _TOOLS if run_code or tool != "run_python"]


class Episode(StepLoop):
    def __init__(self, task: FileTask, first: Generate, run_script: RunScript | None) -> None:
        super().__init__(first, task.max_steps)
        self.task, self._run_script = task, run_script
        self.files = dict(task.setup_files)
        self.answer = ""
        self.runs: list[ScriptRun] = []

    def forms(self) -> Forms:
        tools = _tools(self._run_script is not None)
        return {tool: {"": object_of(dict.fromkeys(_TOOLS[tool][0], TEXT))} for tool in tools}

    def perform(self, step: Step) -> bool:
        if step.tool == "finish":
            self.status, self.answer = "done", step.args["answer"]
        else:
            try:
                step.result = self._call(step.tool, step.args)
            except Refused as refused:
                step.result = {"error": str(refused)}
        return False

    def _call(self, tool: str, args: dict[str, str]) -> dict[str, Any]:
        if tool == "list_files":
            return {"files": sorted(self.files)}
        if tool == "write_file":
            self.files = with_files(self.files, {args["path"]: args["text"]})
            return {"written": existing(self.files, args["path"])}
        path = existing(self.files, args["path"])
        if tool == "read_file":
            return {"text": shown(self.files[path])}
        if tool == "delete_file":
            del self.files[path]
            return {"deleted": path}
        return self._run(path)

    def _run(self, path: str) -> dict[str, Any]:
        assert self._run_script
        self.runs.append(run := self._run_script(path, self.files))
        kept = {name: text for name, text in self.files.items() if name not in run.deleted}
        self.files = with_files(kept, run.written)
        return {
            **({"error": run.error} if run.error else {}),
            "output": run.output,
            **({"written": sorted(run.written)} if run.written else {}),
            **({"deleted": sorted(run.deleted)} if run.deleted else {}),
        }


def shown(text: str) -> str:
    more = len(text) - MAX_SHOWN
    return f"{text[:MAX_SHOWN]}\n[{more:,} more characters are not shown]" if more > 0 else text
