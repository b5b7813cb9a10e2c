import errno
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from lvwb_scorer.dataset import DatasetFolder
from lvwb_scorer.items import Case, Item
from lvwb_tui.errors import LvwbError
from lvwb_tui.suites.lvw.builtin import SPLITS, WORKFLOWS, decide_rows, generated_rows
from lvwb_tui.suites.lvw.builtin.writer import MANIFEST, write_dataset

LOAD = """
import json, sys
from datasets import load_dataset
folder, *configs = sys.argv[1:]
loaded = {f"default/{name}": rows.to_list() for name, rows in load_dataset(folder).items()}
for config, split in (each.split("/") for each in configs):
    loaded[f"{config}/{split}"] = load_dataset(folder, config, split=split).to_list()
json.dump(loaded, sys.stdout)
"""


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "my données" / "set"


def read(folder, name):
    lines = (folder / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_every_config_is_written(folder):
    counts = write_dataset(folder, seed=3)
    assert counts == {
        **{f"{name}/{split}": size for name in WORKFLOWS for split, size in SPLITS.items()},
        "decide_all/test": 500,
        "decide_all/train": 1500,
        "generated/test": 225,
        "generative_all/test": 225,
        "reason_subset/test": 40,
    }
    for split in SPLITS:
        rows = [row for name in WORKFLOWS for row in read(folder, f"{name}/{split}")]
        assert rows == [row for name in WORKFLOWS for row in decide_rows(name, split)]
        assert read(folder, f"decide_all/{split}") == [dict(list(r.items())[:8]) for r in rows]
    generated = generated_rows(3)
    assert read(folder, "generated/test") == read(folder, "generative_all/test") == generated
    assert read(folder, "reason_subset/test")[:4] == [generated[i] for i in (0, 5, 11, 16)]


def test_the_scorer_reads_the_folder(folder):
    write_dataset(folder)
    dataset = DatasetFolder(folder)
    for name in WORKFLOWS:
        assert dataset.cases(name, "train") == list(map(Case.from_row, decide_rows(name, "train")))
    assert dataset.items("generated") == list(map(Item.from_row, generated_rows()))
    assert dataset.items("gsm8k") is None


def test_datasets_loads_every_value_unchanged(folder, tmp_path):
    write_dataset(folder)
    names = ["calendar/train", "spot_snake/test", "generated/test", "reason_subset/test"]
    offline = {"HF_HOME": str(tmp_path / "hf"), "HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1"}
    command = [sys.executable, "-c", LOAD, str(folder), *names]
    done = subprocess.run(command, env=os.environ | offline, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {
        **{f"default/{split}": read(folder, f"decide_all/{split}") for split in SPLITS},
        **{name: read(folder, name) for name in names},
    }


def test_another_seed_replaces_only_the_generated_items(folder):
    write_dataset(folder, seed=1)
    (folder / "notes.txt").write_text("mine", encoding="utf-8")
    before = contents(folder)
    write_dataset(folder, seed=2)
    changed = {path.parts[0] for path, data in contents(folder).items() if before[path] != data}
    assert changed == {"generated", "generative_all", "reason_subset", MANIFEST}
    assert read(folder, "generated/test") == generated_rows(2)


def test_windows_line_endings_are_not_an_edit(folder):
    write_dataset(folder, seed=1)
    for path, data in contents(folder).items():
        (folder / path).write_bytes(data.replace(b"\n", b"\r\n"))
    write_dataset(folder, seed=2)
    assert read(folder, "generated/test") == generated_rows(2)


@pytest.mark.parametrize("written_before", [False, True])
@pytest.mark.parametrize("name", ["README.md", "reason_subset/test.jsonl", MANIFEST])
def test_a_users_file_stops_everything(folder, name, written_before):
    if written_before:
        write_dataset(folder, seed=1)
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(b"mine \xff")
    before = contents(folder)
    with pytest.raises(LvwbError, match="already exists") as raised:
        write_dataset(folder)
    assert str(folder / name) in raised.value.cause
    assert contents(folder) == before


@pytest.mark.parametrize("name", ["", "calendar"])
def test_a_file_where_a_folder_belongs_is_kept(folder, name):
    (folder / name).parent.mkdir(parents=True)
    (folder / name).write_bytes(b"mine")
    with pytest.raises(LvwbError, match="already exists"):
        write_dataset(folder)
    assert list(contents(folder.parent).values()) == [b"mine"]


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege on Windows")
def test_a_dangling_link_is_kept(folder):
    folder.mkdir(parents=True)
    (folder / "README.md").symlink_to("elsewhere.md")
    with pytest.raises(LvwbError, match="already exists"):
        write_dataset(folder)
    assert list(folder.iterdir()) == [folder / "README.md"]


def test_an_unwritable_folder_is_explained(tmp_path):
    (tmp_path / "file").write_bytes(b"")
    with pytest.raises(LvwbError, match="could not be written"):
        write_dataset(tmp_path / "file" / "set")


def test_a_write_that_filled_the_disk_can_be_repeated(folder, tmp_path, monkeypatch):
    write_dataset(folder, seed=1)

    def fill_disk(descriptor):
        if any((folder / "generative_all").glob(".*.partial")):
            os.ftruncate(descriptor, 100)
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fill_disk)
        with pytest.raises(LvwbError, match="No space left"):
            write_dataset(folder, seed=2)
    assert read(folder, "generative_all/test") == generated_rows(1)
    write_dataset(folder, seed=3)
    write_dataset(tmp_path / "clean", seed=3)
    ignored = {Path(MANIFEST): b""}
    assert contents(folder) | ignored == contents(tmp_path / "clean") | ignored
