"""The table of a run's performance cases, for the command line, the app and the report."""

from lvwb_tui.analysis.verdicts.speeds import count_text, rate_text, time_text
from lvwb_tui.formatting import NOTHING
from lvwb_tui.records import Result, SpeedRecord
from lvwb_tui.store.tables import Table

LEGEND = (
    "Performance cases are outside the pass rate. Prompt and Reply are one request's tokens. "
    "First token is the median wait before a reply starts. Writes/s is the tokens a second of one "
    "reply, and Total/s of all the replies together."
)
_TITLES = ("Case", "At once", "Prompt", "Reply", "First token", "Writes/s", "Total/s", "Time")


def speed_table(result: Result) -> Table:
    """Tabulate the timed cases, with a last column only if a case has something to say in it."""
    rows = [[name, *_cells(case), _note(case)] for name, case in result.speed.items()]
    if any(row[-1] for row in rows):
        return [*_TITLES, "Check"], rows
    return list(_TITLES), [row[:-1] for row in rows]


def _cells(case: SpeedRecord) -> list[str]:
    figure = case.figures.get
    if not (replies := (figure("n") or 0) - (figure("n_errors") or 0)):
        return [str(case.concurrency), *[NOTHING] * 6]
    prompt, reply = ((figure(f"{way}_tokens_total") or 0) / replies for way in ("input", "output"))
    return [
        str(case.concurrency),
        "~" * case.input_tokens_estimated + count_text(prompt),
        count_text(reply),
        time_text(figure("ttft_ms_p50")),
        *(rate_text(figure(name)) for name in ("decode_tps_mean", "agg_decode_tps")),
        time_text(1000 * (figure("cell_wall_s") or 0)),
    ]


def _note(case: SpeedRecord) -> str:
    if failed := case.figures.get("n_errors"):
        return f"{failed:.0f} failed"
    return {None: "", True: "right", False: "wrong"}[case.correct]
