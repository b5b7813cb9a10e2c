"""Starts llama-server for a decision model that lvwb cannot read in its own process."""

import asyncio
import secrets
import socket
from contextlib import ExitStack, closing
from pathlib import Path

from lvwb_tui.engines.base import Engine, EngineInfo, EngineOptions, Log, passing
from lvwb_tui.engines.resources import usable_cores
from lvwb_tui.engines.server.answering import Answerer
from lvwb_tui.engines.server.client import TICK_SECONDS, Client, Session
from lvwb_tui.engines.server.engine import ENGINE_VERSION, Hosting, ServerEngine
from lvwb_tui.engines.server.errors import ServerError
from lvwb_tui.engines.server.keys import Key
from lvwb_tui.engines.server.listing import LLAMA_CPP, Listing, list_models
from lvwb_tui.engines.server.openai import OpenAiChat
from lvwb_tui.engines.server.opening import read_llama_cpp_props, refuse_template
from lvwb_tui.engines.server.process import INSTALL, ServerProcess, find_program
from lvwb_tui.errors import LvwbError
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.models.address import Address
from lvwb_tui.models.choice import ReadyModel
from lvwb_tui.models.gguf_header import read_header
from lvwb_tui.models.hashing import file_sha256
from lvwb_tui.progress import Progress

LOOPBACK = "127.0.0.1"
SLOT_CONTEXT = 4864  # tokens for each request in flight, as in LvW-bench
LOADING_SECONDS = 600


def start_llama_server(
    ready: ReadyModel, options: EngineOptions, progress: Progress, log: Log
) -> Engine:
    about = f"{ready.label} is a decision model of the type {ready.decision_type}"
    program = find_program(about)
    refuse_template(options)
    context = min(read_header(ready.path).context_length or SLOT_CONTEXT, SLOT_CONTEXT)
    threads, port, secret = options.threads or usable_cores(), _free_port(), secrets.token_hex(24)
    flags = {
        "--model": ready.path,
        "--host": LOOPBACK,
        "--port": port,
        "--parallel": options.parallel,
        "--ctx-size": context * options.parallel,
        "--batch-size": context,
        "--ubatch-size": context,  # some types read a whole prompt in one pass
        "--threads": threads,
        **({"--n-gpu-layers": 0, "--device": "none"} if options.cpu else {}),
    }
    projector = options.mmproj if {"see", "hear"} & set(options.needs) else ""
    limit = {"image_tokens": options.image_tokens} if projector and options.image_tokens else {}
    if projector:
        flags["--mmproj"] = projector
    if limit:
        flags["--image-max-tokens"] = options.image_tokens
    command = [program, *(str(word) for flag in flags.items() for word in flag)]
    if projector and options.cpu:
        command.append("--no-mmproj-offload")
    with ExitStack() as cleanup:
        address = Address("http", f"{LOOPBACK}:{port}", "/v1")
        session = cleanup.enter_context(closing(Session(address, Key(secret), log)))
        process = cleanup.enter_context(closing(ServerProcess(command, secret, session.note)))

        def explain(
            error: ServerError, next_step: str = "Resume the run to start it again."
        ) -> LvwbError:
            how = f"stopped ({process.exit_reason()})" if process.has_ended else error
            return LvwbError(f"llama-server, running {ready.label}, {how}.", next_step)

        client = session.client
        try:
            listing = session.wait(_once_loaded(client, process), "Starting llama-server", progress)
            if not (model := next((m for m in listing.models if m.decides), None)):
                raise LvwbError(f"{about}, which {program} is too old to read.", INSTALL)
            chat = OpenAiChat(client, model.id, LLAMA_CPP)
            answerer = Answerer(chat, model, options.thinking_markers)
            build = session.wait(read_llama_cpp_props(chat), "Trying the model", progress)
            session.wait(answerer.probe(options.needs), "Trying the model", progress)
        except ServerError as error:
            raise explain(error, f"It may be too old for this model. {INSTALL}") from None
        batching = "repeatable" if options.parallel == 1 else "batched"
        info = EngineInfo(
            backend="llama.cpp",
            build=build,
            identity=fingerprint(
                ENGINE_VERSION, ready.file_sha256, build, options.cpu, batching, length=32
            ),
            media_identity=fingerprint(file_sha256(Path(projector)), limit) if projector else "",
            capabilities=passing(answerer.checks),
            reasons=answerer.checks,
        )
        hosting = Hosting(
            settings={
                "threads": threads,
                "context": context,
                "decision_type": ready.decision_type,
                **limit,
            },
            explain_outage=explain,
            close=cleanup.pop_all().close,
        )
    return ServerEngine(session, answerer, info, options.parallel, hosting)


def _free_port() -> int:
    with socket.socket() as listener:
        listener.bind((LOOPBACK, 0))
        return int(listener.getsockname()[1])


async def _once_loaded(client: Client, process: ServerProcess) -> Listing:
    clock = asyncio.get_running_loop().time
    deadline = clock() + LOADING_SECONDS
    while True:
        try:
            await client.get(f"{client.address.root}/health")
            return await list_models(client, "openai")
        except ServerError as error:
            if process.has_ended or not error.transient or clock() > deadline:
                raise
        await asyncio.sleep(TICK_SECONDS)
