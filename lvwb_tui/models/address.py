"""Works out where a server's API lies, without touching the network."""

import ipaddress
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from urllib.parse import quote, urlsplit

from lvwb_tui.errors import LvwbError
from lvwb_tui.models.choice import ModelChoice, names_a_server

OLLAMA_PORT = 11434
MODEL_KEY, JUDGE_KEY = "LVWB_API_KEY", "LVWB_JUDGE_API_KEY"
_key_variable = ContextVar("key_variable", default=MODEL_KEY)
HIDDEN = "[key]"  # stands for the key in whatever is shown or stored
_HIDDEN_ENCODED = "[encoded-key]"  # for the key in percent-encoding
SHORTEST_REAL_KEY = 8  # a shorter one is hidden only where it is a whole word
_ENDPOINT = re.compile(
    r"/(chat/completions|completions|models|systemone|api/(chat|generate|tags))$"
)
_EXAMPLE = "Write it as http://HOST:PORT, such as http://localhost:8080."


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str  # with its port, if one was given
    path: str = ""  # of the OpenAI-compatible API; a key in it is hidden until `with_key`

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


def environment_key() -> str:
    return os.environ.get(_key_variable.get(), "").strip()


@contextmanager
def key_from(variable: str) -> Iterator[None]:
    """Read a server's key from another environment variable, in this thread and its tasks."""
    token = _key_variable.set(variable)
    try:
        yield
    finally:
        _key_variable.reset(token)


def judge_without_key(reference: str) -> str:
    with key_from(JUDGE_KEY):
        return without_key(reference)


def without_key(reference: str) -> str:
    """Return a server's address with a placeholder wherever its path holds the key."""
    parts = re.fullmatch(r"((?:[^/]*://)?[^/]*)(/.*)", reference, re.DOTALL)
    if not (parts and _has_host(reference)):
        return reference
    return parts[1] + _hide_key(parts[2])


def _hide_key(path: str) -> str:
    if not (key := environment_key()):
        return path
    spelled = "".join(f"(?:{re.escape(letter)}|(?i:%{ord(letter):02x}))" for letter in key)
    if len(key) < SHORTEST_REAL_KEY:
        spelled = rf"(?<![\w\[-]){spelled}(?![\w\]-])"
    return re.sub(spelled, lambda found: HIDDEN if found[0] == key else _HIDDEN_ENCODED, path)


def with_key(address: str) -> str:
    """Return the address with the key back in place of its placeholder, for sending."""
    key = environment_key()
    if not key and (HIDDEN in address or _HIDDEN_ENCODED in address):
        raise LvwbError(
            "This server's address holds a key, which lvwb does not store.",
            "Put the key in LVWB_API_KEY.",
        )
    return address.replace(HIDDEN, key).replace(_HIDDEN_ENCODED, quote(key, safe=""))


def _has_host(text: str) -> bool:
    """Return whether the text is an address, or a host and port that a backend flag makes one."""
    return is_address(text) or bool(re.fullmatch(r"[^/]+:\d+(/.*)?", text))


def server_target(choice: ModelChoice) -> tuple[Address, str]:
    """Return the server that a choice names, and the model wanted from it, which may be empty."""
    text, wanted = choice.reference.strip().strip("\"'"), choice.server_model.strip()
    if choice.backend == "ollama" and not is_address(text):
        if wanted and wanted != text:
            raise LvwbError(
                f"Two of Ollama's models are named: {_hide_key(text)} and {wanted}.",
                "Leave --server-model out, or give Ollama's address in place of the first.",
            )
        return ollama_address(), text
    if not _has_host(text):
        raise LvwbError(
            f"{_hide_key(text)} is not the address of a server.",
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
    path = _ENDPOINT.sub("", with_key(parts.path).rstrip("/"))
    path = path if re.search(r"/v\d", path) else f"{path}/v1"
    return Address(parts.scheme, host, _hide_key(path))
