"""The last word when llama.cpp fails an assertion and takes the process down."""

from collections.abc import Callable

_handler: Callable[[str], None] | None = None


def on_native_abort(handler: Callable[[str], None] | None) -> None:
    """The handler gets advice for the user, on any thread. The process dies when it returns."""
    global _handler
    _handler = handler


def arm() -> None:
    """Loads llama.cpp, which is slow, so it waits until a model is about to be opened."""
    from lvwb_tui.engines.llama.native import set_abort_hook

    if _handler:
        set_abort_hook(_aborted)


def _aborted(message: str) -> None:
    if _handler:
        _handler(
            f"Error: llama.cpp aborted: {message.strip()}\n"
            "Any finished replies are kept: the same command, or `lvwb resume`, goes on from there."
        )
