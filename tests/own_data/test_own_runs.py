import gzip
import io
import json

import pyarrow
import pyarrow.parquet
import pytest

from lvwb_tui import cli
from lvwb_tui.analysis.suite_files import rescore
from lvwb_tui.errors import LvwbError
from lvwb_tui.plan import Plan
from lvwb_tui.progress import no_progress
from lvwb_tui.run.resuming import find_unfinished, stored_plan
from lvwb_tui.run.runner import Run
from lvwb_tui.suites.lvw.suite import LVW
from tests.support.data import jsonl
from tests.support.fake_hub import closed_endpoint
from tests.support.pilot import press, until_shown
from tests.support.saved_runs import leaderboard
from tests.support.scripted import Script, finish, interrupt, smoke_plan

QUIZ = "question,answer,set\n1+2?,3,Sums\n2+2?,4,sums\n3+2?,5,sums\nSky?,blue,colours\nWhy?,,sums\n"


@pytest.fixture
def quiz(tmp_path):
    (tmp_path / "quiz.csv").write_text(QUIZ)
    return tmp_path / "quiz.csv"


def load(data, **fields):
    return LVW.hooks().load(Plan(model="", data=str(data), **fields), no_progress)


def describe(data, **fields):
    return LVW.hooks().describe(Plan(model="", data=data, **fields), no_progress)


def test_sets_tracks_and_notices_follow_the_file(quiz):
    workload = load(quiz, profile="smoke")
    assert workload.tracks[0].counts() == {"sums": 2, "colours": 1}
    assert workload.absent_tracks == {
        "decide": "quiz.csv holds ordinary questions, which only the other tracks use"
    }
    assert "Row 6 of quiz.csv has no answer" in workload.notices[0]
    assert "only 3 of 4 items on answer" in workload.notices[1]
    assert load(quiz, configs=("SUMS",)).tracks[0].counts() == {"sums": 3}
    with pytest.raises(LvwbError, match="Choose from: sums, colours"):
        load(quiz, configs=("mmlu",))
    with pytest.raises(LvwbError, match="cannot feed decide"):
        load(quiz, tracks=("decide",))


def test_a_file_saved_another_way_keeps_its_board_and_replies_and_is_not_needed_later(quiz):
    first = finish(smoke_plan(data=str(quiz)))
    other = quiz.with_name("Export.txt")
    other.write_text(QUIZ.replace(",3,", ",3.0,").replace(",", "\t"), encoding="utf-16")
    second = finish(smoke_plan(data=str(other)), script := Script())
    assert not script.answered
    assert second.result.tracks["answer"].board.id == first.result.tracks["answer"].board.id
    quiz.unlink()
    assert rescore(first.path)["answer"]["accuracy"] == first.result.tracks["answer"].accuracy


def test_an_interrupted_run_outlasts_its_file_being_moved(quiz):
    stopped = interrupt(smoke_plan(data=str(quiz), tracks=("answer",)), after=2)
    moved = quiz.rename(quiz.with_name("moved.csv"))
    *_, failed = Run(stored_plan(find_unfinished()), resumes=stopped.run_id, opener=Script())
    assert "There is no data at" in str(failed.error)
    assert find_unfinished().id == stopped.run_id
    finish(smoke_plan(data=str(moved), tracks=("answer",)), script := Script())
    assert len(script.answered) == 1
    with pytest.raises(LvwbError, match="No run is waiting"):
        find_unfinished()


async def test_the_inspector_needs_no_data_file(quiz):
    finish(smoke_plan(data=str(quiz), tracks=("answer",), configs=("colours",)))
    quiz.unlink()
    async with leaderboard() as pilot:
        await press(pilot, "i")
        await until_shown(pilot, "Sky?", "blue")


def test_rescoring_says_that_the_built_in_data_lacks_upstreams_items(tmp_path):
    line = {"track": "answer", "config": "gsm8k", "id": "1", "output": "3", "correct": True}
    (file := tmp_path / "old.predictions.jsonl").write_text(jsonl([line]))
    with pytest.raises(LvwbError, match="the built-in data does not hold upstream's"):
        rescore(file, "builtin")


def test_a_fine_tuners_flags_reach_the_requests_and_the_result(quiz):
    config = quiz.with_name("tokenizer_config.json")
    config.write_text('{"chat_template": "{{ messages }}"}')
    flags = {"system_prompt": "Be brief.", "answer_budget": 99, "name": "step 500"}
    plan = smoke_plan(data=str(quiz), tracks=("answer",), chat_template=str(config), **flags)
    result = finish(plan, script := Script()).result
    assert {(r.messages[0].content, r.max_tokens) for r in script.answered} == {("Be brief.", 99)}
    assert (result.name, result.settings["chat_template"]) == ("step 500", "{{ messages }}")


def test_tasks_shows_what_was_understood(quiz, capsys):
    cli.main(["tasks", "--data", str(quiz)])
    assert "    1+2?\n    Reply with the final number only." in capsys.readouterr().out
    cli.main(["tasks", "--data", str(quiz), "--columns", "set=", "--json"])
    report = json.loads(capsys.readouterr().out)
    assert report["sets"]["answer"] == {"questions": 4}
    assert report["answer_types"] == {"exact": 1, "number": 3}
    assert report["read_as"]["delimiter"] == "comma"


def serve(hub, name, configs, card=""):
    files, listed = {"loader.py": "raise SystemExit"}, []
    for config, splits in configs.items():
        paths = [{"split": split, "path": f"{config}/{split}-*"} for split in splits]
        listed.append({"config_name": config, "data_files": paths})
        for split, rows in splits.items():
            pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), out := io.BytesIO())
            files[f"{config}/{split}-00000-of-00001.parquet"] = out.getvalue()
    files["README.md"] = f"---\nconfigs: {json.dumps(listed)}\n{card}\n---\n"
    return hub.add_repo(name, files, repo_type="dataset")


def decision(workflow, number):
    gold = {"type": "noul", "label": "false", "probabilities": {"true": 0.2, "false": 0.8}}
    return {
        "id": f"{workflow}_{number}",
        "workflow": workflow,
        "state": json.dumps({"ticket": number}),
        "questions": json.dumps({"urgent": {"type": "noul", "instructions": "It is urgent."}}),
        "gold": json.dumps({"urgent": gold}),
    }


def test_typed_decisions_count_once_have_a_prior_and_stay_pinned(hub, capfd, monkeypatch):
    def splits(*workflows):
        numbers = {"train": (0, 1, 2), "test": (3, 4)}
        return {s: [decision(w, n) for w in workflows for n in numbers[s]] for s in numbers}

    configs = {"mail": splits("mail"), "bills": splits("bills"), "all": splits("mail", "bills")}
    commit = serve(hub, "org/decisions", configs)
    result = finish(smoke_plan(data="org/decisions", profile="full")).result
    decide = result.tracks["decide"]
    assert (decide.n, list(decide.per_config)) == (4, ["mail", "bills"])
    assert (decide.baselines["Prior"].accuracy, result.data.revision) == (1, commit)
    assert {path.split("/")[0] for path, _ in hub.downloaded} == {"README.md", "all"}
    assert capfd.readouterr() == ("", "")
    pinned = load("org/decisions").pinned_data
    serve(hub, "org/decisions", {"all": splits("mail")})
    assert load("org/decisions").tracks[0].counts() == {"mail": 2}
    monkeypatch.setenv("HF_ENDPOINT", closed_endpoint())
    assert load(pinned).tracks[0].counts() == {"mail": 2, "bills": 2}


def test_worked_answers_and_named_configs(hub):
    rows = [{"question": "2 × 617?", "answer": "2 × 617 = <<2*617=1234>>1234\n#### 1,234"}]
    serve(hub, "org/sums", {"main": {"test": rows}, "socratic": {"train": rows * 2}})
    report = describe("org/sums")
    assert (report.sample_answer, report.answer_types) == ("1234", {"number": 1})
    assert describe("org/sums", data_options="config=socratic").answer_types == {"number": 2}
    with pytest.raises(LvwbError, match="Choose from: test"):
        describe("org/sums", data_options="split=dev")


def test_a_class_label_settles_that_an_answer_is_an_index(hub):
    rows = [{"question": "1 + 1?", "choices": ["1", "2"], "answer": 1}]
    features = [
        {"name": "question", "dtype": "string"},
        {"name": "choices", "sequence": "string"},
        {"name": "answer", "dtype": {"class_label": {"names": {"0": "A", "1": "B"}}}},
    ]
    card = f"dataset_info: {json.dumps([{'config_name': 'all', 'features': features}])}"
    serve(hub, "org/exam", {"algebra": {"test": rows}, "all": {"test": rows}}, card)
    assert describe("org/exam").sample_answer == "B"


def test_a_repo_without_a_card_is_read_and_one_with_only_a_script_is_refused(hub):
    packed = gzip.compress(jsonl([{"question": "Sky?", "answer": "blue"}]).encode())
    hub.add_repo("org/packed", {"test.jsonl.gz": packed}, repo_type="dataset")
    assert describe("org/packed").sample_answer == "blue"
    hub.add_repo("org/old", {"old.py": "raise SystemExit"}, repo_type="dataset")
    with pytest.raises(LvwbError, match="never runs"):
        describe("org/old")
