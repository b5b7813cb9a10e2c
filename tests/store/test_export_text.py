"""Whatever a model or a set is called, an export keeps the name as text."""

import csv
import io

import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from msgspec.structs import replace

from lvwb_tui.formatting import one_line
from lvwb_tui.store.export import as_csv, as_eval_results, as_markdown
from lvwb_tui.store.upstream import published_results

PIECES = [*"=+-@＝;,\"'\\|`*_#[]<>&~:! \t\r\n\x00\x85\u2028\ufeff\uffff", "1.", "a", "---", "&lt;"]
NAMES = st.lists(st.sampled_from(PIECES) | st.characters(), min_size=1, max_size=6).map("".join)
seeded = settings(max_examples=150, deadline=None, derandomize=True, database=None)
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def named(name):
    result = next(result for result in published_results() if "answer" in result.tracks)
    track = result.tracks["answer"]
    tracks = {"answer": replace(track, per_config={name: track.per_config["gsm8k"]})}
    return replace(result, model=replace(result.model, label=name), mode=name, tracks=tracks)


@seeded
@given(NAMES)
@example("a;=1+1")
@example('a; "@b')
@example("\t＝1")
def test_no_csv_cell_is_a_formula_at_either_separator(name):
    sheet = as_csv(named(name))
    rows = list(csv.reader(io.StringIO(sheet)))
    assert [len(row) for row in rows] == [15] * 3
    assert rows[2][5].replace("'", "") == one_line(name).replace("'", "")
    cells = [
        cell for row in rows + list(csv.reader(io.StringIO(sheet), delimiter=";")) for cell in row
    ]
    assert not any(cell.strip().startswith(tuple("=+-@＝")) for cell in cells)


def blocks(name):
    tokens = MARKDOWN.parse(as_markdown(named(name)))
    inline = [token.children for token in tokens if token.type == "inline"]
    assert all(part.type == "text" for parts in inline for part in parts)
    return [token.type for token in tokens], ["".join(p.content for p in parts) for parts in inline]


@seeded
@given(NAMES)
@example("1. a #")
@example("- a\\|")
def test_a_name_changes_no_markdown_structure(name):
    kinds, texts = blocks(name)
    assert kinds == blocks("plain")[0]
    assert texts[0] == texts[-9] == one_line(name)


@seeded
@given(NAMES)
@example("\uffff")
def test_a_name_stays_one_yaml_string(name):
    [entry] = yaml.safe_load(as_eval_results(named(name)))
    assert list(entry) == ["dataset", "value", "date", "source", "notes"]
    assert one_line(name) in entry["notes"]
