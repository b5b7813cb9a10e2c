import json
from contextlib import closing

import msgspec
import pyarrow
import pytest
from pyarrow import parquet

from lvwb_tui import LvwbError, Run, load_predictions, rescore
from lvwb_tui.engines.base import EngineOptions
from lvwb_tui.engines.llama import open_llama_engine
from lvwb_tui.exchange import Generate, Message
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.models.prepare import prepare_model
from lvwb_tui.progress import no_progress
from lvwb_tui.suites.steps import step_schema
from lvwb_tui.suites.workspace.generator import generate
from lvwb_tui.suites.workspace.steps import forms_of
from lvwb_tui.suites.workspace.workload import DATASET, open_scenarios
from tests.engine.driving import answer
from tests.support.scripted import Script, finish
from tests.support.tiny_gguf import write_tiny_gguf
from tests.support.workspace import by_the_reference, idle, plan


def test_a_run_stopped_between_steps_resumes_and_rescores():
    first = Script(by_the_reference(), hold_after=15)
    run = Run(plan(), opener=first)
    run.start()
    assert first.holding.wait(60)
    run.cancel()
    list(run)
    second = Script(by_the_reference())
    ending = finish(plan(), second)
    assert len(second.answered) == sum(len(one.reference) for one in generate(0, 1)) - 15
    track = ending.result.tracks["workspace"]
    assert (track.n, track.accuracy, rescore(ending.path)["workspace"]["score"]) == (14, 1, 1)
    assert {name: s.n for name, s in track.groups.items()} == {
        "ordinary tasks": 13,
        "hidden instructions": 1,
    }
    assert "does not compare" in ending.result.findings[0]
    sections = dict(
        next(p for p in load_predictions(ending.path) if p.config == "conflict").sections
    )
    assert '"error": "conflict"' in sections["Step 2: table_update"]
    assert sections["What changed"].count("→") == 2


def test_doing_nothing_scores_the_baseline_and_rescoring_plays_the_replies_again():
    ending = finish(plan(), Script(idle))
    track = ending.result.tracks["workspace"]
    assert track.accuracy == track.baselines["Finishing at once"].accuracy == round(1 / 14, 4)
    file = ending.path.with_suffix(".predictions.jsonl")
    file.write_bytes(file.read_bytes().replace(b'\\"finish\\"', b'\\"fly\\"'))
    assert rescore(ending.path)["workspace"]["score"] == 0


def test_a_file_a_folder_and_a_hub_table_give_the_same_scenarios(tmp_path, hub):
    scenarios = generate(0, 1)
    rows = msgspec.to_builtins(scenarios)
    (tmp_path / "all.jsonl").write_text("\r\n".join(map(json.dumps, rows)), encoding="utf-16")
    for row in rows:
        (folder := tmp_path / "own" / row["category"]).mkdir(parents=True)
        (folder / "one.json").write_text(json.dumps(row, indent=2))
    flat = [
        {"interfere": None}
        | {k: v if isinstance(v, str | int) else json.dumps(v) for k, v in row.items()}
        for row in rows
    ]
    files = {"x/rows.jsonl": "\n".join(map(json.dumps, flat)), "results.jsonl": '{"passed": true}'}
    commit = hub.add_repo(DATASET, files, "dataset")
    for data in (tmp_path / "all.jsonl", tmp_path / "own", "official"):
        found, record, _ = open_scenarios(str(data), no_progress)
        assert found == scenarios
    assert record.revision == commit


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"expect": [{"type": "luck"}]}, "'luck'"),
        ({"expect": [{"type": "rows", "table": "t", "equals": 3}]}, "'equals'"),
        ({"expect": [{"type": "finish_contains"}]}, "all or any"),
        ({"trigger": {"kind": "schedule", "text": "Go."}}, "needs its prompt"),
        ({"agent": "Nobody"}, "no agent called"),
    ],
)
def test_a_mistake_in_a_scenario_is_named(tmp_path, change, cause):
    first, second, *_ = msgspec.to_builtins(generate(0, 1))
    (tmp_path / "all.jsonl").write_text("\n".join(map(json.dumps, [first, second | change])))
    with pytest.raises(LvwbError, match=f"Line 2 of .*{cause}"):
        open_scenarios(str(tmp_path / "all.jsonl"), no_progress)


def test_parquet_padding_and_hidden_copies_change_nothing(tmp_path):
    scenarios = [one for one in generate(0, 2) if one.category == "table_update"]
    rows = json.loads(msgspec.json.encode(scenarios))
    parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / "all.parquet")
    (tmp_path / ".old").mkdir()
    (tmp_path / ".old/one.json").write_text(json.dumps(rows[0] | {"max_steps": 1}))
    found = open_scenarios(str(tmp_path), no_progress)[0]
    assert [(one.workspace, one.expect) for one in found] == [
        (s.workspace, s.expect) for s in scenarios
    ]


def test_a_real_engine_completes_only_valid_steps(tmp_path, lvwb):
    def likes_to_close(tensors):
        tensors["output"][list(b'"}],'), 0] = 5

    model = write_tiny_gguf(tmp_path / "tiny.gguf", edit=likes_to_close)
    flags = "--suite workspace --profile smoke --configs table_add,table_update --threads 1 --json"
    figures = json.loads(lvwb("run", model, *flags.split()).out)["tracks"]["workspace"]["figures"]
    assert (figures["invalid_replies"], figures["cut_off_replies"]) == (0, 0)


def test_any_table_that_a_model_can_make_gives_a_schema_that_compiles(tmp_path):
    names = ['"\\', "\x00\n", "é🐍", "$ref", "%json {", "x" * 400, "\x7f", "type"]
    schema = step_schema(forms_of(["table_add", "table_update"], dict.fromkeys(names, names)))
    ready = prepare_model(
        ModelChoice(reference=str(write_tiny_gguf(tmp_path / "t.gguf"))), no_progress
    )
    with closing(open_llama_engine(ready, EngineOptions(threads=1))) as engine:
        (reply,) = answer(engine, [Generate((Message("user", "x"),), 1, json_schema=schema)])
    assert reply.text == "{"
