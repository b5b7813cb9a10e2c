from pathlib import Path

import pytest

from lvwb_tui.data.sources import HubDataset, LocalData, resolve_data
from lvwb_tui.errors import LvwbError

NAMED = {"": "the default", "builtin": "built in", "official": HubDataset("org/bench")}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine").mkdir()
    for name in ("builtin", "@quiz.csv", "mine/v@2"):
        Path(name).touch()


@pytest.mark.parametrize(
    ("value", "source"),
    [
        ("", "the default"),
        ("auto", "the default"),
        ("builtin", "built in"),
        ("./builtin", LocalData(Path("builtin"))),
        ("official", HubDataset("org/bench")),
        ("official@v2", HubDataset("org/bench", "v2")),
        ("@quiz.csv", LocalData(Path("@quiz.csv"))),
        ("mine/v@2", LocalData(Path("mine/v@2"))),
        ("org/quiz@refs/convert/parquet", HubDataset("org/quiz", "refs/convert/parquet")),
    ],
)
def test_a_name_comes_before_a_path_and_a_path_before_a_hub_id(value, source):
    assert resolve_data(value, NAMED, "a file", any_hub_id=True) == source


@pytest.mark.parametrize(
    ("value", "any_hub_id"),
    [("mine/typo", True), ("typo/quiz.csv", True), ("builtin@v2", True), ("org/quiz", False)],
)
def test_a_value_that_names_nothing_gets_the_suites_advice(value, any_hub_id):
    with pytest.raises(LvwbError, match=f"There is no data at {value}. Give --data a file."):
        resolve_data(value, NAMED, "a file", any_hub_id=any_hub_id)
