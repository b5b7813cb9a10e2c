import math
import shutil

import pytest

from lvwb_tui.analysis.compare.comparison import compare
from lvwb_tui.analysis.compare.paired import paired_gap
from lvwb_tui.analysis.compare.text import remarks
from lvwb_tui.analysis.compare.tracks import BATCHING_NOTE
from lvwb_tui.analysis.loaded_run import find_and_load, load_run
from lvwb_tui.analysis.verdicts.pairs import comparison_sentence
from lvwb_tui.errors import LvwbError
from lvwb_tui.store.results import predictions_path
from tests.support.data import item_row, write_data
from tests.support.scripted import Script, finish, read, smoke_plan
from tests.support.shared import shared
from tests.support.sums import knows, write_sums


@pytest.fixture
def run(tmp_path):
    data = write_sums(tmp_path / "sums", 100)

    def run(model, respond, **fields):
        plan = smoke_plan(model, **{"data": data, "limit": 100, "tracks": ("answer",)} | fields)
        return load_run(finish(plan, Script(respond)).path)

    return run


def units(both=0, only_a=0, only_b=0):
    return [[(True, True)]] * both + [[(True, False)]] * only_a + [[(False, True)]] * only_b


@pytest.mark.parametrize(
    ("marks", "margin", "verdict"),
    [
        (units(80, 2, 18), 3, "better"),
        (units(80, 18, 2), 3, "worse"),
        (units(80, 8, 12), 3, "not enough evidence"),
        (units(30), 3, "not enough evidence"),
        (units(200), 3, "equivalent"),
        (units(30), 15, "equivalent"),
        (units(2000, 0, 20), 3, "equivalent"),
        (units(2000, 0, 20), 0, "better"),
        (units(0, 0, 5), 3, "not enough evidence"),
    ],
)
def test_verdicts(marks, margin, verdict):
    assert paired_gap(marks, margin).verdict == verdict


def test_three_decisions_of_one_case_are_one_piece_of_evidence():
    cases = [[(False, True)] * 3] * 4 + [[(True, True)] * 3] * 36
    as_items = [[mark] for case in cases for mark in case]
    assert (paired_gap(cases, 3).p_value, paired_gap(as_items, 3).p_value) == pytest.approx(
        (2 / 2**4, 2 / 2**12)
    )


def test_flips_are_listed_each_way_and_the_sentence_gives_the_evidence(run):
    found = compare(run("a", knows(range(40))), run("b", knows(range(2, 60))))
    (track,) = found.tracks
    assert [a.expected for a, _ in track.only_a] == ["0", "1"]
    assert [b.careful_extracted for _, b in track.only_b] == list(map(str, range(40, 60)))
    assert (track.overall.a, track.overall.b, track.sets["gsm8k"]) == (0.4, 0.58, track.overall)
    assert comparison_sentence(found).startswith(
        "Use b F16. It beats a F16 on Answers, 58.0% to 40.0% on 100 questions. The likely range"
    )
    assert not found.worse
    assert compare(found.b, found.a).worse


def test_runs_on_other_items_compare_on_what_they_share(run):
    (track,) = compare(run("a", knows(range(50))), run("b", knows(range(50)), limit=20)).tracks
    assert (track.overall.n, track.overall.difference) == (20, 0)
    assert "20 questions that both runs had; a F16 had 80 more and b F16 0" in track.notes[0]


def test_the_same_id_with_another_question_is_not_shared(tmp_path):
    runs = []
    for name in "ab":
        data = write_data(tmp_path / name, mmlu=[item_row("mmlu", 0, prompt=f"Which {name}?")])
        runs.append(load_run(finish(smoke_plan(name, data=data)).path))
    with pytest.raises(LvwbError, match="no questions in common"):
        compare(*runs)


def test_another_protocol_and_one_name_are_pointed_out(run):
    found = compare(run("a", knows([])), run("a", knows([]), system_prompt="Be brief."))
    assert found.notes == [
        "The runs differ in more than the model: system prompt.",
        'The system prompt of {} is not set, and that of {} is "Be brief.".'.format(*found.names),
    ]
    assert len(set(found.names)) == 2


def test_drift_is_the_kl_and_the_agreement_of_the_two_models():
    def decider(quant, first, model="tiny"):
        def top(ask):
            return {ask.labels[0]: first / 2, ask.labels[1]: (1 - first) / 2}

        plan = smoke_plan(model, quant=quant, tracks=("decide",))
        return load_run(finish(plan, Script(lambda request: read(request, top))).path)

    a, b, c = decider("F16", 0.8), decider("Q8_0", 0.6), decider("BF16", 0.4)
    (track,) = compare(a, b).tracks
    kl = 0.8 * math.log(0.8 / 0.6) + 0.2 * math.log(0.2 / 0.4)
    assert (track.unit, track.overall.n, track.notes[-1]) == ("case", 10, BATCHING_NOTE)
    assert "KL of" not in " ".join(track.notes)  # only the drift line gives figures
    assert (track.drift.decisions, track.drift.agreement) == (30, 1)
    assert track.drift.mean_kl == pytest.approx(kl)
    (track,) = compare(a, c).tracks
    assert (track.drift.agreement, BATCHING_NOTE in track.notes) == (0, False)
    unrelated, same = decider("Q8_0", 0.6, "other"), decider("Q4_0", 0.8)
    for other, helps in ((b, True), (unrelated, False), (same, False)):
        shown = " ".join(remarks(compare(a, other)))
        assert ("mean KL" in shown, "batching" in shown) == (helps, helps)


def test_a_published_row_is_compared_unpaired_on_shared_sets(run):
    found = compare(find_and_load("published:smollm2-135m"), run("b", knows(range(50))))
    (track,) = found.tracks
    assert (track.paired, track.overall.a, track.overall.b) == (False, 0.015, 0.5)
    assert (track.overall.verdict, track.metric.title) == ("better", "0.1.0")
    assert any("may have had different questions" in note for note in track.notes)
    assert "cannot be matched one by one" in comparison_sentence(found)


def test_two_published_rows_are_compared_by_cases():
    decide = compare(*map(find_and_load, ("published:lfm2-350m", "published:d1-2b"))).tracks[0]
    assert (decide.track, decide.overall.n, decide.sets["calendar"].b) == ("decide", 500, 0.5133)
    with pytest.raises(LvwbError, match="Several published runs"):
        find_and_load("published:smollm2")


def test_a_file_with_a_sample_of_its_lines_is_not_paired(tmp_path):
    folder = shutil.copytree(shared("data/upstream-result"), tmp_path / "upstream")
    (path,) = folder.glob("*.json")
    assert predictions_path(path).exists()
    found = compare(load_run(path), load_run(path))
    assert [track.paired for track in found.tracks] == [False] * 3


def test_the_interval_and_the_test_weigh_cases_of_any_size_alike():
    gap = paired_gap([[(False, True)] * 10] * 6 + [[(True, False)]] * 24, 3)
    assert (gap.verdict, gap.p_value) == ("worse", paired_gap(units(0, 24, 6), 3).p_value)
