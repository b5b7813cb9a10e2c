"""Drift in the app, on tiny random models in the real engine and on prepared figures."""

import json
import shlex
import threading

import pytest

from lvwb_scorer.clustered import Estimate
from lvwb_tui.analysis.drift.documents import Corpus
from lvwb_tui.analysis.drift.figures import Drift, MovedToken
from lvwb_tui.analysis.drift.summary import DriftSummary, File
from lvwb_tui.analysis.study import Study
from lvwb_tui.errors import LvwbError
from lvwb_tui.plan import new_plan
from lvwb_tui.records import ModelRecord
from lvwb_tui.run.model_slot import open_model
from lvwb_tui.tui.state import StudyWanted
from lvwb_tui.tui.study import drift
from lvwb_tui.tui.study import work as work_module
from lvwb_tui.tui.study.drift_settings import DriftSettings
from lvwb_tui.tui.study.words import TITLES, in_study_words
from tests.analysis.test_drift import files  # noqa: F401
from tests.support.pilot import (
    AWKWARD,
    AWKWARD_SHOWN,
    line_with,
    press,
    running,
    shown,
    until,
    until_shown,
    write,
)
from tests.tui.test_choose import ask, change, found

PATH = "/models/converted/0123456789abcdef0123456789abcdef/model.gguf"


async def test_from_files_to_a_recommendation_that_the_command_repeats(files, tmp_path, lvwb):  # noqa: F811
    async with running(new_plan(model="m", threads=1), open_model) as pilot:
        await ask(pilot, "drift", *(found(str(path)) for path in files))
        await change(pilot, "Data   ", tmp_path / "absent.txt")
        await until_shown(pilot, "There is no file at")
        await write(pilot, f"'{tmp_path / 'notes.txt'}'")
        await press(pilot, "z", "end", "enter", "down", "enter", "s")
        await until_shown(pilot, "Drift finished", "Drift from original")
        assert "✓  close" in shown(pilot)
        await press(pilot, "Y")
        assert pilot.app.clipboard == str(files[1])
        await press(pilot, "y")
        command, figures = shlex.split(pilot.app.clipboard), pilot.app.state.study.summary
    assert "--exact" in command
    assert json.loads(lvwb(*command[1:], "--json").out) == figures.as_json()


@pytest.fixture
def prepared(monkeypatch):
    """Make drift wait until the event is set, and then give made-up figures."""
    go_on = threading.Event()
    token = MovedToken(
        kl=1.5,
        document=AWKWARD,
        before=f"{'雪' * 60}\n{AWKWARD} the end",
        token="[/b]\x07",
        reference_probability=0.9,
        probability=0.125,
        reference_choice="[/b]\x07",
        choice=" [red]",
    )

    def file(name, megabytes, kl):
        kl, top, ratio = Estimate(kl, 0.9 * kl, 1.1 * kl), Estimate(0.9, 0.8, 1), Estimate(1, 1, 2)
        figures = Drift(kl=kl, kl_99=kl, same_top=top, perplexity_ratio=ratio, moved=[token])
        return File(
            name, ModelRecord(label=name, size_bytes=megabytes * 10**6), PATH, figures, None
        )

    def drift_study(reference, others, limits, opener, *, exact):
        def work(study):
            while not go_on.wait(0.01):
                study.control.checkpoint()
            failed = File("Q4_0", None, "", None, LvwbError("It is damaged.", "Make it again."))
            measured = [file("Q8_0", 145, 0.0035), file("Q5_K_M", 112, 0.021)]
            study.summary = DriftSummary(
                reference=file(AWKWARD, 271, 0),
                files=[*measured, file("Q4_K_M", 105, 0.08), failed],
                corpus=Corpus([], "a text"),
                limits=limits,
                top_tokens=None,
            )

        return Study(work)

    monkeypatch.setattr(work_module, "drift_study", drift_study)
    return go_on


async def test_a_small_screen_holds_it_all_and_outside_text_stays_text(prepared):
    prepared.set()
    async with running(size=(80, 24)) as pilot:
        pilot.app.post_message(StudyWanted("drift", [new_plan(model="org/tiny")]))
        await until_shown(pilot, "● Which quant", "$ lvwb drift org/tiny")
        await press(pilot, "s")
        await until_shown(pilot, "✓  Q5_K_M", PATH, "Drift from", "\\x1b[2J")
        await press(pilot, "enter")
        await until_shown(pilot, "moved most in Q8_0", "1.00 (1.00–2.00)")
        await until_shown(pilot, f"↵{AWKWARD_SHOWN}", "12.5%, and finds ' [red]'")
        assert line_with(pilot, "▌").split()[-6:-1] == [
            "the",
            "end",
            r"'[/b]\x07'",
            "90.0%",
            "12.5%",
        ]
        await press(pilot, "q", "q")
        await change(pilot, "Largest KL", "0.1")
        await press(pilot, "v")
        await until_shown(pilot, "✓  Q4_K_M", "$ lvwb drift org/tiny --max-kl 0.1")
        await press(pilot, "end", "enter")
        await until_shown(pilot, "It is damaged. Make it again.")
        await press(pilot, "m")
        await until_shown(pilot, "● Which checkpoint", "4 models")


async def test_no_key_both_pauses_and_goes_on(prepared):
    async with running() as pilot:
        await ask(pilot, "drift", found("org/tiny"))
        await press(pilot, "s")
        study = pilot.app.state.study
        await until(pilot, lambda: study.started)
        for key, paused in zip("ppssp", (True, True, False, False, True), strict=True):
            await press(pilot, key)
            assert (study.paused, "Drift paused" in shown(pilot)) == (paused, paused)
        await press(pilot, "x")
        await until_shown(pilot, "Drift stopped", "Press s")


def files_of(*models):
    plan = new_plan(model="m", profile="quick", data="builtin", parallel=2)
    return drift.drift_files(plan, models, DriftSettings())


@pytest.mark.parametrize(
    ("models", "words"),
    [
        ([found("o/a", "Q4_0", quant="Q4_0")], "o/a --quant Q4_0"),
        ([found("o/a", q, quant=q) for q in ("Q4_0", "F16", "Q8_0")], "o/a --quant Q4_0,Q8_0"),
        ([found("o/a", q, quant=q) for q in ("BF16", "F16")], "o/a --quant BF16"),
        ([found("o/a", "safetensors"), found("o/b", "F16")], "o/a o/b"),
        (
            [found("o/a", q, file=f"{q}.gguf") for q in ("IQ4_XS", "Q8_0")],
            "o/a o/a:IQ4_XS.gguf --file Q8_0.gguf",
        ),
        (
            [found("o/b", "Q8_0", file="b.gguf"), found("o/a", "Q4_0", quant="Q4_0")],
            "o/a o/b:b.gguf --quant Q4_0",
        ),
    ],
)
def test_the_first_of_the_most_exact_models_is_the_reference(models, words):
    assert files_of(*models).command == f"lvwb drift {words} --parallel 2"


def test_no_command_is_shown_that_would_measure_other_files():
    chosen = files_of(found("o/a", "F16"), found("o/b", "Q4_0", quant="Q4_0"))
    assert [(plan.model, plan.quant) for plan in chosen.others] == [("o/b", "Q4_0")]
    assert chosen.command.startswith("# No single")


@pytest.mark.parametrize(
    ("name", "typed"), [("max_kl", "low"), ("max_kl", "nan"), ("max_size", "5"), ("limit", "-1")]
)
def test_a_bad_setting_is_refused_by_its_label(name, typed):
    with pytest.raises(LvwbError) as refusal:
        DriftSettings().with_typed(name, typed)
    assert f"“{TITLES[name]}”" in in_study_words(refusal.value)
