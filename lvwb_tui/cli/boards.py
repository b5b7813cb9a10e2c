"""A leaderboard as text, Markdown or JSON."""

from dataclasses import replace

import msgspec

from lvwb_tui.cli.output import print_table, say
from lvwb_tui.formatting import one_line
from lvwb_tui.metrics import CAREFUL, ORIGINAL
from lvwb_tui.store.export import markdown_table, markdown_text
from lvwb_tui.store.leaderboard import Ranking, Row

_LEGEND = {
    "≈": "≈ its 95% interval overlaps that of the best",
    "published": "published: upstream's figures, with speeds from another machine",
    "unverified": "unverified: an imported file",
}


def print_board(ranking: Ranking, *, markdown: bool) -> None:
    if list(ranking.columns.metrics) == [ORIGINAL]:  # the same columns with or without own runs
        ranking = replace(ranking, columns=replace(ranking.columns, metrics=(ORIGINAL, CAREFUL)))
    header = ["#", "Model", *ranking.columns.titles()]
    title = one_line(f"{ranking.track} · {ranking.title} · n = {ranking.n}")
    general = [_row(ranking, row) for row in ranking.rows if not row.entry.specialist]
    general += [
        ["", name, *ranking.columns.cells(score)] for name, score in ranking.baselines.items()
    ]
    specialists = [_row(ranking, row) for row in ranking.rows if row.entry.specialist]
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


def _row(ranking: Ranking, row: Row) -> list[str]:
    entry = row.entry
    origin = "" if entry.origin == "local" else f" ({entry.origin})"
    return [row.place, ranking.title_of(entry) + origin, *ranking.columns.cells(entry.track)]
