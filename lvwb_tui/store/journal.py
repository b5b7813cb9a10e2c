"""One SQLite file with every reply and every run's state: crash safety, resume and reuse."""

import sqlite3
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import msgspec
from filelock import BaseFileLock, FileLock, Timeout

from lvwb_tui import paths
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Reply
from lvwb_tui.files import writing
from lvwb_tui.plan import Plan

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
# Release 0.2.0 reads every column of `runs` and ignores other tables, so it can still open this.
_ADDED_TABLES = """
CREATE TABLE IF NOT EXISTS bases (run_id TEXT PRIMARY KEY, basis BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS sources (run_id TEXT NOT NULL, source TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS media_tracks (
    run_id TEXT NOT NULL, track TEXT NOT NULL, identity TEXT NOT NULL, PRIMARY KEY (run_id, track)
);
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

    def read_plan(self) -> Plan | None:
        """Return the plan, or None if it is damaged."""
        try:
            return msgspec.json.decode(self.plan, type=Plan)
        except (msgspec.DecodeError, ValueError, RecursionError):
            return None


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


def new_entry(
    *, identity: str, engine: str, plan: Plan, label: str, size_bytes: int, tasks: int, state: str
) -> RunEntry:
    """Make the entry of a run that begins now."""
    created = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    run_id, encoded = uuid.uuid4().hex[:12], msgspec.json.encode(plan).decode()
    return RunEntry(
        run_id, identity, engine, encoded, label, size_bytes, created, tasks, state=state
    )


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
                # One damaged text must not make every other run unreadable.
                self._db.text_factory = lambda text: text.decode(errors="surrogateescape")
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

    def begin(self, entry: RunEntry, basis: bytes, sources: Iterable[str]) -> None:
        """Add a new run that may use the replies of the runs in `sources`, and hold its lock."""
        self.try_lock(entry.id)
        with self._transaction():
            self._db.execute("INSERT INTO runs VALUES (?,?,?,?,?,?,?,?,?,?,?)", astuple(entry))
            self._db.execute("INSERT INTO bases VALUES (?,?)", (entry.id, basis))
            rows = [(entry.id, source) for source in sources]
            self._db.executemany("INSERT INTO sources VALUES (?,?)", rows)

    def claim(self, entry: RunEntry) -> bool:
        """Lock a run, unless a process holds it or its state has changed since it was listed."""
        if not self.try_lock(entry.id):
            return False
        if (now := self.run(entry.id)) and now.state == entry.state:
            return True
        self.release(entry.id)
        return False

    def take_over(self, run_id: str, plan: str, basis: bytes) -> None:
        """Store the plan and the basis with which a locked run goes on."""
        with self._transaction():
            self._db.execute("UPDATE runs SET plan = ? WHERE id = ?", (plan, run_id))
            self._db.execute("INSERT OR REPLACE INTO bases VALUES (?,?)", (run_id, basis))

    def end(self, run_id: str, state: str) -> None:
        with self._transaction():
            self._db.execute("UPDATE runs SET state = ? WHERE id = ?", (state, run_id))
            self._db.execute("DELETE FROM bases WHERE run_id = ?", (run_id,))

    def basis(self, run_id: str) -> bytes:
        """Return what an unfinished run depends on, as JSON, or nothing if that is not stored."""
        rows = self._rows("SELECT CAST(basis AS BLOB) FROM bases WHERE run_id = ?", run_id)
        return rows[0][0] if rows else b""

    def sources(self, run_id: str) -> tuple[str, ...]:
        """Return this run, and then the interrupted runs whose replies it may use."""
        rows = self._rows("SELECT source FROM sources WHERE run_id = ? ORDER BY rowid", run_id)
        return (run_id, *(source for (source,) in rows))

    def is_superseded(self, run_id: str) -> bool:
        """Return whether a run that used this one's replies has finished."""
        query = (
            "SELECT 1 FROM sources JOIN runs ON runs.id = run_id "
            "WHERE source = ? AND state = 'finished'"
        )
        return bool(self._rows(query, run_id))

    def run(self, run_id: str) -> RunEntry | None:
        rows = self._rows("SELECT * FROM runs WHERE id = ?", run_id)
        return RunEntry(*rows[0]) if rows else None

    def all_runs(self, state: str = "") -> list[RunEntry]:
        """Return all runs, or those in one state, newest first."""
        query = "SELECT * FROM runs WHERE ? IN ('', state) ORDER BY rowid DESC"
        return [RunEntry(*row) for row in self._rows(query, state)]

    def runs(self, state: str = "") -> list[RunEntry]:
        """Return those of `all_runs` whose plan can be read."""
        return [entry for entry in self.all_runs(state) if entry.read_plan()]

    def resumable(self) -> list[RunEntry]:
        """Return the unfinished runs that have made progress and that no other process holds."""
        begun = [e for e in self.runs("unfinished") if e.done or self.reply_count(e.id)]
        return [entry for entry in begun if not self.is_running(entry.id)]

    def is_running(self, run_id: str) -> bool:
        if run_id in self._held:
            return False
        if not self.try_lock(run_id):
            return True
        self.release(run_id)
        return False

    def try_lock(self, run_id: str) -> bool:
        """Try to lock a run. A file lock, unlike a stored flag, is freed if the process dies."""
        lock = FileLock(self._locks / f"run-{run_id}.lock")
        with writing("a lock", self._locks):
            try:
                lock.acquire(timeout=0.2)  # another process may be looking, for an instant
            except Timeout:
                return False
        self._held[run_id] = lock
        return True

    def release(self, run_id: str) -> None:
        self._held.pop(run_id).release()

    def find(self, key: str, run_ids: Sequence[str], *, reuse: bool) -> StoredReply | None:
        """Return the first of these runs' replies, or else, with `reuse`, the newest of any run."""
        query = "SELECT reply, run_id FROM replies WHERE key = ? ORDER BY rowid DESC"
        replies = {owner: stored for stored, owner in self._rows(query, key)}
        for owner in (*run_ids, *(replies if reuse else ())):
            if (stored := replies.get(owner)) is None:
                continue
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

    def note_media(self, run_id: str, track: str, media_identity: str) -> None:
        with self._transaction():
            row = run_id, track, media_identity
            self._db.execute("INSERT OR IGNORE INTO media_tracks VALUES (?,?,?)", row)

    def media_identities(self, run_id: str) -> dict[str, str]:
        """Return the engine's `media_identity` for each track on which the run sent it media."""
        return dict(self._rows("SELECT track, identity FROM media_tracks WHERE run_id = ?", run_id))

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
        self._db.executescript(_ADDED_TABLES)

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
