"""Notices when a server's replies begin to name another model."""

from typing import Any

from lvwb_tui.engines.server.errors import error_detail, model_changed


class ReplyNames:
    """The model names that replies may carry.

    They are learned from the probes, since a service may answer for an alias under a longer name.
    """

    def __init__(self, server: str) -> None:
        self.first = ""  # the name in the first reply that had one
        self._server = server
        self._known: set[str] = set()
        self._learning = True

    def stop_learning(self, *listed: str) -> None:
        """Accept from now on only the names seen so far, and these that the listing gives."""
        self._known.update(listed)
        self._learning = False

    def check(self, reply: dict[str, Any]) -> None:
        name = reply.get("model")
        if not (name and isinstance(name, str)):
            return
        if self._learning:
            self.first = self.first or name
            self._known.add(name)
        elif name not in self._known:
            before = f", and no longer as {error_detail(self.first)}" if self.first else ""
            raise model_changed(self._server, f"it now answers as {error_detail(name)}{before}")
