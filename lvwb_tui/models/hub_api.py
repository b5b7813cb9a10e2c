"""Requests to the Hub, and what each of its failures means for the user.

huggingface_hub supplies the token only: its downloads neither resume after an interruption nor
stop promptly, and it fixes its settings at import.
"""

import os
import re
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar
from urllib.parse import quote

import httpx

from lvwb_tui.errors import LvwbError
from lvwb_tui.models.background import in_background
from lvwb_tui.models.hub_cache import COMMIT, Listing, Repo, cached_model_ids, is_safe_path
from lvwb_tui.models.presets import model_presets
from lvwb_tui.models.reference import did_you_mean, nearby_paths
from lvwb_tui.progress import Progress, no_progress
from lvwb_tui.version import __version__

T = TypeVar("T")

PATIENT_SECONDS = 20.0
HURRIED_SECONDS = 3.0  # when a cached copy can stand in
_LOG_IN = "log in with `hf auth login` or set HF_TOKEN"


class HubUnavailable(LvwbError):
    """No answer, or one that may be different in a moment."""


def list_repo(
    repo: Repo, progress: Progress = no_progress, seconds: float = PATIENT_SECONDS
) -> Listing:
    def ask(client: httpx.Client) -> Listing:
        base = f"/api/{repo.kind}s/{repo.id}"
        commit = _get(client, f"{base}/revision/{quote(repo.revision, safe='')}", repo).json()[
            "sha"
        ]
        if not COMMIT.fullmatch(commit):
            raise ValueError(commit)
        files = [
            entry
            for entry in _pages(client, f"{base}/tree/{commit}?recursive=true", repo)
            if entry["type"] == "file" and is_safe_path(entry["path"])
        ]
        ids = {entry["path"]: (entry.get("lfs") or entry)["oid"] for entry in files}
        return Listing(
            repo,
            commit,
            sizes={entry["path"]: int(entry["size"]) for entry in files},
            # A gated repo masks its ids until access is granted.
            blobs={path: id_ for path, id_ in ids.items() if re.fullmatch("[0-9a-f]{40,64}", id_)},
        )

    return _ask(ask, repo.id, lambda: progress(f"Looking up {repo.id}", 0, 0), seconds)


def search_models(query: str, limit: int, parse: Callable[[Any], T]) -> list[T]:
    def ask(client: httpx.Client) -> list[T]:
        params: dict[str, str | int] = {"search": query, "limit": limit, "sort": "downloads"}
        response = client.get("/api/models", params=params)
        if not response.is_success:
            raise LvwbError(
                f"The Hub refused the search (HTTP {response.status_code}).",
                "Type the model's id as org/name instead.",
            )
        return [parse(entry) for entry in response.json()]

    return _ask(ask, "a search", lambda: None, PATIENT_SECONDS)


def stream_file(
    listing: Listing, path: str, start: int
) -> Generator[tuple[int, bytes], None, None]:
    """Pieces of a file, each with its offset: a server may ignore `start` and begin at zero."""
    repo = listing.repo
    prefix = "/datasets" if repo.kind == "dataset" else ""
    url = f"{prefix}/{repo.id}/resolve/{listing.commit}/{quote(path)}"
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
    with _client(repo.id) as client, client.stream("GET", url, headers=headers) as response:
        _check(response, repo, path)
        offset = start if response.status_code == httpx.codes.PARTIAL_CONTENT else 0
        for piece in response.iter_bytes():
            yield offset, piece
            offset += len(piece)


def _ask(
    work: Callable[[httpx.Client], T], subject: str, tick: Callable[[], None], seconds: float
) -> T:
    deadline = time.monotonic() + seconds

    def answer() -> Generator[T, None, None]:
        with _client(subject) as client:
            try:
                yield work(client)
            except (ValueError, LookupError, TypeError, AttributeError):
                raise _unreachable(subject, "something else answered in its place") from None

    def tick_until_deadline() -> None:
        tick()
        if time.monotonic() > deadline:
            raise _unreachable(subject, f"no answer in {seconds:g} seconds")

    tick()
    (result,) = in_background(answer(), tick_until_deadline)
    return result


@contextmanager
def _client(subject: str) -> Iterator[httpx.Client]:
    for switch in ("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"):
        if _is_on(switch):
            raise LvwbError(
                f"The Hub is needed for {subject}, but {switch} is set.",
                f"Unset {switch}, or choose something that is already downloaded.",
            )
    # The text of these exceptions can quote a header or a signed address, so it is never shown.
    try:
        with _new_client() as client:
            yield client
    except httpx.TimeoutException:
        raise _unreachable(subject, "the connection timed out") from None
    except (httpx.InvalidURL, httpx.UnsupportedProtocol):
        raise LvwbError("HF_ENDPOINT is not a web address.", "Correct it or unset it.") from None
    except httpx.HTTPError as error:
        untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
        reason = "its certificate is not trusted" if untrusted else "the connection failed"
        raise _unreachable(subject, reason) from None


def _new_client() -> httpx.Client:
    headers = {"User-Agent": f"lvwb/{__version__}"} | _authorization()
    patience = os.environ.get("HF_HUB_DOWNLOAD_TIMEOUT", "")
    try:
        return httpx.Client(
            base_url=os.environ.get("HF_ENDPOINT") or "https://huggingface.co",
            headers=headers,  # httpx drops the token when a redirect leaves the host
            follow_redirects=True,
            timeout=httpx.Timeout(int(patience) if patience.isdecimal() else 30, connect=8),
        )
    except (ImportError, ValueError, OSError):
        raise LvwbError(
            "The proxy or certificate settings in the environment cannot be used.",
            "Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE; a SOCKS proxy needs httpx[socks].",
        ) from None


def _authorization() -> dict[str, str]:
    from huggingface_hub import get_token

    if _is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN"):
        return {}
    try:
        token = get_token()
    except (OSError, ValueError):  # public repos need none
        return {}
    if token and not re.fullmatch(r"[!-~]+", token):
        raise LvwbError(
            "Your Hub token has characters that no token has.", f"Copy it afresh, then {_LOG_IN}."
        )
    return {"Authorization": f"Bearer {token}"} if token else {}


def _is_on(variable: str) -> bool:
    return os.environ.get(variable, "").upper() in ("1", "ON", "YES", "TRUE")


def _get(client: httpx.Client, url: str, repo: Repo) -> httpx.Response:
    response = client.get(url)
    _check(response, repo)
    return response


def _pages(client: httpx.Client, url: str, repo: Repo) -> Iterator[Any]:
    while True:
        response = _get(client, url, repo)
        yield from response.json()
        if "next" not in response.links:
            return
        # Only the cursor is taken: a mirror's link can name the Hub that it mirrors.
        url = f"{url.partition('?')[0]}?{response.links['next']['url'].partition('?')[2]}"


def _unreachable(subject: str, reason: str) -> HubUnavailable:
    return HubUnavailable(
        f"The Hub cannot be reached for {subject}: {reason}.",
        "Check your network, proxy and HF_ENDPOINT, or choose something already downloaded.",
    )


def _check(response: httpx.Response, repo: Repo, path: str = "") -> None:
    if response.is_success:
        return
    status, code = response.status_code, response.headers.get("X-Error-Code", "")
    if code == "GatedRepo":
        raise LvwbError(
            f"{repo.id} is gated, and you have not been given access.",
            f"Accept its terms on its Hub page, then {_LOG_IN}.",
        )
    if status in (408, 429) or status >= 500:
        raise HubUnavailable(
            f"The Hub is busy or down (HTTP {status} for {repo.id}).", "Try again in a few minutes."
        )
    if path and status == 404:
        raise LvwbError(f"The Hub lists {path} in {repo.id} but does not serve it.", "Try later.")
    # Mirrors send a bare 404 for a missing repo and a missing revision alike.
    if code == "RevisionNotFound" or (status == 404 and not code and repo.revision != "main"):
        raise LvwbError(
            f"The Hub has no revision {repo.revision} of {repo.id}.",
            "Name one of its branches, tags or commits, or leave the revision out.",
        )
    if status in (401, 404):
        raise LvwbError(
            f"The Hub has no {repo.kind} {repo.id} that you may see.",
            _near_names(repo) or f"Check the spelling; if it is private, {_LOG_IN}.",
        )
    raise LvwbError(
        f"The Hub, or a proxy before it, refused {repo.id} (HTTP {status}).",
        _near_names(repo) or "Check the spelling, and that your token and network allow it.",
    )


def _near_names(repo: Repo) -> str:
    known = {preset.repo for preset in model_presets()} | set(cached_model_ids())
    if repo.kind != "model" or repo.id in known:
        return ""
    question = did_you_mean(repo.id, [*known, *nearby_paths(repo.id)], cutoff=0.92)
    return question and f"{question} If it is private, {_LOG_IN}."
