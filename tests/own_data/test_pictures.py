"""A row's pictures, sound and video reach the model, in the right place and from its own folder."""

import base64
import io
import json
import os
import shlex
import socket
import sys
import wave

import pyarrow
import pyarrow.parquet
import pytest
from PIL import Image

from lvwb_tui import Plan, Run, load_predictions, media
from lvwb_tui.analysis.loaded_run import load_run
from lvwb_tui.analysis.verdicts.more import plan_of
from lvwb_tui.analysis.verdicts.pictures import control_step, own_drawings
from lvwb_tui.data.media_folder import UnusableMedia
from lvwb_tui.data.video import sampled, video_frames
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Decide, media_of
from lvwb_tui.progress import no_progress
from lvwb_tui.run.plans import describe_data, load_workload
from tests.support.data import jsonl
from tests.support.scripted import Script, finish, seeing, use_script

COLOURS = {(255, 0, 0): "red", (0, 0, 255): "blue"}
PLAIN = {"question": "Peru?", "answer": "Lima"}


def png(colour):
    Image.new("RGB", (4, 4), colour).save(out := io.BytesIO(), "PNG")
    return out.getvalue()


RED = base64.b64encode(png("red")).decode()
RED_URL = f"data:image/png;base64,{RED}"


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "data").joinpath("images").mkdir(parents=True)
    for name, colour in (("red", "red"), ("blue", "blue"), ("images/café 1", "blue")):
        (folder / f"{name}.png").write_bytes(png(colour))
    return folder


def plan(folder, content, name="quiz.jsonl", **fields):
    content = content if isinstance(content, str | bytes) else jsonl(content)
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    tracks = {} if "suite" in fields else {"tracks": ("answer",)}
    return Plan(model="tiny", data=str(folder / name), **tracks | fields)


def tasks(plan):
    return load_workload(plan, no_progress).tracks[0].tasks


def shown(messages):
    """Write a conversation out, with each picture as its colour."""

    def word(part):
        if isinstance(part, str):
            return part
        return f"[{COLOURS[media.stored_picture(part).getpixel((0, 0))]}]"

    text = "|".join("".join(map(word, message.parts())) for message in messages)
    return text.replace("\nReply with the answer only.", "")


def asked(plan):
    return [shown(next(task.attempt())[0].messages) for task in tasks(plan)]


def chat(*contents, **beside):
    roles = ("user", "assistant") * len(contents)
    turns = [{"role": r, "content": c} for r, c in zip(roles, [*contents, "x"], strict=False)]
    return {"question": None, "answer": None, "messages": [turns[0] | beside, *turns[1:]]}


def text(words):
    return {"type": "text", "text": words}


def url(address):
    return {"type": "image_url", "image_url": {"url": address}}


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ({"image": "./red.png"}, "[red]What?"),
        ({"image": "images\\cafe\u0301 1.png"}, "[blue]What?"),
        ({"image": "café 1.png"}, "[blue]What?"),
        ({"image": "file://images/caf%C3%A9%201.png"}, "[blue]What?"),
        ({"image": RED}, "[red]What?"),
        ({"extra": RED_URL}, "[red]What?"),
        ({"images": ["blue.png", "red.png"]}, "[blue][red]What?"),
        ({"images": "['blue.png', 'red.png']"}, "[blue][red]What?"),
        ({"images": "blue.png; red.png"}, "[blue][red]What?"),
        ({"image_id": 17, "image": "red.png", "file_name": "gone.png"}, "[red]What?"),
        ({"image": "red.png", "solution_image": "blue.png"}, "[red]What?"),
        ({"image": "red.png", "question": "Is <image> hot?"}, "Is [red] hot?"),
        (
            {"image_1": "red.png", "image_2": "blue.png", "question": "<image 2> or <image 1>?"},
            "[blue] or [red]?",
        ),
        ({"question": 'Is ![a](red.png) <img src="blue.png"/>?'}, "Is [red] [blue]?"),
        ({"question": [text("Is"), url(RED_URL), text("hot?")]}, "Is[red]hot?"),
        (
            {"choices": ["red.png", "blue.png"], "answer": "A"},
            "What?\n\nA) [red]\nB) [blue]\n\nReply with the letter of the correct option only.",
        ),
        (
            chat([url("red.png"), text("A?")], "a", [text("B?"), url("blue.png")]),
            "[red]A?|a|B?[blue]",
        ),
        (chat([text("A?"), {"type": "image"}]) | {"images": ["blue.png"]}, "A?[blue]"),
        (chat([{"type": "image", "source": {"type": "base64", "data": RED}}]), "[red]"),
        (chat("A?", images=[RED]), "[red]A?"),
        ({**chat("A?"), "messages": json.dumps(chat([url("red.png")])["messages"])}, "[red]"),
    ],
)
def test_a_picture_is_sent_where_the_row_puts_it(folder, cells, expected):
    row = {k: v for k, v in ({"question": "What?", "answer": "x"} | cells).items() if v}
    assert asked(plan(folder, [row])) == [expected]


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        ({"image": "gone.png"}, "its picture 'gone.png' is missing"),
        ({"images": ["red.png", "gone.png"]}, "'gone.png' is missing"),
        ({"before": "red.png", "after": "gone.png"}, "'gone.png' is missing"),
        ({"image_1": "red.png", "question": "<image 2>?"}, "mentions <image 2>, which is missing"),
        ({"choices": ["red.png", "gone.png"], "answer": "A"}, "'gone.png' is missing"),
        ({"image": "cut.png"}, "'cut.png' is damaged"),
        ({"image": "huge.png"}, "million pixels"),
        ({"image": "../secret.png"}, "outside the data's folder"),
        ({"image": "..%2Fsecret.png"}, "is missing"),
        ({"image": "SECRET"}, "outside the data's folder"),
        ({"image": "file://SECRET"}, "outside the data's folder"),
        ({"image": "link.png"}, "outside the data's folder"),
        ({"image": "up/secret.png"}, "outside the data's folder"),
        ({"image": "pipe.png"}, "is missing"),
        ({"audio": "text.wav"}, "not a WAV or MP3 file"),
    ],
)
@pytest.mark.skipif(sys.platform == "win32", reason="It makes links and a pipe.")
def test_a_row_is_never_asked_without_its_picture(folder, cells, reason, monkeypatch):
    (secret := folder.parent / "secret.png").write_bytes(png("red"))
    (folder / "link.png").symlink_to(secret)
    (folder / "up").symlink_to(folder.parent)
    (folder / "text.wav").write_text("Hello")
    os.mkfifo(folder / "pipe.png")
    (folder / "cut.png").write_bytes(png("red")[:45])
    Image.new("RGB", (11, 10)).save(folder / "huge.png")
    monkeypatch.setattr(media, "MOST_PIXELS", 100)
    rows = jsonl([{"question": "What?", "answer": "x"} | cells, PLAIN])
    mine = plan(folder, rows.replace("SECRET", str(secret)))
    workload = load_workload(mine, no_progress)
    assert asked(mine) == ["Peru?"]
    assert reason in workload.absent_sets["Line 1 of quiz.jsonl"]
    assert workload.notices[0].startswith("1 row cannot be asked. Line 1 of quiz.jsonl: it")


def test_an_absolute_path_within_the_folder_is_read(folder):
    assert asked(plan(folder, [PLAIN | {"image": str(folder / "red.png")}])) == ["[red]Peru?"]


def test_a_hash_follows_a_pictures_content_and_not_its_name(folder):
    names = ("red.png", RED, "blue.png")
    mine = plan(folder, [PLAIN | {"image": name} for name in names])
    red, inline, blue = (task.content_hash for task in tasks(mine))
    assert red == inline != blue
    (folder / "red.png").write_bytes(png("blue"))
    assert tasks(mine)[0].content_hash == blue


def test_shots_keep_their_pictures_and_a_template_may_place_one(folder):
    rows = "image,question,answer,split\nred.png,Hue?,red,train\n"
    rows += "blue.png,Hue?,blue,test\n,Sky?,x,test\n"
    mine = plan(folder, rows, "a.csv", shots=1, prompt_template="{question} {image}")
    assert asked(mine) == ["Hue? [red]|red|Hue? [blue]", "Hue? [red]|red|Sky?"]
    assert [task.needs for task in tasks(mine)] == [("see",), ("see",)]


def test_only_an_engine_that_sees_is_asked(folder):
    mine = plan(folder, [PLAIN | {"image": "red.png"}, PLAIN])
    for script, ids in ((Script(), ["0002"]), (seeing(), ["0001", "0002"])):
        assert [one.id for one in load_predictions(finish(mine, script).path)] == ids
    assert describe_data(mine, no_progress).sample_prompt.startswith("[picture 4 x 4]Peru?")


def test_an_engine_is_set_up_to_see_only_for_data_with_pictures(folder, monkeypatch):
    needs = []

    def open_engine(_choice, options, *_):
        needs.append("see" in options.needs)
        raise LvwbError("It is not opened.", "")

    monkeypatch.setattr("lvwb_tui.run.model_slot.model_choice", lambda _: None)
    monkeypatch.setattr("lvwb_tui.run.model_slot.open_engine", open_engine)
    for row in (PLAIN, PLAIN | {"image": "red.png"}):
        list(Run(plan(folder, [row])))
    assert needs == [False, True]


def test_a_hub_dataset_gives_stored_pictures_and_those_in_its_repo(hub):
    row = PLAIN | {"image": {"bytes": png("red"), "path": "/home/author/a.png"}}
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([row]), out := io.BytesIO())
    hub.add_repo("org/stored", {"test.parquet": out.getvalue()}, repo_type="dataset")
    files = {"test/metadata.csv": "file_name,question,answer\na.png,Hue?,x\n"}
    files |= {"test/a.png": png("blue"), "test/unused.png": png("red")}
    hub.add_repo("org/named", files, repo_type="dataset")
    for name, expected in (("stored", "[red]Peru?"), ("named", "[blue]Hue?")):
        assert asked(Plan(model="tiny", data=f"org/{name}", tracks=("answer",))) == [expected]


CLASSES = "image,label\nred.png,warm\nblue.png,cold\ngone.png,cold\n"


@pytest.mark.parametrize("adapter", ["names", "logprobs", "sampled", "systemone"])
@pytest.mark.parametrize("rows", [CLASSES, CLASSES.replace("image", "path")])
def test_pictures_are_classified_without_any_text(folder, adapter, rows):
    mine = plan(folder, rows, "a.csv", suite="classify", adapter=adapter)
    for task, colour in zip(tasks(mine), ("[red]", "[blue]"), strict=True):
        request = next(task.attempt())[0]
        assert (task.needs, len(media_of(request))) == (("see",), 1)
        if adapter != "systemone":
            messages = (request.questions[0] if isinstance(request, Decide) else request).messages
            assert shown(messages).startswith("Classify the picture.")
            assert f"Picture: {colour}" in shown(messages)


def test_the_names_of_missing_pictures_are_not_classified_as_text(folder):
    with pytest.raises(LvwbError, match=r"Row 2 of a\.csv: its picture 'a/1\.jpg' is missing"):
        tasks(plan(folder, "path,label\na/1.jpg,cat\na/2.jpg,dog\n", "a.csv", suite="classify"))


@pytest.mark.parametrize("header", ["image,label", "path,label", "image,label,text"])
def test_unusable_rows_are_named_and_their_text_is_offered_only_if_there_is_any(folder, header):
    (folder / "cut.png").write_bytes(png("red")[:45])
    text = ",Words" if "text" in header else ""
    rows = [f"{one}{text}" for one in ("red.png,a", "blue.png,b", "gone.png,a", "cut.png,b")]
    mine = plan(folder, "\n".join([header, *rows]), "a.csv", suite="classify")
    (notice,) = (one for one in load_workload(mine, no_progress).notices if "2 rows cannot" in one)
    assert "'gone.png' is missing" in notice
    assert "'cut.png' is damaged" in notice
    assert ("media=ignore" in notice) == bool(text)


def test_a_pictures_file_name_can_be_the_id_of_its_row(folder):
    mine = plan(folder, CLASSES, "a.csv", suite="classify", columns="id=image", adapter="sampled")
    found = load_predictions(finish(mine, seeing()).path)
    assert [one.id for one in found] == ["red.png", "blue.png"]


def test_the_control_step_ends_by_comparing_the_two_runs(folder, lvwb, monkeypatch):
    use_script(monkeypatch, script := seeing())
    mine = plan(folder, "image,question,answer\nred.png,Hue?,red\n", "a.csv")
    run = load_run(finish(mine, script).path)
    (step,) = control_step(run, plan_of(run))
    _, compared = (lvwb(*shlex.split(one)[1:]).out for one in step.command.split(" && "))
    assert "with blank ones" in " ".join(compared.split())


def test_a_verdict_says_when_lvwb_drew_a_packs_pictures(folder):
    def remarks(key):
        mine = plan(folder, f"- {{id: a, prompt: Hue, expected: x, {key}}}", "p.yaml", suite="pack")
        return " ".join(own_drawings(finish(mine, seeing()).result))

    assert "lvwb drew its own" in remarks("image_generator: gen_two_images")
    assert remarks("image: red.png") == ""


def test_a_picture_does_not_change_how_the_options_are_read(folder):
    rows = "image,question,A,B,C,answer\nred.png,Hue?,x,y,NA,A\n"
    assert "C)" not in asked(plan(folder, rows, "a.csv"))[0]


def test_a_classifiers_shots_keep_their_pictures_or_are_refused(folder):
    rows = "image,label,split\nred.png,warm,train\nblue.png,cold,test\n"
    (prompt,) = asked(plan(folder, rows, "a.csv", suite="classify", shots=1))
    assert prompt.endswith("Picture: [red]\nClass: warm\n\nPicture: [blue]")
    with pytest.raises(LvwbError, match="cannot be shown examples with pictures"):
        tasks(plan(folder, rows, "a.csv", suite="classify", shots=1, adapter="systemone"))


PACK = """
- {id: part, prompt: [{type: text, text: Is}, {type: image_url, image_url: {url: red.png}}]}
- {id: key, prompt: Hue, image: blue.png}
- {id: turn, messages: [{role: system, content: Hi}, {role: user, content: Hue, images: [red.png]}]}
- {id: film, prompt: Hue, video_file: a.gif}
- {id: sound, prompt: Say, audio_file: a.wav}
- {id: drawn, prompt: Two, image_generator: gen_two_images}
- {id: gone, prompt: Hue, image_file: gone.png}
- {id: none, prompt: Hue, requires_capabilities: [ocr]}
- {id: out, prompt: Hue, image: ../a.png}
""".replace("{id", "{expected: x, id")


def test_a_pack_sends_pictures_frames_and_sound(folder):
    red, blue = (Image.new("RGB", (4, 4), colour) for colour in ("red", "blue"))
    red.save(folder / "a.gif", save_all=True, append_images=[blue])
    with wave.open(str(folder / "a.wav"), "wb") as sound:
        sound.setparams((1, 2, 16000, 0, "NONE", ""))
        sound.writeframes(bytes(320))
    mine = plan(folder, PACK, "pack.yaml", suite="pack", system_prompt="Be so")
    workload = load_workload(mine, no_progress)
    (track,) = workload.tracks
    requests = [next(task.attempt())[0] for task in track.tasks]
    assert [shown(request.messages) for request in requests[:4]] == [
        *("Be so|Is[red]", "Be so|[blue]Hue", "Be so\n\nHi|[red]Hue", "Be so|[red][blue]Hue")
    ]
    assert [task.needs for task in track.tasks[3:]] == [("see",), ("hear",), ("see",)]
    assert (len(media_of(requests[5])), "lvwb's own pictures" in track.board.title) == (2, True)
    assert workload.absent_sets == {
        "gone": "its media are missing",
        "none": "its media are missing",
        "out": "its picture '../a.png' is outside the data's folder",
    }
    assert "pack.yaml:8: gone is N/A, as its picture 'gone.png' is missing." in workload.notices[0]
    assert len(load_predictions(finish(mine, seeing()).path)) == 5


def test_frames_are_evenly_spaced():
    assert (sampled(3), sampled(80)) == ([0, 1, 2], list(range(5, 80, 10)))


def film(container="mp4", codec="mpeg4"):
    av = pytest.importorskip("av")
    with av.open(out := io.BytesIO(), "w", format=container) as video:
        stream = video.add_stream(codec, rate=10, width=16, height=16)
        for level in range(0, 240, 15):
            frame = av.VideoFrame.from_image(Image.new("RGB", (16, 16), (level,) * 3))
            video.mux(stream.encode(frame))
        video.mux(stream.encode())
    return out.getvalue()


@pytest.mark.parametrize("kind", [("mp4", "libx264"), ("avi", "mpeg4"), ("webm", "libvpx")])
def test_a_video_is_sent_as_its_frames_in_order(folder, kind):
    (folder / "a.mp4").write_bytes(film(*kind))
    (task,) = tasks(plan(folder, [PLAIN | {"video": "a.mp4"}]))
    frames = next(task.attempt())[0].messages[0].media
    levels = [media.stored_picture(frame).getpixel((8, 8))[0] for frame in frames]
    assert levels == pytest.approx(list(range(15, 240, 30)), abs=6)


def test_no_address_is_fetched_even_through_a_playlist(folder, monkeypatch):
    (folder.parent / "secret.mp4").write_bytes(film())
    monkeypatch.chdir(folder.parent)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/a"
        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}.ts\n#EXT-X-ENDLIST\n"
        for raw in (playlist.encode(), b"ffconcat version 1.0\nfile secret.mp4\n", film()[:300]):
            with pytest.raises(UnusableMedia, match="is not an MP4"):
                list(video_frames(raw, "it"))
        rows = [PLAIN | {"image": f"{address}.png"}, PLAIN | {"video": f"{address}.mp4"}, PLAIN]
        assert asked(plan(folder, rows)) == ["Peru?"]
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_video_without_its_library_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(UnusableMedia, match=r"Install it with .* install video"):
        list(video_frames(b"", "it"))
