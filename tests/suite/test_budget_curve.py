import pytest

from lvwb_tui import load_predictions, rescore
from lvwb_tui.cli import main
from lvwb_tui.exchange import Failed
from lvwb_tui.plan import command_line
from lvwb_tui.run.preview import preview
from tests.support.scripted import Script, finish, said, smoke_plan
from tests.support.sums import write_sums
from tests.support.tiny_gguf import write_tiny_gguf

NEEDED = 100  # tokens of thought before this model knows the answer


@pytest.fixture
def plan(tmp_path):
    return smoke_plan(data=write_sums(tmp_path / "sums", 30), limit=30, budgets=(512, 0, 64, 128))


def number(request):
    return request.messages[0].content.split()[2]


def branching(request):
    def at(budget, **fields):
        text = f"Answer: {number(request) if budget >= NEEDED else -1}"
        return said(request, text, output_tokens=budget + 4, forced=True, **fields)

    if not request.thinking:
        return said(request, "-1", output_tokens=2)
    assert (request.answer_cue, request.max_tokens) == ("Answer:", 512 + 32)
    return at(request.thinking_budget, branches=tuple(map(at, request.branches)))


def test_one_trace_gives_every_budget_and_the_sentence_names_the_best(plan):
    script = Script(branching, info={"closes_thoughts": True})
    ending = finish(plan, script)
    result = ending.result
    assert {t.thinking_budget: t.careful_accuracy for t in result.tracks.values()} == {
        512: 1,
        128: 1,
        64: 0,
        0: 0,
    }
    assert len(script.answered) == 30 + 30
    assert not any(track.reused for track in result.tracks.values())
    cost, best = result.findings
    took, apart = 30 * (516 + 4 + 4 + 2), 30 * (516 + 132 + 68 + 2)
    assert cost == f"The curve took {took:,} output tokens, where separate runs take {apart:,}."
    assert "0.0% at 64, 100.0% at 128, 100.0% at 512: 128 is best, and beats 0 (+100.0" in best
    assert (result.bench, len({t.board.id for t in result.tracks.values()})) == ("lvwb", 4)
    again = {name: scores["accuracy"] for name, scores in rescore(ending.path).items()}
    assert again == {name: track.accuracy for name, track in result.tracks.items()}
    assert [track.stored for track in preview(plan).tracks] == [30] * 4
    assert command_line(plan).endswith("--budgets 512,0,64,128")


def test_a_server_gets_separate_requests_and_a_board_of_its_own(plan):
    def server(request):
        assert (request.thinking_budget, request.branches) == (None, ())
        if not request.thinking:
            return said(request, number(request) if len(request.messages) == 3 else "-1")
        if request.max_tokens < NEEDED:
            return said(request, "", reasoning="Hm", thought="open", finish="length")
        return said(request, "Answer: -1", thought="closed")

    ending = finish(plan, Script(server))
    tracks = ending.result.tracks
    assert [track.careful_accuracy for track in tracks.values()] == [0, 0, 1, 0]
    assert tracks["think@64"].board.title.endswith("closed by a new turn")
    forced = [line for line in load_predictions(ending.path) if line.forced]
    assert {(line.track, line.reasoning, line.output_tokens) for line in forced} == {
        ("think@64", "Hm", 10)
    }
    assert len(ending.result.findings) == 1


def test_no_gain_is_not_claimed_from_a_tie(plan):
    result = finish(plan, Script(lambda request: said(request, "Answer: 3"))).result
    assert "no budget is shown to beat 0, not even 64 (+0.0 points" in result.findings[-1]


def test_the_reason_track_is_unchanged_beside_the_curve():
    plain = finish(smoke_plan(tracks=("reason",))).result.tracks["reason"]
    tracks = finish(smoke_plan(tracks=("reason",), budgets=(0, 8))).result.tracks
    assert list(tracks) == ["reason", "think@8", "think@0"]
    assert (tracks["reason"].board, tracks["reason"].reused) == (plain.board, plain.n)


def test_at_parallel_1_a_branch_equals_a_run_at_that_budget_alone(tmp_path, home, capsys):
    model = str(write_tiny_gguf(tmp_path / "tiny.gguf"))
    flags = ["--data", "builtin", "--profile", "smoke", "--parallel", "1", "--threads", "1"]
    outputs = []
    for budgets in ("0,8,40", "8"):
        assert main(["run", model, *flags, "--budgets", budgets, "--out", str(home / budgets)]) == 0
        (path,) = (home / budgets).glob("*.json")
        outputs.append([p.output for p in load_predictions(path) if p.track == "think@8"])
    assert outputs[0] == outputs[1]
    assert "\nAnswer:" in outputs[0][0]
    assert "Accuracy by thinking budget is " in capsys.readouterr().out
    assert [main(["run", model, f"--budgets={bad}"]) for bad in ("1k", "-5")] == [1, 1]


def test_an_item_that_failed_at_one_budget_is_left_out_at_all(plan):
    def respond(request):
        fails = not request.thinking and int(number(request)) < 10
        return Failed("HTTP 400") if fails else said(request, f"Answer: {number(request)}")

    (finding,) = finish(plan, Script(respond)).result.findings
    assert "100.0% at 0, 100.0% at 64" in finding
    assert "20 items; 10 with errors left out" in finding
