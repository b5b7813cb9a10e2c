"""llama.cpp's own server from xllamacpp: in this process, or as a stand-in for `llama-server`."""

import os
import shlex
import sys
import threading
from contextlib import contextmanager
from types import SimpleNamespace


def start(model, *, key, port=0, slots=1, context=4096, shared=False, mmproj=""):
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = str(model)
    params.mmproj.path = mmproj
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], port, [key]
    params.n_parallel, params.n_ctx, params.warmup = slots, context, False
    params.kv_unified = shared  # one context for all the slots
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = 1
    return xllamacpp.Server(params)


@contextmanager
def llama_server(model, key, **options):
    server = start(model, key=key, **options)
    try:
        yield SimpleNamespace(url=server.listening_address)
    finally:
        del server  # which stops it


def write_launcher(folder):
    """A program that takes llama-server's flags. It leaves its process id in `pid`."""
    path = folder / "llama-server"
    words = shlex.join([sys.executable, "-P", __file__])
    path.write_text(f'#!/bin/sh\necho $$ > "$(dirname "$0")/pid"\nexec {words} "$@"\n')
    path.chmod(0o755)
    return path


if __name__ == "__main__":
    flags = dict(zip(sys.argv[1::2], sys.argv[2::2], strict=True))
    assert flags["--host"] == "127.0.0.1"
    running = start(
        flags["--model"],
        key=os.environ["LLAMA_API_KEY"],
        port=int(flags["--port"]),
        slots=int(flags["--parallel"]),
        context=int(flags["--ctx-size"]),
        mmproj=flags.get("--mmproj", ""),
    )
    threading.Event().wait()
