"""The app's keys. Each letter has one meaning, on whichever screen it works."""

from textual.binding import Binding

KEYS = {
    "back": "q,escape",
    "down": "down,j",
    "up": "up,k",
    "open": "enter",
    "filter": "slash",
    "mark": "space",
    "start": "s",  # also goes on after a pause or a stop
    "pause": "p",
    "stop": "x",
    "stop_all": "X",
    "more": "m",  # questions
    "control": "B",  # the same run on blank pictures
    "add": "a",  # a model
    "inspect": "i",
    "compare": "c",
    "drift": "d",
    "export": "e",  # saves a file: a report, a table or a preset
    "copy": "y",  # the command, or else the main thing in view
    "copy_other": "Y",
    "next_track": "t",
    "previous_track": "T",
    "next_view": "v",
    "previous_view": "V",
    "order": "o",
    "reverse": "O",
    "only": "f",  # narrows a list to one kind of row
    "only_back": "F",
    "board": "b",
    "gap": "g",  # the margin: a gap too small to matter
    "notes": "n",
    "log": "l",
    "quants": "u",
    "hub": "h",
    "browse": "w",  # this disk
    "folders": "W",  # those that are scanned for models
    "reload": "r",  # scans, fetches or counts again
    "fold": "z",  # shows or hides what is folded away
    "submit": "U",  # a run to the published table
    "remove": "delete",
}


def bind(
    meaning: str,
    label: str,
    tooltip: str = "",
    *,
    action: str = "",
    show: bool = True,
    priority: bool = False,
) -> Binding:
    """Bind the key that has this meaning, by default to the action of the same name."""
    return Binding(
        KEYS[meaning], action or meaning, label, show=show, tooltip=tooltip, priority=priority
    )


def key_of(meaning: str) -> str:
    """Return the key to name in a sentence."""
    key = KEYS[meaning].partition(",")[0]
    return "/" if key == "slash" else key
