"""The verdicts of races and sweeps, their next steps, and saving and reporting a race."""

import json
import shlex

import pytest
from msgspec.structs import replace

from lvwb_tui.analysis.candidates import candidate_names, short_names, study_command, with_quants
from lvwb_tui.analysis.compare.comparison import compare
from lvwb_tui.analysis.compare.text import comparison_json
from lvwb_tui.analysis.race.runner import race_study
from lvwb_tui.analysis.study import Study
from lvwb_tui.analysis.sweep.runner import sweep_study
from lvwb_tui.analysis.wordings import with_wordings
from lvwb_tui.plan import new_plan
from lvwb_tui.records import ModelRecord
from lvwb_tui.store.results import scan_results
from tests.support.candidates import Field, conclude, field_of, slowly, sums_plan
from tests.support.scripted import Script, finish, use_script
from tests.support.sums import knows


def raced(tmp_path, n, **known):
    plan = sums_plan(tmp_path, n)
    return conclude(race_study([replace(plan, model=name) for name in known], field_of(**known)))


def test_a_race_has_a_verdict_and_ranked_lanes_after_every_round(tmp_path, monkeypatch):
    seen = []
    monkeypatch.setattr(
        Study, "summary", property(lambda _: seen[-1], lambda _, s: seen.append(s)), raising=False
    )
    raced(tmp_path, 60, weak=(), mid=range(8, 60), big=range(60))
    _, begun, first, *_, last = seen  # each is read only now, and must not have changed
    assert (begun.verdict.lead, begun.runs) == ("The race has begun.", [])
    assert first.verdict.lead.startswith("big F16 leads, 100.0% to ")
    assert first.verdict.reason == "Not certain yet. weak F16 is out."
    assert [run.result.tracks["answer"].n for run in first.runs] == [20, 20, 20]
    assert [(lane.row, lane.bar.note, lane.out) for lane in last.lanes] == [
        (2, "leads", False),
        (1, "still in", False),
        (0, "out after 20", True),
    ]
    assert last.verdict.headline.startswith(
        "Too close to call. big F16 leads, 100.0% to 86.7% after 60 questions. At this gap, about "
    )
    assert last.verdict.details[1].startswith(
        "A comparison of these two alone would choose big F16. A race needs more evidence"
    )
    assert last.verdict.steps[0].text.startswith("sums has no more questions.")


def test_a_race_that_a_comparison_agrees_with_does_not_mention_it(tmp_path):
    assert "comparison" not in raced(tmp_path, 20, a=range(20), b=()).sentence
    assert "comparison" not in raced(tmp_path, 20, c=range(20), d=range(18)).sentence


def test_a_race_says_that_a_comparison_can_show_a_tie(tmp_path):
    found = raced(tmp_path, 200, a=range(150), b=range(150)).verdict
    assert found.reason == "a F16 and b F16 are level at 75.0% after 200 questions."
    assert "would call them as good as each other" in found.details[1]


@pytest.mark.parametrize(("verb", "key"), [("race", "winner"), ("sweep", "recommended")])
def test_the_step_asks_enough_questions_to_settle_it(verb, key, tmp_path, lvwb, monkeypatch):
    known = {"a": range(400), "b": range(320)}
    use_script(monkeypatch, Field({name: Script(slowly(knows(k))) for name, k in known.items()}))
    flags = "--data", sums_plan(tmp_path, 400).data, "--track", "answer", "--limit", 10
    found = json.loads(lvwb(verb, "a", "b", *flags, "--json").out)
    step = found["conclusion"]["next_steps"][0]
    assert found[key] is None
    assert step["text"].startswith("Ask ")
    program, *words = shlex.split(step["command"])
    for other in found["conclusion"]["next_steps"][1:]:
        lvwb(*shlex.split(other["command"])[1:])
    assert (program, words[0], json.loads(lvwb(*words, "--json").out)[key]) == ("lvwb", verb, "a")


def test_a_sweep_of_several_tracks_lengthens_them_all(tmp_path):
    plans = [sums_plan(tmp_path, 60, name, tracks=(), profile="smoke") for name in "ab"]
    plans = [replace(plan, limit=4) for plan in plans]
    step = conclude(sweep_study(plans, 3, field_of(a=range(60), b=range(40)))).verdict.step("more")
    assert {(plan.tracks, plan.limit, plan.profile != "smoke") for plan in step.plans} == {
        ((), 0, True)
    }


def test_quants_that_all_guess_are_sent_to_drift(tmp_path):
    plans = with_quants([sums_plan(tmp_path, 20, quant="F16,Q8_0,Q4_K_M")])
    field = field_of(F16=(), Q8_0=(), Q4_K_M=())
    for study in (race_study(plans, field), sweep_study(plans, 3, field, drift=None)):
        found = conclude(study).verdict
        assert found.headline == (
            "All three are no better than guessing here. So these 20 questions cannot rank them."
        )
        assert found.step("drift").command == "lvwb drift tiny --quant Q8_0,Q4_K_M"


def test_two_wrong_answers_do_not_show_that_models_guess(tmp_path):
    found = raced(tmp_path, 2, a=(), b=()).verdict
    assert found.lead == "Neither is shown to beat guessing yet."
    assert found.details == ("No answer was right.",)


def swept(tmp_path, n, **known):
    plan = sums_plan(tmp_path, n)
    plans = [replace(plan, model=name) for name in known]
    return conclude(sweep_study(plans, opener=field_of(**known)))


def test_a_sweep_calls_a_model_worse_even_if_it_only_guesses(tmp_path):
    found = swept(tmp_path, 40, none=(), good=range(32)).verdict
    assert [bar.note.rpartition(", ")[2] for bar in found.bars] == ["best", "worse"]
    (line,) = found.details
    assert line.startswith("The likely range of good F16's lead over none F16 is +6")


def test_a_sweep_and_a_comparison_of_one_pair_ask_for_as_many_more(tmp_path):
    found = swept(tmp_path, 40, F16=range(28), Q8_0=range(6, 30))
    more = comparison_json(compare(*found.runs))["tracks"]["answer"]["more_needed"]
    assert found.verdict.reason.endswith(f"About {more:,} more would probably settle it.")


def test_an_empty_instruction_is_shown_as_the_usual_one():
    plans = with_wordings([new_plan(model="m")], {"instruction": ["", "Sort it."]})
    assert short_names(plans, [None, None]) == ["usual instruction", "instruction 1"]
    assert candidate_names(plans) == ["no instruction", "instruction 1"]


def test_a_saved_race_ranks_only_those_that_were_asked_the_same(tmp_path, home, lvwb):
    found = raced(tmp_path, 60, a=range(60), b=range(1, 60), weak=(), weaker=())
    assert found.save() == found.save()
    saved = {run.result.model.label[:-11]: run for run in scan_results(home / "results")[0]}
    boards = {name: run.result.tracks["answer"].board for name, run in saved.items()}
    ordinary = finish(sums_plan(tmp_path, 60, "c"), Script(knows(()))).result.tracks["answer"].board
    assert boards["a"] == boards["b"] == ordinary != boards["weak"] == boards["weaker"]
    assert boards["weak"].title.endswith("race, 20 of 60 questions")
    assert [bool(saved[name].result.warnings) for name in ("a", "weak")] == [False, True]
    lvwb("rescore", saved["weak"].path)
    compared = json.loads(lvwb("compare", saved["a"].path, saved["weak"].path, "--json").out)
    assert compared["tracks"]["answer"]["n"] == 20


@pytest.mark.parametrize("words", [["race", "--save"], ["sweep"]])
def test_the_output_and_the_report_open_with_the_verdict(words, tmp_path, home, lvwb, monkeypatch):
    use_script(monkeypatch, field := field_of(a=(), b=range(20)))
    words = [*words, "a", "b", "--data", sums_plan(tmp_path, 20).data, "--track", "answer"]
    (other := tmp_path / "notes.html").write_text("mine")
    assert "is not a report" in lvwb(*words, "--report", other, code=1).err
    assert field.loads == []
    lines = lvwb(*words, "--report", page := tmp_path / "page.html").out.splitlines()
    assert lines[0].endswith(reason := "It beats a F16, 100.0% to 0.0% on 20 questions.")
    assert [line.split()[0] for line in lines[2:4]] == ["b", "a"]
    assert reason in page.read_text(encoding="utf-8")
    assert len(list(home.glob("results/*.json"))) == 2


def test_a_host_is_named_only_where_names_collide():
    hosts = [f"http://127.0.0.1:{port}" for port in (1, 2, 3)]
    plans = [new_plan(model=h, server_model=name) for h, name in zip(hosts, "aab", strict=True)]
    models = [ModelRecord(label=f"{plan.server_model} · {plan.model[7:]}") for plan in plans]
    expected = [f"{hosts[0]} a", f"{hosts[1]} a", "b"]
    assert short_names(plans, models) == short_names(plans, [None] * 3) == expected


def test_the_command_of_a_prompt_sweep_names_each_wording():
    plans = with_wordings([new_plan(model="m")], {"system_prompt": ["-x", ""], "shots": [0, 2]})
    expected = ["lvwb", "sweep", "m", "--system-prompt=-x", "--system-prompt", "", "--shots", "0,2"]
    assert sorted(shlex.split(study_command("sweep", plans))) == sorted(expected)
