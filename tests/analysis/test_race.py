import json
from statistics import median

import numpy as np
import pytest
from msgspec.structs import replace

from benchmarks.simulations import equal_races, items_to_find_the_gap, race_of
from lvwb_tui.analysis.compare.comparison import compare
from lvwb_tui.analysis.race.rules import CandidateState, Race
from lvwb_tui.analysis.race.runner import race_study
from lvwb_tui.cli import main
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Failed
from lvwb_tui.run.resuming import find_unfinished, unfinished_runs
from lvwb_tui.store.journal import Journal
from tests.support.candidates import Field, conclude, field_of, sums_plan
from tests.support.scripted import Script, finish, smoke_plan
from tests.support.sums import knows
from tests.support.tiny_gguf import write_tiny_gguf

ALL, NONE, EVEN = range(60), (), range(0, 60, 2)


@pytest.fixture
def plans(tmp_path):
    plan = sums_plan(tmp_path, 60, tracks=())
    return lambda *names, **fields: [replace(plan, model=name, **fields) for name in names]


def states(found):
    return [standing.state for standing in found.standings]


@pytest.mark.parametrize(("models", "draws"), [(2, 150), (3, 50), (5, 20)])
def test_equal_models_rarely_give_a_winner_or_a_loser(models, draws):
    assert max(equal_races(models, 0.5, draws)) <= 0.05


def test_a_14_point_gap_takes_a_median_of_at_most_150_items():
    assert median(items_to_find_the_gap(200)) <= 150


def test_more_models_need_more_evidence():
    lead = [[1] * 9 + [0] * 11, [0] * 20]
    assert race_of(np.array(lead)).winner
    assert len(race_of(np.array([*lead, *[lead[0]] * 6])).running) == 8


def test_outlasting_a_leader_that_broke_down_is_no_win():
    strong, middling, weak = states = [CandidateState(), CandidateState(), CandidateState()]
    marks = {strong: [1] * 9 + [1, 0] * 30, middling: [0, 1] * 40, weak: [0] * 80}

    def ask(state, places):
        return None if state is strong and places.start else [marks[state][p] for p in places]

    race = Race(states, 60)
    list(race.rounds(ask))
    assert (weak.behind, race.running, race.winner) == (strong, [middling], None)


def test_a_model_is_dropped_at_once_and_the_rest_may_stay_undecided(plans, home):
    field = field_of(a=ALL, b=range(1, 60), weak=NONE)
    found = conclude(race_study(plans("a", "b", "weak"), field))
    assert states(found) == ["undecided", "undecided", "dropped"]
    assert field.asked == {"a": 60, "b": 60, "weak": 20}
    assert field.loads == ["a", "b", "weak", "b", "a", "b", "a"]
    assert field.open_now == 0
    assert not list(home.glob("results/*"))


def test_the_seed_fixes_a_shuffled_order_that_all_models_share(plans):
    def first_round(seed):
        field = field_of(a=ALL, b=NONE)
        conclude(race_study(plans("a", "b", seed=seed, fresh=True, configs=("gsm8k",)), field))
        ours, theirs = (set(script.answered) for script in field.scripts.values())
        assert ours == theirs
        return {int(request.messages[-1].content.split()[2]) for request in ours}

    assert set(range(20)) != first_round(1) == first_round(1) != first_round(2)


def test_a_second_race_and_a_full_run_reuse_the_replies(plans):
    first = conclude(race_study(plans("a", "b"), field_of(a=ALL, b=NONE)))
    assert first.verdict.headline == "a F16 wins. It beats b F16, 100.0% to 0.0% on 20 questions."
    field = field_of(a=ALL, b=NONE)
    assert conclude(race_study(plans("a", "b"), field)).sentence == first.sentence
    assert (field.asked, field.loads) == ({"a": 0, "b": 0}, ["a", "b"])
    run = finish(plans("a", tracks=("answer",))[0], Script(knows(ALL)))
    assert run.result.tracks["answer"].reused == 20
    assert compare(*first.against_best(1)).tracks[0].overall.only_a == 20


@pytest.mark.parametrize("served", [False, True])
def test_an_interrupted_race_repeats_nothing_and_is_not_offered_as_a_run(plans, served):
    def scripts(**a):
        info = {"known_weights": not served}
        return Field({"a": Script(knows(ALL), info=info, **a), "b": Script(knows(NONE), info=info)})

    study = race_study(plans("a", "b", name="mine"), held := scripts(hold_after=7))
    study.start()
    assert held.scripts["a"].holding.wait(60)
    study.cancel()
    study.wait()
    assert (study.finished, study.error, held.open_now, unfinished_runs()) == (False, None, 0, [])
    with pytest.raises(LvwbError, match="no run called"):
        find_unfinished("mine")
    again = dict.fromkeys("ab", 20 if served else 0)  # so few are all checked on a server
    for expected in (again if served else {"a": 13, "b": 0}, again):
        conclude(race_study(plans("a", "b"), field := scripts()))
        assert field.asked == expected
        with Journal() as journal:
            assert journal.runs("racing") == []


def test_an_interrupted_race_keeps_no_reply_of_weights_that_a_server_has_replaced(plans):
    def scripts(known, **a):
        info = {"known_weights": False}
        return Field(
            {"a": Script(knows(known), info=info, **a), "b": Script(knows(ALL), info=info)}
        )

    study = race_study(plans("a", "b"), held := scripts(ALL, hold_after=15))
    study.start()
    assert held.scripts["a"].holding.wait(60)
    study.cancel()
    study.wait()
    found = conclude(again := race_study(plans("a", "b"), scripts(NONE)))
    assert {p.outcome for p in found.standings[0].predictions} == {"wrong"}
    assert any("answers as other weights would" in notice for notice in again.notices)


def test_failed_items_are_not_right_and_failed_models_do_not_stop_the_rest(plans):
    def flaky(request):
        odd = int(request.messages[-1].content.split()[2]) % 4 == 1
        return Failed("timed out") if odd else knows(ALL)(request)

    dead = Script(lambda request: Failed("no route"))
    field = Field({"a": Script(flaky), "b": Script(knows(NONE)), "dead": dead})
    found = conclude(race_study(plans("a", "broken", "b", "dead"), field))
    assert states(found) == ["won", "failed", "dropped", "failed"]
    a, _, b, _ = found.as_json()["models"]
    assert (a["errors"] > 0, b["gap"]["left_out"], b["gap"]["n"]) == (True, 0, 20)
    assert b["gap"]["difference"] == pytest.approx(a["errors"] / 20 - 1)
    assert "broken is cut off" in found.failures[0]
    assert "Every question of a round failed: no route" in found.failures[1]


def test_weights_that_change_between_rounds_are_withdrawn(plans):
    field = field_of(a=EVEN, b=EVEN)

    def swapping(plan, progress, log):
        field.scripts["a"].weights = str(len(field.loads))
        return field(plan, progress, log)

    found = conclude(race_study(plans("a", "b"), swapping))
    assert (found.winner, field.open_now) == (None, 0)
    assert "weights changed" in found.failures[0]


def test_it_races_whole_cases_if_a_model_writes_no_text():
    field = Field({"a": Script(), "b": Script(unable={"generate": "it writes no text"})})
    found = conclude(race_study([smoke_plan("a"), smoke_plan("b")], field))
    assert (found.track.name, found.asked, field.asked) == ("decide", 10, {"a": 10, "b": 10})


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["a", "a"], "two different models"),
        (["a", "b", "--track", "answer,reason"], "one track"),
        (["a", "b", "--calibrate"], "add tracks to a run"),
        (["nowhere/*.gguf", "b"], "No GGUF file or model folder matches"),
    ],
)
def test_mistakes_are_refused_before_any_work(words, cause, capsys):
    assert main(["race", *words]) == 1
    assert cause in capsys.readouterr().err


def test_real_engines_race_from_the_command_line_but_not_against_a_copy(tmp_path, capsys):
    for name, seed in (("one", 1), ("two", 2), ("copy", 1)):
        write_tiny_gguf(tmp_path / f"{name}.gguf", seed=seed)
    flags = ["--data", sums_plan(tmp_path, 3).data, "--answer-budget", "2", "--threads", "1"]
    assert main(["race", str(tmp_path / "*.gguf"), *flags, "--json"]) == 1
    copy, one, two = json.loads(capsys.readouterr().out)["models"]
    assert (copy["asked"], one["asked"], two["asked"]) == (3, 0, 3)
    assert one["error"].startswith("It has the same weights as copy.gguf.")
