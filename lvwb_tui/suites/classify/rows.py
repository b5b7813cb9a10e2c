"""Turns a table into labelled texts and their classes."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from lvwb_tui.data.attaching import TableMedia, attach_media
from lvwb_tui.data.entries import ids_of, set_of
from lvwb_tui.data.items import SPREADSHEET_ERROR, TOTAL
from lvwb_tui.data.media import kind_of, no_usable_row, reasons_by_place, set_aside_notice
from lvwb_tui.data.placeholders import Attached, unplaced
from lvwb_tui.data.table import Row, quoted
from lvwb_tui.errors import LvwbError
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.formatting import counted, listed
from lvwb_tui.suites.classify.classes import (
    Class,
    check_classes,
    find_classes,
    label_key,
    with_labels,
    with_names,
)
from lvwb_tui.suites.classify.reading import Source

_GAPS = ("na", "n/a", "nan", "null", "\\n", "-", "?")  # as programs and people write "no label"


@dataclass(frozen=True)
class Labelled:
    row: Row
    text: str
    label: str  # as the file spells it
    key: str  # of its class
    set: str
    id: str = ""
    media: Attached = field(default_factory=dict)  # `text` has a placeholder for each

    @property
    def input(self) -> str:
        """Tells apart the rows that the model can tell apart."""
        return f"{self.text} {fingerprint(self.media)}" if self.media else self.text

    @property
    def content_hash(self) -> str:
        """Depends on the row alone, so that runs with other wordings pair row by row."""
        return fingerprint(self.input, self.key)


class LabelledData:
    def __init__(self, source: Source, labels: str) -> None:
        self.source = source
        table = source.table
        self._names = table.class_names.get(source.roles["answer"][0], [])
        self._media = media = self._with_media(table.rows)
        self.media_columns = list(media.columns)
        self.not_applicable = reasons_by_place(media.unusable)
        self.skipped: list[str] = []
        rows = list(self._labelled(media, self.skipped))
        if not rows:
            raise self._no_rows()
        as_read = {row.place: row for row in table.rows}  # which still name their pictures
        ids = ids_of([as_read[o.row.place] if o.media else o.row for o in rows], source.roles)
        self.test = [replace(one, id=name) for one, name in zip(rows, ids, strict=True)]
        self.train = list(self._labelled(self._with_media(source.train), []))
        names = {str(number): name for number, name in enumerate(self._names)}
        found, notices = find_classes([*(o.label for o in rows + self.train), *names], table.name)
        self.classes: list[Class] = with_names(found, names)
        if labels:
            self.classes, more = with_labels(self.classes, labels)
            notices += more
        check_classes(self.classes, table.name)
        self.notices = [*table.notices, *notices, *self._warnings()]

    def _with_media(self, rows: list[Row]) -> TableMedia:
        if self.source.options.media == "ignore":
            return TableMedia(rows)
        return attach_media(replace(self.source.table, rows=rows), self.source.roles)

    def _labelled(self, found: TableMedia, skipped: list[str]) -> Iterator[Labelled]:
        roles, set_aside = self.source.roles, {one.row.place for one in found.unusable}
        rows = [row for row in found.rows if row.place not in set_aside]
        for row in rows:
            text = "\n\n".join(filter(None, (_text(row, key) for key in roles["question"])))
            media = found.attached(row, text)
            text = "".join(unplaced(media, text)) + text
            label = self._label(row)
            if row is rows[-1] and TOTAL.fullmatch(text):
                skipped.append(f"{row.place} is a total")
            elif text and label:
                name = set_of(row, roles, "rows")
                yield Labelled(row, text, label, label_key(label), name, media=media)
            else:
                skipped.append(f"{row.place} has no {'label' if text else 'text'}")

    def _label(self, row: Row) -> str:
        (column,) = self.source.roles["answer"]
        if isinstance(value := row.cells.get(column), list) and value[1:]:
            raise row.fault("it has several labels", "Give each row one class.")
        label = row.text(column)
        if SPREADSHEET_ERROR.fullmatch(label):
            raise row.fault(f"its label is the spreadsheet error {label}", "Correct the cell.")
        return "" if self._names and label == "-1" else label  # how `datasets` hides a label

    def _no_rows(self) -> LvwbError:
        name = self.source.table.name
        if self.not_applicable:
            return no_usable_row(name, self.not_applicable, has_text=self._set_aside_text())
        why = f" {self.skipped[0]}." if self.skipped else ""
        return LvwbError(
            f"{name} has no row with both a text and its label.{why}",
            "Add some, or name other columns with --columns text=NAME,label=NAME.",
        )

    def _set_aside_text(self) -> bool:
        """Tell whether a row whose media is unusable has a text that could be classified alone."""
        return any(
            one.row.cells.get(key) and not kind_of(key, one.row.cells[key])
            for one in self._media.unusable
            for key in self.source.roles["question"]
        )

    def _warnings(self) -> Iterator[str]:
        if self._media.unusable:
            yield set_aside_notice(self._media.unusable, has_text=self._set_aside_text())
        if skipped := self.skipped:
            more = ", and more" if skipped[3:] else ""
            yield f"Skipped {counted(len(skipped), 'row')}: {'; '.join(skipped[:3])}{more}."
        for one in self.classes:
            if one.key in _GAPS:
                yield f"{quoted(one.name)} counts as a class. If it means no label, empty it."
        words = [repr(one.name) for one in self.classes if not one.is_code]
        if 0 < len(words) < len(self.classes) / 2:
            yield f"Most labels are numbers or booleans, but {listed(words)} counts as a class too."
        if bare := [c.name for c in self.classes if c.is_code and label_key(c.line) == c.key]:
            yield (
                f"The labels {listed(bare)} do not tell the model what they mean. Name them with "
                f'--labels "{bare[0]}=NAME,…", or explain them with --instruction.'
            )
        if len(self.classes) > len(self.test) / 2 > 5:
            yield "Most classes have only one row or two. Check that the label column is right."
        labels = defaultdict(set)
        for row in self.test:
            labels[row.input].add(row.key)
        if torn := [text for text, keys in labels.items() if len(keys) > 1]:
            yield (
                f"The data gives different labels to the same text in {counted(len(torn), 'case')}"
                f", such as {quoted(torn[0])}, so no model can get every row right."
            )


def _text(row: Row, key: str) -> str:
    value = row.cells.get(key)
    if isinstance(value, dict) or (isinstance(value, list) and value[1:]):
        return row.clean(json.dumps(value, ensure_ascii=False, default=str))
    return row.text(key)
