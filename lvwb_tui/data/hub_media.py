"""Fetches the media files that a Hub dataset's rows name within its repo."""

import re
from collections.abc import Iterator
from typing import Any

from lvwb_tui.data.media import file_kind
from lvwb_tui.data.media_folder import MediaFolder
from lvwb_tui.data.media_sources import sources_in
from lvwb_tui.data.options import Options
from lvwb_tui.data.sources import Snapshot
from lvwb_tui.data.table import Table, check_size

_QUOTED = re.compile(r"""[("']([^()"'\n]{1,255})(?=[)"'])""")  # in Markdown, HTML or JSON as text


def fetch_media(snapshot: Snapshot, table: Table, options: Options) -> None:
    root = snapshot.folder
    offered = {root.absolute() / name: name for name in snapshot.sizes if file_kind(name)}
    if options.media == "ignore" or not offered:
        return
    named = {
        offered[path]
        for row in table.rows
        for name in filter(file_kind, _names(dict(row.cells)))
        for path in MediaFolder(row.folder or table.folder or root, root).places(name)
        if path in offered
    }
    split = f"The {table.facts['split']} split of {snapshot.repo}"
    check_size(split, sum(snapshot.sizes[name] for name in named))
    snapshot.fetch(sorted(named))


def _names(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _names(inner)
    elif isinstance(value, str):
        yield from (source for source in sources_in(value) if isinstance(source, str))
        yield from _QUOTED.findall(value)
