"""The lvwb command, in this process or one of its own."""

import subprocess
import sys

import pytest

from lvwb_tui.cli import main

LVWB = [sys.executable, "-m", "lvwb_tui"]


def start(*words, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
    return subprocess.Popen([*LVWB, *map(str, words)], encoding="utf-8", **pipes | options)


def complete(*words, **options):
    process = start(*words, **options)
    out, err = process.communicate(timeout=600)
    return process.returncode, out, err


@pytest.fixture
def lvwb(capfd, hub):
    """The command in this process, with a stand-in Hub. Gives what it printed."""

    def call(*words, code=0):
        assert main([str(word) for word in words]) == code
        return capfd.readouterr()

    return call
