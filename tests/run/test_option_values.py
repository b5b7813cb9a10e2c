"""How typed text and Python values become a plan's options."""

from pathlib import Path

import msgspec
import pytest

from lvwb_tui import LvwbError, Plan, load_predictions
from lvwb_tui.cli.commands import app
from lvwb_tui.cli.flags import build_plan, given_flags
from lvwb_tui.plan import OPTIONS, TYPES, flag_of, parse_option
from lvwb_tui.progress import no_progress
from lvwb_tui.run.plans import check_plan, load_workload
from tests.support.scripted import finish

WHOLE = [name for name in OPTIONS if TYPES[name] is int]
FILE_OR_TEXT = [name for name, option in OPTIONS.items() if option.path == "file or text"]


def from_flags(*words):
    _, bound, _ = app.parse_args(["run", "m", *words])
    return build_plan("m", given_flags(bound.arguments["flags"]))


@pytest.mark.parametrize("name", WHOLE)
def test_a_fraction_is_never_rounded_to_a_whole_number(name):
    with pytest.raises(LvwbError, match=rf"{flag_of(name)} '0\.1' is not a whole number"):
        from_flags(flag_of(name), "0.1")
    with pytest.raises(LvwbError, match="not a whole number"):
        Plan(model="m", **{name: 0.1})


@pytest.mark.parametrize(
    "command",
    [
        "speed m --max-tokens 0.5",
        "speed m --repeats 1.5",
        "speed m --contexts 2,000",
        "dataset folder --seed 0.5",
        "tui --port 80.5",
    ],
)
def test_no_other_command_rounds_a_fraction(lvwb, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "whole number" in lvwb(*command.split(), code=1).err


@pytest.mark.parametrize("text", ["0,1", "2,5", "1.000", "10%", "1e-1", "inf", "nan", "1e999999"])
def test_set_up_and_flags_refuse_the_same_numbers(text):
    for read in (lambda: parse_option("limit", text), lambda: from_flags("--limit", text)):
        with pytest.raises(LvwbError, match="not a whole number"):
            read()


@pytest.mark.parametrize("text", ["1000", "1,000", "1000.0", "1e3", "1_000", "0x3e8", " 01000 "])
def test_a_whole_number_may_be_written_in_several_ways(text):
    assert parse_option("limit", text) == from_flags("--limit", text).limit == 1000


@pytest.mark.parametrize("text", ["0,0.5", "512,2,048"])
def test_a_list_of_numbers_takes_no_fraction_and_no_thousands_comma(text):
    with pytest.raises(LvwbError, match="not a list of whole numbers"):
        from_flags("--budgets", text)


@pytest.mark.parametrize("name", FILE_OR_TEXT)
@pytest.mark.parametrize(
    "value",
    [
        "My Prompts/system.prompt",
        "My Prompts/system.v2",
        "my first prompt.TXT",
        "./my prompts/the long one",
        r"C:\My Prompts\system",
        "kept here/a name with many words",
    ],
)
def test_a_path_that_does_not_exist_is_never_sent_as_text(name, value, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "kept here").mkdir()
    with pytest.raises(LvwbError, match="does not exist"):
        check_plan(Plan(model="m", **{name: value}))


@pytest.mark.parametrize("name", FILE_OR_TEXT)
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (" \r\n".encode("utf-16"), "is empty"),
        (rb"{\rtf1\ansi Be brief.}", "is rich text"),
        (b"PK\x03\x04word/document.xml", "a Word document"),
        (b"%PDF-1.7", "is a PDF"),
    ],
)
def test_a_file_without_plain_text_is_refused(name, content, cause, tmp_path):
    (tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(LvwbError, match=cause):
        check_plan(Plan(model="m", **{name: str(tmp_path / "a.txt")}))


@pytest.mark.parametrize(
    ("text", "warned"),
    [
        ("My Prompts/system", True),
        ("my system prompt.yaml", True),
        ("Answer yes/no.", False),
        ("/no_think Be brief", False),
        ("Be brief", False),
    ],
)
def test_text_is_sent_as_given_with_a_notice_if_it_could_be_a_path(text, warned):
    plan = Plan(model="", suite="pack", system_prompt=text)
    workload = load_workload(plan, no_progress)
    assert workload.settings["system_prompt"] == text
    assert [text in notice for notice in workload.notices] == ([True] if warned else [])


@pytest.mark.parametrize(
    "name", ["model", "data", "out", "file", "subfolder", *(n for n in OPTIONS if OPTIONS[n].path)]
)
def test_a_path_is_stored_as_its_text(name):
    given, text = (Plan(**{"model": "m", name: v}) for v in (Path("a b.txt"), "a b.txt"))
    assert msgspec.json.encode(given) == msgspec.json.encode(text)


@pytest.mark.parametrize(
    ("name", "given", "stored"),
    [
        ("tracks", "answer", ("answer",)),
        ("tracks", "answer, reason", ("answer", "reason")),
        ("tracks", {"reason", "answer"}, ("answer", "reason")),
        ("configs", ["b", "a,c"], ("b", "a,c")),
        ("budgets", "0,128", (0, 128)),
        ("budgets", 128, (128,)),
        ("budgets", [0, "128"], (0, 128)),
        ("difficulty", ["easy", "hard"], "easy,hard"),
        ("limit", "5", 5),
        ("data", None, ""),
    ],
)
def test_a_plan_takes_values_in_their_usual_python_forms(name, given, stored):
    assert getattr(Plan(model="m", **{name: given}), name) == stored


def test_a_value_that_is_no_text_is_refused_by_its_field():
    with pytest.raises(LvwbError, match="A plan's notes cannot be"):
        Plan(model="m", notes={"question": "Ask"})


def test_a_plan_of_paths_and_plain_strings_runs(tmp_path):
    (quiz := tmp_path / "quiz.csv").write_text("question,answer\n1+2?,3\n")
    ending = finish(Plan(model="tiny", data=quiz, tracks="answer", out=tmp_path / "out"))
    assert [prediction.track for prediction in load_predictions(ending.path)] == ["answer"]
    assert ending.path.parent == tmp_path / "out"


def test_the_help_shows_its_example_of_thinking_markers(lvwb):
    words = lvwb("help", "run").out.replace("│", " ").split()
    assert "'<think> </think>'" in " ".join(words)
