"""Carries out a verdict's next steps for the screens that show saved runs."""

from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.analysis.verdicts.base import Action, Verdict
from lvwb_tui.analysis.verdicts.more import plan_of
from lvwb_tui.naming import short_name
from lvwb_tui.store.leaderboard import Entry
from lvwb_tui.tui.page import Page
from lvwb_tui.tui.state import RivalWanted, RunsRequested


def ask_more(page: Page, verdict: Verdict | None, action: Action = "more") -> None:
    if verdict and (step := verdict.step(action)):
        names = [
            plan.name or f"{short_name(plan.model)} {plan.quant}".strip() for plan in step.plans
        ]
        page.post_message(RunsRequested(list(zip(names, step.plans, strict=True))))


def promises_mistakes(verdict: Verdict | None) -> bool:
    """Tell whether the verdict in view says that its key opens the wrong answers."""
    return bool(verdict and verdict.step("inspect"))


async def add_rival(page: Page, entry: Entry | None) -> None:
    """Open Models, with this run's questions if they can be asked again."""
    own = entry if entry and entry.origin == "local" else None
    if own and (plan := plan_of(LoadedRun(own.result, own.path))):
        page.post_message(RivalWanted(plan))
        return
    if own:
        page.notify("This run's settings cannot be repeated, so choose them in Set-up.")
    await page.app.run_action("go('models')")
