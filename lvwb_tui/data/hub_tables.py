"""Reads a split of any Hub dataset as a table, and as items."""

from pathlib import Path

from lvwb_tui.data.dataset import OwnDataset
from lvwb_tui.data.hub import Snapshot
from lvwb_tui.data.hub_layout import Layout, find_layout, load_files
from lvwb_tui.data.options import Options
from lvwb_tui.data.table import Table, check_size
from lvwb_tui.data.table_files import read_table
from lvwb_tui.errors import check_choice
from lvwb_tui.progress import Progress

_USUAL_SPLITS = ("test", "validation", "dev", "train")
_READ_HERE = (".parquet", ".csv", ".tsv", ".json", ".jsonl", ".ndjson")
_last: dict[tuple[Path, Options], OwnDataset] = {}  # set-up asks again after every change


def open_hub(snapshot: Snapshot, options: Options, progress: Progress) -> OwnDataset:
    if dataset := _last.get((snapshot.folder, options)):
        return dataset
    progress(f"Reading {snapshot.repo}", 0, 0)
    layout = find_layout(snapshot, options.config)
    table = read_split(snapshot, layout, options.split, options)
    dataset, split = OwnDataset(table, options), table.facts["split"]
    if split == "train" and not options.split:
        dataset.notices.append(f"{snapshot.repo} has no test split, so its train split is asked.")
    if dataset.sets("decide") and split != "train" and "train" in layout.splits:
        dataset.add_train(read_split(snapshot, layout, "train", options), options)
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
                table.add(row)
    else:
        table = load_files(snapshot.repo, layout, files)
    table.name = snapshot.repo
    table.class_names = layout.class_names | table.class_names
    table.facts |= {"config": layout.config, "split": split}
    return table
