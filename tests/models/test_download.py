import hashlib
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest
from filelock import FileLock

from lvwb_tui.errors import Cancelled
from lvwb_tui.models import download
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.models.hub_cache import cache_folder
from lvwb_tui.models.prepare import prepare_model
from tests.support.fake_hub import FakeHub

CHOICE = ModelChoice(reference="org/m")


@pytest.fixture(autouse=True)
def content(hub, gguf_bytes, monkeypatch):
    monkeypatch.setattr(download, "RETRY_PAUSES", (0, 0))
    hub.add_repo("org/m", {"m.gguf": gguf_bytes()})
    return gguf_bytes()


def cancel_when(condition):
    def progress(activity, done, total):
        if condition(activity, done):
            raise Cancelled

    with pytest.raises(Cancelled):
        prepare_model(CHOICE, progress)


def test_progress_counts_bytes_up_to_the_total(content):
    reports = []
    prepare_model(CHOICE, lambda *report: reports.append(report))
    counts = [(done, total) for activity, done, total in reports if activity == "Downloading org/m"]
    assert counts == sorted(counts)
    assert (counts[0], counts[-1]) == ((0, len(content)), (len(content), len(content)))


@pytest.mark.parametrize("ignore_range", [False, True])
def test_a_stalled_download_is_cancelled_and_resumed(hub, content, ignore_range):
    hub.stall_after = 100_000
    cancel_when(lambda _, done: done == 100_000)
    hub.stall_after, hub.ignore_range = None, ignore_range
    assert prepare_model(CHOICE).path.read_bytes() == content
    assert hub.downloaded == [("m.gguf", 0), ("m.gguf", 100_000)]
    assert list(cache_folder().rglob("*.incomplete")) == []


def test_waiting_for_a_silent_hub_or_another_download_is_cancelled(hub, content):
    lock = cache_folder() / ".locks/models--org--m" / f"{hashlib.sha256(content).hexdigest()}.lock"
    lock.parent.mkdir(parents=True)
    with FileLock(lock):
        cancel_when(lambda activity, _: activity.startswith("Waiting for another download"))
    hub.silent, asked = True, len(hub.requests)
    cancel_when(lambda *_: len(hub.requests) > asked)
    assert hub.downloaded == []


def test_dropped_connections_are_picked_up_while_they_bring_bytes(hub, content):
    hub.cut_after = 60_000
    assert prepare_model(CHOICE).path.read_bytes() == content
    assert [start for _, start in hub.downloaded] == list(range(0, len(content), 60_000))


def test_retries_end_when_they_bring_nothing(hub, refusal):
    hub.cut_after, hub.ignore_range = 60_000, True
    assert "cannot be reached" in refusal("org/m")
    assert len(hub.downloaded) == 3


def test_damaged_bytes_never_enter_the_cache(hub, content, refusal):
    hub.corrupt = True
    assert "arrived damaged" in refusal("org/m")
    hub.corrupt = False
    assert prepare_model(CHOICE).path.read_bytes() == content


def test_a_cached_file_that_was_cut_or_deleted_is_fetched_again(content):
    path = prepare_model(CHOICE).path
    path.write_bytes(content[:1000])
    assert prepare_model(CHOICE).path.read_bytes() == content
    path.write_bytes(bytes(len(content)))
    path.unlink()
    assert prepare_model(CHOICE).path.read_bytes() == content


def test_free_disk_is_checked_first(hub, refusal, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1_000_000))
    assert "has 1 MB free" in refusal("org/m")
    assert hub.downloaded == []


def test_an_unwritable_cache_is_explained(tmp_path, refusal):
    (tmp_path / "huggingface").write_bytes(b"a file where the folder should be")
    assert "cannot be written" in refusal("org/m")


def test_two_at_once_download_once(hub):
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(prepare_model, [CHOICE, CHOICE])
    assert first == second
    assert hub.downloaded == [("m.gguf", 0)]


def test_without_symbolic_links_the_snapshot_holds_the_file(hub, content, monkeypatch):
    def forbid(*_):
        raise PermissionError

    monkeypatch.setattr(Path, "symlink_to", forbid)
    path = prepare_model(CHOICE).path
    assert (path.is_symlink(), path.read_bytes()) == (False, content)
    assert prepare_model(CHOICE).path == path
    assert len(hub.downloaded) == 1


def test_the_token_does_not_follow_a_redirect_to_file_storage(hub, content):
    with FakeHub() as storage:
        storage.add_repo("org/m", {"m.gguf": content})
        hub.redirect_to = storage.endpoint
        assert prepare_model(CHOICE).path.read_bytes() == content
    assert {"Authorization" in headers for _, headers in hub.requests} == {True}
    assert {"Authorization" in headers for _, headers in storage.requests} == {False}
