import json
import shutil
from collections import Counter

import pytest

from lvwb_tui import LvwbError, Run, load_predictions, rescore
from lvwb_tui.analysis.compare.comparison import compare
from lvwb_tui.analysis.loaded_run import load_run
from lvwb_tui.exchange import Decided, Generate, LabelDistribution, media_of
from lvwb_tui.progress import no_progress
from lvwb_tui.run.plans import describe_data
from lvwb_tui.run.preview import preview
from lvwb_tui.store.leaderboard import rankings
from lvwb_tui.store.results import scan_results
from lvwb_tui.suites.s1mb import catalogue
from lvwb_tui.suites.s1mb.validation import validate
from tests.support.s1mb import plan
from tests.support.s1mb_vision import looking, shape_in, write_vision
from tests.support.scripted import Script, finish, said, seeing

BOX = catalogue.BOX_TRACK


@pytest.fixture
def release(tmp_path):
    return write_vision(tmp_path / "release")


def boxing(text, when=lambda box: True):
    """A model that replies with this text where it would have given such a box."""

    def respond(request):
        if isinstance(request, Generate) and when(shape_in(media_of(request)[0])[1]):
            return said(request, text)
        return looking(request)

    return seeing(respond=respond)


def test_a_model_that_looks_gets_full_marks_and_sees_only_names_and_pixels(release):
    script = seeing(respond=looking)
    ending = finish(plan(release), script)
    main, box = ending.result.tracks["s1mb"], ending.result.tracks[BOX]
    assert (main.headline, list(main.groups)) == (1, ["Choice", "Noul", "Score"])
    # The padding is two thirds of the picture as sent, so a box that was not mapped back fails.
    assert box.headline == box.groups["General Box"].headline == pytest.approx(1, abs=0.02)
    messages = [
        message
        for request in script.answered
        for message in (request if isinstance(request, Generate) else request.questions[0]).messages
    ]
    hashes = {
        r["original_sha256"] for p in load_predictions(ending.path) for r in p.item["receipts"]
    }
    for secret in ("id_", "image-cache", *hashes):
        assert not any(secret in message.content for message in messages)
    trio = next(message for message in messages if len(message.media) == 3)
    assert trio.parts()[:6:2] == ["image_1:", "\nimage_2:", "\nimage_3:"]
    again = rescore(ending.path)
    assert (again["s1mb"]["score"], again[BOX]["score"]) == (1, box.headline)


def test_a_decision_model_gets_the_pictures_in_order_and_no_box(release):
    native = {"unable": {"decide": "no", "generate": "no"}, "info": {"decides_natively": True}}
    result = finish(plan(release), seeing(respond=looking, **native)).result
    assert (result.tracks["s1mb"].headline, list(result.not_applicable)) == (1, [BOX])


def test_a_model_that_cannot_see_is_asked_nothing(release):
    *_, ending = Run(plan(release), opener=(script := Script()))
    assert "can run none of these tracks" in ending.error.cause
    assert not script.answered


def test_box_counts_for_neither_task_avg_nor_borda_and_missing_is_not_zero(release, home):
    in_padding = '{"left": 0, "top": 0, "right": 1000, "bottom": 200}'
    inverted = boxing("900, 0, 100, 1000", lambda box: box.left < 0.15)
    runs = {
        "good": finish(plan(release, "good"), seeing(respond=looking)),
        "padding": finish(plan(release, "padding"), boxing(in_padding)),
        "inverted": finish(plan(release, "inverted"), inverted),
        "mute": finish(plan(release, "mute"), boxing("no")),
        "without": finish(plan(release, "without", exclude_box=True), seeing(respond=looking)),
    }
    boards = [b for b in rankings(scan_results(home / "results")[0]) if b.track.startswith("s1mb")]
    main, box = sorted(boards, key=lambda board: board.track)
    assert [(r.rank, r.entry.track.figures["borda"]) for r in main.rows] == [(1, 0.5)] * 5
    scores = {r.entry.result.model.input: r.entry.track.score for r in box.rows}
    good = pytest.approx(1, abs=0.02)
    assert scores == {"good": good, "padding": 0, "inverted": None, "mute": None}
    assert runs["inverted"].result.tracks[BOX].per_config["find-box"].headline == good
    loaded = {name: load_run(ending.path) for name, ending in runs.items()}
    gaps = {t.track: t.overall for t in compare(loaded["good"], loaded["padding"]).tracks}
    assert (gaps[BOX].a, gaps[BOX].b, gaps[BOX].verdict) == (good, 0, "worse")
    shared = compare(loaded["good"], loaded["inverted"]).tracks[1].overall
    assert shared.a == shared.b == good


def test_general_box_needs_only_its_own_benchmarks(release):
    only = plan(release, configs=("generalization-find-box",))
    (track,) = finish(only, seeing(respond=looking)).result.tracks.values()
    assert (track.score, track.groups["General Box"].unscored) == (None, "")


def test_files_hold_receipts_and_boxes_and_are_validated_without_pictures(release, tmp_path, lvwb):
    ending = finish(plan(release), boxing("no", lambda box: box.left < 0.15))
    lvwb("export", ending.path, "--upstream", out := tmp_path / "out")
    shutil.rmtree(release / "assets")
    assert list(validate(out, str(release), no_progress).values()) == [""] * 5
    trio = json.loads(next(out.rglob("trio-choice.json")).read_text())
    assert [len(r) for r in trio["environment"]["image_preprocessing"].values()] == [3] * 4
    held = json.loads((file := next(out.rglob("find-box.json"))).read_text())
    (receipt,) = held["environment"]["image_preprocessing"]["id_box1"]
    assert receipt["content_rectangle"] == [0, 95, 896, 90]
    assert (held["status"], held["counts"]["failed"]) == ("partial", 1)
    box = held["predictions"][1]["box"]
    assert list(box.values()) == pytest.approx([0.2, 0.2, 0.8, 0.8], abs=0.01)
    for edge, fault in [(0.5, "mean_iou should"), (0.9, "no box"), (-1, "no box"), ("0", "no box")]:
        box["left"] = edge
        file.write_text(json.dumps(held))
        assert fault in validate(file, str(release), no_progress)[file.name]


def test_only_the_pictures_that_run_are_fetched_and_only_once(tmp_path, home, hub, github):
    folder = write_vision(tmp_path / "data", category="vision-v1")
    repo, commit = catalogue.SOURCES["vision-v1"]
    hub.add_repo(repo, folder, "dataset")
    shutil.copytree(folder, github / catalogue.REPOSITORY / commit / "evaluator/data")

    def shards():
        return [path for path, _ in hub.downloaded if path.startswith("assets/")]

    report = describe_data(plan("vision-v1"), no_progress)
    assert (report.answer_types["box"], shards()) == (8, [])
    preview(plan("vision-v1", configs=("trio-choice", "red-noul"), limit=1))
    assert shards() == ["assets/choice.parquet", "assets/noul.parquet"]
    assert len(list((home / "media").iterdir())) == 4
    smoke = preview(plan("vision-v1", profile="smoke", exclude_box=True))
    assert [track.total for track in smoke.tracks] == [9]
    assert "assets/box.parquet" not in shards()
    preview(plan(folder, profile="smoke", exclude_box=True))
    shutil.rmtree(folder / "assets")
    assert preview(plan(folder, profile="smoke", exclude_box=True)).tracks[0].total == 9


def test_the_hub_refusing_the_private_data_is_explained(hub):
    with pytest.raises(LvwbError, match="vision-v1 is private") as caught:
        preview(plan("vision-v1"))
    assert "HF_TOKEN" in caught.value.next_step


def test_a_path_in_the_data_never_leads_outside_it(tmp_path):
    def elsewhere(case):
        for image in case["images"].values():
            image["path"] = str(tmp_path / "outside.png")

    folder = write_vision(tmp_path / "release", 1, elsewhere)
    assert preview(plan(folder, configs=("red-noul",))).tracks[0].total == 1
    (folder / "checksums.json").unlink()
    shutil.copy(folder / "assets/choice.parquet", tmp_path / "outside.parquet")
    for name in ("../outside.parquet", str(tmp_path / "outside.parquet")):
        (folder / "vision-assets.json").write_text(json.dumps({"files": [name]}))
        with pytest.raises(LvwbError, match="is not a file of this data"):
            preview(plan(folder))


def test_a_damaged_shard_is_named(release):
    shutil.copy(release / "data/red-noul.parquet", release / "assets/choice.parquet")
    with pytest.raises(LvwbError, match=r"choice\.parquet does not match"):
        preview(plan(release))
    (release / "checksums.json").unlink()
    with pytest.raises(LvwbError, match=r"choice\.parquet is not a readable"):
        preview(plan(release))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda c: c["images"]["image_1"].update(sha256="../x"), "Row 1 of .*sha256"),
        (lambda c: c["images"]["image_1"].update(sha256="0" * 64), "lack 1 picture, such as 000"),
        (lambda c: c["images"]["image_1"].update(policy="crop"), "Row 1 of .*policy"),
        (lambda c: c["images"].clear(), "names other images"),
        (lambda c: c["targets"].clear(), "exactly one target"),
        (lambda c: c["targets"]["id_q"].update(probabilities={}), "no distribution"),
        (lambda c: c["targets"]["id_q"].get("box", {}).update(top=0.8), "no box with area"),
    ],
)
def test_a_bad_case_is_named(tmp_path, spoil, cause):
    with pytest.raises(LvwbError, match=cause):
        preview(plan(write_vision(tmp_path / "release", 1, spoil)))


@pytest.mark.parametrize("exclude_box", [False, True])
def test_a_model_is_opened_to_see_and_for_boxes_to_follow_schemas(
    release, monkeypatch, exclude_box
):
    def open_engine(choice, options, progress, log):
        needs.extend(options.needs)
        return seeing(respond=looking)(plan(release), progress, log)

    needs = []
    monkeypatch.setattr("lvwb_tui.run.model_slot.open_engine", open_engine)
    list(Run(plan(release, limit=1, exclude_box=exclude_box)))
    assert ("see" in needs, "follow schemas" in needs) == (True, not exclude_box)


def test_a_run_on_blank_pictures_is_not_exported(release, tmp_path, lvwb):
    def guess(request):
        return Decided((LabelDistribution("", (), (0.5, 0.5)),), 1, 1)

    blank = plan(release, configs=("red-noul",), blank_pictures=True)
    path = finish(blank, seeing(respond=guess)).path
    assert "blank pictures" in lvwb("export", path, "--upstream", tmp_path / "out", code=1).err


def test_the_published_benchmarks_are_listed():
    assert Counter(catalogue.VISION.values()) == {"choice": 9, "noul": 7, "score": 4, "box": 6}
