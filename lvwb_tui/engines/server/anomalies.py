"""Counts behaviour of a server that may distort the scores, and words it as warnings."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from lvwb_tui.engines.base import Setting
from lvwb_tui.engines.server.chat import Completion
from lvwb_tui.exchange import Message
from lvwb_tui.formatting import counted

_WORD = re.compile(r"[^\W_]+")
_FEWEST_TOKENS_PER_WORD = 0.9


@dataclass
class Anomalies:
    labels_asked: int = 0
    labels_missing: int = 0  # from the top list
    thoughts_although_off: int = 0
    prompts_cut: int = 0
    decisions_after_a_lead_in: int = 0
    replies_uncounted: int = 0
    replies_repeating: int = 0  # which the server ended for that reason

    def check_prompt(self, messages: Sequence[Message], completion: Completion) -> None:
        """Count the prompt as cut if the server says so, or reports fewer tokens than words."""
        words = sum(len(_WORD.findall(message.content)) for message in messages)
        too_few = 0 < (completion.prompt_tokens or 0) < words * _FEWEST_TOKENS_PER_WORD
        self.prompts_cut += completion.truncated or too_few

    def settings(self) -> dict[str, Setting]:
        lead_ins = self.decisions_after_a_lead_in
        return {
            **({"decisions_after_a_lead_in": lead_ins} if lead_ins else {}),
            "labels_missing": self.labels_missing,
            "thoughts_although_off": self.thoughts_although_off,
            "prompts_cut": self.prompts_cut,
            "replies_repeating": self.replies_repeating,
        }

    def remarks(self) -> list[str]:
        remarks = []
        if self.labels_missing:
            remarks.append(
                f"{self.labels_missing:,} of {counted(self.labels_asked, 'label')} were not among "
                "the likeliest tokens that the server listed, and count as probability 0."
            )
        if self.thoughts_although_off:
            remarks.append(
                f"The thinking switch was ignored in {counted(self.thoughts_although_off, 'reply')}"
                ". Turn thinking off in the server, or its thoughts use up the short budgets."
            )
        if self.prompts_cut:
            remarks.append(
                f"The server seems to have cut {counted(self.prompts_cut, 'prompt')} short. "
                "Give it a larger context, and run again."
            )
        if self.replies_repeating:
            remarks.append(
                f"The server ended {counted(self.replies_repeating, 'reply')} early, because the "
                "model kept repeating one token. Such a reply is marked as one that was cut off."
            )
        if self.replies_uncounted:
            remarks.append(
                f"The server gave no token count for {counted(self.replies_uncounted, 'reply')}, "
                "so the token figures are estimates."
            )
        return remarks
