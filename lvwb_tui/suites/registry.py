"""The benchmarks that lvwb runs."""

from lvwb_tui.errors import LvwbError, check_choice
from lvwb_tui.plan import DEFAULTS, Plan, changed_options, flag_of
from lvwb_tui.records import Result
from lvwb_tui.suites.base import Suite
from lvwb_tui.suites.classify.suite import CLASSIFY
from lvwb_tui.suites.jf100.suite import JF100
from lvwb_tui.suites.likelihood.suite import LIKELIHOOD
from lvwb_tui.suites.lvw.suite import LVW
from lvwb_tui.suites.pack.suite import PACK
from lvwb_tui.suites.pictures.suite import PICTURES
from lvwb_tui.suites.s1mb.suite import S1MB
from lvwb_tui.suites.workspace.suite import WORKSPACE

SUITES = {
    suite.name: suite
    for suite in (LVW, S1MB, JF100, PACK, WORKSPACE, LIKELIHOOD, CLASSIFY, PICTURES)
}


def find_suite(name: str) -> Suite:
    check_choice("suite", name, SUITES)
    return SUITES[name]


def suite_of(result: Result) -> Suite:
    """Return the suite of a result. Upstream's files name none, and so get the default."""
    return SUITES.get(result.suite) or SUITES[DEFAULTS.suite]


def suite_of_track(track: str) -> Suite:
    return SUITES.get(track.partition("@")[0]) or SUITES[DEFAULTS.suite]


def better_suite(plan: Plan) -> tuple[str, str] | None:
    """Return a suite that fits a plain run's data better, and a sentence that says so."""
    if plan.suite != DEFAULTS.suite or find_suite(plan.suite).has_named(plan.data):
        return None
    return next(((name, why) for name, s in SUITES.items() if (why := s.advice(plan))), None)


def check_for_suite(plan: Plan) -> None:
    """Raise if the plan asks for something that its suite does not have."""
    suite = find_suite(plan.suite)
    check_choice("profile", plan.profile, suite.profiles)
    for name in plan.tracks:
        check_choice("track", name, [track.name for track in suite.tracks])
    for name in changed_options(plan):
        if name in suite.not_taken():
            others = " or ".join(other.name for other in SUITES.values() if name in other.takes)
            raise LvwbError(
                f"{flag_of(name)} has no meaning for the {suite.name} suite.",
                f"Leave it out, or use --suite {others}.",
            )
    suite.check(plan)
