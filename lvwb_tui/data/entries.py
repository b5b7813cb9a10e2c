"""Sets and ids for items and cases, and the record of how they were read."""

import re
import unicodedata
from dataclasses import dataclass, field

from lvwb_scorer.items import Case, Item
from lvwb_tui.data.columns import Roles
from lvwb_tui.data.table import Row


@dataclass
class Entries:
    items: list[Item] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)  # the row of each item, or of each case
    facts: dict[str, str] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # each a place and a reason


def set_name(text: str) -> str:
    """Normalise a set's name, so that `--configs` can take it in any letter case."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return re.sub(r"[\s,./\x00-\x1f]+", "_", folded).strip("_")


def set_of(row: Row, roles: Roles, default: str) -> str:
    """Return the row's set. It never depends on the file's name, so renaming keeps the boards."""
    texts = (_whole(row.text(key)) for key in roles.get("set", ()))
    return set_name(" ".join(texts)) or default


def ids_of(rows: list[Row], roles: Roles) -> list[str]:
    """Return the rows' own ids, or their numbers if an id is missing or repeats."""
    ids = ["_".join(_whole(row.text(key)) for key in roles.get("id", ())) for row in rows]
    if all(ids) and len(set(ids)) == len(ids):
        return ids
    return [f"{number:04}" for number in range(1, len(rows) + 1)]


def _whole(text: str) -> str:
    return re.sub(r"^(\d+)[.,]0+$", r"\1", text)
