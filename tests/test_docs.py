"""The manual's links lead somewhere, and its commands are ones that lvwb accepts."""

import re
import shlex
from collections.abc import Iterator
from functools import cache
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from cyclopts import CycloptsError
from markdown_it import MarkdownIt
from markdown_it.token import Token

from lvwb_tui.cli.commands import app
from lvwb_tui.cli.flags import given_flags
from lvwb_tui.errors import LvwbError
from lvwb_tui.plan import OPTIONS, Plan, check_options, parse_option

ROOT = Path(__file__).parents[1]
INDEX = ROOT / "docs" / "README.md"
MANUAL = sorted(INDEX.parent.rglob("*.md"))
each_page = pytest.mark.parametrize(
    "page", [*sorted(ROOT.glob("*.md")), *MANUAL], ids=lambda p: p.relative_to(ROOT).as_posix()
)


@cache
def blocks(page: Path) -> list[Token]:
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def anchors(page: Path) -> set[str]:
    """Return the anchors that GitHub makes from a page's headings."""
    found = set()
    for opening, heading in zip(blocks(page), blocks(page)[1:], strict=False):
        if opening.type == "heading_open":
            title = "".join(part.content for part in heading.children or ())
            found.add(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-"))
    return found


def links(page: Path) -> Iterator[tuple[Path, str]]:
    """Yield the file and the anchor of each relative link and picture."""
    for block in blocks(page):
        for part in block.children or ():
            url = urlsplit(str(part.attrs.get("href") or part.attrs.get("src") or ""))
            if part.type in ("link_open", "image") and not url.scheme:
                target = page.parent / unquote(url.path) if url.path else page
                yield target.resolve(), unquote(url.fragment)


def broken_links(page: Path) -> list[str]:
    return [
        f"{target.name}#{anchor}"
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]


def commands(page: Path) -> Iterator[list[str]]:
    """Yield the arguments of each `lvwb` command in a page's shell blocks."""
    for block in blocks(page):
        if block.type != "fence" or block.info not in ("sh", "console"):
            continue
        for line in block.content.replace("\\\n", " ").splitlines():
            # The other lines of a console block are output.
            if "lvwb" not in line or (block.info == "console" and not line.startswith("$ ")):
                continue
            lexer = shlex.shlex(line.removeprefix("$ "), posix=True, punctuation_chars=True)
            lexer.whitespace_split = True
            words = list(lexer)
            for at, word in enumerate(words):
                if word == "lvwb" and (at == 0 or re.fullmatch(r"[;&|]+|\w+=.*", words[at - 1])):
                    yield list(
                        takewhile(lambda w: not re.fullmatch("[;&|<>]+", w), words[at + 1 :])
                    )


def refused_commands(page: Path) -> list[str]:
    refused = []
    for words in commands(page):
        try:
            _, bound, _ = app.parse_args(words, exit_on_error=False, print_error=False)
            given = given_flags(bound.arguments.get("flags"))
            for name, value in given.items():
                if name in OPTIONS and isinstance(value, str):
                    check_options(Plan(model="MODEL", **{name: parse_option(name, value)}))
        except (CycloptsError, LvwbError) as error:
            refused.append(f"lvwb {shlex.join(words)}: {error}")
    return refused


@each_page
def test_links_resolve(page):
    assert broken_links(page) == []


@each_page
def test_commands_parse(page):
    assert refused_commands(page) == []


def test_the_index_lists_every_page():
    listed = {target for target, _ in links(INDEX)} | {INDEX.resolve()}
    assert [page.name for page in MANUAL if page.resolve() not in listed] == []


def test_the_checks_find_mistakes(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `title`\n\n[Good](#a-title), [bad](#other) and ![gone](gone.svg)\n\n"
        "```sh\nlvwb results > out.txt && KEY=1 lvwb run MODEL \\\n  --no-such-flag  # why\n```\n\n"
        "```console\n$ lvwb run MODEL --dtype huge\nlvwb printed this\n```\n",
        encoding="utf-8",
    )
    assert broken_links(page) == ["page.md#other", "gone.svg#"]
    assert [refusal.partition(":")[0] for refusal in refused_commands(page)] == [
        "lvwb run MODEL --no-such-flag",
        "lvwb run MODEL --dtype huge",
    ]
