import pytest
from msgspec.structs import replace

from lvwb_tui import LvwbError, Plan, load_result, rescore
from lvwb_tui.analysis.sweep.runner import sweep_study
from lvwb_tui.exchange import Failed
from lvwb_tui.run.preview import preview
from tests.support.scripted import Script, ScriptedEngine, finish, said
from tests.support.shared import shared

GRADED = "- {id: graded, prompt: Say cat, expected: cat}\n"
TIMED = """\
- {id: three, category: load, evaluator: performance, prompt: Tell a tale, concurrency: 3}
- id: long
  category: context
  dimension: performance
  requires_capabilities: [context_long]
  target_tokens: 900
  base_prompt: Which pet?
  expected_correct: cat
  max_tokens: 8
- {id: huge, category: context, evaluator: performance, prompt: x, target_tokens: 9000}
"""


def counting(request):
    return said(request, "cat", prompt_tokens=len(request.messages[0].content) // 3)


@pytest.fixture
def plan(tmp_path, monkeypatch):
    monkeypatch.setattr(ScriptedEngine, "settings", lambda _: {"trained_context": 4096})

    def of(text, **fields):
        (tmp_path / "pack.yaml").write_text(text)
        return Plan(model="tiny", suite="pack", data=str(tmp_path / "pack.yaml"), **fields)

    return of


def test_cases_are_timed_afresh_and_leave_the_pass_rate_alone(plan, lvwb, tmp_path):
    alone = finish(plan(GRADED), Script(counting)).result.tracks["pack"]
    for _ in range(2):
        script = Script(counting, unable={"read long prompts": "it holds 4,096 tokens"})
        ending = finish(plan(GRADED + TIMED), script)
        asked = [request.messages[0].content for request in script.answered]
        assert len({text for text in asked if text.endswith("Tell a tale")}) == 3
        assert "Say cat" not in asked
    result = load_result(ending.path)
    track, speed = result.tracks["pack"], result.speed
    assert (track.n, track.board) == (1, alone.board)
    assert list(speed) == ["three", "long"]
    assert (speed["three"].figures["n"], speed["three"].correct) == (3, None)
    assert speed["long"].correct
    assert speed["long"].figures["input_tokens_total"] == pytest.approx(900, abs=5)
    assert result.not_applicable["huge"].startswith("the model holds 4,096 tokens")
    lvwb("report", ending.path, "--out", tmp_path / "report.html")
    for shown in (lvwb("show", ending.path).out, (tmp_path / "report.html").read_text("utf-8")):
        assert all(words in shown for words in ("three", "First token", "outside the pass rate"))


def test_a_pack_of_only_performance_cases_has_no_pass_rate(plan, lvwb, tmp_path):
    def respond(request):
        return Failed("It broke.") if "tale" in request.messages[0].content else said(request, "no")

    ending = finish(plan(TIMED), Script(respond))
    track, speed = ending.result.tracks["pack"], ending.result.speed
    assert (track.score, track.reused, speed["long"].correct) == (None, 0, False)
    out = lvwb("show", ending.path).out
    for words in ("timed 1 of 3 performance cases", "3 failed", "Warning on three: It broke."):
        assert words in out
    assert rescore(ending.path)["pack"]["n"] == 3
    assert "no marks to compare" in lvwb("compare", ending.path, ending.path, code=1).err
    sweep = sweep_study([plan(TIMED), replace(plan(TIMED), model="other")], opener=Script())
    sweep.work()
    assert "no marks to choose by" in sweep.error.cause
    lvwb("report", ending.path, "--out", tmp_path / "report.html")


def test_smoke_times_the_lightest_case_of_a_category():
    folder = shared("data/smf") / "suites" / "performance"
    smoke = Plan(model="tiny", suite="pack", data=str(folder), profile="smoke")
    speed = finish(smoke, Script(counting)).result.speed
    assert [(c.concurrency, c.target_tokens, c.max_tokens) for c in speed.values()] == [
        (1, 0, 256),
        (1, 100, 200),
        (1, 0, 64),
        (1, 0, 256),
    ]


def test_a_wrong_load_is_a_mistake_and_smoke_skips_a_long_one(plan):
    with pytest.raises(LvwbError, match="yaml:3: concurrency is wrong"):
        preview(plan("id: a\nevaluator: performance\nconcurrency: 0\n"))
    huge = GRADED + TIMED.splitlines()[-1]
    assert "smoke profile" in preview(plan(huge, profile="smoke")).not_applicable["huge"]
