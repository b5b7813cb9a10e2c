"""Files in the forms that other programs write, and in other languages."""

import pytest

from lvwb_scorer.marking import mark_reply
from lvwb_tui.data import delimited, table
from lvwb_tui.errors import LvwbError

ITEMS = [('Say "hi"?', ("x", "y"), "B", "mc"), ("Half of 5?", (), "2.5", "number")]
EXPORTS = {
    "R write.csv": '"","X","question","A","B","C","answer"\n'
    '"1",1,"Say ""hi""?","x","y",NA,"B"\n"2",2,"Half of 5?",NA,NA,NA,"2.5"\n'
    '"3",3,"Unanswered?",NA,NA,NA,NA\n',
    "R write.table": '"question"\t"choices"\t"answer"\n'
    '"1"\t"Say \\"hi\\"?"\t"c(\\"x\\", \\"y\\")"\t"y"\n"2"\t"Half of 5?"\tNA\t2.5\n',
    "R readr": 'question,A,B,C,answer\n"Say ""hi""?",x,y,NA,B\nHalf of 5?,NA,NA,NA,2.5\n',
    "R jsonlite": '[{"question":["Say \\"hi\\"?"],"choices":["x","y"],"answer":["y"]},'
    '{"question":["Half of 5?"],"answer":[2.5]}]',
    "PowerShell CSV": "#TYPE System.Management.Automation.PSCustomObject\r\n"
    '"Question","A","B","Answer"\r\n"Say ""hi""?","x","y","b"\r\n"Half of 5?",,,"2,5"\r\n',
    "PowerShell JSON": '[{"Question":"Say \\"hi\\"?","Choices":{"value":["x","y"],"Count":2},'
    '"Answer":"y"},{"Question":"Half of 5?","Choices":null,"Answer":2.5}]',
    "Numbers": 'Tabelle 1\r\nFrage;Antwort A;Antwort B;Lösung;\r\n"Say ""hi""?";x;y;b;\r\n'
    "Half of 5?;;;2,50 €;\r\n;;;;\r\n",
    "last commas": '"id","question","A","B","answer"\n1,Say "hi"?,x,y,B,\n2,Half of 5?,,,2.5,\n',
    "Sheets TSV": 'question\tA\tB\tanswer\r\nSay "hi"?\tx\ty\tB\r\nHalf of 5?\t\t\t2.5',
    "Russian letters": 'Вопрос;А;Б;Ответ\nSay "hi"?;x;y;Б\nHalf of 5?;;;2,5\n',
    "Chinese": '题目,选项,答案\nSay "hi"?,A、x B、y,Ｂ\nHalf of 5?,,２.５\n',
    "typed JSON": '// quiz\n[{"question": "Say \\"hi\\"?", "choices": ["x", "y",], "answer": "B"},'
    '\n{"question": "Half of 5?", /* easy */ "answer": 2.5,},\n]',
}


@pytest.mark.parametrize("program", EXPORTS)
def test_each_programs_export_gives_the_same_items(read, program):
    assert read(EXPORTS[program]) == ITEMS


def test_what_pandas_writes(read):
    pandas = pytest.importorskip("pandas")
    rows = [(question, list(choices), answer) for question, choices, answer, _ in ITEMS]
    frame = pandas.DataFrame(rows, columns=["question", "choices", "answer"])
    orients = ("records", "columns", "index", "split", "table")
    files = [frame.to_csv(), frame.to_parquet(), *(frame.to_json(orient=o) for o in orients)]
    assert [read(file) for file in files] == [ITEMS] * len(files)


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ('\t"a, b"\xa0 ', "a, b"),
        ('"Hello" in French?', '"Hello" in French?'),
        ('"Say "hi" now"', '"Say "hi" now"'),
        (r'"Is \sqrt{4} \"two\"?"', r'Is \sqrt{4} "two"?'),
        ('"Open C:\\"', "Open C:\\"),
        ('"a,NA,""NA"",b"', 'a,NA,"NA",b'),
        pytest.param('"' + "x" * 200_000 + '"', "x" * 200_000, id="past csv's usual limit"),
    ],
)
def test_quotes_in_a_cell_are_read_as_they_were_meant(read, cell, text):
    assert read(f'question,answer\n{cell},"yes, sir"\n') == [(text, (), "yes, sir", "exact")]


def test_text_that_looks_like_syntax_is_kept(read, opened):
    assert read('"question","A","B","answer"\n"Namibia?","NM","NA","B"\n')[0][1] == ("NM", "NA")
    assert read('[{"question": "a // b, ]", "answer": 1},]')[0][0] == "a // b, ]"
    assert read("question,answer\nSort it,\"['a', 'b']\"\n")[0][2] == "['a', 'b']"
    (item,) = opened("question,answers\nWhere?,\"['Rome', 'Roma']\"\n").items("questions")
    assert (item.answer, item.meta) == ("Rome", {"accept": ["Roma"]})


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "Łódź czy Gdańsk leży nad morzem"),
        ("cp1250", "Mi Magyarország fővárosa"),
        ("cp1251", "Столица России"),
        ("cp1252", "A café costs £3 – and two"),
        ("cp1253", "Ποιος έγραψε την Ιλιάδα"),
        ("cp1254", "En yüksek dağ hangisidir"),
        ("cp1255", "מה צבע השמיים"),
        ("cp1256", "ما هي عاصمة مصر"),
        ("cp874", "ท้องฟ้าสีอะไร"),
        ("cp932", "日本の首都はどこ"),
        ("gbk", "中国的首都在哪里"),
        ("cp950", "天空是什麼顏色"),
        ("cp949", "한국의 수도는"),
        ("mac_roman", "Où est la fenêtre de l’école"),
    ],
)
def test_a_code_page_is_recognised_and_reported(opened, encoding, text):
    dataset = opened(f"question,answer\n{text},1\n".encode(encoding))
    assert dataset.items("questions")[0].prompt == text
    assert "is not UTF-8" in dataset.notices[0]


def test_a_wrong_guess_on_a_short_file_is_shown_and_can_be_overruled(opened):
    file = "question,answer\nMartínez doesn’t,1\n".encode("mac_roman")
    guessed = opened(file)
    first_word = guessed.items("questions")[0].prompt.split()[0]
    assert f"read as {guessed.facts['encoding']}, which gives {first_word!r}" in guessed.notices[0]
    named = opened(file, "encoding=mac_roman")
    assert (named.items("questions")[0].prompt, named.notices) == ("Martínez doesn’t", [])


@pytest.mark.parametrize(
    ("answer", "notice"),
    [("02-Jan", "date for a fraction"), ("1.23457E+11", "rounding"), ("about 3", "read as text")],
)
def test_an_answer_that_looks_like_an_accident_is_pointed_out(opened, answer, notice):
    notices = opened(f"question,answer\nQ,{answer}\n" + "R,1\n" * 4).notices
    assert any(text.startswith("Row 2") and notice in text for text in notices)


def test_an_answer_typed_in_full_width_letters_accepts_plain_ones(opened):
    (item,) = opened("question,answer\nWhere?,Ｐａｒｉｓ\n").items("questions")
    assert mark_reply(item, "Paris").careful


def test_a_ledgers_negative_is_read_once_the_type_is_given(read):
    file = "question,answer\nQ,(3)\nR,2.5-\n"
    assert [item[2] for item in read(file, "type=number")] == ["-3", "-2.5"]


def test_the_row_limit_counts_rows_and_stops_before_the_rest_is_read(read, monkeypatch):
    for module in (table, delimited):
        monkeypatch.setattr(module, "MAX_ROWS", 2)
    assert len(read('question,answer\n"a\nb\nc",1\n,\n\nd,2\n,\n,\n')) == 2
    unread = ("question,answer\nQ,1,too many\nR,1\nS,1\n", "[" + '{"q": 1, "a": 1},' * 3 + "torn")
    for file in unread:
        with pytest.raises(LvwbError, match="more than 2 rows"):
            read(file)
