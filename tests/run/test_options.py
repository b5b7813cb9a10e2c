"""Everything about an option follows from its one declaration on `Plan`."""

import pytest
from msgspec.structs import replace

from lvwb_tui.analysis.compare.comparison import compare
from lvwb_tui.analysis.loaded_run import load_run
from lvwb_tui.errors import LvwbError
from lvwb_tui.plan import DEFAULTS, OPTIONS, TYPES, Plan, flag_of
from lvwb_tui.run.plans import check_settings
from lvwb_tui.suites.registry import SUITES
from lvwb_tui.tui.setup.settings import settings_for
from tests.support.classify import classifying
from tests.support.judge import PACK, Models
from tests.support.scripted import Script, finish, seeing, smoke_plan

RELEASED_FLAGS = """
    --profile --track --tracks --configs --data --columns --data-options --suite --limit --seed
    --reason-budget --answer-budget --budgets --stop-loops --calibrate --option-orders --adapter
    --difficulty --manifest --system-prompt --chat-template --thinking-markers --quant --file
    --subfolder --revision --format --base --server-model --parallel --threads --cpu --fresh
    --backend --dtype --trust-remote-code --api-key --mode --name --notes --out --json
"""
OTHER_PROTOCOLS = {
    "answer_budget": 5,
    "reason_budget": 5,
    "stop_loops": True,
    "option_orders": 2,
    "shots": 1,
    "seed": 3,
    "system_prompt": "Be brief.",
    "labels": "no=a refusal",
    "instruction": "Is it so?",
    "bias_correction": "none",
    "prompt_template": "Q: {question}",
    "chat_template": "{{ messages }}",
    "judge": "second",
    "image_tokens": 64,
    "blank_pictures": True,
}


@pytest.mark.parametrize("command", ["run", "race", "sweep"])
def test_the_help_lists_every_released_flag(command, lvwb):
    assert set(RELEASED_FLAGS.split()) <= set(lvwb("help", command).out.split())


def test_every_option_with_a_title_has_a_row_for_some_suite():
    plans = [
        Plan(model="", suite=name, profile=next(iter(s.profiles))) for name, s in SUITES.items()
    ]
    plans.append(Plan(model="", data="mine.csv", calibrate=True))
    rows = {row.field for plan in plans for row in settings_for(plan)}
    assert rows == {name for name, option in OPTIONS.items() if option.title}


@pytest.mark.parametrize("name", [name for name, option in OPTIONS.items() if option.range])
def test_a_value_out_of_range_is_refused_by_its_flag(name):
    low, high = OPTIONS[name].range
    for number in (low - 1, high + 1):
        with pytest.raises(LvwbError, match=f"{flag_of(name)} cannot be {number}"):
            check_settings(
                replace(DEFAULTS, **{name: number if TYPES[name] in (int, float) else (number,)})
            )


@pytest.mark.usefixtures("seen_suite")
@pytest.mark.parametrize("name", [name for name, option in OPTIONS.items() if option.protocol])
def test_a_protocol_option_moves_a_board_and_is_noted_by_compare(name, tmp_path):
    plan = smoke_plan(calibrate=True, configs=("calendar", "generated"))
    script = None
    if name in ("shots", "prompt_template"):
        (file := tmp_path / "quiz.csv").write_text("question,answer\nOne?,1\nTwo?,2\n")
        plan = smoke_plan(data=str(file))
    if name in ("labels", "instruction", "bias_correction"):
        (file := tmp_path / "texts.csv").write_text("text,label\nSure.,yes\nNever.,no\n")
        plan, script = smoke_plan(suite="classify", data=str(file)), Script(classifying())
    if name in ("image_tokens", "blank_pictures"):
        plan, script = Plan(model="tiny", suite="seen"), seeing()
    if name == "judge":
        (file := tmp_path / "pack.yaml").write_text(PACK)
        plan, script = Plan(model="tiny", suite="pack", data=str(file), judge="first"), Models()
    plans = plan, replace(plan, **{name: OTHER_PROTOCOLS[name]})
    a, b = (load_run(finish(p, script).path) for p in plans)
    boards = [{track.board.id for track in run.result.tracks.values()} for run in (a, b)]
    assert boards[0] != boards[1]
    note = f"The runs differ in more than the model: {name.replace('_', ' ')}."
    assert note in compare(a, b).notes


def test_compare_notes_a_packs_seed():
    a, b = (load_run(finish(Plan(model="tiny", suite="pack", seed=n)).path) for n in (0, 3))
    assert compare(a, b).notes == ["The runs differ in more than the model: seed."]
