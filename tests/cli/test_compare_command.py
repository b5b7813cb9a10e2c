import json

import pytest

from lvwb_tui.cli import main
from tests.support.scripted import Script, finish, smoke_plan
from tests.support.sums import knows, write_sums


@pytest.fixture(autouse=True)
def runs(tmp_path):
    fields = {"data": write_sums(tmp_path / "sums", 60), "limit": 60, "tracks": ("answer",)}
    for name, known in (("base", range(1, 40)), ("tuned", range(20))):
        finish(smoke_plan(name, name=name, **fields), Script(knows(known)))


def test_the_text_opens_with_the_verdict_and_lists_the_flips(capsys):
    assert main(["compare", "base", "tuned", "--flips"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "✓ Use base. It beats tuned on Answers, 65.0% to 33.3% on 60 questions."
    assert "Answers: 20 answers that only base got right" in lines
    assert sum(line.startswith("What is ") for line in lines) == 21
    assert lines[-1].split()[:7] == ["What", "is", "0", "plus", "nothing?", "0", "-1"]


def test_the_json_holds_the_gap_and_the_flips(capsys):
    main(["compare", "base", "tuned", "--json"])
    found = json.loads(capsys.readouterr().out)
    assert found["conclusion"]["headline"].startswith("Use base.")
    answer = found["tracks"]["answer"]
    assert (answer["difference"], answer["verdict"], answer["paired"]) == (-0.3167, "worse", True)
    assert answer["p_value"] == pytest.approx(2 * 22 / 2**21)
    (flip,) = answer["flips"]["only_b"]
    assert (flip["expected"], flip["a"], flip["b"]) == ("0", "-1", "0")


@pytest.mark.parametrize(
    ("words", "code"),
    [
        (["base", "tuned"], 3),
        (["tuned", "base"], 0),
        (["base", "tuned", "--margin", "60"], 0),
        (["base", "tuned", "--margin", "nan"], 1),
        (["base", "missing"], 1),
    ],
)
def test_only_a_worse_run_gives_exit_code_3(words, code):
    assert main(["compare", *words, "--fail-if-worse"]) == code
