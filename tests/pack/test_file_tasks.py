import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from lvwb_tui import LvwbError, Plan, load_predictions, rescore
from lvwb_tui.exchange import Failed
from lvwb_tui.progress import no_progress
from lvwb_tui.suites.pack import marking
from lvwb_tui.suites.pack.cases import Case, open_pack
from lvwb_tui.suites.pack.file_tasks.attempt import file_task
from lvwb_tui.suites.pack.file_tasks.folder import MAX_FILE_CHARACTERS, Refused, with_files
from lvwb_tui.suites.pack.file_tasks.marking import check, weaknesses
from lvwb_tui.suites.pack.workload import describe_data
from lvwb_tui.suites.steps import as_reply
from lvwb_tui.tui.inspector.item_text import own_sections
from tests.support.scripted import Script, finish, said

EXAMPLE = Path(__file__).parents[2] / "examples/file-tasks.yaml"


def write(path, text):
    return as_reply("write_file", {"path": path, "text": text})


def on(tool, path):
    return as_reply(tool, {"path": path})


def answer(text=""):
    return as_reply("finish", {"answer": text})


MENDED = "open('total.txt', 'w').write(str(sum(map(int, open('amounts.txt')))))"
SOLUTIONS = {
    "greeting": [write("./hello.txt", "good morning\r\n"), answer()],
    "capital": [write("capital.txt", "PARIS"), answer()],
    "door-code": [on("read_file", "door.txt"), answer("It is 5192.")],
    "port": [as_reply("list_files", {}), write("port.txt", "6543"), answer()],
    "clean-up": [on("delete_file", "scratch.tmp"), answer()],
    "shopping": [write("shopping.txt", "lentils\nonions\nrice\n"), answer()],
    "checksum": [on("run_python", "checksum.py"), answer("4675")],
    "mend": [
        on("run_python", "total.py"),
        write("total.py", MENDED),
        on("run_python", "total.py"),
        answer(),
    ],
}


def case(prompt="Do it.", **metadata):
    return Case(id="a", prompt=prompt, evaluator="agentic_file_check", metadata=metadata)


def played(one, replies, run_code=False, **fields):
    request = marking.request_for(one, thinking=False, seed=0, system_prompt="")
    attempt = file_task("pack", one, request, run_code=run_code, detect=True).attempt()
    (request,) = next(attempt)
    with pytest.raises(StopIteration) as end:  # noqa: PT012
        for reply in replies:
            sent = reply if isinstance(reply, Failed) else said(request, reply, **fields)
            (request,) = attempt.send([sent])
    return end.value.value[0]


def solver():
    ids = {one.case.prompt: one.case.id for one in open_pack(str(EXAMPLE)).cases}

    def respond(request):
        steps = SOLUTIONS[ids[request.messages[1].content.partition("\n\nInvalid")[0]]]
        return said(request, steps[len(request.messages) // 2 - 1])

    return Script(respond=respond, unable={"call tools": "its template shows it no tools"})


def test_the_example_is_solved_replayed_and_rescored_and_python_gives_another_board(monkeypatch):
    pytest.importorskip("wasmtime")
    plan = Plan(model="tiny", suite="pack", data=str(EXAMPLE), profile="standard")
    assert describe_data(plan, no_progress).notices == []
    without, first = finish(plan, solver()), finish(replace(plan, run_code=True), solver())
    assert [p.id for p in load_predictions(without.path) if not p.correct] == ["mend"]
    assert without.result.tracks["pack"].board.id != first.result.tracks["pack"].board.id
    lines = {p.id: p for p in load_predictions(first.path)}
    shown = own_sections(lines["mend"]).plain
    for part in ("● 3 run_python", "TypeError", "total.txt was created.\n  + 10172"):
        assert part in shown
    assert "4675" in dict(lines["checksum"].sections)["Step 1: run_python"]

    again = finish(replace(plan, run_code=True), idle := solver())
    assert idle.answered == []
    assert {p.id: p.sections for p in load_predictions(again.path)} == {
        name: p.sections for name, p in lines.items()
    }
    monkeypatch.delattr("lvwb_tui.sandbox.run_python")
    assert rescore(first.path)["pack"]["accuracy"] == 1
    forged = replace(lines["port"], details={"replies": [write("port.txt", "8080"), answer()]})
    lost = replace(lines["mend"], details=lines["mend"].details | {"runs": []})
    outcomes = marking.rescore([forged, lost]).outcomes
    assert (outcomes["wrong"], outcomes["error"]) == (1, 1)


def test_a_script_cannot_break_the_folders_limits_and_a_missing_module_is_an_error():
    pytest.importorskip("wasmtime")
    one = case(success={"files": {"0.txt": {}}})
    steps = [on("run_python", "a.py"), answer()]
    many = "for n in range(101): open(f'{n}.txt', 'w').close()"
    p = played(one, [write("a.py", many), *steps], run_code=True)
    assert p.outcome == "wrong"
    assert "at most 100 files" in dict(p.sections)["Step 2: run_python"]
    assert "numpy" in played(one, [write("a.py", "import numpy"), *steps], run_code=True).error


def test_an_echo_of_the_prompt_meets_no_criterion_and_the_weak_case_is_named():
    prompt = "Put the word Amber in a.txt, then reply DONE."
    one = case(
        prompt, success={"files": {"a.txt": {"contains": "amber"}}, "answer_contains": "done"}
    )
    echo = played(one, [write("a.txt", prompt.upper()), answer(prompt.replace(" ", "\n"))])
    assert dict(echo.sections)["Failed criteria"].count("only a copy of the prompt has it") == 2
    assert check(one, f"{prompt} Done.", {"a.txt": f"{prompt}\nam ber"}).passed
    assert not check(one, "<think>done</think>No.", {"a.txt": "amber"}).passed
    assert list(weaknesses(one)) == ["passes on text copied from its prompt"]
    files = {"in.txt": "port 77"}
    for path, flaw in (("in.txt", "if the model does nothing"), ("b.txt", "on a copy of in.txt")):
        weak = case(setup_files=files, success={"files": {path: {"contains": "77"}}})
        assert list(weaknesses(weak)) == [f"passes {flaw}"]


def test_each_way_of_ending_is_told_apart():
    one = case(success={"files": {"a.txt": {"equals": "x"}}}, max_steps=4)
    p = played(one, [write("a.txt", text) for text in "abcd"])
    assert (p.outcome, p.why) == (
        "out_of_budget",
        "It reached its limit of 4 steps. It meets 0 of 1 criteria. "
        "Expected: a.txt equals 'x', but it is 'd'.",
    )
    p = played(one, [on("read_file", "b.txt")] * 3)
    assert (p.outcome, p.extracted) == ("wrong", "(no answer)")
    assert "the last three were the same" in p.why
    assert "there is no file b.txt" in dict(p.sections)["Step 1: read_file"]
    assert "cut off" not in p.why
    p = played(one, ['{"thought'] * 6, finish="length")
    assert (p.outcome, "A reply was cut off" in p.why) == ("out_of_budget", True)
    assert played(one, [write("a.txt", "x"), Failed("It is too long.")]).outcome == "error"
    p = played(one, [on("run_python", "a.py")] * 2 + [answer()])
    assert "Step 1: no valid reply" in dict(p.sections)


@pytest.mark.parametrize(
    "written",
    [
        *({path: ""} for path in ("/a", "../a", "b/../../a", "..\\a", "", "b/", "a\0", "a" * 201)),
        {"a": "", "a/b": ""},
        {"a": "x" * (MAX_FILE_CHARACTERS + 1)},
        dict.fromkeys("abcde", "x" * MAX_FILE_CHARACTERS),
    ],
)
def test_the_folder_refuses_bad_paths_and_sizes(written):
    with pytest.raises(Refused):
        with_files({}, written)


@pytest.mark.parametrize(
    ("key", "value", "problem"),
    [
        ("success", {}, "has no criterion"),
        ("success", {"answer": "x"}, "is wrong: Object contains unknown field answer"),
        ("success", {"answer_contains": [" "]}, "is wrong at success.answer_contains: a blank"),
        (
            "success",
            {"files": {"a": {"contains": [[]]}}},
            "is wrong at success.files.a.contains[0]",
        ),
        ("success", {"files": {"a": {"absent": True, "equals": ""}}}, "is wrong: a cannot both"),
        ("setup_files", {"../a": ""}, "is wrong: '../a' is outside the folder"),
        ("setup_files", {"a": "", "./a": ""}, "is wrong: a is given twice"),
        ("setup_files", {"a": {}}, "is wrong at setup_files.a: Expected str"),
        ("max_steps", 0, "is wrong: Expected int >= 1"),
    ],
)
def test_a_mistake_is_named_by_its_place(tmp_path, key, value, problem):
    fields = {key: value, "id": "a", "prompt": "x", "evaluator": "agentic_file_check"}
    fields.setdefault("success", {"answer_contains": 7})
    lines = [f"{name}: {json.dumps(given)}" for name, given in fields.items()]
    (path := tmp_path / "pack.yaml").write_text("\n".join(["# A pack", *lines]))
    with pytest.raises(LvwbError) as raised:
        open_pack(str(path))
    assert f"pack.yaml:2: {key} {problem}" in raised.value.cause


def test_on_the_thinking_track_half_of_a_steps_tokens_are_for_thought():
    one = case(success={"answer_contains": "x"})
    request = marking.request_for(one, thinking=True, seed=0, system_prompt="")
    task = file_task("pack@thinking", one, request, run_code=False, detect=True)
    assert task.needs == ("think, then follow a schema",)
    assert next(task.attempt())[0].thinking_budget == 512
