"""Turns requests into jobs, queues them, and fails those that the model cannot take."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from lvwb_tui.engines.base import Finished, Streamed
from lvwb_tui.engines.inprocess.deciding import DecideJob
from lvwb_tui.engines.inprocess.generating import GenerateJob
from lvwb_tui.engines.inprocess.jobs import Job, RefusedJob
from lvwb_tui.engines.inprocess.prompts import Prompter
from lvwb_tui.engines.inprocess.scheduler import Waiting
from lvwb_tui.engines.inprocess.score_scheduler import WaitingScores
from lvwb_tui.engines.inprocess.scoring import ScoreJob, TextJob, TokensJob
from lvwb_tui.errors import LvwbError, RequestRefused
from lvwb_tui.exchange import Decide, Failed, Generate, Request, ScoreText, ScoreTokens, media_of
from lvwb_tui.formatting import counted
from lvwb_tui.menus import labelled


def make_job(request: Request, prompter: Prompter) -> Job | ScoreJob:
    """Return the job that answers a request. Raise `LvwbError` if this model cannot run it."""
    try:
        if isinstance(request, ScoreText):
            return TextJob(request, prompter)
        if isinstance(request, ScoreTokens):
            return TokensJob(request, prompter)
        if isinstance(request, Generate):
            return GenerateJob(request, prompter)
        return _decide_job(request, prompter)
    except RequestRefused as failure:
        simplest = isinstance(request, Decide) or (
            isinstance(request, Generate) and len(request.messages) < 2
        )
        if simplest and not media_of(request):  # no other request could work
            raise
        return RefusedJob(failure.cause)


def _decide_job(request: Decide, prompter: Prompter) -> Job:
    if request.native or request.media:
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


@dataclass(frozen=True)
class JobSize:
    """What a check of all requests keeps of a job, whose tokens would fill the memory."""

    prompt_length: int
    cells: int
    scoring: bool
    cut: bool  # it loses the start of its context, or may lose the end of its reply
    grows: bool  # further turns will follow


def size_of(job: Job | ScoreJob) -> JobSize:
    if isinstance(job, ScoreJob):
        return JobSize(job.prompt_length, job.cells, True, job.cut, False)
    grows = job.cached_prefix_length > 0
    return JobSize(job.prompt_length, job.cells, False, job.may_be_cut, grows)


class Admission:
    def __init__(self, model: str, trained_context: int) -> None:
        self._model = model
        self._context = trained_context
        self._refusals: list[Streamed | Finished] = []
        self.jobs: Waiting = deque()
        self.scores: WaitingScores = deque()

    def fits(self, job: Job | ScoreJob | JobSize) -> bool:
        return job.prompt_length <= self._context

    def warnings(self, jobs: Sequence[JobSize]) -> list[str]:
        limit = f"the {self._context:,} tokens that {self._model} can hold"
        warnings = []
        if too_long := sum(not self.fits(job) for job in jobs):
            warnings.append(f"{counted(too_long, 'prompt')} will fail, being longer than {limit}.")
        if lost := sum(job.scoring and job.cut for job in jobs):
            warnings.append(
                f"{counted(lost, 'context')} will be scored without the beginning, being longer "
                "than the model reads at once."
            )
        if cut := sum(job.cut for job in jobs if self.fits(job) and not job.scoring):
            warnings.append(f"{counted(cut, 'reply')} may be cut short of the budget by {limit}.")
        return warnings

    def submit(self, ticket: int, job: Job | ScoreJob) -> None:
        """Queue a job for the scheduler of its kind, or refuse it."""
        if not self.fits(job):
            job = RefusedJob(
                f"The prompt has {job.prompt_length:,} tokens, and the model was trained on "
                f"at most {self._context:,}."
            )
        if isinstance(job, RefusedJob):
            self._refusals += [Streamed(ticket, "", False, 0), Finished(ticket, Failed(job.why))]
        elif isinstance(job, ScoreJob):
            self.scores.append((ticket, job))
        else:
            self.jobs.append((ticket, job))

    def take_refusals(self) -> list[Streamed | Finished]:
        refusals, self._refusals = self._refusals, []
        return refusals
