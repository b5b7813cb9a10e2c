"""Lets the command palette find saved runs, models and the glossary's words."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, cast

from textual.command import Hit, Hits, Provider

from lvwb_tui.background import detached
from lvwb_tui.glossary import TERMS
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.models.describe import FoundModel
from lvwb_tui.models.presets import model_presets
from lvwb_tui.naming import run_name, track_title
from lvwb_tui.store.results import SavedRun, scan_results
from lvwb_tui.tui.help import Glossary
from lvwb_tui.tui.picker.entries import model_title, unchecked_entry
from lvwb_tui.tui.state import ModelsChosen
from lvwb_tui.tui.text import text

if TYPE_CHECKING:
    from lvwb_tui.tui.app import LvwbApp

_MOST_HITS = 40
_BELOW_COMMANDS = 0.5  # a command that matches as well comes first


class Things(Provider):
    async def startup(self) -> None:
        self._lvwb = cast("LvwbApp", self.app)
        self._runs, _ = await detached(scan_results, self._lvwb.state.results_folder)

    async def search(self, query: str) -> Hits:
        words = query.casefold().split()
        found = [thing for thing in self._things() if all(w in thing[0].casefold() for w in words)]
        for place, (title, about, action) in enumerate(found[:_MOST_HITS], 1):
            yield Hit(_BELOW_COMMANDS / place, text(title), action, help=about)

    def _things(self) -> Iterator[tuple[str, str, Callable[[], object]]]:
        for run in self._runs:
            result = run.result
            about = ", ".join(map(track_title, result.tracks))
            data = f" on {result.data.name}" if result.data else ""
            title = f"Run: {run_name(result)} · {about}{data} · {result.created[:10]}"
            yield title, "Show it on the leaderboard", partial(self._open, run)
        for model in self._lvwb.state.found_models:
            yield f"Model: {model_title(model)}", "Set it up", partial(self._set_up, model)
        for preset in model_presets():
            model = unchecked_entry(ModelChoice(reference=preset.name), "Preset").model
            if not model.problem:
                title = f"Model: {model_title(model)} · {preset.name}"
                yield title, "Set it up", partial(self._set_up, model)
        for term in TERMS:
            yield f"Word: {term}", "Look it up", partial(self._look_up, term)

    async def _open(self, run: SavedRun) -> None:
        self._lvwb.state.newest_result = run.path
        await self._lvwb.action_go("board")

    def _set_up(self, model: FoundModel) -> None:
        self.app.post_message(ModelsChosen([model]))

    def _look_up(self, term: str) -> None:
        self.app.push_screen(Glossary(term))
