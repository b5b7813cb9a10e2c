"""Decides whether a run continues an interrupted one, uses its replies, or starts from nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from lvwb_tui.engines.base import EngineInfo
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Reply, Request
from lvwb_tui.formatting import one_line
from lvwb_tui.plan import Plan, command_line
from lvwb_tui.run.attempts import TrackAttempts, reply_key
from lvwb_tui.run.basis import Basis, describe_changes, stored_basis
from lvwb_tui.run.recheck import Exchange, Finding, Recheck
from lvwb_tui.store.journal import Journal, RunEntry
from lvwb_tui.suites.base import Track


@dataclass(frozen=True, kw_only=True)
class Continuation:
    """A run that is about to begin, and the unfinished runs that it might continue."""

    journal: Journal
    new: RunEntry  # its entry, should it continue none
    plan: Plan
    basis: Basis
    engine: EngineInfo
    tracks: Sequence[Track]
    recheck: Recheck
    notice: Callable[[str], None]

    def resume(self, entry: RunEntry, *, vouched: bool) -> tuple[RunEntry, Basis]:
        """Continue this run, which the caller has locked, or raise and change nothing."""
        then = stored_basis(self.journal, entry.id)
        same_engine, keeping = self._same_engine(entry, then), ""
        if same_engine and entry.identity == self.new.identity:
            finding = self._ask_again(entry)
            if finding.verdict == "same" or (finding.verdict == "unclear" and vouched):
                return self._take_over(entry, then, vouched=finding.verdict == "unclear")
            why, advice = finding.sentence, _advice(entry, finding)
        else:
            why, advice = self._changes(entry, then), "Undo that change and resume again."
            if same_engine and self._may_lend(entry, then):
                keeping = " that keeps the replies to unchanged items"
        raise LvwbError(
            f"Run {entry.id} was not resumed, and is kept as it was. {why}",
            f"{advice} `lvwb resume {entry.id} --drop` gives it up. "
            f"To start a new run{keeping}: {command_line(self.plan)}",
        )

    def begin(self) -> tuple[RunEntry, Basis]:
        """Continue the waiting run that asks the same of the same weights, or start a new one."""
        sources: dict[str, None] = {}
        notices = []
        for entry in self._related_runs():
            if not self.journal.claim(entry):
                continue
            then = stored_basis(self.journal, entry.id)
            is_twin = entry.identity == self.new.identity
            if not self._same_engine(entry, then):
                why = self._changes(entry, then)
            elif (finding := self._ask_again(entry)).verdict != "same":
                why = finding.sentence
                if is_twin and entry.state == "unfinished":
                    why += f" {_advice(entry, finding)}"
            elif is_twin:
                return self._take_over(entry, then, vouched=False)
            else:
                why = self._changes(entry, then)
                if self._may_lend(entry, then):
                    sources |= dict.fromkeys(self.journal.sources(entry.id))
                    why += " Its replies to unchanged items are used here."
            self.journal.release(entry.id)
            if entry.done:
                notices.append(f"{_not_continued(entry)} {why}")
        if notices:
            self.notice(notices[0])
        self.journal.begin(self.new, msgspec.json.encode(self.basis), sources)
        return self.new, self.basis

    def _related_runs(self) -> list[RunEntry]:
        """Return the waiting runs with this identity, and then others that this command began."""
        waiting = self.journal.all_runs(self.new.state)
        twins = [entry for entry in waiting if entry.identity == self.new.identity]
        others = [
            entry
            for entry in waiting
            if entry.state == "unfinished"
            and entry not in twins
            and self._same_command(entry)
            and not self.journal.is_superseded(entry.id)
        ]
        return twins + others

    def _may_lend(self, entry: RunEntry, then: Basis | None) -> bool:
        """Return whether that run has replies for this one, provided the weights are the same."""
        if (then and then.vouched) or self.journal.is_superseded(entry.id):
            return False
        return bool(self._stored(entry))

    def _take_over(
        self, entry: RunEntry, then: Basis | None, *, vouched: bool
    ) -> tuple[RunEntry, Basis]:
        basis = replace(self.basis, vouched=vouched or bool(then and then.vouched))
        self.journal.take_over(entry.id, self.new.plan, msgspec.json.encode(basis))
        if entry.done and entry.state == "unfinished":
            self.notice(f"Resuming run {entry.id} at {entry.done} of {entry.tasks}.")
        return entry, basis

    def _same_engine(self, entry: RunEntry, then: Basis | None) -> bool:
        """Return whether the engine, and all that a server tells of its weights, are as before."""
        same_facts = then is None or then.server_facts == self.basis.server_facts
        return same_facts and entry.engine == self.new.engine

    def _same_command(self, entry: RunEntry) -> bool:
        """Return whether the plans differ at most in options that change no request."""
        stored, own = entry.read_plan(), self.plan
        free = {name: getattr(own, name) for name in ("parallel", "threads", "notes", "out")}
        return stored is not None and replace(stored, **free) == own

    def _changes(self, entry: RunEntry, then: Basis | None) -> str:
        same_engine = entry.engine == self.new.engine
        return describe_changes(entry, then, self.basis, same_engine=same_engine)

    def _ask_again(self, entry: RunEntry) -> Finding:
        """Check a server on the replies that this run would take from that one."""
        if self.engine.known_weights or not (stored := self._stored(entry)):
            return Finding("same")
        return self.recheck.compare(stored)

    def _stored(self, entry: RunEntry) -> list[Exchange]:
        """Return that run's replies to this run's requests."""
        sources = self.journal.sources(entry.id)
        found: dict[str, Exchange] = {}

        def lookup(request: Request) -> tuple[Reply, bool] | None:
            key = reply_key(self.engine.identity, request, self.engine.media_identity)
            if stored := self.journal.find(key, sources, reuse=False):
                found[key] = Exchange(key, request, stored.reply)
            return (stored.reply, False) if stored else None

        for track in self.tracks:
            TrackAttempts(track, lookup)  # replays each task as far as its stored replies go
        return list(found.values())


def _not_continued(entry: RunEntry) -> str:
    if entry.state == "unfinished":
        return f"This is a new run, and run {entry.id} stays unfinished."
    return f"{one_line(entry.label)} does not go on from the interrupted race."


def _advice(entry: RunEntry, finding: Finding) -> str:
    if finding.verdict == "different":
        return f"Serve the weights that it began with, and `lvwb resume {entry.id}` finishes it."
    return (
        f"If you know that the weights are the same, `lvwb resume {entry.id} --same-weights` "
        "finishes it."
    )
