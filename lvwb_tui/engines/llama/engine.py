"""The `Engine` that runs a GGUF in this process."""

from collections.abc import Sequence
from contextlib import ExitStack, closing

from lvwb_tui.engines.base import (
    EngineInfo,
    EngineOptions,
    Finished,
    Log,
    Setting,
    Streamed,
    passing,
)
from lvwb_tui.engines.inprocess.admission import Admission, make_job, size_of
from lvwb_tui.engines.inprocess.jobs import Job
from lvwb_tui.engines.inprocess.prompt_lookup import longest_draft
from lvwb_tui.engines.inprocess.prompts import Prompter
from lvwb_tui.engines.inprocess.scheduler import (
    CPU_BATCH,
    GPU_BATCH,
    SEQUENCES_PER_JOB,
    Scheduler,
)
from lvwb_tui.engines.inprocess.score_scheduler import (
    GROUP_TOKENS,
    MOST_OUTPUTS,
    SCORE_SEQUENCES,
    ScoreScheduler,
)
from lvwb_tui.engines.inprocess.scoring import ScoreJob
from lvwb_tui.engines.llama import native
from lvwb_tui.engines.llama.context import (
    CELL_BLOCK,
    MAX_SEQUENCES,
    CacheCost,
    Context,
    ContextSize,
    DecodeStats,
    affordable_cells,
    measure_cache_cost,
    wanted_cells,
)
from lvwb_tui.engines.llama.projector import NO_PROJECTOR, Projector
from lvwb_tui.engines.llama.readout import NativeJob, Readout
from lvwb_tui.engines.llama.weights import GgufVocabulary, Weights
from lvwb_tui.engines.llama.width import chosen_cells, chosen_width
from lvwb_tui.engines.resources import HEADROOM_BYTES, usable_cores
from lvwb_tui.engines.rules import check_options
from lvwb_tui.errors import Cancelled, LvwbError
from lvwb_tui.exchange import Request, media_of
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.models.choice import ReadyModel
from lvwb_tui.progress import Progress, no_progress

# Raise it with any change that can alter a reply, so that journalled replies are not reused.
ENGINE_VERSION = 1
MAX_PARALLEL = (MAX_SEQUENCES - 1) // SEQUENCES_PER_JOB
MAX_THREADS = 512  # ggml's limit
GROWTH = 2048  # tokens that a conversation may gain, since a new context would lose them all


class LlamaEngine:
    def __init__(
        self,
        model: ReadyModel,
        options: EngineOptions,
        *,
        progress: Progress = no_progress,
        log: Log | None = None,
    ) -> None:
        check_options(options, "llama.cpp", parallel=MAX_PARALLEL, threads=MAX_THREADS)
        self._parallel = self._least_parallel = options.parallel
        self._wants_shortcuts = options.shortcuts
        self._threads = options.threads or usable_cores()
        self._stop = native.StopFlag()
        self._context: Context | None = None
        self._scheduler: Scheduler | ScoreScheduler | None = None
        self._stats = DecodeStats()
        self._cells = 0  # of the latest context
        self._projector: Projector | None = None
        self._why_no_projector = NO_PROJECTOR
        if model.projector_problem:
            self._why_no_projector = f"it has no projector to use ({model.projector_problem})"
        self._held: list[tuple[int, Job | ScoreJob]] = []  # until a context has a wider batch
        with ExitStack() as cleanup:
            self._log = cleanup.enter_context(closing(native.NativeLog(log)))
            native.start_backends()
            weights = Weights(model, cpu=options.cpu, progress=progress, log=self._log)
            self._weights = cleanup.enter_context(closing(weights))
            self._batch = GPU_BATCH if weights.gpus else CPU_BATCH
            readout = Readout(weights) if weights.decision_type else None
            self._one_pass = bool(readout and readout.one_pass)
            if self._one_pass:  # its convolution layers would mix the sequences of a batch
                self._parallel = self._least_parallel = 1
            self._cost = self._try_model()
            self._stats = DecodeStats()  # without the trial
            if options.may_widen and self._parallel > 1:
                free, gpu = weights.free_memory(), bool(weights.gpus)
                self._parallel = chosen_width(
                    self._parallel, gpu=gpu, cost=self._cost, free_bytes=free
                )
            self._spare_cells = model.size_bytes // max(self._cost.per_cell, 1)
            if options.mmproj and not readout:
                self._projector = Projector(
                    weights,
                    options,
                    threads=self._threads,
                    stop=self._stop,
                    log=self._log,
                    progress=progress,
                )
                cleanup.callback(self._projector.close)
            self._reader = readout or Prompter(
                weights.label,
                GgufVocabulary(weights.handle),
                options,
                own_template=weights.template(),
                trained_context=weights.trained_context,
                picture_tokens=self._projector.tokens if self._projector else None,
            )
            self._admission = Admission(weights.label, weights.trained_context)
            self._unused_template = bool(readout and options.chat_template)
            self.info = self._describe(model)
            self._cleanup = cleanup.pop_all()

    @property
    def prompter(self) -> Prompter | None:
        return self._reader if isinstance(self._reader, Prompter) else None

    def settings(self) -> dict[str, Setting]:
        weights = self._weights
        settings: dict[str, Setting] = {
            "parallel": self._parallel,
            "threads": self._threads,
            "context": self._cells,
            "trained_context": weights.trained_context,
            "batch": min(self._batch_for(self._cells), self._cells),
            "flash_attention": self._log.flash_attention,
            "prefix_reuse": "across requests" if self._shortcuts else "within a decide case",
            "tokens_evaluated": self._stats.tokens,
            "tokens_guessed": self._stats.draft_tokens,
            "decode_seconds": round(self._stats.seconds, 2),
            "device": weights.device,
            "gpu_layers": weights.layers if weights.gpus else 0,
        }
        pictures = self._projector.settings() if self._projector else {}
        return settings | self._reader.settings() | pictures

    def check(self, requests: Sequence[Request]) -> list[str]:
        jobs = [size_of(self._job(request)) for request in requests]
        warnings = self._admission.warnings(jobs)
        if self._unused_template:
            warnings.append("--chat-template is not used: a decision model takes no chat prompt.")
        fitting = [job for job in jobs if self._admission.fits(job)]
        if needs := [job.cells for job in fitting if job.scoring]:
            self._make_room(needs, scoring=True)
        writing = [job for job in fitting if not job.scoring]
        if needs := [job.cells for job in writing]:
            growth = GROWTH if any(job.grows for job in writing) else 0
            self._make_room(needs, growth)
            if self._cells < wanted_cells(needs, self._least_parallel):
                warnings.append(
                    "Memory is short, so fewer requests will run at once when they are long."
                )
        return warnings

    def remarks(self) -> list[str]:
        return self.prompter.remarks() if self.prompter else []

    def submit(self, ticket: int, request: Request) -> None:
        job = self._job(request)
        if self._batch_too_small():
            self._held.append((ticket, job))
        else:
            self._admission.submit(ticket, job)

    def step(self) -> list[Streamed | Finished]:
        self._raise_if_interrupted()
        if self._held and (not self._scheduler or self._scheduler.idle):
            self._close_context()
            while self._held:
                self._admission.submit(*self._held.pop(0))
        if jobs := self._admission.jobs:
            self._make_room([job.cells for _, job in jobs])
        elif scores := self._admission.scores:
            self._make_room([job.cells for _, job in scores], scoring=True)
        events = self._scheduler.step() if self._scheduler else []
        return self._admission.take_refusals() + events

    def interrupt(self) -> None:
        self._stop.set()

    def close(self) -> None:
        self._stop.set()  # no later call may reach the freed model
        self._close_context()
        self._cleanup.close()

    @property
    def _shortcuts(self) -> bool:
        """Whether to use shortcuts. They change a request's batches, so --parallel 1 has none."""
        return self._wants_shortcuts and self._parallel > 1

    def _raise_if_interrupted(self) -> None:
        if self._stop.is_set():
            raise Cancelled

    def _job(self, request: Request) -> Job | ScoreJob:
        self._raise_if_interrupted()
        if media_of(request) and (reason := self._why_blind()):
            raise LvwbError(
                f"{self._weights.label} cannot be given a picture or a sound: {reason}.",
                "Choose a vision model.",
            )
        if isinstance(self._reader, Readout):
            return NativeJob(request, self._reader)
        return make_job(request, self._reader)

    def _why_blind(self) -> str:
        if isinstance(self._reader, Readout):
            return "lvwb shows a decision model pictures only through a server"
        return self._projector.why_blind if self._projector else self._why_no_projector

    def _batch_too_small(self) -> bool:
        """Tell whether a picture that was counted needs a wider batch than the context has."""
        context, projector = self._context, self._projector
        return bool(context and projector and context.size.batch < projector.least_batch)

    def _make_room(self, needs: list[int], growth: int = 0, *, scoring: bool = False) -> None:
        """Replace the context, if nothing runs in it and it is too small or for the other work."""
        if self._scheduler and not self._scheduler.idle:
            return
        if isinstance(self._scheduler, ScoreScheduler) != scoring or self._batch_too_small():
            self._close_context()
        if scoring:
            wanted, sequences = wanted_cells([max(needs) + GROUP_TOKENS], 1), SCORE_SEQUENCES
        else:
            wanted = chosen_cells(
                [need + growth for need in needs],
                self._parallel,
                least=self._least_parallel,
                spare_cells=self._spare_cells,
            )
            sequences = self._parallel * SEQUENCES_PER_JOB + (1 if self._shortcuts else 0)
        held = self._cells if self._scheduler else 0
        if wanted <= held:
            return
        least = max(*needs, 1 if self._one_pass else self._weights.smallest_context)
        free_bytes = self._weights.free_memory() + (self._cost.of(held, sequences) if held else 0)
        if held >= least and self._cost.of(wanted, sequences) + HEADROOM_BYTES > free_bytes:
            return
        cells = affordable_cells(
            wanted, least=least, sequences=sequences, cost=self._cost, free_bytes=free_bytes
        )
        self._close_context()
        self._context = cache = self._open_context(cells, sequences, MOST_OUTPUTS if scoring else 0)
        gpu = bool(self._weights.gpus)
        self._scheduler = (
            ScoreScheduler(cache, self._admission.scores, alone=self._parallel == 1)
            if scoring
            else Scheduler(cache, self._admission.jobs, reuse_turns=self._shortcuts, gpu=gpu)
        )
        self._cells = cache.cells

    def _batch_for(self, cells: int) -> int:
        least = self._projector.least_batch if self._projector else 0
        return cells if self._one_pass else max(self._batch, least)

    def _open_context(self, cells: int, sequences: int, outputs: int = 0) -> Context:
        batch = self._batch_for(cells)
        drafts = self._shortcuts and self._weights.can_rewind
        size = ContextSize(
            cells=cells,
            sequences=sequences,
            batch=batch,
            threads=self._threads,
            max_draft_tokens=longest_draft(self._weights.vocabulary_size) if drafts else 0,
            outputs=outputs,
        )
        return Context(self._weights, size, self._stop, self._log, self._stats, self._projector)

    def _close_context(self) -> None:
        context, self._context, self._scheduler = self._context, None, None
        if context:
            context.close()

    def _try_model(self) -> CacheCost:
        """Check that the model runs and measure its cache. This also warms it up."""
        weights = self._weights
        if weights.is_text_decoder or self._one_pass:
            with closing(self._open_context(CELL_BLOCK, sequences=1)) as context:
                if context.predicts_tokens or self._one_pass:
                    return measure_cache_cost(context)
        raise LvwbError(
            f"{weights.label} ({weights.architecture}) does not write text token by token: "
            "it is an encoder, embedding or diffusion model.",
            "Choose a model that writes text.",
        )

    def _describe(self, model: ReadyModel) -> EngineInfo:
        weights, prompter = self._weights, self.prompter
        checks = self._reader.capability_checks()
        checks["see"] = self._why_blind()
        build = native.build_name()
        identity = fingerprint(
            ENGINE_VERSION,
            model.file_sha256,
            build,
            weights.device,
            (prompter.template.source, prompter.markers) if prompter else None,
            "repeatable" if self._parallel == 1 else "batched",
            length=32,
        )
        return EngineInfo(
            backend="llama.cpp",
            build=build,
            identity=identity,
            media_identity=self._projector.identity if self._projector else "",
            path=str(model.path),
            tokenizer=prompter.vocabulary.signature() if prompter else "",
            parallel=self._parallel,
            native_thinking=bool(prompter and prompter.native_thinking),
            capabilities=passing(checks),
            reasons=checks,
        )
