import gguf
import llama_cpp
import numpy as np
import pytest

from lvwb_tui.errors import LvwbError
from lvwb_tui.models.convert import (
    cached_conversions,
    check_quant,
    convert_safetensors,
    find_conversion,
    quantise_gguf,
)
from lvwb_tui.models.convert.quants import FILE_TYPES
from lvwb_tui.models.gguf_header import read_header
from lvwb_tui.progress import no_progress
from tests.convert.loaded import load
from tests.support.tiny_safetensors import (
    random_weights,
    tiny_config,
    write_tiny_checkpoint,
    write_weights,
)

pytestmark = pytest.mark.usefixtures("in_process")


def rewrite(source, target, *, without="", tensors_a_part=0):
    reader = gguf.GGUFReader(source)
    writer = gguf.GGUFWriter(target, "llama", split_max_tensors=tensors_a_part)
    for key, field in reader.fields.items():
        if not key.startswith("GGUF.") and key not in ("general.architecture", without):
            writer.add_key_value(key, field.contents(), field.types[0])
    for tensor in reader.tensors:
        writer.add_tensor(tensor.name, tensor.data, raw_dtype=tensor.tensor_type)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return target


@pytest.mark.parametrize(
    ("given", "name"), [("", "F16"), (" q4_k_m ", "Q4_K_M"), ("bf16", "BF16"), ("Q4_K", "Q4_K_M")]
)
def test_quant_names(given, name):
    assert check_quant(given) == name


@pytest.mark.parametrize(("given", "reason"), [("Q4", "named 'Q4'"), ("iq2_xs", "importance")])
def test_a_quant_that_cannot_be_made_lists_the_choices(given, reason):
    with pytest.raises(LvwbError, match=f"{reason}.*Q8_0.*Q4_K_M"):
        check_quant(given)


def test_file_type_numbers_are_those_of_llama_cpp():
    for name, number in FILE_TYPES.items():
        constant = "LLAMA_FTYPE_ALL_F32" if name == "F32" else f"LLAMA_FTYPE_MOSTLY_{name}"
        assert getattr(llama_cpp, constant) == number


def test_every_quant_on_offer_can_be_made_and_run(tmp_path):
    # 256 is the block size of the K-quants; narrower rows would fall back to other types.
    shape = {"hidden_size": 256, "intermediate_size": 256, "num_hidden_layers": 1}
    folder = write_tiny_checkpoint(tmp_path / "wide", tie_word_embeddings=True, **shape)
    source = convert_safetensors(folder, "F16", no_progress)
    with load(source) as model:
        exact = model.logits([1, 2, 3]).ravel()
    for quant in FILE_TYPES:
        path = quantise_gguf(source, quant, no_progress)
        assert read_header(path).quant == quant
        with load(path) as model:
            assert np.corrcoef(model.logits([1, 2, 3]).ravel(), exact)[0, 1] > 0.5, quant


def test_a_file_that_is_already_the_wanted_float_type_is_not_copied(folder):
    source = convert_safetensors(folder, "BF16", no_progress)
    assert quantise_gguf(source, "bf16", no_progress) == source


def test_a_split_file_is_quantised_whole_from_any_part(folder, tmp_path):
    whole = convert_safetensors(folder, "F16", no_progress)
    rewrite(whole, tmp_path / "split.gguf", tensors_a_part=8)
    first, _, last = sorted(tmp_path.glob("split-*.gguf"))
    assert find_conversion(first, "Q8_0") is None
    joined = quantise_gguf(last, "Q8_0", no_progress)
    assert find_conversion(first, "Q8_0") == joined
    assert "split.gguf" in [conversion.source_name for conversion in cached_conversions()]
    with load(joined) as ours, load(quantise_gguf(whole, "Q8_0", no_progress)) as theirs:
        assert np.array_equal(ours.logits([1, 2, 3]), theirs.logits([1, 2, 3]))


def test_a_quantised_source_is_refused_even_if_it_does_not_say_so(folder, tmp_path):
    source = convert_safetensors(folder, "Q8_0", no_progress)
    with pytest.raises(LvwbError, match=r"already quantised \(Q8_0\)"):
        quantise_gguf(source, "Q4_0", no_progress)
    unlabelled = rewrite(source, tmp_path / "unlabelled.gguf", without="general.file_type")
    with pytest.raises(LvwbError, match="requantizing"):
        quantise_gguf(unlabelled, "Q4_0", no_progress)


def test_a_truncated_source_is_refused(folder, tmp_path):
    cut = tmp_path / "cut.gguf"
    cut.write_bytes(convert_safetensors(folder, "F16", no_progress).read_bytes()[:-5000])
    with pytest.raises(LvwbError, match=r"cut\.gguf"):
        quantise_gguf(cut, "Q8_0", no_progress)


def test_a_source_that_overflows_the_wanted_type_is_refused(folder):
    huge = {"model.layers.0.mlp.up_proj.weight": np.full((96, 64), 1e6)}
    write_weights(folder, random_weights(tiny_config()) | huge)
    source = convert_safetensors(folder, "BF16", no_progress)
    with pytest.raises(LvwbError, match="could not make a F16"):
        quantise_gguf(source, "F16", no_progress)
