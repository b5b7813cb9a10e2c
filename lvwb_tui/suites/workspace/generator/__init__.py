"""lvwb's own scenarios, drawn from a seed. They are model-written, each with a solution."""

from lvwb_tui.suites.draw import Draw
from lvwb_tui.suites.workspace.generator import knowledge, owner, tables, web
from lvwb_tui.suites.workspace.generator.stage import Stage
from lvwb_tui.suites.workspace.scenario import Scenario

PLOTS = dict(sorted((tables.PLOTS | owner.PLOTS | knowledge.PLOTS | web.PLOTS).items()))


def generate(seed: int, count: int) -> list[Scenario]:
    """Generate `count` scenarios in each category. A larger count keeps the earlier ones."""
    scenarios = []
    for category, plots in PLOTS.items():
        for number in range(count):
            stage = Stage(Draw(f"workspace {seed} {category} {number}"))
            plots[number % len(plots)](stage)
            scenarios.append(stage.scenario(f"own-{category}-{number + 1:03}", category))
    return scenarios
