"""Works out where a server's API lies, without touching the network."""

import ipaddress
import os
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from lvwb_tui.errors import LvwbError
from lvwb_tui.models.choice import ModelChoice, names_a_server

OLLAMA_PORT = 11434
_ENDPOINT = re.compile(
    r"/(chat/completions|completions|models|systemone|api/(chat|generate|tags))$"
)
_EXAMPLE = "Write it as http://HOST:PORT, such as http://localhost:8080."


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str  # with its port, if one was given
    path: str = ""  # of the OpenAI-compatible API

    @property
    def api(self) -> str:
        return f"{self.scheme}://{self.host}{self.path}"

    @property
    def root(self) -> str:
        """The address under which a server's own routes lie, without the API's path."""
        return f"{self.scheme}://{self.host}{self.path.removesuffix('/v1').removesuffix('/api')}"

    @property
    def is_loopback(self) -> bool:
        name = (urlsplit(self.api).hostname or "").rstrip(".")
        try:
            number = ipaddress.ip_address(name)
        except ValueError:
            return name == "localhost" or name.endswith(".localhost")
        number = getattr(number, "ipv4_mapped", None) or number
        return number.is_loopback or number.is_unspecified


def is_address(text: str) -> bool:
    return names_a_server(ModelChoice(reference=text))


def server_target(choice: ModelChoice) -> tuple[Address, str]:
    """Return the server that a choice names, and the model wanted from it, which may be empty."""
    text, wanted = choice.reference.strip().strip("\"'"), choice.server_model.strip()
    if choice.backend == "ollama" and not is_address(text):
        if wanted and wanted != text:
            raise LvwbError(
                f"Two of Ollama's models are named: {text} and {wanted}.",
                "Leave --server-model out, or give Ollama's address in place of the first.",
            )
        return ollama_address(), text
    if not is_address(text) and not re.fullmatch(r"[^/]+:\d+(/.*)?", text):
        raise LvwbError(
            f"{text} is not the address of a server.",
            f"{_EXAMPLE} Name the model with --server-model.",
        )
    if choice.backend in ("llama", "hf"):
        raise LvwbError(
            f"--backend {choice.backend} runs model files, and this is a server's address.",
            "Leave --backend out.",
        )
    return parse_address(text), wanted


def ollama_address() -> Address:
    """Read OLLAMA_HOST as Ollama does: the scheme, host and port may each be left out."""
    text = os.environ.get("OLLAMA_HOST", "").strip().strip("\"'")
    if "://" not in text:
        host, slash, path = text.partition("/")
        if host.count(":") > 1 and "[" not in host:
            host = f"[{host}]"
        host = host if re.search(r":\d+$", host) else f"{host}:{OLLAMA_PORT}"
        text = re.sub(r"^:(?=\d+$)", "127.0.0.1:", host) + slash + path
    try:
        return parse_address(text)
    except LvwbError as error:
        raise LvwbError(f"OLLAMA_HOST cannot be used. {error.cause}", error.next_step) from None


def parse_address(text: str) -> Address:
    """Parse a server's address. An error never repeats the text, which may hold a password."""
    if re.search("[@?#]", text):
        raise LvwbError(
            "A server's address cannot hold a user, a password or a query.",
            "Put the key in LVWB_API_KEY.",
        )
    malformed = LvwbError("The server's address has no valid host and port.", _EXAMPLE)
    try:
        parts = urlsplit(text if "://" in text else f"http://{text}")
        name, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError:
        raise malformed from None
    is_clean = text.isprintable() and " " not in text and re.fullmatch(r"[\w.:%-]+", name)
    if parts.scheme not in ("http", "https") or port == 0 or not is_clean:
        raise malformed
    # A server that listens everywhere prints these, and Windows cannot connect to them.
    name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(name, name)
    host = (f"[{name}]" if ":" in name else name) + (f":{port}" if port else "")
    path = _ENDPOINT.sub("", parts.path.rstrip("/"))
    return Address(parts.scheme, host, path if re.search(r"/v\d", path) else f"{path}/v1")
