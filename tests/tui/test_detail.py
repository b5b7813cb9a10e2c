import pytest
from msgspec.structs import replace

from lvwb_tui import paths
from lvwb_tui.charts import Point, scatter
from lvwb_tui.metrics import CAREFUL, ORIGINAL
from lvwb_tui.records import Board
from lvwb_tui.store.leaderboard import rankings
from lvwb_tui.store.results import predictions_path, scan_results
from lvwb_tui.tui.detail.charts import budget_curve, decision_bins, reliability
from lvwb_tui.tui.detail.score_table import score_table
from lvwb_tui.tui.detail.tradeoffs import tradeoffs
from lvwb_tui.tui.inspector.screen import MISTAKES
from tests.support.pilot import (
    AWKWARD,
    AWKWARD_SHOWN,
    click_text,
    line_with,
    press,
    shown,
    until,
    until_shown,
)
from tests.support.saved_runs import (
    leaderboard,
    save,
    scripted_run,
)
from tests.support.scripted import finish, smoke_plan


async def test_a_run_shows_its_sets_charts_warnings_and_provenance():
    save(
        AWKWARD,
        warnings=("Looks [/] odd.",),
        result={"notes": "my [b note", "name": AWKWARD},
        model={"params": "134515008"},
    )
    calendar = scripted_run()[0].tracks["decide"].per_config["calendar"]
    async with leaderboard((140, 50)) as pilot:
        await click_text(pilot, "▌", times=2)
        await until_shown(pilot, "Scores by set", "No better than guessing so far.")
        assert not any(word in shown(pilot) for word in ("by size", "by time", " 0 unparsed"))
        for expected in (AWKWARD_SHOWN, "! Looks [/] odd.", "N/A: gsm8k"):
            assert expected in shown(pilot)
        low, high = calendar.interval(CAREFUL)
        assert f"{calendar.careful_accuracy:.1%}" in line_with(pilot, "calendar")
        assert f"{low * 100:.1f}–{high * 100:.1f}" in line_with(pilot, "calendar")

        await click_text(pilot, "eats_now", times=2)
        await until_shown(pilot, "2 shown")
        assert pilot.app.screen.prediction.question == "eats_now"

        await press(pilot, "escape", "t")
        await until_shown(pilot, "Tokens/answer")
        await press(pilot, "end", "enter")
        await until_shown(pilot, "1 shown")

        await press(pilot, "escape", "i")
        await until(pilot, lambda: getattr(pilot.app.screen, "outcome", None) == MISTAKES)

        await press(pilot, "escape", "V")
        await until_shown(pilot, "SHA-256")
        assert "my [b note" in line_with(pilot, "notes")
        assert "135M" in line_with(pilot, "parameters")
        await press(pilot, "escape")
        await until_shown(pilot, "Full tables")


async def test_a_published_run_says_what_it_lacks():
    async with leaderboard((80, 24)) as pilot:
        await press(pilot, "enter")
        await until_shown(pilot, "648 of 1,500 right", "No better than guessing")
        assert "60.0%" in line_with(pilot, "it_support")
        await press(pilot, "v")
        await until_shown(pilot, "Accuracy by size", "◆", "d1-2B Q4_K_M")
        await press(pilot, "i")
        await until_shown(pilot, "Copy its result")


async def test_damaged_predictions_leave_the_scores_readable():
    predictions_path(save("ant")).write_text("{", encoding="utf-8")
    async with leaderboard() as pilot:
        await press(pilot, "enter")
        await until(pilot, lambda: "Line 1 of" in shown(pilot) and "spot_snake" in shown(pilot))


def test_the_reliability_bins_and_question_rows_agree_with_the_stored_scores():
    result, predictions = scripted_run()
    track = result.tracks["decide"]
    decisions = [p for p in predictions if p.track == "decide"]
    gaps = sum(n * abs(stated - right) for n, stated, right in decision_bins(decisions))
    assert gaps / track.n == pytest.approx(track.ece, abs=1e-4)
    _, rows = score_table(track, decisions, [ORIGINAL], 80)
    assert [row.cells[1].text for row in rows if row.key and row.key.question] == ["2"] * 15


def test_speeds_from_different_machines_never_share_a_chart():
    board = Board(id="standard", title="official data · standard", official=True)
    path = save("ant", board=board, tokens_per_second=11.0)
    save("bee", board=board, tokens_per_second=22.0)
    save("cow", board=board, tokens_per_second=33.0, result={"system": {"os": "plan9"}})
    ranking = next(
        r for r in rankings(scan_results(paths.results_folder())[0]) if r.track == "answer"
    )
    entry = next(row.entry for row in ranking.rows if row.entry.path == path)
    here, size, published = tradeoffs(entry, ranking)
    assert [(point.x, point.mark) for point in here.points] == [(11, "◆"), (22, "●")]
    assert "1 timed elsewhere" in here.legend
    assert {point.mark for point in published.points} == {"○"}
    assert {point.mark for point in size.points} == set("◆●○")


def test_a_scatter_has_a_log_scale_and_draws_the_first_point_on_top():
    points = [Point(10, 0.5, "◆"), Point(10, 0.5, "●"), Point(1, 0, "○"), Point(100, 1, "●")]
    assert scatter(points, CAREFUL, str, 14, 5) == [
        "100%┤       ●",
        "    │    ◆",
        "  0%┤ ○",
        "    └─────────",
        "     1     100",
    ]


def test_a_name_that_has_no_room_beside_its_dot_is_joined_to_it_by_a_line():
    points = [Point(x, 0, "●", name) for x, name in ((1, "ant"), (2, "bee"), (4, "cow"))]
    assert scatter(points, CAREFUL, str, 18, 5)[1:3] == ["    │ ╭ant   cow╮", "  0%┤ ●    ●    ●"]


def test_a_reliability_bar_stops_short_of_its_mark_when_overconfident():
    drawn = reliability([(0, 0, 0)] * 9 + [(12, 0.95, 0.5)], 29, 11).plain.splitlines()
    assert drawn[-1] == "90–100% █████    ┃  50%    12"


async def test_many_tracks_leave_the_chosen_tab_the_views_and_the_keys_in_sight():
    path = finish(smoke_plan(tracks=("decide",), calibrate=True, budgets=(0, 8, 16, 32))).path
    async with leaderboard(size=(80, 24), newest=path) as pilot:
        await until_shown(pilot, "Full tables", "? Help")
        await press(pilot, "enter")
        await until_shown(pilot, "Charts")
        await press(pilot, "v")
        await until_shown(pilot, "Raw and calibrated")
        await press(pilot, "T")
        await until_shown(
            pilot, "‹ Thinking 16  Thinking 8  Thinking 0", "About", "by thinking budget"
        )


@pytest.mark.parametrize(("width", "has_bars"), [(26, False), (30, False), (31, True), (60, True)])
def test_a_narrow_budget_chart_drops_its_bars_and_does_not_wrap(width, has_bars):
    track = replace(scripted_run()[0].tracks["reason"], thinking_budget=48)
    drawn = budget_curve([track], width, 10).plain
    assert max(map(len, drawn.splitlines())) <= width
    assert ("●" in drawn) == has_bars


async def test_another_board_opens_at_its_score_however_far_the_last_was_scrolled():
    save("a model with a rather long name")
    async with leaderboard(size=(80, 24), tables=True) as pilot:
        await press(pilot, *["right"] * 6)
        await until(pilot, lambda: "▼" not in shown(pilot))
        await press(pilot, "t")
        await until_shown(pilot, "▼")
