import shlex

import pytest
from msgspec.structs import replace

import lvwb_tui
from lvwb_tui.cli.commands import app
from lvwb_tui.cli.flags import build_plan, given_flags
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Generate, Message
from lvwb_tui.plan import Plan, command_line
from lvwb_tui.progress import no_progress
from lvwb_tui.run.eta import Eta
from lvwb_tui.run.plans import anchored, check_plan, engine_options, load_workload, mode, suite_plan
from lvwb_tui.store.preferences import find_user_preset, save_user_preset

EVERYTHING = Plan(
    model="my models/it's.gguf",
    quant="Q8_0",
    file="a.gguf",
    subfolder="ep3",
    revision="v2",
    format="gguf",
    data="builtin",
    profile="quick",
    tracks=("answer", "reason"),
    configs=("generated",),
    limit=3,
    seed=-4,
    reason_budget=100,
    answer_budget=50,
    adapter="sampled",
    system_prompt='Say "hi" twice.',
    chat_template="{{ messages }}",
    parallel=1,
    threads=2,
    cpu=True,
    fresh=True,
    mode="specialist",
    name="--odd",
    notes="é [b]",
    out="some where",
)


def test_the_shown_command_line_gives_the_same_plan():
    _, bound, _ = app.parse_args(shlex.split(command_line(EVERYTHING))[1:])
    assert build_plan(bound.arguments["model"], given_flags(bound.arguments["flags"])) == EVERYTHING


def test_a_saved_preset_is_a_plan_that_flags_override():
    save_user_preset("mine", anchored(EVERYTHING))
    plan = build_plan("mine", {"profile": "standard", "tracks": "decide, decide"})
    assert plan == replace(anchored(EVERYTHING), profile="standard", tracks=("decide",))


@pytest.mark.parametrize("name", ["", "../up", "a b", "smollm2-135m"])
def test_bad_preset_names_are_refused(name):
    with pytest.raises(LvwbError, match="preset"):
        save_user_preset(name, EVERYTHING)


@pytest.mark.parametrize(
    ("text", "message"),
    [('model = "m"\nprofil = "x"', "profil"), ("model = ", "damaged"), ("limit = 1", "model")],
)
def test_a_mistake_in_a_preset_file_is_named(text, message):
    save_user_preset("mine", anchored(EVERYTHING)).write_text(text)
    with pytest.raises(LvwbError, match=message):
        find_user_preset("mine")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"profile": "fast"}, "smoke, quick, standard, full"),
        ({"tracks": ("think",)}, "decide, answer, reason"),
        ({"configs": ("mlu",)}, "mmlu_pro"),
        ({"tracks": ("decide",), "configs": ("mmlu",)}, "on the chosen tracks"),
        ({"parallel": -1}, "--parallel cannot be -1"),
        ({"limit": -1}, "--limit cannot be -1"),
        ({"system_prompt": "promt.txt"}, "promt.txt does not exist"),
        ({"notes": "\udcff"}, "not valid Unicode"),
    ],
)
def test_mistakes_are_refused_with_the_choices(fields, message):
    with pytest.raises(LvwbError, match=message):
        check_plan(Plan(model="m", **fields))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_prompt_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    file = tmp_path / "my prompt.txt"
    file.write_bytes("Sé brief.\r\nVery.\r\n".encode(encoding))
    assert suite_plan(Plan(model="m", system_prompt=str(file))).system_prompt == "Sé brief.\nVery."


def test_a_decision_preset_brings_its_track_and_mode():
    plan = Plan(model="spot-snake-d1-2b")
    assert (suite_plan(plan).tracks, mode(plan)) == (("decide",), "specialist")
    assert mode(replace(plan, mode="general")) == "general"


def test_the_time_left_follows_the_measured_pace():
    request = Generate((Message("user", ""),), max_tokens=200)
    pace = Eta([request] * 30)
    assert pace.seconds_left() is None
    for ticket in range(10):
        pace.finished(ticket, request, 100)
    pace.seconds = 10
    assert (pace.tokens_per_second(), pace.seconds_left()) == (100, 20)


def test_the_public_names_stay():
    released = {"Plan", "Run", "LvwbError", "load_result", "load_predictions", "rescore"}
    released |= {"ItemFinished", "TrackFinished", "RunFinished", "RunFailed", "RunCancelled"}
    assert released <= set(lvwb_tui.__all__)
    assert all(getattr(lvwb_tui, name) for name in lvwb_tui.__all__)


def test_thinking_markers_reach_the_engine_as_a_pair():
    assert engine_options(Plan(model="m", thinking_markers="<r> </r>")).thinking_markers == (
        "<r>",
        "</r>",
    )
    with pytest.raises(LvwbError, match="an opener and a closer"):
        check_plan(Plan(model="m", thinking_markers="<r>"))


def test_a_prompt_in_a_legacy_encoding_is_read_and_the_guess_is_shown(tmp_path):
    prompt = "Réponds très brièvement, s'il te plaît, et toujours en français."
    (tmp_path / "prompt.txt").write_bytes(prompt.encode("cp1252"))
    plan = Plan(
        model="", data="builtin", profile="smoke", system_prompt=str(tmp_path / "prompt.txt")
    )
    workload = load_workload(plan, no_progress)
    assert workload.settings["system_prompt"] == prompt
    assert "was read as cp1252, which gives 'Réponds'" in workload.notices[0]
