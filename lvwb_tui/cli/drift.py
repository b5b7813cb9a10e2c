"""The command that measures how far quants drift from their original."""

from typing import Annotated

from cyclopts import Parameter

from lvwb_tui.cli.flags import Json, RunFlags, Whole, build_plan, given_flags
from lvwb_tui.cli.output import print_table, say
from lvwb_tui.cli.studies import follow_study, refuse_flags
from lvwb_tui.errors import check_range
from lvwb_tui.options import Group
from lvwb_tui.plan import options_in

_TAKEN = (
    *(name for name in options_in(Group.MODEL, Group.ENGINE) if name != "server_model"),
    *("data", "columns", "data_options", "limit", "chat_template"),
)


def drift(
    reference: str,
    /,
    *others: str,
    max_kl: float | None = None,
    max_size: str | None = None,
    exact: bool = False,
    moved: Whole = 0,
    json: Json = False,
    flags: Annotated[RunFlags | None, Parameter(show=False)] = None,
) -> int:
    """Measure how far quants drift from their original, and name the one to take.

    --quant Q8_0,Q4_K_M makes or picks those quants of the reference. With neither that nor other
    files, it takes Q8_0, Q5_K_M, Q4_K_M and Q4_0.

    The text is the reference's own replies to built-in prompts, or else --data FILE: plain text,
    prompts or chats. --limit N takes N of its rows, or N chunks of a plain text.

    These flags of `run` apply too: --columns, --data-options, --chat-template, --parallel,
    --threads, --cpu and --fresh, and for the reference, those that choose weights.

    Parameters
    ----------
    reference
        The original model: a Hub id, a folder or a GGUF file.
    others
        Files, folders, repos or patterns to measure against it.
    max_kl
        Take the smallest file whose mean KL is at most this. Default: 0.05.
    max_size
        Take the closest file of at most this size, such as 500MB.
    exact
        Use every token of the vocabulary for the KL, and not only the likeliest. It is slower.
    moved
        Show this many of each file's tokens that moved most, up to 50.
    """
    from lvwb_tui.analysis.candidates import expand_patterns
    from lvwb_tui.analysis.drift.figures import MOST_MOVED, MovedToken
    from lvwb_tui.analysis.drift.files import drift_plans
    from lvwb_tui.analysis.drift.limits import Limits, parse_size
    from lvwb_tui.analysis.drift.runner import drift_study
    from lvwb_tui.analysis.drift.summary import DriftSummary

    given = given_flags(flags)
    refuse_flags([name for name in given if name not in _TAKEN], "drift")
    check_range("--moved", moved, 0, MOST_MOVED)
    limits = Limits(max_kl=max_kl, max_size=None if max_size is None else parse_size(max_size))
    plans = drift_plans(build_plan(reference, given), expand_patterns(others))
    study = drift_study(*plans, limits, exact=exact)
    code = follow_study(study, as_json=json)
    if moved and not json and study.finished and isinstance(study.summary, DriftSummary):
        for file, found in study.summary.measured:
            say(f"\nThe tokens that moved most in {file.short}")
            print_table(MovedToken.TITLES, [token.cells() for token in found.moved[:moved]])
    return code
