"""The screens together."""

import os

import pytest
from msgspec.structs import replace
from textual.command import CommandPalette

from lvwb_tui.glossary import TERMS
from lvwb_tui.store.preferences import load_preferences, remember
from tests.support.pilot import (
    AWKWARD,
    AWKWARD_SHOWN,
    click_text,
    line_with,
    press,
    running,
    send,
    shown,
    until,
    until_shown,
)
from tests.support.saved_runs import leaderboard, save
from tests.support.scripted import Script, said, smoke_plan
from tests.support.tiny_gguf import write_tiny_gguf


async def command(pilot, words):
    await press(pilot, "ctrl+p")
    await until(pilot, lambda: CommandPalette.is_open(pilot.app))
    send(pilot, *words)

    def best_match():
        options = pilot.app.screen.query_one("CommandList")
        return options.highlighted_option and str(options.highlighted_option.prompt).lower()

    await until(pilot, lambda: (best_match() or "").startswith(words))
    await press(pilot, "enter")
    await until(pilot, lambda: not CommandPalette.is_open(pilot.app))


async def test_two_models_go_from_the_picker_to_one_reply_and_back():
    async with running(size=(80, 24)) as pilot:
        for name in ("qwen3-0.6b", "lfm2-350m"):
            await press(pilot, "slash", *name, "down", "space", "escape")
        await press(pilot, "enter")
        await until_shown(pilot, "2 models", "34 questions", "$ lvwb run lfm2-350m")
        await press(pilot, "enter")
        await until(pilot, lambda: shown(pilot).count("✓ finished") == 2)
        await press(pilot, "enter")
        await until_shown(pilot, "Verdict", "qwen3-0.6b", "lfm2-350m", "┄ guessing")
        await press(pilot, "enter", "T")
        await until_shown(pilot, "Reasoning")
        result = pilot.app.screen.entry.result
        await until_shown(pilot, f"{result.tracks['reason'].careful_accuracy:.1%}")
        await press(pilot, "i", "enter", "z")
        await until_shown(pilot, "Let me see.")
        for page in ("Inspector", "Detail", "Leaderboard", "Live", "Setup", "Picker"):
            await press(pilot, "q")
            assert type(pilot.app.screen).__name__ == f"{page}Page"
        await press(pilot, "escape")
        assert pilot.app.return_code is None
        await press(pilot, "q")
        assert pilot.app.return_code == 0


@pytest.mark.skipif(os.name == "nt", reason="Windows allows no control character in a file name")
async def test_outside_text_is_text_on_every_screen(tmp_path):
    write_tiny_gguf(tmp_path / "[" / "] [b \x1b[2J 🐍 \u202eשלום.gguf")
    remember(folders=(str(tmp_path / "["),))
    name = AWKWARD_SHOWN.removeprefix("[/")

    class Awkward(Script):
        def __call__(self, plan, progress, log):
            log(f"log {AWKWARD}")
            record, engine = super().__call__(replace(plan, model=AWKWARD), progress, log)
            engine.check = lambda requests: [f"note {AWKWARD}"]
            return record, engine

    def respond(request):
        return said(request, f"say {AWKWARD}", reasoning=f"think {AWKWARD}", thought="closed")

    async def shows(*texts):
        await until_shown(pilot, *texts)
        assert not {"\x1b", "\u202e"} & set(shown(pilot))

    script = Awkward(respond, hold_after=1)
    plan = smoke_plan(tracks=("reason",), system_prompt=f"be {AWKWARD}")
    async with running(plan, script, size=(160, 45)) as pilot:
        await press(pilot, "slash", *"שלום")
        await shows(name)
        await press(pilot, "down", "enter", "z")
        await shows("2 questions", f"be {AWKWARD_SHOWN}", name)
        await press(pilot, "s")
        await shows(*(f"{word} {AWKWARD_SHOWN}" for word in ("say", "think", "note")), name)
        await press(pilot, "l")
        await shows(f"log {AWKWARD_SHOWN}")
        await press(pilot, "n")
        await shows("y copy", f"note {AWKWARD_SHOWN}")
        await press(pilot, "escape", "x")
        await shows("■ Stopped")
        await press(pilot, "4")
        await command(pilot, "resume")
        await shows(f"{AWKWARD_SHOWN} · GGUF F16: 1 of 2 done")
        script.hold_after = None
        await press(pilot, "enter")
        await shows("✓ Finished")
        await press(pilot, "enter")
        await shows("Verdict", f"! note {AWKWARD_SHOWN}")
        await press(pilot, "delete")
        await shows("Delete this run?", AWKWARD_SHOWN)
        await press(pilot, "n", "e")
        await shows(f"Export {AWKWARD_SHOWN}")
        await press(pilot, "escape", "enter", "V")
        await shows("SHA-256", AWKWARD_SHOWN)
        await press(pilot, "i")
        await shows(f"say {AWKWARD_SHOWN}", f"think {AWKWARD_SHOWN}")


async def test_help_explains_each_screen_and_its_keys():
    save("ant")
    async with leaderboard((100, 90)) as pilot:
        for keys, about, key, meaning in (
            ((), "Each row is a model", "e", "Save the run as a report"),
            (("enter",), "One run: its verdict", "v", "Switch between the scores"),
            (("i",), "Every question of one run", "f", "Show only the mistakes"),
            (("3",), "Each track shows", "^t", "Switch between the light"),
            (("2",), "Answer three questions", "e", "Save this choice"),
            (("1",), "Choose a model and press", "w", "Browse this disk"),
        ):
            await press(pilot, *keys, "question_mark")
            await until_shown(pilot, "Everywhere", about, meaning)
            assert key in line_with(pilot, meaning).partition(meaning)[0].split()
            await press(pilot, "escape")


async def test_the_palette_runs_what_applies_now_and_the_theme_is_remembered():
    def offered():
        return {command.title for command in pilot.app.get_system_commands(pilot.app.screen)}

    async with running(script=Script(hold_after=1)) as pilot:
        await click_text(pilot, "3 Run")
        assert not {"Pause", "Stop", "Start"} & offered()
        await command(pilot, "set-up")
        await until_shown(pilot, "What to measure")
        await command(pilot, "start")
        await until_shown(pilot, "1/10")
        await command(pilot, "pause")
        await until_shown(pilot, "‖ Paused")
        await command(pilot, "light or dark")
        await until(pilot, lambda: load_preferences().theme)
    assert not pilot.app.current_theme.dark
    async with running() as again:
        assert again.app.theme == pilot.app.theme


async def test_the_palette_finds_runs_models_and_words():
    save("ant")
    async with running() as pilot:
        await command(pilot, "run: ant")
        await until_shown(pilot, "Verdict", "ant")
        await command(pilot, "model: qwen3-0.6b")
        await until_shown(pilot, "$ lvwb run qwen3-0.6b")
        await command(pilot, "word: margin")
        await until_shown(pilot, " ".join(TERMS["margin"].split()[:6]))


async def test_the_glossary_is_behind_the_help():
    async with running(size=(80, 24)) as pilot:
        await press(pilot, "question_mark", "slash", *"noul")
        await until_shown(pilot, " ".join(TERMS["noul"].split()[:5]))
