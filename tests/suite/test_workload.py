import pytest

from lvwb_tui.errors import LvwbError
from lvwb_tui.plan import Plan
from lvwb_tui.progress import no_progress
from lvwb_tui.run.plans import load_workload
from lvwb_tui.suites.lvw.builtin import decide_rows
from tests.support.data import item_row, official_files, serve_official_data, write_data
from tests.support.fake_hub import closed_endpoint
from tests.support.shared import shared


def load(**fields):
    return load_workload(Plan(model="", **fields), no_progress)


def boards(**fields):
    return {track.name: track.board.id for track in load(**fields).tracks}


@pytest.mark.parametrize(
    ("profile", "counts", "bench"),
    [
        ("smoke", [10, 12, 12], "lvwb"),
        ("quick", [50, 120, 60], "LvW-bench"),
        ("standard", [500, 1143, 240], "LvW-bench"),
        ("full", [500, 1143, 1143], "LvW-bench"),
    ],
)
def test_profiles_on_the_official_data(hub, profile, counts, bench):
    commit = serve_official_data(hub)
    workload = load(profile=profile)
    assert [len(track.tasks) for track in workload.tracks] == counts
    assert (workload.bench, workload.data.source, workload.data.revision) == (
        bench,
        "official",
        commit,
    )
    assert [track.board.official for track in workload.tracks] == [
        count in (500, 240) or (count == 1143 and index == 1) for index, count in enumerate(counts)
    ]


@pytest.mark.parametrize(
    "change",
    [
        {"limit": 5},
        {"configs": ("mmlu",)},
        {"seed": 1},
        {"reason_budget": 512},
        {"system_prompt": "Be brief."},
        {"chat_template": "{{ messages }}"},
    ],
)
def test_upstream_never_ranks_a_changed_run(hub, change):
    serve_official_data(hub)
    workload = load(tracks=("reason",), **change)
    assert (workload.bench, workload.tracks[0].board.official) == ("lvwb", False)


def test_a_copy_of_the_official_data_shares_its_boards_but_is_not_official(hub):
    serve_official_data(hub)
    hub.add_repo("someone/copy", official_files(), repo_type="dataset")
    copy = load(data="someone/copy", tracks=("reason",))
    assert (copy.bench, copy.data.source) == ("lvwb", "hub")
    assert copy.tracks[0].board.id == boards(data="official", tracks=("reason",))["reason"]


def test_the_default_is_the_cached_official_data_or_else_builtin_with_a_notice(hub, monkeypatch):
    missing = load(profile="smoke")
    assert missing.data.source == "builtin"
    assert "Using the built-in data" in missing.notices[0]
    with pytest.raises(LvwbError, match="LvW-bench"):
        load(data="official")
    serve_official_data(hub)
    pinned = load(profile="smoke").pinned_data
    monkeypatch.setenv("HF_ENDPOINT", closed_endpoint())
    assert load(profile="smoke").data.source == load(data=pinned, limit=1).data.source == "official"


def test_a_change_moves_only_the_boards_that_it_touches():
    usual = boards(data="builtin", profile="quick")

    def moved(**change):
        changed = boards(data="builtin", profile="quick", **change)
        return [name for name in usual if changed[name] != usual[name]]

    assert moved(seed=7) == moved(reason_budget=2048) == moved(adapter="sampled") == []
    assert moved(seed=3) == ["answer", "reason"]
    assert moved(reason_budget=100) == ["reason"]
    assert moved(answer_budget=100) == ["answer"]
    assert moved(system_prompt="Be brief.") == ["decide", "answer", "reason"]


def test_boards_go_by_content_and_not_by_id(tmp_path):
    def board(name, **fields):
        return boards(data=write_data(tmp_path / name, mmlu=[item_row("mmlu", 0, **fields)]))

    assert board("a") == board("b", id="renamed")
    assert board("a") != board("c", answer="B")
    assert board("a") != board("d", choices=["north", "east", "south"])


def test_what_the_data_lacks_is_not_applicable():
    workload = load(data=str(shared("data/lvw-standin")))
    assert [len(track.tasks) for track in workload.tracks] == [918, 200]
    assert list(workload.absent_tracks) == ["decide"]
    assert workload.absent_sets["generated"] == "not in lvw-standin"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"data": "builtin", "configs": ("gsm8k",)}, "built-in data has no items for gsm8k"),
        ({"data": "./nowhere"}, "There is no data at ./nowhere"),
    ],
)
def test_no_items_is_an_error(fields, message):
    with pytest.raises(LvwbError, match=message):
        load(**fields)


def test_a_damaged_row_names_its_file_and_line(tmp_path):
    data = write_data(tmp_path, mmlu=[item_row("mmlu", 0), item_row("mmlu", 1, answer="Z")])
    with pytest.raises(LvwbError, match=r"(?i)line 2.*test\.jsonl|test\.jsonl.*line 2"):
        load(data=data)


def test_more_levels_than_digits_are_refused(tmp_path):
    row = decide_rows("calendar", "test")[0] | {
        "questions": {"q": {"type": "score", "instructions": "?", "criteria": list("abcdefghijk")}},
        "gold": {"q": {"probabilities": {"0": 1}}},
    }
    (decide,) = load(data=write_data(tmp_path, calendar=[row])).tracks
    with pytest.raises(LvwbError, match="11 options"):
        next(decide.tasks[0].attempt())


def test_stopping_loops_is_recorded_and_moves_only_the_written_tracks():
    plain, stopping = load(data="builtin"), load(data="builtin", stop_loops=True)
    moved = [a.board.id != b.board.id for a, b in zip(plain.tracks, stopping.tracks, strict=True)]
    assert (moved, stopping.settings["stop_loops"]) == ([False, True, True], True)
    assert next(stopping.tracks[2].tasks[0].attempt())[0].stop_loops
