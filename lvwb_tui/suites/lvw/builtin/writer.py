"""Writes the built-in data, with its dataset card, as a folder that `datasets` reads."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from lvwb_tui.errors import LvwbError
from lvwb_tui.files import expand, read_text, replace_file
from lvwb_tui.suites.lvw.builtin.rows import SPLITS, WORKFLOWS, Row, decide_rows, generated_rows

DEFAULT_CONFIG = "decide_all"
_FEATURES = {str: "dtype: string", int: "dtype: int64", float: "dtype: float64"}
_BODY = """
# lvwb built-in dataset

Written by `lvwb dataset`, in the column layout of LvW-bench. Programs generate every case and
compute every answer. These are not the official LvW-bench items, and scores on them do not
compare with its leaderboard.

```python
from datasets import load_dataset

decisions = load_dataset("path/to/this/folder")
calendar = load_dataset("path/to/this/folder", "calendar", split="train")
```

`state`, `questions`, `gold`, `factors` and `meta` hold JSON text. Never show `factors` to a model.
Each generated item records its seed in `meta`; the decide workflows do not depend on the seed.

| Config | Split | Rows |
|---|---|---|
"""
# Lists the digests of what we wrote, so that a later call can tell our files from the user's.
MANIFEST = ".lvwb-dataset"
_MANIFEST_HEADING = "Digests of the files that lvwb wrote here and may replace:"
_REASON_SUBSET = 40


def dataset_card(configs: Mapping[str, Mapping[str, Sequence[Row]]]) -> str:
    lines = ["---", "license: mit", "language:", "- en", "pretty_name: lvwb built-in", "configs:"]
    for config, splits in configs.items():
        lines.append(f"- config_name: {config}")
        if config == DEFAULT_CONFIG:
            lines.append("  default: true")
        lines.append("  data_files:")
        for split in splits:
            lines += [f"  - split: {split}", f"    path: {config}/{split}.jsonl"]
    # Declared types keep a reader from guessing, say, a timestamp for an answer that is a date.
    lines.append("dataset_info:")
    for config, splits in configs.items():
        lines += [f"- config_name: {config}", "  features:"]
        for column, value in splits["test"][0].items():
            feature = "sequence: string" if isinstance(value, list) else _FEATURES[type(value)]
            lines += [f"  - name: {column}", f"    {feature}"]
    table = "".join(
        f"| `{config}` | {split} | {len(rows)} |\n"
        for config, splits in configs.items()
        for split, rows in splits.items()
    )
    return "\n".join([*lines, "---", _BODY]) + table


def write_dataset(folder: Path, seed: int = 0) -> dict[str, int]:
    """Write every config and a dataset card, and return the row count of each `config/split`."""
    folder = expand(folder)
    configs = _configs(seed)
    tables = {
        f"{config}/{split}": rows
        for config, splits in configs.items()
        for split, rows in splits.items()
    }
    texts = {
        f"{name}.jsonl": "".join(json.dumps(row) + "\n" for row in rows)
        for name, rows in tables.items()
    }
    texts["README.md"] = dataset_card(configs)
    try:
        _write_files(folder, {folder / name: text.encode() for name, text in texts.items()})
    except OSError as error:
        raise LvwbError(
            f"The dataset could not be written to {folder} ({error.strerror or error}).",
            "Choose a folder that you can write to, on a disk with free space.",
        ) from error
    return {name: len(rows) for name, rows in tables.items()}


def _configs(seed: int) -> dict[str, dict[str, list[Row]]]:
    decide = {name: {split: decide_rows(name, split) for split in SPLITS} for name in WORKFLOWS}
    joined = {
        split: [_without_flat_columns(row) for name in WORKFLOWS for row in decide[name][split]]
        for split in SPLITS
    }
    generated = generated_rows(seed)
    subset = [generated[i * len(generated) // _REASON_SUBSET] for i in range(_REASON_SUBSET)]
    return {
        DEFAULT_CONFIG: joined,
        **decide,
        "generated": {"test": generated},
        "generative_all": {"test": generated},
        "reason_subset": {"test": subset},
    }


def _without_flat_columns(row: Row) -> Row:
    return {column: value for column, value in row.items() if "__" not in column}


def _write_files(folder: Path, files: dict[Path, bytes]) -> None:
    manifest = folder / MANIFEST
    ours = _recorded_digests(manifest) | {_digest(content) for content in files.values()}
    for path in files:
        if path.parent.is_file():
            raise _in_the_way(path.parent)
        if _occupied(path) and not (_is_plain_file(path) and _digest(path.read_bytes()) in ours):
            raise _in_the_way(path)
    # The manifest goes first and keeps the old digests, so an interrupted call can be repeated.
    replace_file(manifest, "\n".join([_MANIFEST_HEADING, *sorted(ours), ""]).encode())
    for path, content in files.items():
        replace_file(path, content)


def _recorded_digests(manifest: Path) -> set[str]:
    if not _occupied(manifest):
        return set()
    if _is_plain_file(manifest):
        lines = read_text(manifest).splitlines()
        if lines[:1] == [_MANIFEST_HEADING]:
            return set(lines[1:])
    raise _in_the_way(manifest)


def _occupied(path: Path) -> bool:
    return path.is_symlink() or path.exists()


def _is_plain_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _digest(content: bytes) -> str:
    # A Git checkout on Windows changes the line endings, which is not an edit.
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def _in_the_way(path: Path) -> LvwbError:
    return LvwbError(
        f"{path} already exists, and lvwb did not write it or it has been edited since.",
        "Choose an empty folder, or move that file away; nothing was changed.",
    )
