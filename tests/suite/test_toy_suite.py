"""A suite whose metric is a loss needs only its own module and a line in the registry."""

import json
import math

import pytest

from lvwb_tui import Plan, load_result, rescore
from lvwb_tui.exchange import Failed
from lvwb_tui.suites.registry import SUITES
from lvwb_tui.tui.app import LvwbApp
from tests.support.candidates import Field
from tests.support.pilot import press, until_shown
from tests.support.saved_runs import leaderboard
from tests.support.scripted import Script, finish, use_script
from tests.support.toy_suite import TOY, losing


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(SUITES, "toy", TOY)


def run(name, loss, quant=""):
    plan = Plan(model="tiny", quant=quant, suite="toy", name=name)
    return finish(plan, Field({quant or "tiny": Script(losing(loss), weights=name)}))


def test_it_runs_from_the_command_line_and_its_file_loads_and_rescores(lvwb, monkeypatch, home):
    use_script(monkeypatch, Script(losing(12.3)))
    printed = lvwb("run", "tiny", "--suite", "toy").out
    assert "toy Questions Loss Likely range all 20 12.3 11.7–12.9" in " ".join(printed.split())
    assert printed.startswith("✗ No better than guessing. It scores 12.3 (Loss)")
    (path,) = (home / "results").glob("*.json")
    result = load_result(path)
    metric = result.tracks["toy"].metric
    assert (result.format_version, metric.lower_is_better, metric.guess) == (3, True, math.log(2))
    assert rescore(path)["toy"]["score"] == result.tracks["toy"].score == pytest.approx(12.3)


@pytest.mark.parametrize("scale", [10, 0.0001], ids=["as a perplexity", "as a KL"])
def test_the_lowest_loss_ranks_first_and_compares_as_better(scale, lvwb):
    for name, loss in (("base", 2), ("tuned", 1), ("twin", 2.02), ("broken", 3)):
        run(name, loss * scale)
    (board,) = json.loads(lvwb("leaderboard", "--json").out)["boards"][:1]
    assert [(row["name"], row["rank"], row["level_with_best"]) for row in board["rows"]] == [
        ("tuned", 1, False),
        ("base", 2, False),
        ("twin", 3, False),
        ("broken", 4, False),
    ]
    gaps = {
        name: json.loads(lvwb("compare", "base", name, "--json").out)["tracks"]["toy"]
        for name in ("tuned", "twin", "broken")
    }
    assert [gap["verdict"] for gap in gaps.values()] == ["better", "equivalent", "worse"]
    assert gaps["tuned"]["difference"] == pytest.approx(-scale)
    lvwb("compare", "base", "tuned", "--fail-if-worse")
    assert (
        f"Use base. It beats broken on toy, {2 * scale:g} to {3 * scale:g} Loss"
        in lvwb("compare", "base", "broken", "--fail-if-worse", code=3).out
    )


def test_failed_items_have_no_loss_and_are_left_out_of_a_comparison(lvwb):
    def flaky(request):
        return Failed("Out of memory.") if request.state < 4 else losing(1)(request)

    run("base", 2)
    track = finish(Plan(model="b", suite="toy", name="b"), Script(flaky)).result.tracks["toy"]
    assert (track.outcomes, track.score) == ({"error": 4, "measured": 16}, pytest.approx(1))
    assert "Left out: 4 questions that failed" in lvwb("compare", "base", "b").out


def test_the_report_and_the_exports_show_it(lvwb, tmp_path):
    run("large", 2, "F16"), run("small", 1, "Q4_K_M"), run("middle", 1.5, "Q8_0")
    lvwb("report", "large", "small", "middle", "--out", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "Loss by size" in page
    scores = page.partition("<h2>Scores")[2]
    assert scores.index(">small<") < scores.index(">middle<") < scores.index(">large<")
    assert lvwb("export", "small", "--csv").out.splitlines()[1].split(",")[11] == "1.0000"
    assert "| toy | all | 20 | 1 |" in lvwb("export", "small").out


def test_a_race_refuses_a_score_that_is_no_share_right(lvwb):
    assert "counts right answers" in lvwb("race", "a", "b", "--suite", "toy", code=1).err


async def test_the_app_sets_it_up_and_shows_the_loss_while_it_runs():
    script = Script(losing(12.3), hold_after=8)
    async with LvwbApp(Plan(model="tiny", suite="toy"), opener=script).run_test(
        size=(120, 40)
    ) as pilot:
        await press(pilot, "2")
        await until_shown(pilot, "20 questions in 2 sets")
        await press(pilot, "s")
        await until_shown(pilot, "8/20", "Loss", " 12.")


async def test_the_app_ranks_inspects_and_compares_it():
    run("large", 12.3, "F16")
    async with leaderboard(newest=run("small", 4.5, "Q4_K_M").path) as pilot:
        await press(pilot, "v")
        await until_shown(pilot, "ranked by Loss ↓", "Loss ↓▲", "1   small", "2   large")
        await press(pilot, "enter")
        await until_shown(pilot, "Scores by set", "4.5", "0.693")
        await press(pilot, "i")
        await until_shown(pilot, "Measured.", "Loss      4.05")
        await press(pilot, "escape", "escape", "space", "down", "c")
        await until_shown(pilot, "a gap under 3% does not matter", "+7.8", "Use small.")
