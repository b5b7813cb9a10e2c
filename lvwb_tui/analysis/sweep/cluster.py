"""Each plan as a Ray task. Ray places it, and tries again if its worker dies."""

import dataclasses
import logging
import socket
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from msgspec.structs import replace

from lvwb_tui.analysis.study import Study
from lvwb_tui.analysis.sweep.parcels import Receipt, data_files, pack, run_parcel
from lvwb_tui.errors import LvwbError
from lvwb_tui.run.opening import Opener
from lvwb_tui.run.plan import MAX_THREADS, Plan
from lvwb_tui.store.results import save_run

try:
    import ray
    from ray.exceptions import RayError
except ImportError as missing:
    raise LvwbError(
        "--ray needs Ray.",
        'Install it in lvwb\'s checkout, with `.venv/bin/pip install -e ".[ray]"`.',
    ) from missing

RETRIES = 3
_CONNECT_SECONDS = 10
_FORMS = "Give the head node's HOST:PORT, ray://HOST:PORT, or auto on one of its nodes."


def run_on_cluster(
    address: str, plans: Sequence[Plan], folder: Path, opener: Opener, study: Study
) -> Iterator[tuple[int, Path | LvwbError]]:
    """Yields each plan's place as its result comes home. Leaving ends the tasks that remain."""
    study.progress = "Reading the data…"
    parcels = [pack(plan, lambda *_: study.control.checkpoint()) for plan in plans]
    distinct = {parcel.plan.data: parcel for parcel in parcels}
    files = {data: data_files(parcel) for data, parcel in distinct.items()}
    study.progress = "Reaching the cluster…"
    _connect(address)
    try:
        sent = {data: ray.put(content) for data, content in files.items()}
        task: Any = ray.remote(run_parcel)
        waiting = {}
        for row, parcel in enumerate(parcels):
            needs = _resources(parcel.plan)
            threaded = replace(parcel.plan, threads=min(needs["num_cpus"], MAX_THREADS))
            here = dataclasses.replace(parcel, plan=threaded)
            options = task.options(max_retries=RETRIES, **needs)
            waiting[options.remote(here, sent[parcel.plan.data], opener)] = row
        while waiting:
            study.control.checkpoint()
            study.progress = f"{len(plans) - len(waiting)} of {len(plans)} runs are home"
            for done in ray.wait(list(waiting), timeout=0.2)[0]:
                yield waiting.pop(done), _bring_home(done, folder, study)
    finally:
        ray.shutdown()


def _connect(address: str) -> None:
    try:
        if address != "auto":
            _knock(address)
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError, ImportError, RayError) as error:
        raise LvwbError(f"Cannot join a Ray cluster at {address}: {error}", _FORMS) from error


def _knock(address: str) -> None:
    """Ray would go on trying a dead address for minutes, and start a cluster for `local`."""
    parts = urlsplit(address if "://" in address else f"//{address}")
    if not (parts.hostname and parts.port) or parts.scheme not in ("", "ray"):
        raise ValueError("that is not the address of one.")
    socket.create_connection((parts.hostname, parts.port), _CONNECT_SECONDS).close()


def _resources(plan: Plan) -> dict[str, int]:
    """By default as many CPUs as the smallest node has, so that any node can take the run."""
    list_nodes: Any = ray.nodes
    nodes = [node["Resources"] for node in list_nodes() if node["Alive"]]
    with_gpu = [] if plan.cpu else [node for node in nodes if node.get("GPU", 0) >= 1]
    cpus = [int(node["CPU"]) for node in with_gpu or nodes if node.get("CPU", 0) >= 1]
    if cpus and plan.threads > max(cpus):
        raise LvwbError(
            f"No node of the cluster has {plan.threads} CPUs.", f"Give --threads {max(cpus)}."
        )
    return {"num_cpus": plan.threads or min(cpus, default=1), "num_gpus": int(bool(with_gpu))}


def _bring_home(task: Any, folder: Path, study: Study) -> Path | LvwbError:
    try:
        receipt: Receipt | LvwbError = ray.get(task)
    except RayError as error:
        last_line = str(error).strip().splitlines()[-1]
        return LvwbError(
            f"Ray gave the run up with {type(error).__name__}: {last_line}",
            "Check that each worker has lvwb and memory for the model; Ray's logs say more.",
        )
    if isinstance(receipt, LvwbError):
        return receipt
    for notice in receipt.notices:
        study.notice(f"On a worker: {notice}")
    return save_run(receipt.result, receipt.predictions, folder)
