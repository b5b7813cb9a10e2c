"""Fails the requests whose prompts exceed the model's context. Nothing is truncated."""

from collections.abc import Sequence

from lvwb_tui.engines.base import Finished, Streamed
from lvwb_tui.engines.inprocess.jobs import Job
from lvwb_tui.exchange import Failed
from lvwb_tui.formatting import counted


class Admission:
    def __init__(self, model: str, trained_context: int) -> None:
        self._model = model
        self._context = trained_context
        self._refusals: list[Streamed | Finished] = []

    def fits(self, job: Job) -> bool:
        return job.prompt_length <= self._context

    def warnings(self, jobs: Sequence[Job]) -> list[str]:
        limit = f"the {self._context:,} tokens that {self._model} can hold"
        warnings = []
        if too_long := sum(not self.fits(job) for job in jobs):
            warnings.append(f"{counted(too_long, 'prompt')} will fail, being longer than {limit}.")
        if cut := sum(job.may_be_cut for job in jobs if self.fits(job)):
            warnings.append(f"{counted(cut, 'reply')} may be cut short of the budget by {limit}.")
        return warnings

    def admit(self, ticket: int, job: Job) -> bool:
        if not self.fits(job):
            message = (
                f"The prompt has {job.prompt_length:,} tokens, and the model was trained on "
                f"at most {self._context:,}."
            )
            self._refusals += [Streamed(ticket, "", False, 0), Finished(ticket, Failed(message))]
        return self.fits(job)

    def take_refusals(self) -> list[Streamed | Finished]:
        refusals, self._refusals = self._refusals, []
        return refusals
