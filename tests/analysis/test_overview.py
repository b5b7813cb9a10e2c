import json
import shlex

import pytest
from msgspec.structs import replace

from lvwb_tui import paths
from lvwb_tui.analysis.overview import overviews
from lvwb_tui.analysis.picks import pick
from lvwb_tui.analysis.verdicts.boards import overview_verdict, verdict_on_runs
from lvwb_tui.records import Board
from lvwb_tui.store.leaderboard import rankings
from lvwb_tui.store.results import predictions_path, scan_results
from lvwb_tui.tui.leaderboard.overview_table import overview_grid
from tests.support.candidates import field_of, sums_plan
from tests.support.command import lvwb  # noqa: F401
from tests.support.saved_runs import save, scripted_run
from tests.support.scripted import Script, finish, said


def saved():
    return scan_results(paths.results_folder())[0]


def tables():
    return overviews(rankings(saved()))


@pytest.fixture
def judged(tmp_path):
    """Runs quants that know the given sums, and gives the verdict and each quant's marks."""

    def judge(count, limit=0, **known):
        field, plan = field_of(**known), sums_plan(tmp_path, count, limit=limit)
        for quant in known:
            finish(replace(plan, quant=quant), field)
        picks = pick(tables()[0])
        marks = {row.name: set(picks.marks(row)) - {"fastest"} for row in picks.overview.rows}
        return overview_verdict(picks), marks

    return judge


def test_a_clear_winner_is_named_and_its_comparison_runs_as_printed(judged, lvwb):  # noqa: F811
    verdict, marks = judged(40, F16=range(36), Q8_0=range(20), Q4_K_M=range(10))
    assert verdict.headline == (
        "Use tiny F16. It beats tiny Q8_0, the next best, on Answers, "
        "90.0% to 50.0% on 40 questions."
    )
    assert marks == {"tiny F16": {"best"}, "tiny Q8_0": set(), "tiny Q4_K_M": set()}
    assert "Use tiny F16." in lvwb(*shlex.split(verdict.step("compare").command)[1:]).out
    assert verdict_on_runs(saved()) == verdict

    out = lvwb("leaderboard").out
    places = [out.index(text) for text in ("Use tiny F16.", "270 MB", "┄ guessing", "(published)")]
    assert places == sorted(places)
    assert "LvW rules" not in out[: out.index("official data")]
    assert "LvW rules" in lvwb("leaderboard", "--profile", "full").out
    found = json.loads(lvwb("leaderboard", "--profile", "full", "--json").out)
    assert found["conclusion"] == verdict.as_json()


def test_the_smallest_that_is_as_good_is_preferred_to_the_top_score(judged):
    verdict, marks = judged(300, F16=range(251), Q8_0=range(250), Q4_K_M=range(100))
    assert verdict.headline == (
        "Use tiny Q8_0. It is as good as tiny F16, within 3 points, and smaller: "
        "145 MB against 270 MB."
    )
    assert marks["tiny Q8_0"] == {"smallest that is as good"}
    assert marks["tiny Q4_K_M"] == set()


def test_a_close_pair_is_offered_more_questions_and_neither_is_marked_best(judged):
    verdict, marks = judged(400, 20, F16=range(320), Q8_0=range(100, 380))
    assert verdict.lead == "Too close to call."
    assert marks == {"tiny F16": {"leads, not certain"}, "tiny Q8_0": set()}
    plans = verdict.step("more").plans
    assert [plan.quant for plan in plans] == ["F16", "Q8_0"]
    assert plans[0].limit == plans[1].limit > 20


@pytest.mark.parametrize(("limit", "ending", "more"), [(20, "yet.", True), (120, "here.", False)])
def test_models_that_guess_are_not_ranked(judged, limit, ending, more):
    verdict, marks = judged(120, limit, F16=[0], Q8_0=[])
    assert verdict.lead == f"Neither model is shown to beat guessing {ending}"
    assert not any(marks.values())
    assert bool(verdict.step("more")) == more


def test_models_that_win_different_tracks_have_no_single_best(tmp_path):
    plan = sums_plan(tmp_path, 40)
    for track, known in (("answer", (40, 10)), ("reason", (20, 35))):
        field = field_of(F16=range(known[0]), Q8_0=range(known[1]))
        for quant in ("F16", "Q8_0"):
            finish(replace(plan, quant=quant, tracks=(track,)), field)
    assert verdict_on_runs(saved()).headline == (
        "It depends on the task. tiny F16 is ahead overall, but tiny Q8_0 is better on Reasoning."
    )


def test_a_model_whose_replies_cannot_be_read_is_not_called_worse(tmp_path):
    plan = sums_plan(tmp_path, 40)
    finish(replace(plan, quant="F16"), field_of(F16=range(40)))
    finish(replace(plan, quant="Q8_0"), Script(lambda request: said(request, "I am not sure.")))
    assert verdict_on_runs(saved()).headline == (
        "These scores cannot rank the models. "
        "tiny Q8_0: 40 of 40 replies gave no answer that lvwb could read."
    )
    picks = pick(tables()[0])
    assert "best" not in picks.marks(picks.leader)


def test_damaged_predictions_leave_a_verdict_from_the_scores(judged):
    judged(40, F16=range(38), Q8_0=range(10))
    predictions_path(saved()[0].path).write_text("{", encoding="utf-8")
    assert verdict_on_runs(saved()).lead == "Use tiny F16."


def test_a_column_holds_the_scores_of_one_board():
    save("ant")
    save("bee")
    save("elk", board=Board(id="other", title="other data"))
    *own, published = tables()
    assert sorted(sorted(row.name for row in table.rows) for table in own) == [
        ["ant", "bee"],
        ["elk"],
    ]
    for table in own:
        for column in table.columns:
            boards = {row.entries[column.track].track.board.id for row in table.rows}
            assert boards == {column.ranking.board.id}
    assert {row.newest.origin for row in published.rows} == {"published"}
    assert verdict_on_runs(saved()) is None


def test_only_speeds_from_one_machine_are_compared():
    save("far", tokens_per_second=99.0, result={"system": {"os": "9"}, "created": "2020-01-01"})
    save("ant", tokens_per_second=11.0)
    assert tables()[0].fastest is None
    save("bee", tokens_per_second=22.0)
    assert tables()[0].fastest.name == "bee"


def test_cells_are_coloured_against_guessing_and_the_line_parts_the_rows():
    guess = scripted_run()[0].tracks["decide"].metric.guess
    for name, share in (("top", 0.95), ("fair", 0.7), ("luck", guess + 0.01), ("none", 0.0)):
        save(name, n=300, careful_accuracy=share, careful_wilson=None)
    _, rows = overview_grid(pick(tables()[0]), 120)
    assert [(row.cells[0].text.removeprefix("! "), row.cells[1].tone) for row in rows] == [
        ("top", "good"),
        ("fair", "plain"),
        ("luck", "warn"),
        ("┄ guessing ┄", "muted"),
        ("none", "bad"),
    ]


@pytest.mark.parametrize(("ahead", "behind"), [("Q8_0", "F16"), ("F16", "Q8_0")])
def test_a_leader_is_the_choice_for_now_only_if_it_is_also_smaller(judged, ahead, behind):
    verdict, _ = judged(400, 20, **{ahead: range(320), behind: range(100, 380)})
    advice = (
        "To choose now, take tiny Q8_0: it leads so far, and is smaller (145 MB against 270 MB)."
    )
    assert verdict.lead == "Too close to call."
    assert [s.text for s in verdict.steps if "now" in s.text] == [advice] * (ahead == "Q8_0")
