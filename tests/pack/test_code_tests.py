import json
import threading
from importlib.util import find_spec

import pytest

from lvwb_tui import LvwbError, Plan, load_predictions, rescore, sandbox
from lvwb_tui.analysis.loaded_run import load_run
from lvwb_tui.analysis.verdicts.runs import run_verdict
from lvwb_tui.evaluators.base import CannotMark
from lvwb_tui.evaluators.checking import evaluate, faults
from lvwb_tui.evaluators.code_finding import find_code
from lvwb_tui.progress import no_progress
from lvwb_tui.run.events import RunCancelled, RunFailed
from lvwb_tui.run.runner import Run
from lvwb_tui.sandbox import building, running
from lvwb_tui.store.preferences import find_user_preset, save_user_preset
from lvwb_tui.suites.pack.workload import describe_data, load_workload
from tests.support.scripted import Script, finish, said

needs_sandbox = pytest.mark.skipif(not find_spec("wasmtime"), reason="needs the sandbox extra")
RIGHT, WRONG = "def double(x):\n    return 2 * x", "def double(x):\n    return x + 2"
TESTS = "assert double(2) == 4\nassert double(5) == 10\n"
CASE = {"id": "double", "prompt": "Write double.", "evaluator": "unit_test", "expected": TESTS}
HUMAN_EVAL = {
    "task_id": "Own/0",
    "prompt": 'from typing import Any\n\ndef double(x: Any):\n    """Return twice x."""\n',
    "entry_point": "double",
    "canonical_solution": "    return 2 * x\n",
    "test": "def check(candidate):\n    assert candidate(5) == 10\n",
}
MBPP = {
    "task_id": 7,
    "text": "Write a function to double a number.",
    "code": RIGHT,
    "test_setup_code": "five = 5",
    "test_list": ["assert double(five) == 10"],
}


@pytest.fixture
def plan(tmp_path):
    def for_cases(*cases, **options):
        (path := tmp_path / "pack.jsonl").write_text("\n".join(map(json.dumps, cases)))
        return Plan(model="tiny", suite="pack", data=str(path), **{"run_code": True} | options)

    return for_cases


def saying(text):
    return Script(respond=lambda request: said(request, text))


def mark(reply, tests=TESTS, **options):
    return evaluate("unit_test", reply, tests, options)


@pytest.mark.parametrize(
    "reply",
    [
        RIGHT,
        f"Here it is:\n\n```python\n{RIGHT}\n```\nIt doubles.",
        f"Here it is: ```Python\n{RIGHT}```",
        f"Here it is:\n{RIGHT}\n\nIt doesn't change x.",
        f"```\n{RIGHT}",
        f"```sh\npython a.py\n```\n```py\n{RIGHT}\n```\n```python\nprint(double(input()))\n```",
        f"```python\n{RIGHT}\n```\nOr:\n```python\ndef double(x):\n    return (",
        f"{RIGHT}\n\nUse it like this:\n```\ndouble(2)\n```",
        "1. Define it:\r\n   ```python\r\n   def double(x):\r\n       return 2 * x\r\n   ```",
    ],
)
def test_code_is_found_among_prose(reply):
    assert find_code(reply).strip() == RIGHT


@needs_sandbox
@pytest.mark.parametrize(
    "reply",
    [
        "",
        "Write double.",
        WRONG,
        "def double(x:\n    return 2 * x",
        f"{RIGHT}\nimport sys\nsys.exit(0)",
        f"{RIGHT}\nimport os\nos._exit(0)",
        "def double(x):\n    raise SystemExit",
        f"{WRONG}\nprint('Every assertion held.', '{{\"ending\": \"finished\"}}')",
        f"{WRONG}\nimport sys\nsys.excepthook = lambda *_: None",
        f"{WRONG}\nimport builtins\nbuiltins.exec = builtins.compile = lambda *_: None",
        f"```python\n{WRONG}\ndef unused():\n    '''",
        f"```python\n{WRONG}\nif False: \\",
    ],
)
def test_only_assertions_that_ran_to_their_end_pass(reply):
    assert not mark(reply).passed


@needs_sandbox
def test_tests_that_catch_exceptions_hide_no_failure():
    caught = "try:\n    assert double(5) == 10\nexcept Exception:\n    pass"
    raising = "def double(x):\n    raise ValueError"
    assert [mark(code, caught).passed for code in (RIGHT, WRONG, raising)] == [True, False, False]
    refusal = "try:\n    double(5)\n    assert False\nexcept Exception:\n    pass"
    assert [mark(code, refusal).passed for code in (RIGHT, raising)] == [False, True]
    with pytest.raises(CannotMark, match="None of the tests' assertions"):
        mark(WRONG, "def test_double():\n    assert double(5) == 10")


@pytest.mark.parametrize(
    ("tests", "fault"), [("print(1)", "no assert"), ("assert (", "not Python")]
)
def test_tests_that_cannot_fail_are_a_mistake(tests, fault):
    assert fault in dict(faults("unit_test", tests, {}))["expected"]


@needs_sandbox
def test_a_run_shows_the_failed_assertion_and_later_readers_run_no_code(plan, monkeypatch):
    ending = finish(plan(CASE), saying(WRONG))
    (line,) = load_predictions(ending.path)
    assert line.outcome == "wrong"
    assert dict(line.sections)["Failed assertion"] == "assert double(5) == 10\nIts left side was 7."
    passed = finish(plan(CASE, fresh=True), saying(f"{RIGHT}\nif __name__ == '__main__': input()"))
    monkeypatch.setattr(sandbox, "run_python", lambda *_, **__: pytest.fail("It ran code."))
    assert [rescore(run.path)["pack"]["accuracy"] for run in (ending, passed)] == [0, 1]
    stubbed = CASE | {"prompt": RIGHT}
    assert describe_data(plan(stubbed), no_progress).notices == []


@needs_sandbox
def test_a_missing_module_is_an_error_and_no_wrong_answer(plan):
    other = CASE | {"id": "other", "prompt": "Say nothing."}
    replies = {"Write double.": f"import numpy\n{RIGHT}", "Say nothing.": ""}
    script = Script(respond=lambda request: said(request, replies[request.messages[-1].content]))
    line, _ = load_predictions(finish(plan(CASE, other), script).path)
    assert (line.outcome, "has no module numpy" in line.error) == ("error", True)


@needs_sandbox
@pytest.mark.parametrize(
    ("problem", "reply", "passes"),
    [
        (HUMAN_EVAL, "def double(x: Any):\n    return 2 * x", True),
        (HUMAN_EVAL, "y = 2 * x\n    return y", True),
        (HUMAN_EVAL, HUMAN_EVAL["prompt"], False),
        (MBPP, RIGHT, True),
        (MBPP, WRONG, False),
    ],
)
def test_human_eval_and_mbpp_files_are_packs(plan, problem, reply, passes):
    (line,) = load_predictions(finish(plan(problem), saying(reply)).path)
    assert (line.id, line.correct, line.error) == (str(problem["task_id"]), passes, "")
    assert "2 * x" not in line.prompt


JUDGED = {"id": "kind", "prompt": "Greet me.", "evaluator": "llm_judge", "rubric": "It greets."}


def test_tasks_takes_the_flags_that_it_names(plan, lvwb):
    command = "tasks", "--suite", "pack", "--data", plan(CASE, JUDGED).data
    assert lvwb(*command).out.count("N/A") == 2
    out = lvwb(*command, "--run-code", "--judge", "smollm2-360m-instruct").out
    assert "N/A" not in out
    assert "    assert double(2) == 4\n    assert double(5) == 10\n" in out


def test_the_verdict_says_how_to_run_the_cases_that_were_left_out(plan):
    plain = {"id": "plain", "prompt": "Name a pet.", "expected": "cat"}
    ending = finish(plan(plain, CASE, CASE | {"id": "b"}, JUDGED, run_code=False), saying("cat"))
    verdict = run_verdict(load_run(ending.path))
    assert verdict.details[0] == "The score leaves out 2 code tests and 1 judged case."
    code, judge, *others = verdict.steps
    assert ("--run-code" in code.command, code.action, code.plans) == (True, None, ())
    assert "--judge" in judge.text
    assert [step.text for step in others] == ["Add a rival"]


@needs_sandbox
def test_the_mistakes_keep_the_lines_of_code(plan, lvwb):
    finish(plan(CASE), saying(WRONG))
    out = lvwb("show", "--mistakes").out
    assert "  Reply     def double(x):\n                return x + 2\n" in out


def test_neither_a_pack_nor_a_preset_turns_code_on(plan):
    with pytest.raises(LvwbError, match="needs --run-code"):
        load_workload(plan(CASE | {"run_code": True}, run_code=False), no_progress)
    checker = CASE | {"evaluator": "programmatic", "checker": "def check(): pass"}
    with pytest.raises(LvwbError, match="never a pack's checker"):
        load_workload(plan(checker), no_progress)
    save_user_preset("mine", plan(CASE))
    assert find_user_preset("mine") == plan(CASE, run_code=False)


def test_without_the_extra_the_run_fails_before_the_model_is_asked(plan, monkeypatch):
    monkeypatch.setattr(building, "find_spec", lambda _: None)
    *_, ending = Run(plan(CASE), opener=(script := Script()))
    assert isinstance(ending, RunFailed)
    assert "install sandbox" in ending.error.next_step
    assert script.answered == []


@needs_sandbox
def test_stopping_a_run_ends_a_slow_case(plan, monkeypatch):
    began, call = threading.Event(), running._call
    monkeypatch.setattr(running, "_call", lambda *given: began.set() or call(*given))
    run = Run(plan(CASE | {"time_limit": 600}), opener=saying(f"{RIGHT}\nwhile True: pass"))
    run.start()
    assert began.wait(300)
    run.cancel()
    assert isinstance(list(run)[-1], RunCancelled)
