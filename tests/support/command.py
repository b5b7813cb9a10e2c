"""lvwb as a process of its own."""

import subprocess
import sys

LVWB = [sys.executable, "-m", "lvwb_tui"]


def start(*words, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
    return subprocess.Popen([*LVWB, *map(str, words)], encoding="utf-8", **pipes | options)


def complete(*words, **options):
    process = start(*words, **options)
    out, err = process.communicate(timeout=600)
    return process.returncode, out, err
