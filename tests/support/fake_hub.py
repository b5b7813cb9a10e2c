"""A Hugging Face Hub on loopback.

Every test gets one, through the `hub` fixture; only those marked `real_model` keep the user's Hub
and cache. Or use `with FakeHub() as hub` and give `hub.environment(folder)` to a subprocess.
"""

import hashlib
import json
import os
import re
import socket
import ssl
import tempfile
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
from huggingface_hub import close_session, constants

_API = re.compile(r"/api/(model|dataset)s/([^/]+/[^/]+)/(revision|tree)/([^/]+)")
_FILE = re.compile(r"/(?:(dataset)s/)?([^/]+/[^/]+)/(resolve)/([^/]+)/(.+)")
_LARGE = (".gguf", ".safetensors", ".parquet")
_CONSTANTS = compile(Path(constants.__file__).read_bytes(), constants.__file__, "exec")


def _read_settings():
    """Run the module again. `importlib.reload` would have pytest compile it for every test."""
    exec(_CONSTANTS, vars(constants))


def closed_endpoint():
    """Return the address of a loopback port that was ours a moment ago and now refuses."""
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return f"http://127.0.0.1:{listener.getsockname()[1]}"


def _environment(endpoint, folder):
    return {
        "HF_ENDPOINT": endpoint,
        "HF_HOME": str(folder),
        "HF_HUB_CACHE": str(Path(folder) / "hub"),
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "HF_HUB_OFFLINE": "0",
        "TRANSFORMERS_OFFLINE": "0",
        "HF_TOKEN": "hf_opensNothing",
        "HF_TOKEN_PATH": str(Path(folder) / "token"),
        "no_proxy": "127.0.0.1",
    }


def _shut_out_the_real_hub():
    """Cover what runs outside any test, such as a module's fixtures. Return the user's settings."""
    nowhere = _environment(closed_endpoint(), _SCRATCH.name)
    # Kept in the environment, because xdist's workers inherit the changed one.
    own = json.dumps({name: os.environ.get(name) for name in nowhere})
    own = os.environ.setdefault("LVWB_TEST_USER_HUB", own)
    os.environ.update(nowhere)
    _read_settings()
    return json.loads(own)


_SCRATCH = tempfile.TemporaryDirectory(prefix="lvwb-no-hub-")
_USER_SETTINGS = _shut_out_the_real_hub()


def blob_id(path, content):
    if path.endswith(_LARGE):
        return hashlib.sha256(content).hexdigest()
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


@dataclass
class _Repo:
    gated: bool = False
    downloads: int = 0
    refs: dict = field(default_factory=dict)
    commits: dict = field(default_factory=dict)


class FakeHub:
    TOKEN = "hf_opensGatedRepos"
    STALE_TOKEN = "hf_expiredLongAgo"

    def __init__(self, certificate=None):
        self.repos = {}
        self.requests = []  # (path, headers)
        self.downloaded = []  # (path in the repo, first byte asked for)
        self.page_size = 1000
        self.status = None  # answers everything with this status
        self.refusals = []  # (part of a path, status, headers), each answered once
        self.pauses = []  # the seconds that the client would have slept between retries
        self.silent = False  # accepts requests and never answers
        self.cut_after = None  # drops each download after this many bytes
        self.stall_after = None  # goes quiet after this many bytes
        self.redirect_to = None  # the endpoint that serves large files
        self.stopping = threading.Event()
        self._closed = False
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.hub = self
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        scheme = "https" if certificate else "http"
        self.endpoint = f"{scheme}://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()
        return self

    def _serve(self):
        while not self._closed:
            self._server.handle_request()

    def __exit__(self, *_):
        self.stopping.set()
        self._closed = True
        socket.create_connection(self._server.server_address).close()  # wakes the thread
        self._thread.join()
        self._server.server_close()

    def environment(self, folder):
        """Point a client here, with its cache under `folder` and none of the user's settings."""
        return _environment(self.endpoint, folder)

    def add_repo(self, repo, files, repo_type="model", gated=False, revision="main", downloads=0):
        """Commit a folder, or a map of paths to bytes, text or a Path. Return the commit."""
        if isinstance(files, Path):
            files = {p.relative_to(files).as_posix(): p for p in files.rglob("*") if p.is_file()}
        contents = {path: _as_bytes(content) for path, content in files.items()}
        tree = sorted((path, blob_id(path, content)) for path, content in contents.items())
        commit = hashlib.sha1(repr(tree).encode()).hexdigest()
        entry = self.repos.setdefault((repo_type, repo), _Repo())
        entry.gated, entry.downloads = gated, downloads
        entry.commits[commit], entry.refs[revision] = contents, commit
        return commit


@pytest.fixture(autouse=True)
def hub(request, tmp_path, monkeypatch):
    """Serve a fake Hub, and make huggingface_hub follow `monkeypatch.setenv`."""

    def setenv(name, value, prepend=None):
        pytest.MonkeyPatch.setenv(monkeypatch, name, value, prepend)
        if name.startswith(("HF_", "TRANSFORMERS_")):
            _read_settings()  # it reads the environment only at import

    monkeypatch.setenv = setenv
    with FakeHub() as fake:
        settings = _USER_SETTINGS
        if not request.node.get_closest_marker("real_model"):
            settings = fake.environment(tmp_path / "huggingface")
            clock = SimpleNamespace(sleep=fake.pauses.append)
            for module in ("file_download", "utils._http"):
                monkeypatch.setattr(f"huggingface_hub.{module}.time", clock)
        for name, value in settings.items():
            monkeypatch.delenv(name, raising=False)
            if value is not None:
                pytest.MonkeyPatch.setenv(monkeypatch, name, value)
        _read_settings()
        yield fake
    # An abandoned request would go on retrying through the next test's connection pool.
    for thread in threading.enumerate():
        if thread.name == "lvwb-background":
            thread.join(5)
    close_session()
    for name, value in _environment(closed_endpoint(), _SCRATCH.name).items():
        pytest.MonkeyPatch.setenv(monkeypatch, name, value)
    _read_settings()


def _as_bytes(content):
    if isinstance(content, Path):
        return content.read_bytes()
    return content.encode() if isinstance(content, str) else content


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self.hub = self.server.hub
        self.hub.requests.append((self.path, self.headers))
        url = urlsplit(self.path)
        self.query = {key: values[0] for key, values in parse_qs(url.query).items()}
        if self.hub.silent:
            self.hub.stopping.wait()
        elif refusal := next((r for r in self.hub.refusals if r[0] in url.path), None):
            self.hub.refusals.remove(refusal)
            self._send(refusal[1], headers=refusal[2])
        elif self.headers["Authorization"] == f"Bearer {FakeHub.STALE_TOKEN}":
            self._send(401, headers={"X-Error-Message": 'User Access Token "old" is expired'})
        elif self.hub.status:
            self._send(self.hub.status, b"<html>Sign in to this network</html>")
        elif url.path == "/api/models":
            self._search()
        elif match := _API.fullmatch(url.path) or _FILE.fullmatch(url.path):
            self._repo(*(unquote(group or "model") for group in match.groups()))
        else:
            self._send(404)

    do_HEAD = do_GET

    def _repo(self, kind, name, action, revision, path=None):
        repo = self.hub.repos.get((kind, name))
        if not repo:
            status = 404 if self.headers["Authorization"] else 401
            return self._send(status, headers={"X-Error-Code": "RepoNotFound"})
        commit = repo.refs.get(revision, revision)
        if commit not in repo.commits:
            return self._send(404, headers={"X-Error-Code": "RevisionNotFound"})
        files = repo.commits[commit]
        barred = repo.gated and self.headers["Authorization"] != f"Bearer {FakeHub.TOKEN}"
        if action == "revision":
            siblings = [{"rfilename": file} for file in files]
            return self._json({"id": name, "sha": commit, "siblings": siblings})
        if action == "tree":
            return self._tree(files, barred)
        if barred:
            return self._send(403, headers={"X-Error-Code": "GatedRepo"})
        if path not in files:
            return self._send(404, headers={"X-Error-Code": "EntryNotFound"})
        if self.hub.redirect_to and path.endswith(_LARGE):
            headers = {
                "Location": self.hub.redirect_to + self.path,
                "X-Repo-Commit": commit,
                "X-Linked-Etag": f'"{blob_id(path, files[path])}"',
                "X-Linked-Size": len(files[path]),
            }
            return self._send(302, headers=headers)
        return self._file(path, files[path], commit)

    def _search(self):
        found = [
            {
                "id": name,
                "downloads": repo.downloads,
                "tags": sorted({path.split(".")[-1] for path in repo.commits[repo.refs["main"]]}),
            }
            for (kind, name), repo in self.hub.repos.items()
            if kind == "model" and self.query.get("search", "").lower() in name.lower()
        ]
        if self.query.get("sort") == "downloads":
            found.sort(key=lambda entry: -entry["downloads"])
        self._json(found[: int(self.query["limit"])])

    def _tree(self, files, masked):
        folders = sorted({path.rpartition("/")[0] for path in files} - {""})
        entries = [{"type": "directory", "path": f, "size": 0, "oid": "0" * 40} for f in folders]
        for path, content in files.items():
            oid, size = blob_id(path, content), len(content)
            entry = {"type": "file", "path": path, "size": size, "oid": oid[:40]}
            if path.endswith(_LARGE):
                entry["lfs"] = {"oid": "*" * 64 if masked else oid, "size": size, "pointerSize": 1}
            entries.append(entry)
        start = int(self.query.get("cursor", 0))
        end = start + self.hub.page_size
        following = f"{self.hub.endpoint}{urlsplit(self.path).path}?recursive=true&cursor={end}"
        headers = {"Link": f'<{following}>; rel="next"'} if end < len(entries) else {}
        self._json(entries[start:end], headers)

    def _file(self, path, content, commit):
        start = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").split("-")[0])
        body = content[start:]
        headers = {"ETag": f'"{blob_id(path, content)}"', "X-Repo-Commit": commit}
        if start:
            headers["Content-Range"] = f"bytes {start}-{len(content) - 1}/{len(content)}"
        if self.command == "GET":
            self.hub.downloaded.append((path, start))
        stall = self.hub.stall_after
        self._send(206 if start else 200, body, headers, stall or self.hub.cut_after)
        if stall and stall < len(body) and self.command == "GET":
            self.hub.stopping.wait()

    def _json(self, value, headers=None):
        self._send(200, json.dumps(value).encode(), headers)

    def _send(self, status, body=b"", headers=None, limit=None):
        try:
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **(headers or {})}.items():
                self.send_header(name, str(value))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body[:limit])
        except ConnectionError:  # the client cancelled
            pass
