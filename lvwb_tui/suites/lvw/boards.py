"""Names the board of a track: its items, and where its protocol departs from 0.1.0."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lvwb_tui import official
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.plan import Plan
from lvwb_tui.records import Board, DataRecord
from lvwb_tui.suites.base import Task
from lvwb_tui.suites.lvw.profiles import Budgets
from lvwb_tui.suites.lvw.suite import REPLY_OPTIONS
from lvwb_tui.suites.picking import protocol_changes


@dataclass(frozen=True)
class Boards:
    plan: Plan
    data: DataRecord
    budgets: Budgets
    fresh_items: bool

    def changes(self, track: str) -> dict[str, object]:
        """Return where the track departs from 0.1.0, by the words for a board's title."""
        changes: dict[str, object] = {}
        budgets, usual = (
            [source.for_reply(track, short=short) for short in (True, False)]
            for source in (self.budgets, Budgets())
        )
        if track not in official.DECIDING_TRACKS and budgets != usual:
            changes[f"budget {budgets[0]}/{budgets[1]}"] = budgets
        ignored = () if track in ("answer", "reason") else REPLY_OPTIONS
        return changes | protocol_changes(self.plan, ignored)

    def of(
        self, track: str, tasks: Sequence[Task], variant: str = "", *, counts: Mapping[str, int]
    ) -> Board:
        """Build a board. `variant` is a further departure, and `counts` are answers by set."""
        plan = self.plan
        changes = self.changes(track) | ({variant: variant} if variant else {})
        items = sorted((task.config, task.content_hash) for task in tasks)
        board_id = fingerprint("lvw", track, items, list(changes.values()), length=12)
        redrawn = self.fresh_items and "generated" in counts
        official_items = self.data.source == "official" and not redrawn
        if official_items and not changes and counts == official.STANDARD_COUNTS.get(track):
            return Board(id=board_id, title=official.STANDARD_BOARD_TITLE, official=True)
        words = [
            self.data.name,
            f"limit {plan.limit}" if plan.limit else plan.profile,
            ", ".join(counts) if plan.configs else "",
            f"seed {plan.seed}" if redrawn else "",
            *changes,
        ]
        return Board(id=board_id, title=" · ".join(filter(None, words)))
