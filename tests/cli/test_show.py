"""How a run is printed: its verdict first, then plain tables."""

import json

import pytest
from rich.text import Text

from lvwb_tui.analysis.verdicts.base import Bar, Step, Verdict
from lvwb_tui.cli.verdicts import print_verdict
from lvwb_tui.metrics import RIGHT
from tests.support.scripted import Script, finish, smoke_plan
from tests.support.sums import knows

VERDICT = Verdict(
    "Too close to call.",
    "[bold]a\x1b[2J leads " + "by a little " * 9,
    "unsure",
    (Bar("a", RIGHT, 0.5, (0.3, 0.7), 0.25, "40 questions"),),
    steps=(Step("Ask more", "more", "lvwb run " + "x" * 90),),
)


@pytest.fixture
def own_run(tmp_path):
    rows = [f"What is {n} plus nothing?,{n}" for n in range(20)]
    (file := tmp_path / "sums.csv").write_text("\n".join(["question,answer", *rows]))
    return finish(smoke_plan(data=file, profile="full", tracks="answer"), Script(knows(range(18))))


def test_a_pipe_gets_plain_unbroken_sentences(capsys, monkeypatch):
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    print_verdict(VERDICT)
    out = capsys.readouterr().out
    assert "\x1b" not in out
    assert out.splitlines()[0] == r"≈ Too close to call. [bold]a\x1b[2J leads" + " by a little" * 9


def test_a_terminal_gets_colour_and_its_width_but_whole_commands(capsys, monkeypatch):
    for name, value in {"FORCE_COLOR": "1", "COLUMNS": "50", "TERM": "xterm"}.items():
        monkeypatch.setenv(name, value)
    print_verdict(VERDICT)
    out = capsys.readouterr().out
    lines = Text.from_ansi(out).plain.splitlines()
    assert "\x1b[1" in out
    assert [line.strip() for line in lines if len(line) > 50] == [VERDICT.steps[0].command]


def test_show_opens_with_the_verdict_and_hides_lvw_rules_on_own_data(lvwb, own_run):
    out = lvwb("show").out
    assert out.startswith("✓ Better than guessing. It gets 90.0% of 20 questions right")
    header = next(line for line in out.splitlines() if line.startswith("Track"))
    assert header.split() == ["Track", "Set", "Questions", "Score", "Likely", "range"]
    shown = json.loads(lvwb("show", own_run.result.run_id, "--json").out)
    assert out.splitlines()[0] == f"✓ {shown.pop('conclusion')['headline']}"
    assert shown == json.loads(own_run.path.read_bytes())


def test_the_mistakes_are_the_questions_that_it_missed(lvwb, own_run):
    mistakes = json.loads(lvwb("show", "--mistakes", "--json").out)["mistakes"]
    assert [(one["question"], one["expected"], one["reply"]) for one in mistakes] == [
        (f"What is {n} plus nothing?", str(n), "Answer: -1") for n in (18, 19)
    ]
    assert "did not get 2 of 20 questions right" in lvwb("show", "--mistakes").out


def test_show_says_what_it_lacks(lvwb):
    assert "No run has been saved yet" in lvwb("show", code=1).err
    published = "published:smollm2-1.7b"
    assert "not on this machine" in lvwb("show", published, "--mistakes", code=1).err
