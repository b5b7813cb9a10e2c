"""Lists the latest answers of a run, the newest first."""

from lvwb_tui.analysis.questions import question_line
from lvwb_tui.formatting import one_line
from lvwb_tui.records import Prediction
from lvwb_tui.run.progress_state import ProgressState
from lvwb_tui.tui.inspector.items import brief, given, sign_cell
from lvwb_tui.tui.widgets.grid import Cell, Grid, GridColumn, GridRow

_SET_WIDTH = 12


class Feed(Grid):
    """The cursor stays on the newest row, unless it is moved down to another."""

    def __init__(self) -> None:
        super().__init__(id="feed", empty="Each answer appears here once it is marked.")
        self.add_class("pane")
        self.border_title = "Latest answers"
        self._listed: tuple[ProgressState | None, int, int, str] = None, 0, 0, ""
        self._known: dict[int, tuple[Prediction, GridRow]] = {}

    @property
    def prediction(self) -> Prediction | None:
        """Under the cursor."""
        return self._known[self.key][0] if isinstance(self.key, int) else None

    def show_progress(self, state: ProgressState) -> None:
        width = self.size.width
        caveat = next((t.caveat for t in state.tracks.values() if t.caveat and t.marks), "")
        if not width or (state, state.marked, width, caveat) == self._listed:
            return
        self.border_title = f"Latest answers, {caveat}" if caveat else "Latest answers"
        same_run = state is self._listed[0]
        follows = not (same_run and self.rows) or self.key == self.rows[0].key
        known = self._known if same_run and (width, caveat) == self._listed[2:] else {}
        self._listed = state, state.marked, width, caveat
        widths = _widths(width, with_sets=any(len(t.sets) > 1 for t in state.tracks.values()))
        latest = zip(range(state.marked, 0, -1), reversed(state.recent), strict=False)
        self._known = {n: known.get(n) or (p, _row(n, p, state, widths)) for n, p in latest}
        # Padded titles fix the widths, so that the columns stay still as rows arrive.
        columns = [GridColumn(title.ljust(room)) for title, room in widths.items()]
        self.show([GridColumn(" "), *columns], [row for _, row in self._known.values()])
        if follows:
            self.go_to(state.marked)


def _widths(width: int, *, with_sets: bool) -> dict[str, int]:
    answer = max(14 if width >= 72 else 8, min(width // 6, 24))
    sets = {"Set": _SET_WIDTH} if with_sets and width >= 72 else {}
    question = width - 2 * answer - (_SET_WIDTH + 2) * len(sets) - 10
    return sets | {"Question": max(8, question), "Answer": answer, "Expected": answer}


def _row(number: int, p: Prediction, state: ProgressState, widths: dict[str, int]) -> GridRow:
    sign, answer = sign_cell(p), given(p)
    if p.outcome == "measured":
        answer += f" {state.tracks[p.track].metric.title.lower()}"
    elif answer in p.probabilities and widths["Answer"] > 9:
        share = f" {p.probabilities[answer]:.0%}"
        answer = brief(answer, widths["Answer"] - len(share)) + share
    cells = {
        "Set": Cell(one_line(p.config), "muted"),
        "Question": Cell(question_line(p)),
        "Answer": Cell(answer, sign.tone),
        "Expected": Cell(p.expected, "muted"),
    }
    cut = (cells[t]._replace(text=brief(cells[t].text, room)) for t, room in widths.items())
    return GridRow(number, [sign, *cut])
