import json
import re

import pytest

from lvwb_tui.analysis.speed.grid import SpeedGrid
from lvwb_tui.analysis.speed.runner import speed_study
from lvwb_tui.cli import main
from lvwb_tui.engines.base import Finished
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Failed
from lvwb_tui.plan import Plan
from lvwb_tui.run.speed.timing import Cell, Load, Timed, Timings
from tests.engine.scripted import NEWLINE, says
from tests.support.decision_gguf import tiny_decision_gguf
from tests.support.fake_server import Raw, Says, serve  # noqa: F401
from tests.support.paced import Paced, PacedEngine, tokens_in
from tests.support.scripted import said
from tests.support.tiny_gguf import write_tiny_gguf


def measure(paced, concurrency=(1, 4), contexts=()):
    grid = SpeedGrid(concurrency=concurrency, contexts=contexts, max_tokens=11)
    study = speed_study(Plan(model="tiny"), grid, paced, paced.clock)
    study.start()
    study.wait()
    assert (study.error, paced.closed) == (None, len(paced.opened))
    return study.summary


def command(capsys, model, flags):
    code = main(["speed", str(model), *flags.split()])
    return code, *capsys.readouterr()


def test_the_figures_follow_the_clock_and_leave_out_the_warm_up():
    paced = Paced()
    found = measure(paced)
    alone, together = found.as_json()["concurrency"]
    # 50 ms for each prompt of a step, and 20 ms for each of 11 steps.
    for cell, ttft, wall in ((alone, 70, 4 * 0.27), (together, 220, 0.42)):
        expected = {
            "n": 4,
            "n_errors": 0,
            "ttft_ms_p50": ttft,
            "tpot_ms_mean": 20,
            "decode_tps_mean": 11 / 0.2,
            "prefill_tps_mean": 50_000 / ttft,
            "e2e_ms_mean": ttft + 200,
            "input_tokens_total": 200,
            "output_tokens_total": 44,
            "agg_decode_tps": 44 / wall,
            "cell_wall_s": wall,
        }
        assert {name: cell[name] for name in expected} == pytest.approx(expected, abs=0.001)
    assert found.rows()[1][:7] == ["4", "50", "220 ms", "20.0 ms", "227", "55.0", "105"]
    assert found.verdict.lead == "tiny F16 writes 55.0 tokens a second."
    assert found.verdict.reason.startswith("It starts to answer a 50-token prompt in 70.0 ms, and ")
    assert found.verdict.details == ("With 4 at once, it writes 105 tokens a second in total.",)
    assert [plan.parallel for plan in paced.opened] == [1, 4]
    tags = {re.match(r"\[measurement \d{4}\] ", r.messages[0].content)[0] for r in paced.answered}
    assert len(tags) == len(paced.answered) == 1 + 4 + 4 + 4


def test_percentiles_interpolate_and_a_single_token_has_no_rate():
    replies = [
        Timed(first, first + 1, 10, n, False, False) for first, n in ((1, 1), (2, 5), (4, 3))
    ]
    replies.append(Timed(None, 9, 10, 11, False, False))
    figures = Cell(Load(1, 4), Timings(replies, [], 10)).figures
    assert (figures["ttft_ms_p50"], figures["ttft_ms_p95"]) == pytest.approx((2000, 3800))
    assert (figures["tpot_ms_mean"], figures["decode_tps_mean"]) == (375, 4)
    assert figures["agg_decode_tps"] == 2


def test_prompts_are_sized_in_the_models_tokens_and_one_too_long_is_not_applicable():
    found = measure(Paced(settings={"trained_context": 4000}), (), (3995, 300, 3000))
    *fitting, too_long = found.as_json()["contexts"]
    assert [c["input_tokens_total"] / 2 for c in fitting] == pytest.approx([300, 3000], rel=0.01)
    assert (too_long["n"], too_long["ttft_ms_p50"], found.failures) == (0, None, [])
    assert found.rows()[2] == ["1", "3,995", *["–"] * 6, "N/A"]
    assert found.notes[0].startswith("3,995-token prompts: N/A. The model holds 4,000 tokens")


def test_failures_are_counted_and_a_stopped_engine_costs_one_load():
    def respond(request):
        if tokens_in(request) > 900:
            raise LvwbError("The server is down.", "Start it.")
        if "Python" in request.messages[0].content:
            return Failed("It broke.")
        if "bicycle" in request.messages[0].content:
            return said(request, "No.", output_tokens=2)
        return None

    found = measure(Paced(respond=respond), (1,), (1000,))
    assert found.failures == [
        "1 at once: 1 of 4 requests failed. It broke.",
        "1,000-token prompts: 2 of 2 requests failed. The server is down.",
    ]
    assert found.cells[0].figures["output_tokens_total"] == 11 + 11 + 2
    assert (found.verdict.reason[-18:], found.verdict.tone) == ("3 requests failed.", "unsure")
    assert any(note.startswith("1 of 3 replies ended before half") for note in found.notes)


def test_a_gguf_that_loops_is_timed_without_shortcuts_and_nothing_is_saved(tmp_path, capsys, home):
    def edit(tensors):
        says([NEWLINE, *b"abcda"])(tensors)
        for tensor in tensors.values():
            tensor += 1e-6  # a run of zeros looks like an unfinished download

    path = write_tiny_gguf(tmp_path / "loop.gguf", edit=edit, context_length=1024)
    flags = "--concurrency 2 --contexts 300,5000 --max-tokens 40 --threads 1 --json"
    code, out, _ = command(capsys, path, flags)
    (level,), (fits, too_long) = (json.loads(out)[key] for key in ("concurrency", "contexts"))
    assert (code, level["output_tokens_total"], level["settings"]["tokens_guessed"]) == (0, 160, 0)
    assert level["settings"]["prefix_reuse"] == "within a decide case"
    assert level["peak_memory_bytes"] > path.stat().st_size
    assert fits["input_tokens_total"] == pytest.approx(600, abs=4)
    assert "holds 1,024 tokens" in too_long["not_applicable"]
    assert not [*home.rglob("journal*"), *home.rglob("results")]


def test_a_decision_model_is_refused(tmp_path, capsys):
    for model in (tiny_decision_gguf(tmp_path / "d.gguf"), "d1-2b"):
        code, out, err = command(capsys, model, "--threads 1")
        assert (code, out) == (1, "")
        assert "no writing speed to measure: it is a decision model" in err


def test_a_server_has_no_memory_figure_and_its_limits_are_told_from_its_faults(serve, capsys):  # noqa: F811
    def script(seen):
        if len(seen.text) > 10_000:
            return Raw(400, {"error": {"message": "the prompt exceeds the context size"}})
        return Says(prompt_tokens=min(200, 10 + len(seen.text) // 4)) if seen.is_work else None

    flags = "--concurrency 2 --contexts 150,1000,9000 --json"
    code, out, _ = command(capsys, serve(script).url, flags)
    (level,), (fits, cut, refused) = (json.loads(out)[key] for key in ("concurrency", "contexts"))
    assert (code, level["n"], level["n_errors"], level["peak_memory_bytes"]) == (0, 4, 0, None)
    assert (fits["input_tokens_total"], fits["not_applicable"]) == (300, None)
    assert "cut the prompt short" in cut["not_applicable"]
    assert "exceeds the context size" in refused["not_applicable"]


def test_a_reply_in_one_piece_gives_only_a_total(serve, capsys):  # noqa: F811
    url = serve(ollama=True).url
    assert "--threads has no effect on a server" in command(capsys, url, "--threads 2")[2]
    code, out, _ = command(capsys, url, "--concurrency 1 --contexts none")
    assert (code, out.partition("Failed\n")[2].split()[2:6]) == (0, ["–"] * 4)
    assert "4 of 4 replies came in one piece" in out
    assert "tokens a second in total with 1 at once." in out.splitlines()[0]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--parallel 2", "--concurrency"),
        ("--profile quick", "--profile has no effect on a speed test"),
        ("--fresh", "--fresh has no effect"),
        ("--concurrency 1,0", "--concurrency cannot be 0"),
        ("--contexts 2k", "not a list of whole numbers"),
        ("--max-tokens 1", "--max-tokens cannot be 1"),
        ("--concurrency none --contexts none", "nothing to measure"),
    ],
)
def test_flags_that_cannot_work_are_refused(capsys, flags, cause):
    code, out, err = command(capsys, "m.gguf", flags)
    assert (code, out) == (1, "")
    assert cause in err


class HeldBack(PacedEngine):
    """Sends a reply's pieces only once it is complete, half a millisecond apart."""

    def __init__(self, script):
        super().__init__(script, "held back")
        self._held, self._due = [], []

    def step(self):
        if self._due:
            self._script.now += 0.0005
            return [self._due.pop(0)]
        self._held += super().step()
        if self._held and isinstance(self._held[-1], Finished):
            self._held, self._due = [], self._held
        return []


def served(engine, concurrency, contexts):
    paced = Paced()

    def opener(plan, progress, log):
        record, usual = paced(plan, progress, log)
        return record, engine(paced) if engine else usual

    grid = SpeedGrid(concurrency=concurrency, contexts=contexts, max_tokens=11)
    study = speed_study(Plan(model="http://scripted.invalid"), grid, opener, paced.clock)
    study.work()
    return study.summary


def test_a_stream_that_is_held_back_until_its_end_gives_only_totals():
    found = served(HeldBack, (1, 4), (300,))
    assert [row[2:6] for row in found.rows()] == [["–"] * 4] * 3
    assert "10 of 10 replies came in one piece" in " ".join(found.notes)
    assert "for one request" not in found.sentence


def test_a_fast_stream_after_a_long_prompt_is_no_burst(monkeypatch):
    monkeypatch.setattr("tests.support.paced.PER_STEP", 0.001)
    monkeypatch.setattr("tests.support.paced.PER_PROMPT_TOKEN", 0.0005)
    found = served(None, (1, 16), (6000,))
    assert [cell.figures["tpot_ms_p50"] for cell in found.cells] == pytest.approx([1] * 3)
    assert (
        "With 16 at once, it writes 428 tokens a second in total, waiting included"
        in found.sentence
    )
