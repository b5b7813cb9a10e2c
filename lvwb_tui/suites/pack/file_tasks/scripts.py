"""Runs a script of a file task in the sandbox."""

from lvwb_tui import sandbox
from lvwb_tui.suites.pack.file_tasks.episode import ScriptRun, shown
from lvwb_tui.suites.pack.file_tasks.folder import Files, Refused, with_files


def run_script(path: str, files: Files) -> ScriptRun:
    ran = sandbox.run_python(files[path], files=files)
    output = shown(ran.stdout)
    try:
        after = with_files({}, ran.files)
    except Refused as refused:
        return ScriptRun(output, f"Its changes were undone, as {refused}.")
    return ScriptRun(
        output,
        shown(ran.error),
        written={name: text for name, text in after.items() if files.get(name) != text},
        deleted=tuple(name for name in files if name not in after),
        unsupported=ran.ending == "unsupported",
    )
