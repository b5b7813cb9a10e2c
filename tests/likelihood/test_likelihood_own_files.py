"""The loss on the user's own text, documents, chats and questions."""

import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Message, ScoreText
from lvwb_tui.progress import no_progress
from lvwb_tui.run.plans import load_workload
from lvwb_tui.store.results import load_predictions
from lvwb_tui.suites.likelihood.own import cut_text
from tests.support.data import jsonl
from tests.support.likelihood import plan, scoring, spending
from tests.support.scripted import Script, finish

LOSS = "likelihood@loss"
CHAT = [{"role": "user", "content": "Hi?"}, {"role": "assistant", "content": "Hello."}]
SAME_REPLY = {
    "chat.jsonl": jsonl([{"messages": CHAT}]),
    "sharegpt.json": json.dumps(
        [{"conversations": [{"from": "human", "value": "Hi?"}, {"from": "gpt", "value": "Hello."}]}]
    ),
    "parts.jsonl": jsonl(
        [{"messages": [CHAT[0] | {"content": [{"type": "text", "text": "Hi?"}]}, CHAT[1]]}]
    ),
    "turns.jsonl": jsonl([{"prompt": CHAT[:1], "completion": CHAT[1:]}]),
    "alpaca.json": json.dumps(
        [{"instruction": "Hi?", "input": "", "output": "Hello.", "text": "x"}]
    ),
    "sheet.csv": 'messages\n"' + json.dumps(CHAT).replace('"', '""') + '"\n',
    "quiz.csv": "Question;Answer\nHi?;Hello.\n",
    "labelled.csv": "text,label\nHi?,Hello.\n",
    "splits.csv": "prompt,response,split\nBye?,Bye.,train\nHi?,Hello.,test\n",
}


@pytest.fixture
def file(tmp_path):
    def write(name, text, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


def load(path, **fields):
    return load_workload(plan(path, **fields), no_progress)


def requests(path, **fields):
    return [next(t.attempt())[0] for track in load(path, **fields).tracks for t in track.tasks]


@pytest.mark.parametrize("name", SAME_REPLY)
def test_a_reply_is_scored_behind_its_messages_in_any_layout(name, file):
    wanted = ScoreText((("", "Hello."),), messages=(Message("user", "Hi?"),))
    assert requests(file(name, SAME_REPLY[name])) == [wanted]


def test_a_chats_last_reply_is_measured_and_a_chat_without_one_is_skipped(file):
    longer = [
        {"role": "system", "content": "Be kind."},
        *CHAT,
        CHAT[0],
        CHAT[1] | {"content": "Olá"},
    ]
    path = file("chats.jsonl", jsonl({"messages": turns} for turns in (CHAT[:1], CHAT, longer)))
    assert load(path).notices == ("Skipped 1 row. The first: Line 1 of chats.jsonl has no reply.",)
    ending = finish(plan(path), Script(spending(1, extra=12)))
    short, long = load_predictions(ending.path)
    assert long.prompt == "<system>Be kind.<user>Hi?<assistant>Hello.<user>Hi?"
    assert (short.value, long.value) == pytest.approx((18 / 6, 16 / 4))
    assert ending.result.tracks[LOSS].per_config["chats"].headline == pytest.approx(34 / 10)


def test_questions_with_options_get_accuracies_and_every_prediction_has_a_loss(file):
    path = file("quiz.csv", "question,A,B,answer,set\nSky?,red,azure,B,Hues\nWhy?,,,So.,Open\n")
    sums = {"red": -4.0, "azure": -5.0, "So.": -3.0}
    ending = finish(plan(path), Script(scoring(lambda _, ending: sums[ending])))
    figures = ending.result.tracks["likelihood"].per_config["hues"].figures
    assert (figures["acc"], figures["acc_norm"]) == (0, 1)
    assert [(p.track, p.prompt, p.value) for p in load_predictions(ending.path)] == [
        ("likelihood", "<user>Sky?", pytest.approx(1 / math.log(2))),
        (LOSS, "<user>Why?", pytest.approx(1 / math.log(2))),
    ]
    assert [track.name for track in load(path, configs=("OPEN",)).tracks] == [LOSS]


def test_a_row_that_needs_a_picture_is_left_out_with_a_notice(file):
    shown = CHAT[0] | {"content": [{"type": "image_url", "image_url": {"url": "cat.png"}}]}
    chats = file("a.jsonl", jsonl([{"messages": [shown, CHAT[1]]}, {"messages": CHAT}]))
    quiz = file("b.csv", "question,answer,image\nWhat?,A cat.,cat.png\nHi?,Hello.,\n")
    for path in (chats, quiz):
        assert [request.pairs for request in requests(path)] == [(("", "Hello."),)]
        assert "holds pictures" in load(path).notices[0]
    assert len(requests(quiz, data_options="media=ignore")) == 2


def test_a_worked_answer_is_scored_as_it_is_written(file):
    (request,) = requests(file("sums.jsonl", jsonl([{"question": "Q", "answer": "1+1\n#### 2"}])))
    assert request.pairs == (("", "1+1\n#### 2"),)


def test_a_long_text_is_cut_into_documents_that_two_runs_are_compared_on(file, lvwb):
    text = "".join(f"Paragraph {n} says {'so ' * n}much.\n\n" for n in range(80))
    path = file("book.txt", text.replace("\n", "\r\n"), "utf-16")
    pieces = [request.pairs[0][1] for request in requests(path)]
    assert ("".join(pieces), len(pieces)) == (text.rstrip(), 7)
    assert all(piece.startswith("Paragraph") for piece in pieces)
    for name, bits in (("base", 2), ("tuned", 1)):
        result = finish(plan(path, name=name), Script(spending(bits, 50), weights=name)).result
    low, high = result.tracks[LOSS].bounds
    assert 1 < low < 1 + 350 / len(text) < high < 1.1
    gap = json.loads(lvwb("compare", "base", "tuned", "--json").out)["tracks"][LOSS]
    assert (gap["n"], gap["difference"], gap["verdict"]) == (7, pytest.approx(-1), "better")


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text("ab \n語", min_size=1, max_size=80), st.integers(2, 12))
def test_cutting_loses_nothing_and_keeps_to_the_size(text, size):
    pieces = list(cut_text(text, size))
    assert "".join(pieces) == text
    assert all(0 < len(piece) <= size for piece in pieces)


def test_a_text_without_spaces_has_no_word_perplexity(file):
    track = finish(plan(file("zh.txt", "語" * 900)), Script(spending(1))).result.tracks[LOSS]
    assert (track.score, track.figures["word_perplexity"]) == (pytest.approx(1), None)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pages.jsonl", jsonl([{"text": "One, two; three."}, {"text": "Four | five"}])),
        ("pages.csv", 'text\n"One, two; three."\nFour | five\n'),
        ("pages.tsv", "id\tcontent\n1\tOne, two; three.\n2\tFour | five\n"),
    ],
)
def test_each_row_of_a_text_column_is_a_document(name, text, file):
    wanted = [ScoreText((("", one),), rolling=True) for one in ("One, two; three.", "Four | five")]
    assert requests(file(name, text)) == wanted


def test_a_plain_texts_encoding_can_be_named(file):
    (request,) = requests(file("a.txt", "Čas\r\nje", "cp852"), data_options="encoding=cp852")
    assert request.pairs == (("", "Čas\nje"),)


def test_a_hub_dataset_is_read_as_a_file_is(hub):
    files = {"test.jsonl": SAME_REPLY["chat.jsonl"]}
    commit = hub.add_repo("org/chats", files, repo_type="dataset")
    assert requests("org/chats")[0].pairs == (("", "Hello."),)
    assert load("org/chats").pinned_data == f"org/chats@{commit}"


def test_a_profile_takes_the_first_rows_and_says_so(file):
    path = file("pages.jsonl", jsonl({"text": f"Page {n}"} for n in range(12)))
    assert requests(path, limit=2)[-1].pairs == (("", "Page 1"),)
    assert "only 10 of the 12 items" in load(path, profile="smoke").notices[0]


def test_tasks_shows_how_the_file_is_read(file, lvwb):
    path = file("mine.csv", "Ask,Say\nHi?,Hello.\n")
    words = "tasks", "--suite", "likelihood", "--data", path, "--columns", "question=Ask,answer=Say"
    report = json.loads(lvwb(*words, "--json").out)
    assert (report["sample_prompt"], report["sample_answer"]) == ("user: Hi?", "Hello.")
    assert report["columns"] == {"question": ["Ask"], "answer": ["Say"]}
    assert report["sets"] == {LOSS: {"questions": 1}}


@pytest.mark.parametrize(
    ("name", "text", "fields", "problem"),
    [
        ("a.txt", " \n", {}, "a.txt is empty"),
        ("a.bin", "GGUF\0\0\x03 and more", {}, "a.bin is not a text file"),
        ("a.csv", "prompt\nHi?\n", {}, "has prompts, but no replies"),
        ("a.pdf", "%PDF-1.7", {}, "is a PDF"),
        ("a.csv", "question,A,B,answer,image\nQ,x,y,A,q.png\n", {}, "No row of a.csv can be"),
        ("a.csv", "x,y\n1,2\n", {}, "has no messages, text or prompt column"),
        ("a.jsonl", jsonl([{"messages": "Hi"}]), {}, "Row 1 .* is not a list of messages"),
        ("a.jsonl", jsonl([{"messages": [CHAT[0] | {"role": "cat"}]}]), {}, "the role 'cat'"),
        ("a.jsonl", jsonl([{"messages": [CHAT[0] | {"content": None}]}]), {}, "other than text"),
        ("a.txt", "Words.", {"shots": 1}, "--shots is for the standard tasks"),
        ("a.txt", "Words.", {"tracks": ("likelihood",)}, "no questions with options"),
        ("a.txt", "Words.", {"configs": ("piqa",)}, "Choose from: text"),
    ],
)
def test_a_file_that_cannot_be_scored_is_refused_with_the_cause(name, text, fields, problem, file):
    with pytest.raises(LvwbError, match=problem):
        load(file(name, text), **fields)
