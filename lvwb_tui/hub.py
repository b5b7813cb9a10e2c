"""Lists, searches and downloads Hub repos through huggingface_hub, and reads its cache.

The library is slow to import, so each function imports the part that it needs.
"""

import contextlib
import logging
import math
import os
import re
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any, Literal, TypeVar
from urllib.parse import quote

from lvwb_tui.background import run_in_background
from lvwb_tui.errors import Cancelled, LvwbError
from lvwb_tui.files import replace_file
from lvwb_tui.progress import Progress, no_progress

if TYPE_CHECKING:
    from huggingface_hub.errors import HfHubHTTPError

T = TypeVar("T")

REPO_ID = r"[A-Za-z0-9_][A-Za-z0-9_.-]*/[A-Za-z0-9_][A-Za-z0-9_.-]*"
LOG_IN = "log in with `hf auth login` or set HF_TOKEN"
TIMEOUT_SECONDS = 10.0
CACHED_TIMEOUT_SECONDS = 3.0  # when a cached copy can stand in
_COMMIT = re.compile(r"[0-9a-f]{40}")


class HubUnavailable(LvwbError):
    """The Hub gave no answer, or one that may be different in a moment."""


class HubRefused(LvwbError):
    """The Hub does not have a repo, or will not show it. Its name may be mistyped."""


@dataclass(frozen=True)
class Repo:
    """A model or dataset on the Hub, at a branch, tag or commit."""

    id: str
    kind: Literal["model", "dataset"] = "model"
    revision: str = "main"

    def __post_init__(self) -> None:
        if not re.fullmatch(REPO_ID, self.id):
            raise LvwbError(f"{self.id} is not a Hub id.", "Write it as org/name.")
        if not is_safe_path(self.revision):
            raise LvwbError(
                f"{self.revision} is not a revision.", "Name a branch, a tag or a commit."
            )

    @property
    def folder(self) -> Path:
        return cache_folder() / f"{self.kind}s--{self.id.replace('/', '--')}"


@dataclass(frozen=True)
class Listing:
    """The files of a repo at one commit."""

    repo: Repo
    commit: str
    sizes: dict[str, int]
    blobs: dict[str, str] = field(default_factory=dict)  # the SHA-256 of each large file

    @property
    def snapshot(self) -> Path:
        return self.repo.folder / "snapshots" / self.commit

    def has(self, path: str) -> bool:
        return file_size(self.snapshot / path) == self.sizes[path]


@dataclass(frozen=True)
class HubModel:
    """One result of a search."""

    repo: str
    downloads: int
    has_gguf: bool


def is_safe_path(path: str) -> bool:
    """Return whether a name from outside stays inside the folder that it is joined to."""
    return not re.search(r"[\\:\x00]", path) and not {"", ".", ".."} & set(path.split("/"))


def file_size(path: Path) -> int | None:
    """Return a file's size, or None if there is no such file or it cannot be seen."""
    try:
        return path.stat().st_size if path.is_file() else None
    except OSError:
        return None


# The cache. The library's scan_cache_dir reads every repo on each call, which is too slow here.


def cache_folder() -> Path:
    return Path(_library_settings().HF_HUB_CACHE).absolute()


def cached_commit(repo: Repo) -> str:
    """Return the commit that the revision was last seen at, or an empty string."""
    try:
        commit = (repo.folder / "refs" / repo.revision).read_text(encoding="utf-8").strip()
    except (OSError, ValueError):
        commit = repo.revision
    return commit if _COMMIT.fullmatch(commit) else ""


def cached_listing(repo: Repo) -> Listing | None:
    """List those files of a revision that are on this disk."""
    if not (commit := cached_commit(repo)):
        return None
    snapshot = repo.folder / "snapshots" / commit
    sizes = {
        (Path(folder) / name).relative_to(snapshot).as_posix(): size
        for folder, _, names in os.walk(snapshot)
        for name in names
        if (size := file_size(Path(folder) / name)) is not None
    }
    return Listing(repo, commit, sizes) if sizes else None


def cached_models() -> list[Repo]:
    """Return each cached snapshot of each model, with its main branch first."""
    repos = []
    with contextlib.suppress(OSError, LvwbError):
        for snapshot in sorted(cache_folder().glob("models--*/snapshots/*")):
            name = snapshot.parents[1].name.removeprefix("models--").replace("--", "/")
            if re.fullmatch(REPO_ID, name) and _COMMIT.fullmatch(snapshot.name):
                is_main = snapshot.name == cached_commit(Repo(name))
                repos.append(Repo(name, revision="main" if is_main else snapshot.name))
    return sorted(repos, key=lambda repo: (repo.id, repo.revision != "main"))


def remember_commit(listing: Listing) -> None:
    """Point the cached revision at this commit. Call it once the files are all there."""
    repo = listing.repo
    if cached_commit(repo) != listing.commit:
        with contextlib.suppress(OSError):  # a read-only cache is still usable
            replace_file(repo.folder / "refs" / repo.revision, listing.commit.encode())


# Requests


def list_repo(repo: Repo, progress: Progress = no_progress, seconds: float = math.inf) -> Listing:
    """Ask the Hub for a revision's commit and files, and give up after `seconds`."""

    def ask(_: Event) -> Listing:
        from huggingface_hub import HfApi, RepoFile, hf_raise_for_status, utils

        api = HfApi()
        # This is the request of HfApi.repo_info, which would not wait out a rate limit.
        answer = utils.http_backoff(  # type: ignore[attr-defined]
            "GET",
            f"{api.endpoint}/api/{repo.kind}s/{repo.id}/revision/{quote(repo.revision, safe='')}",
            headers=utils.build_hf_headers(),  # type: ignore[attr-defined]
            timeout=TIMEOUT_SECONDS,
            retry_on_exceptions=(),  # a machine with no network should hear so at once
        )
        hf_raise_for_status(answer)
        if not _COMMIT.fullmatch(commit := answer.json()["sha"]):
            raise ValueError(commit)
        tree = api.list_repo_tree(repo.id, recursive=True, revision=commit, repo_type=repo.kind)
        files = [file for file in tree if isinstance(file, RepoFile) and is_safe_path(file.path)]
        sizes = {file.path: int(file.size) for file in files}
        return Listing(repo, commit, sizes, {f.path: f.lfs.sha256 for f in files if f.lfs})

    return _call(ask, repo, lambda: progress(f"Looking up {repo.id}", 0, 0), seconds)


def listing_or_cached(repo: Repo, cached: T | None, progress: Progress) -> Listing | T:
    """List a repo, but return `cached`, if there is one, when the Hub fails or is slow."""
    if not cached:
        return list_repo(repo, progress)
    try:
        return list_repo(repo, progress, CACHED_TIMEOUT_SECONDS)
    except LvwbError:
        return cached


def search_models(query: str, limit: int = 30) -> list[HubModel]:
    """Return the models whose id contains the query, the most downloaded first."""

    def ask(_: Event) -> list[HubModel]:
        from huggingface_hub import HfApi

        found = HfApi().list_models(search=query.strip(), sort="downloads", limit=limit)
        return [HubModel(m.id, m.downloads or 0, "gguf" in (m.tags or ())) for m in found]

    return _call(ask, None, lambda: None, TIMEOUT_SECONDS)


def download(listing: Listing, paths: Sequence[str], progress: Progress) -> None:
    """Fetch, in the order given, those of `paths` that the snapshot lacks."""
    if not (missing := [path for path in paths if not listing.has(path)]):
        return
    repo, total, done = listing.repo, sum(listing.sizes[path] for path in missing), 0

    def fetch(abandoned: Event) -> None:
        from huggingface_hub import hf_hub_download

        class ByteCounter(contextlib.AbstractContextManager["ByteCounter"]):
            """Takes the place of the library's progress bar, and stops an abandoned download."""

            def __init__(self, **_: object) -> None: ...

            def __exit__(self, *_: object) -> None: ...

            def update(self, count: int) -> None:
                nonlocal done
                done += count
                if abandoned.is_set():
                    raise Cancelled

        for path in missing:
            before, size = done, listing.sizes[path]
            hf_hub_download(
                repo.id,
                path,
                repo_type=repo.kind,
                revision=listing.commit,
                force_download=file_size(listing.snapshot / path) not in (None, size),
                tqdm_class=ByteCounter,
            )
            # A file whose blob was already cached has counted no bytes.
            ByteCounter().update(before + size - done)

    def report() -> None:
        progress(f"Downloading {repo.id}", min(done, total), total)

    _call(fetch, repo, report, math.inf)
    report()


@cache
def _library_settings() -> Any:
    """Import huggingface_hub's constants, which it reads from the environment once."""
    warnings.filterwarnings("ignore", module="huggingface_hub.constants")
    try:
        from huggingface_hub import constants
    except ValueError:
        raise LvwbError(
            "HF_HUB_DOWNLOAD_TIMEOUT or HF_HUB_ETAG_TIMEOUT is not a whole number.",
            "Give it in seconds, or unset it.",
        ) from None
    return constants


def _configure_library() -> None:
    """Keep the library off the terminal, and make its downloads easy to follow and to stop."""
    settings = _library_settings()
    settings.DOWNLOAD_CHUNK_SIZE = 1 << 16  # it reports, and can be stopped, once for each chunk
    settings.HF_HUB_DISABLE_XET = True  # only Ctrl+C in its own thread stops a Xet download
    warnings.filterwarnings("ignore", module="huggingface_hub")
    warnings.filterwarnings("error", "Not enough free disk space", module="huggingface_hub")
    for module in ("file_download", "hf_api", "utils"):
        logging.getLogger(f"huggingface_hub.{module}").setLevel(logging.CRITICAL)


def _call(
    work: Callable[[Event], T], repo: Repo | None, tick: Callable[[], None], seconds: float
) -> T:
    """Run a call to the library so that `tick` can cancel it. Without a repo it is a search."""
    deadline = time.monotonic() + seconds

    def explained(abandoned: Event) -> T:
        _configure_library()
        from httpx2 import HTTPError, InvalidURL
        from huggingface_hub import get_session

        try:
            get_session()
        except (ImportError, InvalidURL, OSError, ValueError):
            raise LvwbError(
                "The proxy or certificate settings in the environment cannot be used.",
                "Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE; a SOCKS proxy needs socksio.",
            ) from None
        unexpected_answer = (AttributeError, LookupError, RuntimeError, TypeError, ValueError)
        try:
            return work(abandoned)
        except (HTTPError, InvalidURL, OSError, UserWarning, *unexpected_answer) as error:
            # The library's text can quote a header or a signed address, so it is not passed on.
            raise _explain(error, repo) from None

    def tick_until_deadline() -> None:
        tick()
        if time.monotonic() > deadline:
            raise _unreachable(repo, f"no answer in {seconds:g} seconds")

    return run_in_background(explained, tick_until_deadline)


# What the library's exceptions mean for the user


def _explain(error: BaseException, repo: Repo | None) -> LvwbError:
    import httpx2
    from huggingface_hub import errors

    # A download wraps the failure of its first request in one of these.
    if type(error) in (errors.LocalEntryNotFoundError, ValueError) and error.__cause__:
        error = error.__cause__
    match error:
        case errors.HfHubHTTPError():
            return _explain_status(error, repo)
        case errors.OfflineModeIsEnabled():
            switch = "HF_HUB_OFFLINE" if os.getenv("HF_HUB_OFFLINE") else "TRANSFORMERS_OFFLINE"
            return LvwbError(
                f"The Hub is needed for {repo.id if repo else 'a search'}, but {switch} is set.",
                f"Unset {switch}, or choose something that is already downloaded.",
            )
        case httpx2.InvalidURL() | httpx2.UnsupportedProtocol():
            return LvwbError("HF_ENDPOINT is not a web address.", "Correct it or unset it.")
        case httpx2.LocalProtocolError() | UnicodeEncodeError():
            return LvwbError(
                "Your Hub token has characters that no token has.",
                f"Copy it afresh, then {LOG_IN}.",
            )
        case httpx2.HTTPError() | RuntimeError():  # the second when its client has been closed
            untrusted = "certificate" in str(error).lower()
            reason = "its certificate is not trusted" if untrusted else "the connection failed"
            return _unreachable(repo, reason)
        case UserWarning():
            return LvwbError(str(error), "Make room there, or set HF_HUB_CACHE to another disk.")
        case OSError(strerror=str(reason)):
            return LvwbError(
                f"{error.filename or cache_folder()} cannot be written or read ({reason}).",
                "Check its permissions and free space, or set HF_HOME to another folder.",
            )
    return _unreachable(repo, "something else answered in its place")


def _explain_status(error: "HfHubHTTPError", repo: Repo | None) -> LvwbError:
    from huggingface_hub import errors

    status, request = error.response.status_code, error.response.request
    subject = repo.id if repo else "a search"
    # With a token that it accepts, the Hub answers 403 or 404 for what it will not show.
    if status == 401 and "Authorization" in request.headers:
        reason = (error.server_message or "HTTP 401").partition("\n")[0].rstrip(".")
        return LvwbError(
            f"The Hub does not accept your token ({reason}).",
            f"Get a new one, then {LOG_IN}. Public repos need no token.",
        )
    if status in (408, 429) or status >= 500:
        state = "limiting your requests" if status == 429 else "busy or down"
        return HubUnavailable(
            f"The Hub is {state} (HTTP {status} for {subject}).", "Try again in a few minutes."
        )
    if not repo:
        return LvwbError(f"The Hub refused the search (HTTP {status}).", "Type the id instead.")
    if isinstance(error, errors.GatedRepoError):
        return LvwbError(
            f"{repo.id} is gated, and you have not been given access.",
            f"Accept its terms on its Hub page, then {LOG_IN}.",
        )
    if status == 404 and "/resolve/" in request.url.path:
        name = request.url.path.rpartition("/")[2]
        return LvwbError(f"The Hub lists {name} in {repo.id} but does not serve it.", "Try later.")
    # Mirrors send a bare 404 for a missing repo and a missing revision alike.
    is_bare_404 = status == 404 and not isinstance(error, errors.RepositoryNotFoundError)
    if isinstance(error, errors.RevisionNotFoundError) or (is_bare_404 and repo.revision != "main"):
        return LvwbError(
            f"The Hub has no revision {repo.revision} of {repo.id}.",
            "Name one of its branches, tags or commits, or leave the revision out.",
        )
    if status in (401, 404):
        return HubRefused(
            f"The Hub has no {repo.kind} {repo.id} that you may see.",
            f"Check the spelling; if it is private, {LOG_IN}.",
        )
    return HubRefused(
        f"The Hub, or a proxy before it, refused {repo.id} (HTTP {status}).",
        "Check the spelling, and that your token and network allow it.",
    )


def _unreachable(repo: Repo | None, reason: str) -> HubUnavailable:
    return HubUnavailable(
        f"The Hub cannot be reached for {repo.id if repo else 'a search'}: {reason}.",
        "Check your network, proxy and HF_ENDPOINT, or choose something already downloaded.",
    )
