"""How many items a profile takes, and how long their replies may be."""

from functools import cache

import msgspec

from lvwb_tui.paths import bundled


class Budgets(msgspec.Struct, frozen=True, kw_only=True):
    """The limits on output tokens. The defaults are those of LvW-bench 0.1.0."""

    answer_budget: int = 32  # for a letter, a number or a short text
    long_budget: int = 768  # for prose, JSON and diagrams
    reason_budget: int = 2048

    def for_reply(self, track: str, *, short: bool) -> int:
        if track == "reason":
            return self.reason_budget + (0 if short else self.long_budget)
        return self.answer_budget if short else max(self.long_budget, self.answer_budget)


class Profile(Budgets, frozen=True, kw_only=True):
    description: str
    items: dict[str, int]


@cache
def profiles() -> dict[str, Profile]:
    text = bundled("presets/profiles.toml").read_bytes()
    return msgspec.toml.decode(text, type=dict[str, Profile])
