"""Sending pictures and sound, and finding the servers that drop them."""

import itertools
import json

import pytest
from msgspec.structs import replace
from PIL import Image

from lvwb_tui.engines.base import EngineOptions
from lvwb_tui.engines.server.pictures import IGNORED, REFUSED
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Decide, Generate, Message, Question
from lvwb_tui.media import store_drawing, store_sound
from tests.engine.driving import answer
from tests.support.fake_server import Raw, Says, picture_from, token_objects

SEEING = EngineOptions(needs=("see",))
PICK = Question("pick", "choice", "Which?", {"red": "", "green": ""}, (), ("red", "green"))


def plain(colour):
    return store_drawing(Image.new("RGB", (8, 8), colour))


def colour_of(picture):
    red, green, _ = picture.getpixel((picture.width - 1, 0))
    return "red" if red > green else "green"


def names_colours(seen):
    return Says(f"It is {colour_of(seen.pictures[0])}.") if seen.pictures else None


def only_reacts(seen):
    if not seen.pictures:
        return None
    share = {"red": 0.5, "green": 0.4}[colour_of(seen.pictures[0])]
    return Says("?", top={"A": share, "B": 0.3}, prompt_tokens=1064)


def reads_the_file_as_text(seen):
    size = len(json.dumps(seen.body))
    return seen.pictures and Says("?", top=only_reacts(seen).top, prompt_tokens=size)


def keeps_only_a_tag(seen):
    return Says("red", prompt_tokens=1005) if seen.pictures else None


def drifts():
    shares = itertools.count(0.4, 0.05)
    return lambda seen: seen.pictures and Says(top={"A": next(shares)}, prompt_tokens=1005)


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (names_colours, ""),
        (only_reacts, ""),
        (None, IGNORED),
        (reads_the_file_as_text, IGNORED),
        (keeps_only_a_tag, IGNORED),
        (drifts(), IGNORED),
        (lambda seen: seen.pictures and Raw(500, {"error": "image input"}), REFUSED),
    ],
)
def test_a_server_sees_only_if_the_picture_changes_its_reply(serve, connect, script, reason):
    engine = connect(serve(script), SEEING)
    assert engine.info.why_not("see") == reason
    if reason:
        with pytest.raises(LvwbError, match=reason):
            engine.check([Generate((Message("user", "What?", (plain("red"),)),), 4)])


def test_no_picture_is_sent_unless_needed_or_to_a_model_announced_as_blind(serve, connect):
    idle, blind = serve(names_colours), serve(names_colours, ollama=True)
    assert "see" not in connect(idle).info.capabilities
    assert "takes no pictures" in connect(blind, SEEING).info.why_not("see")
    assert not any(seen.pictures for seen in idle.seen + blind.seen)


@pytest.mark.parametrize("ollama", [False, True])
def test_pictures_keep_their_places_in_the_text(serve, connect, ollama):
    server = serve(names_colours, ollama=ollama)
    server.capabilities.append("vision")
    message = Message("user", "or this?", (plain("green"), replace(plain("red"), at=3)))
    (reply,) = answer(connect(server, SEEING), [Generate((message,), 4)])
    (sent,) = server.work
    assert list(map(colour_of, sent.pictures)) == ["green", "red"]
    assert reply.prompt.endswith("[image]or [image]this?")
    if ollama:
        assert [turn["content"] for turn in sent.body["messages"]] == ["or ", "this?"]
        assert sent.body["options"]["num_ctx"] == 8192
    else:
        parts = sent.body["messages"][0]["content"]
        assert [part.get("text") for part in parts] == [None, "or ", None, "this?"]


@pytest.mark.parametrize(
    ("start", "pictures", "labels"),
    [(" Answer", 1, (0.7, 0.2)), (" Apples", 1, (0.01, 0)), (" Answer", 0, (0.01, 0))],
)
def test_labels_are_read_after_a_lead_in_beside_a_picture(serve, connect, start, pictures, labels):
    tops = [{start: 0.9, "A": 0.01}, {":": 1}, {" A": 0.7, " B": 0.2}, {".": 1}]
    logprobs = [token for top in tops for token in token_objects(top)]
    reply = {"choices": [{"message": {"content": "?"}, "logprobs": logprobs}]}
    server = serve(lambda seen: Raw(200, reply) if seen.is_work else names_colours(seen))
    messages = (Message("user", "Which?", (plain("red"),) * pictures),)
    question = replace(PICK, messages=messages, labels=("A", "B"))
    (decided,) = answer(connect(server, SEEING), [Decide("", (question,))])
    assert decided.readings[0].labels == pytest.approx(labels)
    assert decided.readings[0].prompt.endswith(" Answer:") == (labels[1] > 0)
    assert server.work[0].body["max_tokens"] == (11 if pictures else 1)


def decides_from(field):
    def script(seen):
        if not seen.path.endswith("systemone") or field not in seen.body:
            return None
        if field == "assets":
            assert seen.headers["TypeSafe-Danger-Zone-Images"] == "true"
            sent = seen.body[field][seen.body["state"]["images"][0]]["data_base64"]
        else:
            sent = seen.body[field][0]
        choice = {"choice": colour_of(picture_from(sent))}
        return Raw(200, {"answers": dict.fromkeys(seen.body["questions"], choice)})

    return script


@pytest.mark.parametrize("field", ["images", "assets"])
def test_a_decision_model_gets_pictures_in_the_form_that_its_server_reads(serve, connect, field):
    engine = connect(serve(decides_from(field), outputs=["decisions"]), SEEING)
    requests = [Decide("", (PICK,), native=True, media=(plain(c),)) for c in PICK.labels]
    assert [reply.readings[0].choice for reply in answer(engine, requests)] == ["red", "green"]


def test_a_decision_server_that_reads_neither_form_does_not_see(serve, connect):
    assert connect(serve(outputs=["decisions"]), SEEING).info.why_not("see") == IGNORED


def test_sound_goes_only_to_a_server_that_announces_it(serve, connect):
    request = Generate((Message("user", "What?", (store_sound(b"RIFF", "wav"),)),), 4)
    with pytest.raises(LvwbError, match="does not say that it takes sound"):
        connect(serve()).check([request])
    server = serve()
    server.listed = {"architecture": {"input_modalities": ["text", "audio"]}}
    answer(connect(server), [request])
    sound = server.work[0].body["messages"][0]["content"][0]
    assert sound == {"type": "input_audio", "input_audio": {"data": "UklGRg==", "format": "wav"}}


def test_options_that_a_running_server_cannot_honour(serve, connect):
    engine = connect(serve(names_colours), EngineOptions(needs=("see",), image_tokens=64))
    assert "--image-tokens has no effect" in engine.check([])[0]
    assert engine.settings()["image_tokens"] == "set by the server"
    with pytest.raises(LvwbError, match="--mmproj cannot apply"):
        connect(serve(), mmproj="mmproj.gguf")
