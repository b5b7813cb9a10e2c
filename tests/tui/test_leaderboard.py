import shutil

import pytest
from msgspec.structs import replace
from textual.color import Color
from textual.widgets import Input

from lvwb_tui import paths
from lvwb_tui.charts import Axis
from lvwb_tui.records import Board
from lvwb_tui.store.export import as_csv
from lvwb_tui.store.leaderboard import rankings
from lvwb_tui.store.results import load_result, predictions_path, scan_results
from lvwb_tui.tui.app import DARK_THEME, LIGHT_THEME
from lvwb_tui.tui.leaderboard.folder import FolderWatch
from lvwb_tui.tui.leaderboard.table import BoardTable, Order
from lvwb_tui.tui.widgets.grid import contrast
from tests.support.candidates import field_of, sums_plan
from tests.support.pilot import (
    AWKWARD,
    AWKWARD_SHOWN,
    click_text,
    line_with,
    press,
    settle,
    shown,
    until,
    until_gone,
    until_shown,
)
from tests.support.saved_runs import (
    leaderboard,
    save,
)
from tests.support.scripted import finish
from tests.support.shared import shared


def three_runs():
    return [
        save(name, n=300, accuracy=share - 0.1, careful_accuracy=share, kl_from_gold=kl)
        for name, share, kl in (("ant", 0.9, 0.5), ("bee", 0.88, None), ("cow", 0.6, 0.2))
    ]


def order(pilot):
    return sorted(("ant", "bee", "cow"), key=lambda name: shown(pilot).index(f"  {name}  "))


def label(pilot):
    return pilot.app.screen.entry.result.model.label


async def test_with_no_runs_the_published_scores_fit_80_columns_and_say_what_to_press():
    async with leaderboard((80, 24)) as pilot:
        assert "No runs of yours yet" in shown(pilot)
        await until_shown(pilot, "Qwen3-0.6B")
        assert line_with(pilot, "Qwen3-0.6B").split()[3:6] == ["37.3%", "29.8%", "31.2%"]
        await press(pilot, "v")
        await until_shown(pilot, "official data · standard · 1,500 questions · ranked by LvW rules")
        assert line_with(pilot, "58.0%").split()[2:7] == (
            ["d1-2B", "Q4_K_M", "published", "58.0%", "55.5–60.5"]
        )
        assert line_with(pilot, "65%").split()[1:3] == ["20%", "65%"]  # the axis has its own row
        assert "48.2%" in line_with(pilot, "Prior")
        await press(pilot, "delete")
        await until_shown(pilot, "This is a published reference row")
        await press(pilot, "escape")
        await until_shown(pilot, "a  Pick a model")
        await press(pilot, "a")
        await until(pilot, lambda: pilot.app.current_mode == "models")


async def test_the_overview_previews_filters_compares_and_asks_more(tmp_path):
    field = field_of(F16=range(320), Q8_0=range(100, 380))
    plan = sums_plan(tmp_path, 400, limit=20)
    *_, last = (finish(replace(plan, quant=quant), field).path for quant in ("F16", "Q8_0"))
    async with leaderboard(newest=last) as pilot:
        await until_shown(pilot, "Too close to call", "▌tiny Q8_0", "✓ 14 right")
        assert "leads, not certain" in line_with(pilot, "270 MB")
        await press(pilot, "k")
        await until_shown(pilot, "✓ 16 right")
        await press(pilot, "slash", "q", "8", "enter")
        await until_gone(pilot, "270 MB")
        await press(pilot, "escape", "c")
        await until(pilot, lambda: getattr(pilot.app.screen, "comparison", None))
        assert pilot.app.screen.comparison.a.path == last
        await press(pilot, "q", "v")
        await until_shown(pilot, "Score▼")
        assert "LvW rules" not in shown(pilot)
        await press(pilot, "v", "m")
        await until(pilot, lambda: len(list(last.parent.glob("*.json"))) == 4)
        await press(pilot, "4")
        await until_shown(pilot, "2 models", "of 3 ▾")
        await until(pilot, lambda: label(pilot) == "tiny · GGUF Q8_0")
        assert pilot.app.screen.entry.track.n > 20


async def test_rows_are_ranked_marked_sorted_and_filtered():
    three_runs()
    save("fox", result={"mode": "specialist"}, warnings=("Looks odd.",))
    async with leaderboard(tables=True) as pilot:
        assert line_with(pilot, "88.0%").split()[1:3] == ["2≈", "bee"]
        assert "78.0%" in line_with(pilot, "88.0%")
        assert "≈" not in line_with(pilot, "  cow  ")
        assert shown(pilot).index("  cow  ") < shown(pilot).index("Specialists")
        assert shown(pilot).index("Specialists") < shown(pilot).index("! fox")
        assert ["●" in line_with(pilot, f"  {name}  ") for name in order(pilot)] == [1, 1, 0]
        await press(pilot, "down", "down")
        assert ["●" in line_with(pilot, f"  {name}  ") for name in order(pilot)] == [0, 0, 1]
        await press(pilot, "down")
        await until_shown(pilot, "! Looks odd.")

        await click_text(pilot, "KL ↓")
        await until(pilot, lambda: order(pilot) == ["cow", "ant", "bee"])
        await press(pilot, "O")
        assert order(pilot) == ["ant", "cow", "bee"]
        await press(pilot, "o", "home", "down", "enter")
        await until_shown(pilot, "Model▲")
        assert order(pilot) == ["ant", "bee", "cow"]

        await press(pilot, "slash", "C", "o", "w")
        await until(pilot, lambda: "  ant  " not in shown(pilot))
        assert label(pilot) == "cow"
        await press(pilot, "q", "enter", "enter")
        await until_shown(pilot, "No run matches")
        await press(pilot, "escape")
        await until_shown(pilot, "  ant  ")


async def test_a_finished_run_is_pointed_at_and_boards_of_one_title_are_told_apart():
    *_, cow = three_runs()
    board = load_result(cow).tracks["answer"].board
    elk = save("elk", board=Board(id="abcdef123456", title=board.title))
    async with leaderboard(newest=cow) as pilot:
        assert (label(pilot), pilot.app.state.newest_result) == ("cow", None)
        await click_text(pilot, "Full tables")
        await until_shown(pilot, "Likely range")
        await click_text(pilot, "Answers")
        await until_shown(pilot, "generated")
        assert label(pilot) == "cow"
        pilot.app.state.newest_result = elk
        await until_shown(pilot, f"{board.title} #abcdef")
        assert label(pilot) == "elk"
        await press(pilot, "b", "end", "enter")
        await until_shown(pilot, "official data · standard · 1,143 questions")


async def test_dropped_damaged_and_removed_files_are_noticed():
    ant, *_ = three_runs()
    async with leaderboard((160, 40)) as pilot:
        save("elk", result={"name": AWKWARD})
        (ant.parent / "cut [b.json").write_text('{"bench": ', encoding="utf-8")
        (ant.parent / "foreign.json").write_text("[]", encoding="utf-8")
        await until_shown(pilot, "1 file did not open (press l): cut [b.json")
        await until_shown(pilot, AWKWARD_SHOWN)
        await click_text(pilot, "did not open")
        await until_shown(pilot, "damaged")
        await press(pilot, "escape")
        shutil.rmtree(ant.parent)
        await until_shown(pilot, "No runs of yours yet")
        assert "Published by LvW-bench" in shown(pilot)
        assert "did not open" not in shown(pilot)


async def test_export_never_overwrites_and_delete_asks_first(tmp_path):
    path = save("ant")
    taken, free = tmp_path / "taken.csv", tmp_path / "new földer" / "ant.csv"
    taken.write_text("mine", encoding="utf-8")
    async with leaderboard() as pilot:
        await press(pilot, "e", "down", "enter")
        field = (await until(pilot, lambda: pilot.app.screen.query("Dialog Input"))).first(Input)
        field.value = str(taken)
        await press(pilot, "enter")
        await until_shown(pilot, "exists.")
        field.value = str(free)
        await press(pilot, "enter")
        assert taken.read_text(encoding="utf-8") == "mine"
        assert free.read_text(encoding="utf-8") == as_csv(load_result(path))

        await press(pilot, "e", "end", "up", "enter")
        await until_shown(pilot, "This run used the smoke profile")
        await press(pilot, "U")
        await until_shown(pilot, "This run cannot be submitted")

        await press(pilot, "escape", "delete", "enter")
        assert path.exists()
        await press(pilot, "delete", "y")
        await until_shown(pilot, "No runs of yours yet")
        assert (path.exists(), predictions_path(path).exists()) == (False, False)


async def test_an_upstream_file_is_unverified_and_has_submit_steps():
    folder = paths.results_folder()
    folder.mkdir(parents=True)
    for file in shared("data/upstream-result").iterdir():
        renamed = file.read_bytes().replace(b"SmolLM2-135M-Instruct-GGUF \xc2\xb7", b"mine")
        (folder / file.name).write_bytes(renamed)
    async with leaderboard((80, 24), newest=next(folder.glob("*.json")), tables=True) as pilot:
        assert "unverified 28.2% 26.0–30.5" in " ".join(line_with(pilot, "▌").split())
        await press(pilot, "U")
        await until_shown(pilot, "lvwb uploads nothing")


def test_only_changed_files_are_read_again():
    ant, bee, _ = three_runs()
    watch = FolderWatch()
    first = watch.changes(ant.parent)
    assert watch.changes(ant.parent) is None
    ant.write_bytes(ant.read_bytes().replace(b'"label": "ant"', b'"label": "antelope"'))
    second = watch.changes(ant.parent)
    assert second.runs[ant].result.model.label == "antelope"
    assert second.runs[bee] is first.runs[bee]


def test_a_results_folder_that_is_a_file_is_named_once(tmp_path):
    file, watch = tmp_path / "results", FolderWatch()
    file.touch()
    assert "cannot be read" in str(watch.changes(file).problems[file])
    assert watch.changes(file) is None


def test_every_column_of_every_board_sorts_both_ways():
    three_runs()
    for ranking in rankings(scan_results(paths.results_folder())[0]):
        table = BoardTable(ranking, 120)
        for heading in table.headings:
            for descending in (False, True):
                rows = table.rows(Order(heading.key, descending), "")
                assert sum(row.key is not None for row in rows) == len(ranking.rows)


def test_bars_share_an_axis():
    axis = Axis.around([(0.0, 0.2), (0.55, 1.0)], 10)
    assert axis.title == "0%    100%"
    assert axis.bar(0.1, (0.0, 0.2)) == "━●━       "
    assert axis.bar(1.0, (0.55, 1.0), heavy=False) == "     ────○"
    assert Axis.around([(1.0, 1.0)], 10).cell(1.0) == 9


async def test_no_figure_is_cut_by_the_edge_of_the_table():
    save("only", p50_ms=1234.0)
    async with leaderboard((200, 40), tables=True) as pilot:
        whole = line_with(pilot, "only ").split()
        for width in range(80, 88):
            await pilot.resize_terminal(width, 40)
            await until_shown(pilot, "→")
            words = line_with(pilot, "only ").replace("│", " ").split()
            assert {word for word in words if word[0].isdigit()} <= set(whole)


@pytest.mark.parametrize("theme", [DARK_THEME, LIGHT_THEME])
async def test_every_word_on_the_selected_row_has_enough_contrast(theme):
    three_runs()
    async with leaderboard(tables=True) as pilot:
        pilot.app.theme = theme
        await settle(pilot)
        (row,) = (s for s in pilot.app.screen._compositor.render_strips() if "▌" in s.text)
        styles = [segment.style for segment in row if any(map(str.isalnum, segment.text))]
        ratios = [contrast(*map(Color.from_rich_color, (s.color, s.bgcolor))) for s in styles]
        assert len(ratios) > 4
        assert min(ratios) >= 4.5
