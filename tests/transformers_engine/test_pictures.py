"""Vision models, against one plain pass through their own processor."""

import random

import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image

from lvwb_tui.engines.llama.idefics3 import cut
from lvwb_tui.exchange import Decide, Generate, Message, ScoreText
from lvwb_tui.media import store_drawing, stored_picture
from tests.engine.driving import answer, ask, generate, words
from tests.support.tiny_safetensors import write_json

TEMPLATE = "{% for m in messages %}User: {{ m.content }}\n{% endfor %}Assistant:\n"
TEXT = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2}
TEXT |= {"num_attention_heads": 2, "num_key_value_heads": 2, "initializer_range": 0.3}
PLACEHOLDERS = {"idefics3": "<image>", "qwen2_vl": "<|vision_start|><|image_pad|><|vision_end|>"}


def write_idefics3(library, tokenizer, folder):
    tiles = [f"<row_{row}_col_{column}>" for row in range(1, 7) for column in range(1, 7)]
    tokenizer.add_tokens(["<image>", "<fake_token_around_image>", "<global-img>", *tiles], True)
    images = library.Idefics3ImageProcessorPil(
        size={"longest_edge": 128}, max_image_size={"longest_edge": 64}
    )
    library.Idefics3Processor(images, tokenizer, image_seq_len=64).save_pretrained(folder)
    vision = {"image_size": 64, "patch_size": 4, "num_hidden_layers": 1, "num_attention_heads": 2}
    return library.Idefics3Config(
        text_config=TEXT | {"model_type": "llama", "vocab_size": len(tokenizer), "pad_token_id": 0},
        vision_config=vision | {"hidden_size": 16, "intermediate_size": 16},
        image_token_id=tokenizer.convert_tokens_to_ids("<image>"),
        pad_token_id=0,
    )


def write_qwen2_vl(library, tokenizer, folder):
    names = "<|vision_start|>", "<|image_pad|>", "<|vision_end|>", "<|video_pad|>"
    tokenizer.add_tokens(list(names), True)
    tokenizer.save_pretrained(folder)
    settings = {"image_processor_type": "Qwen2VLImageProcessor", "patch_size": 4}
    write_json(folder / "preprocessor_config.json", settings)
    start, image, end, video = tokenizer.convert_tokens_to_ids(list(names))
    rope = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [2, 3, 3]}
    vision = {"depth": 1, "embed_dim": 16, "hidden_size": 32, "num_heads": 2, "patch_size": 4}
    return library.Qwen2VLConfig(
        text_config=TEXT | {"vocab_size": len(tokenizer), "rope_parameters": rope},
        vision_config=vision | {"initializer_range": 0.3},
        vision_start_token_id=start,
        image_token_id=image,
        vision_end_token_id=end,
        video_token_id=video,
    )


@pytest.fixture(params=list(PLACEHOLDERS))
def vision(request, folder):
    """Gives a tiny model's folder, and the model."""
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokenizer.chat_template = TEMPLATE
    target = folder.with_name(request.param)
    write = {"idefics3": write_idefics3, "qwen2_vl": write_qwen2_vl}[request.param]
    torch.manual_seed(0)
    config = write(transformers, tokenizer, target)
    model = transformers.AutoModelForImageTextToText.from_config(config).eval()
    model.save_pretrained(target)
    return target, model


def noise(seed):
    return store_drawing(Image.frombytes("RGB", (96, 96), random.Random(seed).randbytes(27648)))


def about(pictures, text):
    return (Message("user", text, tuple(pictures)),)


def cold(engine, model, pictures, text):
    """The last token's probabilities, with no cache and none of lvwb's token lists."""
    processor = engine._network.pictures._processor
    text = text.replace("[picture]", PLACEHOLDERS[model.config.model_type])
    images = [list(map(stored_picture, pictures))]
    inputs = processor(text=[text], images=images, return_tensors="pt", add_special_tokens=False)
    return model(**inputs).logits[0, -1].softmax(0).detach()


def test_requests_that_run_together_each_see_their_own_pictures(vision, engine_for):
    folder, model = vision
    engine = engine_for(folder, needs=("see",), image_tokens=4096)
    assert engine.info.why_not("see") == ""
    shown = [[noise(0)], [noise(1)], [noise(0), replace(noise(1), at=4)], [noise(0), noise(0)]]
    texts = words(5, 0), words(6, 1)
    cases = [
        Decide("", tuple(replace(ask(""), messages=about(pictures, text)) for text in texts))
        for pictures in shown
    ]
    writing = [Generate(about(pictures, texts[0]), 3, logprobs=1) for pictures in shown[1:3]]
    scoring = ScoreText((("", "A"),), about(shown[1], texts[0]))
    *replies, scored, _ = answer(engine, [*cases, *writing, scoring, generate("text alone")])
    for pictures, reply in zip(shown, replies, strict=False):
        for reading in reply.readings:
            expected = cold(engine, model, pictures, reading.prompt).topk(5).values.tolist()
            assert [share for _, share in reading.top[:5]] == pytest.approx(expected, rel=1e-3)
    first, second = (reply.readings[0].top[0][1] for reply in replies[:2])
    assert first != pytest.approx(second, rel=1e-3)
    for written, decided in zip(replies[4:], replies[1:3], strict=True):
        assert written.logprobs[0][0][1] == pytest.approx(decided.readings[0].top[0][1], rel=1e-3)
    (token,) = engine.prompter.vocabulary.tokenize("A")
    expected = cold(engine, model, shown[1], scored.prompt)[token].log().item()
    assert scored.likelihoods[0].logprob == pytest.approx(expected, abs=1e-3)


def test_the_limit_shortens_a_picture_and_changes_only_the_media_identity(vision, engine_for):
    small, large = (engine_for(vision[0], needs=("see",), image_tokens=n) for n in (64, 256))
    request = Generate(about([noise(0)], "What?"), 1)
    few, many = (answer(engine, [request])[0].prompt_tokens for engine in (small, large))
    assert many - few >= 80
    assert small.settings()["image_tokens"] == 64
    assert small.info.identity == large.info.identity
    assert small.info.media_identity != large.info.media_identity


def test_a_model_that_cannot_see_says_why(vision, folder, engine_for):
    assert engine_for(folder, needs=("see",)).info.why_not("see") == "it is not a vision model"
    for settings in vision[0].glob("*processor_config.json"):
        settings.unlink()
    assert "cannot be loaded" in engine_for(vision[0], needs=("see",)).info.why_not("see")


@pytest.mark.parametrize("size", [(25, 25), (64, 32), (150, 61), (41, 90), (300, 7)])
def test_the_llama_engine_cuts_the_same_pixels_as_the_idefics3_processor(size):
    from transformers import Idefics3ImageProcessorPil

    pixels = np.random.default_rng(0).integers(0, 256, (*size[::-1], 3), np.uint8)
    picture = Image.fromarray(pixels)
    made = Idefics3ImageProcessorPil(
        size={"longest_edge": 96},
        max_image_size={"longest_edge": 32},
        do_rescale=False,
        do_normalize=False,
    )([[picture]], return_row_col_info=True)
    tiles = cut(picture, made["cols"][0][0], made["rows"][0][0], 32)
    assert np.array_equal(np.stack(tiles).transpose(0, 3, 1, 2), made["pixel_values"][0])
