"""Runs and their items as SQLite tables, for the user's own queries."""

import json
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path

import msgspec

from lvwb_tui.errors import LvwbError
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.metrics import Metric
from lvwb_tui.records import Prediction, Result, Score, TrackResult
from lvwb_tui.store.results import result_json

APPLICATION_ID = int.from_bytes(b"lvwb")
_RUN = ("name", "created", "suite", "profile", "mode", "seed", "notes", "peak_memory_bytes")
_MODEL = ("label", "repo", "quant", "size_bytes", "file_sha256", "backend")
_SCORE = ("n", "accuracy", "careful_accuracy", "kl_from_gold", "brier", "ece")
_TRACK = ("coverage", "adapter", "errors", "mean_output_tokens", "tokens_per_second", "p50_ms")

Row = Mapping[str, object]


def write_database(path: Path, runs: Iterable[tuple[Result, Sequence[Prediction]]]) -> None:
    """Add the runs, all or none. One that is there already is replaced."""
    try:
        with closing(sqlite3.connect(path)) as db, db:
            _claim(db, path)
            for result, predictions in runs:
                _add(db, result, predictions)
    except sqlite3.Error as error:
        raise LvwbError(
            f"{path} cannot be written as a database: {error}.", "Name a new file."
        ) from error


def _claim(db: sqlite3.Connection, path: Path) -> None:
    (owner,) = db.execute("PRAGMA application_id").fetchone()
    if owner != APPLICATION_ID and db.execute("SELECT 1 FROM sqlite_master").fetchone():
        raise LvwbError(f"{path} is a database that lvwb did not export.", "Name a new file.")
    db.execute("BEGIN")
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")


def _add(db: sqlite3.Connection, result: Result, predictions: Sequence[Prediction]) -> None:
    run = _fields(result, _RUN) | _fields(result.model, _MODEL)
    run |= {"data": result.data.name if result.data else None, "result": result_json(result)}
    tracks = result.tracks.items()
    tables: dict[str, list[Row]] = {
        "runs": [run],
        "tracks": [{"track": name} | _track(track) for name, track in tracks],
        "sets": [
            {"track": name, "config": config} | _score(score, track.metric)
            for name, track in tracks
            for config, score in track.per_config.items()
        ],
        "items": [_fields(prediction, Prediction.__struct_fields__) for prediction in predictions],
    }
    run_id = result.run_id or fingerprint(result.created, result.model.label, length=12)
    for table, rows in tables.items():
        if rows:
            _replace_rows(db, table, run_id, rows)


def _replace_rows(db: sqlite3.Connection, table: str, run_id: str, rows: Sequence[Row]) -> None:
    """Replace a run's rows, and add the columns that a file from an earlier release lacks."""
    # Table and column names are lvwb's own, so they are safe in a statement.
    db.execute(f"CREATE TABLE IF NOT EXISTS {table} (run_id TEXT NOT NULL)")
    db.execute(f"CREATE INDEX IF NOT EXISTS {table}_by_run ON {table} (run_id)")
    present = {column[1] for column in db.execute(f"PRAGMA table_info({table})")}
    for column in rows[0]:
        if column not in present:
            db.execute(f'ALTER TABLE {table} ADD COLUMN "{column}"')
    db.execute(f"DELETE FROM {table} WHERE run_id = ?", (run_id,))
    columns = ", ".join(f'"{column}"' for column in rows[0])
    db.executemany(
        f"INSERT INTO {table} (run_id, {columns}) VALUES (?{', ?' * len(rows[0])})",
        [(run_id, *row.values()) for row in rows],
    )


def _track(track: TrackResult) -> dict[str, object]:
    board = {"board": track.board.id if track.board else None}
    return board | _score(track, track.metric) | _fields(track, _TRACK)


def _score(score: Score, metric: Metric) -> dict[str, object]:
    low, high = score.interval(metric)
    ranked = {"score": score.value(metric), "low": low, "high": high}
    return _fields(score, (*_SCORE, "figures")) | ranked


def _fields(record: msgspec.Struct, names: Sequence[str]) -> dict[str, object]:
    values = {name: getattr(record, name) for name in names}
    return {
        name: json.dumps(value, ensure_ascii=False) if isinstance(value, dict | tuple) else value
        for name, value in values.items()
    }
