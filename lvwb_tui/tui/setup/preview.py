"""What set-up says that a plan will do."""

import re
from collections.abc import Sequence

from textual.content import Content

from lvwb_tui.formatting import counted, duration, listed, not_applicable_lines
from lvwb_tui.naming import track_title
from lvwb_tui.plan import Plan
from lvwb_tui.run.events import TrackOutline
from lvwb_tui.run.preview import Preview
from lvwb_tui.suites.base import DataReport
from lvwb_tui.suites.registry import find_suite
from lvwb_tui.tui.errors import in_app_words
from lvwb_tui.tui.keys import key_of
from lvwb_tui.tui.text import ACCENT, GOOD, MUTED, WARN, Part, lines, text

HEADING = "bold $text-secondary"
_MOST_SETS = 40
_LONGEST_SAMPLE = 1500

ABOUT_DRIFT = lines(
    "Drift gives the original model and each of its quants the same text, and measures how "
    "differently they predict it. It needs no questions and no right answers.",
    "",
    "It is the quickest way to choose a quant, but it is not accuracy.",
    "",
    text("Press ", ("enter", f"bold {ACCENT}"), " to choose the quants and start."),
)


def sentence(description: str) -> str:
    """Make a sentence of a suite's description, which says "items" as `lvwb tasks --json` does."""
    words = re.sub(r"\bitem(s?)\b", r"question\1", description)
    start = words[:1] if words.startswith("lvwb") else words[:1].upper()
    return f"{start}{words[1:].rstrip('.')}."


def about_time(seconds: float) -> str:
    if seconds >= 90:  # an estimate is not good to the second
        return f"about {duration(round(seconds / 60) * 60).removesuffix(' 00s')}"
    return f"about {duration(max(seconds, 1))}" if seconds else "all stored"


def total_seconds(previews: Sequence[Preview]) -> float | None:
    """Return the estimated time of all these runs, or None if any part of it is not known."""
    estimates = [track.estimate for preview in previews for track in preview.tracks]
    return None if None in estimates else sum(filter(None, estimates))


def describe_plans(names: Sequence[str], previews: Sequence[Preview]) -> Content:
    """Describe the questions that the models share, and each one's time and stored replies."""
    first = previews[0]
    revision = f" at {first.data.revision[:7]}" if first.data.revision else ""
    total = counted(sum(first.questions.values()), "question")
    rows: list[Part] = [text((total, HEADING), f" from {first.data.name}", (revision, MUTED))]
    width = max(len(track_title(track.name)) for track in first.tracks)
    for track in first.tracks:
        asked = counted(first.questions[track.name], "question")
        if first.questions[track.name] != track.total:
            asked += f" on {counted(track.total, track.unit)}"
        title = f"  {track_title(track.name):<{width}}  "
        rows.append(text((title, "bold"), asked, (_sets(track), MUTED)))
    rows += _times(names, previews)
    for line in not_applicable_lines(first.not_applicable):
        rows.append(text(("Left out:", HEADING), in_app_words(line.removeprefix("N/A:"))))
    rows += [(in_app_words(notice), WARN) for notice in first.notices]
    if len(previews) > 1:
        rows.append(("To find the best of these models with fewer questions, press 5.", MUTED))
    return lines(*rows)


def describe_blind(names: Sequence[str]) -> Content:
    return text(
        (f"! {listed(names)} cannot see, so no question with a picture will be asked. ", WARN),
        'Choose a model marked "sees" in Models, or name its projector under Advanced.',
    )


def describe_sets(plan: Plan, preview: Preview) -> Content:
    """Say what each set of questions is about."""
    tracks = find_suite(plan.suite).tracks
    abouts = {name: about for track in tracks for name, about in track.sets.items()}
    names = list(dict.fromkeys(name for track in preview.tracks for name in track.counts))
    width = max(map(len, names[:_MOST_SETS]), default=0)
    rows = [
        text((name.ljust(width), "bold"), (f"  {abouts.get(name, '')}", MUTED)) for name in names
    ]
    more = [f"There are {len(rows) - _MOST_SETS:,} more."] if len(rows) > _MOST_SETS else []
    return lines(*rows[:_MOST_SETS], *more)


def describe_samples(preview: Preview) -> Content:
    """Show one prompt of each track, and a prompt that tracks share only once."""
    first_track = {prompt: name for name, prompt in reversed(list(preview.samples.items()))}
    rows: list[Part] = []
    for name, prompt in preview.samples.items():
        if first_track[prompt] == name:
            rows += [(track_title(name), HEADING), _excerpt(prompt), ""]
    return lines(*rows[:-1])


def _excerpt(prompt: str) -> str:
    prompt = re.sub(r"\n{2,}", "\n", prompt.strip())
    return prompt[:_LONGEST_SAMPLE] + "…" * (len(prompt) > _LONGEST_SAMPLE)


def describe_unfetched(plan: Plan) -> Content:
    """Describe data that is too large to download only for counting it."""
    suite, name = find_suite(plan.suite), plan.data.partition("@")[0]
    about = f"{name}: {suite.data[name]}" if name and name in suite.data else ""
    return lines(
        f"{about or suite.profiles[plan.profile]}.",
        "Data that is not on this disk is downloaded when the run starts.",
        text(
            "Press ",
            (key_of("reload"), f"bold {ACCENT}"),
            " to fetch it now, and see the counts and time.",
        ),
    )


def describe_missing(plan: Plan) -> Content:
    press = text("Press ", ("enter", f"bold {ACCENT}"), " to choose it.")
    return lines("This needs data of your own.", find_suite(plan.suite).own_data, press)


def describe_reading(report: DataReport) -> Content:
    """Say which columns of the user's own data were taken for what, and show one question."""
    facts = {role.capitalize(): listed(names) for role, names in report.columns.items()}
    facts["Not used"] = listed(report.unused_columns)
    facts["Answers"] = listed([_answers(*kind) for kind in report.answer_types.items()])
    facts["Read as"] = "; ".join(f"{key}: {value}" for key, value in report.read_as.items())
    rows: list[Part] = [text((f"{name:<9} ", MUTED), fact) for name, fact in facts.items() if fact]
    if report.skipped:
        skipped = f"{len(report.skipped):,} skipped. The first: {report.skipped[0]}"
        rows.append((in_app_words(skipped), WARN))
    return lines(
        *rows,
        ("The model will be asked", HEADING),
        _excerpt(report.sample_prompt),
        text(("Expected: ", HEADING), (report.sample_answer[:_LONGEST_SAMPLE], GOOD)),
    )


def _answers(kind: str, count: int) -> str:
    if kind == "class":
        return f"{counted(count, 'text')}, right if the model picks the label"
    return f"{count:,} of the type “{kind}”"


def _sets(track: TrackOutline) -> str:
    if list(track.counts) == ["rows"]:  # a file that names no sets
        return ""
    if len(track.counts) == 1:
        return f" in the set {next(iter(track.counts))}"
    return f" in {len(track.counts)} sets"


def _times(names: Sequence[str], previews: Sequence[Preview]) -> list[Part]:
    rows: list[Part] = []
    for name, preview in zip(names, previews, strict=True):
        if (seconds := total_seconds([preview])) is None:
            continue
        stored = sum(track.stored for track in preview.tracks)
        share = stored / max(1, sum(track.total for track in preview.tracks))
        time = f"{about_time(seconds)}, going by past runs" if seconds else "only a moment"
        reused = f" {share:.0%} of its replies are stored, and reused if the weights match."
        rows.append(
            text((name, "bold"), " needs ", (time, ACCENT), ".", (reused * bool(stored), GOOD))
        )
    if len(rows) < len(previews):
        rows.append(("The time can be estimated once a model has run these tracks here.", MUTED))
    return rows
