"""Starts the app in this terminal, and gives the terminal back whatever happens."""

import gc
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress

from lvwb_tui.engines.aborts import on_native_abort
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import counted, literal
from lvwb_tui.plan import Plan
from lvwb_tui.run.events import RunCancelled, RunFinished
from lvwb_tui.run.plans import check_settings, model_choice, with_model
from lvwb_tui.store.preferences import FIRST_PLAN, load_preferences

# Mouse and focus reports, bracketed paste, key protocol, resize reports, synchronised output
# and the alternate screen off; then line wrap, the cursor and plain colours on.
RESTORE_SCREEN = (
    "\x1b[?1000l\x1b[?1003l\x1b[?1015l\x1b[?1006l\x1b[?1016l\x1b[?1004l\x1b[?2004l\x1b[<u"
    "\x1b[?2048l\x1b[?2026l\x1b[?1049l\x1b[?7h\x1b[?25h\x1b[0m"
)


def starting_plan() -> Plan:
    """Return the last choice, or only its model if its settings no longer work."""
    plan = load_preferences().plan
    for usable in (plan, with_model(FIRST_PLAN, model_choice(plan))):
        with suppress(LvwbError):
            check_settings(usable)
            return usable
    return FIRST_PLAN


def launch(plan: Plan, *, start: bool) -> int:
    # Python's default of 700 has the collector walk the whole heap while a key waits.
    gc.set_threshold(50_000)
    from lvwb_tui.tui.app import LvwbApp

    gc.freeze()
    app = LvwbApp(plan, start=start)
    on_abort = _make_abort_handler()
    on_native_abort(on_abort)

    def terminate(number: int, _: object) -> None:
        if app.exit_request is not None:  # asked twice: whatever is stuck, the journal is safe
            on_abort("lvwb was ended before it could close. Finished replies are kept.")
            os._exit(128 + number)
        app.exit_request = 128 + number

    previous = signal.signal(signal.SIGTERM, terminate)
    try:
        app.run()
    finally:
        app.state.queue.close()
        signal.signal(signal.SIGTERM, previous)
    for queued in app.state.queue.runs:
        ending = queued.progress.ending
        if isinstance(ending, RunFinished) and ending.path.exists():
            print(literal(f"Saved {ending.path}"), file=sys.stderr)
        elif isinstance(ending, RunCancelled) and ending.run_id:
            run = f"{queued.name} on {queued.run.plan.suite}"
            print(literal(f"To finish {run}: lvwb resume {ending.run_id}"), file=sys.stderr)
    if left := sum(queued.path is not None for queued in app.state.queue.runs):
        print(f"Start `lvwb` again to go on with {counted(left, 'queued run')}.", file=sys.stderr)
    return app.return_code or 0


def _make_abort_handler() -> Callable[[str], None]:
    """Return a handler that restores the terminal and prints advice, for a sudden end."""
    terminal = os.dup(1)
    restore_input = _input_restorer()

    def on_abort(advice: str) -> None:
        # Textual's writer thread is still alive, and must not paint over the message.
        silence = os.open(os.devnull, os.O_WRONLY)
        for descriptor in (1, 2):
            os.dup2(silence, descriptor)
        with suppress(Exception):
            restore_input()
        os.write(terminal, f"{RESTORE_SCREEN}\n{literal(advice)}\n".encode())

    return on_abort


def _input_restorer() -> Callable[[], None]:
    if sys.platform == "win32" or not os.isatty(0):
        return lambda: None
    import termios

    saved = termios.tcgetattr(0)
    return lambda: termios.tcsetattr(0, termios.TCSAFLUSH, saved)
