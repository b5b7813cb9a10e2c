"""Media is recognised, and a row whose media cannot be sent is N/A."""

import io
import json

import pyarrow
import pyarrow.parquet
import pytest

from lvwb_tui import Plan, Run, load_predictions
from lvwb_tui.suites.pack.cases import open_pack
from tests.support.data import jsonl
from tests.support.scripted import Script, finish

PLAIN = {"question": "Peru?", "answer": "Lima"}
INLINE = "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAAB"
PICTURES = "image,question,answer\nred.png,What colour is it?,red\nblue.png,And this?,blue\n"


@pytest.mark.parametrize(
    ("cells", "what"),
    [
        ({"image": "red.png"}, "picture 'red.png' is damaged"),
        ({"Image 2": "My Scans/a b.JPG"}, "is missing"),
        ({"image_url": "https://example.com/photos/17"}, "picture"),
        ({"images": ["a.png", "b.png"]}, "picture"),
        ({"file_name": "clips/17.wav"}, "sound"),
        ({"clip": "https://example.com/a.mp4?t=3"}, "video"),
        ({"figure": "https://example.com/figures/17"}, "picture"),
        ({"extra": INLINE}, "picture"),
        ({"audio": {"array": [0.1, 0.2], "sampling_rate": 16000}}, "sound"),
        ({"question": f"What is this? ![]({INLINE})"}, "picture"),
        ({"question": "What is this? ![](red.png)"}, "picture"),
        ({"question": [{"type": "image"}, {"type": "text", "text": "What?"}]}, "picture"),
        ({"question": [{"role": "user", "content": [{"type": "input_audio"}]}]}, "sound"),
        ({"choices": ["red.png", "none of them"], "answer": "A"}, "picture"),
    ],
)
def test_a_row_with_media_is_set_aside_with_its_reason(opened, tmp_path, cells, what):
    (tmp_path / "red.png").touch()
    dataset = opened(jsonl([{"question": "What?", "answer": "red"} | cells, PLAIN]))
    assert [item.prompt for item in dataset.items("questions")] == ["Peru?"]
    assert what in dataset.not_applicable["Line 1 of quiz.txt"]
    assert dataset.notices[0].startswith("1 row cannot be asked")


def test_pictures_stored_in_parquet_are_found(opened):
    rows = [PLAIN | {"scan": {"bytes": b"\x89PNG", "path": None}}, PLAIN | {"scan": None}]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), out := io.BytesIO())
    dataset = opened(out.getvalue())
    assert (list(dataset.not_applicable), dataset.sets("answer")) == (
        ["Row 1 of quiz.txt"],
        {"questions": 1},
    )


@pytest.mark.parametrize(
    "cells",
    [
        {"image": ""},
        {"image": None, "images": [], "video": False},
        {"picture": "a red square on white"},
        {"figure": 12, "sound": "moo", "media": "print", "speech": "noun"},
        {"notes": "It was saved as a.png"},
        {"question": 'Is <img src="logo.png"> valid HTML?'},
        {"choices": ["a.png", "b.jpg"], "answer": "A"},
        {"answer": "logo.png"},
    ],
)
def test_a_row_that_only_mentions_media_is_asked(opened, cells):
    dataset = opened(jsonl([PLAIN | cells]))
    assert (dataset.not_applicable, dataset.sets("answer")) == ({}, {"questions": 1})


def test_the_other_rows_keep_their_ids_and_their_answer_format(opened):
    file = "question,A,B,answer,image\nWhich?,x,y,0,a.png\nSky?,red,blue,1,\n"
    assert [(i.id, i.answer) for i in opened(file).items("questions")] == [("0002", "B")]


def test_a_decision_with_a_picture_is_set_aside(opened):
    case = {
        "state": {"attachments": [{"type": "image", "name": "a.png"}]},
        "questions": {"urgent": {"type": "noul", "instructions": "It is urgent."}},
        "gold": {"urgent": "true"},
    }
    dataset = opened(jsonl([case | {"screenshot": "a.png"}, case]))
    assert (len(dataset.not_applicable), dataset.sets("decide")) == (1, {"decisions": 1})


def test_a_file_of_pictures_is_described_as_not_applicable_and_is_not_scored(lvwb, tmp_path):
    (path := tmp_path / "pics.csv").write_text(PICTURES)
    report = json.loads(lvwb("tasks", "--data", path, "--json").out)
    assert report["sets"] == {}
    assert report["not_applicable"]["Row 3 of pics.csv"] == "its picture 'blue.png' is missing"
    *_, ending = Run(Plan(model="tiny", data=str(path)), opener=(script := Script()))
    assert ending.error.cause.startswith("Every row of pics.csv is N/A. Row 2 of pics.csv: its")
    assert ("media=ignore" in str(ending.error), script.answered) == (True, [])


def test_a_result_records_the_rows_that_were_not_asked(tmp_path):
    (path := tmp_path / "pics.csv").write_text(f"{PICTURES},Peru?,Lima\n")
    ending = finish(Plan(model="tiny", data=str(path), tracks=("answer",)))
    assert [prediction.id for prediction in load_predictions(ending.path)] == ["0003"]
    assert ending.result.not_applicable == {
        "Row 2 of pics.csv": "its picture 'red.png' is missing",
        "Row 3 of pics.csv": "its picture 'blue.png' is missing",
    }


def test_the_text_alone_is_asked_on_request(opened):
    assert opened(PICTURES, "media=ignore").sets("answer") == {"questions": 2}


PACK = """
- id: part
  messages:
    - role: user
      content: [{type: image_url, image_url: {url: red.png}}, {type: text, text: What colour}]
  expected: red
- {id: only-a-part, prompt: [{type: input_audio, input_audio: {path: a.wav}}], expected: red}
- {id: key, prompt: What colour, image: blue.png, expected: blue}
- {id: in-metadata, prompt: What happens, metadata: {video: a.mp4}, expected: rain}
- {id: in-a-message, messages: [{role: user, content: What, images: [a.png]}], expected: red}
- {id: text, prompt: [{type: text, text: Name}, {type: text, text: it}], expected: a.png}
"""


def test_a_packs_cases_with_missing_media_are_not_applicable(tmp_path):
    (path := tmp_path / "pack.yaml").write_text(PACK)
    ending = finish(Plan(model="tiny", suite="pack", data=str(path)), script := Script())
    assert [prediction.id for prediction in load_predictions(ending.path)] == ["text"]
    assert [request.messages[0].content for request in script.answered] == ["Name\nit"]
    assert ending.result.not_applicable == dict.fromkeys(
        ("part", "only-a-part", "key", "in-metadata", "in-a-message"),
        "its media are missing",
    )
    assert open_pack(str(path)).doubts == []
