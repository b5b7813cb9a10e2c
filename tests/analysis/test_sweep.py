import json
import shlex

import pytest
from msgspec.structs import replace

from lvwb_tui.analysis.candidates import (
    candidate_names,
    expand_patterns,
    study_command,
    with_quants,
)
from lvwb_tui.analysis.race.runner import race_study
from lvwb_tui.analysis.sweep.choice import choose, pareto_front
from lvwb_tui.analysis.sweep.evidence import Evidence
from lvwb_tui.analysis.sweep.pool import Pool
from lvwb_tui.analysis.sweep.runner import sweep_study
from lvwb_tui.charts import Point, scatter
from lvwb_tui.cli import main
from lvwb_tui.metrics import RIGHT
from lvwb_tui.plan import Plan, new_plan
from tests.support.candidates import Field, conclude, field_of, slowly, sums_plan
from tests.support.scripted import Script, smoke_plan
from tests.support.sums import knows
from tests.support.tiny_gguf import write_tiny_gguf


def evidence(n, *known):
    marks = [[[item in items] for item in range(n)] for items in known]
    return Evidence(Pool(["answer"], "item", marks, [0.25] * n), 3)


def chosen(n, *known, sizes=(3, 2, 1)):
    return choose(evidence(n, *known), sizes[: len(known)])


def swept(tmp_path, n, **known):
    plans = with_quants([sums_plan(tmp_path, n, quant=",".join(known))])
    return conclude(sweep_study(plans, 3, field_of(**known)))


def test_the_smallest_equivalent_model_is_picked_over_a_smaller_worse_one():
    choice = chosen(600, range(400), range(398), range(300))
    assert (choice.best, choice.pick, choice.doubt) == (0, 1, None)


@pytest.mark.parametrize(("first", "second"), [(31, 30), (30, 31)])
def test_a_few_items_settle_nothing_until_there_are_as_many_as_advised(first, second):
    choice = chosen(40, range(first), range(second))
    assert (choice.pick, choice.doubt.run) == (None, 1)
    n = choice.doubt.units_needed
    assert chosen(n, range(n * first // 40), range(n * second // 40)).doubt is None
    if second > first:
        assert chosen(n // 2, range(n * first // 80), range(n * second // 80)).doubt.run == 1


def test_a_small_quant_that_leads_by_luck_is_not_named(tmp_path):
    found = swept(tmp_path, 40, F16=range(24), Q4_K_M=range(4, 30))
    assert (found.as_json()["recommended"], found.as_json()["unsettled"]) == (None, "Q4_K_M")
    assert found.verdict.headline == (
        "Too close to call. tiny Q4_K_M leads tiny F16, 65.0% to 60.0% on 40 questions. "
        f"About {found.as_json()['n_needed'] - 40:,} more would probably settle it."
    )


def test_the_leader_among_checkpoints_of_one_size_needs_the_same_evidence():
    assert chosen(40, range(24), range(4, 30), sizes=(1, 1)).pick is None
    assert chosen(40, range(10), range(30), sizes=(1, 1)).pick == 1


def test_matching_the_best_is_not_enough_while_a_third_model_may_be_far_better():
    choice = chosen(1000, range(600), range(200, 799), range(598))
    assert (choice.gaps[2].verdict, choice.pick) == ("equivalent", None)
    assert (choice.doubt.run, choice.doubt.rival) == (2, 1)


def test_picking_the_best_of_several_widens_the_intervals():
    pair, three = (chosen(400, range(300), range(295), *more) for more in ([], [range(200)]))
    assert (pair.pick, three.pick, three.doubt.run, three.safe) == (1, None, 1, 0)


def test_models_at_chance_get_no_recommendation_however_alike():
    choice = chosen(800, range(210), range(210))
    assert (choice.gaps[0].verdict, choice.pick, choice.doubt) == ("equivalent", None, None)


def test_a_score_that_one_guesser_in_twenty_reaches_does_not_beat_guessing():
    # A random pick among four options gets 15 or more of 40 right 5.4% of the time.
    assert [chosen(40, range(right), sizes=[1]).pick for right in (15, 16)] == [None, 0]


def test_a_small_lead_over_guessing_is_shown_by_as_many_items_as_advised():
    n = chosen(40, range(14), range(10)).units_to_beat_chance
    assert chosen(n, range(n * 14 // 40), range(n // 4)).above_chance == [True, False]
    assert chosen(n // 2, range(n * 14 // 80), range(n // 8)).above_chance == [False, False]


def test_a_few_items_put_no_model_on_a_front(tmp_path):
    found = swept(tmp_path, 15, F16=range(9), Q8_0=range(7), Q4_K_M=range(2, 10))
    assert [model["pareto"] for model in found.as_json()["models"]] == [[], [], []]
    assert any(note.startswith("The plots mark no model as the best") for note in found.notes)
    assert found.titles[-1] == "Verdict"
    assert {len(row) for row in found.rows()} == {len(found.titles)}
    assert "Accuracy by size" in found.plots()


def test_a_front_has_a_column_and_a_legend(tmp_path):
    found = swept(tmp_path, 40, F16=range(40), Q4_K_M=range(22))
    assert found.titles[-1] == "Best for its"
    assert "size" in found.rows()[0][-1]
    assert "Accuracy by size (● best for its size)" in found.plots()


def test_the_front_holds_the_models_that_are_shown_to_earn_their_cost():
    shown = evidence(600, range(400), range(398), range(300), range(250))
    assert pareto_front(shown, {0: 4, 1: 3, 2: 1, 3: 2}) == {1, 2}
    assert pareto_front(shown, {1: 1.1, 2: 1}) == {1, 2}
    assert pareto_front(shown, {1: 1.1, 2: 1}, noise=0.2) == {1}


def test_dots_in_one_place_all_show_and_the_plot_keeps_its_size():
    dots = [Point(1, 0.5, "●1"), Point(1, 0.5, "○2"), Point(100, 1, "●3")]
    lines = scatter(dots, RIGHT, str, 30, 6)
    assert lines[0] == "100%┤" + "●3".rjust(24)
    assert lines[3] == " 50%┤ ●1○2"
    assert (len(lines), max(map(len, lines))) == (6, 30)


def test_patterns_expand_in_natural_order_whether_or_not_a_shell_did_it(tmp_path):
    folders = [str(tmp_path / f"checkpoint-{step}") for step in (50, 200, 1000)]
    for step in (50, 200, 1000):
        (tmp_path / f"checkpoint-{step}").mkdir()
    (tmp_path / "checkpoint-notes.txt").touch()
    assert expand_patterns([str(tmp_path / "checkpoint-*")]) == folders
    assert expand_patterns(sorted(folders)) == folders
    assert expand_patterns(typed := [*folders[1:], folders[0]]) == typed
    assert candidate_names([Plan(model=folder) for folder in folders])[0] == "checkpoint-50"
    for name in ("m-00001-of-00002.gguf", "m-00002-of-00002.gguf", "odd[1].gguf"):
        (tmp_path / name).touch()
    named = [str(tmp_path / "m-*"), str(tmp_path / "odd[1].gguf"), "http://[::1]:8080"]
    assert expand_patterns(named) == [str(tmp_path / "m-00001-of-00002.gguf"), *named[1:]]


def test_the_command_names_the_same_plans_or_is_not_offered():
    plans = with_quants(
        [new_plan(model=name, quant="f16, q8_0,F16", limit=5) for name in ("a", "b c")]
    )
    words = ["lvwb", "sweep", "a", "b c", "--quant", "F16,Q8_0", "--limit", "5"]
    assert (len(plans), shlex.split(study_command("sweep", plans))) == (4, words)
    assert study_command("race", plans).endswith("--profile standard")
    assert study_command("sweep", plans[:3]) == ""


def test_a_failure_stops_nothing_and_a_second_sweep_asks_nothing_but_has_speeds(tmp_path, home):
    plan = sums_plan(tmp_path, 50, quant="F16,Q8_0,Q4_K_M")
    plans = [replace(plan, model="broken", quant=""), *with_quants([plan])]
    known = {"F16": range(45), "Q8_0": range(44), "Q4_K_M": range(10)}
    field = Field({quant: Script(slowly(knows(items))) for quant, items in known.items()})
    found = conclude(sweep_study(plans, 20, field))
    assert found.verdict.headline == (
        "Use tiny Q8_0. It is the smallest (145 MB) that is as good as tiny F16, 88.0% to 90.0% on "
        "50 questions."
    )
    assert found.verdict.details[-1] == "1 model could not be run."
    assert [row[7] for row in found.rows()] == ["failed", "best", "as good", "worse"]
    assert len(list(home.glob("results/*.json"))) == 3
    again = conclude(sweep_study(plans, 20, field))
    assert field.asked == dict.fromkeys(known, 50)
    speeds = [[m["per_minute"] for m in f.as_json()["models"][1:]] for f in (found, again)]
    assert speeds[0] == speeds[1]
    assert all(speeds[1])
    assert "that of an earlier run" in again.notes[-1]


def test_a_sweep_that_a_race_answered_has_the_races_speeds_unless_the_settings_differ(tmp_path):
    plans = [sums_plan(tmp_path, 10, name) for name in "ab"]
    field = Field({name: Script(slowly(knows(range(9)))) for name in "ab"})
    conclude(race_study(plans, field))
    a, b = conclude(sweep_study([plans[0], replace(plans[1], threads=3)], 3, field)).as_json()[
        "models"
    ]
    assert field.asked == {"a": 10, "b": 10}
    assert 0 < a["per_minute"] <= 60 / 0.002
    assert b["per_minute"] is None


def test_an_item_on_two_tracks_counts_once(tmp_path):
    plans = [sums_plan(tmp_path, 10, name, tracks=("answer", "reason")) for name in "ab"]
    plans = [replace(plan, budgets=(0,)) for plan in plans]  # a track that must not count
    report = conclude(sweep_study(plans, 3, field_of(a=range(9), b=range(5)))).as_json()
    assert (report["n"], report["models"][1]["gap"]["only_a"]) == (10, 8)


def test_only_shared_tracks_count_and_chance_on_decide_is_the_better_baseline():
    field = Field({"a": Script(), "b": Script(unable={"generate": "it writes no text"})})
    found = conclude(sweep_study([smoke_plan("a"), smoke_plan("b")], 3, field))
    report, best = found.as_json(), found.against_best(0)[0].result
    assert (report["tracks"], report["n"], report["recommended"]) == (["decide"], 10, None)
    decide = best.tracks["decide"]
    better = max(score.careful_accuracy for score in decide.baselines.values())
    assert report["chance"] == decide.metric.guess == better
    assert found.verdict.reason == "So these 10 cases cannot rank them."
    assert "Not counted: Answers, Reasoning." in found.notes


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["a"], "two different models"),
        (["a", "b", "--margin", "-1"], "--margin cannot be -1"),
        (["a", "b", "--ray", "auto", "--api-key", "hush"], "never sent to a cluster"),
    ],
)
def test_mistakes_are_refused_before_any_work(words, cause, capsys):
    assert main(["sweep", *words]) == 1
    assert cause in capsys.readouterr().err


def test_real_engines_sweep_from_the_command_line(tmp_path, capsys):
    for step in (10, 9):
        write_tiny_gguf(tmp_path / f"step-{step}.gguf", seed=step)
    words = ["sweep", str(tmp_path / "step-*"), "--data", sums_plan(tmp_path, 3).data]
    words += ["--track", "answer", "--answer-budget", "2", "--threads", "1"]
    assert main(words) == 0
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[1] for line in lines if line[:2] in ("1 ", "2 ")] == ["step-9", "step-10"]
    assert "Accuracy by size" in lines
    assert main([*words, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["conclusion"]["headline"] == lines[0][2:]


def test_a_servers_models_can_be_listed():
    plans = with_quants([Plan(model="http://127.0.0.1:9", server_model="a, b", quant="F16")])
    assert [(plan.server_model, plan.quant) for plan in plans] == [("a", ""), ("b", "")]
