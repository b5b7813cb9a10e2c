"""Commands that set saved runs side by side."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from lvwb_tui.cli.flags import Json
from lvwb_tui.cli.output import GATE_FAILED, note, print_json, print_table, say
from lvwb_tui.errors import LvwbError
from lvwb_tui.files import expand
from lvwb_tui.formatting import counted, one_line, shortened

if TYPE_CHECKING:
    from lvwb_tui.analysis.compare.comparison import Comparison

_QUESTION_WIDTH, _ANSWER_WIDTH = 50, 24


def compare(
    a: str,
    b: str,
    /,
    *,
    margin: float = 3.0,
    by: str = "auto",
    tracks: str = "",
    flips: bool = False,
    fail_if_worse: bool = False,
    fail_unless_as_good: bool = False,
    md: bool = False,
    json: Json = False,
) -> int:
    """Say which of two runs to use, and how sure that is.

    Parameters
    ----------
    a
        The run to measure against: a result file, a run's id or name, or published:MODEL.
    b
        The run to judge.
    margin
        A gap of fewer points than this does not matter. For a loss, it is in percent. Default: 3.
    by
        What gives the verdict: loss, accuracy, or auto. That takes the loss between files of one
        lineage, if the suite has one. Default: auto.
    tracks
        Compare one track of A with another of B, such as jf100@0,jf100@512.
    flips
        List the questions that only one of them got right.
    fail_if_worse
        Exit with 3 if B is shown to be worse on any track, or if errors cost a run more
        than the margin of its questions.
    fail_unless_as_good
        Exit with 3 unless B is shown to be equivalent or better on every track. Both runs must
        have the same tracks and questions, and no errors.
    md
        Print Markdown, for a comment on a pull request.
    """
    from lvwb_tui.analysis.compare import comparison
    from lvwb_tui.analysis.compare.markdown import comparison_markdown
    from lvwb_tui.analysis.compare.text import comparison_json
    from lvwb_tui.analysis.loaded_run import find_and_load

    if md and json:
        raise LvwbError("--md and --json both print the comparison.", "Leave one of them out.")
    runs = find_and_load(a), find_and_load(b)
    found = comparison.compare(*runs, margin, across=tracks, by=by)
    if json:
        print_json(comparison_json(found))
    elif md:
        say(comparison_markdown(found))
    else:
        _print_comparison(found, flips=flips)
    if fail_unless_as_good:  # whatever fails --fail-if-worse fails this too
        return _strict_gate(found)
    if fail_if_worse and not found.criterion.by:
        raise LvwbError("--fail-if-worse has no verdict to go by.", "Pass --by loss to get one.")
    if fail_if_worse and found.lost_too_many:
        note(
            f"--fail-if-worse fails, because more than {margin:g}% of a track's questions were "
            "lost to errors. Mend their cause and repeat that run, or raise --margin to allow for "
            "them."
        )
    return GATE_FAILED if fail_if_worse and found.fails_gate else 0


def _strict_gate(found: "Comparison") -> int:
    from lvwb_tui.analysis.compare.strict import objections

    sys.stdout.flush()
    if reasons := objections(found):
        note(one_line(f"--fail-unless-as-good fails. {' '.join(reasons)}"))
        return GATE_FAILED
    note("--fail-unless-as-good passes.")
    return 0


def _print_comparison(found: "Comparison", *, flips: bool) -> None:
    from lvwb_tui.analysis.compare.text import gap_cells, gap_legend, gap_titles, remarks
    from lvwb_tui.analysis.verdicts.pairs import comparison_verdict
    from lvwb_tui.cli.verdicts import print_verdict

    verdict = comparison_verdict(found)
    steps = tuple(step for step in verdict.steps if not (flips and step.action == "inspect"))
    print_verdict(replace(verdict, steps=steps))
    rows = []
    for track in found.tracks:
        sets = track.sets if len(track.sets) > 1 else {}
        whole = "all" if sets else next(iter(track.sets), "")
        rows.append([track.title, whole, *gap_cells(track.overall, track.metric, found.names)])
        rows += [["", name, *gap_cells(g, track.metric, found.names)] for name, g in sets.items()]
    print_table(["Track", "Set", *gap_titles(found)], rows)
    say("\n".join(["", *map(one_line, [gap_legend(found), *remarks(found, verdict.details)])]))
    if flips:
        _print_flips(found)


def _print_flips(found: "Comparison") -> None:
    from lvwb_tui.analysis.compare.text import flips_of, given
    from lvwb_tui.analysis.questions import question_line

    for track in found.tracks:
        for side, name in enumerate(found.names):
            rows = [
                [
                    shortened(question_line(a), _QUESTION_WIDTH),
                    shortened(a.expected or b.expected, _ANSWER_WIDTH),
                    shortened(given((b, a)[side]), _ANSWER_WIDTH),
                    f"{a.id} {a.question}",
                ]
                for right, (a, b) in flips_of(track)
                if right == side
            ]
            if rows:
                title = f"{track.title}: {counted(len(rows), 'answer')} that only {name} got right"
                say(f"\n{one_line(title)}")
                print_table(["Question", "Expected", f"{found.names[1 - side]} said", "Id"], rows)


def report(
    *runs: str, out: Path = Path("lvwb-report.html"), margin: float = 3.0, json: bool = False
) -> None:
    """Write one self-contained HTML page about some runs.

    Parameters
    ----------
    runs
        Result files, runs' ids or names, or published:MODEL. Each is compared with the first.
    out
        The file to write. Default: lvwb-report.html.
    margin
        A gap of fewer points than this does not matter. Default: 3.
    json
        Print the comparisons as JSON too.
    """
    from lvwb_tui.analysis.compare.text import comparison_json
    from lvwb_tui.analysis.loaded_run import find_and_load
    from lvwb_tui.analysis.report.page import build_report, save_report
    from lvwb_tui.cli.verdicts import print_verdict

    if not runs:
        raise LvwbError("No run is named.", "`lvwb results` lists saved runs.")
    built = build_report([find_and_load(run) for run in runs], margin)
    save_report(built, path := expand(out).absolute())
    note(f"Saved {path}")
    if json:
        comparisons = [comparison_json(found) for found in built.comparisons]
        found = {"file": str(path), "comparisons": comparisons, "sentences": built.sentences}
        print_json(found | {"conclusion": built.verdict.as_json()})
    else:
        print_verdict(replace(built.verdict, steps=()))
        for line in (*built.problems, *built.findings):
            say(one_line(line))
