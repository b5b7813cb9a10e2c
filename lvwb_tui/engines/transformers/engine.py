"""The `Engine` that runs safetensors through transformers, in this process."""

import gc
import threading
from collections.abc import Sequence
from importlib.metadata import version

import torch

from lvwb_tui.engines.base import EngineInfo, EngineOptions, Finished, Setting, Streamed, passing
from lvwb_tui.engines.inprocess.admission import Admission, make_job, size_of
from lvwb_tui.engines.inprocess.jobs import Job
from lvwb_tui.engines.inprocess.scheduler import (
    CPU_BATCH,
    GPU_BATCH,
    SEQUENCES_PER_JOB,
    Scheduler,
)
from lvwb_tui.engines.inprocess.score_scheduler import ScoreScheduler
from lvwb_tui.engines.inprocess.scoring import ScoreJob
from lvwb_tui.engines.resources import HEADROOM_BYTES, context_too_large, usable_cores
from lvwb_tui.engines.transformers import loading
from lvwb_tui.engines.transformers.library_log import LibraryLog
from lvwb_tui.engines.transformers.loading import Loaded, failing_as
from lvwb_tui.engines.transformers.network import Network, TorchKvCache, try_network
from lvwb_tui.engines.transformers.pictures import load_processor
from lvwb_tui.engines.transformers.prompts import make_prompter
from lvwb_tui.errors import Cancelled
from lvwb_tui.exchange import Request
from lvwb_tui.fingerprint import fingerprint

# Raise it with any change that can alter a reply, so that journalled replies are not reused.
ENGINE_VERSION = 1
_CACHE_COPIES = 3  # while a batched cache is rebuilt: the old one, its rows, and the new one
_TRIAL_TEXT = "The first of these two texts is a good deal longer than the other one is."


class TransformersEngine:
    def __init__(
        self, loaded: Loaded, options: EngineOptions, content: str, log: LibraryLog
    ) -> None:
        """Try the model. `content` is its files' fingerprint. The engine closes `log`."""
        self._name, self._device, self._log = loaded.files.name, loaded.device, log
        self._warnings = loaded.warnings
        self._parallel = self._effective_parallel = options.parallel
        self._longest = 0  # the most tokens that any request so far needs
        self._stop = threading.Event()
        self._scheduler: Scheduler | ScoreScheduler | None = None
        threads = options.threads or usable_cores()
        self._former_threads = torch.get_num_threads()
        torch.set_num_threads(threads)
        self._network = Network(loaded.model, loaded.device, self._raise_if_interrupted)
        pictures, self._why_blind = load_processor(loaded, options)
        self._network.pictures = pictures
        with failing_as(f"transformers cannot run {self._name}", "Use a GGUF of the model."):
            tokens = loaded.tokenizer.encode(_TRIAL_TEXT)[:24]
            trial = try_network(self._network, tokens, loaded.dtype, log.write)
            self.prompter = make_prompter(
                loaded, trial.vocabulary_size, options, pictures.tokens if pictures else None
            )
        self._admission = Admission(self._name, self.prompter.trained_context)
        self._token_bytes = trial.cache_bytes_per_token * _CACHE_COPIES
        self._batch = CPU_BATCH if loaded.device == "cpu" else GPU_BATCH
        reuses_prefix = self._network.mode in ("batched", "one sequence a pass")
        self._reuse_turns = reuses_prefix and options.shortcuts and options.parallel > 1
        self._settings: dict[str, Setting] = {
            "threads": threads,
            "trained_context": self.prompter.trained_context,
            "batch": self._batch,
            "batching": self._network.mode,
            "prefix_reuse": "within a decide case" if reuses_prefix else "none",
            "device": loading.device_name(loaded.device),
            "dtype": loaded.dtype,
            "remote_code": loaded.own_code,
        }
        if pictures:
            self._settings["image_tokens"] = pictures.limit or "the model's own"
            if options.image_tokens and not pictures.limit:
                self._warnings.append(
                    f"--image-tokens has no effect on {self._name}, whose processor sizes pictures "
                    "in a way that lvwb cannot limit."
                )
        if loaded.files.adapter:
            base = loaded.files.model
            self._settings["base"] = f"{base.target.input}@{base.weights.commit}".rstrip("@")
        self.info = self._describe(loaded, content)

    def settings(self) -> dict[str, Setting]:
        return {"parallel": self._effective_parallel} | self._settings | self.prompter.settings()

    def check(self, requests: Sequence[Request]) -> list[str]:
        jobs = [size_of(self._job(request)) for request in requests]
        fitting = [job for job in jobs if self._admission.fits(job)]
        warnings = [*self._warnings, *self._admission.warnings(jobs)]
        self._make_room(max((job.cells for job in fitting), default=0))
        if self._effective_parallel < self._parallel:
            warnings.append(f"Memory is short, so only {self._effective_parallel} can run at once.")
        if self._network.mode == "no cache":
            warnings.append(f"{self._name} has no cache that works here, so writing will be slow.")
        return warnings

    def remarks(self) -> list[str]:
        return self.prompter.remarks()

    def submit(self, ticket: int, request: Request) -> None:
        if self._admission.fits(job := self._job(request)):
            self._make_room(job.cells)
        self._admission.submit(ticket, job)

    def step(self) -> list[Streamed | Finished]:
        self._raise_if_interrupted()
        if not self._scheduler or self._scheduler.idle:
            self._scheduler = self._next_scheduler()
        advice = "If memory ran out, lower --parallel. Finished replies are kept."
        with self._log.capturing(), failing_as(f"{self._name} failed while running", advice):
            events = self._scheduler.step()
        return self._admission.take_refusals() + events

    def interrupt(self) -> None:
        self._stop.set()

    def close(self) -> None:
        """Free the weights now, since the next model of a queue needs the memory."""
        self._stop.set()
        self._scheduler = self._network.model = None
        self._admission.jobs.clear()
        self._log.close()
        torch.set_num_threads(self._former_threads)
        gc.collect()
        loading.release_memory(self._device)

    def _raise_if_interrupted(self) -> None:
        if self._stop.is_set():
            raise Cancelled

    def _next_scheduler(self) -> Scheduler | ScoreScheduler:
        sequences, admission = self._effective_parallel * SEQUENCES_PER_JOB, self._admission
        if admission.jobs:
            cache = TorchKvCache(self._network, sequences, self._batch)
            return Scheduler(cache, admission.jobs, reuse_turns=self._reuse_turns)
        kept = self._scheduler  # it holds the start that the next requests share
        if isinstance(kept, ScoreScheduler) and len(kept.cache.sequences) == sequences + 1:
            return kept
        cache = TorchKvCache(self._network, sequences + 1, self._batch, pads=True)
        return ScoreScheduler(cache, admission.scores, alone=self._parallel == 1)

    def _job(self, request: Request) -> Job | ScoreJob:
        self._raise_if_interrupted()
        with self._log.capturing():
            return make_job(request, self.prompter)

    def _make_room(self, tokens: int) -> None:
        """Limit the requests in flight to those that fit, each padded to the longest."""
        if tokens <= self._longest:
            return
        free, each = loading.free_memory(self._device), tokens * self._token_bytes
        fitting = (free - HEADROOM_BYTES) // max(each, 1)
        if fitting < 1:
            raise context_too_large(tokens, each + HEADROOM_BYTES, free)
        self._longest, self._effective_parallel = tokens, min(self._parallel, fitting)

    def _describe(self, loaded: Loaded, content: str) -> EngineInfo:
        libraries = ["transformers", "torch", *(["peft"] if loaded.files.adapter else [])]
        build = ", ".join(f"{library} {version(library)}" for library in libraries)
        identity = fingerprint(
            ENGINE_VERSION,
            content,
            build,
            version("tokenizers"),
            (loaded.device, loaded.dtype, loaded.own_code),
            (self.prompter.template.source, self.prompter.markers),
            "repeatable" if self._parallel == 1 else "batched",
            length=32,
        )
        checks = self.prompter.capability_checks()
        checks["see"] = self._why_blind
        pictures = self._network.pictures
        return EngineInfo(
            backend="transformers",
            build=build,
            identity=identity,
            media_identity=pictures.identity if pictures else "",
            native_thinking=self.prompter.native_thinking,
            capabilities=passing(checks),
            reasons=checks,
        )
