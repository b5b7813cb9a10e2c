"""The dataset card, whose YAML header tells `datasets` where each config lies."""

from collections.abc import Mapping, Sequence

from lvwb_tui.suites.lvw.builtin.rows import Row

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
