"""A Hugging Face Hub on loopback.

Import the `hub` fixture into a test module or conftest, or use `with FakeHub() as hub` and give
`hub.environment(folder)` to a subprocess.
"""

import hashlib
import json
import re
import socket
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

# It reads the environment once, at import: that must happen before any test redirects it.
import huggingface_hub.constants  # noqa: F401
import pytest

_API = re.compile(r"/api/(model|dataset)s/([^/]+/[^/]+)/(revision|tree)/([^/]+)")
_FILE = re.compile(r"/(?:(dataset)s/)?([^/]+/[^/]+)/(resolve)/([^/]+)/(.+)")
_LARGE = (".gguf", ".safetensors", ".parquet")


def closed_endpoint():
    """The address of a loopback port that was ours a moment ago and now refuses."""
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return f"http://127.0.0.1:{listener.getsockname()[1]}"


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

    def __init__(self):
        self.repos = {}
        self.requests = []  # (path, headers)
        self.downloaded = []  # (path in the repo, first byte asked for)
        self.page_size = 1000
        self.status = None  # answers everything with this status
        self.silent = False  # accepts requests and never answers
        self.cut_after = None  # drops each download after this many bytes
        self.stall_after = None  # goes quiet after this many bytes
        self.ignore_range = False
        self.corrupt = False
        self.redirect_to = None  # the endpoint that serves large files
        self.stopping = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.hub = self
        self.endpoint = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        self._server.shutdown()
        self._server.server_close()

    def environment(self, folder):
        """Points a client here, with its cache under `folder` and none of the user's settings."""
        return {
            "HF_ENDPOINT": self.endpoint,
            "HF_HOME": str(folder),
            "HF_HUB_CACHE": str(Path(folder) / "hub"),
            "HF_HUB_OFFLINE": "0",
            "TRANSFORMERS_OFFLINE": "0",
            "HF_TOKEN": "hf_opensNothing",
            "no_proxy": "127.0.0.1",
        }

    def add_repo(self, repo, files, repo_type="model", gated=False, revision="main", downloads=0):
        """`files` is a folder, or maps paths to bytes, text or a Path. Returns the new commit."""
        if isinstance(files, Path):
            files = {p.relative_to(files).as_posix(): p for p in files.rglob("*") if p.is_file()}
        contents = {path: _as_bytes(content) for path, content in files.items()}
        tree = sorted((path, blob_id(path, content)) for path, content in contents.items())
        commit = hashlib.sha1(repr(tree).encode()).hexdigest()
        entry = self.repos.setdefault((repo_type, repo), _Repo())
        entry.gated, entry.downloads = gated, downloads
        entry.commits[commit], entry.refs[revision] = contents, commit
        return commit


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with FakeHub() as fake:
        for name, value in fake.environment(tmp_path / "huggingface").items():
            monkeypatch.setenv(name, value)
        yield fake


def _as_bytes(content):
    if isinstance(content, Path):
        return content.read_bytes()
    return content.encode() if isinstance(content, str) else content


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self.hub = self.server.hub
        self.hub.requests.append((self.path, dict(self.headers)))
        url = urlsplit(self.path)
        self.query = {key: values[0] for key, values in parse_qs(url.query).items()}
        if self.hub.silent:
            self.hub.stopping.wait()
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
            return self._send(401, headers={"X-Error-Code": "RepoNotFound"})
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
            return self._send(302, headers={"Location": self.hub.redirect_to + self.path})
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
        asked = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").split("-")[0])
        start = 0 if self.hub.ignore_range else asked
        body = content[start:-1] + b"?" if self.hub.corrupt else content[start:]
        headers = {"ETag": f'"{blob_id(path, content)}"', "X-Repo-Commit": commit}
        if start:
            headers["Content-Range"] = f"bytes {start}-{len(content) - 1}/{len(content)}"
        if self.command == "GET":
            self.hub.downloaded.append((path, asked))
        stall = self.hub.stall_after
        self._send(206 if start else 200, body, headers, stall or self.hub.cut_after)
        if stall and stall < len(body):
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
