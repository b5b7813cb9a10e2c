import _thread
import json
import signal
import subprocess
import sys
from pathlib import Path

import datasets
import msgspec
import numpy as np
import pandas
import pytest
import yaml

from lvwb_tui import LvwbError, compare, evaluate, load_result
from lvwb_tui.suites.workspace.generator import generate
from tests.support import jf100, workspace
from tests.support.data import jsonl
from tests.support.likelihood import spending
from tests.support.scripted import Script, said, use_script
from tests.support.sums import knows

SUMS = [{"question": f"What is {n} plus nothing?", "answer": n} for n in range(12)]


@pytest.fixture(autouse=True)
def script(monkeypatch):
    use_script(monkeypatch, script := Script(knows(range(9))))
    return script


def assert_like_the_file(script, file, forms, **options):
    """Check that rows in each form have the file's boards and scores, and need no new reply."""
    first = evaluate("tiny", file, **options)
    asked = len(script.answered)
    for rows in forms:
        again = evaluate("tiny", rows, **options)
        assert [t.board.id for t in again.tracks.values()] == [
            t.board.id for t in first.tracks.values()
        ]
        assert (again.scores, len(script.answered)) == (first.scores, asked)


def written(path, rows):
    path.write_text(jsonl(rows))
    return path


def test_evaluate_returns_the_saved_result_and_prints_only_if_asked(capfd):
    result = evaluate("tiny", [*SUMS, {"question": "No answer?"}], tracks="answer")
    assert (result.score, load_result(result.path).run_id) == (0.75, result.run_id)
    assert any("Skipped 1 row" in notice for notice in result.notices)
    assert capfd.readouterr() == ("", "")
    result = evaluate("tiny", SUMS, progress=True)
    out, err = capfd.readouterr()
    assert (out, "Answers: 75.0% on 12 questions" in err) == ("", True)
    with pytest.raises(LvwbError, match="each of answer, reason"):
        _ = result.score


def test_questions_in_memory_are_like_their_file(script, tmp_path):
    rows = [*SUMS, {"question": "What is 12 plus ½ 😀?", "answer": 0.1}, {"question": "Blank?"}]
    frame = pandas.DataFrame(rows)
    arrays = ({**row, "answer": np.float32(row.get("answer", "nan"))} for row in rows)
    forms = rows, arrays, frame, frame.convert_dtypes(), datasets.Dataset.from_list(rows)
    assert_like_the_file(script, written(tmp_path / "quiz.jsonl", rows), forms, tracks="answer")


def test_a_dataset_keeps_its_class_names_and_its_selection(script, tmp_path):
    script.respond = lambda request: said(request, "Answer: A")
    rows = [{"question": f"Is {n} odd?", "answer": n % 2} for n in range(6)]
    dataset = datasets.Dataset.from_list(rows)
    dataset = dataset.cast_column("answer", datasets.ClassLabel(names=["even", "odd"]))
    dataset = dataset.select([5, 2, 1])
    dataset.to_parquet(file := tmp_path / "quiz.parquet")
    assert_like_the_file(script, file, [dataset], tracks="answer")
    assert "even" in script.answered[0].messages[-1].content


def test_every_suite_that_reads_a_file_takes_rows(script, tmp_path):
    def forms(rows):
        return rows, pandas.DataFrame(rows), datasets.Dataset.from_pandas(pandas.DataFrame(rows))

    script.respond = spending(1.5)
    turns = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    chats = [{"messages": turns}, {"messages": turns * 2}]
    file = written(tmp_path / "chats.jsonl", chats)
    assert_like_the_file(script, file, forms(chats), suite="likelihood")

    script.respond = workspace.idle
    cases = [{"id": n, "prompt": f"Say {n}.", "expected": "Done"} for n in "ab"]
    cases[0]["category"] = "first"
    (file := tmp_path / "pack.yaml").write_text(yaml.safe_dump(cases))
    assert_like_the_file(script, file, forms(cases), suite="pack")

    scenarios = json.loads(msgspec.json.encode(list(generate(0, 1))[:2]))
    file = written(tmp_path / "scenarios.jsonl", scenarios)
    assert_like_the_file(script, file, forms(scenarios)[:2], suite="workspace")

    script.respond, file = jf100.answering(), jf100.write_items(tmp_path, pairs=1)
    items = list(map(json.loads, file.read_text().splitlines()))
    assert_like_the_file(script, file, forms(items), suite="jf100", budgets=0)


@pytest.mark.parametrize(
    ("model", "data", "options", "message"),
    [
        ("broken", SUMS, {}, "broken is cut off"),
        (object(), SUMS, {}, "save_pretrained"),
        ("tiny", SUMS, {"track": "answer"}, "Did you mean tracks"),
        ("tiny", SUMS, {"fail_under": 0.8}, r"assert evaluate\(...\).score >= 0.8"),
        ("tiny", SUMS, {"api_key": "k"}, "LVWB_API_KEY"),
        ("tiny", [], {}, "no rows"),
        ("tiny", {"question": ["a"]}, {}, "type dict"),
        ("tiny", [SUMS[0], "text"], {}, "Row 2 is of type str"),
        ("tiny", [{"question": b"a"}], {}, "Row 1 holds a value of type bytes"),
        ("tiny", iter(dict, None), {}, "more than 200,000 rows"),
        ("tiny", pandas.DataFrame([[1, 2]], columns=["a", "a"]), {}, "two columns"),
        ("tiny", datasets.DatasetDict(), {}, "several splits"),
    ],
)
def test_bad_input_raises_lvwb_error(model, data, options, message):
    with pytest.raises(LvwbError, match=message):
        evaluate(model, data, **options)


def test_ctrl_c_stops_the_run_and_the_same_call_resumes_it(script):
    def respond(request):
        if len(script.answered) == 4 and script.hold_after is None:
            script.hold_after = 4
            _thread.interrupt_main()
        return knows(range(9))(request)

    script.respond = respond
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            evaluate("tiny", SUMS, tracks="answer")
        assert (script.closed, signal.getsignal(signal.SIGINT)) == (1, signal.default_int_handler)
    finally:
        signal.signal(signal.SIGINT, previous)
    script.respond, script.hold_after = knows(range(9)), None
    assert evaluate("tiny", SUMS, tracks="answer").score == 0.75
    assert len(script.answered) == 12


def test_compare_takes_results_paths_names_and_models(script, lvwb):
    base = evaluate("base", SUMS, tracks="answer", name="base")
    script.respond = knows([])
    found = compare(base, "tuned", iter(SUMS), tracks="answer", name="tuned")
    assert (found.verdict, found.as_good, found.tracks["answer"].only_a) == ("worse", False, 9)
    assert compare(Path(base.path), "tuned") == found
    assert found.to_dict() == json.loads(lvwb("compare", "base", "tuned", "--json").out)
    assert found.to_markdown() + "\n" == lvwb("compare", "base", "tuned", "--md").out
    better = compare("tuned", "base", iter(SUMS), tracks="answer")  # the replies are reused
    assert (better.verdict, better.as_good) == ("better", True)
    with pytest.raises(TypeError, match="as_good"):
        bool(found)


def test_importing_the_package_loads_nothing_else():
    code = "import sys, lvwb_tui; print(sorted(m for m in sys.modules if m.startswith('lvwb')))"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert loaded == "['lvwb_tui', 'lvwb_tui.version']\n"
