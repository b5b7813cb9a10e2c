"""Saves set-up's choices under a name, and opens them again."""

from collections.abc import Callable
from typing import Any

from textual.app import App

from lvwb_tui.errors import LvwbError
from lvwb_tui.plan import Plan
from lvwb_tui.run.plans import anchored, check_plan
from lvwb_tui.store.preferences import (
    check_preset_name,
    find_user_preset,
    save_user_preset,
    user_preset_names,
)
from lvwb_tui.tui.dialogs import AskLine, Choose, Confirm
from lvwb_tui.tui.errors import in_app_words


def save_preset(app: App[Any], model: str, plan: Plan) -> None:
    def named(name: str | None) -> None:
        if name and name in user_preset_names():
            question = Confirm("Replace it?", f"There is a preset {name}.", "Replace", "Keep")
            app.push_screen(question, lambda yes: save(name) if yes else None)
        elif name:
            save(name)

    def save(name: str) -> None:
        try:
            save_user_preset(name, anchored(plan))
        except LvwbError as error:
            app.notify(str(error), severity="error")
        else:
            app.notify(f"Saved. Run it with: lvwb run {name}")

    body = f"A preset holds these settings and one model, {model}. Name it:"
    app.push_screen(AskLine("Save preset", body, check_preset_name), named)


def open_preset(app: App[Any], opened: Callable[[Plan], None]) -> None:
    def chosen(index: int | None) -> None:
        try:
            if index is not None and (plan := find_user_preset(names[index])):
                check_plan(plan)
                opened(plan)
        except LvwbError as error:
            app.notify(in_app_words(str(error)), severity="error")

    if names := user_preset_names():
        app.push_screen(Choose("Open preset", names), chosen)
    else:
        app.notify("You have saved no presets. Press e to save this choice.")
