import json
import os
import shutil
import ssl
import subprocess
import sys
import threading

import pytest
from huggingface_hub import HfApi, close_session

from lvwb_tui import official
from lvwb_tui.data.hub_datasets import cached_dataset, fetch_dataset, list_dataset
from lvwb_tui.errors import Cancelled, LvwbError
from lvwb_tui.hub import HubModel, Repo, cache_folder, list_repo, search_models
from lvwb_tui.models.selection import gguf_options
from lvwb_tui.progress import no_progress
from lvwb_tui.suites.lvw.data import open_data
from tests.support.command import complete
from tests.support.fake_hub import FakeHub, closed_endpoint

FILES = {"a/test.parquet": b"a" * 100, "b/test.parquet": b"b" * 9000, "README.md": "Hi", "e": ""}
PARQUET = ["**/*.parquet"]


@pytest.fixture
def commit(hub):
    return hub.add_repo("org/data", FILES, repo_type="dataset")


def test_a_dataset_is_fetched_then_found_without_the_network(hub, commit, monkeypatch):
    assert cached_dataset("org/data") is None
    folder, at = fetch_dataset("org/data", [*PARQUET, "e"])
    held = {p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file()}
    assert (at, held) == (commit, {"a/test.parquet", "b/test.parquet", "e"})
    monkeypatch.setenv("HF_ENDPOINT", closed_endpoint())
    assert cached_dataset("org/data") == fetch_dataset("org/data", PARQUET) == (folder, commit)
    assert fetch_dataset("org/data", PARQUET, revision=commit) == (folder, commit)
    with pytest.raises(LvwbError, match="cannot be reached"):
        fetch_dataset("org/data", ["*.md"])
    (folder / "a/test.parquet").unlink()
    assert cached_dataset("org/data") is None


def test_an_interrupted_update_leaves_the_last_complete_snapshot(hub, commit):
    def interrupt():
        def cancel(*_):
            if hub.downloaded and hub.downloaded[-1][0] == "b/test.parquet":
                raise Cancelled

        hub.stall_after, hub.downloaded, hub.stopping = 2000, [], threading.Event()
        with pytest.raises(Cancelled):
            fetch_dataset("org/data", PARQUET, cancel)
        hub.stall_after = None
        hub.stopping.set()

    interrupt()
    assert cached_dataset("org/data") is None
    whole = fetch_dataset("org/data", PARQUET)
    newer = hub.add_repo("org/data", FILES | {"b/test.parquet": b"c" * 9000}, repo_type="dataset")
    interrupt()
    assert cached_dataset("org/data") == whole
    assert fetch_dataset("org/data", PARQUET)[1] == newer


def test_the_notes_of_release_0_2_0_still_serve_offline(write_files, monkeypatch):
    commit, sizes = "c" * 40, {"a.csv": 2, "b.csv": 5}
    repo = {"id": "org/data", "kind": "dataset", "revision": "main"}
    listing = {"repo": repo, "commit": commit, "sizes": sizes, "blobs": {"a.csv": "d" * 40}}
    fetched = {"commit": commit, "sizes": sizes, "fetched": ["a.csv"]}
    files = {
        f"snapshots/{commit}/a.csv": b"hi",
        "lvwb/main.json": json.dumps(fetched).encode(),
        "lvwb/listings/main.json": json.dumps(listing).encode(),
    }
    folder = write_files(cache_folder() / "datasets--org--data", files)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert fetch_dataset("org/data", ["a.*"]) == (folder / "snapshots" / commit, commit)
    assert list_dataset("org/data", "", no_progress).sizes == sizes


@pytest.mark.parametrize(
    ("repo", "message"),
    [("org/data", "no file like"), ("org/dta", "no dataset org/dta"), ("data", "not a Hub id")],
)
def test_dataset_mistakes(commit, repo, message):
    with pytest.raises(LvwbError, match=message):
        fetch_dataset(repo, ["*.csv"])


def test_search_and_quants(hub):
    files = {
        "m-Q8_0-00001-of-00002.gguf": b"123",
        "m-Q8_0-00002-of-00002.gguf": b"45",
        "m-Q4_K_M.gguf": b"12",
        "mmproj-F16.gguf": b"1",
    }
    hub.add_repo("org/tiny-gguf", files, downloads=5)
    hub.add_repo("org/tiny", {"model.safetensors": b"1"}, downloads=9)
    hub.add_repo("org/other", {"README.md": "Hi"})
    assert search_models(" tiny") == [
        HubModel("org/tiny", 9, False),
        HubModel("org/tiny-gguf", 5, True),
    ]
    assert len(search_models("tiny", limit=1)) == 1
    options = gguf_options(list_repo(Repo("org/tiny-gguf")).sizes)
    assert [(option.quant, option.file, option.size_bytes) for option in options] == [
        ("Q4_K_M", "m-Q4_K_M.gguf", 2),
        ("Q8_0", "m-Q8_0-00001-of-00002.gguf", 5),
    ]


def test_search_that_is_refused_or_unreachable(hub, monkeypatch):
    hub.status = 403
    with pytest.raises(LvwbError, match="refused the search"):
        search_models("tiny")
    monkeypatch.setenv("HF_ENDPOINT", closed_endpoint())
    with pytest.raises(LvwbError, match="cannot be reached"):
        search_models("tiny")
    monkeypatch.setenv("HF_ENDPOINT", "no-scheme")
    with pytest.raises(LvwbError, match="HF_ENDPOINT is not a web address"):
        search_models("tiny")


def test_a_stale_token_is_not_a_missing_repo(hub, commit, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", hub.STALE_TOKEN)
    for ask in (lambda: fetch_dataset("org/data", PARQUET), lambda: search_models("tiny")):
        with pytest.raises(LvwbError, match=r"does not accept your token.*is expired") as caught:
            ask()
        assert hub.STALE_TOKEN not in str(caught.value)
    monkeypatch.setenv("HF_TOKEN", "")
    assert fetch_dataset("org/data", PARQUET)[1] == commit
    with pytest.raises(LvwbError, match="no dataset org/dta"):
        fetch_dataset("org/dta", PARQUET)


def test_a_rate_limit_does_not_turn_a_run_to_the_built_in_data(hub):
    commit = hub.add_repo(official.DATASET, {"generated/test.jsonl": "{}"}, repo_type="dataset")
    hub.refusals = [("/revision/", 429, {"RateLimit": '"api";r=0;t=55'})]
    data = open_data("", no_progress)
    assert (data.record.source, list(data.notices), hub.pauses) == ("official", [], [56])
    assert data.pinned.endswith(commit)


def test_a_run_that_turns_to_the_built_in_data_blames_the_stale_token(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", hub.STALE_TOKEN)
    (notice,) = open_data("", no_progress).notices
    assert "does not accept your token" in notice


@pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("openssl"), reason="needs OpenSSL's trust store"
)
def test_a_certificate_is_accepted_once_the_system_trusts_it(tmp_path, monkeypatch):
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)
    pem = tmp_path / "proxy.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=proxy -addext"
    names = ["subjectAltName=IP:127.0.0.1", "-keyout", pem, "-out", pem]
    subprocess.run([*make.split(), *names], check=True, capture_output=True)
    with FakeHub(certificate=pem) as proxy:
        commit = proxy.add_repo("org/m", {"a": "a"})
        monkeypatch.setenv("HF_ENDPOINT", proxy.endpoint)
        with pytest.raises(LvwbError, match="certificate is not trusted"):
            list_repo(Repo("org/m"))
        # This stands in for the system's store, which a library with its own bundle never loads.
        store = ssl.get_default_verify_paths()._replace(openssl_cafile=str(pem))
        monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: store)
        close_session()
        assert list_repo(Repo("org/m")).commit == commit


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("HF_HUB_DOWNLOAD_TIMEOUT", "soon", "not a whole number"),
        ("all_proxy", "gopher://127.0.0.1", "proxy or certificate settings"),
        ("HF_HUB_ENABLE_HF_TRANSFER", "1", "no model org/m"),  # the library warns about it
    ],
)
def test_the_library_s_settings_give_one_clear_error(name, value, message):
    code, _, err = complete("run", "org/m", "--data", "builtin", env=os.environ | {name: value})
    assert (code, message in err, "huggingface_hub" in err) == (1, True, False), err


def test_every_test_has_its_own_hub_and_cache(hub, tmp_path):
    assert (HfApi().endpoint, cache_folder()) == (hub.endpoint, tmp_path / "huggingface" / "hub")
