import gguf
import pytest

from lvwb_tui.errors import LvwbError
from lvwb_tui.models.gguf_header import check_gguf, gguf_parts, read_header
from tests.support.tiny_gguf import ARCHITECTURES, CHATML, write_tiny_gguf


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_header_agrees_with_the_reference_reader(tmp_path, architecture):
    path = write_tiny_gguf(tmp_path / "m.gguf", architecture, dtype="BF16")
    header, reference = check_gguf(path), gguf.GGUFReader(path)
    tensors = reference.tensors
    assert header.params == sum(tensor.n_elements for tensor in tensors)
    assert header.expected_size == max(tensor.data_offset + tensor.n_bytes for tensor in tensors)
    assert header.metadata == {key: reference.fields[key].contents() for key in header.metadata}
    assert (header.architecture, header.quant, header.vocab_size) == (architecture, "BF16", 259)
    assert (header.chat_template, header.context_length, header.split_count) == (CHATML, 8192, 1)
    assert "tokenizer.ggml.tokens" not in header.metadata


def test_keys_after_a_vocabulary_of_several_megabytes_are_read(tmp_path):
    words = [f"{index:é<{index % 90}}" for index in range(30_000)]
    path = write_tiny_gguf(tmp_path / "m.gguf", metadata={"a.words": words, "a.after": [1, 2]})
    assert read_header(path).metadata["a.after"] == [1, 2]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda good: b"", "is empty"),
        (lambda good: b"\xef\xbb\xbf\n<!DOCTYPE html>", "web page"),
        (lambda good: b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (lambda good: b"PK\3\4" + good, "not a GGUF"),
        (lambda good: good[:2], "inside its header"),
        (lambda good: good[:2000], "inside its header"),
        (lambda good: good[:-100], "is cut off: it has"),
        (lambda good: good[:4] + b"\x09" + good[5:], "version 9"),
        (lambda good: good[: len(good) // 2].ljust(len(good), b"\0"), "unfinished download"),
        (lambda good: bytes(len(good)), "unfinished download"),
    ],
)
def test_each_kind_of_damage_is_named(tmp_path, gguf_bytes, damage, message):
    (tmp_path / "m.gguf").write_bytes(damage(gguf_bytes()))
    with pytest.raises(LvwbError, match=message):
        check_gguf(tmp_path / "m.gguf")


@pytest.mark.parametrize("preallocated", [False, True])
def test_a_download_stopped_anywhere_in_the_header_is_refused(tmp_path, gguf_bytes, preallocated):
    good, path = gguf_bytes(), tmp_path / "m.gguf"
    for length in range(1, 7000, 37):
        path.write_bytes(good[:length].ljust(len(good) if preallocated else 0, b"\0"))
        with pytest.raises(LvwbError):
            check_gguf(path)


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ({"general.architecture": "clip"}, "vision projector"),
        ({"general.type": "adapter", "adapter.type": "lora"}, "LoRA adapter"),
        ({"split.count": 2}, "one of 2 parts"),
    ],
)
def test_what_is_not_a_whole_model_is_refused(tmp_path, metadata, message):
    with pytest.raises(LvwbError, match=message):
        check_gguf(write_tiny_gguf(tmp_path / "m.gguf", metadata=metadata))


def test_missing_file_and_folder(tmp_path):
    with pytest.raises(LvwbError, match="no model file"):
        check_gguf(tmp_path / "m.gguf")
    with pytest.raises(LvwbError, match="cannot be read"):
        check_gguf(tmp_path)


def test_padded_vocabulary_and_zero_bias_at_the_end_are_sound(tmp_path):
    def pad(tensors):
        tensors["output"] = tensors.pop("output")
        tensors["output"][-10:] = 0
        tensors["bias"] = tensors["output_norm"] * 0

    path = write_tiny_gguf(tmp_path / "m.gguf", edit=pad)
    assert not any(path.read_bytes()[-2000:])
    assert check_gguf(path).architecture == "llama"


def test_any_part_stands_for_the_whole_split_model(tmp_path, write_split):
    parts = write_split(tmp_path / "m.gguf")
    assert gguf_parts(parts[2]) == parts
    header = check_gguf(parts[1])
    assert (header.architecture, header.split_count, header.params) == ("llama", 3, 3 * 32 * 32)
    parts[2].write_bytes(parts[2].read_bytes()[:-8])
    with pytest.raises(LvwbError, match=r"00003-of-00003\.gguf is cut off"):
        check_gguf(parts[0])
    parts[1].unlink()
    with pytest.raises(LvwbError, match=r"00002-of-00003\.gguf is missing"):
        check_gguf(parts[0])
