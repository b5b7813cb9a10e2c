"""The bottom line of a screen, which lists its keys."""

from textual.app import ComposeResult
from textual.widgets import Footer
from textual.widgets._footer import FooterKey

_ALWAYS_SHOWN = ("help", "command_palette")  # these two list the keys that are left out
_ROOMY_WIDTH = 100


class KeyFooter(Footer):
    """A footer that leaves out the last keys when they do not all fit, but never Help."""

    _fitted_to = 0  # the terminal's width when the keys were chosen

    def compose(self) -> ComposeResult:
        self._fitted_to = self.app.size.width
        keys = [key for key in super().compose() if isinstance(key, FooterKey)]
        # The screen's own class for its width may change only after this.
        self.set_class(roomy := self._fitted_to >= _ROOMY_WIDTH, "roomy")
        spaces = 4 if roomy else 2  # as app.tcss pads them
        widths = {key: len(key.key_display + key.description) + spaces for key in keys}
        for key in reversed(keys):
            if sum(widths.values()) > self._fitted_to and key.action not in _ALWAYS_SHOWN:
                del widths[key]
        yield from widths

    def on_resize(self) -> None:
        if self.app.size.width != self._fitted_to:
            self.call_after_refresh(self.recompose)
