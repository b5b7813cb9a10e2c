import csv
import io
import json

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lvwb_tui.data import table
from lvwb_tui.errors import LvwbError
from tests.support.data import jsonl

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
CLEAN = 'question,answer\n"Half of 5, café?",2.5\nMetres in 12 km?,12000\nWhere?,Zürich\n'
ITEMS = [
    ("Half of 5, café?", (), "2.5", "number"),
    ("Metres in 12 km?", (), "12000", "number"),
    ("Where?", (), "Zürich", "exact"),
]
ROWS = [{"Question": item[0], "ANSWER": item[2]} for item in ITEMS]


def as_csv(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


def as_parquet(rows):
    out = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), out)
    return out.getvalue()


ENCODINGS = ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "mac_roman", "cp850"]
SAVED = {name: CLEAN.encode(name) for name in ENCODINGS} | {
    "old mac lines": CLEAN.replace("\n", "\r"),
    "title": "My quiz\n\n" + CLEAN + ",\n\n",
    "german": "sep=;\nQuestion;Answer\nHalf of 5, café?;2,5\n"
    "Metres in 12 km?;12.000\nWhere?;Zürich",
    "total": CLEAN + "Total,12002.5",
    "thousands": CLEAN.replace("12000", '"12,000"'),
    "floats": CLEAN.replace("12000", "12000.0"),
    "padded": CLEAN.replace('?",', '?" , ').replace("answer", " answer "),
    "empty columns": "".join(f",{line},\r\n" for line in CLEAN.splitlines()),
    "json": json.dumps({"data": ROWS}, indent=2),
    "json lines": jsonl(ROWS),
    "json columns": json.dumps({key: [row[key] for row in ROWS] for key in ROWS[0]}),
    "parquet": as_parquet(ROWS),
}


@pytest.mark.parametrize("way", SAVED)
def test_however_a_file_is_saved_it_gives_the_same_items(read, way):
    assert read(SAVED[way]) == ITEMS


@pytest.mark.parametrize("answer", ["B", "(b)", "green", "GREEN", "B) green"])
@pytest.mark.parametrize(
    "choices",
    [
        ["red", "green"],
        '["red", "green"]',
        "['red' 'green']",
        "red | green",
        "A) red B) green",
        {"text": ["red", "green"], "label": ["A", "B"]},
        "{'text': array(['red', 'green'], dtype=object), 'label': array(['A', 'B'], dtype=object)}",
        {"B": "green", "A": "red"},
    ],
)
def test_choices_and_answers_in_their_usual_forms(read, choices, answer):
    row = {"question": "Grass?", "choices": choices, "answer": answer}
    assert read(jsonl([row])) == [("Grass?", ("red", "green"), "B", "mc")]


def test_option_columns_may_be_numbered_and_have_gaps(read):
    file = "question,Option 1,option_2,OPTION3,answer\nGrass?,red,,green,3.0\n"
    assert read(file) == [("Grass?", ("red", "green"), "B", "mc")]


@pytest.mark.parametrize(
    ("file", "cause", "answers"),
    [
        (
            "question,choices,answer\nQ,2|3|4,2\n",
            r"Row 2.*'2' could be the option's text \('2'\) or an index from 0 \('4'\)",
            {"answers=text": "A", "answers=index0": "C", "answers=index1": "B"},
        ),
        (
            "question,A,B,answer\nBlood?,B,O,B\n",
            "Row 2.*could be a letter",
            {"answers=letter": "B", "answers=text": "A"},
        ),
        (
            'question,answer\nQ,"1,234"\n',
            "Row 2.*could be 1234 or 1.234",
            {"decimal=point": "1234", "decimal=comma": "1.234", "type=exact": "1,234"},
        ),
    ],
)
def test_an_ambiguous_answer_is_named_and_can_be_settled(read, file, cause, answers):
    with pytest.raises(LvwbError, match=cause):
        read(file)
    assert {option: read(file, option)[0][2] for option in answers} == answers


def test_one_clear_row_settles_the_index_base(read):
    file = "question,choices,answer\nQ,x|y,1\nR,x|y,{}\n"
    assert [read(file.format(other))[0][2] for other in (0, 2)] == ["B", "A"]


def test_columns_can_be_named_and_joined(read):
    file = "Text,Ask,Right answer\nIt rains.,Wet?,yes\n"
    items = read(file, columns="question=text+ask, answer=Right answer")
    assert items == [("It rains.\n\nWet?", (), "yes", "exact")]


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (b"PK\x03\x04", "Excel.*save the sheet as CSV"),
        ("", "is empty"),
        ("question,answer\n", "no row with both"),
        ("Ask,Key\nQ,1\n", "'Ask', 'Key'.*--columns question=NAME,answer=NAME"),
        ("question,answer\nOne, two?,3\n", "Row 2.*more cells"),
        ('question,answer\n"Q,1\nR,2\n', "Row 2.*never closed"),
        ("question,answer,Answer\nQ,1,2\n", "two columns"),
        ("question,answer\nQ,(3)\n", "Row 2.*negative number or text"),
        ("question,answer\nQ,3-\n", "Row 2.*negative number or text"),
        ("question,answer\nQ,#N/A\n", "Row 2.*spreadsheet error"),
        ("question,A,B,answer\nQ,x,y,A\nR,x,y,E\n", "Row 3.*names none"),
        ('{"question": "Q", "answer": 1}\n{"question": "R', "Line 2.*not valid JSON"),
        ('{"question": "Q", "answer": "1", "x": ' + "[" * 70 + "]" * 70 + "}", "64 levels"),
        pytest.param("[" * 100_000, "64 levels", id="very deep"),
        (b"question,answer\nQ,1\n\x01\x02\xe9\x03", "Line 3.*not valid utf-8.*encoding="),
    ],
)
def test_a_bad_file_gets_its_cause(read, file, message):
    with pytest.raises(LvwbError, match=message):
        read(file)


def test_a_file_of_mixed_encodings_is_reported_and_is_refused_as_utf8(opened):
    file = "question,answer\nZürich,é\n".encode() + b"caf\xe9,1\n"
    assert "is not UTF-8 and was read as" in opened(file).notices[0]
    with pytest.raises(LvwbError, match=r"Line 3.*not valid utf-8"):
        opened(file, "encoding=utf-8")


@pytest.mark.parametrize(("limit", "message"), [("MAX_ROWS", "2 rows"), ("MAX_BYTES", "MiB")])
def test_limits(read, monkeypatch, limit, message):
    monkeypatch.setattr(table, limit, 2)
    with pytest.raises(LvwbError, match=message):
        read(CLEAN)


texts = st.text("ab é,;\"\t\n|'", max_size=8).map(lambda text: f"w{text}z")


@seeded
@given(
    st.lists(st.tuples(texts, texts, texts, st.sampled_from("AB")), min_size=1, max_size=4),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le"]),
)
def test_any_text_survives_any_format(read, rows, delimiter, encoding):
    header = ("question", "A", "B", "answer")
    expected = [(question, (a, b), answer, "mc") for question, a, b, answer in rows]
    assert read(as_csv([header, *rows], delimiter=delimiter).encode(encoding)) == expected
    assert read(jsonl(dict(zip(header, row, strict=True)) for row in rows)) == expected


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text("AB1,.[]{}'\" |", max_size=6),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["text", "label", "type", "q"]), inner, max_size=3)
    ),
    max_leaves=6,
)
shapes = [("question", "choices", "answer"), ("state", "questions", "gold")]


@seeded
@given(st.sampled_from(shapes), st.tuples(values, values, values), st.binary(max_size=20))
def test_nonsense_is_read_or_refused_but_never_crashes(opened, names, cells, junk):
    row = json.dumps(dict(zip(names, cells, strict=True))).encode()
    for content in (row, b"question,answer\n" + junk):
        try:
            dataset = opened(content)
        except LvwbError:
            continue
        assert dataset.sets("answer") or dataset.sets("decide")
