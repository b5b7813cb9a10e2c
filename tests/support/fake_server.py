"""A model server on loopback that follows a script, as OpenAI's API or as Ollama."""

import base64
import io
import json
import math
import select
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from PIL import Image

from lvwb_tui.engines.server import client, pictures, probing, systemone

TOP = {"A": 0.5, " B": 0.2, "(A": 0.1, "1": 0.1, "The": 0.05}
QUICK = client.RetryPolicy(attempts=3, first_wait=0.001)


def picture_from(text):
    """Decodes base64, or a data URL."""
    return Image.open(io.BytesIO(base64.b64decode(text.rpartition(",")[2], validate=True)))


@dataclass
class Seen:
    path: str
    headers: dict
    body: dict | None

    @property
    def text(self):
        content = (self.body or {}).get("messages", [{}])[-1].get("content", "")
        return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)

    @property
    def pictures(self):
        """The pictures of a chat request, in OpenAI's form or Ollama's."""
        found = []
        for message in (self.body or {}).get("messages", ()):
            parts = message["content"] if isinstance(message["content"], list) else ()
            found += [part["image_url"]["url"] for part in parts if "image_url" in part]
            found += message.get("images", ())
        return list(map(picture_from, found))

    @property
    def is_work(self):
        """As opposed to a listing or a probe."""
        is_probe = self.text in (probing.PROBE.messages[0].content, pictures.QUESTION)
        is_probe |= (self.body or {}).get("state") == systemone.PROBE.state
        return self.path.endswith(("chat", "completions", "systemone")) and not is_probe


@dataclass
class Raw:
    """A response as it stands. A body that is not bytes is sent as JSON."""

    status: int = 200
    body: object = b""
    headers: dict = field(default_factory=dict)


@dataclass
class Says:
    """A model's reply, in whichever shape the request calls for."""

    content: str | None = "Answer: A"
    fields: dict = field(default_factory=dict)  # more of the message, such as its reasoning
    finish: str = "stop"
    top: dict | None = field(default_factory=lambda: TOP)
    prompt_tokens: int = 1000
    tokens: int | None = 3


HANG, DROP = "hang", "drop"


def events(*chunks, end=b"data: [DONE]\n\n"):
    body = b"".join(f"data: {json.dumps(c, ensure_ascii=False)}\n\n".encode() for c in chunks)
    return Raw(200, b": ping\n\n" + body + end, {"Content-Type": "text/event-stream"})


def json_lines(*chunks):
    """A stream as Ollama sends it."""
    body = "".join(f"{json.dumps(chunk)}\n" for chunk in chunks)
    return Raw(200, body.encode(), {"Content-Type": "application/x-ndjson"})


def first_then(*responses):
    """A script that gives these to the first requests for work, and then behaves."""
    waiting = iter(responses)
    return lambda seen: next(waiting, None) if seen.is_work else None


def on_work(response):
    return lambda seen: response if seen.is_work else None


class FakeServer:
    """`script` takes each request and gives a response, or None for the usual one."""

    def __init__(self, script=None, *, models=("tiny",), ollama=False, outputs=None, arrays=False):
        self.script = script or (lambda seen: None)
        self.models, self.ollama, self.outputs, self.arrays = models, ollama, outputs, arrays
        self.capabilities = ["completion"]
        self.listed = {}  # more fields of each model in the listing
        self.answers_as = None  # the model that its replies name
        self.seen = []
        self.hanging, self.hung_up = threading.Event(), threading.Event()
        self._connections = []
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self._http.fake, self._http.request_queue_size = self, 128
        self._http.handle_error = lambda *_: None  # the client hangs up on purpose
        self._http.server_bind()
        self._http.server_activate()
        self.host = f"127.0.0.1:{self._http.server_port}"
        self.url = f"http://{self.host}"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def work(self):
        return [seen for seen in self.seen if seen.is_work]

    def close(self):
        self._http.shutdown()
        self._http.server_close()
        for connection in self._connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def respond(self, seen):
        self.seen.append(seen)
        response = self.script(seen) or self._usual(seen)
        if isinstance(response, Says):
            return (self._as_ollama if seen.path == "/api/chat" else self._as_openai)(
                response, seen
            )
        return response

    def _usual(self, seen):
        architecture = {"architecture": {"output_modalities": self.outputs}} if self.outputs else {}
        listed = [{"id": name, **architecture, **self.listed} for name in self.models]
        routes = {"/v1/models": {"data": listed}}
        if self.ollama:
            details = {"size": 1000, "digest": "abc", "details": {"quantization_level": "Q8_0"}}
            details |= self.listed
            info = {"general.architecture": "llama", "llama.context_length": 10_000}
            routes |= {
                "/api/version": {"version": "0.24.0"},
                "/api/tags": {"models": [{"name": name, **details} for name in self.models]},
                "/api/show": {"capabilities": self.capabilities, "model_info": info},
            }
        if seen.path in routes:
            return Raw(200, routes[seen.path])
        if seen.path == "/v1/systemone":
            answers = {
                name: _decision(question) for name, question in seen.body["questions"].items()
            }
            return Raw(200, self._named({"answers": answers, "usage": {"input_tokens": 50}}))
        is_chat = seen.path == "/v1/chat/completions" or (self.ollama and seen.path == "/api/chat")
        return Says() if is_chat else Raw(404, b"404 page not found")

    def _named(self, reply):
        return reply | {"model": self.answers_as} if self.answers_as else reply

    def _as_openai(self, says, seen):
        counts = {"prompt_tokens": says.prompt_tokens, "completion_tokens": says.tokens}
        usage = {"usage": counts} if says.tokens else {}
        if seen.body.get("stream"):
            deltas = [{"role": "assistant", "content": None}, says.fields]
            deltas += [{"content": letter} for letter in says.content or ""]
            chunks = [{"choices": [{"delta": delta, "finish_reason": None}]} for delta in deltas]
            last = {"choices": [{"delta": {}, "finish_reason": says.finish}]}
            return events(*map(self._named, [*chunks, last, {"choices": [], **usage}]))
        logprobs = None
        if says.top is not None and seen.body.get("logprobs"):
            logprobs = {"content": token_objects(says.top)}
            if self.arrays:
                top = {token: math.log(share) for token, share in says.top.items()}
                logprobs = {"tokens": ["A"], "token_logprobs": [-1], "top_logprobs": [top]}
        message = {"content": says.content, **says.fields}
        choice = {"message": message, "finish_reason": says.finish, "logprobs": logprobs}
        return Raw(200, self._named({"choices": [choice], **usage}))

    def _as_ollama(self, says, seen):
        message = {"message": {"content": says.content, **says.fields}, "done": False}
        last = {"done": True, "done_reason": says.finish, "eval_count": says.tokens}
        last["prompt_eval_count"] = says.prompt_tokens
        if seen.body["stream"]:
            return json_lines(message, last | {"message": {"content": ""}})
        if says.top and seen.body.get("logprobs"):
            last["logprobs"] = token_objects(says.top)
        return Raw(200, message | last)


def token_objects(top):
    listed = [{"token": t, "logprob": math.log(p) if p else -math.inf} for t, p in top.items()]
    return [{**listed[0], "top_logprobs": listed}] if listed else []


def _decision(question):
    if question["type"] == "noul":
        return {"noul": 0.25}
    criteria = question["criteria"]
    last = list(criteria)[-1] if question["type"] == "choice" else str(len(criteria) - 1)
    return {"probabilities": {last: 1.0}}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        fake = self.server.fake
        fake._connections.append(self.connection)
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        response = fake.respond(Seen(self.path, dict(self.headers), json.loads(data or "null")))
        if response == HANG:
            fake.hanging.set()
            if select.select([self.connection], [], [], 60)[0]:
                fake.hung_up.set()
        if response in (HANG, DROP):
            self.close_connection = True
            return
        body = response.body
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Content-Length": len(body)} | response.headers
        self.send_response(response.status)
        for name, value in headers.items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
        self.close_connection = headers["Content-Length"] != len(body)

    do_GET = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(monkeypatch):
    """Starts fake servers, with short waits between attempts. OLLAMA_HOST names the latest."""
    monkeypatch.setattr(client, "RETRY_POLICY", QUICK)
    monkeypatch.delenv("LVWB_API_KEY", raising=False)
    servers = []

    def start(*arguments, **options):
        servers.append(FakeServer(*arguments, **options))
        monkeypatch.setenv("OLLAMA_HOST", servers[-1].host)
        return servers[-1]

    yield start
    for server in servers:
        server.close()
