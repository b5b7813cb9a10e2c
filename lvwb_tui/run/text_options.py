"""Reads the options that take either a file or the text itself."""

import re
from pathlib import Path

import msgspec

from lvwb_tui.errors import LvwbError
from lvwb_tui.files import add_notice, existing_path, read_text

MAX_FILE_MIB = 16

_USUAL_SUFFIXES = (".txt", ".md", ".jinja", ".j2", ".prompt", ".rtf", ".docx")
_SUFFIX = re.compile(r"\w\.[A-Za-z]\w{0,9}\Z")
_PATH_START = re.compile(r"(~|\.\.?|[A-Za-z]:)[/\\]")
_SEPARATOR = re.compile(r"\S[/\\]\S")
_LIST = re.compile("[{,;=]")  # as in a template, or in `--labels 0=bad,1=good`
_SENTENCE_END = tuple(".?!:。？！")


def read_file_or_text(flag: str, value: str) -> str:
    """Read the file that the value names, or return the value if it does not look like a path."""
    if path := existing_path(value):
        return _read_file(flag, path)
    text = value.strip()
    if _is_path(text):
        raise _missing(value)
    if _may_be_path(text):
        add_notice(f"There is no file called {text!r}, so {flag} sends those words themselves.")
    return value


def read_chat_template(value: str) -> str:
    """Read Jinja, or the template inside a `tokenizer_config.json` or `chat_template.json`."""
    text = read_file_or_text("--chat-template", value)
    if text.strip() and text == value and "{" not in text:  # no template can do without a tag
        raise _missing(value)
    try:
        config = msgspec.json.decode(text, type=dict)
    except (msgspec.DecodeError, RecursionError):
        return text
    if not (isinstance(template := config.get("chat_template"), str) and template.strip()):
        raise LvwbError(f"{value} has no chat_template text.", "Name a Jinja file.")
    return template


def _read_file(flag: str, path: Path) -> str:
    # The file is read several times and again on resuming, and a pipe gives its text only once.
    if not path.is_file():
        what = "a folder" if path.is_dir() else "a pipe or a device"
        raise LvwbError(f"{path} is {what}.", f"Give {flag} a text file, or the text itself.")
    text = read_text(path, MAX_FILE_MIB)
    if not text.strip():
        raise LvwbError(f"{path} is empty.", f"Save the text in it, or leave {flag} out.")
    if "\0" in text:
        raise LvwbError(f"{path} is not a text file.", "Save it as plain text in UTF-8.")
    return text


def _is_path(text: str) -> bool:
    """Tell whether the text can only have been meant as a path."""
    words = text.split()
    if "\n" in text or not words:
        return False
    if text.lower().endswith(_USUAL_SUFFIXES) or (len(words) == 1 and not _LIST.search(text)):
        return True
    if "{" in text or "://" in text or text.endswith(_SENTENCE_END):
        return False
    if _PATH_START.match(text):
        return True
    if not _SEPARATOR.search(text):
        return False
    # One of its folders exists. The root does not count, or `/no_think Say yes/no` would be a path.
    in_a_folder = any(existing_path(str(folder)) for folder in Path(text).parents[:-1])
    return in_a_folder or (len(words) <= 3 and bool(_SUFFIX.search(text)))


def _may_be_path(text: str) -> bool:
    if "\n" in text or "{" in text or text.endswith(_SENTENCE_END):
        return False
    return len(text.split()) <= 8 and bool(_SUFFIX.search(text) or _SEPARATOR.search(text))


def _missing(value: str) -> LvwbError:
    return LvwbError(f"{value} does not exist.", "Name a file, or give the text itself.")
