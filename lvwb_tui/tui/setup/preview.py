"""What set-up says that a plan will do."""

from collections.abc import Sequence

from textual.content import Content

from lvwb_tui.formatting import counted, duration, not_applicable_lines
from lvwb_tui.plan import Plan
from lvwb_tui.run.events import TrackOutline
from lvwb_tui.run.preview import Preview
from lvwb_tui.suites.base import DataReport
from lvwb_tui.suites.registry import find_suite
from lvwb_tui.tui.text import ACCENT, GOOD, MUTED, WARN, Part, lines, text

HEADING = "bold $text-secondary"


def describe_plans(previews: Sequence[tuple[str, Preview]], *, roomy: bool) -> Content:
    """Describe the items that the models share, and each one's stored replies and time."""
    first = previews[0][1]
    revision = f" at {first.data.revision[:7]}" if first.data.revision else ""
    rows: list[Part] = [text(("Items", HEADING), f" from {first.data.name}", (revision, MUTED))]
    for track in first.tracks:
        total = counted(track.total, track.unit)
        rows.append(text((f"  {track.name:<7} ", "bold"), total, (_sets(track), MUTED)))
        if roomy and 1 < len(track.counts) <= 24 // len(first.tracks):
            width = max(14, *map(len, track.counts))
            rows += [(f"    {name:<{width}}{n:>4}", MUTED) for name, n in track.counts.items()]
    for line in not_applicable_lines(first.not_applicable):
        rows += ["", text(("N/A", HEADING), line.removeprefix("N/A:"))]
    rows += ["", ("Time", HEADING)]
    for name, preview in previews:
        rows += [text("  ", (name, "bold")), text("    ", _time(preview), _stored(preview))]
    estimates = [_estimate(preview) for _, preview in previews]
    if len(estimates) > 1 and None not in estimates:
        rows.append(text("  In all ", (f"about {duration(sum(filter(None, estimates)))}", ACCENT)))
    if len(previews) > 1:
        rows += ["", ("To race or sweep these models, or measure drift, press 5.", MUTED)]
    for notice in first.notices:
        rows += ["", (notice, WARN)]
    return lines(*rows)


def describe_unfetched(plan: Plan) -> Content:
    """Describe data that is too large to download only for counting it."""
    suite, name = find_suite(plan.suite), plan.data.partition("@")[0]
    about = f"{name}: {suite.data[name]}" if name and name in suite.data else ""
    return lines(
        ("Items", HEADING),
        f"{about or suite.profiles[plan.profile]}.",
        "",
        "Data that is not on this disk is downloaded when the run starts.",
        "",
        text("Press ", ("f", f"bold {ACCENT}"), " to fetch it now, and see the counts and time."),
    )


def describe_reading(report: DataReport | None) -> Content:
    """Say which columns of the user's own data were taken for what."""
    if not (report and report.columns):
        return Content()
    types = ", ".join(f"{count:,} {kind}" for kind, count in report.answer_types.items())
    roles = [f"  {role}: {', '.join(names)}" for role, names in report.columns.items()]
    return lines("", "", text(("Read as", HEADING), f" {types}"), *((r, MUTED) for r in roles))


def _sets(track: TrackOutline) -> str:
    if len(track.counts) == 1:
        return f" of {next(iter(track.counts))}"
    return f" in {len(track.counts)} sets"


def _estimate(preview: Preview) -> float | None:
    known = [track.estimate for track in preview.tracks if track.estimate is not None]
    return sum(known) if len(known) == len(preview.tracks) else None


def _time(preview: Preview) -> Part:
    seconds = _estimate(preview)
    if seconds is None:
        return "no earlier run to estimate from", MUTED
    if not seconds:
        return "only the time to load it", ACCENT
    return text((f"about {duration(max(seconds, 1))}", ACCENT), (", by earlier runs here", MUTED))


def _stored(preview: Preview) -> Part:
    stored = sum(track.stored for track in preview.tracks)
    total = sum(track.total for track in preview.tracks)
    if not stored:
        return "\n    nothing stored yet", MUTED
    return text((f"\n    {stored:,} of {total:,} stored", GOOD), (", if weights match", MUTED))
