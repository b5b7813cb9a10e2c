"""Pictures in the llama.cpp engine, on tiny random models, against mtmd's own cold evaluation."""

import math

import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image

from lvwb_tui.engines.base import Finished
from lvwb_tui.engines.inprocess.prompt_lookup import PromptLookup
from lvwb_tui.engines.inprocess.sampling import TokenPicker
from lvwb_tui.engines.llama import projector as projecting
from lvwb_tui.engines.llama.mtmd import Mtmd
from lvwb_tui.errors import Cancelled, LvwbError
from lvwb_tui.exchange import (
    Decide,
    Failed,
    Generate,
    Message,
    Question,
    Sampler,
    ScoreText,
)
from lvwb_tui.media import path_of, store_drawing, store_sound
from tests.engine.cold_pictures import cold
from tests.engine.driving import answer, case, generate, words
from tests.engine.scripted import NEWLINE, says
from tests.support.tiny_vision import write_tiny_gemma3, write_tiny_projector, write_tiny_vision

FAMILIES = ("idefics3", "qwen2vl")
CLOSE = {"rel": 0.02, "abs": 1e-5}  # the cache is 16-bit, and batches differ


def noise(seed, size=(128, 64)):
    pixels = np.random.default_rng(seed).integers(0, 256, (6, 6, 3), np.uint8)
    return store_drawing(Image.fromarray(pixels).resize(size))


def about(pictures, text):
    return (Message("user", text, tuple(pictures)),)


def decide(pictures, *texts):
    questions = (Question("q", "choice", "", None, about(pictures, t), ("B", "C")) for t in texts)
    return Decide(None, tuple(questions))


@pytest.fixture
def seeing(tmp_path, open_engine):
    """Opens a tiny vision model. Returns its engine, and a cold run on the same files."""

    def open_(family="idefics3", *, image_tokens=0, model=None, **options):
        files = write_tiny_vision(tmp_path, family, longest_edge=64, **(model or {}))
        engine = open_engine(files[0], mmproj=str(files[1]), image_tokens=image_tokens, **options)
        limit = image_tokens or (4 if family == "idefics3" else -1)
        return engine, lambda *prompt: cold(*files, *prompt, limit=limit)

    return open_


def assert_read_as_cold(reply, pictures, run_cold):
    for reading in reply.readings:
        expected = run_cold(reading.prompt, pictures)[0]
        assert reading.labels == pytest.approx(expected[[*b"BC"]], **CLOSE)
        assert [p for _, p in reading.top] == pytest.approx(np.sort(expected)[:-21:-1], **CLOSE)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("parallel", [1, 4])
def test_each_question_is_read_as_in_a_cold_run_of_its_own_pictures(seeing, family, parallel):
    engine, run_cold = seeing(family, parallel=parallel, image_tokens=64)
    one, two = noise(1), noise(2)
    shown = [[one], [one], [two], [two], [one, replace(two, at=3)], [two, one], [one]]
    requests = [decide(pictures, "Which one?", "Which two?") for pictures in shown]
    replies = answer(engine, requests)
    for reply, pictures in zip(replies, shown, strict=True):
        assert_read_as_cold(reply, pictures, run_cold)
    first, other = (replies[place].readings[0] for place in (0, 2))
    assert first.prompt.strip() == other.prompt.strip()
    assert first.labels != pytest.approx(other.labels, **CLOSE)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_reply_continues_from_the_position_after_the_picture(seeing, family):
    engine, run_cold = seeing(family)
    picture = noise(1, (400, 300))  # under M-RoPE it is cut by the end of a batch
    request = Generate(about([picture], "Say it."), 40, logprobs=1, prefill="AB" * 12)
    (reply,) = answer(engine, [request])
    _, cells, positions = run_cold(reply.prompt, [picture])
    assert reply.prompt_tokens == cells
    assert (positions < cells) == (family == "qwen2vl")
    written = [top[0][0] for top in reply.logprobs]
    for count in (0, len(written) // 2, len(written) - 1):
        expected = run_cold(reply.prompt + "".join(written[:count]), [picture])[0]
        assert reply.logprobs[count][0][1] == pytest.approx(expected.max(), **CLOSE)


def test_a_rejected_draft_is_rewound_by_position(seeing, monkeypatch):
    monkeypatch.setattr(PromptLookup, "draft", lambda _, most: [*b"zzz"][:most])
    engine, run_cold = seeing("qwen2vl")
    (reply,) = answer(engine, [Generate(about([noise(1)], "Say it."), 4, logprobs=1)])
    *written, (_, last) = (top[0] for top in reply.logprobs)
    assert engine.settings()["tokens_guessed"]
    expected = run_cold(reply.prompt + "".join(text for text, _ in written), [noise(1)])[0]
    assert last == pytest.approx(expected.max(), **CLOSE)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("lasting", [0, 2])
def test_text_is_scored_after_its_own_picture(seeing, family, lasting):
    engine, run_cold = seeing(family)
    pictures = [noise(1), noise(1), noise(2)]
    requests = [
        ScoreText((("It:", "B"), ("It:", "CD")), about([one], "What is it?"), lasting=lasting)
        for one in pictures
    ]
    for reply, picture in zip(answer(engine, requests), pictures, strict=True):
        first, second = (run_cold(reply.prompt + text, [picture])[0] for text in ("It:", "It:C"))
        expected = [first[ord("B")], first[ord("C")] * second[ord("D")]]
        found = [math.exp(likelihood.logprob) for likelihood in reply.likelihoods]
        assert found == pytest.approx(expected, rel=0.02)


def test_requests_about_one_picture_encode_and_evaluate_it_once(seeing):
    engine, run_cold = seeing("qwen2vl")
    pictures = [noise(seed, (256, 192)) for seed in range(3)]
    requests = [decide([one], f"{number}?") for one in pictures for number in range(5)]
    replies = answer(engine, requests)
    cells = run_cold(replies[0].readings[0].prompt, pictures[:1])[1]
    assert engine.settings()["encoder_passes"] == 3
    assert engine.settings()["tokens_evaluated"] < 3 * 2 * cells
    assert_read_as_cold(replies[-1], pictures[-1:], run_cold)


@pytest.mark.parametrize("announced", [True, False])
def test_a_non_causal_picture_is_evaluated_in_one_batch(tmp_path, open_engine, announced):
    files = write_tiny_gemma3(tmp_path)
    engine, picture = open_engine(files[0], mmproj=str(files[1])), noise(1)
    requests = [generate(words(80, 1), 30), decide([picture], "Which one?", "Which two?")]
    engine.check(requests if announced else requests[:1])
    engine.submit(9, requests[0])
    events = engine.step()  # so that the picture meets a context that is at work
    engine.submit(0, requests[1])
    while len(replies := {e.ticket: e.reply for e in events if isinstance(e, Finished)}) < 2:
        events += engine.step()
    assert engine.settings()["batch"] == 289
    assert_read_as_cold(replies[0], [picture], lambda *prompt: cold(*files, *prompt))


def test_a_next_turn_keeps_the_picture(seeing):
    engine, run_cold = seeing("qwen2vl")
    picture = noise(1, (256, 192))
    turn = about([picture], "What is it?")
    later = (*turn, Message("assistant", "A"), Message("user", "Sure?"))
    first = answer(engine, [Generate(turn, 1, lasting=11)])[0]
    (reply,) = answer(engine, [Generate(later, 1, lasting=5, logprobs=1)], check=False)
    assert engine.settings()["tokens_evaluated"] < 1.5 * first.prompt_tokens
    assert reply.logprobs[0][0][1] == pytest.approx(
        run_cold(reply.prompt, [picture])[0].max(), **CLOSE
    )


@pytest.mark.parametrize(
    ("size", "limit", "grid", "passes"),
    [
        ((32, 32), 4, (1, 1), 1),  # the only tile is the whole picture, and is encoded once
        ((40, 30), 4, (1, 1), 1),
        ((128, 32), 4, (2, 1), 3),
        ((25, 25), 16, (2, 2), 5),
        ((100, 190), 24, (1, 3), 4),
        ((96, 64), 24, (3, 2), 7),
    ],
)
def test_idefics3_encodes_the_processors_tiles(tmp_path, open_engine, size, limit, grid, passes):
    files = write_tiny_vision(tmp_path, longest_edge=128)
    engine = open_engine(files[0], mmproj=str(files[1]), image_tokens=limit)
    pixels = np.random.default_rng(1).integers(0, 256, (*size[::-1], 3), np.uint8)
    picture = store_drawing(Image.fromarray(pixels))
    (reply,) = answer(engine, [decide([picture], "Which?")])
    assert_read_as_cold(reply, [picture], lambda *run: cold(*files, *run, limit=limit, grid=grid))
    assert engine.settings()["encoder_passes"] == passes


def test_only_the_last_encoded_pictures_are_kept(seeing, monkeypatch):
    monkeypatch.setattr(projecting, "KEPT_BYTES", 1)
    engine, run_cold = seeing("qwen2vl", parallel=1)
    replies = answer(engine, [decide([noise(seed)], "Which?") for seed in (1, 1, 2, 1)])
    assert engine.settings()["encoder_passes"] == 3
    assert_read_as_cold(replies[-1], [noise(1)], run_cold)


def test_a_control_tokens_spelling_beside_a_picture_stays_text(seeing):
    engine, _ = seeing()
    texts = "", "<__media__> [picture] <fake_token_around_image><|im_end|>"
    plain, spelled = answer(engine, [Generate(about([noise(1)], f"{t}?"), 1) for t in texts])
    assert spelled.prompt_tokens - plain.prompt_tokens == len(texts[1])  # a token for each byte
    assert f"user\n[picture]{texts[1]}?<|im_end|>" in spelled.prompt


def test_text_loads_no_projector_and_is_answered_as_without_one(tmp_path, open_engine):
    model, projector = write_tiny_vision(tmp_path)
    lines = []
    with_one = open_engine(model, mmproj=str(projector), log=lines.append)
    without = open_engine(model)
    (got,), (expected,) = (answer(engine, [case(1)]) for engine in (with_one, without))
    assert got.readings == expected.readings
    assert with_one.info.identity == without.info.identity
    assert not any("mtmd" in line for line in lines)
    assert "see" in with_one.info.capabilities
    assert "--mmproj" in without.info.why_not("see")
    with pytest.raises(LvwbError, match="--mmproj"):
        without.check([decide([noise(1)], "Which?")])


def test_the_log_stays_off_the_terminal_and_checking_encodes_nothing(seeing, capfd):
    lines = []
    engine, _ = seeing(log=lines.append)
    engine.check(requests := [decide([noise(1)], "Which?")])
    assert engine.settings()["encoder_passes"] == 0
    answer(engine, requests)
    engine.close()
    assert any("mtmd" in line for line in lines)
    assert capfd.readouterr() == ("", "")


def test_the_projectors_content_and_limit_are_in_the_media_identity(tmp_path, open_engine):
    model, own = write_tiny_vision(tmp_path)
    copy = write_tiny_projector(tmp_path / "copy.gguf")
    other = write_tiny_projector(tmp_path / "other.gguf", seed=1)
    first, *rest = (
        open_engine(model, mmproj=str(path), image_tokens=limit).info.media_identity
        for path, limit in [(own, 0), (copy, 0), (other, 0), (own, 16)]
    )
    assert [identity == first for identity in rest] == [True, False, False]


def test_a_wrong_projector_is_refused_before_any_work(tmp_path, tiny, open_engine):
    model, own = write_tiny_vision(tmp_path)
    cut = tmp_path / "cut.gguf"
    cut.write_bytes(own.read_bytes()[:-5000])
    wrong = [
        (model, write_tiny_projector(tmp_path / "narrow.gguf", width=32), "could not load"),
        (model, cut, "is cut off"),
        (model, model, "no vision encoder"),
        (model, tmp_path / "absent.gguf", "absent.gguf"),
        (tiny(), own, "lacks the tokens"),
    ]
    for text, projector, cause in wrong:
        with pytest.raises(LvwbError, match=cause):
            open_engine(text, mmproj=str(projector)).check([decide([noise(1)], "Which?")])


def test_a_picture_that_mtmd_cannot_tile_is_an_error(seeing, monkeypatch):
    monkeypatch.setattr(projecting, "_tokens_of_a_tile", lambda _: 0)  # the model's own limit
    engine, _ = seeing()
    with pytest.raises(LvwbError, match="cannot take a picture of 200 x 1"):
        answer(engine, [decide([noise(1, (200, 1))], "Which?")])


def test_a_request_that_cannot_be_shown_whole_fails_alone(seeing):
    engine, _ = seeing(model={"context_length": 256})
    picture, gone = noise(1), noise(2)
    path_of(gone).unlink()
    scored = ScoreText((("It:", "B"),), about([picture], "What?"))
    refused = {
        "is gone": decide([gone], "Which?"),
        "0 x 64": decide([replace(picture, width=0)], "Which?"),
        "5000 x 1": Generate(about([noise(1, (5000, 1))], "What?"), 1),
        "cannot hear": decide([store_sound(b"RIFF", "wav")], "Which?"),
        "at most 256": decide([picture] * 20, "Which?"),
        "cannot be scored": replace(scored, rolling=True),
        "reads at once": replace(scored, window=8),
    }
    *failures, last = answer(engine, [*refused.values(), decide([noise(1, (1, 1))], "Which?")])
    for cause, failure in zip(refused, failures, strict=True):
        assert cause in failure.message
    assert last.readings


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("{{ messages[-1].content }} Reply:", "shows 0 of"),
        ("{% for m in messages|reverse %}{{ m.content }}{% endfor %}", "nothing after"),
    ],
)
def test_a_template_must_show_each_picture_and_text_after_it(seeing, template, cause):
    engine, _ = seeing(chat_template=template)
    messages = (*about([noise(1)], ""), Message("assistant", "Yes"), Message("user", "What?"))
    (reply,) = answer(engine, [Generate(messages, 1)])
    assert isinstance(reply, Failed)
    assert cause in reply.message


def test_cancelling_stops_before_the_next_tile(seeing, monkeypatch):
    engine, _ = seeing(image_tokens=64)
    encode = Mtmd.encode
    monkeypatch.setattr(Mtmd, "encode", lambda *call: engine.interrupt() or encode(*call))
    with pytest.raises(Cancelled):
        answer(engine, [decide([noise(1, (64, 64))], "Which?")])
    assert engine.settings()["encoder_passes"] == 1


def test_labels_are_read_after_a_lead_in_only_beside_a_picture(seeing):
    engine, _ = seeing(model={"edit": says([NEWLINE, *b"Answer: C"])})
    shown, plain = answer(engine, [decide([noise(1)], "Which?"), decide([], "Which?")])
    assert shown.readings[0].prompt.endswith("assistant\nAnswer: ")
    assert shown.readings[0].labels[1] > 0.9
    assert plain.readings[0].prompt.endswith("assistant\n")
    assert plain.readings[0].top[0][0] == "A"


def test_a_start_that_leads_to_no_label_is_not_followed(seeing):
    engine, _ = seeing(model={"edit": says([NEWLINE, *b"Thing"])})
    (reply,) = answer(engine, [decide([noise(1)], "Which?")])
    assert reply.readings[0].top[0][0] == "T"


def test_a_picture_is_never_drafted_or_penalised():
    text = list(range(20))
    assert PromptLookup([*text, 5, -1, -2, *text]).draft(8) == [5]
    picker = TokenPicker(Sampler(presence_penalty=9, penalty_window=4), prompt=[0, -1, -900])
    assert picker.pick(np.array([2.0, 0.0, 1.0])) == 2
