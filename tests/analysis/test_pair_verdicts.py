import dataclasses
import shlex

import pytest
from msgspec.structs import replace

from lvwb_tui.analysis.compare.comparison import compare
from lvwb_tui.analysis.compare.text import comparison_json
from lvwb_tui.analysis.loaded_run import load_run
from lvwb_tui.analysis.verdicts.pairs import comparison_verdict
from tests.support.scripted import Script, finish, said, smoke_plan, use_script
from tests.support.sums import knows, write_sums


@pytest.fixture
def run(tmp_path):
    data = write_sums(tmp_path / "sums", 200)

    def run(model, known, **fields):
        plan = smoke_plan(model, **{"data": data, "limit": 50, "tracks": ("answer",)} | fields)
        return load_run(finish(plan, Script(known if callable(known) else knows(known))).path)

    return run


def judged(a, b, margin=3):
    return comparison_verdict(compare(a, b, margin))


def test_the_winner_is_named_whichever_side_it_is(run):
    weak, strong = run("weak", range(40)), run("strong", range(160))
    said = "Use strong F16. It beats weak F16 on Answers, 80.0% to 20.0% on 50 questions."
    for verdict in (judged(weak, strong), judged(strong, weak)):
        assert (verdict.headline, verdict.tone, verdict.step("more")) == (said, "good", None)
    assert [(bar.label, bar.value) for bar in verdict.bars] == [
        ("strong F16", 0.8),
        ("weak F16", 0.2),
    ]


def test_json_keeps_the_note_on_guessing(run):
    none, also_none, good = run("a", ()), run("b", ()), run("c", range(160))
    for other, who in ((also_none, "Neither run is"), (good, "A is not")):
        (note,) = comparison_json(compare(none, other))["tracks"]["answer"]["notes"]
        assert note.startswith(f"{who} shown to beat the ")


def test_too_close_beside_a_range_without_zero_says_why(run):
    a, b = (run(name, range(n), limit=200) for name, n in (("a", 100), ("b", 105)))
    verdict = judged(a, b)
    assert verdict.lead == "Too close to call."
    assert "leaves out zero, but the two differ on too few questions" in verdict.details[0]


def test_the_smaller_of_two_that_are_as_good_is_chosen(run):
    large, small = (run("m", range(100), quant=quant) for quant in ("F16", "Q4_K_M"))
    model = replace(small.result.model, size_bytes=large.result.model.size_bytes // 2)
    small = dataclasses.replace(small, result=replace(small.result, model=model))
    verdict = judged(large, small, 10)
    assert verdict.lead == "Use m Q4_K_M."
    assert "as good as m F16, within 10 points on 50 questions, and is smaller" in verdict.reason
    assert judged(large, small).step("drift").command == "lvwb drift m --quant Q4_K_M"


def test_the_printed_command_asks_the_questions_that_settle_it(run, lvwb, monkeypatch, tmp_path):
    known = {"a": range(100), "b": range(116)}
    verdict = judged(*(run(name, known[name], name=name) for name in known))
    assert verdict.headline.startswith("Too close to call. b leads by 8.0 points on 50 questions.")
    assert verdict.reason.endswith(" more would probably settle it.")
    for name, command in zip(known, verdict.step("more").command.split(" && "), strict=True):
        use_script(monkeypatch, Script(knows(known[name])))
        lvwb(*shlex.split(command)[1:])
    assert lvwb("compare", "a", "b").out.startswith("✓ Use b. ")
    monkeypatch.chdir(tmp_path)
    for step in (verdict.step("inspect"), verdict.step("export")):
        assert "Too close to call." in lvwb(*shlex.split(step.command)[1:]).out


@pytest.mark.parametrize(("limit", "when", "action"), [(20, "yet", "more"), (100, "here", None)])
def test_two_models_that_guess_are_not_ranked(run, limit, when, action):
    verdict = judged(run("a", (), limit=limit), run("b", (), limit=limit), 30)
    assert verdict.lead == f"Neither is shown to beat guessing {when}."
    assert verdict.steps[0].action == action


def test_replies_that_cannot_be_read_are_not_held_against_a_model(run):
    verdict = judged(run("a", range(160)), run("b", lambda request: said(request, "Hm.")))
    assert verdict.lead == "These scores cannot rank the models."
    assert verdict.reason.startswith("For b F16 on Answers, 50 of 50 replies ")


def test_a_win_on_part_of_the_tracks_is_hedged(run):
    verdict = judged(run("a", range(40), tracks=("answer", "reason")), run("b", range(160)))
    assert (verdict.lead, verdict.details[-1]) == (
        "Probably use b F16.",
        "Only a F16 ran Reasoning.",
    )


def test_a_run_is_not_compared_with_itself(run):
    verdict = judged(one := run("a", range(100)), one)
    assert (verdict.lead, verdict.steps) == ("These are the same run.", ())
