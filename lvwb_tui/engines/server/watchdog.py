"""Runs a program until its own standard input closes, as it does however lvwb ends.

It is started as a script and imports nothing of lvwb's.
"""

import os
import signal
import subprocess
import sys
import threading


def main(command: list[str]) -> None:
    try:
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL)
    except OSError as error:
        sys.exit(f"error: {error}")

    def stop_when_orphaned() -> None:
        os.read(0, 1)
        if sys.platform != "win32" and os.getpgrp() == os.getpid():
            os.killpg(0, signal.SIGKILL)  # with whatever a wrapper script has started
        child.kill()

    threading.Thread(target=stop_when_orphaned, daemon=True).start()
    print(f"exit status {child.wait()}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
