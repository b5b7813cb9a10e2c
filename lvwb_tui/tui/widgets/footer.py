"""The bottom line of a screen, which lists its keys."""

from textual.app import ComposeResult
from textual.widgets import Footer
from textual.widgets._footer import FooterKey

_ALWAYS_SHOWN = ("help", "command_palette")  # these two list the keys that are left out
_ROOMY_WIDTH = 100


class KeyFooter(Footer):
    """A footer that leaves out the last keys when they do not all fit, but never Help."""

    _composed_for: object = None

    def _layout_inputs(self) -> object:
        keys = [(a.binding, a.enabled, a.tooltip) for a in self.screen.active_bindings.values()]
        return self._bindings_ready, self.app.size.width, [key for key in keys if key[0].show]

    async def recompose(self) -> None:
        """Build the keys again only if they differ. Textual asks at every change of focus."""
        if self.is_attached and self._layout_inputs() != self._composed_for:
            await super().recompose()

    def compose(self) -> ComposeResult:
        self._composed_for, width = self._layout_inputs(), self.app.size.width
        keys = [key for key in super().compose() if isinstance(key, FooterKey)]
        # The screen's own class for its width may change only after this.
        self.set_class(roomy := width >= _ROOMY_WIDTH, "roomy")
        spaces = 4 if roomy else 2  # as app.tcss pads them
        widths = {key: len(key.key_display + key.description) + spaces for key in keys}
        for key in reversed(keys):
            if sum(widths.values()) > width and key.action not in _ALWAYS_SHOWN:
                del widths[key]
        yield from widths

    def on_resize(self) -> None:
        self.call_after_refresh(self.recompose)
