"""One level for guessing on the board and in compare, race, sweep and report."""

import json
import random
import re
import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

from lvwb_tui import Plan
from lvwb_tui.analysis.race.runner import race_study
from lvwb_tui.analysis.sweep.runner import sweep_study
from lvwb_tui.store.leaderboard import rankings
from lvwb_tui.store.results import scan_results
from tests.support import workspace
from tests.support.candidates import Field, conclude
from tests.support.data import item_row, write_data
from tests.support.scripted import Script, finish, said, smoke_plan


def always(text):
    return Script(lambda request: said(request, text))


def rule_row(number, rule):
    meta = json.dumps({"instruction_id_list": [rule]})
    return item_row("ifeval", number, choices=[], answer="", answer_type="ifeval", meta=meta)


@pytest.fixture
def mixed(tmp_path):
    """Any letter passes 20 of 30 rules and 10 of 30 questions, so guessing scores 50%."""
    rules = ["punctuation:no_comma"] * 20 + ["detectable_format:title"] * 10
    data = write_data(
        tmp_path / "data",
        ifeval=[rule_row(number, rule) for number, rule in enumerate(rules)],
        mmlu=[item_row("mmlu", number) for number in range(30)],
    )
    fields = {"data": data, "tracks": ("answer",), "profile": "full"}
    return [smoke_plan(name, name=name, **fields) for name in "ab"]


def baseline_cell(page, name):
    return re.search(rf">{name}</td>\s*<td[^>]*>([^<]*)", page.read_text(encoding="utf-8"))[1]


def test_every_command_counts_the_rules_that_a_letter_passes(mixed, lvwb, home, tmp_path):
    letters = random.Random(0)
    field = Field({"a": Script(lambda r: said(r, letters.choice("ABC"))), "b": always("B")})
    race = conclude(race_study(mixed, field))
    sweep = conclude(sweep_study(mixed, 99, field)).as_json()
    assert (sweep["chance"], sweep["recommended"]) == (0.5, None)
    assert race.as_json()["chance"] == 0.5
    assert "is not shown to beat the 50.0% that guessing scores" in race.sentence
    compared = json.loads(lvwb("compare", "a", "b", "--json").out)["tracks"]["answer"]
    assert (compared["chance"], compared["beats_guessing"]) == (0.5, {"a": False, "b": False})
    board = rankings(scan_results(home / "results")[0])[0]
    assert board.baselines["Guessing"].careful_accuracy == board.metric.guess == 0.5
    lvwb("report", "a", "b", "--out", tmp_path / "page.html")
    assert baseline_cell(tmp_path / "page.html", "Guessing") == "50.0%"


def test_a_result_that_stores_no_level_gets_the_same_one(mixed, lvwb, tmp_path):
    path = finish(mixed[0], always("B")).path
    stored = json.loads(path.read_bytes())
    del stored["tracks"]["answer"]["metrics"]
    path.write_text(json.dumps(stored))
    assert json.loads(lvwb("compare", "a", "a", "--json").out)["tracks"]["answer"]["chance"] == 0.5
    lvwb("report", "a", "--out", tmp_path / "page.html")
    assert baseline_cell(tmp_path / "page.html", "Guessing") == "50.0%"


@pytest.mark.parametrize(
    ("common", "rare", "fields"),
    [("A", "B", {}), ("spam", "ham", {"choices": [], "answer_type": "exact"})],
)
def test_the_commonest_label_of_an_unbalanced_set_is_no_skill(common, rare, fields, tmp_path):
    rows = [item_row("mmlu", n, answer=common if n < 32 else rare, **fields) for n in range(40)]
    plan = smoke_plan(data=write_data(tmp_path / "data", mmlu=rows), tracks=("answer",), limit=40)
    field = Field({"a": always(common), "b": always(rare)})
    found = conclude(sweep_study([replace(plan, model=name) for name in "ab"], 3, field)).as_json()
    assert (found["models"][0]["careful_accuracy"], found["chance"]) == (0.8, 0.8)
    assert found["recommended"] is None


def test_a_reply_that_fits_a_few_items_by_luck_does_not_raise_the_level(tmp_path):
    rows = [item_row("mmlu", n, answer=answer) for n, answer in enumerate("AAAAABBCCB")]
    plan = smoke_plan(data=write_data(tmp_path / "data", mmlu=rows), tracks=("answer",), limit=10)
    assert finish(plan).result.tracks["answer"].metric.guess == 0.3333


def test_a_sweep_of_workspace_agents_goes_by_what_doing_nothing_passes():
    plans = [workspace.plan(model=name, configs=("nothing_to_do",), limit=10) for name in "ab"]
    found = conclude(sweep_study(plans, 3, Field({name: Script(workspace.idle) for name in "ab"})))
    report = found.as_json()
    assert report["chance"] == report["models"][0]["careful_accuracy"] > 0
    assert report["recommended"] is None


def test_a_pack_counts_the_cases_that_any_short_reply_passes(tmp_path):
    (pack := tmp_path / "pack.yaml").write_text(
        "- {id: a, category: x, prompt: Be brief., evaluator: regex_match, expected: '^.{1,9}$'}\n"
        "- {id: b, category: x, prompt: Greet me., evaluator: regex_match, expected: hello}\n"
    )
    ending = finish(Plan(model="tiny", suite="pack", data=str(pack)))
    assert ending.result.tracks["pack"].metric.guess == 0.5


def test_uniform_scores_as_a_random_pick_and_not_as_the_first_option(tmp_path):
    question = {"type": "choice", "instructions": "?", "criteria": dict.fromkeys("wxyz")}
    rows = [
        {"id": f"case{n}", "workflow": "calendar", "state": f'"{n}"', "questions": {"q": question}}
        | {"gold": {"q": {"probabilities": gold}}}
        for n, gold in enumerate([{"w": 1}, {"w": 0.5, "x": 0.5}])
    ]
    plan = smoke_plan(data=write_data(tmp_path / "data", calendar=rows))
    decide = finish(plan).result.tracks["decide"]
    uniform = decide.baselines["Uniform"]
    assert (uniform.accuracy, uniform.value(decide.metric), decide.metric.guess) == (
        1,
        0.375,
        0.375,
    )


def test_an_old_uniform_shows_no_careful_score_in_place_of_the_first_options(lvwb, home, tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "formats" / "v1", home)
    (path,) = (home / "results").glob("*.json")
    assert re.search(r"Uniform +– ", lvwb("leaderboard", "--profile", "").out)
    lvwb("report", path, "--out", page := tmp_path / "page.html")
    assert baseline_cell(page, "Uniform") == "–"
    compared = json.loads(lvwb("compare", path, path, "--json").out)["tracks"]["decide"]
    assert baseline_cell(page, "Guessing") == f"{compared['chance']:.1%}"
