import json
import subprocess
import sys

import pytest

from tests.support.data import serve_official_data
from tests.support.fake_hub import closed_endpoint
from tests.support.scripted import finish, interrupt, smoke_plan
from tests.support.shared import shared
from tests.support.tiny_gguf import write_tiny_gguf

QUICKLY = ["--profile", "smoke", "--data", "builtin", "--threads", "1"]


@pytest.fixture
def model(tmp_path):
    return write_tiny_gguf(tmp_path / "my models" / "tiny é.gguf")


def test_a_run_is_saved_listed_ranked_rescored_and_exported(lvwb, model, home):
    out, err = lvwb("run", "-name", "first", model, *QUICKLY, "--json")
    result = json.loads(out)
    (path,) = (home / "results").glob("*.json")
    assert "guessing" in result.pop("conclusion")["headline"]
    assert (json.loads(path.read_bytes()), err.splitlines()[-1]) == (result, f"Saved {path}")
    assert "llama_" not in err
    assert {name: track["n"] for name, track in result["tracks"].items()} == {
        "decide": 30,
        "answer": 2,
        "reason": 2,
    }
    assert len(result["model"]["file_sha256"]) == 64
    assert json.loads(lvwb("results", "--json").out)[0]["file"] == str(path)
    assert " first " in lvwb("results").out
    assert "  first  " in lvwb("lb").out
    assert len(json.loads(lvwb("leaderboard", "--json").out)["boards"]) == 3
    boards = json.loads(lvwb("leaderboard", "--profile", "", "--json").out)["boards"]
    assert [board["ranked_by"] for board in boards] == ["careful_accuracy"] * 3 + ["accuracy"] * 3
    rescored = json.loads(lvwb("rescore", "first").out)
    assert rescored["decide"]["kl_from_gold"] == result["tracks"]["decide"]["kl_from_gold"]
    assert lvwb("export", path).out.startswith("# first")
    assert lvwb("export", path, "--csv").out.startswith("model,format,mode")
    assert "smoke profile" in lvwb("submit", path, code=1).err
    assert "(30 reused from earlier runs)" in lvwb("run", model, *QUICKLY).out


def test_new_weights_at_the_same_path_reuse_nothing(lvwb, model):
    words = ["run", model, *QUICKLY, "--configs", "calendar", "--json"]
    first = json.loads(lvwb(*words).out)
    write_tiny_gguf(model, seed=1)
    second = json.loads(lvwb(*words).out)
    assert "reused" not in second["tracks"]["decide"]
    assert first["model"]["file_sha256"] != second["model"]["file_sha256"]


def test_a_hub_model_on_the_official_data_can_be_submitted(lvwb, hub, model):
    commits = serve_official_data(hub), hub.add_repo("org/tiny", {"tiny-F32.gguf": model})
    result = json.loads(lvwb("run", "org/tiny", "--track", "reason", "--threads", 1, "--json").out)
    assert (result["data"]["revision"], result["model"]["sha"]) == commits
    assert result["bench"] == "LvW-bench"
    assert "Result: tiny · GGUF F32" in lvwb("submit", result["run_id"]).out
    assert "task_id: reason_accuracy" in lvwb("export", result["run_id"], "--eval-results").out
    assert "| tiny · GGUF F32 |" in lvwb("leaderboard", "--md").out


def test_the_written_dataset_gives_the_builtin_board(lvwb, tmp_path):
    lvwb("dataset", tmp_path / "data")
    builtin = finish().result
    written = finish(smoke_plan(data=str(tmp_path / "data"))).result
    assert written.data.fingerprint == builtin.data.fingerprint
    assert written.tracks["decide"].baselines == builtin.tracks["decide"].baselines


def test_expected_failures_give_a_cause_and_a_next_step(lvwb, hub, model, tmp_path, monkeypatch):
    def fails(*words):
        out, err = lvwb(*words, code=1)
        cause, next_step = err.splitlines()[-2:]
        assert (out, cause[:7], err.count("Error")) == ("", "Error: ", 1)
        assert next_step.endswith((".", "?"))
        return cause

    hub.add_repo("org/gated", {"a.gguf": model}, gated=True)
    model.write_bytes(model.read_bytes()[:-9000])
    (tmp_path / "torn.json").write_text('{"bench": "LvW')
    assert "cut off" in fails("run", model, *QUICKLY)
    assert "org/mistyped" in fails("run", "org/mistyped", *QUICKLY)
    assert "gated" in fails("run", "org/gated", *QUICKLY)
    assert "damaged" in fails("export", tmp_path / "torn.json")
    assert "neither a file nor a saved run" in fails("rescore", "nothing")
    assert "No run is waiting" in fails("resume")
    assert "--limit" in fails("run", "m", "--limit", "many")
    assert "--nope" in fails("run", "m", "--nope")
    assert "no backend called" in fails("run", "m", "--backend", "olama")
    assert "secret" not in fails("run", "m", "--api-key", "secret")
    assert "terminal" in fails("tui")
    assert "Nothing is chosen" in fails("cache", "prune")
    monkeypatch.setenv("HF_ENDPOINT", closed_endpoint())
    assert "reach" in fails("run", "org/model", *QUICKLY)


def test_a_missing_or_unknown_command_exits_with_2(lvwb):
    assert "Usage" in lvwb(code=2).err
    assert "lvwb help" in lvwb("frobnicate", code=2).err
    assert "--reason-budget" in lvwb("help", "run").out


def test_listings(lvwb, model):
    assert len(json.loads(lvwb("models", "--json").out)["presets"]) == 16
    assert "LiquidAI/d1-2B-GGUF" in lvwb("models").out
    found = json.loads(lvwb("models", model.parent, "--json").out)
    assert f"lvwb run '{model}'" in [entry["command"] for entry in found]
    assert list(json.loads(lvwb("tasks", "--json").out)["profiles"]) == [
        "smoke",
        "quick",
        "standard",
        "full",
    ]
    assert "spot_snake" in lvwb("tasks").out
    assert lvwb("version").out.endswith("(LvW-bench 0.1.0)\n")
    stopped = interrupt(smoke_plan(), after=3)
    assert stopped.run_id in lvwb("resume", "--list").out
    assert json.loads(lvwb("cache", "--json").out)[0]["count"] == 3
    doctor = json.loads(lvwb("doctor", "--json").out)
    assert doctor["journal"]["detail"] == "3 replies, 1 unfinished run"
    assert (doctor["engine"]["state"], doctor["data"]["state"]) == ("ok", "note")


def test_doctor_gives_the_default_threads(lvwb, monkeypatch):
    monkeypatch.setattr("lvwb_tui.cli.doctor.usable_cores", lambda: 7)
    assert "(7 threads by default)" in json.loads(lvwb("doctor", "--json").out)["machine"]["detail"]


def test_a_flag_without_its_command_names_the_command(lvwb):
    assert "before --web. It is a flag of `lvwb tui`." in lvwb("--web", code=2).err
    assert "Unknown command" in lvwb("--no-such-flag", code=2).err


def test_selftest_fails_when_the_scorer_is_wrong(lvwb, monkeypatch):
    assert "FAILED" not in lvwb("selftest").out
    monkeypatch.setattr("lvwb_tui.suites.lvw.selftest.wilson_interval", lambda *_: (0, 1))
    assert lvwb("selftest", code=1).out.count("FAILED") == 1


def test_upstreams_predictions_need_their_data(lvwb):
    (path,) = shared("data/upstream-result").glob("*.jsonl")
    assert "--data DIR" in lvwb("rescore", path, code=1).err
    scores = json.loads(lvwb("rescore", path, "--data", shared("data/lvw-standin")).out)
    assert scores["answer"].keys() >= {"n", "accuracy", "careful_accuracy"}


def test_a_label_cannot_drive_the_terminal(lvwb):
    finish(smoke_plan("\x1b[2J[b]\u202e", name="\x07\x1b[2J[b]\u202e"))
    for command in ("show", "results", "leaderboard", "cache"):
        out = lvwb(command).out
        assert r"\x1b[2J[b]\u202e" in out
        assert not {"\x1b", "\x07", "\u202e"} & set(out)


def test_help_imports_nothing_slow():
    code = "import sys; from lvwb_tui.cli import main; main(['--help']); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], encoding="utf-8").split())
    assert "cyclopts" in loaded
    assert not loaded & {"textual", "llama_cpp", "numpy", "pyarrow", "huggingface_hub", "httpx"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("sweep a b --suite classify --target-precision 0.9", "give it to `lvwb run`"),
        ("race a b --suite classify --target-precision 0.9", "give it to `lvwb run`"),
        ("sweep a b --fail-under 0.8", "a flag of `lvwb run` and `lvwb resume`."),
        ("run a --max-kl=0.1", "does not take --max-kl. It is a flag of `lvwb drift` and"),
        ("run a --profle smoke", "Did you mean --profile?"),
        ("run a --shots 0,4", "`lvwb sweep` takes a list"),
        ("run a --shots 0.5", "not a whole number"),
        ("run a --quant Q8_0,Q4_0", "`lvwb drift` measures"),
    ],
)
def test_a_flag_for_another_command_points_to_it(lvwb, words, message):
    assert message in lvwb(*words.split(), code=1).err
