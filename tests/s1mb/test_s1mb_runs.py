import json
import shutil

import pytest

from lvwb_tui import LvwbError, Run, load_predictions, rescore
from lvwb_tui.analysis.compare.comparison import compare
from lvwb_tui.analysis.loaded_run import load_run
from lvwb_tui.analysis.report.page import build_report
from lvwb_tui.analysis.verdicts.pairs import comparison_sentence
from lvwb_tui.exchange import Decided, Failed, LabelDistribution
from lvwb_tui.run.preview import preview
from lvwb_tui.store.leaderboard import rankings
from lvwb_tui.store.results import scan_results
from lvwb_tui.suites.s1mb import catalogue
from tests.support.s1mb import knowing, plan, row, usual_release, write_release
from tests.support.scripted import Script, finish

NATIVE = {"unable": {"decide": "no", "generate": "no"}, "info": {"decides_natively": True}}


@pytest.fixture
def release(tmp_path):
    return usual_release(tmp_path)


def test_a_case_is_one_request_that_holds_no_id(release):
    script = Script(knowing(0.5))
    ending = finish(plan(release), script)
    track = ending.result.tracks["s1mb"]
    assert [len(request.questions) for request in script.answered] == [3] * 12
    assert not any("id_" in str(request) for request in script.answered)
    levels = "A) <low>\nB) <mid>\nC) <high>\n"
    assert levels in next(p.prompt for p in load_predictions(ending.path) if p.type == "score")
    # Half of the way to uniform leaves an error of 7/36 on Score, where the median leaves 1/3.
    assert {name: s.headline for name, s in track.groups.items()} == pytest.approx(
        {"Choice": 1, "Noul": 1, "Score": 5 / 12}
    )
    assert track.headline == pytest.approx(29 / 36)
    assert track.bounds[0] < track.headline < track.bounds[1]
    again = rescore(ending.path)["s1mb"]
    assert (again["score"], tuple(again["interval"])) == (track.headline, track.bounds)


def test_incomplete_runs_have_no_task_avg_no_rank_and_no_borda(release, home):
    def failing(request):
        return Failed("too long") if "Number 3 " in str(request) else knowing(1)(request)

    for name, respond in {"good": knowing(1), "fair": knowing(0.5), "failing": failing}.items():
        ending = finish(plan(release, name), Script(respond))
    assert [p.probabilities for p in load_predictions(ending.path) if p.error] == [{}] * 3
    assert ending.result.tracks["s1mb"].per_config["desk-choice-test-v1"].headline == 1
    (board,) = (b for b in rankings(scan_results(home / "results")[0]) if b.track == "s1mb")
    rows = [
        (r.rank, r.entry.track.shown(r.entry.track.metric)[0], r.entry.track.figures.get("borda"))
        for r in board.rows
    ]
    borda = pytest.approx(2 / 3), pytest.approx(1 / 3)
    assert rows == [(1, "100.0%", borda[0]), (2, "80.6%", borda[1]), (None, "incomplete", None)]


@pytest.mark.parametrize("part", [{"limit": 2}, {"configs": ("desk-choice-test-v1",)}])
def test_part_of_a_category_is_incomplete_and_keeps_the_whole_baseline(release, part):
    track = finish(plan(release, **part), Script(knowing(1))).result.tracks["s1mb"]
    figures = track.per_config["desk-choice-test-v1"].figures
    assert track.unscored == "incomplete"
    assert figures["fixed_answer_accuracy_baseline"] == pytest.approx(1 / 3)


def test_a_question_that_fails_leaves_the_other_benchmarks_of_its_case(release):
    def respond(request):
        too_long = "Number 3 " in str(request) and "Which choice" in str(request)
        return Failed("too long") if too_long else knowing(1)(request)

    whole, spoilt = (
        load_run(finish(plan(release, name), Script(script)).path)
        for name, script in (("a", knowing(1)), ("b", respond))
    )
    assert [line.type for line in spoilt.predictions if line.error] == ["choice"]
    found = compare(whole, spoilt)
    assert (
        "A run has no score of its own on" in comparison_sentence(found),
        found.score_title,
    ) == (
        True,
        "score on the shared part",
    )


@pytest.mark.parametrize("command", ["race", "sweep"])
def test_counting_right_answers_is_refused(release, lvwb, command):
    err = lvwb(command, "a", "b", "--suite", "s1mb", "--data", release, code=1).err
    assert "can go the other way" in err


def test_compare_goes_by_task_avg(tmp_path):
    release = usual_release(tmp_path, cases=60)
    a, b, c = (
        load_run(finish(plan(release, name), Script(knowing(share))).path)
        for name, share in (("a", 0.3), ("b", 1), ("c", 1))
    )
    gap = compare(a, b).tracks[0].overall
    assert (gap.only_a, gap.only_b, gap.verdict) == (0, 0, "better")  # the top choices are equal
    assert (gap.a, gap.b) == pytest.approx([run.result.tracks["s1mb"].headline for run in (a, b)])
    assert "<td>66.7%</td>" in build_report([a, b]).html()  # Borda
    assert compare(b, c).tracks[0].overall.p_value == 1


@pytest.mark.parametrize(("shares", "errors"), [((0.33, 0.33, 0.33), 0), ((0.3, 0.3, 0.3), 12)])
def test_a_native_model_gets_numbered_ids_and_only_rounding_is_forgiven(release, shares, errors):
    def respond(request):
        (ask,) = request.questions
        own = shares if ask.type == "choice" else (0.5, 0.5, 0)[: len(ask.labels)]
        return Decided((LabelDistribution("", (), own),), 1, 1)

    script = Script(respond, **NATIVE)
    assert finish(plan(release), script).result.tracks["s1mb"].errors == errors
    asks = {ask.type: ask for request in script.answered for ask in request.questions}
    assert {ask.id for ask in asks.values()} == {"question_0"}
    assert list(asks["choice"].criteria) == ["option_0", "option_1", "option_2"]
    assert asks["noul"].criteria == {"true": "<true>", "false": "<false>"}
    assert asks["score"].criteria == ["<low>", "<mid>", "<high>"]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda r: r["targets"].pop(), "exactly one target"),
        (lambda r: r["targets"][0].update(probabilities=[0.5, 0.4, 0.0]), "no distribution"),
        (lambda r: r["input"]["decisions"][0].update(instructions_json='" "'), "no instructions"),
        (lambda r: r["input"]["decisions"][0].update(kind="ranking"), "kind"),
        (lambda r: r["input"]["decisions"][1]["criteria"][0].update(id="yes"), "false and true"),
        (lambda r: r["input"]["decisions"][2]["criteria"][0].update(value=None), "each level"),
        (lambda r: r["input"].update(state_json="plain"), "no JSON"),
    ],
)
def test_a_bad_row_is_named(tmp_path, spoil, cause):
    rows = [row(0), row(1)]
    spoil(rows[1])
    with pytest.raises(LvwbError, match=f"Row 2 of .*{cause}"):
        preview(plan(write_release(tmp_path, {"desk": rows})))


def test_checksums_forgive_line_ends_and_nothing_else(release):
    manifest = release / "all-data-manifest.json"
    manifest.write_bytes(b"\xef\xbb\xbf" + manifest.read_bytes().replace(b"\n", b"\r\n"))
    assert preview(plan(release)).tracks[0].total == 12
    (release / "data/desk.parquet").write_bytes(b"other")
    with pytest.raises(LvwbError, match=r"desk\.parquet does not match"):
        preview(plan(release))


@pytest.mark.parametrize("defined", [True, False])
def test_a_published_category_fetches_only_its_subsets(tmp_path, hub, github, lvwb, defined):
    tasks = {"arc": "choice", "aegis2": "noul", "patent_similarity": "score"}
    subsets = {name: [row(n, [task]) for n in range(3)] for name, task in tasks.items()}
    folder = write_release(tmp_path / "data", subsets, "smoke-v1")
    write_release(folder, subsets | {"snli": [row(0, ["choice"])]}, "english-v1")
    repo, commit = catalogue.SOURCES["smoke-v1"]
    revision = hub.add_repo(repo, folder, "dataset")
    if defined:
        shutil.copytree(folder, github / catalogue.REPOSITORY / commit / "evaluator/data")
    *events, ending = Run(plan("", profile="smoke"), opener=Script(knowing(1)))
    assert ("lvwb's own list" in str(events)) != defined
    assert (ending.result.data.revision, ending.result.tracks["s1mb"].headline) == (revision, 1)
    assert {path for path, _ in hub.downloaded if "/" in path} == {
        f"data/{name}.parquet" for name in tasks
    }
    lvwb("export", ending.path, "--upstream", tmp_path / "out")
    assert [f["valid"] for f in json.loads(lvwb("validate", tmp_path / "out", "--json").out)] == [
        True
    ] * 3
