"""Shows what a prediction's question asked."""

from textual.content import Content
from textual.widgets import Static

from lvwb_tui.analysis.questions import Question, question_of
from lvwb_tui.records import Prediction
from lvwb_tui.tui.inspector.item_text import HEADING
from lvwb_tui.tui.text import ACCENT, MUTED, Part, lines, text
from lvwb_tui.tui.widgets.pictures import box_legend


class QuestionView(Static):
    def show(self, p: Prediction) -> None:
        self.update(lines(("Question", HEADING), _described(question_of(p)), *box_legend(p)))


def _described(question: Question) -> Content:
    """Show the question, what it is about, and its options."""
    asked = question.asked.strip()
    rows: list[Part] = [(asked, "bold") if asked else ("This file holds no questions.", MUTED)]
    if question.context:
        rows += [(question.context, MUTED), *[""] * bool(question.options)]
    rows += [text((f"{label}: ", ACCENT), option) for label, option in question.options.items()]
    return lines(*rows)
