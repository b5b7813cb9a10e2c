"""Judges a finished run against `--fail-under` and `--fail-over`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import counted, not_applicable_lines
from lvwb_tui.metrics import Metric
from lvwb_tui.naming import track_title
from lvwb_tui.plan import Plan
from lvwb_tui.records import TrackResult
from lvwb_tui.run.events import RunFinished
from lvwb_tui.suites.registry import suite_of

_UNDER, _OVER = "--fail-under", "--fail-over"
_NUMBER = re.compile(r"\s*(\d{1,9}(?:[.,]\d{0,20})?|\.\d{1,20})\s*(%?)\s*", re.ASCII)


class Finding(NamedTuple):
    passed: bool
    sentence: str


@dataclass(frozen=True)
class Limit:
    flag: str
    number: Decimal
    in_percent: bool

    def value_for(self, metric: Metric) -> float:
        """Return the limit in a metric's units. For a share, a number above 1 is in percent."""
        in_percent = self.in_percent or (metric.is_share and self.number > 1)
        return float(self.number / 100 if in_percent else self.number)


@dataclass(frozen=True)
class ScoreGate:
    under: Limit | None  # for the tracks on which higher is better
    over: Limit | None  # for the others

    @property
    def flags(self) -> str:
        limits = filter(None, (self.under, self.over))
        return " ".join(f"{one.flag} {one.number:f}{'%' * one.in_percent}" for one in limits)

    def judge(self, plan: Plan, ending: RunFinished) -> list[Finding]:
        """Return a finding for each track, and for all that the run left out."""
        result = ending.result
        findings = [self._judge_track(name, track) for name, track in result.tracks.items()]
        directions = {track.metric.lower_is_better for track in result.tracks.values()}
        for limit, for_loss in ((self.under, False), (self.over, True)):
            if limit and for_loss not in directions:
                better = "lower" if for_loss else "higher"
                why = f"{limit.flag} has nothing to judge, since {better} is better on no track."
                findings.append(Finding(False, why))
        if result.judge and result.judge.doubt:
            findings.append(Finding(False, result.judge.doubt))
        return [*findings, *_left_out(plan, ending)]

    def _judge_track(self, name: str, track: TrackResult) -> Finding:
        title, metric, score = track_title(name), track.metric, track.score
        if score is None:
            why = f" ({track.unscored})" if track.unscored else ""
            return Finding(False, f"{title} is unscored{why}.")
        found = f"{title} scores {_exactly(score, metric)} on {counted(track.n, 'question')}"
        if not (limit := self.over if metric.lower_is_better else self.under):
            better, flag = ("Lower", _OVER) if metric.lower_is_better else ("Higher", _UNDER)
            return Finding(
                False,
                f"{found}. {better} is better there, so its limit is {flag}, which is not given. "
                "Give that flag, or leave the track out with --track.",
            )
        if track.errors and not metric.counts_right:  # elsewhere an error counts as not right
            return Finding(
                False, f"{found}, but {counted(track.errors, 'error')} may distort that."
            )
        bound = limit.value_for(metric)
        passed = metric.sign * score >= metric.sign * bound
        side = f"{'not ' * passed}{'over' if metric.lower_is_better else 'under'}"
        return Finding(passed, f"{found}, which is {side} {_exactly(bound, metric)}.")


def parse_gate(under: str | None, over: str | None) -> ScoreGate | None:
    """Read the two flags. An empty value is an error, since it is what an unset variable gives."""
    if under is None and over is None:
        return None
    return ScoreGate(
        None if under is None else _parse_limit(_UNDER, under),
        None if over is None else _parse_limit(_OVER, over),
    )


def _parse_limit(flag: str, typed: str) -> Limit:
    if found := _NUMBER.fullmatch(typed):
        limit = Limit(flag, Decimal(found[1].replace(",", ".")), bool(found[2]))
        if limit.number <= 100 if flag == _UNDER else not limit.in_percent:
            return limit
    how = "a share such as 0.8, 80% or 80" if flag == _UNDER else "a loss such as 1.25"
    raise LvwbError(f"{flag} cannot be {typed!r}.", f"Give it {how}.")


def _left_out(plan: Plan, ending: RunFinished) -> Iterator[Finding]:
    """Fail what was asked for and not run, and name whatever else is N/A."""
    reasons = ending.result.not_applicable
    usual = [track.name for track in suite_of(ending.result).tracks]
    # A file of questions has nothing for decide. That only counts if the track was asked for.
    missed = [
        *ending.unable_tracks,
        *(name for name in ending.unfed_tracks if name not in usual),
        *(name for name in plan.tracks if name not in ending.result.tracks),
        *(name for name in plan.configs if name in reasons),
    ]
    for name in dict.fromkeys(missed):
        reason = reasons.get(name, "none of the chosen questions belongs to it").rstrip(".")
        yield Finding(False, f"{track_title(name)} was not run: {reason}.")
    others = {name: reason for name, reason in reasons.items() if name not in missed}
    for line in not_applicable_lines(others):
        yield Finding(True, f"The gate does not cover what is {line}.")


def _exactly(value: float, metric: Metric) -> str:
    """Write more digits than a table does, or 79.96% would read as "80.0% is under 80.0%"."""
    return f"{100 * value:g}%" if metric.is_share else f"{value:g} {metric.phrase}"
