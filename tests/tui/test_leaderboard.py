import shutil

from textual.widgets import Input

from lvwb_tui import paths
from lvwb_tui.charts import Axis
from lvwb_tui.records import Board
from lvwb_tui.store.export import as_csv
from lvwb_tui.store.leaderboard import rankings
from lvwb_tui.store.results import load_result, predictions_path, scan_results
from lvwb_tui.tui.leaderboard.folder import FolderWatch
from lvwb_tui.tui.leaderboard.table import BoardTable, Order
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
)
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


async def test_with_no_runs_the_official_board_fits_80_columns_and_cannot_be_deleted():
    async with leaderboard((80, 24)) as pilot:
        assert "Press 1 to pick a model" in shown(pilot)
        assert "official data · standard · n = 1,500 · ranked by 0.1.0" in shown(pilot)
        assert line_with(pilot, "58.0%").split()[2:8] == (
            ["d1-2B-GGUF", "·", "Q4_K_M", "ref", "58.0%", "55.5–60.5"]
        )
        assert "48.2%" in line_with(pilot, "Prior")
        await press(pilot, "d")
        await until_shown(pilot, "This is a published reference row")
        assert len(pilot.app.screen_stack) == 1


async def test_rows_are_ranked_marked_sorted_and_filtered():
    three_runs()
    save("fox", result={"mode": "specialist"}, warnings=("Looks odd.",))
    async with leaderboard() as pilot:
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

        await click_text(pilot, "KL")
        await until(pilot, lambda: order(pilot) == ["cow", "ant", "bee"])
        await press(pilot, "r")
        assert order(pilot) == ["ant", "cow", "bee"]
        await press(pilot, "s", "home", "down", "enter")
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
        await click_text(pilot, "answer")
        await until_shown(pilot, "generated")
        assert label(pilot) == "cow"
        pilot.app.state.newest_result = elk
        await until_shown(pilot, f"{board.title} #abcdef")
        assert label(pilot) == "elk"
        await press(pilot, "b", "end", "enter")
        await until_shown(pilot, "official data · standard · n = 1,143")


async def test_dropped_damaged_and_removed_files_are_noticed():
    ant, *_ = three_runs()
    async with leaderboard((160, 40)) as pilot:
        save(AWKWARD)
        (ant.parent / "cut [b.json").write_text('{"bench": ', encoding="utf-8")
        (ant.parent / "foreign.json").write_text("[]", encoding="utf-8")
        await until_shown(pilot, "1 file did not open (p): cut [b.json")
        await until_shown(pilot, AWKWARD_SHOWN)
        await click_text(pilot, "did not open")
        await until_shown(pilot, "damaged")
        await press(pilot, "escape")
        shutil.rmtree(ant.parent)
        await until_shown(pilot, "No runs of yours yet")
        assert "official data" in shown(pilot)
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
        await press(pilot, "u")
        await until_shown(pilot, "This run cannot be submitted")

        await press(pilot, "escape", "d", "enter")
        assert path.exists()
        await press(pilot, "d", "y")
        await until_shown(pilot, "No runs of yours yet")
        assert (path.exists(), predictions_path(path).exists()) == (False, False)


async def test_an_upstream_file_is_unverified_and_has_submit_steps():
    folder = paths.results_folder()
    folder.mkdir(parents=True)
    for file in shared("data/upstream-result").iterdir():
        renamed = file.read_bytes().replace(b"SmolLM2-135M-Instruct-GGUF \xc2\xb7", b"mine")
        (folder / file.name).write_bytes(renamed)
    async with leaderboard((80, 24), newest=next(folder.glob("*.json"))) as pilot:
        assert "unverified   28.2%  26.0–30.5" in line_with(pilot, "mine")
        await press(pilot, "u")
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
    async with leaderboard() as pilot:
        whole = line_with(pilot, "only ").split()
        for width in range(80, 88):
            await pilot.resize_terminal(width, 40)
            await until_shown(pilot, "→")
            words = line_with(pilot, "only ").replace("│", " ").split()
            assert {word for word in words if word[0].isdigit()} <= set(whole)
