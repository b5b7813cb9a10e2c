import json

import pytest
from msgspec.structs import replace

from lvwb_tui.analysis.candidates import candidate_names, with_quants
from lvwb_tui.analysis.compare.comparison import compare
from lvwb_tui.analysis.sweep.runner import sweep_study
from lvwb_tui.analysis.wordings import with_wordings
from lvwb_tui.errors import LvwbError
from lvwb_tui.menus import labelled
from lvwb_tui.plan import Plan
from tests.support.candidates import Field, conclude
from tests.support.prompts import doubles_plan, right_with_care
from tests.support.scripted import Script, read, use_script

LONG, SHORT, USELESS = "Take great care, and check it twice.", "Take care.", "Go on."


def swept(plans, margin, opener=None, **values):
    study = sweep_study(with_wordings(plans, values), margin, opener or Script(right_with_care))
    return conclude(study)


def test_of_two_prompts_that_match_the_shorter_is_recommended_with_its_wording(tmp_path):
    found = swept([doubles_plan(tmp_path, 60)], 20, system_prompt=[LONG, USELESS, SHORT])
    assert found.as_json()["recommended"] == "system prompt 3"
    assert found.sentence.startswith("Use system prompt 3. It scores best, 100.0% on")
    assert found.sentence.endswith(f'has the system prompt "{SHORT}" and no shots.')
    assert [row[-2] for row in found.rows()] == ["as good", "worse", "best"]
    assert f'system prompt 1: "{LONG}"' in found.notes


def test_too_few_rows_recommend_nothing_but_still_show_the_best(tmp_path):
    found = swept([doubles_plan(tmp_path, 12)], 3, system_prompt=[LONG, SHORT])
    assert found.as_json()["recommended"] is None
    assert found.sentence.startswith("Too close to call.")
    assert f'The best prompt has the system prompt "{SHORT}"' in found.sentence


def test_a_smaller_model_comes_before_a_shorter_prompt(tmp_path):
    def needs_more(request):
        enough = request.messages[0].content == LONG
        return replace(right_with_care(request), **{} if enough else {"text": "-1"})

    field = Field({"F16": Script(right_with_care), "Q8_0": Script(needs_more)})
    plans = with_quants([replace(doubles_plan(tmp_path, 60), quant="F16,Q8_0")])
    found = swept(plans, 20, field, system_prompt=[LONG, SHORT])
    assert found.titles[:4] == ("#", "Candidate", "Size", "Length")
    assert found.as_json()["recommended"] == "Q8_0 + system prompt 1"


def test_repeated_flags_and_shot_counts_end_in_one_table_on_the_same_rows(
    tmp_path, lvwb, monkeypatch
):
    use_script(monkeypatch, Script(right_with_care))
    (file := tmp_path / "careful.txt").write_text(SHORT)
    data = doubles_plan(tmp_path, 14).data
    flags = "--system-prompt", file, "--system-prompt", "", "--shots", "0,4", "--track", "answer"
    found = json.loads(lvwb("sweep", "tiny", "--data", data, *flags, "--json").out)
    rows = [(m["name"], m["system_prompt"], m["shots"]) for m in found["models"]]
    assert rows == [
        ("careful.txt + 0 shots", SHORT, 0),
        ("careful.txt + 4 shots", SHORT, 4),
        ("no system prompt + 0 shots", "", 0),
        ("no system prompt + 4 shots", "", 4),
    ]
    assert {found["n"], *(m["gap"]["n"] for m in found["models"] if m["gap"])} == {10}
    assert "Left out: 4 questions that not every prompt was asked." in found["notes"]


def test_instructions_and_shots_of_a_classifier_are_swept_and_paired(tmp_path):
    def respond(request):
        def top(question):
            prompt = question.messages[-1].content
            up = "sign" in prompt and "gain" in prompt.rpartition("Text:")[2]
            return {question.labels[up]: 0.9}

        questions = tuple(labelled(question, lambda _: True) for question in request.questions)
        return read(replace(request, questions=questions), top)

    rows = "".join(f"loss {n},down\ngain {n},up\n" for n in range(40))
    (file := tmp_path / "moves.csv").write_text(f"text,label\n{rows}")
    plan = Plan(
        model="tiny", suite="classify", data=str(file), adapter="logprobs", bias_correction="none"
    )
    found = swept(
        [plan], 20, Script(respond), instruction=["Sort it.", "Give its sign."], shots=[0, 2]
    )
    assert (found.as_json()["n"], found.as_json()["recommended"]) == (78, "instruction 2 + 0 shots")
    assert found.sentence.endswith('has the instruction "Give its sign." and no shots.')
    paired = compare(*found.against_best(1))
    assert (paired.tracks[0].overall.n, paired.tracks[0].overall.only_a) == (78, 39)
    said = 'The instruction of {} is "Give its sign.", and that of {} is "Sort it.".'
    assert said.format(*paired.names) in paired.notes


def test_a_faulty_template_stops_the_sweep_before_any_model_runs(tmp_path, lvwb, monkeypatch):
    use_script(monkeypatch, script := Script(right_with_care))
    flags = "--prompt-template", "{question}", "--prompt-template", '["{qestion}"]'
    printed = lvwb("sweep", "tiny", "--data", doubles_plan(tmp_path, 5).data, *flags, code=1)
    assert ("names {qestion}" in printed.err, script.answered) == (True, [])


def test_models_that_share_a_wording_keep_their_names():
    plans = with_wordings([Plan(model="a"), Plan(model="b")], {"shots": [4, 4]})
    assert candidate_names(plans) == ["a", "b"]


def test_too_many_combinations_are_refused():
    with pytest.raises(LvwbError, match="more than 100 combinations"):
        with_wordings([Plan(model="a")], {"shots": range(60), "system_prompt": [LONG, SHORT]})
