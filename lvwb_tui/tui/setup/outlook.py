"""The panes that count a plan's questions in the background, and say what the run will do."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace
from textual import work
from textual.app import ComposeResult
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.message import Message
from textual.widgets import Static
from textual.worker import get_current_worker

from lvwb_tui.background import detached
from lvwb_tui.errors import Cancelled, LvwbError
from lvwb_tui.plan import Plan
from lvwb_tui.progress import Progress
from lvwb_tui.run.plans import describe_data, for_better_suite, model_choice
from lvwb_tui.run.preview import Preview, preview
from lvwb_tui.suites.base import DataReport
from lvwb_tui.suites.registry import find_suite
from lvwb_tui.tui.errors import in_app_words
from lvwb_tui.tui.picker.entries import cannot_see
from lvwb_tui.tui.setup import preview as words
from lvwb_tui.tui.setup.settings import has_known_sets, has_other_data
from lvwb_tui.tui.text import BAD, MUTED, lines, text

_READING = "What lvwb made of your data"
_SETS = "The sets of questions"
_HEIGHT_FOR_SAMPLES = 45


class Planned(NamedTuple):
    name: str
    plan: Plan
    size_bytes: int  # of the weights; 0 when unknown


class Outlook(Horizontal):
    @dataclass
    class Counted(Message):
        plan: Plan
        profiles: dict[str, Sequence[Preview]]  # so far, each with a preview for each model
        report: DataReport | None

    @dataclass
    class SuiteFound(Message):
        plan: Plan
        better: Plan

    def __init__(self) -> None:
        super().__init__()
        self.fetched: list[Plan] = []  # those whose large data the user asked for
        self.moved: set[str] = set()  # data for which a suite was picked once, and is not again
        self._previews: dict[Planned, Preview] = {}
        self._run, self._data = Static(id="plan"), Static()
        self._run_pane = VerticalScroll(self._run, classes="pane")
        self._data_pane = VerticalScroll(self._data, classes="pane")
        self._run_pane.border_title = "This run"

    def compose(self) -> ComposeResult:
        yield self._run_pane
        yield self._data_pane

    def forget(self) -> None:
        """Count afresh from now on, since a file or the journal may have changed."""
        self._previews = {}

    def awaits_fetch(self, plan: Plan) -> bool:
        """Tell whether counting could start a large download that nobody asked for."""
        large = find_suite(plan.suite).large_data and not has_other_data(plan)
        return large and not any(_covers(fetched, plan) for fetched in self.fetched)

    def say(self, content: Content) -> None:
        """Stop counting, and show this."""
        self.workers.cancel_node(self)
        self._draw(content)

    def count(self, own: Plan, runs: Sequence[Planned]) -> None:
        """Describe the runs that set-up's own plan gives, one for each model."""
        if self.awaits_fetch(own):
            self.say(words.describe_unfetched(own))
        else:
            self._count(own, runs)

    @work(exclusive=True, description="count")
    async def _count(self, own: Plan, runs: Sequence[Planned]) -> None:
        worker, plan, report, chosen_is_shown = get_current_worker(), runs[0].plan, None, False

        def progress(activity: str, done: int, total: int) -> None:
            if worker.is_cancelled:
                raise Cancelled
            if not chosen_is_shown:
                self.call_later(show_progress, activity)

        def show_progress(activity: str) -> None:
            if not (worker.is_cancelled or chosen_is_shown):
                self._draw(text((f"{activity}…", MUTED)))

        unseen = has_other_data(own) and own.data not in self.moved
        if unseen and (better := await detached(for_better_suite, own)):
            self.post_message(self.SuiteFound(own, better))
            return
        try:
            if not has_known_sets(plan):
                report = await detached(describe_data, plan, progress)
            profiles = {plan.profile: await self._previews_of(runs, plan.profile, progress)}
        except Cancelled:
            return
        except LvwbError as error:
            self._draw(lines((in_app_words(error.cause), BAD), in_app_words(error.next_step)))
            return
        finally:
            chosen_is_shown = True
        await self._describe(runs, profiles[plan.profile], report)
        for name in (plan.profile, *find_suite(plan.suite).profiles):
            if not self.awaits_fetch(replace(plan, profile=name)):
                with suppress(Cancelled, LvwbError):  # its error shows if the user chooses it
                    profiles[name] = await self._previews_of(runs, name, progress)
                    self.post_message(self.Counted(own, dict(profiles), report))

    async def _describe(
        self, runs: Sequence[Planned], previews: Sequence[Preview], report: DataReport | None
    ) -> None:
        plan, about = runs[0].plan, words.describe_plans([run.name for run in runs], previews)
        must_see = runs if previews[0].has_pictures else ()
        blind = [run.name for run in must_see if await detached(cannot_see, model_choice(run.plan))]
        draw = partial(self._draw, warning=words.describe_blind(blind) if blind else None)
        if report and has_other_data(plan):
            draw(about, words.describe_reading(report), _READING)
            return
        sets = words.describe_sets(plan, previews[0])
        if previews[0].samples and self.app.size.height >= _HEIGHT_FOR_SAMPLES:
            about = lines(about, "", (_SETS, words.HEADING), sets)
            draw(about, words.describe_samples(previews[0]), "What the model will be asked")
        else:
            draw(about, sets, _SETS)

    async def _previews_of(
        self, runs: Sequence[Planned], profile: str, progress: Progress
    ) -> Sequence[Preview]:
        known = self._previews
        wanted = [run._replace(plan=replace(run.plan, profile=profile)) for run in runs]
        for run in wanted:
            if run not in known:
                known[run] = await detached(preview, run.plan, run.size_bytes, progress)
        return [known[run] for run in wanted]

    def _draw(
        self,
        run: Content,
        data: Content | None = None,
        title: str = "",
        warning: Content | None = None,
    ) -> None:
        beside = data is not None and self.app.size.width >= 100
        self._data_pane.display, self._data_pane.border_title = beside, title
        self._data.update(data or "")
        if data and not beside:  # one pane holds both, with the user's own data first
            titled = lines((title, words.HEADING), data)
            run = lines(titled, "", run) if title == _READING else lines(run, "", titled)
        self._run.update(lines(warning, run) if warning else run)


def _covers(fetched: Plan, plan: Plan) -> bool:
    """Tell whether the data of one plan holds all the data of another."""
    same = all(getattr(fetched, f) == getattr(plan, f) for f in ("suite", "profile", "data"))
    part = bool(plan.configs) and set(plan.configs) <= set(fetched.configs)
    return same and (part or not fetched.configs)
