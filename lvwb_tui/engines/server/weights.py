"""Reads what a server tells about a model's weights, and notices when that changes in a run."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from lvwb_tui.engines.server.client import Client
from lvwb_tui.engines.server.errors import ServerError, error_detail, model_changed
from lvwb_tui.engines.server.listing import (
    LLAMA_CPP,
    OLLAMA,
    Listing,
    facts_in,
    list_models,
)

# Between looks at another machine's listing. A server takes longer than this to load new weights.
REMOTE_CHECK_SECONDS = 1.0


async def weights_facts(client: Client, listing: Listing, model: str) -> dict[str, str]:
    """Return the facts in the listing, and for llama-server its model file and LoRA adapters."""
    facts = dict(listing.facts.get(model, {}))
    if listing.kind == LLAMA_CPP:
        root = client.address.root
        with _optional_route():
            facts |= facts_in(await client.get(f"{root}/props"), "model_path")
        with _optional_route():
            adapters = await client.get_array(f"{root}/lora-adapters")
            facts |= facts_in({"lora": _in_use(adapters)}, "lora")
    return facts


@contextmanager
def _optional_route() -> Iterator[None]:
    try:
        yield
    except ServerError as error:
        if error.transient:  # otherwise a proxy hides the route
            raise


def _in_use(adapters: list[Any]) -> str:
    used = (each for each in adapters if isinstance(each, dict) and each.get("scale"))
    return ", ".join(f"{each.get('path')} at scale {each['scale']}" for each in used) or "none"


class WeightsWatch:
    """Compares the server's listing with the one that the run began with."""

    def __init__(self, client: Client, listing: Listing, model: str, facts: dict[str, str]) -> None:
        self._client, self._model, self._facts = client, model, facts
        self._backend = "ollama" if listing.kind == OLLAMA else "openai"
        self._has_listing = bool(listing.models)
        self._interval = 0 if client.address.is_loopback else REMOTE_CHECK_SECONDS
        self._checked_at = time.monotonic()
        self._retries_at_check = client.retries

    async def check(self) -> None:
        """Raise `LvwbError` if the reply that has just arrived may be another model's."""
        if not self._has_listing:
            return
        if self._client.retries != self._retries_at_check:  # the server may have been restarted
            await self._client.retrying(self._compare)
        elif self._facts and time.monotonic() - self._checked_at >= self._interval:
            # Ollama replaces a model without failing a request. If the server is just going down,
            # the reply is still good, and the next request finds that out.
            with suppress(ServerError):
                await self._compare()

    async def _compare(self) -> None:
        client = self._client
        began, retries = time.monotonic(), client.retries
        listing = await list_models(client, self._backend)
        if not listing.models:
            raise ServerError("lists no models", transient=True)
        if self._model not in (model.id for model in listing.models):
            raise model_changed(
                client.address.host, f"it no longer lists {error_detail(self._model)}"
            )
        facts = await weights_facts(client, listing, self._model)
        for name, before in self._facts.items():
            if (now := facts.get(name, before)) != before:
                raise model_changed(client.address.host, f"its {name} was {before}, and is {now}")
        self._checked_at, self._retries_at_check = began, retries
