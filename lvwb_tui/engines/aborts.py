"""Tells the user what happened when llama.cpp fails an assertion and ends the process."""

from collections.abc import Callable

_handler: Callable[[str], None] | None = None


def on_native_abort(handler: Callable[[str], None] | None) -> None:
    """Set the handler of the message. It runs on any thread, and the process dies after it."""
    global _handler
    _handler = handler


def arm() -> None:
    """Install the abort hook. This loads llama.cpp, so call it just before a model is opened."""
    from lvwb_tui.engines.llama.native import set_abort_hook

    if _handler:
        set_abort_hook(_aborted)


def _aborted(message: str) -> None:
    if _handler:
        _handler(
            f"Error: llama.cpp aborted: {message.strip()}\n"
            "Any finished replies are kept: the same command, or `lvwb resume`, goes on from there."
        )
