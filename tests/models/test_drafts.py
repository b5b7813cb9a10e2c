"""Draft models lie beside the model that they speed up, and are never taken for it."""

import pytest

from lvwb_tui.hub import Repo, download, list_repo, remember_commit
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.models.discovery import discover_models
from lvwb_tui.models.selection import is_model_gguf
from lvwb_tui.progress import no_progress
from lvwb_tui.tui.picker.entries import checked_entry
from lvwb_tui.tui.picker.quants import quant_entries
from tests.support.tiny_gguf import write_tiny_gguf

MODEL = "tiny-UD-Q4_K_XL.gguf"
DRAFTS = (
    "MTP/mtp-tiny-Q4_0.gguf",
    "MTP-tiny-Q8_0.gguf",
    "dflash-tiny-Q4_K_M.gguf",
    "eagle3-tiny-F16.gguf",
    "dspark-tiny-Q5_K_M.gguf",
    "tiny-DFlash-Q6_K.gguf",
    "org_tiny_mtp-tiny-Q4_K_S.gguf",
)


@pytest.fixture
def files(gguf_bytes):
    return dict.fromkeys([*DRAFTS, MODEL], gguf_bytes())


@pytest.fixture(params=["Hub repo", "folder"])
def publish(request, hub, tmp_path, write_files):
    def publish(files):
        if request.param == "folder":
            return write_files(tmp_path / "tiny", files)
        hub.add_repo("org/tiny", files)
        return "org/tiny"

    return publish


def test_the_model_is_chosen_over_drafts_of_a_preferred_quant(publish, files, prepare, refusal):
    reference = publish(files)
    assert prepare(reference).file == MODEL
    assert "Choose one of these with --quant: Q4_K_XL." in refusal(reference, quant="Q4_K_M")


def test_drafts_alone_are_refused_but_one_that_is_named_runs(publish, gguf_bytes, prepare, refusal):
    reference = publish({"mtp-tiny-Q4_K_M.gguf": gguf_bytes()})
    for format_ in ("", "gguf"):
        message = refusal(reference, format=format_)
        assert "named as draft models" in message
        assert "--file: mtp-tiny-Q4_K_M.gguf." in message
    assert prepare(reference, file="mtp-tiny-Q4_K_M.gguf").file == "mtp-tiny-Q4_K_M.gguf"


def test_a_path_may_name_a_draft(tmp_path, files, write_files, prepare):
    path = write_files(tmp_path / "tiny", files) / DRAFTS[0]
    assert prepare(path).path == path


def test_a_folder_of_drafts_is_not_suggested(tmp_path, write_files, gguf_bytes, refusal):
    folder = write_files(tmp_path / "m", dict.fromkeys([DRAFTS[0], f"Q4/{MODEL}"], gguf_bytes()))
    assert refusal(folder).endswith("--subfolder: Q4.")


def test_the_picker_lists_no_draft_among_the_quants(hub, files):
    hub.add_repo("org/tiny", files)
    entries = quant_entries(checked_entry(ModelChoice(reference="org/tiny")))
    assert [entry.model.choice.file for entry in entries] == [MODEL]


def test_discovery_offers_no_draft(hub, tmp_path, files, write_files):
    hub.add_repo("org/cached", files)
    listing = list_repo(Repo("org/cached"))
    download(listing, list(files), no_progress)
    remember_commit(listing)
    cached, local = discover_models([write_files(tmp_path / "mine", files)])
    assert (cached.choice.file, local.name) == (MODEL, "tiny-UD-Q4_K_XL")


@pytest.mark.parametrize("architecture", ["dflash", "eagle3", "gemma4-assistant"])
def test_a_renamed_draft_on_disk_is_known_by_its_header(
    tmp_path, gguf_bytes, write_files, prepare, refusal, architecture
):
    folder = write_files(tmp_path / "mine", {MODEL: gguf_bytes()})
    write_tiny_gguf(folder / "small-Q4_K_M.gguf", metadata={"general.architecture": architecture})
    assert [model.name for model in discover_models([folder])] == ["tiny-UD-Q4_K_XL"]
    assert prepare(folder).file == MODEL
    (folder / MODEL).unlink()
    for reference in (folder, folder / "small-Q4_K_M.gguf"):
        assert "small-Q4_K_M.gguf is a draft model" in refusal(reference)


@pytest.mark.parametrize("path", ["tiny-MTP-Q4_0.gguf", "smtp-bot.gguf", "mtp-tests/tiny.gguf"])
def test_a_model_whose_name_only_resembles_a_draft_s_is_kept(path):
    assert is_model_gguf(path)
