import pytest

from lvwb_tui.models.convert.tokenizer_files import read_tokenizer
from lvwb_tui.models.gguf_header import check_gguf
from tests.convert.loaded import load
from tests.support.real_model import real_model_folder, real_model_gguf

pytestmark = pytest.mark.real_model


@pytest.mark.parametrize("quant", ["F16", "Q4_K_M"])
def test_smollm2_knows_the_next_word(quant):
    prompt = (
        "<|im_start|>user\nWhat is the capital of France?<|im_end|>\n"
        "<|im_start|>assistant\nThe capital of France is"
    )
    with load(real_model_gguf(quant)) as model:
        best = model.logits(model.tokenize(prompt, add_special=True))[-1].argmax()
        assert model.text([best]) == " Paris"


def test_smollm2_keeps_its_tokenizer_and_template():
    header = check_gguf(real_model_gguf())
    assert (header.params, header.context_length) == (134_515_008, 8192)
    assert "<|im_start|>assistant" in header.chat_template
    text = "Zoë's 3 cafés cost  €1,024.50\r\n\t🦀 東京<|im_end|>\n  x += 1"
    with load(real_model_gguf()) as model:
        ids = model.tokenize(text, add_special=True)
        assert ids == read_tokenizer(real_model_folder()).encode(text)
        assert model.text(ids) == text
