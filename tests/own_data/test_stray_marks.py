"""Delimited files in which a stray quote joins rows, or a stray delimiter shifts cells."""

import csv
import io
import random

import pytest

from lvwb_tui.errors import LvwbError

FOUR = [
    ('"Call me Ishmael opens which novel?', "Moby-Dick"),
    ("Capital of Peru?", "Lima"),
    ('How many cm is 10"', "25.4"),
    ("Capital of Mali?", "Bamako"),
]
STRAY = "question\tanswer\n" + "".join(f"{question}\t{answer}\n" for question, answer in FOUR)


def pairs(dataset):
    return [(item.prompt, item.answer) for item in dataset.items("questions")]


@pytest.mark.parametrize(
    ("file", "row"),
    [
        *((STRAY.replace("\t", delimiter), 2) for delimiter in ("\t", ",", ";", "|", ", ")),
        (STRAY.replace("\n", "\r\n").encode("utf-16"), 2),
        (f"My quiz\n{STRAY}\t\n\n", 3),
    ],
    ids=["tab", "comma", "semicolon", "bar", "padded", "Excel's Unicode text", "with a title"],
)
def test_stray_quotes_that_join_rows_are_named_and_can_be_read_as_text(opened, file, row):
    (notice,) = opened(file).notices
    assert notice.startswith(f"Row {row} of quiz.txt: a pair of quotes")
    assert pairs(opened(file, "quoting=none")) == FOUR


def test_quotes_that_open_and_close_in_different_columns_are_named(opened):
    file = 'question\tanswer\nMali?\tBamako\n"Hi means?\thello\nPeru?\tLima\nFive inches?\t5"\n'
    assert any(n.startswith("Row 3 of quiz.txt: a pair of quotes") for n in opened(file).notices)


def test_a_question_that_quotes_a_table_stays_one_question(opened):
    question = "name\tage\nAnn\t3\nWho is three?"
    assert pairs(opened(f'question\tanswer\n"{question}"\tAnn\n')) == [(question, "Ann")]


@pytest.mark.parametrize(
    "rows",
    ['"Hi means?\thello\tx\nCm in 5"\t12.7\ty\n', '"Five inches?\t5"\tx\n'],
    ids=["two lines", "two cells"],
)
def test_quotes_that_may_be_one_cell_are_named(opened, rows):
    assert opened(f"question\tanswer\tnotes\n{rows}").notices[0].startswith("Row 2")


def test_a_file_can_be_declared_to_follow_the_quoting_rules(opened):
    dataset = opened(STRAY, "quoting=standard")
    assert (len(pairs(dataset)), dataset.notices) == (2, [])


@pytest.mark.parametrize(
    ("rows", "row", "text"),
    [
        ("With 3 pears, how many?,3\n12 x 120?,1,440\nPeru?,Lima\n", 2, "3 pears, how"),
        ("Peru?,Lima\n12 x 120?,1,440\n", 3, "1,440"),
        ("Peru?,Lima,\n12 x 120?,1,440,\n", 3, "1,440"),
        ("Peru?,Lima\nPrice?,$1,440.50\n", 3, r"\$1,440.50"),
    ],
)
def test_a_row_that_a_comma_plainly_shifted_is_refused(opened, rows, row, text):
    with pytest.raises(LvwbError, match=f"Row {row} of quiz.txt: the comma in .*{text}"):
        opened(f"question,answer,notes\n{rows}")
    assert not opened(f"question,answer,notes\n{rows}", "quoting=standard").notices


@pytest.mark.parametrize(
    "file",
    [
        "question,answer,notes\nPeru?,Lima,easy\n12 x 120?,1,440\n",
        "question,answer,notes\nPeru?,Lima\nHalf of 5?,2,5\n",
        "question,answer,notes\nPeru?,Lima\nLouvre?,Paris, France\n",
        "question,answer,notes\nPeru?,Lima\nHalf of 1,440?,720\n",
        "question;answer;notes\nPeru?;Lima;easy\nTake 3; add 1;4\n",
        "question|answer|notes\nPeru?|Lima|\nWhat is 1|2?|3|\n",
        "question\tanswer\tnotes\nPeru?\tLima\t\nTwo\twords?\t3\t\n",
    ],
)
def test_a_row_that_may_have_shifted_is_named(opened, file):
    assert any(n.startswith("Row 3") and "one column on" in n for n in opened(file).notices)


@pytest.mark.parametrize(
    "file",
    [
        'question,answer\n"Add 1, 2\nand 3, please",6\n',
        'question\tanswer\n"def f():\n\treturn 1\nWhat is f()?"\t1\n',
        'question,answer,notes,topic\nPeru?,Lima,"two\nlines",maps\n',
        "question,answer,notes\nPeru?,Lima,easy\nSix times 2?,12\n",
        "question,answer,page\nSix times 2?,12,104\nSix times 3?,18,7\n",
        "question,answer,page\nSix times 2?,12,104\nSix times 3?,18,105\n",
        "question, answer, notes\nPeru?, Lima, easy\nSix times 2?, 12\n",
        "prompt,completion,topic\nPeru?, Lima,maps\nChad?, Ndjamena,maps\n",
        "question,answer,A,B,C\nLargest?,C,1,200,300\nSure?,A,yes,no\n",
    ],
)
def test_a_sound_file_gets_no_warning(opened, file):
    assert opened(file).notices == []


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_what_a_csv_library_writes_is_never_refused_or_changed(opened, delimiter):
    draw = random.Random(0)
    pieces = ["x", "1", "440", ", ", ",", ";", "|", '"', "\n", "\t", " "]

    def text():
        return f"q{''.join(draw.choices(pieces, k=draw.randint(0, 5)))}z"

    for _ in range(40):
        rows = [(text(), text(), text()) for _ in range(draw.randint(1, 4))]
        out = io.StringIO()
        csv.writer(out, delimiter=delimiter).writerows([("question", "answer", "notes"), *rows])
        assert pairs(opened(out.getvalue())) == [row[:2] for row in rows]
