"""Dispatches to the commands. Each one imports what it needs when it runs, so help stays quick."""

import errno
import io
import os
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress

from cyclopts import App, CycloptsError, Group, Parameter, UnknownCommandError, UnknownOptionError

from lvwb_tui.cli import (
    comparing,
    drift,
    exports,
    listing,
    lm_eval,
    maintenance,
    results,
    runs,
    studies,
)
from lvwb_tui.cli.output import complain
from lvwb_tui.errors import LvwbError

_OUTPUT_ERRORS = errno.EPIPE, errno.ENOSPC, errno.EDQUOT, errno.EFBIG
_RUN, _CHOOSE, _READ, _BENCHMARKS, _MORE = map(
    Group.create_ordered,
    (
        "Test a model",
        "Choose between models",
        "Read results",
        "Work with other benchmarks' tools",
        "More",
    ),
)

app = App(
    name="lvwb",
    help="Find out whether a tiny language model is any good, and which one to choose, on your own "
    "machine.\n\nTo begin, type `lvwb` alone, which opens the app, or "
    "`lvwb run smollm2-135m-instruct --profile smoke`. `lvwb help COMMAND` explains a command.",
    version=maintenance.version_line,
    default_parameter=Parameter(negative=(), show_default=False),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
_COMMANDS: dict[Group, tuple[Callable[..., object], ...]] = {  # the commonest first
    _RUN: (runs.tui, runs.run, runs.resume, listing.models, listing.tasks),
    _CHOOSE: (comparing.compare, studies.race, drift.drift, studies.sweep, studies.speed),
    _READ: (results.show, results.leaderboard, results.results, comparing.report, exports.export),
    _BENCHMARKS: (
        lm_eval.lm_eval,
        results.rescore,
        exports.validate,
        exports.submit,
        maintenance.dataset,
    ),
    _MORE: (
        maintenance.doctor,
        maintenance.install,
        maintenance.cache,
        maintenance.selftest,
        maintenance.version,
    ),
}
for _group, _commands in _COMMANDS.items():
    for _place, _command in enumerate(_commands):
        _alias = "lb" if _command is results.leaderboard else None
        app.command(_command, alias=_alias, group=_group, sort_key=_place)
app["--help"].group = app["--version"].group = _MORE


@app.command(name="help", group=_MORE)
def show_help(command: str = "", /) -> None:
    """Show this help, or a command's."""
    if command and command not in app:
        raise LvwbError(f"There is no command called {command!r}.", "`lvwb help` lists them.")
    app.help_print([command] if command else [])


def dispatch(arguments: Sequence[str] | None) -> int:
    _use_utf8()
    words = [_two_dashes(word) for word in (sys.argv[1:] if arguments is None else arguments)]
    try:
        if not words and not (sys.stdin.isatty() and sys.stdout.isatty()):
            app.help_print([], console=app.error_console)
            return 2
        code = app(words or ["tui"], exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except CycloptsError as error:
        unknown = isinstance(error, UnknownCommandError) or words[0] not in app
        where = "`lvwb help` lists the commands." if unknown else f"See `lvwb help {words[0]}`."
        cause = _misplaced_flag(error, words[0])
        complain(LvwbError(cause or str(error), where))
        return 2 if unknown else 1
    except LvwbError as error:
        complain(error)
        return 1
    except OSError as error:
        if error.errno not in _OUTPUT_ERRORS:
            raise
        if not isinstance(error, BrokenPipeError):  # then the reader has all that it wanted
            with suppress(OSError):
                cause = f"The output cannot be written: {error.strerror}."
                complain(LvwbError(cause, "Free some disk space, or send it somewhere else."))
        # Python flushes once more as it exits, which would print the same error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return code if isinstance(code, int) else 0


def _misplaced_flag(error: CycloptsError, first_word: str) -> str:
    """Say which commands take a flag that was given to another, or to none, if any does."""
    if first_word.startswith("--") and first_word not in app:
        word, fault = first_word, "A command must come before"
    elif isinstance(error, UnknownOptionError):
        word, fault = error.token.keyword or error.token.value, f"`lvwb {first_word}` does not take"
    else:
        return ""
    flag = word.partition("=")[0]
    owners = [
        f"`lvwb {name}`"
        for name in app
        if name == app[name].name[0]  # and so neither an alias nor the help
        and not name.startswith("-")
        and any(flag in one.names and one.show for one in app[name].assemble_argument_collection())
    ]
    if not owners:
        return ""
    named = " and ".join(filter(None, (", ".join(owners[:-1]), owners[-1])))
    return f"{fault} {flag}. It is a flag of {named}."


def _two_dashes(word: str) -> str:
    """Turn `-profile` into `--profile`, since upstream, a Go program, takes both."""
    return f"-{word}" if re.fullmatch(r"-[a-z][a-z-]+(=.*)?", word) else word


def _use_utf8() -> None:
    """Write UTF-8, or a redirected stream on Windows would fail on the dot in every label."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
