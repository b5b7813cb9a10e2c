"""Ranks like with like: one board for each track, set of items and protocol."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from msgspec.structs import replace as amended

from lvwb_scorer.statistics import borda_shares
from lvwb_tui import official
from lvwb_tui.records import BORDA, Board, Column, Result, Score, TrackResult
from lvwb_tui.store.results import SavedRun, created_at
from lvwb_tui.store.upstream import PUBLISHED_BOARD, published_results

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
    columns: tuple[Column, ...]
    baselines: dict[str, Score]
    n: int
    careful: bool  # whether the careful score ranks it; upstream's files have only the 0.1.0 one
    shared_titles: frozenset[tuple[str, Origin]]

    @property
    def score_titles(self) -> tuple[str, ...]:
        return self.rows[0].entry.track.score_titles(careful=self.careful)

    def title_of(self, entry: Entry) -> str:
        """Checkpoints that were saved under one name are told apart by their weights."""
        title, model = entry.result.title, entry.result.model
        if (title, entry.origin) not in self.shared_titles:
            return title
        return f"{title} #{(model.file_sha256 or model.sha)[:6]}".removesuffix(" #")


def rankings(runs: Sequence[SavedRun]) -> list[Ranking]:
    """Every board, the one with the newest run first."""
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


def cell_value(score: Score, column: Column, *, careful: bool) -> float | str | None:
    group, _, name = column.key.partition(".")
    value = getattr(score, group, None)
    if name:
        part = value.get(name) if isinstance(value, dict) else None
        if isinstance(part, Score):
            return None if part.unscored else part.share_right(careful=careful)
        value = part
    return value if isinstance(value, int | float | str) else None


def _join_official_boards(boards: dict[tuple[str, str], list[Entry]]) -> None:
    """Upstream's runs have no item hashes, so they stand beside any official standard run."""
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
    """The same items may come from the Hub in one run and from a copy in another."""
    boards = [entry.track.board for entry in entries if entry.track.board]
    return next((board for board in boards if board.official), boards[0])


def _ranking(name: str, entries: Sequence[Entry]) -> Ranking:
    board = _board(entries)
    careful = not board.official and all(e.track.careful_accuracy is not None for e in entries)
    current = _newest_of_each_model(entries)
    titles = Counter((entry.result.title, entry.origin) for entry in current)
    rows: list[Row] = []
    for specialist in (False, True):
        rivals = [e for e in current if e.specialist == specialist]
        pointed = zip(rivals, with_borda([entry.track for entry in rivals]), strict=True)
        scored = [e if t is e.track else replace(e, track=t) for e, t in pointed if not t.unscored]
        rows += _ranked(scored, careful)
        rows += [Row(entry, None, False) for entry in rivals if entry.track.unscored]
    return Ranking(
        track=name,
        board=board,
        rows=tuple(rows),
        columns=entries[0].track.columns,
        baselines=next((e.track.baselines for e in entries if e.track.baselines), {}),
        n=entries[0].track.n,
        careful=careful,
        shared_titles=frozenset(title for title, count in titles.items() if count > 1),
    )


def _newest_of_each_model(entries: Sequence[Entry]) -> list[Entry]:
    """A rerun that only reused replies measured no speed, so it yields to the run that did."""
    newest: dict[tuple[object, ...], Entry] = {}
    for entry in entries:
        result, model = entry.result, entry.result.model
        weights = model.file_sha256 or (model.label, model.sha, model.file, model.size_bytes)
        key = (weights, entry.origin, result.mode, result.name, entry.track.adapter)
        held = newest.setdefault(key, entry).track
        timed = entry.track.reused < entry.track.n
        if held.reused == held.n and timed and _same_scores(held, entry.track):
            newest[key] = entry
    return list(newest.values())


def _same_scores(one: TrackResult, other: TrackResult) -> bool:
    return one.per_config == other.per_config


def with_borda(tracks: Sequence[TrackResult]) -> list[TrackResult]:
    """Points depend on the rivals, so no result can store them."""
    cohort = [track for track in tracks if not track.unscored]
    if len(cohort) < 2 or BORDA not in cohort[0].columns:
        return list(tracks)
    sets = cohort[0].per_config
    table = [[track.per_config.get(name) for name in sets] for track in cohort]
    scores = [[s.share_right(careful=True) for s in row if s and not s.unscored] for row in table]
    if any(len(row) < len(sets) for row in scores):
        return list(tracks)
    shares = iter(borda_shares(scores))
    return [
        track if track.unscored else amended(track, figures=track.figures | {"borda": next(shares)})
        for track in tracks
    ]


def _ranked(entries: Sequence[Entry], careful: bool) -> list[Row]:
    def standing(entry: Entry) -> tuple[float, float]:
        return -entry.track.share_right(careful=careful), entry.track.kl_from_gold or 0

    ordered = sorted(entries, key=standing)
    ranks: dict[tuple[float, float], int] = {}
    floor = ordered[0].track.interval(careful=careful)[0] if ordered else 0
    level = [entry.track.interval(careful=careful)[1] >= floor for entry in ordered]
    return [
        Row(entry, ranks.setdefault(standing(entry), place + 1), level[place] and sum(level) > 1)
        for place, entry in enumerate(ordered)
    ]
