"""The real program, on llama.cpp, in a pseudo-terminal."""

import signal

import pytest

from lvwb_tui import cli, paths
from lvwb_tui.run.resuming import unfinished_runs
from tests.support.tiny_gguf import write_tiny_gguf

termios = pytest.importorskip("termios")
from tests.support.terminal import Terminal  # noqa: E402

FLAGS = ("--profile", "smoke", "--data", "builtin", "--track", "answer", "--threads", "1")
ENTER_SCREEN, LEAVE_SCREEN, SHOW_CURSOR = "\x1b[?1049h", "\x1b[?1049l", "\x1b[?25h"

# The step after the first reply fails one of ggml's own assertions, on the run's thread.
ABORTING = """
import ctypes, resource, sys
from lvwb_tui.cli import main
from lvwb_tui.engines.base import Finished
from lvwb_tui.engines.llama import engine, native

def step(self, real_step=engine.LlamaEngine.step):
    updates = real_step(self)
    if any(isinstance(update, Finished) for update in updates):
        engine.LlamaEngine.step = overfill_a_batch
    return updates

def overfill_a_batch(self):
    llama = native.bindings()
    path = sys.argv[2].encode()
    model = llama.llama_model_load_from_file(path, llama.llama_model_default_params())
    params = llama.llama_context_default_params()
    params.n_batch = 32
    too_many = llama.llama_batch_get_one(tokens := (ctypes.c_int32 * 64)(), 64)
    llama.llama_decode(llama.llama_init_from_model(model, params), too_many)

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
engine.LlamaEngine.step = step
sys.exit(main(sys.argv[1:]))
"""


def given_back(terminal):
    """What was written after the app's screen, once the terminal is as a shell needs it."""
    after = terminal.written.rpartition(ENTER_SCREEN)[2].partition(LEAVE_SCREEN)[2]
    assert SHOW_CURSOR in after
    line_editing = termios.ECHO | termios.ICANON | termios.ISIG
    assert termios.tcgetattr(terminal.process.child_fd)[3] & line_editing == line_editing
    return after


def test_a_run_keeps_the_native_log_off_the_screen_until_it_is_asked_for(tmp_path):
    with Terminal("tui", write_tiny_gguf(tmp_path / "tiny.gguf"), *FLAGS) as terminal:
        terminal.wait_for("✓ Finished")
        assert not any(word in terminal.written for word in ("llama_", "ggml_", "load_tensors"))
        terminal.press("l")
        terminal.wait_for("llama_")
        terminal.press("\r")
        terminal.wait_for("Overview")
        terminal.press("\x11")  # ctrl+q
        assert terminal.wait_for_exit() == 0
        (result,) = paths.results_folder().glob("*.json")
        assert given_back(terminal).endswith(f"Saved {result}\r\n")


def test_a_native_abort_gives_the_terminal_back_and_says_how_to_resume(tmp_path):
    model = write_tiny_gguf(tmp_path / "tiny.gguf")
    with Terminal("tui", model, *FLAGS, "--parallel", 1, program=("-c", ABORTING)) as terminal:
        terminal.wait_for_exit()
        assert terminal.process.signalstatus == signal.SIGABRT
        last_words = given_back(terminal).partition("Error: llama.cpp aborted: ")[2]
    assert "GGML_ASSERT" in last_words
    assert last_words.endswith("`lvwb resume`, goes on from there.\r\n")
    assert "\x1b" not in last_words
    assert [(run.done, run.tasks) for run in unfinished_runs()] == [(1, 2)]
    assert cli.main(["resume"]) == 0
    assert len(list(paths.results_folder().glob("*.json"))) == 1


def test_keys_that_arrive_in_one_burst_keep_their_order():
    with Terminal() as terminal:
        terminal.wait_for("SmolLM2-135M")
        terminal.press("/no/such.folder/a-135m.gguf")
        terminal.wait_for("no/such.folder/a-135m.gguf")


def test_sigterm_gives_the_terminal_back():
    with Terminal() as terminal:
        terminal.wait_for("SmolLM2-135M")
        terminal.process.kill(signal.SIGTERM)
        assert terminal.wait_for_exit() == 128 + signal.SIGTERM
        assert "Traceback" not in given_back(terminal)
