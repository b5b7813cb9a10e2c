"""Finds a Hub dataset's configs and splits, and reads one as a table.

It is shown a stand-in folder: the repo's card and an empty file for each data file. So nothing is
downloaded before it is needed, and there is no script for it to run.
"""

import logging
import shutil
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lvwb_tui.data.dataset import OwnDataset
from lvwb_tui.data.hub_media import fetch_media
from lvwb_tui.data.nested import add_nested_columns
from lvwb_tui.data.options import Options
from lvwb_tui.data.sources import Snapshot
from lvwb_tui.data.table import Table, check_row_count, check_size
from lvwb_tui.data.table_files import add_arrow_rows, class_names, read_table
from lvwb_tui.data.yaml_text import Loader, TooLarge
from lvwb_tui.errors import LvwbError, check_choice
from lvwb_tui.files import add_notice, collected_notices, read_text
from lvwb_tui.hub import is_safe_path
from lvwb_tui.progress import Progress

_CARD = "README.md"
_MAX_CARD_MIB = 16
_USUAL_CONFIGS = ("default", "all", "main")
_DATA_SUFFIXES = {".parquet", ".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".arrow"}
_OWN_METADATA = ("dataset_infos.json", "dataset_info.json", "state.json", "dataset_dict.json")
_USUAL_SPLITS = ("test", "validation", "dev", "train")
_READ_HERE = (".parquet", ".csv", ".tsv", ".json", ".jsonl", ".ndjson")
_last: dict[tuple[Path, Options], OwnDataset] = {}  # set-up asks again after every change


@dataclass(frozen=True)
class Layout:
    config: str
    builder: str  # the reader that `datasets` would use
    splits: dict[str, list[str]]
    class_names: dict[str, list[str]]


def find_layout(snapshot: Snapshot, config: str) -> Layout:
    name = snapshot.repo
    paths = [
        path
        for path in snapshot.sizes
        if _DATA_SUFFIXES.intersection(Path(path).suffixes[-2:]) and path not in _OWN_METADATA
    ]
    if not paths:
        script = any(path.endswith(".py") for path in snapshot.sizes)
        raise LvwbError(
            f"{name} has no parquet, CSV, JSON or Arrow files"
            + (", only a loading script, which lvwb never runs." if script else "."),
            f"Try its parquet copy: --data {name}@refs/convert/parquet.",
        )
    card = snapshot.fetch([_CARD])[0] if _CARD in snapshot.sizes else None
    with _datasets(name) as (datasets, scratch):
        folder = scratch / "repo"
        for path in paths:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).touch()
        default = _check_card(name, Path(shutil.copyfile(card, folder / _CARD))) if card else ""
        configs = datasets.get_dataset_config_names(str(folder))
        config = config or default or _usual_config(name, configs)
        check_choice(f"config of {name}", config, configs)
        builder = datasets.load_dataset_builder(str(folder), config, cache_dir=str(scratch / "c"))
        splits = {
            str(split): [Path(file).relative_to(folder).as_posix() for file in files]
            for split, files in builder.config.data_files.items()
        }
        features = builder.info.features
        return Layout(
            config, builder.name, splits, class_names(features.to_dict() if features else {})
        )


def load_files(name: str, layout: Layout, files: Sequence[Path]) -> Table:
    """Read Arrow or compressed files, which only `datasets` can."""
    table = Table(name, facts={"format": layout.builder})
    with _datasets(name) as (datasets, scratch):
        rows = datasets.load_dataset(
            layout.builder,
            data_files=list(map(str, files)),
            split="train",
            cache_dir=str(scratch),
            keep_in_memory=True,
        )
        check_row_count(name, len(rows))
        check_size(name, rows.data.nbytes)
        table.class_names = class_names(rows.features.to_dict())
        add_arrow_rows(table, rows.to_list())
    return table


def _usual_config(name: str, configs: list[str]) -> str:
    usual = configs if len(configs) == 1 else [c for c in _USUAL_CONFIGS if c in configs]
    if not usual:
        raise LvwbError(
            f"{name} has several configs: {', '.join(configs)}.",
            f"Name one, as in --data-options config={configs[0]}.",
        )
    return usual[0]


def _check_card(name: str, card: Path) -> str:
    """Refuse a card that points outside its repo, and return its default config, if any."""
    from huggingface_hub import DatasetCard

    _check_yaml(name, card)

    def texts(value: Any) -> list[str]:
        if isinstance(value, dict | list):
            inner = value.values() if isinstance(value, dict) else value
            return [text for entry in inner for text in texts(entry)]
        return [value] if isinstance(value, str) else []

    configs = DatasetCard.load(card).data.get("configs") or []
    for path in texts([[c.get("data_files"), c.get("data_dir")] for c in configs]):
        if not is_safe_path(path.removeprefix("./").rstrip("/") or "/"):
            raise LvwbError(
                f"The card of {name} names data outside the repo: {path}.",
                "Download that file yourself, and give it to --data.",
            )
    return next((str(c["config_name"]) for c in configs if c.get("default")), "")


def _check_yaml(name: str, card: Path) -> None:
    """Parse a card's YAML within lvwb's limits, since the libraries that read it next have none."""
    from huggingface_hub.repocard import REGEX_YAML_BLOCK

    if not (block := REGEX_YAML_BLOCK.search(text := read_text(card, _MAX_CARD_MIB))):
        return
    above = text.count("\n", 0, block.start(2))
    try:
        loader = Loader(block[2])
        loader.get_single_node()
    except TooLarge as error:
        raise LvwbError(
            f"The card of {name} is refused at line {above + error.line}: {error}.",
            "Download the file with the questions, and give it to --data.",
        ) from None
    for line, warning in loader.cut_texts:
        add_notice(f"Line {above + line} of the card of {name}: {warning}")


@contextmanager
def _datasets(name: str) -> Iterator[tuple[Any, Path]]:
    """Yield the `datasets` module, kept quiet and offline, and a scratch folder."""
    import datasets

    datasets.disable_progress_bars()
    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
    for logger in ("datasets", "huggingface_hub.repocard"):
        logging.getLogger(logger).setLevel(logging.CRITICAL)
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        warnings.catch_warnings(action="ignore"),
    ):
        try:
            yield datasets, Path(scratch).resolve()
        except LvwbError:
            raise
        except Exception as error:  # a bad card or file can raise nearly anything there
            reason = str(error.__cause__ or error).replace(scratch, "").partition("\n")[0][:200]
            raise LvwbError(
                f"The datasets library cannot read {name}: {reason.rstrip('.')}.",
                "Download the file with the questions, and give it to --data.",
            ) from error


def open_hub(snapshot: Snapshot, options: Options, progress: Progress) -> OwnDataset:
    if dataset := _last.get((snapshot.folder, options)):
        return dataset
    progress(f"Reading {snapshot.repo}", 0, 0)
    with collected_notices() as notices:  # the dataset keeps them, as it is not read again
        layout = find_layout(snapshot, options.config)
    table = read_split(snapshot, layout, options.split, options)
    fetch_media(snapshot, table, options)
    table.notices += notices
    dataset, split = OwnDataset(table, options), table.facts["split"]
    if split == "train" and not options.split:
        dataset.notices.append(f"{snapshot.repo} has no test split, so its train split is asked.")
    if (dataset.sets("decide") or options.shots) and split != "train" and "train" in layout.splits:
        train = read_split(snapshot, layout, "train", options)
        if options.shots:
            fetch_media(snapshot, train, options)
        dataset.add_train(train, options)
    _last.clear()
    _last[snapshot.folder, options] = dataset
    return dataset


def read_split(snapshot: Snapshot, layout: Layout, split: str, options: Options) -> Table:
    """Fetch and read a split. An empty name takes the first of the usual splits."""
    split = split or next(s for s in (*_USUAL_SPLITS, *layout.splits) if s in layout.splits)
    check_choice(f"split of {snapshot.repo}", split, layout.splits)
    paths = layout.splits[split]
    check_size(f"The {split} split of {snapshot.repo}", sum(snapshot.sizes[path] for path in paths))
    files = snapshot.fetch(paths)
    if all(path.endswith(_READ_HERE) for path in paths):
        # `datasets` would turn a CSV's 007 into 7 and its None into nothing.
        table, *others = (read_table(snapshot.folder / path, options, path) for path in paths)
        for other in others:
            table.columns |= other.columns
            table.repeated |= other.repeated
            table.notices += other.notices
            for row in other.rows:
                table.add(replace(row, folder=other.folder))
    else:
        table = load_files(snapshot.repo, layout, files)
        add_nested_columns(table, options)
    table.name, table.root = snapshot.repo, snapshot.folder
    table.folder = table.folder or files[0].parent
    table.class_names = layout.class_names | table.class_names
    table.facts |= {"config": layout.config, "split": split}
    return table
