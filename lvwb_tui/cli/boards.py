"""A leaderboard as text, Markdown or JSON."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec

from lvwb_tui.analysis.overview import overviews
from lvwb_tui.analysis.picks import Picks, pick
from lvwb_tui.analysis.verdicts.boards import NO_RUNS, overview_verdict
from lvwb_tui.cli.output import print_table, say
from lvwb_tui.cli.verdicts import print_verdict
from lvwb_tui.formatting import counted, one_line
from lvwb_tui.metrics import CAREFUL, ORIGINAL
from lvwb_tui.naming import run_names, track_title
from lvwb_tui.store.export import markdown_table, markdown_text
from lvwb_tui.store.leaderboard import Entry, Ranking, Row
from lvwb_tui.store.tables import metrics_in_view

_MOST_OVERVIEWS = 5
_LEGEND = {
    "≈": "≈ its 95% interval overlaps that of the best",
    "published": "published: upstream's figures, with speeds from another machine",
    "unverified": "unverified: an imported file",
}


def print_own_first(rankings: Sequence[Ranking], shown: Sequence[Ranking]) -> None:
    """Print the newest runs' verdict, the user's overviews, and then these boards in full."""
    own = [overview for overview in overviews(rankings) if not overview.published]
    tested = [pick(overview) for overview in own[:_MOST_OVERVIEWS]]
    print_verdict(replace(overview_verdict(tested[0]), bars=()) if tested else NO_RUNS)
    for picks in tested:
        _print_overview(picks)
    if older := len(own) - len(tested):
        say(f"`lvwb results` also lists your runs on {counted(older, 'older board')}.\n")
    for ranking in sorted(shown, key=_is_only_published):
        metrics = metrics_in_view(ranking.columns.metrics, ranking.rows[0].entry.result)
        columns = replace(ranking.columns, metrics=metrics)
        print_board(replace(ranking, columns=columns), markdown=False)


def conclusion_json(rankings: Sequence[Ranking]) -> dict[str, object]:
    """Return the verdict on the newest of the user's runs among these boards."""
    own = [overview for overview in overviews(rankings) if not overview.published]
    return {"conclusion": overview_verdict(pick(own[0])).as_json() if own else None}


def _is_only_published(ranking: Ranking) -> bool:
    return all(row.entry.origin == "published" for row in ranking.rows)


def _remarks(entry: Entry) -> list[str]:
    return ["specialist"] * entry.specialist + ["unverified"] * (entry.origin == "unverified")


def _print_overview(picks: Picks) -> None:
    overview, columns = picks.overview, picks.overview.columns
    rows = [
        [
            row.name,
            *(column.metric.show(row.value(column)) for column in columns),
            *overview.costs(row),
            ", ".join([*picks.marks(row), *_remarks(row.newest)]),
        ]
        for row in overview.rows
    ]
    if any(column.guess is not None for column in columns):
        levels = [column.metric.show(column.guess) for column in columns]
        rows.insert(overview.above_guessing(overview.rows), ["┄ guessing ┄", *levels, "", "", ""])
    say(f"{overview.title} · {overview.facts}")
    titles = [column.title for column in columns]
    print_table(["Model", *titles, "Size", overview.speed_title, ""], rows)
    say()


def print_board(ranking: Ranking, *, markdown: bool) -> None:
    if list(ranking.columns.metrics) == [ORIGINAL]:  # the same columns with or without own runs
        ranking = replace(ranking, columns=replace(ranking.columns, metrics=(ORIGINAL, CAREFUL)))
    entries = [row.entry for row in ranking.rows]
    if markdown:  # it is pasted beside upstream's tables, and keeps their words
        titles, names = ranking.columns.titles(), list(map(ranking.title_of, entries))
        title = one_line(f"{ranking.track} · {ranking.title} · n = {ranking.n}")
    else:
        titles, names = ranking.columns.plain_titles(), _short_names(entries)
        asked = counted(ranking.n, "question")
        title = one_line(f"{track_title(ranking.track)} · {ranking.title} · {asked}")
    header, rows_named = ["#", "Model", *titles], list(zip(ranking.rows, names, strict=True))
    general = [_row(ranking, row, name) for row, name in rows_named if not row.entry.specialist]
    general += [
        ["", name, *ranking.columns.cells(score)] for name, score in ranking.baselines.items()
    ]
    specialists = [_row(ranking, row, name) for row, name in rows_named if row.entry.specialist]
    for heading, rows in ((title, general), (f"{title} · specialists", specialists)):
        if rows and markdown:
            say(f"## {markdown_text(heading)}\n\n{markdown_table(header, rows)}\n")
        elif rows:
            say(heading)
            print_table(header, rows)
            say()
    marks = {row.entry.origin for row in ranking.rows}
    used = [
        text
        for mark, text in _LEGEND.items()
        if mark in marks or (mark == "≈" and any(row.level_with_best for row in ranking.rows))
    ]
    if used:
        say("; ".join(used) + ".\n")


def board_json(ranking: Ranking) -> dict[str, object]:
    return {
        "track": ranking.track,
        "id": ranking.board.id,
        "title": ranking.board.title,
        "official": ranking.board.official,
        "n": ranking.n,
        "ranked_by": ranking.metric.key,
        "lower_is_better": ranking.metric.lower_is_better,
        "rows": [_row_json(ranking, row) for row in ranking.rows],
        "baselines": msgspec.to_builtins(ranking.baselines),
    }


def _row_json(ranking: Ranking, row: Row) -> dict[str, object]:
    entry = row.entry
    scores = msgspec.to_builtins(entry.track)
    return {
        "rank": row.rank,
        "model": entry.result.model.label,
        "name": entry.result.name,
        "mode": entry.result.mode,
        "origin": entry.origin,
        "created": entry.result.created,
        "file": str(entry.path) if entry.path else None,
        "interval": [ranking.metric.rounded(end) for end in entry.track.interval(ranking.metric)],
        "level_with_best": row.level_with_best,
        "scores": {key: value for key, value in scores.items() if key not in ("board", "columns")},
    }


def _short_names(entries: Sequence[Entry]) -> list[str]:
    """Name the rows. Those of different origins may share a name, since each row says its own."""
    origins = {entry.origin for entry in entries}
    names = {o: iter(run_names([e.result for e in entries if e.origin == o])) for o in origins}
    return [next(names[entry.origin]) for entry in entries]


def _row(ranking: Ranking, row: Row, name: str) -> list[str]:
    entry = row.entry
    origin = "" if entry.origin == "local" else f" ({entry.origin})"
    return [row.place, name + origin, *ranking.columns.cells(entry.track)]
