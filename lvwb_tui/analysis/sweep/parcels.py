"""A plan with the files that it needs, and how another machine runs it."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import byte_size
from lvwb_tui.progress import Progress
from lvwb_tui.records import Prediction, Result
from lvwb_tui.run import events
from lvwb_tui.run.control import Control
from lvwb_tui.run.opening import Opener
from lvwb_tui.run.plan import Plan, anchored, selection
from lvwb_tui.run.worker import Worker
from lvwb_tui.store.results import load_predictions
from lvwb_tui.suites.registry import find_suite
from lvwb_tui.text_files import read_text
from lvwb_tui.version import __version__

MOST_DATA_BYTES = 200_000_000
Files = dict[str, bytes]  # by path within the parcel
_PROMPTS = {"system_prompt": "system-prompt.txt", "chat_template": "chat-template.jinja"}


@dataclass(frozen=True)
class Parcel:
    plan: Plan
    prompts: dict[str, str]  # by field of the plan
    data: str  # the name of the local file or folder that travels, if any
    version: str


@dataclass(frozen=True)
class Receipt:
    result: Result
    predictions: list[Prediction]
    notices: list[str]


def pack(plan: Plan, progress: Progress) -> Parcel:
    """The data is pinned here, or workers might each fall back on different items."""
    chosen = selection(plan)
    workload = find_suite(plan.suite).load(chosen, progress)
    prompts = {field: text for field in _PROMPTS if (text := getattr(chosen, field))}
    if plan.manifest:
        prompts["manifest"] = read_text(Path(plan.manifest).expanduser())
    data = Path(workload.pinned_data).name if workload.data.source == "local" else ""
    return Parcel(replace(anchored(plan), data=workload.pinned_data), prompts, data, __version__)


def data_files(parcel: Parcel) -> Files:
    if not parcel.data:
        return {}
    root = Path(parcel.plan.data)
    inside = [path for path in root.rglob("*") if path.is_file() and _visible(path, root)]
    paths = inside if root.is_dir() else [root]
    if (size := sum(path.stat().st_size for path in paths)) > MOST_DATA_BYTES:
        raise LvwbError(
            f"{root} holds {byte_size(size)}, and at most {byte_size(MOST_DATA_BYTES)} is sent to "
            "a cluster.",
            "Give --data a smaller copy, or a Hub dataset.",
        )
    return {path.relative_to(root.parent).as_posix(): path.read_bytes() for path in paths}


def run_parcel(parcel: Parcel, files: Files, opener: Opener) -> Receipt | LvwbError:
    """On the worker, whose own journal lets a retry there go on where the last try stopped."""
    if parcel.version != __version__:
        return LvwbError(
            f"The worker has lvwb {__version__}, and this machine {parcel.version}.",
            "Install the same version on both.",
        )
    notices = []

    def listen(event: events.Event) -> None:
        if isinstance(event, events.Noticed):
            notices.append(event.text)

    with tempfile.TemporaryDirectory(prefix="lvwb-") as folder:
        ending = Worker(_unpack(parcel, files, Path(folder)), Control(), listen, opener, "").work()
        if isinstance(ending, events.RunFinished):
            return Receipt(ending.result, load_predictions(ending.path), notices)
    assert isinstance(ending, events.RunFailed)
    return LvwbError(f"On the worker: {ending.error.cause}", ending.error.next_step)


def _unpack(parcel: Parcel, files: Files, folder: Path) -> Plan:
    for name, content in files.items():
        (path := folder / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    places = {"out": folder / "results"}
    for field, text in parcel.prompts.items():
        places[field] = folder / _PROMPTS.get(field, "manifest.yaml")
        places[field].write_bytes(text.encode())
    if parcel.data:
        places["data"] = folder / "data" / parcel.data
    return replace(parcel.plan, **{field: str(path) for field, path in places.items()})


def _visible(path: Path, root: Path) -> bool:
    """Hidden files, such as .git and .env, are no part of the data."""
    return not any(part.startswith(".") for part in path.relative_to(root).parts)
