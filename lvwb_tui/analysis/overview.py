"""Lays saved runs out as models by tracks, with one table for each test that was run.

It reads no predictions, so it is quick. `analysis.picks` tests which model is best.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from statistics import fmean

from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.analysis.verdicts.standing import standings
from lvwb_tui.formatting import NOTHING, byte_size, counted, one_line
from lvwb_tui.metrics import Metric
from lvwb_tui.naming import run_names, track_title
from lvwb_tui.store.leaderboard import Entry, Ranking, board_metrics, model_key
from lvwb_tui.store.results import created_at
from lvwb_tui.suites.registry import SUITES, suite_of


@dataclass(frozen=True)
class TrackColumn:
    """One board, as a column of the overview."""

    ranking: Ranking
    metric: Metric
    guess: float | None

    @property
    def track(self) -> str:
        return self.ranking.track

    @property
    def title(self) -> str:
        """The track's title, or the metric's where that says more."""
        if not self.metric.is_share:
            return f"{one_line(self.metric.title)} {'↓' if self.metric.lower_is_better else '↑'}"
        return "Score" if self.track in SUITES else one_line(track_title(self.track))

    def top(self, rows: Iterable["ModelRow"]) -> "ModelRow":
        """Return the row with the best score. Some row must have one."""
        scored = (row for row in rows if row.value(self) is not None)
        return max(scored, key=lambda row: self.metric.sign * (row.value(self) or 0))


@dataclass(frozen=True, eq=False)
class ModelRow:
    """One model. Its tracks may come from different runs."""

    key: Hashable
    name: str
    entries: Mapping[str, Entry]  # by track, in the order of the columns
    _values: dict[tuple[str, str], float | None] = field(default_factory=dict, init=False)

    @cached_property
    def newest(self) -> Entry:
        return max(self.entries.values(), key=lambda entry: created_at(entry.result))

    @property
    def size(self) -> int:
        return self.newest.result.model.size_bytes

    def value(self, column: TrackColumn) -> float | None:
        # Sorting, colouring and charting ask for each score of a large board many times.
        if (key := (column.track, column.metric.key)) not in self._values:
            entry = self.entries.get(column.track)
            self._values[key] = entry.track.value(column.metric) if entry else None
        return self._values[key]

    def overall(self, columns: Sequence[TrackColumn]) -> float | None:
        """Return the mean over all questions of these columns, or None if a score is missing."""
        values = [value for column in columns if (value := self.value(column)) is not None]
        if len(values) < len(columns):
            return None
        return fmean(values, [column.ranking.n for column in columns])


@dataclass(frozen=True, eq=False)
class Overview:
    """The models that took one test. A column holds only the scores of one board."""

    title: str
    columns: tuple[TrackColumn, ...]
    judged: tuple[TrackColumn, ...]  # the columns that order the rows
    rows: tuple[ModelRow, ...]  # best first, then those that lack a score, then specialists
    published: bool = False  # LvW-bench's own figures, and no run of the user's

    @property
    def key(self) -> tuple[bool, frozenset[str]]:
        return self.published, frozenset(column.ranking.board.id for column in self.columns)

    @cached_property
    def contenders(self) -> list[ModelRow]:
        """The rows that can be ranked against each other, best first."""
        scored = [row for row in self.rows if row.overall(self.judged) is not None]
        return [row for row in scored if not row.newest.specialist] or scored

    def above_guessing(self, rows: Sequence[ModelRow]) -> int:
        """Return how many of these rows stand above the line for guessing."""
        guesses = [column.guess for column in self.judged if column.guess is not None]
        if len(guesses) < len(self.judged):
            return len(rows)
        level = fmean(guesses, [column.ranking.n for column in self.judged])
        sign = self.judged[0].metric.sign
        contenders = set(self.contenders)
        below = (
            place
            for place, row in enumerate(rows)
            if row in contenders and sign * ((row.overall(self.judged) or 0) - level) <= 0
        )
        return next(below, len(rows))

    @cached_property
    def last_run(self) -> datetime:
        return max(created_at(row.newest.result) for row in self.rows)

    @property
    def facts(self) -> str:
        questions = counted(sum(column.ranking.n for column in self.columns), "question")
        return f"{counted(len(self.rows), 'model')} · {questions}"

    @cached_property
    def timed(self) -> tuple[str, bool]:
        """The track whose speed is shown, and whether that is in tokens and not in questions."""
        kinds = Counter(
            (track, bool(entry.track.tokens_per_second))
            for row in self.rows
            for track, entry in row.entries.items()
            if entry.track.tokens_per_second or entry.track.wall_seconds
        )
        return max(kinds, key=lambda kind: (kind[1], kinds[kind]), default=("", True))

    @property
    def speed_title(self) -> str:
        return "Tokens/s" if self.timed[1] else "Questions/s"

    def speed(self, row: ModelRow) -> float | None:
        """Return a model's speed, or None if all its replies were reused and so not timed."""
        name, in_tokens = self.timed
        if not (entry := row.entries.get(name)):
            return None
        if in_tokens:
            return entry.track.tokens_per_second
        asked, seconds = entry.track.n - entry.track.reused, entry.track.wall_seconds
        return asked / seconds if asked and seconds else None

    @cached_property
    def fastest(self) -> ModelRow | None:
        """The fastest of the models that were timed on the same machine as the newest one."""
        timed = [row for row in self.rows if self.speed(row)]
        if self.published or not timed:
            return None
        entries = {row: row.entries[self.timed[0]] for row in timed}
        here = max(entries.values(), key=lambda entry: created_at(entry.result)).machine
        speeds = {row: self.speed(row) or 0 for row in timed if entries[row].machine == here}
        first, *others = sorted(speeds, key=lambda row: -speeds[row])
        return first if others and speeds[first] > speeds[others[0]] else None

    def costs(self, row: ModelRow) -> tuple[str, str]:
        """Return a model's size and speed as text."""
        speed = self.speed(row)
        rate = f"{speed:,.{1 if speed < 10 else 0}f}" if speed else NOTHING
        return byte_size(row.size) if row.size else NOTHING, rate


def overviews(rankings: Sequence[Ranking]) -> list[Overview]:
    """Return a table for each test that the user ran, newest first, and then the published one."""
    own = [_overview(boards, published=False) for boards in _tests(rankings)]
    own.sort(key=lambda overview: overview.last_run, reverse=True)
    official = {r.track: r for r in reversed(rankings) if _entries(r, published=True)}
    return [*own, _overview(official, published=True)] if official else own


def in_usual_order(tracks: Iterable[str]) -> list[str]:
    """Sort tracks: the suites' usual ones in their order, and then the rest."""
    present = set(tracks)
    usual = [track.name for suite in SUITES.values() for track in suite.tracks]
    others = sorted(present, key=lambda name: (name.partition("@")[0], len(name), name))
    return [name for name in dict.fromkeys((*usual, *others)) if name in present]


def _entries(ranking: Ranking, *, published: bool) -> list[Entry]:
    return [row.entry for row in ranking.rows if (row.entry.origin == "published") == published]


def _tests(rankings: Sequence[Ranking]) -> list[dict[str, Ranking]]:
    """Group the boards that were run together, with at most one for each track in a group."""
    runs: dict[object, dict[str, Ranking]] = defaultdict(dict)
    for ranking in rankings:
        for entry in _entries(ranking, published=False):
            runs[entry.path][ranking.track] = ranking
    tests: list[dict[str, Ranking]] = []
    for boards in sorted(runs.values(), key=len, reverse=True):
        if test := next((test for test in tests if _fits(boards, test)), None):
            test.update(boards)
        else:
            tests.append(boards)
    return tests


def _fits(boards: Mapping[str, Ranking], test: Mapping[str, Ranking]) -> bool:
    """Tell whether a run's boards agree with a test's, or are other tracks of the same set-up."""

    def set_ups(rankings: Iterable[Ranking]) -> set[tuple[str, str]]:
        return {(suite_of(r.rows[0].entry.result).name, r.board.title) for r in rankings}

    if shared := boards.keys() & test.keys():
        return all(boards[track] is test[track] for track in shared)
    return bool(set_ups(boards.values()) & set_ups(test.values()))


def _overview(boards: Mapping[str, Ranking], *, published: bool) -> Overview:
    columns = []
    models: dict[Hashable, dict[str, Entry]] = defaultdict(dict)
    for track in in_usual_order(boards):
        entries = _entries(boards[track], published=published)
        metric = board_metrics([entry.track for entry in entries], official=False)[0]
        columns.append(TrackColumn(boards[track], metric, _guess(boards[track])))
        for entry in entries:
            key: Hashable = model_key(entry)
            # The same weights may stand on a board twice, asked through different adapters.
            models[(key, entry.path) if track in models[key] else key][track] = entry
    names = run_names([next(iter(entries.values())).result for entries in models.values()])
    rows = [ModelRow(key, one_line(n), models[key]) for key, n in zip(models, names, strict=True)]
    judged = _judged(columns, rows)

    def standing(row: ModelRow) -> tuple[bool, bool, float]:
        score = row.overall(judged)
        return row.newest.specialist, score is None, -judged[0].metric.sign * (score or 0)

    title = "Published by LvW-bench" if published else _title(columns)
    return Overview(title, tuple(columns), judged, tuple(sorted(rows, key=standing)), published)


def _guess(ranking: Ranking) -> float | None:
    """Return a board's level for guessing, as the verdict on one of its runs gives it."""
    stored = (row.entry.track.metric.guess for row in ranking.rows)
    if (level := next((level for level in stored if level is not None), None)) is not None:
        return level
    found = standings(LoadedRun(ranking.rows[0].entry.result))
    return next(standing.guess for standing in found if standing.name == ranking.track)


def _judged(columns: Sequence[TrackColumn], rows: Sequence[ModelRow]) -> tuple[TrackColumn, ...]:
    """Choose the shares that most models have. A loss counts only where there is no share."""

    def takers(column: TrackColumn) -> int:
        return sum(row.value(column) is not None for row in rows)

    shares = [column for column in columns if column.metric.is_share]
    common = tuple(column for column in shares if 2 * takers(column) > len(rows))
    if common and any(row.overall(common) is not None for row in rows):
        return common
    return (max(shares or columns, key=takers),)


def _title(columns: Sequence[TrackColumn]) -> str:
    """Join the suite's name and the parts that the boards' titles have in common."""
    suite = suite_of(columns[0].ranking.rows[0].entry.result).name
    first, *others = (column.ranking.title.split(" · ") for column in columns)
    parts = [part for part in first if all(part in other for other in others)] or first
    return one_line(" · ".join(dict.fromkeys((suite, *parts))))
