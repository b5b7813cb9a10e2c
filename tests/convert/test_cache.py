import os
import shutil
from types import SimpleNamespace

import pytest

from lvwb_tui.errors import LvwbError
from lvwb_tui.models.convert import (
    cached_conversions,
    convert_safetensors,
    find_conversion,
    jobs,
    remove_conversion,
)
from lvwb_tui.progress import no_progress
from tests.support.tiny_safetensors import edit_json, write_json, write_tiny_checkpoint

pytestmark = pytest.mark.usefixtures("in_process")


def convert(folder, quant=""):
    return convert_safetensors(folder, quant, no_progress)


def test_the_same_content_elsewhere_is_not_converted_again(folder, tmp_path, monkeypatch):
    assert find_conversion(folder, "") is None
    first = convert(folder)
    monkeypatch.delattr(jobs, "run_worker")
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / "README.md").write_text("notes", encoding="utf-8")
    assert convert(copy, "f16") == first
    assert find_conversion(copy, "F16") == first
    assert find_conversion(copy, "Q8_0") is None
    assert find_conversion(tmp_path / "absent", "") is None


@pytest.mark.parametrize("quant", ["F16", "Q4_K_M"])
def test_the_bytes_depend_on_neither_place_nor_sharding(folder, tmp_path, monkeypatch, quant):
    first = convert(folder, quant)
    monkeypatch.setenv("LVWB_HOME", str(tmp_path / "other home é"))
    second = convert(write_tiny_checkpoint(tmp_path / "modèle [2]", shards=2), quant)
    assert first != second
    assert first.read_bytes() == second.read_bytes()


@pytest.mark.parametrize(
    "change",
    [
        lambda folder: write_tiny_checkpoint(folder, seed=1),
        lambda folder: edit_json(folder / "config.json", rope_theta=99),
        lambda folder: edit_json(folder / "tokenizer_config.json", chat_template="new"),
        lambda folder: write_json(folder / "generation_config.json", {"eos_token_id": 65}),
        lambda folder: (folder / "chat_template.jinja").write_bytes(b"new"),
    ],
)
def test_a_changed_input_is_converted_afresh(folder, change):
    before = convert(folder).read_bytes()
    change(folder)
    assert find_conversion(folder, "") is None
    assert convert(folder).read_bytes() != before


def test_a_new_converter_version_reuses_nothing(folder, monkeypatch):
    convert(folder)
    monkeypatch.setattr(jobs, "CONVERTER_VERSION", jobs.CONVERTER_VERSION + 1)
    assert find_conversion(folder, "") is None


@pytest.mark.parametrize("name", ["model.gguf", "record.json"])
def test_a_damaged_conversion_is_listed_and_made_again(folder, name):
    path = convert(folder)
    good = path.read_bytes()
    victim = path.with_name(name)
    victim.write_bytes(victim.read_bytes()[:-10] + bytes(10))
    assert [conversion.path for conversion in cached_conversions()] == [path]
    assert find_conversion(folder, "") is None
    assert convert(folder).read_bytes() == good


def test_a_checkpoint_overwritten_during_conversion_is_not_cached(folder):
    def overwrite(activity, done, total):
        if activity == "Checking the result":
            write_tiny_checkpoint(folder, seed=1, dtype="F32")

    with pytest.raises(LvwbError, match="changed while it was being converted"):
        convert_safetensors(folder, "", overwrite)
    assert cached_conversions() == []


def test_listing_and_removing(tmp_path):
    assert cached_conversions() == []
    folder = write_tiny_checkpoint(tmp_path / "models--org--tiny-1" / "snapshots" / "abc")
    for quant in ("F16", "Q8_0"):
        os.utime(convert(folder, quant).with_name("record.json"), (0, 0))
    small = convert(folder, "Q8_0")
    newest, oldest = cached_conversions()
    assert (newest.path, newest.source_name, newest.quant) == (small, "org/tiny-1", "Q8_0")
    assert newest.size_bytes == small.stat().st_size
    assert oldest.last_used.year == 1970 < newest.last_used.year

    remove_conversion(newest)
    remove_conversion(newest)
    assert cached_conversions() == [oldest]
    assert not small.parent.exists()


def test_free_disk_is_checked_first(folder, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=3_000_000))
    monkeypatch.delattr(jobs, "run_worker")
    with pytest.raises(LvwbError, match=r"needs 20 MB .* only 3 MB is free"):
        convert(folder)


def test_a_disk_that_fills_is_named_as_the_cause(folder, home, monkeypatch):
    def fill(source, target, quant, progress):
        target.write_bytes(b"part")
        monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=0))
        raise OSError("8192 requested and 100 written")

    monkeypatch.setattr(jobs, "run_worker", fill)
    with pytest.raises(LvwbError, match="filled up"):
        convert(folder)
    assert not list(home.rglob("*.gguf"))


def test_a_home_that_cannot_be_written(folder, home):
    home.write_bytes(b"a file")
    with pytest.raises(LvwbError, match="could not be written"):
        convert(folder)
