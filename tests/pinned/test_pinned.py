"""Board ids, request keys and the JSON of every command, for each suite and protocol option."""

import json
import shlex

import pytest

from lvwb_tui import Plan, load_predictions
from tests.support import jf100, s1mb, workspace
from tests.support.candidates import Field
from tests.support.data import serve_official_data
from tests.support.scripted import Script, guess, interrupt, said
from tests.support.shared import shared
from tests.support.sums import knows, write_sums

TEMPLATE = "--chat-template '{{ messages[0].content }}'"
PROMPT = "--system-prompt 'Be brief.'"
SUITES = {
    "lvw": "--data builtin --profile smoke",
    "s1mb": "--suite s1mb --data release",
    "jf100": "--suite jf100 --data items.jsonl --profile smoke",
    "pack": "--suite pack --profile smoke",
    "workspace": "--suite workspace --profile smoke --configs conflict,injection",
}
OPTIONS = {
    "lvw-limit": "--limit 1",
    "lvw-track": "--track answer",
    "lvw-configs": "--configs calendar,generated",
    "lvw-seed": "--seed 3",
    "lvw-reason-budget": "--reason-budget 100",
    "lvw-answer-budget": "--answer-budget 10",
    "lvw-budgets": "--budgets 64,0,16 --track answer",
    "lvw-stop-loops": "--stop-loops",
    "lvw-calibrate": "--calibrate --track decide",
    "lvw-option-orders": "--calibrate --option-orders 3 --track decide",
    "lvw-adapter": "--adapter sampled --track decide",
    "lvw-system-prompt": PROMPT,
    "lvw-chat-template": TEMPLATE,
    "lvw-all": f"{PROMPT} {TEMPLATE} --stop-loops --reason-budget 9 --calibrate --seed 5 --fresh",
    "lvw-mode": "--mode specialist --notes hello --parallel 1 --track answer",
    "s1mb-limit": "--limit 2",
    "s1mb-configs": "--configs desk-noul-test-v1",
    "s1mb-chat-template": TEMPLATE,
    "jf100-budgets": "--budgets 0,64",
    "jf100-limit": "--limit 2 --configs temporal",
    "jf100-system-prompt": PROMPT,
    "jf100-chat-template": TEMPLATE,
    "pack-track": "--track pack@thinking",
    "pack-seed": "--seed 3",
    "pack-difficulty": "--difficulty easy",
    "pack-manifest": "--manifest model.yaml",
    "pack-prompts": f"{PROMPT} {TEMPLATE}",
    "workspace-seed": "--seed 3",
    "workspace-limit": "--limit 2",
    "workspace-chat-template": TEMPLATE,
}
QUESTIONS = "Prompt;Gold;Topic\nWhat is 1,5 + 1?;2,5;sums\nWhat is 2 + 1?;3;sums\n"


@pytest.fixture(autouse=True)
def inputs(tmp_path):
    s1mb.usual_release(tmp_path, 6)
    jf100.write_items(tmp_path)
    (tmp_path / "model.yaml").write_text("{model_id: m, name: M, capabilities: [writing]}")
    (tmp_path / "mine.csv").write_text(QUESTIONS)


def script_for(suite, *, strong):
    respond = {
        "s1mb": s1mb.knowing(0.8 if strong else 0.1),
        "jf100": jf100.answering(lambda state, _: strong or state["variant"] == "a"),
        "workspace": workspace.by_the_reference() if strong else workspace.idle,
    }
    return Script(respond.get(suite))


def run(ask, suite, model, flags=""):
    words = shlex.split(f"run {model} --name {model} {SUITES[suite]} {flags}")
    return ask(*words, script=script_for(suite, strong=model == "strong"))


@pytest.mark.parametrize("suite", SUITES)
def test_suite(suite, ask, pin, journal):
    ran = [run(ask, suite, model) for model in ("weak", "strong")]
    listed = ask("results")
    lines = load_predictions(listed[0]["file"])
    data = {"lvw": "builtin", "s1mb": "release", "jf100": "items.jsonl"}.get(suite, "auto")
    pin(
        run=ran[1],
        marks=[[p.track, p.id, p.question, p.item_hash, p.correct, p.outcome] for p in lines],
        journal=journal(),
        results=listed,
        leaderboard=[b for b in ask("leaderboard", "--profile", "")["boards"] if not b["official"]],
        rescore=ask("rescore", "weak"),
        compare=ask("compare", "weak", "strong"),
        report=ask("report", "strong", "weak"),
        tasks=ask("tasks", "--suite", suite),
        data=ask("tasks", "--suite", suite, "--data", data),
        cache=[entry | {"size_bytes": None} for entry in ask("cache")],
    )


@pytest.mark.parametrize("option", OPTIONS)
def test_option(option, ask, pin, journal):
    result = run(ask, option.partition("-")[0], "weak", OPTIONS[option])
    for track in result["tracks"].values():
        for bulky in ("per_question", "columns", "set_columns", "baselines"):
            track.pop(bulky, None)
    pin(run=result, journal=journal(), rescore=ask("rescore", "weak"))


def test_own_file(ask, pin, journal):
    data = shlex.split("--data mine.csv --columns question=Prompt,answer=Gold")
    data += ["--data-options", "decimal=comma"]
    pin(data=ask("tasks", *data), run=ask("run", "tiny", *data), journal=journal())


def test_official_board(ask, pin, journal, hub):
    serve_official_data(hub)
    result = ask("run", "tiny", "--name", "mine", "--track", "answer", "--data", "official")
    pin(
        run=result,
        journal=journal(),
        leaderboard=ask("leaderboard"),
        compare=ask("compare", "published:smollm2-135m-instruct", "mine"),
    )


def test_upstream_result(ask, pin):
    (path,) = shared("data/upstream-result").glob("*.json")
    # The file is not ours to copy, so only its boards are recorded.
    boards = ask("leaderboard", path.parent, "--profile", "")["boards"]
    pin(boards=[[b["track"], b["id"], b["ranked_by"], len(b["rows"])] for b in boards])


def test_across_tracks(ask, pin):
    run(ask, "jf100", "weak", "--budgets 0,64")
    run(ask, "lvw", "other")
    pin(
        jf100=ask("compare", "weak", "weak", "--tracks", "jf100@0,jf100@64"),
        lvw=ask("compare", "other", "other", "--tracks", "answer,reason"),
    )


@pytest.mark.parametrize("command", ["race", "sweep"])
def test_study(command, ask, pin, journal, tmp_path):
    known = {"F16": range(150), "Q8_0": range(149), "Q4_K_M": range(40)}
    field = Field({quant: Script(knows(numbers)) for quant, numbers in known.items()})
    flags = ["--data", write_sums(tmp_path / "sums", 200), "--profile", "full", "--track", "answer"]
    sums = ask(command, "tiny", "--quant", ",".join(known), *flags, script=field)
    others = {
        suite: ask(command, "a", "b", *shlex.split(f"{SUITES[suite]} {flags}"), script=script)
        for suite, flags, script in [
            ("lvw", "--track decide", None),
            ("pack", "", None),
            ("jf100", "", script_for("jf100", strong=False)),
            ("workspace", "", script_for("workspace", strong=True)),
        ]
    }
    pin(sums=sums, journal=journal(), **others)


def test_resume(ask, pin, journal):
    plan = Plan(model="tiny", data="builtin", profile="smoke", configs=("generated",), parallel=1)
    interrupt(plan, after=2)
    waiting = [row | {"id": None} for row in ask("resume", "--list")]
    pin(waiting=waiting, resumed=ask("resume"), journal=journal())


def test_speed(ask, pin):
    def respond(request):
        return said(request, guess(request).text, output_tokens=request.max_tokens)

    found = ask("speed", "tiny", "--concurrency", "2", "--contexts", "200", script=Script(respond))
    for loads in ("concurrency", "contexts"):
        found[loads] = [dict.fromkeys(cell) for cell in found[loads]]
    pin(speed=found)


def test_validate(ask, lvwb, pin, tmp_path):
    run(ask, "s1mb", "strong")
    lvwb("export", "strong", "--upstream", "out")
    files = [json.loads(path.read_bytes()) for path in sorted((tmp_path / "out").rglob("*.json"))]
    pin(
        validate=ask("validate", "out", "--data", "release"),
        exported=[[file["counts"], file["metrics"]] for file in files],
    )


def test_other_commands(ask, pin, tmp_path):
    pin(
        version=ask("version"),
        selftest=ask("selftest"),
        dataset=ask("dataset", tmp_path / "data"),
        doctor={topic: sorted(found) for topic, found in ask("doctor").items()},
        models={preset["name"]: preset for preset in ask("models")["presets"]},
        prune=ask("cache", "prune", "--replies"),
    )
