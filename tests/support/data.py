"""Small datasets, and one with the official layout and counts for the fake Hub to serve."""

import functools
import json

from lvwb_tui import official
from lvwb_tui.suites.lvw.builtin import WORKFLOWS, decide_rows


def item_row(config, number, **fields):
    return {
        "id": f"{config}_{number:04}",
        "config": config,
        "prompt": f"Question {number} of {config}?",
        "choices": ["north", "south", "east"],
        "answer": "ABC"[number % 3],
        "answer_type": "mc",
        "meta": "{}",
    } | fields


def jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def write_data(folder, **configs):
    for config, rows in configs.items():
        (folder / config).mkdir(parents=True, exist_ok=True)
        (folder / config / "test.jsonl").write_text(jsonl(rows), encoding="utf-8")
    return str(folder)


@functools.cache
def official_files():
    files = {f"{name}/test.jsonl": jsonl(decide_rows(name, "test")) for name in WORKFLOWS}
    for config, count in official.STANDARD_COUNTS["answer"].items():
        files[f"{config}/test.jsonl"] = jsonl(item_row(config, n) for n in range(count))
    return files


def serve_official_data(hub):
    return hub.add_repo(official.DATASET, official_files(), repo_type="dataset")
