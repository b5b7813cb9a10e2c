"""Connects to a running server, probes its model and builds the engine."""

from collections.abc import Iterator
from contextlib import ExitStack, closing

from lvwb_tui.engines.base import EngineInfo, EngineOptions, Log, Opened, passing
from lvwb_tui.engines.server.answering import Answerer
from lvwb_tui.engines.server.chat import Chat
from lvwb_tui.engines.server.client import Client, Session
from lvwb_tui.engines.server.engine import ENGINE_VERSION, Hosting, ServerEngine
from lvwb_tui.engines.server.errors import ServerError
from lvwb_tui.engines.server.keys import Key
from lvwb_tui.engines.server.listing import (
    LLAMA_CPP,
    OLLAMA,
    Listing,
    ServerModel,
    choose_model,
    facts_in,
    list_models,
)
from lvwb_tui.engines.server.ollama import OllamaChat
from lvwb_tui.engines.server.openai import OpenAiChat
from lvwb_tui.engines.server.weights import WeightsWatch, weights_facts
from lvwb_tui.errors import LvwbError
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.formatting import one_line
from lvwb_tui.models.address import server_target, with_key, without_key
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.progress import Progress, no_progress
from lvwb_tui.records import ModelRecord

_CHECK_THE_ADDRESS = "Check the address, and that the server is running with its model."
_ONCE_IT_IS_BACK = "The replies so far are kept. Resume the run once the server is back."


def open_server(
    choice: ModelChoice, options: EngineOptions, progress: Progress, log: Log
) -> Opened:
    address, wanted = server_target(choice)
    refuse_template(options)
    if choice.mmproj:
        raise LvwbError(
            "A running server has loaded its own projector, so --mmproj cannot apply.",
            "Leave it out, and give the projector to the server.",
        )
    host = address.host
    with ExitStack() as cleanup:
        session = cleanup.enter_context(closing(Session(address, Key.from_environment(), log)))
        client = session.client
        try:
            listing = session.wait(_listing(client, choice.backend), f"Reaching {host}", progress)
            model = choose_model(listing, wanted, host)
            trying = f"Trying {model.name}"
            facts = session.wait(
                client.retrying(lambda: weights_facts(client, listing, model.id)), trying, progress
            )
            watch = WeightsWatch(client, listing, model.id, facts)
            answerer, build = session.wait(
                _try_model(client, listing, model, options), trying, progress
            )
        except ServerError as error:
            raise error.as_error(host, _CHECK_THE_ADDRESS) from None
        is_ollama = listing.kind == OLLAMA
        info = EngineInfo(
            backend="ollama" if is_ollama else "openai",
            build=build,
            # With all that the listing tells of the weights, so a swap is seen where it can be.
            identity=fingerprint(
                ENGINE_VERSION, with_key(address.api), is_ollama, model, length=32
            ),
            native_thinking=answerer.chat.native_thinking,
            capabilities=passing(answerer.checks),
            reasons=answerer.checks,
            known_weights=False,
            weights_facts=facts | facts_in({"reply_model": client.names.first}, "reply_model"),
        )
        record = ModelRecord(
            label=f"{model.name} · {'ollama' if is_ollama else host}",
            input=without_key(choice.reference),
            format="ollama" if is_ollama else "server",
            quant=model.quant,
            size_bytes=model.size_bytes,
            backend=info.backend,
            params=str(model.params or ""),
        )
        hosting = Hosting(
            settings={"server": address.api, "server_model": model.id}
            | ({"image_tokens": "set by the server"} if "see" in options.needs else {}),
            warnings=list(_warnings(answerer, options)),
            weights=watch,
            explain_outage=lambda error: error.as_error(host, _ONCE_IT_IS_BACK),
            close=cleanup.pop_all().close,
        )
    return record, ServerEngine(session, answerer, info, options.parallel, hosting)


def server_models(choice: ModelChoice) -> tuple[ServerModel, ...]:
    """List a server's models, without retries, since the user is waiting."""
    address, _ = server_target(choice)
    with closing(Session(address, Key.from_environment(), lambda line: None)) as session:
        try:
            listing = session.wait(list_models(session.client, choice.backend), "", no_progress)
        except ServerError as error:
            raise error.as_error(address.host, _CHECK_THE_ADDRESS) from None
    return listing.models or (choose_model(listing, "", address.host),)


def refuse_template(options: EngineOptions) -> None:
    if options.chat_template.strip():
        raise LvwbError(
            "A server builds its own prompts, so --chat-template cannot apply.",
            "Leave it out, and give the template to the server if you run one.",
        )


async def read_llama_cpp_props(chat: Chat) -> str:
    """Return the name of llama-server's build, and set `chat.inputs` to what it announces."""
    try:
        props = await chat.client.get(f"{chat.client.address.root}/props")
    except ServerError:
        props = {}
    if isinstance(modalities := props.get("modalities"), dict):
        names = {"vision": "image", "audio": "audio"}
        chat.inputs = ("text", *(kind for name, kind in names.items() if modalities.get(name)))
    return f"llama-server {one_line(str(props.get('build_info') or ''))[:40]}".strip()


async def _listing(client: Client, backend: str) -> Listing:
    async def attempt() -> Listing:
        try:
            return await list_models(client, backend)
        except ServerError as error:
            # A server may be busy or loading. Anything else is most likely a wrong address.
            error.transient &= bool(error.status)
            raise

    return await client.retrying(attempt)


async def _try_model(
    client: Client, listing: Listing, model: ServerModel, options: EngineOptions
) -> tuple[Answerer, str]:
    if not (model.writes or model.decides):
        raise LvwbError(f"{model.name} gives neither text nor decisions.", "Choose another model.")
    chat: Chat
    if listing.kind == OLLAMA:
        url = f"{client.address.root}/api/show"
        shown = await client.retrying(lambda: client.post(url, {"model": model.id}))
        chat, build = OllamaChat(client, model.id, shown), f"Ollama {listing.version}"
    else:
        chat = OpenAiChat(client, model.id, listing.kind)
        chat.context = listing.contexts.get(model.id, 0)
        chat.inputs = listing.inputs.get(model.id, ())
        is_llama_cpp = listing.kind == LLAMA_CPP
        build = await read_llama_cpp_props(chat) if is_llama_cpp else "OpenAI-compatible server"
    answerer = Answerer(chat, model, options.thinking_markers)
    await answerer.probe(options.needs)
    return answerer, build


def _warnings(answerer: Answerer, options: EngineOptions) -> Iterator[str]:
    if options.threads or options.cpu:
        yield "--threads and --cpu have no effect on a server that is already running."
    if options.image_tokens:
        yield (
            "--image-tokens has no effect on a server that is already running. "
            "Its own settings decide how many tokens a picture takes."
        )
    if {"chat_template_kwargs", "reasoning_effort"} <= answerer.chat.refused:
        yield "The server refuses every thinking switch, so its own setting applies to all tracks."
