"""How far a server's replies move: `python -m benchmarks.recheck MODEL.gguf [OTHER.gguf ...]`.

It needs `llama-server` on the PATH. A first server gives the stored replies. Each later one is new,
and gets the same requests in another order, so in other batches and with another prompt cache.
"""

import argparse
import random
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import httpx
import numpy as np
from gguf import GGMLQuantizationType, GGUFReader
from msgspec.structs import replace

from lvwb_tui.engines.base import Finished
from lvwb_tui.exchange import Generate, Reply, Request
from lvwb_tui.plan import Plan
from lvwb_tui.progress import no_progress
from lvwb_tui.run.attempts import TrackAttempts
from lvwb_tui.run.model_slot import open_model
from lvwb_tui.run.plans import load_workload
from lvwb_tui.run.recheck import Evidence, Exchange

TRACKS = {"decide": 1, "answer": 24}  # items from each built-in set


@contextmanager
def serving(model: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = ["llama-server", "-m", str(model), "--port", str(port), "-np", "4", "-t", "1"]
    address = f"http://127.0.0.1:{port}"
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with suppress(httpx.TransportError):
                    if httpx.get(f"{address}/health", trust_env=False).is_success:
                        break
                time.sleep(0.2)
            yield address
        finally:
            server.terminate()


def builtin_requests() -> list[Request]:
    requests = []
    for name, limit in TRACKS.items():
        plan = Plan(model="", data="builtin", tracks=(name,), limit=limit)
        track = load_workload(plan, no_progress).tracks[0]
        requests += TrackAttempts(track, lambda request: None).requests()
    return [replace(r, max_tokens=32) if isinstance(r, Generate) else r for r in requests]


def ask(model: Path, requests: Sequence[Request], seed: int) -> list[Reply]:
    replies: dict[int, Reply] = {}
    with serving(model) as address:
        _, engine = open_model(Plan(model=address), no_progress, lambda line: None)
        with closing(engine):
            for ticket in random.Random(seed).sample(range(len(requests)), len(requests)):
                engine.submit(ticket, requests[ticket])
            while len(replies) < len(requests):
                replies |= {u.ticket: u.reply for u in engine.step() if isinstance(u, Finished)}
    return [replies[ticket] for ticket in range(len(requests))]


def write_disturbed(model: Path, share: float, copy: Path) -> Path:
    """Imitate a nearby checkpoint: change each normalisation weight by about this share."""
    shutil.copyfile(model, copy)
    generator = np.random.default_rng(0)
    for tensor in GGUFReader(copy, "r+").tensors:
        if tensor.tensor_type == GGMLQuantizationType.F32:
            tensor.data[:] *= 1 + share * generator.standard_normal(tensor.data.shape)
    return copy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("others", type=Path, nargs="*")
    parser.add_argument("--disturb", type=float, nargs="*", default=[0.02, 0.1])
    flags = parser.parse_args()
    requests = builtin_requests()
    stored = ask(flags.model, requests, seed=0)

    def report(name: str, model: Path) -> None:
        evidence = Evidence()
        for request, old, new in zip(requests, stored, ask(model, requests, seed=1), strict=True):
            evidence.add(Exchange("", request, old), new)
        rate = f"{evidence.greedy.parted / evidence.greedy.tokens:.1%} of tokens"
        print(f"{name}: {evidence.verdict()}; {evidence.describe()} ({rate})", flush=True)

    report("the same file", flags.model)
    with tempfile.TemporaryDirectory() as folder:
        for share in flags.disturb:
            copy = write_disturbed(flags.model, share, Path(folder, "copy.gguf"))
            report(f"disturbed by {share:.0%}", copy)
    for other in flags.others:
        report(other.name, other)


if __name__ == "__main__":
    main()
