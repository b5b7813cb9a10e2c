"""What the engines that run a model in this process share: its jobs and their scheduler."""

from lvwb_tui.engines.inprocess.deciding import DecideJob
from lvwb_tui.engines.inprocess.generating import GenerateJob
from lvwb_tui.engines.inprocess.jobs import Job, RefusedJob
from lvwb_tui.engines.inprocess.prompts import Prompter
from lvwb_tui.engines.menus import labelled
from lvwb_tui.errors import LvwbError, RequestRefused
from lvwb_tui.exchange import Generate, Request


def make_job(request: Request, prompter: Prompter) -> Job:
    """Return the job that answers a request. Raise `LvwbError` if this model cannot run it."""
    if isinstance(request, Generate):
        try:
            return GenerateJob(request, prompter)
        except RequestRefused as failure:
            if len(request.messages) < 2:  # nothing simpler could work
                raise
            return RefusedJob(failure.cause)
    if request.native:
        raise LvwbError(
            f"{prompter.model} is not a native decision model.", "Run it with --adapter auto."
        )
    questions = [labelled(question, prompter.vocabulary.is_label) for question in request.questions]
    for question in questions:
        if len(question.labels) < len(question.menu):
            return RefusedJob(
                f"The question has {len(question.menu)} options, and the model has only "
                f"{len(question.labels)} labels of one token."
            )
    return DecideJob(questions, prompter)
