"""A server's key, and keeping it out of whatever the server sends back."""

import re
from urllib.parse import quote

from lvwb_tui.errors import LvwbError
from lvwb_tui.models.address import HIDDEN, SHORTEST_REAL_KEY, environment_key


class Key:
    def __init__(self, secret: str = "") -> None:
        self._secret = secret
        quoted = (repr(secret)[1:-1], secret.replace("/", "\\/"), quote(secret, safe=""))
        spellings = sorted({secret, *quoted}, key=len, reverse=True)
        pattern = "|".join(map(re.escape, spellings))
        # A placeholder such as "1" or "none" turns up in honest replies, which must not change.
        self._is_long = len(secret) >= SHORTEST_REAL_KEY
        pattern = pattern if self._is_long else rf"(?<!\w)(?:{pattern})(?!\w)"
        self._pattern = re.compile(pattern, re.IGNORECASE)

    @classmethod
    def from_environment(cls) -> "Key":
        secret = environment_key()
        if not (secret.isascii() and secret.isprintable()):
            raise LvwbError(
                "LVWB_API_KEY holds a line break or another character that HTTP cannot carry.",
                "Copy the key again.",
            )
        return cls(secret)

    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self._secret}"} if self._secret else {}

    def hide(self, text: str) -> str:
        return self._pattern.sub(HIDDEN, text) if self._secret else text

    def hide_in_reply(self, text: str) -> str:
        return self.hide(text) if self._is_long else text

    def split_unfinished(self, text: str) -> tuple[str, str]:
        """Split streamed text into what may be shown, and an end that may begin the key."""
        text = self.hide_in_reply(text)
        longest = min(len(text), len(self._secret) - 1) if self._is_long else 0
        held = next((n for n in range(longest, 0, -1) if text.endswith(self._secret[:n])), 0)
        return text[: len(text) - held], text[len(text) - held :]
