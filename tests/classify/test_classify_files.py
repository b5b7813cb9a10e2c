"""How the classify suite reads files and `--labels`, and what it then shows the model."""

import json

import pytest

from lvwb_tui.errors import LvwbError
from lvwb_tui.plan import Plan
from lvwb_tui.progress import no_progress
from lvwb_tui.run.plans import describe_data
from tests.support.classify import plan


@pytest.fixture
def describe(tmp_path):
    def describe_(content, **fields):
        (path := tmp_path / "data.txt").write_text(content, encoding="utf-8")
        return describe_data(plan(path, **fields), no_progress)

    return describe_


def shown(report):
    return [line[2:] for line in report.sample_prompt.splitlines() if line.startswith("- ")]


def labelled(*labels):
    return "text;label\n" + "".join(f"Text {n};{label}\n" for n, label in enumerate(labels))


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (("spam", "ham", "Spam ", "SPAM", "spam"), ["ham", "spam"]),
        (("bug report", "bug  report", "bug\xa0report", "idea"), ["bug report", "idea"]),
        (("10", "2", "2.0", "2,0", "2E+00", "-1", "02"), ["-1", "2", "10"]),
        (("TRUE", "false", "true"), ["False", "True"]),
        (("C", "C++", "None"), ["C", "C++", "None"]),
    ],
)
def test_spellings_of_a_label_are_one_class(describe, labels, classes):
    assert shown(describe(labelled(*labels))) == classes


@pytest.mark.parametrize(
    "content",
    [
        "Review,Sentiment\nGood,pos\nBad,neg\n",
        "Export of Monday\n\nlabel\ttweet\npos\tGood\nneg\tBad\n",
        "Complaint,category\nGood,pos\nBad,neg\n",
        '{"text": "Good", "label": 1, "label_text": "pos"}\n'
        '{"text": "Bad", "label": 0, "label_text": "neg"}\n',
        "text,label,split\nGood,pos,test\nBad,neg,test\nFine,pos,train\n",
    ],
)
def test_other_layouts_give_the_same_rows(describe, content):
    assert describe(content).fingerprint == describe("text,label\nGood,pos\nBad,neg\n").fingerprint


def test_columns_can_be_named(describe):
    report = describe("a,b,c\nx,Good,pos\ny,Bad,neg\n", columns="text=b,label=c")
    assert (report.columns, report.sample_answer) == ({"text": ["b"], "label": ["c"]}, "pos")


@pytest.mark.parametrize(
    ("labels", "option", "classes", "first"),
    [
        ("10", "bad,good", ["bad", "good"], "good"),
        ("21", "bad,good", ["bad", "good"], "good"),
        ("02", "bad,fair,good", ["bad", "fair", "good"], "bad"),
        ("10", "1=good: praise, or thanks,0=bad", ["good: praise, or thanks", "bad"], "good"),
        ("10", '{"bad": 0, "good": 1}', ["bad", "good"], "good"),
        (("true", "false"), "true=spam;false=ham", ["spam", "ham"], "spam"),
        (("pos", "neg"), "POS: praise\nneg: blame", ["pos: praise", "neg: blame"], "pos"),
        (("pos", "neg"), "pos=praise", ["pos: praise", "neg"], "pos"),
        (("pos", "pos"), "pos,neg", ["pos", "neg"], "pos"),
    ],
)
def test_labels_name_and_describe_the_classes(describe, labels, option, classes, first):
    report = describe(labelled(*labels), labels=option)
    assert (shown(report), report.sample_answer) == (classes, first)


@pytest.mark.parametrize(
    ("content", "option", "cause"),
    [
        (labelled(1, 2), "a,b,c,d", "unclear which of the 4 entries"),
        (labelled("pos", "neg"), "pos,negative", "lacks the data's neg, and has negative"),
        (labelled(0, 1), "0=same,1=Same", "two meanings"),
        (labelled("pos", "pos"), "", "Every row of data.txt has the label 'pos'"),
        (labelled("pos", "#REF!"), "", "Row 3 of data.txt: its label is the spreadsheet error"),
        (labelled(*range(301)), "", "301 different labels"),
        ('{"text": "Hi", "label": ["a", "b"]}\n', "", "several labels"),
        ("Good,pos\nBad,neg\n", "", "no text or label column"),
    ],
)
def test_what_is_unclear_is_refused(describe, content, option, cause):
    with pytest.raises(LvwbError, match=cause):
        describe(content, labels=option)


@pytest.mark.parametrize(
    ("labels", "notice"),
    [
        (("spam", "Spam", "ham"), "'Spam', 'spam' count as one class"),
        (("not_spam", "not spam"), "count as different classes"),
        (("spam", "ham", ""), "Row 4 of data.txt has no label"),
        (("spam", "ham", "NA"), "'NA' counts as a class"),
        ((0, 1, "about 1"), "'about 1' counts as a class too"),
        ((0, 1), "do not tell the model what they mean"),
    ],
)
def test_what_may_be_an_accident_is_said(describe, labels, notice):
    assert notice in " ".join(describe(labelled(*labels)).notices)


def test_tasks_previews_the_prompt_under_every_flag(lvwb, tmp_path):
    (data := tmp_path / "d.csv").write_text(
        "title,text,label,split\nA,Good,1,test\nB,Bad,0,test\nC,Fine,1,train\n"
    )
    (task := tmp_path / "task.txt").write_text("Rate it.\n")
    flags = ["--labels", "0=bad,1=good", "--instruction", task, "--shots", 1, "--json"]
    flags += ["--prompt-template", "{title}: {text}", "--system-prompt", "Be brief."]
    report = json.loads(lvwb("tasks", "--suite", "classify", "--data", data, *flags).out)
    assert [turn["content"] for turn in report["sample_messages"]] == [
        "Be brief.",
        "Rate it.\n\nClasses:\n- bad\n- good\n\nC: Fine\nClass: good\n\nA: Good",
    ]


@pytest.mark.parametrize(
    ("content", "pointed"),
    [
        (labelled("pos", "neg", "neg"), True),
        (labelled("Paris", "Rome", "Oslo"), False),
        ("question,answer,category\n1+1?,2,x\n2+2?,4,x\n3+3?,6,y\n4+4?,8,y\n", False),
        ("question,label\nOne?,A\nTwo?,B\nThree?,A\nFour?,B\n", False),
    ],
)
def test_a_plain_run_points_to_the_suite(tmp_path, content, pointed):
    (path := tmp_path / "data.csv").write_text(content)
    notices = describe_data(Plan(model="", data=str(path)), no_progress).notices
    assert ("--suite classify" in " ".join(notices)) == pointed


def test_a_plain_run_that_cannot_read_the_file_points_to_the_suite(tmp_path):
    (path := tmp_path / "data.csv").write_text("review,sentiment\n" + "Good,pos\nBad,neg\n" * 2)
    with pytest.raises(LvwbError, match="--suite classify"):
        describe_data(Plan(model="", data=str(path)), no_progress)


def reviews(folder, labels=("Bug", "Pricing")):
    rows = "".join(f"{n},Review number {n},{labels[n % len(labels)]}\n" for n in range(8))
    (path := folder / "reviews.csv").write_text(f"Stars,Review Body,Triage Bucket\n{rows}")
    return path


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--columns", "text=Review Body,label=Triage Bucket"], "use --suite classify."),
        ([], "--suite classify --columns text=NAME,label=NAME"),
        (["--suite", "classify", "--columns", "text=Body,label=Stars"], "'Body' for the text"),
        (["--suite", "classify", "--columns", "text=Stars,label=Bin"], "'Bin' for the label"),
        (["--suite", "classify", "--columns", "txt=Body"], "Choose from: text, label,"),
        (["--suite", "classify", "--columns", "text=A,question=B"], "names the text twice"),
    ],
)
def test_an_error_about_columns_names_the_suite_and_its_roles(lvwb, tmp_path, flags, message):
    assert message in lvwb("tasks", "--data", reviews(tmp_path), *flags, code=1).err


@pytest.mark.parametrize(
    ("labels", "pointed"),
    [
        (("Bug", "Pricing"), True),
        (("Paris", "Rome", "Oslo", "Bern"), False),
        (("yes", "no"), False),
        (("12", "13"), False),
    ],
)
def test_a_named_column_of_a_few_words_points_to_the_suite(lvwb, tmp_path, labels, pointed):
    flags = (
        "--data",
        reviews(tmp_path, labels),
        "--columns",
        "question=Review Body,answer=Triage Bucket",
    )
    assert ("--suite classify" in lvwb("tasks", *flags).out) == pointed


@pytest.mark.parametrize(
    "labels", [["bad, or worse", "good/fine"], {0: "bad, or worse", 1: "good/fine"}]
)
def test_python_gives_columns_and_labels_as_dicts_and_lists(tmp_path, labels):
    columns = {"text": ["Stars", "Review Body"], "label": "Triage Bucket"}
    asked = plan(reviews(tmp_path, ("0", "1")), columns=columns, labels=labels)
    report = describe_data(asked, no_progress)
    assert asked.columns == "text=Stars+Review Body,label=Triage Bucket"
    assert "- bad, or worse\n- good/fine" in report.sample_prompt
    assert "no file" not in " ".join(report.notices)
