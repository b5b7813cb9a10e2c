"""The benchmarks that lvwb runs."""

from dataclasses import fields

from lvwb_tui.errors import LvwbError, check_choice
from lvwb_tui.suites.base import Selection, Suite
from lvwb_tui.suites.jf100.suite import JF100
from lvwb_tui.suites.lvw.suite import LVW
from lvwb_tui.suites.pack.suite import PACK
from lvwb_tui.suites.s1mb.suite import S1MB
from lvwb_tui.suites.workspace.suite import WORKSPACE

SUITES = {suite.name: suite for suite in (LVW, S1MB, JF100, PACK, WORKSPACE)}
_TAKEN_BY_ALL = ("data", "profile", "tracks", "configs", "limit", "chat_template")


def find_suite(name: str) -> Suite:
    check_choice("suite", name, SUITES)
    return SUITES[name]


def suite_of_track(track: str) -> Suite:
    return SUITES.get(track.partition("@")[0], LVW)


def not_taken(suite: Suite) -> list[str]:
    return [f.name for f in fields(Selection) if f.name not in (*_TAKEN_BY_ALL, *suite.takes)]


def check_selection(suite: Suite, selection: Selection) -> None:
    check_choice("profile", selection.profile, suite.profiles)
    for name in selection.tracks:
        check_choice("track", name, [track.name for track in suite.tracks])
    for name in not_taken(suite):
        if getattr(selection, name) != getattr(Selection(), name):
            others = " or ".join(other.name for other in SUITES.values() if name in other.takes)
            raise LvwbError(
                f"--{name.replace('_', '-')} has no meaning for the {suite.name} suite.",
                f"Leave it out, or use --suite {others}.",
            )
    if suite.check:
        suite.check(selection)
