"""A llama-server process that never outlives lvwb."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from lvwb_tui.engines.base import Log
from lvwb_tui.engines.server import watchdog
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import one_line
from lvwb_tui.models.address import HIDDEN, JUDGE_KEY, MODEL_KEY

INSTALL = (
    "Install a recent llama.cpp (`brew install llama.cpp`, `winget install llama.cpp`, or one of "
    "its releases), and put llama-server on PATH or name it in LVWB_LLAMA_SERVER."
)


def find_program(needed_for: str) -> str:
    named = os.environ.get("LVWB_LLAMA_SERVER", "").strip().strip("\"'")
    path = os.path.expanduser(named)  # noqa: PTH111 (Path.expanduser can raise)
    if not named:
        program = shutil.which("llama-server")
    else:
        program = shutil.which(path) or shutil.which("llama-server", path=path)
    if program:
        return program
    if named:
        raise LvwbError(f"LVWB_LLAMA_SERVER names {named}, which is not a program.", INSTALL)
    raise LvwbError(f"{needed_for}, which needs llama-server, and none was found.", INSTALL)


class ServerProcess:
    def __init__(self, command: Sequence[str], secret: str, note: Log) -> None:
        self._tail: deque[str] = deque(maxlen=30)
        # The user's own settings could open it to the network. Arguments are public, the key not.
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("LLAMA_ARG_") and name not in (MODEL_KEY, JUDGE_KEY)
        }
        try:
            self._watchdog = subprocess.Popen(
                [sys.executable, "-I", "-S", str(Path(watchdog.__file__)), *command],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env=environment | {"LLAMA_API_KEY": secret},
                start_new_session=True,  # Ctrl+C is lvwb's to handle
            )
        except OSError as error:
            raise LvwbError(
                f"llama-server could not be started ({error}).",
                "Close other programs and try again.",
            ) from error
        self._reader = threading.Thread(
            target=self._read, args=(secret, note), name="lvwb-server-log", daemon=True
        )
        self._reader.start()

    @property
    def has_ended(self) -> bool:
        return not self._reader.is_alive()

    def exit_reason(self) -> str:
        """Return the first error in its output, which names the cause, and its exit status."""
        lines = list(self._tail)
        complaints = [line for line in lines[:-1] if "error" in line.lower() or " E " in line]
        return "; ".join(
            one_line(line)[:300] for line in (complaints[:1] or lines[-2:-1]) + lines[-1:]
        )

    def close(self) -> None:
        process = self._watchdog
        assert process.stdin
        if process.stdin.closed:
            return
        process.stdin.close()
        if sys.platform != "win32":  # it has not been waited for, so the id is still its own
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        self._reader.join(2)

    def _read(self, secret: str, note: Log) -> None:
        assert self._watchdog.stdout
        with self._watchdog.stdout as output:
            for data in output:
                if line := data.decode(errors="replace").rstrip().replace(secret, HIDDEN):
                    self._tail.append(line)
                    note(line)
