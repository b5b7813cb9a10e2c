import hashlib
import logging
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from filelock import FileLock

from lvwb_tui.errors import Cancelled
from lvwb_tui.hub import cache_folder
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.models.prepare import prepare_model
from tests.support.fake_hub import FakeHub

CHOICE = ModelChoice(reference="org/m")
CHUNK = 1 << 16


@pytest.fixture(autouse=True)
def content(hub, gguf_bytes):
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


def test_a_stalled_download_is_cancelled_and_starts_again(hub, content):
    hub.stall_after = CHUNK + 100
    cancel_when(lambda _, done: done == CHUNK)
    hub.stall_after = None
    hub.stopping.set()  # ends the stalled connection, as the timeout would
    assert prepare_model(CHOICE).path.read_bytes() == content
    assert hub.downloaded[-1] == ("m.gguf", 0)
    assert list(cache_folder().rglob("*.incomplete")) == []


def test_waiting_for_another_download_is_cancelled_and_nothing_comes_later(hub, content):
    lock = cache_folder() / ".locks/models--org--m" / f"{hashlib.sha256(content).hexdigest()}.lock"
    lock.parent.mkdir(parents=True)
    with FileLock(lock):
        cancel_when(lambda *_: any("/resolve/" in path for path, _ in hub.requests))
        assert hub.downloaded == []
    for thread in threading.enumerate():
        if thread.name == "lvwb-background":
            thread.join()
    assert list(cache_folder().glob("*/blobs/*")) == []


def test_waiting_for_a_silent_hub_is_cancelled(hub):
    hub.silent = True
    cancel_when(lambda *_: hub.requests)
    assert hub.downloaded == []


def test_dropped_connections_are_picked_up_quietly(hub, content, caplog):
    hub.cut_after = CHUNK
    logging.getLogger("huggingface_hub").addHandler(caplog.handler)
    assert prepare_model(CHOICE).path.read_bytes() == content
    logging.getLogger("huggingface_hub").removeHandler(caplog.handler)
    assert [start for _, start in hub.downloaded] == list(range(0, len(content), CHUNK))
    assert caplog.records == []


def test_retries_end_when_they_bring_nothing(hub, refusal):
    hub.cut_after = 0
    assert "cannot be reached" in refusal("org/m")
    assert len(hub.downloaded) == 6


@pytest.mark.parametrize("stage", ["/revision/", "/tree/", "/resolve/"])
def test_a_rate_limit_is_waited_out(hub, content, stage):
    hub.refusals = [(stage, 429, {"RateLimit": '"api";r=0;t=55'})] * 2
    assert prepare_model(CHOICE).path.read_bytes() == content
    assert set(hub.pauses) == {56}


@pytest.mark.parametrize("stage", ["/revision/", "/tree/", "/resolve/"])
def test_a_busy_hub_is_asked_again(hub, content, stage):
    hub.refusals = [(stage, 503, {})] * 2
    assert prepare_model(CHOICE).path.read_bytes() == content


@pytest.mark.parametrize(
    ("status", "message"),
    [(401, "does not accept your token"), (404, "lists m.gguf in org/m"), (503, "busy or down")],
)
def test_a_file_that_is_listed_but_not_served(hub, refusal, status, message):
    hub.refusals = [("/resolve/", status, {})] * 10
    assert message in refusal("org/m")


def test_a_cached_file_that_was_cut_or_deleted_is_fetched_again(content):
    path = prepare_model(CHOICE).path
    path.write_bytes(content[:1000])
    assert prepare_model(CHOICE).path.read_bytes() == content
    path.resolve().unlink()
    assert prepare_model(CHOICE).path.read_bytes() == content


def test_free_disk_is_checked_first(hub, refusal, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    assert "has 0.00 MB free" in refusal("org/m")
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

    monkeypatch.setattr(os, "symlink", forbid)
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
