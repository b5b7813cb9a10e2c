"""Reads the definitions of the tasks, and names the tracks and the profiles' sizes."""

import tomllib
from importlib.resources import files
from typing import Literal, NamedTuple

import msgspec

ACCURACY_TRACK = "likelihood"
LOSS_TRACK = "likelihood@loss"


class Size(NamedTuple):
    """How much of each set a profile asks. 0 is all of it."""

    items: int
    articles: int  # of WikiText, where one is as much work as a hundred items


SIZES = {
    "smoke": Size(10, 2),
    "quick": Size(100, 4),
    "standard": Size(500, 16),
    "full": Size(0, 0),
}


class Prepared(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Replaces parts of a definition, for the cleaned rows in the folder `<task>_prepared`."""

    context: str
    options: str
    gold: str


class Definition(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One task. Its texts are Jinja, which sees a row's columns and the names in `helpers.py`."""

    about: str
    dataset: str  # on the Hub
    config: str = ""
    folder: str = ""  # under `--data DIR`, if that is not the task's name
    split: str  # the one that is scored
    by_subject: bool = False  # each subject has a folder of its own, with its splits
    shot_split: str = "train"
    sampler: Literal["random", "first", "none"] = "random"  # how shots are drawn
    metrics: tuple[str, ...]  # every task also has bits_per_byte

    description: str = ""  # a template, which sees only `subject`, for the text before the shots
    context: str = ""  # a template
    options: str = ""  # an expression for a list of texts
    gold: str = ""  # an expression for the place of the right option, or a list of places
    ending: str = ""  # a template. If given, each option ends the context, and this is scored.
    target: str = ""  # a template for the one continuation of a task without options
    document: str = ""  # a template for a text that is scored whole
    counted: str = ""  # a template for the text whose words and bytes the document counts as
    prepared: Prepared | None = None

    @property
    def track(self) -> str:
        return LOSS_TRACK if self.document else ACCURACY_TRACK


TASKS = msgspec.convert(
    tomllib.loads(files(__package__).joinpath("tasks.toml").read_text(encoding="utf-8")),
    dict[str, Definition],
)
