"""Finds the classes in a file's labels, and names and describes them from `--labels`."""

import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from lvwb_tui.data.table import cell_text, plain_decimal, quoted
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import listed, one_line
from lvwb_tui.records import NO_CLASS

MAX_CLASSES = 300
MAX_NAME = 200  # characters

_NUMBER = re.compile(r"[-+]?\d{1,15}([.,]\d{1,15})?(e\+0\d)?")
_BULLET = re.compile(r"\A[-*•]\s+")
_PAIR = re.compile(r"(.+?)\s*(?:=|:(?:\s|\Z)|\t)\s*(.*)", re.DOTALL)
_NEXT_PAIR = re.compile(r",(?=[^,=:]+(?:=|:\s))")  # a description may hold a comma
_EXAMPLES = 'Write it like "billing,shipping", "0=bad,1=good" or "billing=charges and invoices".'


@dataclass(frozen=True)
class Class:
    key: str  # the same for every spelling of its label
    name: str  # what the model and the report see
    description: str = ""

    @property
    def is_code(self) -> bool:
        """Whether its label is a number or a boolean, which says nothing of its meaning."""
        return self.key in ("true", "false") or bool(_NUMBER.fullmatch(self.key))

    @property
    def line(self) -> str:
        return f"{self.name}: {self.description}" if self.description else self.name


def label_key(label: str) -> str:
    """Normalise a label, so that `Bug report`, `bug  report`, and `1` and `1.0`, are the same."""
    key = " ".join(unicodedata.normalize("NFKC", label).casefold().replace("−", "-").split())
    return plain_decimal(Decimal(key.replace(",", "."))) if _NUMBER.fullmatch(key) else key


def find_classes(labels: Iterable[str], source: str) -> tuple[list[Class], list[str]]:
    """Return the classes in order, each under its commonest spelling, and notices."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for label, count in Counter(labels).items():
        spellings[label_key(label)][one_line(label)] += count
    if len(spellings) > MAX_CLASSES or max(map(len, spellings)) > MAX_NAME:
        raise LvwbError(
            f"{source} has {len(spellings):,} different labels, such as "
            f"{quoted(max(spellings, key=len))}. The limit is {MAX_CLASSES} classes, with names "
            f"of {MAX_NAME} characters.",
            "Name the right column with --columns label=NAME. For free answers, leave --suite out.",
        )
    classes, notices = [], []
    for key in sorted(spellings, key=_order):
        written = [text for _, text in sorted((-n, text) for text, n in spellings[key].items())]
        classes.append(Class(key, key if _NUMBER.fullmatch(key) else written[0]))
        if written[1:]:
            notices.append(f"The labels {listed(list(map(repr, written)))} count as one class.")
    return classes, [*notices, *_lookalikes(classes)]


def with_names(classes: Sequence[Class], names: Mapping[str, str]) -> list[Class]:
    """Name the classes by their keys, as the data itself does."""
    return [replace(one, name=one_line(names.get(one.key, one.name))) for one in classes]


def with_labels(classes: Sequence[Class], text: str) -> tuple[list[Class], list[str]]:
    """Apply `--labels`, and return the classes in its order, with notices."""
    entries, notices = _entries(text), []
    known = {label_key(one.name): one for one in classes} | {one.key: one for one in classes}
    codes = all(one.is_code for one in classes)
    if codes and not any(label_key(label) in known for label, _ in entries):
        chosen = _by_position(classes, entries)
        pairs = ", ".join(f"{one.key} is {one.name}" for one in chosen)
        notices.append(f"--labels names the classes in order: {pairs}.")
    else:
        chosen = [_described(known, label, words) for label, words in entries]
    keys = Counter(one.key for one in chosen)
    if repeated := [key for key, count in keys.items() if count > 1]:
        raise LvwbError(f"--labels has {quoted(repeated[0])} twice.", "Give each class once.")
    left = [one for one in classes if one.key not in keys]
    added = [one.name for one in chosen if one.key not in known]
    if left and (added or not all(words for _, words in entries)):
        unknown = f", and has {listed(added)}, which no row has" if added else ""
        raise LvwbError(
            f"--labels lacks the data's {listed([one.name for one in left])}{unknown}.",
            f"Give every class as the data spells it. {_EXAMPLES}",
        )
    if added:
        notices.append(f"No row has the class {listed(added)}, but the model is offered it.")
    return [*chosen, *left], notices


def check_classes(classes: Sequence[Class], source: str) -> None:
    if len(classes) < 2:
        raise LvwbError(
            f"Every row of {source} has the label {quoted(classes[0].name)}.",
            "Add rows of other classes, or list all the classes with --labels.",
        )
    if len(classes) > MAX_CLASSES:
        raise LvwbError(f"There are more than {MAX_CLASSES} classes.", "Give --labels fewer.")
    names = Counter([NO_CLASS, *(label_key(one.name) for one in classes)])
    if repeated := [name for name, count in names.items() if count > 1]:
        raise LvwbError(
            f"The name {quoted(repeated[0])} would have two meanings.",
            "Give each class a name of its own.",
        )


def _order(key: str) -> tuple[bool, Decimal, str]:
    return (False, Decimal(key), "") if _NUMBER.fullmatch(key) else (True, Decimal(0), key)


def _lookalikes(classes: Sequence[Class]) -> Iterator[str]:
    """Warn of classes whose names differ only in punctuation or spaces, as `C` and `C++` may."""
    alike = defaultdict(list)
    for one in classes:
        if not one.is_code:
            alike[re.sub(r"[\W_]+", "", one.key) or one.key].append(repr(one.name))
    for names in alike.values():
        if names[1:]:
            yield f"{listed(names)} count as different classes. If they are one, spell them alike."


def _entries(text: str) -> list[tuple[str, str]]:
    """Split `--labels` into labels, each with the words that follow it."""
    if text.startswith(("[", "{")):
        pairs = _from_json(text)
    else:
        if "\n" in text or ";" in text:
            parts = text.splitlines() if "\n" in text else text.split(";")
        else:
            paired = _PAIR.fullmatch(text.partition(",")[0])
            parts = _NEXT_PAIR.split(text) if paired else text.split(",")
        pairs = [_pair(_BULLET.sub("", part.strip(" ,;"))) for part in parts if part.strip(" ,;\t")]
    entries = [(one_line(cell_text(label)), one_line(cell_text(words))) for label, words in pairs]
    if not entries or not all(label for label, _ in entries):
        raise LvwbError("--labels has an empty label.", _EXAMPLES)
    return entries


def _from_json(text: str) -> list[tuple[str, str]]:
    try:
        held = json.loads(text)
    except (ValueError, RecursionError):
        raise LvwbError("--labels begins like JSON, but is not valid JSON.", _EXAMPLES) from None
    pairs = list(held.items()) if isinstance(held, dict) else [(label, "") for label in held]
    if any(isinstance(part, dict | list) for pair in pairs for part in pair):
        raise LvwbError("--labels holds nested JSON.", "Give a list of names, or one flat object.")
    # A `label2id` map, as a model's config has it, is read the other way round.
    return [(str(b), a) if isinstance(b, int) else (a, b) for a, b in pairs]


def _pair(text: str) -> tuple[str, str]:
    found = _PAIR.fullmatch(text)
    return (found[1], found[2]) if found else (text, "")


def _described(known: Mapping[str, Class], label: str, words: str) -> Class:
    """Return a label's class. Words after a number or a boolean name it, and others describe it."""
    one = known.get(key := label_key(label)) or Class(key, label)
    if not (words and one.is_code and key == one.key):
        return replace(one, description=words)
    return Class(key, *_pair(words))


def _by_position(classes: Sequence[Class], entries: Sequence[tuple[str, str]]) -> list[Class]:
    keys = [one.key for one in classes]
    if len(keys) != len(entries):  # some class has no row, so only an end can place the list
        places = list(map(str, range(len(entries) + 1)))
        ends = [(places[:-1], places[0]), (places[1:], places[-1])]
        keys = next((run for run, end in ends if end in keys and set(keys) <= set(run)), [])
    if not keys or any(Class(label_key(label), label).is_code for label, _ in entries):
        raise LvwbError(
            f"The data's labels are {listed([one.key for one in classes])}, and it is unclear "
            f"which of the {len(entries)} entries of --labels each one is.",
            f'Pair them, as in --labels "{classes[0].key}=NAME,{classes[-1].key}=NAME".',
        )
    return [Class(key, *entry) for key, entry in zip(keys, entries, strict=True)]
