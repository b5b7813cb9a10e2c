"""Runs each plan of a sweep as a Ray task. Ray places it, and tries again if its worker dies."""

import dataclasses
import logging
import socket
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from msgspec.structs import replace

from lvwb_tui.analysis.study import Study
from lvwb_tui.data.media_folder import collected_media_files
from lvwb_tui.errors import LvwbError
from lvwb_tui.extras import how_to_install
from lvwb_tui.files import expand, read_text
from lvwb_tui.formatting import byte_size
from lvwb_tui.plan import MAX_THREADS, OPTIONS, Plan
from lvwb_tui.progress import Progress
from lvwb_tui.records import Prediction, Result
from lvwb_tui.run import events
from lvwb_tui.run.job import Control
from lvwb_tui.run.model_slot import Opener
from lvwb_tui.run.plans import anchored, load_workload, suite_plan
from lvwb_tui.run.runner import Runner
from lvwb_tui.store.results import load_predictions, save_run
from lvwb_tui.version import __version__

MOST_DATA_BYTES = 200_000_000
_OTHER_ITEMS = (
    "The data gave other items there than on this machine. If it names pictures, give their paths "
    "from its own folder."
)
Files = dict[str, bytes]  # by path within the job


@dataclass(frozen=True)
class RemoteJob:
    plan: Plan
    prompts: dict[str, str]  # by field of the plan
    data: str  # the name of the local file or folder that travels, if any
    version: str
    media: frozenset[Path]  # the pictures and sound that the data names
    items: str  # the fingerprint of the items, as this machine reads them


@dataclass(frozen=True)
class RemoteResult:
    result: Result
    predictions: list[Prediction]
    notices: list[str]


def pack(plan: Plan, progress: Progress) -> RemoteJob:
    """Prepare a plan for a worker, with its data pinned so that all get the same items."""
    chosen = suite_plan(plan)
    with collected_media_files() as media:
        workload = load_workload(plan, progress)
    prompts = {
        name: read_text(expand(value)) if option.path == "file" else value
        for name, option in OPTIONS.items()
        if option.path and (value := getattr(chosen, name))
    }
    data = Path(workload.pinned_data).name if workload.data.source == "local" else ""
    pinned = replace(anchored(plan), data=workload.pinned_data)
    return RemoteJob(
        pinned, prompts, data, __version__, frozenset(media), workload.data.fingerprint
    )


def data_files(job: RemoteJob) -> Files:
    if not job.data:
        return {}
    root = Path(job.plan.data)
    inside = [path for path in root.rglob("*") if path.is_file() and _visible(path, root)]
    named = sorted(path for path in job.media if path.is_relative_to(root.parent))
    paths = list(dict.fromkeys([*(inside if root.is_dir() else [root]), *named]))
    if (size := sum(path.stat().st_size for path in paths)) > MOST_DATA_BYTES:
        raise LvwbError(
            f"{root} holds {byte_size(size)}, and at most {byte_size(MOST_DATA_BYTES)} is sent to "
            "a cluster.",
            "Give --data a smaller copy, or a Hub dataset.",
        )
    return {path.relative_to(root.parent).as_posix(): path.read_bytes() for path in paths}


def run_remote_job(job: RemoteJob, files: Files, opener: Opener) -> RemoteResult | LvwbError:
    """Run a job on a worker, whose own journal lets a retry go on where the last try stopped."""
    if job.version != __version__:
        return LvwbError(
            f"The worker has lvwb {__version__}, and this machine {job.version}.",
            "Install the same version on both.",
        )
    notices = []

    def listen(event: events.Event) -> None:
        if isinstance(event, events.Noticed):
            notices.append(event.text)

    with tempfile.TemporaryDirectory(prefix="lvwb-") as folder:
        ending = Runner(_unpack(job, files, Path(folder)), Control(), listen, opener).run()
        if isinstance(ending, events.RunFinished):
            if ending.result.data and ending.result.data.fingerprint != job.items:
                notices.append(_OTHER_ITEMS)
            return RemoteResult(ending.result, load_predictions(ending.path), notices)
    assert isinstance(ending, events.RunFailed)
    return LvwbError(f"On the worker: {ending.error.cause}", ending.error.next_step)


def _unpack(job: RemoteJob, files: Files, folder: Path) -> Plan:
    for name, content in files.items():
        (path := folder / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    places = {"out": folder / "results"}
    for field, text in job.prompts.items():
        places[field] = folder / field
        places[field].write_bytes(text.encode())
    if job.data:
        places["data"] = folder / "data" / job.data
    return replace(job.plan, **{field: str(path) for field, path in places.items()})


def _visible(path: Path, root: Path) -> bool:
    """Hidden files, such as .git and .env, are no part of the data."""
    return not any(part.startswith(".") for part in path.relative_to(root).parts)


try:
    import ray
    from ray.exceptions import RayError
except ImportError as missing:
    raise LvwbError("--ray needs Ray.", how_to_install("ray")) from missing

RETRIES = 3
_CONNECT_SECONDS = 10
_FORMS = "Give the head node's HOST:PORT, ray://HOST:PORT, or auto on one of its nodes."


def run_on_cluster(
    address: str, plans: Sequence[Plan], folder: Path, opener: Opener, study: Study
) -> Iterator[tuple[int, Path | LvwbError]]:
    """Yield each plan's place and result as it arrives. Leaving ends the remaining tasks."""
    study.progress = "Reading the data…"
    jobs = [pack(plan, lambda *_: study.control.checkpoint()) for plan in plans]
    distinct = {(job.plan.data, job.media): job for job in jobs}
    files = {data: data_files(job) for data, job in distinct.items()}
    study.progress = "Reaching the cluster…"
    _connect(address)
    try:
        sent = {data: ray.put(content) for data, content in files.items()}
        task: Any = ray.remote(run_remote_job)
        waiting = {}
        for row, job in enumerate(jobs):
            needs = _resources(job.plan)
            threaded = replace(job.plan, threads=min(needs["num_cpus"], MAX_THREADS))
            here = dataclasses.replace(job, plan=threaded)
            options = task.options(max_retries=RETRIES, **needs)
            waiting[options.remote(here, sent[job.plan.data, job.media], opener)] = row
        while waiting:
            study.control.checkpoint()
            study.progress = f"{len(plans) - len(waiting)} of {len(plans)} runs are home"
            for done in ray.wait(list(waiting), timeout=0.2)[0]:
                yield waiting.pop(done), _save_remote_result(done, folder, study)
    finally:
        ray.shutdown()


def _connect(address: str) -> None:
    try:
        if address != "auto":
            _check_reachable(address)
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError, ImportError, RayError) as error:
        raise LvwbError(f"Cannot join a Ray cluster at {address}: {error}", _FORMS) from error


def _check_reachable(address: str) -> None:
    """Ray would go on trying a dead address for minutes, and start a cluster for `local`."""
    parts = urlsplit(address if "://" in address else f"//{address}")
    if not (parts.hostname and parts.port) or parts.scheme not in ("", "ray"):
        raise ValueError("that is not the address of one.")
    socket.create_connection((parts.hostname, parts.port), _CONNECT_SECONDS).close()


def _resources(plan: Plan) -> dict[str, int]:
    """Choose a task's resources: by default the CPUs of the smallest node, so any can take it."""
    list_nodes: Any = ray.nodes
    nodes = [node["Resources"] for node in list_nodes() if node["Alive"]]
    with_gpu = [] if plan.cpu else [node for node in nodes if node.get("GPU", 0) >= 1]
    cpus = [int(node["CPU"]) for node in with_gpu or nodes if node.get("CPU", 0) >= 1]
    if cpus and plan.threads > max(cpus):
        raise LvwbError(
            f"No node of the cluster has {plan.threads} CPUs.", f"Give --threads {max(cpus)}."
        )
    return {"num_cpus": plan.threads or min(cpus, default=1), "num_gpus": int(bool(with_gpu))}


def _save_remote_result(task: Any, folder: Path, study: Study) -> Path | LvwbError:
    try:
        remote: RemoteResult | LvwbError = ray.get(task)
    except RayError as error:
        last_line = str(error).strip().splitlines()[-1]
        return LvwbError(
            f"Ray gave the run up with {type(error).__name__}: {last_line}",
            "Check that each worker has lvwb and memory for the model; Ray's logs say more.",
        )
    if isinstance(remote, LvwbError):
        return remote
    for notice in remote.notices:
        study.notice(f"On a worker: {notice}")
    return save_run(remote.result, remote.predictions, folder)
