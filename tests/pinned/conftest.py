"""Compares what lvwb gives today with what release 0.2.0 (cfdf890) gave.

The files in `recorded/` were written by that release, and are never recorded again. Output may
gain fields, but each recorded field must keep its value. A test that has no file yet writes one
and fails, so that a later release can pin what it adds.

Where that release gave a wrong result, a file in `corrected/` lists the difference word for word,
under the test's name and below a comment that says why the new value is right.
"""

import hashlib
import json
import sqlite3
import tomllib
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.scripted import Script, use_script

ANY = "<any>"
MEASURED = {
    *("created", "created_at", "run_id", "file", "system", "lvwb", "detail", "pareto"),
    *("p50_ms", "wall_seconds", "tokens_per_second", "per_minute", "elapsed_seconds"),
    *("load_seconds", "peak_memory_bytes"),
}
PROSE = {"sentence", "sentences", "notes", "notices", "warnings", "findings", "description"}
UNPINNED = MEASURED | PROSE


def masked(value):
    """Hide what differs from run to run, and wording, which is no part of the interface."""
    if isinstance(value, dict):
        return {key: ANY if key in UNPINNED else masked(inner) for key, inner in value.items()}
    return [masked(inner) for inner in value] if isinstance(value, list) else value


def differences(recorded, now, place=""):
    if isinstance(recorded, dict) and isinstance(now, dict):
        for key, inner in recorded.items():
            if key in now:
                yield from differences(inner, now[key], f"{place}.{key}")
            elif inner != ANY:  # a run that is too quick to time has no speed
                yield f"{place}.{key} is gone"
    elif isinstance(recorded, list) and isinstance(now, list) and len(recorded) == len(now):
        for index, pair in enumerate(zip(recorded, now, strict=True)):
            yield from differences(*pair, f"{place}[{index}]")
    elif now != (pytest.approx(recorded) if isinstance(recorded, float) else recorded):
        yield f"{place} was {recorded!r}, and is {now!r}"


def corrections(name):
    files = (Path(__file__).parent / "corrected").glob("*.toml")
    return {line for f in files for line in tomllib.loads(f.read_text("utf-8")).get(name, ())}


@pytest.fixture
def pin(request):
    """Check named values against this test's recorded file."""
    name = request.node.name.removeprefix("test_").replace("[", ".").removesuffix("]")
    path = Path(__file__).parent / "recorded" / f"{name}.json"

    def check(**values):
        now = masked(json.loads(json.dumps(values)))
        if not path.exists():
            lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in now.items())
            path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
            pytest.fail(f"Recorded {path.name}. Check it, and commit it.")
        assert set(differences(json.loads(path.read_bytes()), now)) == corrections(name)

    return check


@pytest.fixture
def ask(lvwb, monkeypatch, tmp_path):
    """Run a command with --json on scripted models, and return what it printed."""
    monkeypatch.chdir(tmp_path)

    def call(*words, script=None):
        use_script(monkeypatch, script or Script())
        return json.loads(lvwb(*words, "--json").out)

    return call


def _released_fields(plan):
    """Leave out what a plan has gained: a parallel of 0, which says that no width was given."""
    return sorted(name for name, value in plan.items() if (name, value) != ("parallel", 0))


@pytest.fixture
def journal(home):
    """Return the journal's request keys as one hash, and each run's identity and stored plan."""

    def read():
        with closing(sqlite3.connect(home / "journal.sqlite")) as db:
            keys = [key for (key,) in db.execute("SELECT DISTINCT key FROM replies ORDER BY key")]
            runs = db.execute("SELECT identity, plan FROM runs ORDER BY rowid").fetchall()
        return {
            "requests": len(keys),
            "keys": hashlib.sha256("".join(keys).encode()).hexdigest(),
            "identities": [identity for identity, _ in runs],
            "plan_fields": [_released_fields(json.loads(plan)) for _, plan in runs],
        }

    return read
