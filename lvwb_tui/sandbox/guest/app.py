"""The sandbox's entry point. This folder runs only inside WebAssembly, on its own CPython."""

# ruff: noqa: E402, I001 (the stand-ins must be in place before the other modules are imported)
import system

system.install()

import json
import sys
import types

import checks
import folder
import modules  # noqa: F401
import streams
import wit_world


SCRIPT = "script.py"
_LONGEST_ERROR = 2000


class WitWorld(wit_world.WitWorld):
    def run(self, request: str) -> str:
        asked, dumps = json.loads(request), json.JSONEncoder(ensure_ascii=False).encode
        system.seal(folder.ROOT)
        for own in (__name__, "checks", "folder", "modules", "streams", "system"):
            sys.modules.pop(own, None)  # a script's files may have these names
        files = folder.Folder(asked["files"], asked["most_bytes"])
        files.install()
        output = streams.Streams(asked["stdin"], asked["most_output"])
        output.install()
        module = types.ModuleType(asked["name"])
        ran = _run(asked["code"], asked["tests"], module)
        printed = output.text(vars(module).values())
        if output.room < 0:
            error = f"It printed more than {asked['most_output']:,} characters."
            ran = {"ending": "output", "error": error}
        ran = {key: text[:_LONGEST_ERROR] for key, text in ran.items()}
        answer = dumps(ran | {"stdout": printed, "files": files.texts()})
        return answer.encode(errors="replace").decode()


def _run(code: str, tests: str, module: types.ModuleType) -> dict[str, str]:
    try:  # apart, so that an unfinished string or block in the code cannot take in the tests
        compiled = compile(code, SCRIPT, "exec", dont_inherit=True)
        assertions = checks.Assertions(tests)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return {"ending": "syntax", "error": f"{type(error).__name__}: {error}"}
    sys.modules[module.__name__] = module
    module.__file__ = f"{folder.ROOT}/{SCRIPT}"
    ran = {"ending": "finished"}
    try:
        exec(compiled, vars(module))
        module.__name__ = "__main__"
        assertions.run(vars(module))
    except BaseException as error:
        ran = _stopped(error, assertions)
        if isinstance(error, SystemExit) and not tests and not error.code:
            ran["error"] = ""
    if assertions.failure:
        return {"ending": "raised", "error": assertions.failure, "statement": assertions.statement}
    if ran["ending"] == "finished" and assertions.open:
        said = "An exception cut the assertion short, and was then caught."
        return {"ending": "raised", "error": said, "statement": assertions.open[0]}
    if ran["ending"] == "finished" and assertions.written and not assertions.ran:
        return {"ending": "unchecked", "error": "None of the tests' assertions was reached."}
    return ran


def _stopped(error: BaseException, assertions: checks.Assertions) -> dict[str, str]:
    lines, trace = {}, error.__traceback__
    while trace:
        lines[trace.tb_frame.f_code.co_filename], trace = trace.tb_lineno, trace.tb_next
    ran = {"statement": assertions.statement_at(lines.get(checks.FILE) or 0)}
    if isinstance(error, system.Unsupported):
        return ran | {"ending": "unsupported", "error": str(error)}
    if isinstance(error, ModuleNotFoundError) and error.name:
        said = f"The sandbox has no module {error.name}."
        return ran | {"ending": "unsupported", "error": said, "missing_module": error.name}
    if isinstance(error, MemoryError):
        return ran | {"ending": "memory", "error": "MemoryError: It ran out of memory."}
    if isinstance(error, SystemExit):
        return ran | {"ending": "exited", "error": f"It exited with status {error.code or 0}."}
    where = f" (line {lines[SCRIPT]})" if SCRIPT in lines else ""
    said = f"{type(error).__name__}: {error}".removesuffix(": ")
    return ran | {"ending": "raised", "error": f"{said}{where}"}
