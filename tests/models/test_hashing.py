import hashlib
import os
import time

import pytest

from lvwb_tui.errors import Cancelled, LvwbError
from lvwb_tui.models import hashing


def sha(content):
    return hashlib.sha256(content).hexdigest()


def hash_and_whether_read(path):
    reports = []
    return hashing.file_sha256(path, lambda *report: reports.append(report)), bool(reports)


@pytest.fixture
def weights(tmp_path):
    path = tmp_path / "wéights.gguf"
    path.write_bytes(b"first")
    return path


@pytest.fixture
def settled(monkeypatch):
    monkeypatch.setattr(hashing, "SETTLE_NS", 0)


def test_an_untouched_file_is_read_once(weights, settled):
    assert hash_and_whether_read(weights) == (sha(b"first"), True)
    assert hash_and_whether_read(weights) == (sha(b"first"), False)


def test_a_fresh_file_is_read_every_time(weights, monkeypatch):
    monkeypatch.setattr(time, "time_ns", lambda: weights.stat().st_mtime_ns + 1_000_000_000)
    assert [hash_and_whether_read(weights)[1] for _ in range(2)] == [True, True]


def test_new_weights_of_the_same_size_and_mtime_get_a_new_hash(weights, settled):
    hashing.file_sha256(weights)
    before = weights.stat()
    time.sleep(0.03)  # past one tick of the file system's clock
    weights.write_bytes(b"other")
    os.utime(weights, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert hashing.file_sha256(weights) == sha(b"other")


def test_a_damaged_cache_entry_is_ignored(weights, settled, home):
    hashing.file_sha256(weights)
    (entry,) = (home / "hashes").iterdir()
    entry.write_bytes(entry.read_bytes()[:-5])
    assert hashing.file_sha256(weights) == sha(b"first")


def test_an_unwritable_cache_is_no_error(weights, settled, home):
    home.write_bytes(b"a file where the folder should be")
    assert hashing.file_sha256(weights) == sha(b"first")


def test_a_file_still_being_written_is_refused(weights):
    with pytest.raises(LvwbError, match="changed while"):
        hashing.file_sha256(weights, lambda *_: weights.write_bytes(b"x"))


def test_cancelling_and_a_missing_file(weights, tmp_path):
    def cancel(*_):
        raise Cancelled

    with pytest.raises(Cancelled):
        hashing.file_sha256(weights, cancel)
    with pytest.raises(LvwbError, match="cannot be read"):
        hashing.file_sha256(tmp_path / "absent")
