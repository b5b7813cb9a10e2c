import json
from collections import Counter

import pytest
import yaml

from lvwb_tui import LvwbError, Plan, load_predictions, paths, rescore
from lvwb_tui.progress import no_progress
from lvwb_tui.run.preview import preview
from lvwb_tui.suites.pack.capabilities import read_manifest
from lvwb_tui.suites.pack.cases import open_pack
from lvwb_tui.suites.pack.workload import describe_data
from tests.support.scripted import Script, finish, said, seeing
from tests.support.shared import shared

NO_TOOLS = {"call tools": "its template shows it no tools"}


def plan(data="", **fields):
    return Plan(model="tiny", suite="pack", data=str(data), **fields)


@pytest.fixture
def write(tmp_path):
    def write_file(text, name="pack.yaml", **options):
        (tmp_path / name).write_text(text, **{"encoding": "utf-8"} | options)
        return tmp_path / name

    return write_file


def test_only_the_shared_cases_without_their_video_and_sound_are_not_applicable():
    folder = shared("data/smf")
    ending = finish(plan(folder, run_code=True), seeing(info={"hears": True}))
    lines, absent = load_predictions(ending.path), ending.result.not_applicable
    cases = [one.case for one in open_pack(str(folder)).cases]
    assert Counter(case.category for case in cases if case.id in absent) == {
        "video": 17,
        "audio": 3,
    }
    assert set(absent.values()) == {"its media are missing"}
    assert len(ending.result.speed) == 18
    assert not any(line.error for line in lines)
    assert len({line.id for line in lines} | {*absent, *ending.result.speed}) == len(cases) == 193
    assert ending.result.tracks["pack"].n == rescore(ending.path)["pack"]["n"] == 155
    assert all("reasoning" in read_manifest(str(f)).capabilities for f in folder.glob("models/*"))
    notices = " ".join(describe_data(Plan(model="", data=str(folder)), no_progress).notices)
    for name in ("prose.hard.04 passes on an echo", "math.expert.06 puts", "math.expert.07 puts"):
        assert name in notices


def test_a_pack_in_a_code_page_is_read_and_the_guess_is_shown(write):
    path = write("id: a\nprompt: Is the café open?\nexpected: shut\n", encoding="cp1252")
    assert open_pack(str(path)).cases[0].case.prompt == "Is the café open?"
    assert "was read as cp1252, which gives 'café'" in preview(plan(path)).notices[0]


def test_the_starter_pack_has_no_weak_case_and_reads_the_same_however_it_is_saved(write):
    report = describe_data(Plan(model=""), no_progress)
    assert (report.notices, report.not_applicable) == ([], {})
    text = paths.bundled("presets/starter-pack.yaml").read_text(encoding="utf-8")
    as_json = write(json.dumps(yaml.safe_load(text), indent="\t"), "pack.json")
    for path in (write(text, encoding="utf-16", newline="\r\n"), as_json):
        assert (
            describe_data(Plan(model="", data=str(path)), no_progress).fingerprint
            == report.fingerprint
        )


def test_each_mistake_is_named_by_its_file_and_line(write, lvwb):
    cases = [
        ["- id: a", "  prompt: x", "  evaluator: regex_match", "  expected: '('"],
        ["- prompt: x", "  max_tokens: many"],
        ["- id: b", "  prompt: x", "  prompt: y"],
        ["- id: a", "  prompt: x", "  expected: y", "  requires_capabilities: [flying]"],
        [
            "- id: c",
            "  prompt: x",
            "  evaluator: structural_count",
            "  expected: 2",
            "  unit: page",
        ],
        ["- id: d", "  prompt: !!python/name:os.getcwd ''"],
        ["- id: e", "  evaluator: guess"],
    ]
    path = write("\n".join(line for case in cases for line in case))
    write("id: f\nprompt: a: b\n", "other.yml")
    err = lvwb("tasks", "--suite", "pack", "--data", path.parent, code=1).err
    found = [line.removeprefix(str(path.parent))[1:] for line in err.splitlines()[1:-1]]
    starts = [
        "other.yml:2: this is not YAML",
        "pack.yaml:4: expected is no regular expression",
        "pack.yaml:5: id is missing",
        "pack.yaml:6: max_tokens is wrong",
        "pack.yaml:9: prompt is given twice",
        "pack.yaml:13: requires_capabilities names flying",
        "pack.yaml:10: ",
        "pack.yaml:18: unit is wrong",
        "pack.yaml:20: the tag",
        "pack.yaml:22: evaluator is guess",
    ]
    assert [line[: len(start)] for line, start in zip(found, starts, strict=True)] == starts


def test_weak_cases_and_misspelt_keys_are_warned_of(write, lvwb):
    path = write(
        "- {id: a, prompt: Say cat, expected: cat, system: Hi, metadata: {unit: word}}\n"
        "- {id: b, prompt: Hi, evaluator: regex_match, expected: 'x*', temprature: 0}\n"
    )
    out = lvwb("tasks", "--suite", "pack", "--data", path).out
    flaws = ":1: a passes on an echo", ":2: b passes on an empty"
    for warning in (*flaws, "mean temperature?", "system has no effect", "unit has no effect"):
        assert warning in out


def test_text_stays_as_it_was_written(write):
    path = write("{id: 007, prompt: 1.10, expected: [no, 2026-01-01, 0x10]}")
    case = open_pack(str(path)).cases[0].case
    assert (case.id, case.prompt, case.expected) == ("007", "1.10", ["no", "2026-01-01", "0x10"])
    path = write(
        "{id: a, prompt: b, evaluator: json_contains,"
        " expected: {k: [02134, 19:30, on, -1.5, True, '2']}}"
    )
    assert open_pack(str(path)).cases[0].case.expected == {
        "k": ["02134", "19:30", "on", -1.5, True, "2"]
    }


def test_code_and_judges_are_not_run_and_thinking_is_not_graded(write, monkeypatch):
    monkeypatch.setattr("lvwb_tui.evaluators.builtin.REGEX_SECONDS", 0.02)
    path = write(
        "- {id: code, prompt: x, evaluator: programmatic, checker: 'raise SystemExit'}\n"
        "- {id: judge, prompt: x, evaluator: llm_judge}\n"
        "- {id: thought, prompt: x, expected: cat}\n"
        "- {id: slow, prompt: y, evaluator: regex_match, expected: '^(a|aa)+$'}\n"
    )
    script = Script(
        lambda request: said(request, "a" * 80 + "!", reasoning="cat", thought="closed")
    )
    ending = finish(plan(path, tracks=("pack@thinking",)), script)
    assert list(ending.result.not_applicable) == ["code", "judge"]
    assert [line.outcome for line in load_predictions(ending.path)] == ["wrong", "error"]
    assert all(request.thinking for request in script.answered)


def test_sampling_is_seeded_and_filters_apply():
    def seeds(model, seed):
        script = Script(weights=model)
        finish(plan(seed=seed, configs=("instruction",), difficulty="medium,hard"), script)
        return [request.sampler.seed for request in script.answered]

    assert seeds("a", 0) == seeds("b", 0) != seeds("c", 1)
    assert len(seeds("d", 0)) == 3
    with pytest.raises(LvwbError, match="Choose from: easy, medium, hard"):
        preview(plan(difficulty="brutal"))


def test_a_manifest_overrides_what_is_detected(write):
    def run(capabilities, **script):
        manifest = capabilities and write(f"{{model_id: m, name: M, capabilities: {capabilities}}}")
        script = Script(weights=str(capabilities), **script)
        return finish(plan(manifest=str(manifest or "")), script).result, script.answered

    (able, asked), (unable, _) = run(None), run("", unable=NO_TOOLS)
    assert sum(bool(request.tools) for request in asked) == len(unable.not_applicable) == 2
    assert unable.tracks["pack"].n == able.tracks["pack"].n - 2
    assert unable.tracks["pack"].board.id != able.tracks["pack"].board.id
    declared, asked = run("[tool_calling]", unable=NO_TOOLS)
    assert sum("set_timer" in request.messages[0].content for request in asked) == 2
    assert (declared.not_applicable, any(request.tools for request in asked)) == ({}, False)
    reasons = set(run("[writing]")[0].not_applicable.values())
    assert reasons == {"the manifest does not declare tool_calling"}
