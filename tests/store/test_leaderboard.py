import json

import pytest

from lvwb_tui import paths
from lvwb_tui.store.leaderboard import rankings
from lvwb_tui.store.results import scan_results
from tests.support.data import item_row, serve_official_data, write_data
from tests.support.scripted import Script, finish, said, smoke_plan
from tests.support.shared import shared


def boards(track):
    return [r for r in rankings(scan_results(paths.results_folder())[0]) if r.track == track]


def titles(board):
    return [board.title_of(row.entry) for row in board.rows]


def test_the_published_runs_are_the_reference_with_specialists_apart():
    (decide,) = boards("decide")
    assert [row.rank for row in decide.rows] == [*range(1, 11), 1, 2, 3]
    assert [row.entry.specialist for row in decide.rows] == [False] * 10 + [True] * 3
    assert (decide.baselines["Prior"].accuracy, decide.metric.key) == (0.482, "accuracy")
    (answer,) = boards("answer")
    assert [row.level_with_best for row in answer.rows][:4] == [True, True, True, False]


def test_the_careful_score_ranks_every_board_but_the_official_one(hub, tmp_path):
    def answering(form):
        def respond(request):
            number = int(request.messages[-1].content.split()[1])
            return said(request, form(number).format("ABC"[number % 3]))

        return Script(respond)

    serve_official_data(hub)
    local = write_data(tmp_path / "data", mmlu=[item_row("mmlu", n) for n in range(4)])
    for data in ("official", local):
        settings = {"data": data, "profile": "standard", "tracks": ("reason",)}
        finish(smoke_plan("brackets", **settings), answering(lambda n: "Answer: <{}>"))
        finish(smoke_plan("half", **settings), answering(lambda n: "Answer: {}" if n % 2 else "?"))
    own, official = boards("reason")
    assert titles(own) == ["brackets · GGUF F16", "half · GGUF F16"]
    assert titles(official)[-1] == "brackets · GGUF F16"
    assert [row.entry.origin for row in official.rows].count("published") == 9


def test_other_weights_under_one_name_never_hide_each_other():
    first = finish(script=Script(weights="one")).result
    finish(script=Script(weights="two"))
    newest = finish(smoke_plan(fresh=True), Script(weights="two")).result
    finish(script=Script(weights="two"))  # reuses everything, so it measures no speed
    board = boards("answer")[0]
    assert {row.entry.result.run_id for row in board.rows} == {first.run_id, newest.run_id}
    assert f"tiny · GGUF F16 #{first.model.file_sha256[:6]}" in titles(board)


def test_only_like_ranks_with_like():
    for fields in ({}, {"seed": 1}, {"limit": 3}, {"reason_budget": 64}):
        finish(smoke_plan(tracks=("reason",), **fields))
    assert [board.board.title for board in boards("reason")] == [
        "built-in data · smoke · budget 64/192",
        "built-in data · limit 3 · budget 256/384",
        "built-in data · smoke · seed 1 · budget 256/384",
        "built-in data · smoke · budget 256/384",
        "official data · standard",
    ]


@pytest.mark.parametrize(
    ("change", "joins"),
    [
        (lambda fields: None, True),
        (lambda fields: fields.update(seed=7), True),
        (lambda fields: fields.update(seed=1), False),
        (lambda fields: fields.update(profile="quick"), False),
        (lambda fields: fields["tracks"]["answer"]["per_config"].pop("mmlu"), False),
    ],
)
def test_an_imported_file_joins_the_official_board_only_if_it_matches(change, joins):
    (source,) = shared("data/upstream-result").glob("*.json")
    fields = json.loads(source.read_bytes())
    paths.results_folder().mkdir(parents=True)
    (paths.results_folder() / "published.json").write_text(json.dumps(fields))
    fields["created"] = "2026-12-01T00:00:00.123456789Z"
    change(fields)
    (paths.results_folder() / "imported.json").write_text(json.dumps(fields))
    found = boards("answer")
    origins = [row.entry.origin for row in found[-1].rows]
    assert (len(found), origins.count("published"), "unverified" in origins) == (
        2 - joins,
        9,
        joins,
    )
