"""A leaderboard as text, Markdown or JSON."""

import msgspec

from lvwb_tui.cli.output import print_table, say
from lvwb_tui.formatting import figure, one_line, percent
from lvwb_tui.records import Score
from lvwb_tui.store.export import markdown_table, markdown_text
from lvwb_tui.store.leaderboard import Ranking, Row, cell_value

_LEGEND = {
    "≈": "≈ its 95% interval overlaps that of the best",
    "published": "published: upstream's figures, with speeds from another machine",
    "unverified": "unverified: an imported file",
}


def print_board(ranking: Ranking, *, markdown: bool) -> None:
    first, *other = ranking.score_titles
    header = ["#", "Model", first, "95%", *other, *(column.title for column in ranking.columns)]
    title = one_line(f"{ranking.track} · {ranking.board.title} · n = {ranking.n}")
    general = [_row(ranking, row) for row in ranking.rows if not row.entry.specialist]
    general += [["", name, *_scores(ranking, score)] for name, score in ranking.baselines.items()]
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
        "ranked_by": _ranking_field(ranking),
        "rows": [_row_json(ranking, row) for row in ranking.rows],
        "baselines": msgspec.to_builtins(ranking.baselines),
    }


def _ranking_field(ranking: Ranking) -> str:
    if any(row.entry.track.headline is not None for row in ranking.rows):
        return "headline"
    return "careful_accuracy" if ranking.careful else "accuracy"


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
        "interval": [round(bound, 4) for bound in entry.track.interval(careful=ranking.careful)],
        "level_with_best": row.level_with_best,
        "scores": {key: value for key, value in scores.items() if key not in ("board", "columns")},
    }


def _row(ranking: Ranking, row: Row) -> list[str]:
    entry = row.entry
    origin = "" if entry.origin == "local" else f" ({entry.origin})"
    return [row.place, ranking.title_of(entry) + origin, *_scores(ranking, entry.track)]


def _scores(ranking: Ranking, score: Score) -> list[str]:
    careful = ranking.careful
    other = score.accuracy if careful else score.careful_accuracy
    return [
        *score.shown(careful=careful),
        *(percent(other) for _ in ranking.score_titles[1:]),
        *(figure(cell_value(score, c, careful=careful), c.format) for c in ranking.columns),
    ]
