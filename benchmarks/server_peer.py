"""llama-server as upstream runs it: with its prompt cache and plain requests."""

import base64
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil

from benchmarks.measuring import Measured
from lvwb_tui.exchange import Generate, Media, Message, Request
from lvwb_tui.media import stored_bytes
from lvwb_tui.plan import USUAL_PARALLEL

SLOT_CONTEXT = 4864


def measure_server(
    model: str,
    threads: int,
    requests: Sequence[Request],
    mmproj: str = "",
    image_tokens: int = -1,
    *,
    slots: int = USUAL_PARALLEL,
    program: str = "",
) -> Measured:
    """Time a new server, so that its cache holds nothing from an earlier round.

    `program` is a llama-server to start in place of xllamacpp's.
    """
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = {
        "--model": model,
        "--port": port,
        "--threads": threads,
        "--parallel": slots,
        "--ctx-size": slots * SLOT_CONTEXT,
    } | ({"--mmproj": mmproj, "--image-max-tokens": image_tokens} if mmproj else {})
    start = [program, "--host", "127.0.0.1"] if program else [sys.executable, "-m", __name__]
    command = [*start, *(str(word) for pair in flags.items() for word in pair)]
    with (
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=3600, trust_env=False) as client,
    ):
        try:
            _wait_for(server, client)
            began = time.perf_counter()
            with ThreadPoolExecutor(slots) as pool:
                tokens = sum(pool.map(lambda request: _ask(client, request), requests))
            seconds = time.perf_counter() - began
            return Measured(seconds, tokens, psutil.Process(server.pid).memory_info().rss)
        finally:
            server.kill()


def _wait_for(server: subprocess.Popen[bytes], client: httpx.Client) -> None:
    while server.poll() is None:
        with suppress(httpx.TransportError):
            if client.get("/health").is_success:
                return
        time.sleep(0.1)
    sys.exit(f"The server ended with status {server.returncode}. Its command was {server.args!r}.")


def _ask(client: httpx.Client, request: Request) -> int:
    """Send a request, and return the tokens that the server evaluated."""

    def post(messages: Sequence[Message], **fields: object) -> int:
        turns = [{"role": message.role, "content": _content(message)} for message in messages]
        body = {"messages": turns, "temperature": 0, **fields}
        timings = client.post("/v1/chat/completions", json=body).json()["timings"]
        return timings["prompt_n"] + timings["predicted_n"] - 1

    if isinstance(request, Generate):
        switch = {"enable_thinking": request.thinking}
        return post(request.messages, max_tokens=request.max_tokens, chat_template_kwargs=switch)
    reading = {"max_tokens": 1, "logprobs": True, "top_logprobs": 20}
    return sum(post(ask.messages, **reading) for ask in request.questions)


def _content(message: Message) -> object:
    def typed(part: str | Media) -> dict[str, object]:
        if isinstance(part, str):
            return {"type": "text", "text": part}
        url = f"data:image/{part.format};base64,{base64.b64encode(stored_bytes(part)).decode()}"
        return {"type": "image_url", "image_url": {"url": url}}

    return list(map(typed, message.parts())) if message.media else message.content


def _serve(flags: dict[str, str]) -> None:
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path, params.mmproj.path = flags["--model"], flags.get("--mmproj", "")
    params.hostnames, params.port = ["127.0.0.1"], int(flags["--port"])
    params.image_max_tokens = int(flags.get("--image-max-tokens", -1))
    params.n_parallel, params.n_ctx = int(flags["--parallel"]), int(flags["--ctx-size"])
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = int(flags["--threads"])
    _server = xllamacpp.Server(params)  # it listens for as long as it is referred to
    threading.Event().wait()


if __name__ == "__main__":
    _serve(dict(zip(sys.argv[1::2], sys.argv[2::2], strict=True)))
