"""Brings the environment up to date, with the first llama.cpp that works on this machine."""

import os
from collections.abc import Iterator

from bootstrap import compiling, wheels
from bootstrap.environment import EXTRAS, Environment, SetupError, Stamp, say

BUILD = "build"  # in place of a kind of wheel
UNCHECKED = "unchecked"


def install(environment: Environment, extra: str, wanted: str = "") -> None:
    """Install lvwb with an extra. `wanted` is a kind of wheel, `BUILD`, or nothing to choose."""
    stamp = environment.read_stamp()
    extra = max(extra, stamp.extra, key=EXTRAS.index)  # never less than is there
    replace = wanted == BUILD or wanted not in ("", stamp.engine)
    current = (stamp.version, stamp.extra) == (environment.version, extra)
    if current and not replace and stamp.engine != UNCHECKED:
        return
    environment.create()
    # From here on, a failure or Ctrl-C leaves a stamp that makes the next start check again.
    if current:
        environment.installed_extra = extra
        environment.write_stamp(Stamp(stamp.version, extra, UNCHECKED))
    else:
        environment.write_stamp(Stamp(extra=stamp.extra, engine="" if replace else stamp.engine))
    earlier = "" if stamp.engine == UNCHECKED else stamp.engine
    if not replace and environment.has_engine() and _works(environment, extra):
        engine = earlier
    elif wanted and wanted != BUILD:
        engine = _named_wheel(environment, extra, wanted)
    else:
        engine = _first_that_works(environment, extra, wanted or earlier)
    environment.write_stamp(Stamp(environment.version, extra, engine))


def _works(environment: Environment, extra: str, needs_gpu: bool = False) -> bool:
    environment.install_project(extra)  # the bindings cannot be imported without its packages
    if fault := environment.engine_fault(needs_gpu):
        say(f"This llama.cpp does not work here: {fault}.")
    return not fault


def _named_wheel(environment: Environment, extra: str, kind: str) -> str:
    next_step = "Leave out --wheel, and lvwb will choose a wheel or compile llama.cpp."
    if not wheels.install(environment, kind):
        raise SetupError(
            f"No {kind} wheel could be had from {wheels.index()}. "
            f"The kinds are {wheels.KINDS_IN_WORDS}. {next_step}"
        )
    if not _works(environment, extra):
        needs = " It needs that version of the CUDA toolkit." if kind.startswith("cu") else ""
        raise SetupError(f"The {kind} wheel does not work on this machine.{needs} {next_step}")
    return kind


def _first_that_works(environment: Environment, extra: str, preferred: str) -> str:
    for kind in _wheels_to_try(preferred):
        say(f"Trying the prebuilt {kind} wheel of llama.cpp.")
        # Without a GPU, a CUDA wheel is slower than the CPU wheel.
        if wheels.install(environment, kind) and _works(environment, extra, kind.startswith("cu")):
            return kind
    forced = preferred == BUILD
    with_cuda = "GGML_" not in os.environ.get("CMAKE_ARGS", "") and wheels.cuda_toolkit()
    for cuda in (True, False) if with_cuda else (False,):
        cost = "with CUDA, which can take half an hour" if cuda else "which takes a few minutes"
        say(f"Compiling llama.cpp for this machine, {cost}.")
        compiled = compiling.install(environment, cuda=cuda, afresh=forced or cuda)
        if compiled and _works(environment, extra):
            return BUILD if forced else ""
    raise SetupError(
        "No working llama.cpp could be compiled. Check that a C++ compiler is installed, "
        "then start again with --build, or take a prebuilt wheel with --wheel cpu."
    )


def _wheels_to_try(preferred: str) -> Iterator[str]:
    if preferred == BUILD or os.environ.get("CMAKE_ARGS"):  # no wheel would follow those settings
        return
    if not wheels.index_answers():
        say(f"The prebuilt wheels at {wheels.index()} cannot be reached.")
        return
    yield from dict.fromkeys(filter(None, [preferred, *wheels.kinds_for_this_machine()]))
