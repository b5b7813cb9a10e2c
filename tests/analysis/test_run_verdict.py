"""The verdict on one run, and the steps that it offers."""

import re
import shlex

import pytest
from msgspec.structs import replace

from lvwb_tui.analysis.loaded_run import LoadedRun, find_and_load, load_run
from lvwb_tui.analysis.report.facts import commands
from lvwb_tui.analysis.verdicts.more import more_step, plan_of, rough_time
from lvwb_tui.analysis.verdicts.runs import run_verdict
from lvwb_tui.analysis.verdicts.study_steps import repeat_step
from lvwb_tui.metrics import CAREFUL, ORIGINAL, Metric
from lvwb_tui.plan import new_plan
from lvwb_tui.records import Board, ClassScore, DataRecord, ModelRecord, Result, TrackResult
from lvwb_tui.store.journal import journal_path
from tests.support import jf100
from tests.support.scripted import Script, finish, said, smoke_plan, use_script
from tests.support.sums import knows, write_sums


def track(right, n, guess=0.25, **fields):
    usual = {
        "careful_accuracy": right / n,
        "stored_metrics": (replace(CAREFUL, guess=guess), ORIGINAL),
        "outcomes": {"right": right, "wrong": n - right},
    }
    return TrackResult(n=n, accuracy=right / n, ci_low=0, ci_high=1, **usual | fields)


def judged(suite="lvw", **tracks):
    about = {"bench": "lvwb", "bench_version": "1", "created": "2026-01-01", "mode": "general"}
    model = ModelRecord(label="tiny")
    return run_verdict(
        Result(**about, model=model, profile="quick", seed=0, tracks=tracks, suite=suite)
    )


def ran(plan, script=None):
    return load_run(finish(plan, script).path)


def sums(folder, count, limit=0):
    data = write_sums(folder / "sums", count)
    return smoke_plan(data=data, tracks=("answer",), profile="full", limit=limit)


def timed(run, seconds, reused=0):
    tracks = {
        name: replace(one, wall_seconds=seconds, reused=reused)
        for name, one in run.result.tracks.items()
    }
    return LoadedRun(replace(run.result, tracks=tracks), run.path, run.predictions)


@pytest.mark.parametrize(
    ("right", "n", "lead", "tone", "too_few"),
    [
        (140, 200, "Better than guessing.", "good", False),
        (15, 20, "Better than guessing.", "good", True),
        (350, 1000, "Better than guessing, but mostly wrong.", "unsure", False),
        (8, 20, "Not shown to beat guessing yet.", "unsure", True),
        (4, 20, "No better than guessing so far.", "unsure", True),
        (255, 1000, "No better than guessing.", "bad", False),
    ],
)
def test_the_lead_claims_no_more_than_the_questions_show(right, n, lead, tone, too_few):
    verdict = judged(answer=track(right, n))
    assert (verdict.lead, verdict.tone) == (lead, tone)
    assert f"{right / n:.1%} of {n:,} questions right, and guessing gets 25.0%" in verdict.reason
    assert any("is rough" in detail for detail in verdict.details) == too_few


@pytest.mark.parametrize("n", range(1, 40))
def test_no_right_answer_never_beats_a_guessing_level_of_zero(n):
    assert judged(answer=track(0, n, guess=0)).lead.startswith("No better than guessing")


def test_tracks_that_disagree_are_named():
    verdict = judged(decide=track(250, 1000), answer=track(140, 200), reason=track(3, 10))
    assert verdict.lead == "Better than guessing on Answers."
    assert verdict.details[0] == "It is no better than guessing on Decisions."
    assert verdict.details[1].startswith("The score on Reasoning is rough")


def test_a_loss_is_not_called_accuracy():
    metric = Metric(key="headline", title="Bits/byte", format="number", lower_is_better=True)
    fields = {"stored_metrics": (metric,), "headline": 1.25, "outcomes": {"measured": 9}}
    verdict = judged("likelihood", **{"likelihood@loss": track(0, 9, **fields)})
    assert verdict.lead.startswith("The loss is 1.250")
    assert "guessing" not in verdict.headline
    assert [(bar.label, bar.guess) for bar in verdict.bars] == [("Loss", None)]


@pytest.mark.parametrize(("loss", "tone"), [(1.0, "good"), (2.0, "unsure"), (3.0, "bad")])
def test_where_lower_is_better_a_score_must_be_under_guessing(loss, tone):
    metric = Metric(key="headline", title="Loss", format="number", lower_is_better=True, guess=2)
    fields = {"stored_metrics": (metric,), "headline": loss, "bounds": (loss - 0.5, loss + 0.5)}
    verdict = judged(answer=track(0, 9, **fields))
    assert (verdict.tone, verdict.reason[-15:]) == (tone, "guessing 2.000.")


@pytest.mark.parametrize(
    ("fields", "lead"),
    [
        ({"guess": None}, "It gets 40.0% right."),
        ({"unscored": "incomplete"}, "There is no overall score."),
        ({"outcomes": {"error": 6}}, "Most questions failed."),
        ({"outcomes": {"error": 10}, "unscored": "no score"}, "Most questions failed."),
        ({"outcomes": {"unparsed": 6}}, "Most replies could not be read."),
        ({"outcomes": {"out_of_budget": 6}}, "Most replies were cut off."),
    ],
)
def test_a_run_that_cannot_be_judged_does_not_blame_the_model(fields, lead):
    verdict = judged(answer=track(4, 10, **fields))
    assert (verdict.lead, verdict.tone) == (lead, "unsure")


def test_an_agent_that_uses_up_its_steps_has_failed_the_test():
    verdict = judged("workspace", workspace=track(0, 100, outcomes={"out_of_budget": 100}))
    assert verdict.tone == "bad"
    assert "doing nothing gets 25.0%" in verdict.reason


def test_classification_names_the_commonest_and_the_weakest_class():
    def score(recall, support):
        return ClassScore(precision=1, recall=recall, f1=1, support=support, predicted=1)

    fields = {
        "per_class": {"ham": score(1, 60), "spam": score(0.75, 40)},
        "confusion": {"ham": {"ham": 60, "spam": 0}, "spam": {"ham": 10, "spam": 30}},
    }
    verdict = judged("classify", classify=track(90, 100, guess=0.6, **fields))
    assert verdict.reason.endswith('and always answering "ham" gets 60.0%.')
    assert verdict.details == (
        'The weakest class is "spam": the model finds 30 of its 40 questions, '
        'and takes 10 for "ham".',
    )


def test_only_the_official_board_is_set_beside_the_published_table():
    def details(official):
        board = Board(id="b", title="b", official=official)
        return judged(answer=track(350, 1143, board=board, careful_accuracy=0.5)).details

    assert details(False) == ()
    assert details(True) == (
        "On Answers, its 30.6% by LvW rules ranks 4 of 10 beside the published models. "
        "The nearest is SmolLM2-1.7B Q4_K_M, with 30.5%.",
    )


def test_a_published_row_is_judged_and_not_ranked_against_itself():
    verdict = run_verdict(find_and_load("published:smollm2-1.7b"))
    assert any("ranks 4 of 9" in detail for detail in verdict.details)
    assert verdict.lead == "No better than guessing on Decisions."
    assert verdict.steps == ()


def test_cut_off_replies_name_the_budget_to_raise():
    script = Script(lambda request: said(request, "Let me", finish="length"))
    verdict = run_verdict(ran(smoke_plan(tracks=("reason",)), script))
    assert verdict.steps[0].text == "Allow longer replies: raise Reasoning budget to 2,048"
    assert "--reason-budget 2048" in verdict.steps[0].command
    assert verdict.step("more") is None


def test_one_long_reply_does_not_set_the_budget_of_the_short_ones():
    script = Script(lambda request: said(request, "Let me", finish="length"))
    run = ran(smoke_plan(tracks=("answer",)), script)
    lengths = [768, *[32] * len(run.predictions)]
    cut = [replace(p, output_tokens=n) for p, n in zip(run.predictions, lengths, strict=False)]
    assert (
        "--answer-budget 128" in run_verdict(LoadedRun(run.result, run.path, cut)).steps[0].command
    )


def test_a_rival_gets_the_same_quant_and_the_path_as_typed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plan = replace(sums(tmp_path, 10), data="sums", quant="Q8_0")
    command = run_verdict(ran(plan, Script(knows(range(8))))).step("add").command
    assert " --quant Q8_0 " in command
    assert " --data sums " in command
    rival = ran(replace(plan, model="HuggingFaceTB/SmolLM2-360M-Instruct"))
    assert find_and_load(command.split()[-1]).path == rival.path


def test_the_json_of_a_run_opens_as_a_result(lvwb, tmp_path, monkeypatch):
    use_script(monkeypatch, Script(knows(range(8))))
    words = "--data", write_sums(tmp_path / "sums", 10), "--track", "answer", "--name", "saved"
    (folder := tmp_path / "kept").mkdir()
    (file := folder / "r.json").write_text(lvwb("run", "tiny", *words, "--json").out)
    assert '"conclusion"' in file.read_text()
    assert load_run(file).result == find_and_load("saved").result
    assert "80.0%" in lvwb("compare", file, "saved").out
    board = lvwb("leaderboard", folder, "--profile", "standard").out
    assert "Answers · sums · standard · 10 questions\n#  Model" in board
    assert "Careful" not in board
    assert "Careful" in lvwb("leaderboard", folder, "--md").out


def test_more_questions_reuse_the_replies_and_take_the_measured_time(tmp_path):
    script = Script(knows(range(50)))
    run = ran(sums(tmp_path, 100, limit=10), script)
    step = more_step([timed(run, 30), timed(run, 45, reused=5)], "answer", 25)
    assert step.text == "Ask 30 more questions (about 6 min)"  # 3 s and 9 s for each
    longer = finish(step.plans[0], script).result.tracks["answer"]
    assert (longer.n, longer.reused) == (40, 10)
    assert more_step([timed(run, None)], "answer", 500).text == (
        "Ask 90 more questions, all that the data has left"
    )


@pytest.mark.parametrize("limit", [0, 6, 50])
def test_data_that_has_no_more_questions_says_so(tmp_path, limit):
    run = ran(sums(tmp_path, 6, limit), Script(knows(range(3))))
    step = more_step([run], "answer", 20)
    assert (step.action, step.plans) == (None, ())
    assert "has no more questions. Add about 20 to it" in step.text
    assert any("Add about 94 to it" in one.text for one in run_verdict(run).steps)


@pytest.mark.parametrize(
    "fields",
    [
        {"data": "builtin", "tracks": ("decide",), "configs": ("calendar",), "calibrate": True},
        {"suite": "pack"},
        {"suite": "jf100", "data": "items.jsonl"},
    ],
)
def test_the_longer_run_asks_as_many_more_as_its_step_says(fields, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    jf100.write_items(tmp_path)
    script = Script(jf100.answering(lambda *_: True) if "jf100" in fields.values() else None)
    run = ran(new_plan(model="tiny", profile="smoke", **fields), script)
    step = run_verdict(run).step("more")
    longer = finish(step.plans[0], script).result.tracks
    further = sum(one.n for one in longer.values()) - sum(t.n for t in run.result.tracks.values())
    assert step.text.startswith(f"Ask {further} more questions")


def test_a_plan_is_rebuilt_from_its_result_when_the_journal_is_gone():
    plan = smoke_plan(tracks=("answer",), limit=3, answer_budget=9, quant="Q8_0", seed=4)
    run = ran(plan)
    assert plan_of(run) == plan
    journal_path().unlink()
    assert plan_of(run) == plan
    own = replace(run.result, data=DataRecord(source="local", name="mine.csv"))
    assert plan_of(LoadedRun(own, run.path)) is None


def test_the_steps_after_a_fresh_run_reuse_its_replies(tmp_path):
    plan = replace(sums(tmp_path, 40, limit=6), fresh=True)
    run = ran(plan, script := Script(knows(range(3))))
    verdict = run_verdict(run)
    again = repeat_step("sweep", [plan], [run], ["answer"], 6, [])
    assert not any("--fresh" in step.command for step in (*verdict.steps, again))
    assert (again.plans[0].fresh, "--fresh" in commands([run])[0]) == (False, True)
    assert finish(again.plans[0], script).result.tracks["answer"].reused == 6


def test_every_command_runs_as_printed(lvwb, monkeypatch):
    use_script(monkeypatch, Script())
    steps = run_verdict(ran(smoke_plan(tracks=("answer",)))).steps
    assert {"more", "add", "inspect"} <= {step.action for step in steps}
    for command in (part for step in steps for part in step.command.split(" && ")):
        assert lvwb(*shlex.split(command)[1:]).out


@pytest.mark.parametrize(
    ("seconds", "text"), [(0.2, "5 s"), (42, "40 s"), (58, "1 min"), (9000, "2.5 hours")]
)
def test_a_time_is_no_more_precise_than_an_estimate(seconds, text):
    assert rough_time(seconds) == text


@pytest.mark.parametrize(("plain", "warns"), [(0.25, True), (0.9, False), (1.0, False)])
def test_a_score_that_needs_the_bias_correction_says_so(plain, warns):
    verdict = judged("classify", classify=track(37, 40, figures={"uncorrected_accuracy": plain}))
    assert any(f"without it, the model gets {plain:.1%}" in d for d in verdict.details) == warns


def test_where_guessing_gets_nothing_the_lead_says_how_often_it_is_right():
    verdict = judged(answer=track(18, 40, guess=0), reason=track(20, 40, guess=0))
    assert (verdict.lead, verdict.tone) == ("Right 50% of the time on Reasoning.", "unsure")
    assert verdict.reason.endswith("It scores 45.0% on Answers.")


def test_a_range_above_guessing_that_does_not_beat_it_is_explained(tmp_path):
    verdict = run_verdict(ran(sums(tmp_path, 6), Script(knows(range(3)))))
    assert verdict.lead == "Not shown to beat guessing yet."
    assert any("test against guessing is stricter" in said for said in verdict.details)


@pytest.mark.parametrize(
    ("right", "seconds", "offered"), [(3, 9, True), (6, 9, False), (3, 1, False)]
)
def test_slow_reasoning_that_gains_nothing_can_be_left_out(tmp_path, right, seconds, offered):
    run = ran(replace(sums(tmp_path, 6), tracks=("answer", "reason")))
    tracks = {
        "answer": track(3, 6, wall_seconds=2),
        "reason": track(right, 6, wall_seconds=seconds),
    }
    steps = run_verdict(
        LoadedRun(replace(run.result, tracks=tracks), run.path, run.predictions)
    ).steps
    assert any("--track answer" in s.command for s in steps if "Leave" in s.text) == offered


def test_further_decisions_are_counted_as_questions_and_their_cases():
    run = ran(smoke_plan(tracks=("decide",)))
    step = more_step([run], "decide", 10)
    questions, cases = map(
        int, re.match(r"Ask (\d+) more questions in (\d+) cases", step.text).groups()
    )
    assert questions > cases >= 10
