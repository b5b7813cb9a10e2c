"""Serves the app to a browser on this machine. Each tab runs this module as its own process."""

import os
import socket
import sys

import msgspec

from lvwb_tui.errors import LvwbError
from lvwb_tui.extras import how_to_install
from lvwb_tui.plan import Plan, shell_line

HOST = "127.0.0.1"
_PLAN_VARIABLE = "LVWB_WEB_PLAN"  # a shell starts the app, and a plan may hold any text


def serve(plan: Plan, *, start: bool, port: int) -> int:
    try:
        from lvwb_tui.tui.web_server import LoopbackServer
    except ImportError as error:
        raise LvwbError(
            "--web needs textual-serve, which is not installed.", how_to_install("web")
        ) from error
    _check_port(port)
    os.environ[_PLAN_VARIABLE] = msgspec.json.encode(plan).decode()
    command = shell_line([sys.executable, "-P", "-m", __name__])
    LoopbackServer(command, f"{command} --start" if start else command, HOST, port).serve()
    return 0


def _check_port(port: int) -> None:
    try:
        if port < 1:
            raise OverflowError("a port is a number from 1 to 65535")
        socket.create_server((HOST, port)).close()
    except (OSError, OverflowError) as error:
        raise LvwbError(
            f"Port {port} cannot be used: {error}.", "Choose one with --port."
        ) from error


if __name__ == "__main__":
    from lvwb_tui.tui.app import LvwbApp

    _plan = msgspec.json.decode(os.environ[_PLAN_VARIABLE], type=Plan)
    LvwbApp(_plan, start="--start" in sys.argv).run()
