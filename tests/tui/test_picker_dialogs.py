import pytest

from lvwb_tui.errors import LvwbError
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.models.describe import FoundModel
from lvwb_tui.models.prepare import prepare_model
from lvwb_tui.models.presets import find_preset
from lvwb_tui.store.preferences import load_preferences
from lvwb_tui.tui.picker.entries import checked_entry, discovered_entries
from lvwb_tui.tui.picker.quant_advice import estimated_size
from lvwb_tui.tui.picker.quants import quant_entries
from tests.support.picker import chosen, paste, picker, references, row
from tests.support.pilot import (
    press,
    send,
    shown,
    until,
    until_shown,
)
from tests.support.tiny_gguf import write_tiny_gguf
from tests.support.tiny_safetensors import write_tiny_checkpoint


def quants_of(reference, **flags):
    return quant_entries(checked_entry(ModelChoice(reference=str(reference), **flags)))


async def test_browsing_reaches_a_model(tmp_path, monkeypatch):
    path = write_tiny_gguf(tmp_path / "disk/[b]models/tiny.gguf")
    write_tiny_gguf(path.with_name("mmproj.gguf"))
    monkeypatch.chdir(tmp_path / "disk")
    async with picker(size=(80, 24)) as pilot:
        await press(pilot, "w")
        await until_shown(pilot, "[b]models")
        await press(pilot, "down", "enter")
        await until_shown(pilot, "tiny.gguf")
        assert "mmproj" not in shown(pilot)
        await press(pilot, "enter")
        await until(pilot, lambda: row(pilot, "tiny"))
        assert (await chosen(pilot))[0].choice.reference == str(path)


async def test_folders_are_added_remembered_and_removed(tmp_path):
    folder = write_tiny_gguf(tmp_path / "my models/tiny.gguf").parent
    async with picker() as pilot:
        await press(pilot, "W")
        paste(pilot, tmp_path / "typo")
        send(pilot, "enter")
        await until_shown(pilot, "There is no folder at")
        await press(pilot, "ctrl+u")
        paste(pilot, f'"{folder}"')
        send(pilot, "enter")
        await until(pilot, lambda: load_preferences().folders == (str(folder),))
        await press(pilot, "escape")
        await until(pilot, lambda: row(pilot, "tiny"))

        await press(pilot, "W", "down", "delete", "escape")
        await until(pilot, lambda: not pilot.app.screen.scanning and not row(pilot, "tiny"))
        assert load_preferences().folders == ()


async def test_a_folder_that_cannot_be_remembered_is_a_message(tmp_path, home):
    (home / "preferences.json").mkdir(parents=True)
    async with picker() as pilot:
        await press(pilot, "W")
        paste(pilot, tmp_path)
        await until(pilot, lambda: pilot.app.screen.query_one("Line").value)
        await press(pilot, "enter")
        await until_shown(pilot, "Cannot write preferences")


async def test_a_searched_repo_gives_a_marked_row_for_each_chosen_quant(hub):
    files = {"t-Q4_K_M.gguf": "4", "t-Q8_0.gguf": "8" * 2000, "t-Q2_K.gguf": "2", "mmproj.gguf": ""}
    hub.add_repo("org/teeny-GGUF", files, downloads=1234)
    async with picker() as pilot:
        await press(pilot, "slash", *"teeny", "enter")
        await until_shown(pilot, "1,234")
        await press(pilot, "enter")
        await until(pilot, lambda: row(pilot, "teeny"))
        await press(pilot, "u")
        await until_shown(pilot, "t-Q8_0.gguf")
        assert "mmproj" not in shown(pilot)
        await press(pilot, "space", "down", "space", "enter")
        await until_shown(pilot, "2 marked")
        assert [(m.choice.file, m.quant, m.size_bytes) for m in await chosen(pilot)] == [
            ("t-Q4_K_M.gguf", "Q4_K_M", 1),
            ("t-Q8_0.gguf", "Q8_0", 2000),
        ]
    assert hub.downloaded == []


async def test_a_refusing_hub_is_a_message(hub):
    hub.status = 403
    async with picker(size=(80, 24)) as pilot:
        await press(pilot, "slash", *"qwen", "down", "h")
        await until_shown(pilot, "Search is not available.")
        assert "paste a Hub id or link" in shown(pilot)
        await press(pilot, "escape", "u")
        await until_shown(pilot, "refused unsloth/Qwen3-0.6B-GGUF")
        await press(pilot, "enter", "escape")
        assert references(await chosen(pilot)) == ["qwen3-0.6b"]


def test_unquantised_weights_offer_the_types_that_can_be_made(tmp_path, hub):
    folder = write_tiny_checkpoint(tmp_path / "checkpoint")
    hub.add_repo("org/raw", folder)
    f16 = write_tiny_gguf(tmp_path / "tiny-F16.gguf", dtype="F16")
    for reference in (folder, "org/raw", "smollm2-135m-instruct", f16):
        offered = {entry.runs_as: entry for entry in quants_of(reference)}
        assert offered["Q4_K_M"].model.choice == ModelChoice(
            reference=str(reference), quant="Q4_K_M"
        )
        assert offered["Q4_K_M"].made_from == ("F16" if reference == f16 else "safetensors")
        assert offered["Q4_K_M"].model.size_bytes > 0


async def test_the_quants_open_on_the_suggestion():
    async with picker(size=(80, 24)) as pilot:
        await press(pilot, "u")
        await until_shown(pilot, "Start with Q8_0", "▌○ Q8_0", "suggested", "about 270 MB")


@pytest.mark.parametrize(
    ("preset", "params", "width"),
    [
        ("smollm2-135m", 134.5e6, 576),
        ("smollm2-360m", 361.8e6, 960),
        ("smollm2-1.7b", 1711e6, 2048),
    ],
)
def test_an_estimated_size_is_near_that_of_a_published_file(preset, params, width):
    choice, size = ModelChoice(reference=preset), find_preset(preset).size_bytes
    shape = {"params": int(params), "width": width, "vocab_size": 49152}
    model = FoundModel(choice=choice, name="", source="", **shape)
    assert estimated_size(model, "Q4_K_M") == pytest.approx(size, rel=0.05)


def test_what_has_no_other_quants_says_so(tmp_path, hub):
    with pytest.raises(LvwbError, match="already quantised"):
        quants_of(write_tiny_gguf(tmp_path / "tiny-Q8_0.gguf"))
    hub.add_repo("org/empty", {"README.md": ""})
    with pytest.raises(LvwbError, match="no language model"):
        quants_of("org/empty")


def test_a_downloaded_preset_has_one_row_and_its_other_quants_their_own(tmp_path, hub):
    files = {
        f"q-{quant}.gguf": write_tiny_gguf(tmp_path / f"{quant}.gguf", seed=seed)
        for seed, quant in enumerate(("Q4_K_M", "Q8_0"))
    }
    hub.add_repo("unsloth/Qwen3-0.6B-GGUF", files)
    preset = ModelChoice(reference="qwen3-0.6b")
    prepare_model(ModelChoice(reference="qwen3-0.6b", quant="Q8_0"))
    assert not checked_entry(preset).model.downloaded
    prepare_model(preset)
    assert checked_entry(preset).model.downloaded
    assert [entry.runs_as for entry in discovered_entries(())] == ["Q8_0"]
