"""A run's second stage, in which a judge model marks the replies that wait for it."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

from msgspec.structs import replace

from lvwb_tui.engines.base import Engine, Opened
from lvwb_tui.errors import LvwbError
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.models.address import JUDGE_KEY, MODEL_KEY, key_from
from lvwb_tui.naming import short_name
from lvwb_tui.plan import Plan
from lvwb_tui.progress import Progress
from lvwb_tui.records import Board, JudgeRecord, Prediction
from lvwb_tui.run.events import Event, ItemFinished, Judging, Noticed
from lvwb_tui.run.job import Control
from lvwb_tui.run.model_slot import ModelSlot, Opener, open_model
from lvwb_tui.run.plans import judge_plan
from lvwb_tui.run.text_options import read_chat_template
from lvwb_tui.run.track_runner import RunContext, TrackRunner
from lvwb_tui.suites.base import Task, Track
from lvwb_tui.suites.judge.asking import READOUTS, attempt, prompt_version
from lvwb_tui.suites.judge.known import check_of, known_replies


class Judge:
    """Opens the judge and closes it again, so that a bad one fails before the first stage."""

    def __init__(
        self,
        plan: Plan,
        opener: Opener,
        control: Control,
        progress: Progress,
        log: Callable[[str], None],
    ) -> None:
        if opener is open_model:
            opener = partial(open_model, for_data=("decide", "follow schemas"))
        self._plan, self._fresh = judge_plan(plan), plan.fresh
        self._slot = ModelSlot(
            opener, control, lambda doing, *amount: progress(f"{doing} (judge)", *amount), log
        )
        with self._opened() as (self._model, engine):
            self._info = engine.info
            self._able = [one for one in READOUTS if one in self._info.capabilities]
            if not self._able:
                raise LvwbError(
                    "It gives no probabilities and follows no schema, so its verdicts could not "
                    "be read.",
                    "Give --judge another model.",
                )
        self.warnings: list[str] = []

    def on_board(self, track: Track) -> Track:
        """Move a judged track to the board of this judge and its prompt."""
        if not track.is_judged():
            return track
        model = self._model
        weights = model.file_sha256 or (model.label, sorted(self._info.weights_facts.items()))
        asked = self._able, prompt_version(), read_chat_template(self._plan.chat_template)
        board = Board(
            id=fingerprint(track.board.id, weights, asked, length=12),
            title=f"{track.board.title} · judged by {short_name(model.label)}",
        )
        return dataclasses.replace(track, board=board)

    def count_tasks(self, tracks: Sequence[Track]) -> int:
        return len(known_replies()) + sum(task.judged for track in tracks for task in track.tasks)

    def run(
        self, context: RunContext, tracks: Mapping[str, Sequence[Prediction]]
    ) -> tuple[JudgeRecord, dict[str, list[Prediction]]]:
        """Try the judge on the known replies, and then have it mark each track's waiting ones."""
        with self._opened() as (_, engine):
            now, then = engine.info, self._info
            if (now.identity, now.weights_facts) != (then.identity, then.weights_facts):
                raise LvwbError("It changed during the run.", "Put it back, and resume the run.")
            trying = "Trying the judge on known replies"
            check = check_of(self._mark(known_replies(), trying, context, engine))
            record = JudgeRecord(
                model=self._model,
                readout=READOUTS[self._able[0]],
                prompt=prompt_version(),
                check=check,
            )
            context.emit(Noticed(record.doubt or record.agreement))
            waiting = [p for found in tracks.values() for p in found if p.outcome == "waiting"]
            marked = iter(self._mark(waiting, "Judging the replies", context, engine))
            self.warnings += [f"The judge: {remark}" for remark in engine.remarks()]
        self.warnings = list(dict.fromkeys(filter(None, (record.doubt, *self.warnings))))
        return record, {
            name: [next(marked) if p.outcome == "waiting" else p for p in found]
            for name, found in tracks.items()
        }

    def _mark(
        self, waiting: Sequence[Prediction], activity: str, context: RunContext, engine: Engine
    ) -> list[Prediction]:
        name, done = short_name(self._model.label), 0
        track = dataclasses.replace(
            context.tracks[0],
            name="judge",
            tasks=tuple(
                Task(p.config, p.id, p.item_hash, partial(attempt, p, name, self._able))
                for p in waiting
            ),
            settle=list,
        )

        def report(event: Event) -> None:
            nonlocal done
            if isinstance(event, ItemFinished):
                done += 1
                context.emit(Judging(activity, done, len(waiting)))

        context.emit(Judging(activity, 0, len(waiting)))
        own = context.for_engine(engine.info, report, fresh=self._fresh)
        attempts = own.attempts(track)
        own.done += len(attempts.finished())
        self.warnings += [f"The judge: {said}" for said in engine.check(attempts.requests())]
        TrackRunner(attempts, own, engine).ask()
        context.done, context.worth_retrying = own.done, own.worth_retrying
        pairs = zip(waiting, attempts.predictions(), strict=True)
        return [replace(new, reused=old.reused, media=old.media) for old, new in pairs]

    @contextmanager
    def _opened(self) -> Iterator[Opened]:
        try:
            with key_from(JUDGE_KEY), self._slot:
                yield self._slot.open(self._plan)
        except LvwbError as error:
            cause, step = (t.replace(MODEL_KEY, JUDGE_KEY) for t in (error.cause, error.next_step))
            raise LvwbError(f"The judge cannot be used. {cause}", step) from error
