"""One meaning for each key, and a definition for each word."""

import importlib
import pkgutil
from pathlib import Path

import pytest
from textual.binding import Binding
from textual.dom import DOMNode

from lvwb_tui import glossary, tui
from lvwb_tui.tui.dialogs import Confirm
from lvwb_tui.tui.keys import KEYS
from lvwb_tui.tui.page import Page

MANUAL = Path(__file__).parents[2] / "docs" / "glossary.md"


@pytest.fixture(scope="module")
def classes():
    names = [m.name for m in pkgutil.walk_packages(tui.__path__, "lvwb_tui.tui.")]
    modules = [importlib.import_module(name) for name in names if "web" not in name]
    found = {value for m in modules for value in vars(m).values() if isinstance(value, type)}
    return [c for c in found if issubclass(c, DOMNode) and c.__module__.startswith("lvwb_tui")]


def test_no_key_has_two_meanings():
    keys = [key for listed in KEYS.values() for key in listed.split(",")]
    assert len(keys) == len(set(keys))


def test_screens_bind_only_letters_that_have_a_meaning(classes):
    meant = {key for listed in KEYS.values() for key in listed.split(",")}
    bindings = [
        (node.__name__, binding)
        for node in classes
        if node is not Confirm  # y and n answer its question
        for binding in Binding.make_bindings(vars(node).get("BINDINGS", []))
    ]
    assert len(bindings) > 50
    assert [
        (n, b.key)
        for n, b in bindings
        if b.key.isalpha() and len(b.key) == 1 and b.key not in meant
    ] == []


def test_every_screen_has_its_words_defined(classes):
    pages = [c for c in classes if issubclass(c, Page) and hasattr(c, "ABOUT")]
    assert len(pages) >= 8
    assert [page.__name__ for page in pages if not glossary.defined(page.TERMS)] == []


def test_the_manual_has_the_same_glossary():
    written = " ".join(MANUAL.read_text(encoding="utf-8").split())
    entries = [f"### {term} {meaning}" for term, meaning in glossary.TERMS.items()]
    assert written.endswith(" ".join(entries)), (
        "Run `python -m lvwb_tui.glossary > docs/glossary.md`."
    )
