import pytest

from lvwb_tui.errors import Cancelled, LvwbError
from lvwb_tui.models.hub import HubModel, cached_dataset, fetch_dataset, repo_quants, search_hub
from tests.support.fake_hub import closed_endpoint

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
    def cancel(activity, done, total):
        if done > 1000:
            raise Cancelled

    hub.stall_after = 2000
    with pytest.raises(Cancelled):
        fetch_dataset("org/data", PARQUET, cancel)
    assert cached_dataset("org/data") is None
    hub.stall_after = None
    complete = fetch_dataset("org/data", PARQUET)
    newer = hub.add_repo("org/data", FILES | {"b/test.parquet": b"c" * 9000}, repo_type="dataset")
    hub.stall_after = 2000
    with pytest.raises(Cancelled):
        fetch_dataset("org/data", PARQUET, cancel)
    assert cached_dataset("org/data") == complete
    hub.stall_after = None
    assert fetch_dataset("org/data", PARQUET)[1] == newer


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
    assert search_hub(" tiny") == [
        HubModel("org/tiny", 9, False),
        HubModel("org/tiny-gguf", 5, True),
    ]
    assert len(search_hub("tiny", limit=1)) == 1
    assert repo_quants("org/tiny-gguf") == [
        ("Q4_K_M", "m-Q4_K_M.gguf", 2),
        ("Q8_0", "m-Q8_0-00001-of-00002.gguf", 5),
    ]


def test_search_that_is_refused_or_unreachable(hub, monkeypatch):
    hub.status = 403
    with pytest.raises(LvwbError, match="refused the search"):
        search_hub("tiny")
    monkeypatch.setenv("HF_ENDPOINT", closed_endpoint())
    with pytest.raises(LvwbError, match="cannot be reached"):
        search_hub("tiny")
    monkeypatch.setenv("HF_ENDPOINT", "no-scheme")
    with pytest.raises(LvwbError, match="HF_ENDPOINT is not a web address"):
        search_hub("tiny")
