"""What the engines that run a model in this process share: its jobs and their scheduler."""

from lvwb_tui.engines.inprocess.deciding import DecideJob
from lvwb_tui.engines.inprocess.generating import GenerateJob
from lvwb_tui.engines.inprocess.jobs import Job, RefusedJob
from lvwb_tui.engines.inprocess.prompts import Prompter
from lvwb_tui.errors import RequestRefused
from lvwb_tui.exchange import Generate, Request


def make_job(request: Request, prompter: Prompter) -> Job:
    """Raises `LvwbError` for a request that this model cannot honour."""
    if isinstance(request, Generate):
        try:
            return GenerateJob(request, prompter)
        except RequestRefused as failure:
            if len(request.messages) < 2:  # nothing simpler could work
                raise
            return RefusedJob(failure.cause)
    return DecideJob(request, prompter)
