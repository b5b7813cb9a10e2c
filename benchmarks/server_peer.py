"""llama-server as upstream runs it: four slots, its prompt cache, and plain requests."""

import base64
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import httpx

from benchmarks.measuring import Measured
from lvwb_tui.exchange import Generate, Media, Message, Request
from lvwb_tui.media import stored_bytes
from lvwb_tui.run.machine import MemoryWatch

SLOTS = 4
SLOT_CONTEXT = 4864


def measure_server(
    model: str, threads: int, requests: Sequence[Request], mmproj: str = "", image_tokens: int = -1
) -> Measured:
    """Time a new server, so that its cache holds nothing from an earlier round."""
    command = [sys.executable, "-m", __name__, model, str(threads), mmproj, str(image_tokens)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, text=True, **pipes) as server:
        url = server.stdout.readline().strip()
        with httpx.Client(base_url=url, timeout=3600, trust_env=False) as client:
            began = time.perf_counter()
            with ThreadPoolExecutor(SLOTS) as pool:
                tokens = sum(pool.map(lambda request: _ask(client, request), requests))
            seconds = time.perf_counter() - began
        return Measured(seconds, tokens, int(server.communicate("")[0]))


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


def _serve(model: str, threads: int, mmproj: str, image_tokens: int) -> None:
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path, params.hostnames = model, ["127.0.0.1"]
    params.mmproj.path, params.image_max_tokens = mmproj, image_tokens
    params.n_parallel, params.n_ctx = SLOTS, SLOTS * SLOT_CONTEXT
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads
    server = xllamacpp.Server(params)
    print(server.listening_address, flush=True)
    sys.stdin.read()
    print(MemoryWatch().sample(), flush=True)


if __name__ == "__main__":
    _serve(sys.argv[1], int(sys.argv[2]), sys.argv[3], int(sys.argv[4]))
