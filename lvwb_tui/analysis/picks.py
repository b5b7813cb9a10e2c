"""Picks an overview's best model and the smallest that is as good, by the tests of `compare`.

It reads predictions, so the app calls it in the background. Only a few models are ever loaded.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from lvwb_scorer.differences import beats_guessing
from lvwb_tui.analysis.compare import paired
from lvwb_tui.analysis.compare.comparison import Comparison, compare
from lvwb_tui.analysis.criterion import AUTO
from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.analysis.marks import guessing_levels, share_right
from lvwb_tui.analysis.overview import ModelRow, Overview, TrackColumn
from lvwb_tui.analysis.remarking import run_of
from lvwb_tui.errors import LvwbError
from lvwb_tui.store.leaderboard import Entry
from lvwb_tui.suites.registry import suite_of

_NEAREST_RIVALS = 3  # that the leader must beat for its lead to be certain
_MOST_SMALLER = 12  # models that are tested for being as good


@dataclass(frozen=True)
class Duel:
    """A rival against the leader. In each comparison the rival is A and the leader is B."""

    rival: ModelRow
    tracks: Mapping[str, Comparison]  # empty if the two cannot be compared
    problem: str = ""

    def where(self, verdict: paired.Verdict) -> list[str]:
        """List the tracks on which the leader gets this verdict."""
        return [name for name in self.tracks if self.gap(name).verdict == verdict]

    def gap(self, track: str) -> paired.Gap:
        return self.tracks[track].tracks[0].overall

    @property
    def is_won(self) -> bool:
        return bool(self.where("better")) and not self.where("worse")

    @property
    def is_as_good(self) -> bool:
        """Whether the rival is shown to be within the margin, or ahead, on every track."""
        shown = len(self.where("equivalent")) + len(self.where("worse"))
        return bool(self.tracks) and shown == len(self.tracks)


@dataclass(frozen=True)
class Picks:
    overview: Overview
    beats_guessing: bool = False  # the leader does on some track, or guessing has no score there
    only_alone: bool = False  # it would, if it were not the highest of several
    duels: Sequence[Duel] = ()  # with the nearest rivals
    smallest: Duel | None = None  # the smallest rival that is as good, if it is smaller
    runs: dict[Path | None, LoadedRun] = field(default_factory=dict, compare=False)

    @property
    def leader(self) -> ModelRow:
        return self.overview.contenders[0]

    @property
    def doubt(self) -> Duel | None:
        """The duel with the nearest rival that the leader is not shown to beat or to match."""
        open_duels = (d for d in self.duels if d.where("worse") or not (d.is_won or d.is_as_good))
        return next(open_duels, None)

    @property
    def rival(self) -> ModelRow | None:
        """The model that the verdict sets against the leader."""
        duel = self.smallest or self.doubt or next(iter(self.duels), None)
        return duel.rival if duel else None

    def marks(self, row: ModelRow) -> list[str]:
        """Return what the table says beside a model."""
        marks = []
        judged = self.duels and not self.duels[0].where("no verdict")
        if self.beats_guessing and judged and row is self.leader:
            marks.append(LEADS if self.doubt else BEST)
        if self.smallest and row is self.smallest.rival:
            marks.append(SMALLEST)
        if row is self.overview.fastest:
            marks.append(FASTEST)
        return marks

    def load(self, entry: Entry) -> LoadedRun:
        """Load a run once. One whose predictions are damaged is left with its scores alone."""
        if entry.path not in self.runs:
            try:
                self.runs[entry.path] = run_of(entry)
            except LvwbError:
                self.runs[entry.path] = LoadedRun(entry.result, entry.path)
        return self.runs[entry.path]


BEST, LEADS = "best", "leads, not certain"
SMALLEST, FASTEST = "smallest that is as good", "fastest"


def pick(overview: Overview) -> Picks:
    """Test the leader against guessing, against its nearest rivals and against smaller models."""
    loader = Picks(overview)
    if overview.published or len(overview.contenders) < 2:
        return loader
    leader, *rivals = overview.contenders

    def beats(models: int) -> bool:
        return any(_beats_guessing(loader, column, models) for column in overview.judged)

    if not beats(len(overview.contenders)):
        return Picks(overview, only_alone=beats(1), runs=loader.runs)
    duels = {rival: _duel(loader, rival) for rival in rivals[:_NEAREST_RIVALS]}
    smaller = [r for r in rivals if 0 < r.size < leader.size and _is_near(r, leader, overview)]
    smaller.sort(key=lambda rival: rival.size)
    tested = (duels.get(rival) or _duel(loader, rival) for rival in smaller[:_MOST_SMALLER])
    smallest = next((duel for duel in tested if duel.is_as_good), None)
    return Picks(overview, True, False, list(duels.values()), smallest, loader.runs)


def _is_near(rival: ModelRow, leader: ModelRow, overview: Overview) -> bool:
    """Tell whether a rival's scores are close enough for a test to be worth its time."""

    def behind(column: TrackColumn) -> float:
        ours, theirs = leader.value(column) or 0, rival.value(column) or 0
        unit = 1 if column.metric.is_share else abs(ours) or 1
        return 100 * column.metric.sign * (ours - theirs) / unit

    return all(behind(column) < paired.DEFAULT_MARGIN for column in overview.judged)


def _beats_guessing(picks: Picks, column: TrackColumn, models: int) -> bool:
    entry, metric = picks.leader.entries[column.track], column.metric
    run = picks.load(entry)
    if metric.counts_right and (predictions := run.predictions_of(column.track)):
        units = paired.sides(paired.match(predictions, predictions).units)[0]
        if levels := guessing_levels(run, units):
            return beats_guessing([share_right(unit, metric) for unit in units], levels, models)
    if column.guess is None:
        return True
    return all(metric.sign * (end - column.guess) > 0 for end in entry.track.interval(metric))


def _duel(picks: Picks, rival: ModelRow) -> Duel:
    def one_track(row: ModelRow, track: str) -> LoadedRun:
        run = picks.load(row.entries[track])
        result = replace(run.result, tracks={track: run.result.tracks[track]})
        return LoadedRun(result, run.path, run.predictions)

    tracks = {}
    for column in picks.overview.judged:
        a, b = (one_track(row, column.track) for row in (rival, picks.leader))
        # The verdict must be about the scores in the table, and not about a loss behind them.
        by = "accuracy" if column.metric.is_share and suite_of(a.result).marks else AUTO
        try:
            tracks[column.track] = compare(a, b, by=by)
        except LvwbError as error:
            return Duel(rival, {}, error.cause)
    return Duel(rival, tracks)
