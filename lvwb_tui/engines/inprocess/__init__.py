"""What the engines that run a model in this process share: its jobs and their scheduler."""

from lvwb_tui.engines.inprocess.deciding import DecideJob
from lvwb_tui.engines.inprocess.generating import GenerateJob
from lvwb_tui.engines.inprocess.jobs import Job
from lvwb_tui.engines.inprocess.prompts import Prompter
from lvwb_tui.exchange import Generate, Request


def make_job(request: Request, prompter: Prompter) -> Job:
    """Raises `LvwbError` for a request that this model cannot honour."""
    if isinstance(request, Generate):
        return GenerateJob(request, prompter)
    return DecideJob(request, prompter)
