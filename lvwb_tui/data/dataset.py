"""Turns the user's table into sets of items or cases."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import compress
from pathlib import Path

from msgspec import to_builtins

from lvwb_scorer.items import Case, Item
from lvwb_tui.data.attaching import TableMedia, attach_media
from lvwb_tui.data.cases import read_cases
from lvwb_tui.data.chats import CHAT_COLUMNS, earlier_turns
from lvwb_tui.data.columns import Roles, find_roles
from lvwb_tui.data.entries import Entries
from lvwb_tui.data.gold_checks import gold_warnings
from lvwb_tui.data.media import media_rows, reasons_by_place, set_aside_notice
from lvwb_tui.data.options import Options
from lvwb_tui.data.placeholders import ATTACHED
from lvwb_tui.data.table import Row, Table
from lvwb_tui.data.table_files import read_table
from lvwb_tui.data.tuning_files import extra_columns, read_own_items, roles_with_chats
from lvwb_tui.errors import LvwbError, check_choice
from lvwb_tui.formatting import counted


class OwnDataset:
    def __init__(self, table: Table, options: Options, *, text_only: str = "") -> None:
        """Read a table. `text_only` names its user, if rows with media are N/A for that."""
        if not table.rows and not table.columns:
            raise LvwbError(f"{table.name} has no rows.", "Add some questions.")
        roles = roles_with_chats(table, options)
        roles |= extra_columns(table, roles, options)
        self.notices = list(table.notices)
        self.facts = dict(table.facts)
        self.columns = {role: [table.columns[key] for key in keys] for role, keys in roles.items()}
        used = {key for keys in roles.values() for key in keys}
        self.unused_columns = [name for key, name in table.columns.items() if key not in used]
        self.roles, self.column_names = roles, table.columns
        self.rows: dict[tuple[str, str], Row] = {}  # of the items, by set and id
        self.train: OwnDataset | None = None  # read only for shots
        self._items: dict[str, list[Item]] = defaultdict(list)
        self._cases: dict[tuple[str, str], list[Case]] = defaultdict(list)
        table = self._split(table, roles, options)
        self.not_applicable: dict[str, str] = {}  # some rows, to the reason
        media = _media(table, roles, options, text_only)
        self.names_media = bool(media.by_place or media.unusable)
        if names := [table.columns[key] for key in media.columns]:
            self.columns["media"] = names
            self.unused_columns = [name for name in self.unused_columns if name not in names]
        entries = self._entries(replace(table, rows=media.rows), roles, options, media)
        self.skipped = entries.skipped
        if not (entries.items or entries.cases or self.not_applicable):
            why = f" {entries.skipped[0]}." if entries.skipped else ""
            raise LvwbError(
                f"{table.name} has no row with both a question and its answer.{why}",
                "Add some, or name other columns with --columns.",
            )
        for item in entries.items:
            self._items[item.config].append(item)
        for case in entries.cases:
            self._cases[case.workflow, "test"].append(case)
        self.facts |= entries.facts
        self.notices += [*entries.notices, *self._warnings(entries.items)]

    def cases(self, workflow: str, split: str = "test") -> list[Case] | None:
        return self._cases.get((workflow, split))

    def items(self, config: str) -> list[Item] | None:
        return self._items.get(config)

    def all_items(self) -> list[Item]:
        return [item for items in self._items.values() for item in items]

    def sets(self, track: str) -> Mapping[str, int]:
        """Return the sets that can feed a track, with their sizes."""
        if track != "decide":
            return {name: len(items) for name, items in self._items.items()}
        return {name: len(rows) for (name, split), rows in self._cases.items() if split == "test"}

    def add_train(self, table: Table, options: Options) -> None:
        """Add train items for shots, or cases for the Prior baseline, which may do without."""
        if options.shots and "state" not in self.roles:
            self.train = OwnDataset(replace(table, facts=table.facts | {"split": "train"}), options)
            return
        try:
            roles = find_roles(table, options)
            for case in read_cases(table, roles).cases if "state" in roles else ():
                self._cases[case.workflow, "train"].append(case)
        except LvwbError as error:
            self.notices.append(f"There is no Prior baseline. {error.cause}")

    def _entries(self, table: Table, roles: Roles, options: Options, found: TableMedia) -> Entries:
        """Read the rows, and set aside as N/A those whose media cannot be sent."""
        media = found.unusable
        self.not_applicable |= reasons_by_place(media)
        # Among other rows they are still read, as ids and the answer format depend on all rows.
        unreadable = {m.row.place for m in media if not m.has_text or len(media) == len(table.rows)}
        table = replace(table, rows=[row for row in table.rows if row.place not in unreadable])
        entries = (
            read_cases(table, roles) if "state" in roles else read_own_items(table, roles, options)
        )
        if found.by_place:
            pairs = zip(entries.items, entries.rows, strict=True)
            entries.items = [_with_media(item, row, found) for item, row in pairs]
        self.rows = {(i.config, i.id): r for i, r in zip(entries.items, entries.rows, strict=False)}
        set_aside = {one.row.place for one in media}
        asked = [row.place not in set_aside for row in entries.rows]
        entries.items = list(compress(entries.items, asked))
        entries.cases = list(compress(entries.cases, asked))
        if entries.items:
            entries.notices += gold_warnings(entries.items, list(compress(entries.rows, asked)))
        if media:
            entries.notices.append(set_aside_notice(media))
        return entries

    def _split(self, table: Table, roles: Roles, options: Options) -> Table:
        """Keep the rows of the wanted split, if a `split` column tells test rows from others."""
        if "split" in table.facts or not ("split" in roles or options.split):
            return table
        splits = defaultdict(list)
        for row in table.rows:
            splits[row.text("split").lower()].append(row)
        wanted = options.split.lower() or "test"
        if options.split:
            check_choice(f"split in {table.name}", wanted, list(filter(None, splits)) or ["none"])
        if wanted not in splits or len(splits) == 1:
            return table
        self.facts["split"] = wanted
        self.notices.append(
            f"Only the {wanted} split is asked: {len(splits[wanted]):,} of {len(table.rows):,} "
            "rows. --data-options split=NAME takes another."
        )
        if wanted != "train" and "train" in splits:
            self.add_train(replace(table, rows=splits["train"]), options)
        return replace(table, rows=splits[wanted])

    def _warnings(self, items: Sequence[Item]) -> list[str]:
        warnings = []
        if self.skipped:
            more = ", and more" if len(self.skipped) > 3 else ""
            skipped = f"Skipped {counted(len(self.skipped), 'row')}"
            warnings.append(f"{skipped}: {'; '.join(self.skipped[:3])}{more}.")
        bare = [i for i in items if not i.choices and i.answer.lower() in tuple("abcdeабвгд")]
        if len(bare) == len(items) > 1 and self.unused_columns:
            warnings.append(
                "Every answer is a letter, but no options were found. Unless the questions "
                "hold them, name their columns, as in --columns choices=First+Second+Third."
            )
        return warnings


def _media(table: Table, roles: Roles, options: Options, text_only: str) -> TableMedia:
    if options.media == "ignore":
        return TableMedia(table.rows)
    if asker := "the decide track" if "state" in roles else text_only:
        return TableMedia(table.rows, unusable=list(media_rows(table, roles, asker)))
    return attach_media(table, roles)


def _with_media(item: Item, row: Row, media: TableMedia) -> Item:
    earlier = (turn.content for turn in earlier_turns(item))
    if not (attached := media.attached(row, item.prompt, *item.choices, *earlier)):
        return item
    return replace(item, meta={**item.meta, ATTACHED: to_builtins(attached)})


def open_file(path: Path, options: Options) -> OwnDataset:
    if options.config:
        raise LvwbError(f"{path.name} is a file, so it has no configs.", "Leave config= out.")
    status = path.stat()
    version = status.st_mtime_ns, status.st_size, status.st_ino
    if (dataset := _read_file(path.absolute(), options, version)).names_media:
        _read_file.cache_clear()  # a picture may change while the table does not
    return dataset


@lru_cache(maxsize=1)  # set-up counts the items again after every change
def _read_file(path: Path, options: Options, version: tuple[int, ...]) -> OwnDataset:
    return OwnDataset(read_table(path, replace(options, sufficient=CHAT_COLUMNS)), options)
