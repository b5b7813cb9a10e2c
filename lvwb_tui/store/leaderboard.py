"""Ranks like with like: one board for each track, set of items and protocol."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from msgspec.structs import replace as amended

from lvwb_scorer.statistics import borda_shares
from lvwb_tui import official
from lvwb_tui.charts import overlap
from lvwb_tui.metrics import BORDA, ORIGINAL, Metric
from lvwb_tui.records import Board, Result, Score, TrackResult
from lvwb_tui.store.results import SavedRun, created_at
from lvwb_tui.store.tables import ScoreColumns
from lvwb_tui.store.upstream import PUBLISHED_BOARD, published_results
from lvwb_tui.store.wording import readable_title

Origin = Literal["local", "published", "unverified"]


@dataclass(frozen=True)
class Entry:
    result: Result
    track: TrackResult
    path: Path | None  # None for a published run, of which lvwb has only the figures
    origin: Origin

    @property
    def specialist(self) -> bool:
        return self.result.mode == "specialist"

    @property
    def projector(self) -> str:
        """The hash of the projector, if the track used one."""
        return self.result.model.projector_sha256 if self.track.with_media else ""

    @property
    def machine(self) -> tuple[str | None, ...]:
        """What two runs must share for their speeds to be compared."""
        return self.origin, *map(self.result.system.get, ("os", "arch", "processor", "cpus"))


@dataclass(frozen=True)
class Row:
    entry: Entry
    rank: int | None  # among the scored runs of its mode; equal scores share one
    level_with_best: bool  # its interval overlaps that of the best of its mode

    @property
    def place(self) -> str:
        return f"{self.rank or ''}{'≈' if self.level_with_best else ''}"


@dataclass(frozen=True, kw_only=True)
class Ranking:
    track: str
    board: Board
    rows: tuple[Row, ...]  # general models, then specialists
    columns: ScoreColumns
    baselines: dict[str, Score]
    n: int
    shared_titles: frozenset[tuple[str, Origin]]

    @property
    def metric(self) -> Metric:
        """The metric that ranks the board."""
        return self.columns.lead

    @property
    def title(self) -> str:
        """The board's title as it is shown."""
        return readable_title(self.board, self.rows[0].entry.result)

    def title_of(self, entry: Entry) -> str:
        """Name a row. Checkpoints saved under one name are told apart by their weights."""
        title, model = entry.result.title, entry.result.model
        if (title, entry.origin) not in self.shared_titles:
            return title
        codes = (model.file_sha256 or model.sha)[:6], entry.projector[:6]
        return f"{title} #{'+'.join(filter(None, codes))}".removesuffix(" #")


def rankings(runs: Sequence[SavedRun]) -> list[Ranking]:
    """Return every board, the one with the newest run first."""
    published = published_results()
    known = {(result.created, result.model.label) for result in published}
    files = {(run.result.created, run.result.model.label): run.path for run in runs}
    own = [run for run in runs if (run.result.created, run.result.model.label) not in known]
    boards: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for run in sorted(own, key=lambda run: created_at(run.result), reverse=True):
        origin: Origin = "local" if run.result.format_version else "unverified"
        for name, track in run.result.tracks.items():
            if track.board:
                boards[name, track.board.id].append(Entry(run.result, track, run.path, origin))
    for result in published:
        path = files.get((result.created, result.model.label))
        for name, track in result.tracks.items():
            boards[name, PUBLISHED_BOARD].append(Entry(result, track, path, "published"))
    _join_official_boards(boards)
    return [_ranking(name, entries) for (name, _), entries in boards.items()]


def board_metrics(tracks: Sequence[TrackResult], *, official: bool) -> list[Metric]:
    """Return the metrics of some runs on one board, starting with the one that ranks them.

    That is the first which all of them have, except that the official board goes by the 0.1.0
    rules, as its published table does.
    """
    metrics = {metric.key: metric for track in reversed(tracks) for metric in track.metrics}
    shared = set(metrics).intersection(*({m.key for m in track.metrics} for track in tracks))
    keys = [*(metric.key for metric in tracks[0].metrics), *metrics]
    lead = next((key for key in ([ORIGINAL.key] if official else keys) if key in shared), keys[0])
    return [metrics[key] for key in dict.fromkeys((lead, *keys))]


def model_key(entry: Entry) -> tuple[object, ...]:
    """Return what the runs of one model share, on whichever track."""
    result, model = entry.result, entry.result.model
    weights = model.file_sha256 or (model.label, model.sha, model.file, model.size_bytes)
    return weights, entry.origin, result.mode, result.name


def guessing_row(metric: Metric, level: float | None, n: int) -> dict[str, Score]:
    """Return the baseline that shows a board's level for guessing, unless that is 0 or unknown."""
    if not (level and metric.counts_right):
        return {}
    return {"Guessing": Score(n=n, accuracy=level, careful_accuracy=level)}


def _join_official_boards(boards: dict[tuple[str, str], list[Entry]]) -> None:
    """Put upstream's runs, which have no item hashes, beside any official standard run."""
    for name in official.TRACKS:
        own = [
            entries
            for (track, board), entries in boards.items()
            if track == name and board != PUBLISHED_BOARD and _board(entries).official
        ]
        if own:
            reference = boards.pop((name, PUBLISHED_BOARD))
            for entries in own:
                entries += reference


def _board(entries: Sequence[Entry]) -> Board:
    """Return the entries' board, which is official if any run took the items from the Hub."""
    boards = [entry.track.board for entry in entries if entry.track.board]
    return next((board for board in boards if board.official), boards[0])


def _ranking(name: str, entries: Sequence[Entry]) -> Ranking:
    board = _board(entries)
    metrics = board_metrics([entry.track for entry in entries], official=board.official)
    current = _newest_of_each_model(entries)
    titles = Counter((entry.result.title, entry.origin) for entry in current)
    guesses = (entry.track.metric.guess for entry in entries)
    rows: list[Row] = []
    for specialist in (False, True):
        rivals = [e for e in current if e.specialist == specialist]
        pointed = zip(rivals, with_borda([entry.track for entry in rivals]), strict=True)
        scored = [e if t is e.track else replace(e, track=t) for e, t in pointed if not t.unscored]
        rows += _ranked(scored, metrics[0])
        rows += [Row(entry, None, False) for entry in rivals if entry.track.unscored]
    return Ranking(
        track=name,
        board=board,
        rows=tuple(rows),
        columns=ScoreColumns(metrics, entries[0].track.columns),
        baselines=next((e.track.baselines for e in entries if e.track.baselines), {})
        | guessing_row(metrics[0], next(filter(None, guesses), None), entries[0].track.n),
        n=entries[0].track.n,
        shared_titles=frozenset(title for title, count in titles.items() if count > 1),
    )


def _newest_of_each_model(entries: Sequence[Entry]) -> list[Entry]:
    """Keep one run of each model: the newest, unless it only reused an earlier one's replies."""
    newest: dict[tuple[object, ...], Entry] = {}
    for entry in entries:
        key = (*model_key(entry), entry.track.adapter, entry.projector)
        held = newest.setdefault(key, entry).track
        timed = entry.track.reused < entry.track.n
        if held.reused == held.n and timed and _same_scores(held, entry.track):
            newest[key] = entry
    return list(newest.values())


def _same_scores(one: TrackResult, other: TrackResult) -> bool:
    return one.per_config == other.per_config


def with_borda(tracks: Sequence[TrackResult]) -> list[TrackResult]:
    """Add Borda points, which depend on the rivals, so that no result can store them."""
    cohort = [track for track in tracks if not track.unscored]
    if len(cohort) < 2 or BORDA not in cohort[0].columns:
        return list(tracks)
    sets = cohort[0].per_config
    table = [[track.per_config.get(name) for name in sets] for track in cohort]
    metric = cohort[0].metric
    values = [[score.value(metric) if score else None for score in row] for row in table]
    scores = [[metric.sign * value for value in row if value is not None] for row in values]
    if any(len(row) < len(sets) for row in scores):
        return list(tracks)
    shares = iter(borda_shares(scores))
    return [
        track if track.unscored else amended(track, figures=track.figures | {"borda": next(shares)})
        for track in tracks
    ]


def _ranked(entries: Sequence[Entry], metric: Metric) -> list[Row]:
    def standing(entry: Entry) -> tuple[float, float]:
        return -metric.sign * (entry.track.value(metric) or 0), entry.track.kl_from_gold or 0

    ordered = sorted(entries, key=standing)
    ranks: dict[tuple[float, float], int] = {}
    intervals = [entry.track.interval(metric) for entry in ordered]
    level = [overlap(interval, intervals[0]) for interval in intervals]
    tied = sum(level) > 1
    return [
        Row(entry, ranks.setdefault(standing(entry), place + 1), level[place] and tied)
        for place, entry in enumerate(ordered)
    ]
