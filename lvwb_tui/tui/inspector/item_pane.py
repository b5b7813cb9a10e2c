"""The inspector's pane for one question: what was asked, the reply, and why it was marked so."""

from collections.abc import Sequence

from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from lvwb_tui.analysis.questions import item_name
from lvwb_tui.metrics import Metric
from lvwb_tui.records import Prediction
from lvwb_tui.tui.inspector import item_text
from lvwb_tui.tui.inspector.item_text import HEADING
from lvwb_tui.tui.inspector.question import QuestionView
from lvwb_tui.tui.keys import key_of
from lvwb_tui.tui.text import MUTED, WARN, Part, lines, text
from lvwb_tui.tui.widgets.pictures import PicturesView, media_text

_PARTS = ("thinking", "reply", "steps", "answers", "options", "why", "evidence", "media", "prompt")


class ItemPane(VerticalScroll):
    def __init__(self) -> None:
        self._question = QuestionView()
        self._pictures = PicturesView()
        self._parts = {name: Static(id=name, classes="part") for name in _PARTS}
        asked = Horizontal(self._question, self._pictures, id="asked")
        super().__init__(asked, *self._parts.values(), id="item", classes="pane")
        self._shown: Prediction | None = None
        self._unfolded = False

    def show(self, p: Prediction, metrics: Sequence[Metric]) -> None:
        if p is self._shown:
            return
        self._shown = p
        self.border_title = text(item_name(p))
        self._question.show(p)
        self._show_pictures()
        self._fill(
            _reply_parts(p)
            | self._fitted(p)
            | {
                "answers": item_text.answers(p, metrics),
                "why": lines(("Why", HEADING), item_text.why(p, metrics)),
                "evidence": item_text.evidence(p),
                "media": lines(("Given to the model", HEADING), media_text(p))
                if p.media
                else text(),
                "prompt": self._prompt(p),
            }
        )

    def show_problem(self, problem: str) -> None:
        self._shown = self.border_title = None
        self._question.update(text((problem, WARN)))
        self._show_pictures()
        self._fill({})

    def toggle_prompt(self) -> None:
        self._unfolded = not self._unfolded
        if self._shown:
            prompt = self._parts["prompt"]
            prompt.update(self._prompt(self._shown))
            self.call_after_refresh(prompt.scroll_visible, animate=False, top=self._unfolded)

    def on_resize(self) -> None:
        self._show_pictures()
        if self._shown:
            for name, content in self._fitted(self._shown).items():
                self._parts[name].update(content)

    def _show_pictures(self) -> None:
        # The outer size does not change when a picture brings a scroll bar.
        width, height = self.outer_size.width - 6, self.outer_size.height - 2
        if self.screen.has_class("enlarged"):
            self._pictures.show(self._shown, width * 2 // 3, height)
        else:
            self._pictures.show(self._shown, width // 2, height // 2)

    def _fill(self, contents: dict[str, Content]) -> None:
        for name, part in self._parts.items():
            part.display = bool(contents.get(name))
            part.update(contents.get(name, ""))
        self.scroll_home(animate=False)

    def _fitted(self, p: Prediction) -> dict[str, Content]:
        """Return the parts that are drawn for the pane's width."""
        width = self.size.width - 1
        parts = {"options": item_text.option_bars(p, width)} if p.probabilities else {}
        if steps := item_text.timeline(p, width):
            parts["steps"] = lines(("Steps", HEADING), steps)
        return parts

    def _prompt(self, p: Prediction) -> Content:
        title, body = item_text.prompt_text(p)
        if self._unfolded:
            return lines((f"▾ {title}", HEADING), body)
        return text((f"▸ {title} ({key_of('fold')})", MUTED))


def _reply_parts(p: Prediction) -> dict[str, Content]:
    thinking, reply = item_text.thinking_and_reply(p)
    parts = {}
    if thinking.strip():
        title = "Thinking, never finished" if p.thought == "open" else "Thinking"
        parts["thinking"] = lines((title, HEADING), (thinking.strip("\n"), f"italic {MUTED}"))
    if reply or not (p.probabilities or p.sections):
        body: Part = reply if reply.strip() else ("(empty)", MUTED)
        parts["reply"] = lines(("Reply", HEADING), body)
    return parts
