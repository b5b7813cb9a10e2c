"""The entry point of the `lvwb` command."""

from collections.abc import Sequence

INTERRUPTED = 130  # the shell's exit code for Ctrl-C


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        # Imported here, so that Ctrl-C during the imports gives no traceback either.
        from lvwb_tui.cli.commands import dispatch

        return dispatch(arguments)
    except KeyboardInterrupt:
        return INTERRUPTED
