import json
import unicodedata

import pytest

from lvwb_tui.errors import LvwbError
from lvwb_tui.models.convert import convert_safetensors
from lvwb_tui.models.convert.tokenizer_check import probe_texts
from lvwb_tui.models.convert.tokenizer_files import read_tokenizer
from lvwb_tui.models.convert.vocabulary import build_vocabulary
from lvwb_tui.models.gguf_header import read_header
from lvwb_tui.progress import no_progress
from tests.convert.loaded import load
from tests.support.tiny_safetensors import (
    CHAT_TEMPLATE,
    VOCAB_SIZE,
    byte_level_tokenizer,
    edit_json,
    gemma_tokenizer,
    sentencepiece_tokenizer,
    write_json,
    write_tiny_checkpoint,
)

pytestmark = pytest.mark.usefixtures("in_process")

UNSEEN = "The 1234 things (a_a) cost  12.\n\n<|im_end|> it's 中é🦀\r\n<think>the unmerged end"
TOKENIZER = byte_level_tokenizer("smollm")
END_OF_TEXT, START, END = (token["id"] for token in TOKENIZER["added_tokens"][:3])


def convert(folder):
    return convert_safetensors(folder, "", no_progress)


@pytest.mark.parametrize(
    ("style", "chosen"),
    [("smollm", "smollm"), ("qwen", "qwen2"), ("llama3", "llama-bpe"), ("gpt2", "gpt-2")],
)
def test_the_pre_tokenizer_is_chosen_by_behaviour(folder, style, chosen):
    write_json(folder / "tokenizer.json", byte_level_tokenizer(style))
    path = convert(folder)
    assert read_header(path).metadata["tokenizer.ggml.pre"] == chosen
    with load(path) as model:
        ids = model.tokenize(UNSEEN, add_special=True)
        assert ids == read_tokenizer(folder).encode(UNSEEN)
        assert model.text(ids) == UNSEEN


def test_llama3_splitting_is_told_apart_by_whether_whole_words_skip_the_merges(folder):
    spec = byte_level_tokenizer("llama3")
    spec["model"]["ignore_merges"] = False
    write_json(folder / "tokenizer.json", spec)
    with load(convert(folder)) as model:
        assert len(model.tokenize("unmerged")) == len("unmerged")


@pytest.mark.parametrize(("prefix", "lead"), [("legacy", " "), ("first", " "), ("never", "")])
def test_sentencepiece_style_tokenizers(folder, prefix, lead):
    write_json(folder / "tokenizer.json", sentencepiece_tokenizer(prefix))
    with load(convert(folder)) as model:
        assert model.tokenize(UNSEEN) == read_tokenizer(folder).encode(UNSEEN)
        assert model.text(model.tokenize("a 🦀 the\n")) == f"{lead}a 🦀 the\n"


def test_gemmas_runs_of_white_space_are_read_and_written_as_white_space(tmp_path):
    folder = write_tiny_checkpoint(tmp_path / "gemma", "gemma3_text")
    text = f"def a():\n\n\n    if a:\n\t\t\t{' ' * 11}the  end {UNSEEN}"
    with load(convert(folder)) as model:
        ids = model.tokenize(text)
        assert ids == read_tokenizer(folder).encode(text)
        assert model.text(ids) == text


def test_only_gemmas_image_placeholder_may_lack_a_row_in_the_embedding(tmp_path):
    spec = gemma_tokenizer()
    last = spec["added_tokens"][-1]
    size = last["id"] + 1
    folder = write_tiny_checkpoint(tmp_path / "gemma", "gemma3_text", vocab_size=size)

    def add(content):
        token = last | {"id": size, "content": content, "special": True}
        edit_json(folder / "tokenizer.json", added_tokens=[*spec["added_tokens"], token])

    add("<image_soft_token>")
    with load(convert(folder)) as model:
        assert model.size == size
    add("<tool>")
    with pytest.raises(LvwbError, match=f"the model has only {size}"):
        convert(folder)


def test_qwen_converts_although_llama_cpp_does_not_compose_accents(tmp_path):
    folder = write_tiny_checkpoint(tmp_path / "qwen", "qwen3")
    original = read_tokenizer(folder)
    with load(convert(folder)) as model:
        assert model.tokenize("caf\u00e9") == original.encode("cafe\u0301")
        assert model.tokenize("cafe\u0301") != original.encode("cafe\u0301")


def test_probes_are_composed_and_include_a_rendered_chat(folder):
    texts = list(probe_texts(build_vocabulary(read_tokenizer(folder), VOCAB_SIZE)))
    assert all(unicodedata.is_normalized("NFC", text) for text in texts)
    assert any(text.endswith("<|im_end|>\n<|im_start|>assistant\n") for text in texts)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"normalizer": {"type": "Lowercase"}}, "cannot reproduce its tokenizer.*'T.*'t"),
        ({"normalizer": {"type": "NFKC"}}, "cannot reproduce its tokenizer"),
        (
            {"added_tokens": [token | {"rstrip": True} for token in TOKENIZER["added_tokens"]]},
            "cannot reproduce its tokenizer",
        ),
        ({"model": {"type": "Unigram", "vocab": []}}, "is Unigram"),
        ({"model": {"type": "BPE", "vocab": 3}}, "malformed"),
        ({"model": None}, "malformed"),
        ({"pre_tokenizer": {"type": "Novel"}}, "cannot be loaded"),
    ],
)
def test_a_tokenizer_that_cannot_be_matched_is_refused(folder, changes, reason):
    edit_json(folder / "tokenizer.json", **changes)
    with pytest.raises(LvwbError, match=reason):
        convert(folder)


def test_a_tokenizer_larger_than_the_embedding_is_refused(tmp_path):
    with pytest.raises(LvwbError, match="the model has only 256"):
        convert(write_tiny_checkpoint(tmp_path / "small", vocab_size=256))


def test_truncation_and_string_merges_make_no_difference(folder):
    before = convert(folder).read_bytes()
    merges = [" ".join(pair) for pair in TOKENIZER["model"]["merges"]]
    truncation = {"direction": "Right", "max_length": 4, "strategy": "LongestFirst", "stride": 0}
    model = TOKENIZER["model"] | {"merges": merges}
    edit_json(folder / "tokenizer.json", truncation=truncation, model=model)
    assert convert(folder).read_bytes() == before


def test_padding_rows_are_silent_and_only_special_tokens_are_hidden(folder):
    with load(convert(folder)) as model:
        assert model.size == VOCAB_SIZE
        ids = [*model.tokenize("<|im_start|><think>"), VOCAB_SIZE - 1]
        assert model.text(ids, special=False) == "<think>"


def test_a_token_listed_only_in_the_tokenizer_config_is_kept(folder):
    new_id = TOKENIZER["added_tokens"][-1]["id"] + 1
    added = {str(new_id): {"content": "<tool>", "special": False}}
    edit_json(folder / "tokenizer_config.json", added_tokens_decoder=added)
    with load(convert(folder)) as model:
        assert model.tokenize("<tool>") == [new_id]


def test_every_eos_of_the_generation_config_ends_a_reply(folder):
    write_json(folder / "generation_config.json", {"eos_token_id": [START, 65, 66, 67, 68]})
    with load(convert(folder)) as model:
        assert model.stops() == {END, END_OF_TEXT, START, 65, 66, 67, 68}


def test_more_eos_tokens_than_llama_cpp_can_hold_are_refused(folder):
    write_json(folder / "generation_config.json", {"eos_token_id": list(range(65, 72))})
    with pytest.raises(LvwbError, match="would not stop at its token 'F'"):
        convert(folder)


def test_eos_falls_back_to_the_config_and_cannot_be_absent(folder):
    (folder / "tokenizer_config.json").unlink()
    with pytest.raises(LvwbError, match="end-of-sequence"):
        convert(folder)
    edit_json(folder / "config.json", eos_token_id=START)
    assert read_header(convert(folder)).metadata["tokenizer.ggml.eos_token_id"] == START


def test_bos_is_added_when_the_post_processor_adds_it(folder):
    name = "<|im_start|>"
    single = [{"SpecialToken": {"id": name, "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}]
    processor = {
        "type": "TemplateProcessing",
        "single": single,
        "pair": [*single, {"Sequence": {"id": "B", "type_id": 1}}],
        "special_tokens": {name: {"id": name, "ids": [START], "tokens": [name]}},
    }
    edit_json(folder / "tokenizer.json", post_processor=processor)
    with load(convert(folder)) as model:
        assert model.tokenize("b", add_special=True) == [START, ord("b")]


@pytest.mark.parametrize(("add", "expected"), [(True, [START, 98]), (False, [98]), (None, [98])])
def test_bos_follows_the_tokenizer_config(folder, add, expected):
    bos = {"__type": "AddedToken", "content": "<|im_start|>"}
    edit_json(folder / "tokenizer_config.json", bos_token=bos, add_bos_token=add)
    with load(convert(folder)) as model:
        assert model.tokenize("b", add_special=True) == expected


def test_the_chat_template_is_found_wherever_it_is_kept(folder):
    def template():
        return read_header(convert(folder)).chat_template

    assert template() == CHAT_TEMPLATE
    named = [{"name": "tool_use", "template": "tools"}, {"name": "default", "template": "named"}]
    edit_json(folder / "tokenizer_config.json", chat_template=named)
    assert template() == "named"
    edit_json(folder / "tokenizer_config.json", chat_template=None)
    assert template() == ""
    write_json(folder / "chat_template.json", {"chat_template": "{% generation %}json"})
    assert template() == "{% generation %}json"
    edit_json(folder / "tokenizer_config.json", chat_template="older")
    (folder / "chat_template.jinja").write_bytes("\ufeffone\r\ntwo é".encode())
    assert template() == "one\ntwo é"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_give_the_same_bytes(folder, encoding):
    before = convert(folder).read_bytes()
    for path in folder.glob("*.json"):
        text = json.dumps(json.loads(path.read_bytes()), indent=2, ensure_ascii=False)
        path.write_text(f"{text}\n\n", encoding=encoding, newline="\r\n")
    assert convert(folder).read_bytes() == before
