"""One SQLite file with every reply and every run's state: crash safety, resume and reuse."""

import sqlite3
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import msgspec
from filelock import BaseFileLock, FileLock, Timeout

from lvwb_tui import paths
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Reply
from lvwb_tui.files import writing

JOURNAL_VERSION = 1
_SCHEMA = f"""
BEGIN;
CREATE TABLE runs (
    id TEXT PRIMARY KEY, identity TEXT NOT NULL, engine TEXT NOT NULL, plan TEXT NOT NULL,
    label TEXT NOT NULL, size_bytes INTEGER NOT NULL, created TEXT NOT NULL,
    tasks INTEGER NOT NULL, done INTEGER NOT NULL DEFAULT 0,
    peak_memory INTEGER NOT NULL DEFAULT 0, state TEXT NOT NULL DEFAULT 'unfinished'
);
CREATE TABLE replies (
    key TEXT NOT NULL, run_id TEXT NOT NULL, reply BLOB NOT NULL, PRIMARY KEY (key, run_id)
);
CREATE TABLE spent (
    run_id TEXT NOT NULL, track TEXT NOT NULL, seconds REAL NOT NULL, tokens INTEGER NOT NULL,
    work REAL NOT NULL, PRIMARY KEY (run_id, track)
);
PRAGMA user_version = {JOURNAL_VERSION};
COMMIT;
"""
_REPLY: msgspec.json.Decoder[Reply] = msgspec.json.Decoder(Reply)


@dataclass(frozen=True)
class RunEntry:
    id: str
    identity: str  # the same for two runs that would give the same result
    engine: str  # the engine's identity, which reply keys are made from
    plan: str  # JSON
    label: str
    size_bytes: int
    created: str
    tasks: int
    done: int = 0
    peak_memory: int = 0
    state: str = "unfinished"  # or finished, abandoned, or racing: a part in an unfinished race


@dataclass(frozen=True)
class Spent:
    """The time spent on a track, and the tokens and work done in that time."""

    seconds: float = 0.0
    tokens: int = 0
    work: float = 0.0


@dataclass(frozen=True)
class StoredReply:
    reply: Reply
    run_id: str


@dataclass(frozen=True)
class StoredModel:
    label: str
    replies: int
    size_bytes: int


def journal_path() -> Path:
    return paths.home() / "journal.sqlite"


class Journal:
    """A connection to the journal, for one thread. Several processes may each open one."""

    def __init__(self) -> None:
        self._path = journal_path()
        self._locks = self._path.parent / "locks"
        self._held: dict[str, BaseFileLock] = {}
        with writing("the journal", self._path.parent), self._translate_errors():
            self._locks.mkdir(parents=True, exist_ok=True)
            # Switching to WAL ignores the busy timeout, so two first starts must take turns.
            with FileLock(self._locks / "journal.lock"):
                self._db = sqlite3.connect(self._path, timeout=60)
                try:
                    self._prepare()
                except BaseException:
                    self._db.close()
                    raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()
        for lock in self._held.values():
            lock.release()

    def begin(
        self,
        *,
        identity: str,
        engine: str,
        plan: str,
        label: str,
        size_bytes: int,
        tasks: int,
        prefer: str = "",
        state: str = "unfinished",
    ) -> RunEntry:
        """Take over a waiting run with this identity, or else start a new run."""
        for entry in sorted(self.runs(state), key=lambda entry: entry.id != prefer):
            if entry.identity == identity and self._try_lock(entry.id):
                with self._transaction():
                    taken = self._db.execute(
                        "UPDATE runs SET plan = ? WHERE id = ? AND state = ?",
                        (plan, entry.id, state),
                    )
                if taken.rowcount:
                    return entry
        created = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        row = (uuid.uuid4().hex[:12], identity, engine, plan, label, size_bytes, created, tasks)
        self._try_lock(row[0])
        with self._transaction():
            self._db.execute("INSERT INTO runs VALUES (?,?,?,?,?,?,?,?,0,0,?)", (*row, state))
        return RunEntry(*row, state=state)

    def end(self, run_id: str, state: str) -> None:
        with self._transaction():
            self._db.execute("UPDATE runs SET state = ? WHERE id = ?", (state, run_id))

    def runs(self, state: str = "") -> list[RunEntry]:
        """Return all runs, or those in one state, newest first."""
        query = "SELECT * FROM runs WHERE ? IN ('', state) ORDER BY rowid DESC"
        return [RunEntry(*row) for row in self._rows(query, state)]

    def resumable(self) -> list[RunEntry]:
        """Return the unfinished runs that have made progress and that no other process holds."""
        begun = [entry for entry in self.runs("unfinished") if entry.done]
        return [entry for entry in begun if not self.is_running(entry.id)]

    def is_running(self, run_id: str) -> bool:
        if run_id in self._held:
            return False
        if not self._try_lock(run_id):
            return True
        self._held.pop(run_id).release()
        return False

    def find(self, key: str, run_id: str, *, reuse: bool) -> StoredReply | None:
        """Return the run's own reply, or else, with `reuse`, the newest from any run."""
        query = (
            "SELECT reply, run_id FROM replies WHERE key = ? AND (run_id = ? OR ?) "
            "ORDER BY run_id = ? DESC, rowid DESC"
        )
        for stored, owner in self._rows(query, key, run_id, reuse, run_id):
            try:
                return StoredReply(_REPLY.decode(stored), owner)
            except (msgspec.DecodeError, ValueError):
                continue  # asking again is better than stopping the run
        return None

    def record(
        self, run_id: str, track: str, replies: Iterable[tuple[str, Reply]], spent: Spent
    ) -> None:
        """Store replies and the time that they took, in one transaction."""
        rows = [(key, run_id, msgspec.json.encode(reply)) for key, reply in replies]
        with self._transaction():
            self._db.executemany("INSERT OR REPLACE INTO replies VALUES (?,?,?)", rows)
            self._db.execute(
                "INSERT INTO spent VALUES (?,?,?,?,?) ON CONFLICT (run_id, track) DO UPDATE SET "
                "seconds = seconds + excluded.seconds, tokens = tokens + excluded.tokens, "
                "work = work + excluded.work",
                (run_id, track, spent.seconds, spent.tokens, spent.work),
            )

    def note_progress(self, run_id: str, done: int, peak_memory: int) -> None:
        with self._transaction():
            self._db.execute(
                "UPDATE runs SET done = max(done, ?), peak_memory = max(peak_memory, ?) "
                "WHERE id = ?",
                (done, peak_memory, run_id),
            )

    def spent(self, run_id: str, track: str) -> Spent:
        query = "SELECT seconds, tokens, work FROM spent WHERE run_id = ? AND track = ?"
        rows = self._rows(query, run_id, track)
        return Spent(*rows[0]) if rows else Spent()

    def reply_count(self, run_id: str) -> int:
        return int(self._rows("SELECT count(*) FROM replies WHERE run_id = ?", run_id)[0][0])

    def stored_models(self) -> list[StoredModel]:
        query = (
            "SELECT label, count(*), sum(length(reply)) FROM replies "
            "JOIN runs ON runs.id = run_id GROUP BY label ORDER BY label"
        )
        return [StoredModel(*row) for row in self._rows(query)]

    def prune(self, run_ids: Sequence[str]) -> int:
        """Delete these runs' replies and return how many. Timings stay, for estimates."""
        with self._transaction():
            rows = [(run_id,) for run_id in run_ids]
            removed = self._db.executemany("DELETE FROM replies WHERE run_id = ?", rows).rowcount
        with self._translate_errors():
            self._db.execute("VACUUM")
        return max(removed, 0)

    def _prepare(self) -> None:
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        if version > JOURNAL_VERSION:
            raise LvwbError(
                f"The journal {self._path} was written by a newer lvwb.",
                "Upgrade lvwb, or set LVWB_HOME to another folder.",
            )
        self._db.execute("PRAGMA journal_mode = WAL")
        self._db.execute("PRAGMA synchronous = NORMAL")
        if version == 0:
            self._db.executescript(_SCHEMA)

    def _try_lock(self, run_id: str) -> bool:
        """Try to lock a run. A file lock, unlike a stored flag, is freed if the process dies."""
        lock = FileLock(self._locks / f"run-{run_id}.lock")
        with writing("a lock", self._locks):
            try:
                lock.acquire(timeout=0.2)  # another process may be looking, for an instant
            except Timeout:
                return False
        self._held[run_id] = lock
        return True

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._translate_errors():
            return self._db.execute(query, values).fetchall()

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._translate_errors(), self._db:
            yield

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise LvwbError(
                f"Cannot write the journal {self._path}: {error}.",
                "Free some disk space and check that you may write there; "
                "the same command then goes on from the last stored reply.",
            ) from error
        except sqlite3.DatabaseError as error:
            raise LvwbError(
                f"The journal {self._path} is damaged: {error}.",
                "Move it away and try again; saved results do not depend on it.",
            ) from error
