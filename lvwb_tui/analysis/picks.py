"""Picks an overview's best model and the smallest that is as good, by the tests of `compare`.

It reads predictions, so the app calls it in the background. Only a few models are ever loaded.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from lvwb_scorer.differences import beats_guessing
from lvwb_tui.analysis.compare import paired
from lvwb_tui.analysis.compare.comparison import compare
from lvwb_tui.analysis.compare.tracks import TrackComparison
from lvwb_tui.analysis.criterion import AUTO
from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.analysis.marks import guessing_levels, share_right
from lvwb_tui.analysis.overview import ModelRow, Overview, TrackColumn
from lvwb_tui.analysis.remarking import run_of
from lvwb_tui.analysis.verdicts.standing import Standing, standings
from lvwb_tui.errors import LvwbError
from lvwb_tui.store.leaderboard import Entry
from lvwb_tui.suites.registry import suite_of

BEST, LEADS = "best", "leads, not certain"
SMALLEST, FASTEST = "smallest that is as good", "fastest"
_NEAREST_RIVALS = 3  # that the leader must beat for its lead to be certain
_MOST_SMALLER = 12  # models that are tested for being as good


@dataclass(frozen=True)
class Duel:
    """A rival against the leader. In each comparison the rival is A and the leader is B."""

    rival: ModelRow
    tracks: Sequence[TrackComparison] = ()
    problem: str = ""  # why the two cannot be compared

    def where(self, *verdicts: paired.Verdict) -> list[TrackComparison]:
        """List the tracks on which the leader gets one of these verdicts."""
        return [track for track in self.tracks if track.overall.verdict in verdicts]

    @property
    def wins(self) -> list[TrackComparison]:
        """The tracks on which the leader is better. To be the better of two guessers is no win."""
        return [track for track in self.where("better") if not track.both_guess]

    @property
    def losses(self) -> list[TrackComparison]:
        return [track for track in self.where("worse") if not track.both_guess]

    @property
    def is_as_good(self) -> bool:
        """Whether the rival is shown to be within the margin, or ahead, on every track."""
        return 0 < len(self.where("equivalent", "worse")) == len(self.tracks)

    @property
    def is_settled(self) -> bool:
        """Whether the leader is shown to beat the rival or to match it."""
        return not self.losses and bool(self.wins or self.is_as_good)


class Loader:
    """Loads each run once. One whose predictions are damaged is left with its scores alone."""

    def __init__(self) -> None:
        self._runs: dict[Path | None, LoadedRun] = {}

    def __call__(self, entry: Entry) -> LoadedRun:
        if not entry.path:
            return LoadedRun(entry.result)
        if entry.path not in self._runs:
            try:
                self._runs[entry.path] = run_of(entry)
            except LvwbError:
                self._runs[entry.path] = LoadedRun(entry.result, entry.path)
        return self._runs[entry.path]


@dataclass(frozen=True)
class Picks:
    overview: Overview
    load: Loader = field(default_factory=Loader)
    guessed: Sequence[TrackColumn] = ()  # the tracks on which no model is shown to beat guessing
    duels: Sequence[Duel] = ()  # with the nearest rivals, unless every track is guessed
    smallest: Duel | None = None  # the smallest rival that is as good, if it is smaller

    @property
    def leader(self) -> ModelRow:
        return self.overview.contenders[0]

    @property
    def doubts(self) -> list[Duel]:
        return [duel for duel in self.duels if not duel.is_settled]

    @property
    def deciding(self) -> Duel | None:
        """The duel that the verdict tells of."""
        return next(filter(None, (*self.doubts, self.smallest, *self.duels)), None)

    def marks(self, row: ModelRow) -> list[str]:
        """Return what the table says beside a model."""
        marks = []
        if self.deciding and not self.deciding.problem and row is self.leader:
            marks.append(LEADS if self.doubts else BEST)
        if self.smallest and row is self.smallest.rival:
            marks.append(SMALLEST)
        if row is self.overview.fastest:
            marks.append(FASTEST)
        return marks


def pick(overview: Overview) -> Picks:
    """Test the models against guessing, and the leader against its nearest and smaller rivals."""
    if overview.published or len(overview.contenders) < 2:
        return Picks(overview)
    load = Loader()
    guessed = [c for c in overview.judged if not _any_beats_guessing(overview.contenders, c, load)]
    if len(guessed) == len(overview.judged):
        return Picks(overview, load, guessed)
    leader, *rivals = overview.contenders
    duels = {rival: _duel(overview, rival, load) for rival in rivals[:_NEAREST_RIVALS]}
    smaller = [r for r in rivals if 0 < r.size < leader.size and _is_near(r, leader, overview)]
    smaller.sort(key=lambda rival: rival.size)
    tested = (duels.get(r) or _duel(overview, r, load) for r in smaller[:_MOST_SMALLER])
    smallest = next((duel for duel in tested if duel.is_as_good), None)
    return Picks(overview, load, guessed, list(duels.values()), smallest)


def standings_of(row: ModelRow, overview: Overview, load: Loader) -> list[Standing]:
    """Return how a model stands against guessing on each track that ranks it."""
    return [
        standing
        for column in overview.judged
        for standing in standings(load(row.entries[column.track]))
        if standing.name == column.track
    ]


def _is_near(rival: ModelRow, leader: ModelRow, overview: Overview) -> bool:
    """Tell whether a rival's scores are close enough for a test to be worth its time."""

    def behind(column: TrackColumn) -> float:
        ours, theirs = leader.value(column) or 0, rival.value(column) or 0
        unit = paired.margin_unit(column.metric, ours, theirs)
        return 100 * column.metric.sign * (ours - theirs) / unit

    return all(behind(column) < paired.DEFAULT_MARGIN for column in overview.judged)


def _any_beats_guessing(rows: Sequence[ModelRow], column: TrackColumn, load: Loader) -> bool:
    """Test a track's top model, allowing for the luck of being the highest of several."""
    entry, metric = column.top(rows).entries[column.track], column.metric
    run = load(entry)
    if metric.counts_right and (predictions := run.predictions_of(column.track)):
        units = paired.sides(paired.match(predictions, predictions).units)[0]
        if levels := guessing_levels(run, units):
            return beats_guessing([share_right(unit, metric) for unit in units], levels, len(rows))
    if column.guess is None:
        return True
    return all(metric.sign * (end - column.guess) > 0 for end in entry.track.interval(metric))


def _duel(overview: Overview, rival: ModelRow, load: Loader) -> Duel:
    def one_track(row: ModelRow, track: str) -> LoadedRun:
        run = load(row.entries[track])
        result = replace(run.result, tracks={track: run.result.tracks[track]})
        return LoadedRun(result, run.path, run.predictions)

    for row in (overview.contenders[0], rival):
        if all(standing.is_blocked for standing in standings_of(row, overview, load)):
            return Duel(rival, problem=f"Most replies of {row.name} gave no answer.")
    tracks: list[TrackComparison] = []
    for column in overview.judged:
        a, b = (one_track(row, column.track) for row in (rival, overview.contenders[0]))
        # The verdict must be about the scores in the table, and not about a loss behind them.
        by = "accuracy" if column.metric.is_share and suite_of(a.result).marks else AUTO
        try:
            found = compare(a, b, by=by)
        except LvwbError as error:
            return Duel(rival, problem=error.cause)
        if found.lost_too_many:
            return Duel(rival, problem=found.losses[0].sentence(found.names))
        if found.tracks[0].overall.verdict == "no verdict":
            return Duel(rival, problem=found.criterion.why)
        tracks += found.tracks
    return Duel(rival, tracks)
