"""Any Hub dataset. lvwb's own downloader fetches it, so a fetch can be cancelled and resumed."""

from pathlib import Path

from lvwb_tui.data.dataset import OwnDataset
from lvwb_tui.data.hub_layout import CARD, Layout, find_layout, load_files
from lvwb_tui.data.options import Options
from lvwb_tui.data.table import Table, check_size
from lvwb_tui.data.table_files import read_table
from lvwb_tui.errors import check_choice
from lvwb_tui.models.download import download
from lvwb_tui.models.hub_cache import Listing
from lvwb_tui.progress import Progress

_USUAL_SPLITS = ("test", "validation", "dev", "train")
_READ_HERE = (".parquet", ".csv", ".tsv", ".json", ".jsonl", ".ndjson")
_last: dict[tuple[Path, Options], OwnDataset] = {}  # set-up asks again after every change


def open_hub(listing: Listing, options: Options, progress: Progress) -> OwnDataset:
    if dataset := _last.get((listing.snapshot, options)):
        return dataset
    download(listing, [CARD] if CARD in listing.sizes else [], progress)
    progress(f"Reading {listing.repo.id}", 0, 0)
    layout = find_layout(listing, options.config)
    split = options.split or next(s for s in (*_USUAL_SPLITS, *layout.splits) if s in layout.splits)
    check_choice(f"split of {listing.repo.id}", split, layout.splits)
    dataset = OwnDataset(_table(listing, layout, split, options, progress), options)
    if split == "train" and not options.split:
        dataset.notices.append(f"{listing.repo.id} has no test split, so its train split is asked.")
    if dataset.sets("decide") and split != "train" and "train" in layout.splits:
        dataset.add_train(_table(listing, layout, "train", options, progress), options)
    _last.clear()
    _last[listing.snapshot, options] = dataset
    return dataset


def _table(
    listing: Listing, layout: Layout, split: str, options: Options, progress: Progress
) -> Table:
    paths = layout.splits[split]
    check_size(
        f"The {split} split of {listing.repo.id}", sum(listing.sizes[path] for path in paths)
    )
    download(listing, paths, progress)
    if all(path.endswith(_READ_HERE) for path in paths):
        # `datasets` would turn a CSV's 007 into 7 and its None into nothing.
        table, *others = (read_table(listing.snapshot / path, options, path) for path in paths)
        for other in others:
            table.columns |= other.columns
            table.repeated |= other.repeated
            table.notices += other.notices
            for row in other.rows:
                table.add(row)
    else:
        table = load_files(listing.repo.id, layout, [listing.snapshot / path for path in paths])
    table.name = listing.repo.id
    table.class_names = layout.class_names | table.class_names
    table.facts |= {"config": layout.config, "split": split}
    return table
