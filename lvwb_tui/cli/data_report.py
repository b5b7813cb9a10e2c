"""`lvwb tasks --data`: what was understood of some data."""

from dataclasses import asdict

from lvwb_tui.cli.output import print_json, print_table, say
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import not_applicable_lines
from lvwb_tui.plan import Plan
from lvwb_tui.progress import no_progress
from lvwb_tui.run.plans import check_settings, describe_data
from lvwb_tui.suites.base import DataReport


def show_data(plan: Plan, *, as_json: bool) -> None:
    check_settings(plan)
    if not (report := describe_data(plan, no_progress)):
        raise LvwbError(f"The {plan.suite} suite cannot describe data.", "Leave --data out.")
    if as_json:
        print_json(asdict(report))
    else:
        _print(report)


def _print(report: DataReport) -> None:
    facts = {
        "Revision": report.revision,
        **{name.capitalize(): value for name, value in report.read_as.items()},
        "Answer types": ", ".join(f"{n:,} {kind}" for kind, n in report.answer_types.items()),
        "Skipped rows": f"{len(report.skipped):,}" if report.skipped else "none",
        "Fingerprint": report.fingerprint,
    }
    print_table(["Data", report.name], [fact for fact in facts.items() if fact[1]])
    if report.columns:
        say()
        columns = {**report.columns, "not used": report.unused_columns}
        rows = [[role, ", ".join(names)] for role, names in columns.items() if names]
        print_table(["Role", "Columns"], rows)
    say()
    tracks: dict[tuple[str, int], list[str]] = {}
    for track, sets in report.sets.items():
        for entry in sets.items():
            tracks.setdefault(entry, []).append(track)
    rows = [[name, f"{size:,}", ", ".join(fed)] for (name, size), fed in tracks.items()]
    print_table(["Set", "Rows", "Tracks"], rows)
    for line in not_applicable_lines(report.not_applicable):
        say(line)
    if report.sample_prompt:
        say("\nThe first prompt:\n")
        if len(report.sample_messages) < 2:
            _print_indented(report.sample_prompt)
        else:
            for message in report.sample_messages:
                say(f"  {message['role']}:")
                _print_indented(message["content"])
    if "\n" in report.sample_answer.strip():
        say("\nIts answer:\n")
        _print_indented(report.sample_answer.strip("\n"))
    elif report.sample_answer:
        say(f"\nIts answer: {report.sample_answer}")
    for notice in report.notices:
        say(f"\nNote: {notice}")


def _print_indented(text: str) -> None:
    for line in text.split("\n"):
        say(f"    {line}".rstrip())
