"""Asks a second model the questions of an earlier run."""

from msgspec.structs import replace
from textual.content import Content

from lvwb_tui.plan import Plan
from lvwb_tui.run.plans import model_choice, with_model
from lvwb_tui.tui.picker.entries import Entry, model_title, unchecked_entry
from lvwb_tui.tui.text import ACCENT, text


def banner(plan: Plan) -> Content:
    name = model_title(unchecked_entry(model_choice(plan), "").model)
    return text(
        (f"Choose a rival for {name}.", f"bold {ACCENT}"), " It will be asked the same questions."
    )


def run_of(entry: Entry, plan: Plan) -> tuple[str, Plan]:
    """Return a name and a plan for the rival, without the settings that suit only one model."""
    questions = replace(plan, chat_template="", thinking_markers="", mode="")
    return model_title(entry.model), with_model(questions, entry.model.choice)
