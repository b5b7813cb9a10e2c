import gc
import subprocess
import sys
import threading

import pytest

from lvwb_tui.models import discovery
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.plan import new_plan
from lvwb_tui.run.plans import model_choice
from lvwb_tui.store.preferences import remember, save_user_preset
from lvwb_tui.tui.help import Help
from lvwb_tui.tui.picker.entries import checked_entry
from lvwb_tui.tui.picker.history import read_history
from lvwb_tui.tui.picker.table import row_names
from lvwb_tui.tui.picker.typed import as_dropped, typed_entry
from lvwb_tui.tui.state import RivalWanted
from tests.support.picker import chosen, paste, picker, references, row
from tests.support.pilot import (
    press,
    running,
    send,
    shown,
    until,
    until_shown,
)
from tests.support.saved_runs import save
from tests.support.scripted import smoke_plan
from tests.support.tiny_gguf import write_tiny_gguf


async def test_enter_goes_on_and_the_app_quits_while_a_scan_hangs(monkeypatch):
    started, released = threading.Event(), threading.Event()

    def hang(folders):
        started.set()
        released.wait()
        yield from ()

    monkeypatch.setattr(discovery, "discover_models", hang)
    async with picker(size=(80, 24), wait_for_scan=False) as pilot:
        await until(pilot, started.is_set)
        await until_shown(pilot, "scanning…")
        cells = " ".join(row(pilot, "SmolLM2-135M"))
        assert cells.startswith("○ SmolLM2-135M F16 269 MB to download –")
        (model,) = await chosen(pilot)
        assert model.choice == ModelChoice(reference="smollm2-135m-instruct")
    assert all(t.daemon for t in threading.enumerate() if t.name == "lvwb-background")
    released.set()


async def test_a_slash_filters_and_marks_survive_it():
    async with picker() as pilot:
        send(pilot, "slash", *"qwen3", "down", "space")
        await until_shown(pilot, "1 marked: Qwen3-0.6B Q4_K_M")
        assert pilot.app.went_to == []  # the 3 was not the app's
        assert not row(pilot, "LFM2-350M")
        await press(pilot, "escape", "slash", *"lfm2 1.2", "down", "space", "escape")
        await until(pilot, lambda: row(pilot, "LFM2-350M"))
        assert [row(pilot, name)[0] for name in ("Qwen3-0.6B", "LFM2-350M")] == ["●", "○"]
        assert references(await chosen(pilot)) == ["qwen3-0.6b", "lfm2-1.2b"]

        await press(pilot, "delete")
        assert references(await chosen(pilot)) == ["lfm2-1.2b"]
        send(pilot, "slash", *"zzz")
        await until_shown(pilot, "Press enter to search the Hub")
        await press(pilot, "escape", "4", "question_mark")
        assert pilot.app.went_to[-1] == "board"
        assert isinstance(pilot.app.screen, Help)


async def test_quick_edits_leave_no_coroutine_unawaited(recwarn):
    async with picker() as pilot:
        for letter in "qwen":  # each edit cancels the last one's worker before it has started
            pilot.app.screen.action_type(letter)
            pilot.app.screen.action_move(0)
        await until(pilot, lambda: not row(pilot, "LFM2-350M"))
    gc.collect()
    assert [str(w.message) for w in recwarn if "never awaited" in str(w.message)] == []


def test_the_first_paint_imports_no_hub_client():
    code = "import sys, lvwb_tui.tui.picker.screen; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"huggingface_hub", "httpx2", "lvwb_tui.tui.app"}


async def test_models_on_disk_are_described_and_companions_left_out(tmp_path, monkeypatch):
    studio = tmp_path / "user/.lmstudio/models/org"
    write_tiny_gguf(studio / "thinker-Q8_0.gguf", chat_template="<think>")
    write_tiny_gguf(studio / "mmproj-F16.gguf")
    for part in (1, 2):
        write_tiny_gguf(tmp_path / f"llama.cpp/split-0000{part}-of-00002.gguf")
    hostile = write_tiny_gguf(tmp_path / "mine/[b🙂שלום.gguf")
    (tmp_path / "mine/cut.gguf").write_bytes(hostile.read_bytes()[:-999])
    remember(folders=(str(tmp_path / "mine"),))
    monkeypatch.setattr("lvwb_tui.tui.picker.entries.fits_in_memory", lambda size: size < 1e9)
    async with picker() as pilot:
        await until(pilot, lambda: row(pilot, "thinker-Q8_0"))
        cells = row(pilot, "thinker-Q8_0")
        assert (cells[2], cells[-5:]) == ("Q8_0", ["on", "disk", "–", "LM", "Studio"])
        assert "may not fit" in " ".join(row(pilot, "SmolLM2-1.7B"))
        assert row(pilot, "[b🙂שלום")
        found = {model.name: model for model in pilot.app.state.found_models}
        assert set(found) == {"thinker-Q8_0", "[b🙂שלום"}
        assert (found["thinker-Q8_0"].thinking, found["thinker-Q8_0"].source) == (True, "LM Studio")
        assert row(pilot, "cut")[0] == "✗"
        assert "mmproj" not in shown(pilot)
        assert shown(pilot).count(" split ") == 1
        assert pilot.app.screen.current.model.choice.reference == "smollm2-135m-instruct"


async def test_a_decision_model_with_no_readout_says_why_and_cannot_be_chosen():
    async with picker(new_plan(model="spot-snake-minimind-jev")) as pilot:
        await until_shown(pilot, "readout")
        assert [row(pilot, n)[0] for n in ("spot-snake-minimind-jev-v0.1", "d1-2B")] == ["✗", "○"]
        await press(pilot, "space", "enter")
        await until(pilot, lambda: len(pilot.app.screen.query("Toast")) == 2)
        assert (pilot.app.went_to, pilot.app.screen.catalogue.marked) == ([], [])
    assert not checked_entry(ModelChoice(reference="LiquidAI/d1-2B-GGUF")).model.problem


async def test_a_remembered_reference_gets_the_cursor_and_pasted_ones_a_row(tmp_path):
    path = write_tiny_gguf(tmp_path / "my models/tiny (1).gguf")
    async with picker(new_plan(model="org/old", quant="Q8_0")) as pilot:
        assert (await chosen(pilot))[0].choice == ModelChoice(reference="org/old", quant="Q8_0")
        paste(pilot, f"'{path}' ")
        (model,) = await chosen(pilot)
        assert (model.choice.reference, model.quant) == (str(path), "F32")
        await until_shown(pilot, "Use this")

        await press(pilot, "escape")
        paste(pilot, "https://huggingface.co/org/new/blob/main/new-Q6_K.gguf\n")
        (model,) = await chosen(pilot)
        assert (model.name, model.quant, model.downloaded) == ("new", "Q6_K", False)

        await press(pilot, "escape")
        paste(pilot, "/no/[/]\x1b[2J.gguf")
        await until_shown(pilot, "There is no file or folder at /no/[/]")
        assert "\x1b" not in shown(pilot)


@pytest.mark.parametrize("form", ["{}", " {} ", '"{}"', "quoted", "escaped", "address"])
def test_a_dropped_file_is_found(tmp_path, form):
    path = tmp_path / "it's a modèl.gguf"
    path.touch()
    forms = {
        "quoted": "'" + str(path).replace("'", "'\\''") + "'",
        "escaped": str(path).replace(" ", "\\ ").replace("'", "\\'"),
        "address": path.as_uri(),
    }
    assert as_dropped(forms.get(form, form.format(path))) == str(path)


def test_words_are_not_references(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "qwen").mkdir()
    assert [typed_entry(words) for words in ("qwen", "qwen3-0.6b", "smol q4", " ")] == [None] * 4


async def test_saved_presets_appear_when_the_screen_comes_back(home):
    plan = new_plan(model="qwen3-0.6b", profile="smoke", seed=7)
    async with picker() as pilot:
        await press(pilot, "question_mark")
        save_user_preset("nightly", plan)
        (home / "presets/broken.toml").write_text("model = ", encoding="utf-8")
        await press(pilot, "escape")
        await until(pilot, lambda: row(pilot, "nightly"))
        assert row(pilot, "broken")[0] == "✗"
        send(pilot, "slash", *"night")
        assert await chosen(pilot) == []
        assert pilot.app.state.plan == plan


async def test_the_mouse_marks_and_goes_on():
    async with picker() as pilot:
        for y in (6, 3):
            await pilot.click("MarkableGrid", offset=(2, y))
        await pilot.click("#next Button")
        await until(pilot, lambda: pilot.app.went_to)
        assert references(pilot.app.state.models) == ["smollm2-135m", "smollm2-135m-instruct"]


async def test_marks_count_when_a_digit_leaves_the_picker():
    async with running(smoke_plan("qwen3-0.6b"), size=(80, 24)) as pilot:
        await until_shown(pilot, "▌○ Qwen3-0.6B")
        await press(pilot, "j", "space", "j", "space", "2")
        await until_shown(pilot, "2 models", "lfm2-350m", "lfm2-1.2b")
        assert pilot.app.state.plan.model == "lfm2-350m"


async def test_a_rival_is_asked_the_same_questions_and_its_score_is_then_listed(tmp_path):
    path = write_tiny_gguf(tmp_path / "rival-Q8_0.gguf")
    plan = smoke_plan("qwen3-0.6b", tracks=("answer",), seed=3, thinking_markers="< >")
    async with running() as pilot:
        pilot.app.screen._grid.go_to(ran := model_choice(plan))
        assert pilot.app.screen.current.model.choice == ran
        await press(pilot, "2")
        pilot.app.post_message(RivalWanted(plan))
        await until_shown(pilot, "Choose a rival for Qwen3-0.6B Q4_K_M")
        assert pilot.app.screen.current.model.choice != ran
        await press(pilot, "slash", *"qwen3", "enter")
        await until_shown(pilot, "That model has answered")
        await press(pilot, "escape")
        paste(pilot, path)
        await until_shown(pilot, "Next: start a run of rival-Q8_0")
        await press(pilot, "enter")
        (queued,) = await until(pilot, lambda: pilot.app.state.queue.runs)
        assert queued.run.plan == smoke_plan(str(path), tracks=("answer",), seed=3)
        await until(pilot, lambda: queued.progress.ending)
        model = {"input": str(path), "file": path.name, "quant": "Q8_0"}
        save("rival", model=model, result={"created": "2100-01-01T00:00:00Z"}, careful_accuracy=0.5)
        await press(pilot, "1", "escape")
        await until_shown(pilot, "lvwb tests small", "Run before", "Decisions 50.0%")
        await press(pilot, "slash", *"rival")
        await until_shown(pilot, "Its last run", "guessing")


def test_a_run_belongs_to_its_own_weights_and_quant_only(tmp_path):
    path = write_tiny_gguf(tmp_path / "mine-F16.gguf", dtype="F16")
    repo = "HuggingFaceTB/SmolLM2-135M-Instruct"
    runs = {
        "f16": {"input": repo, "repo": repo, "quant": "F16"},
        "q8": {"input": repo, "repo": repo, "quant": "Q8_0"},
        "mine": {"input": str(path), "file": path.name, "quant": "F16"},
    }
    for label, model in runs.items():
        folder = save(label, model=model, result={"created": "2100-01-01T00:00:00Z"}).parent
    save("overwritten", model=runs["mine"], result={"created": "2001-01-01T00:00:00Z"})
    choices = [
        ModelChoice(reference="smollm2-135m-instruct"),
        ModelChoice(reference="smollm2-135m-instruct", quant="Q8_0"),
        ModelChoice(reference="smollm2-135m"),
    ]
    histories, (other,) = read_history(folder, map(checked_entry, choices))
    labels = [[run.result.model.label for run in history.runs] for history in histories.values()]
    assert (labels, other.model.name) == ([["f16"], ["q8"], [], ["mine"]], "mine-F16")
    assert [bool(histories[choice].published) for choice in choices] == [False, False, True]


def test_only_a_real_base_model_makes_a_chat_model_keep_its_suffix():
    def names(*references):
        return list(
            row_names([checked_entry(ModelChoice(reference=r)) for r in references]).values()
        )

    assert names("smollm2-135m", "smollm2-135m-instruct") == ["SmolLM2-135M"] * 2
    assert names("org/SmolLM2-135M", "smollm2-135m-instruct") == [
        "SmolLM2-135M",
        "SmolLM2-135M-Instruct",
    ]


def test_a_path_is_found_without_the_slash_that_opened_the_filter(tmp_path):
    path = write_tiny_gguf(tmp_path / "tiny.gguf")
    assert typed_entry(str(path).removeprefix("/")).model.choice.reference == str(path)


async def test_the_ways_to_begin_fit_a_line_each_at_100_columns():
    async with running(size=(100, 30)) as pilot:
        await press(pilot, "down")
        await until_shown(pilot, "Press enter twice.", "Press enter, then w (file).")
