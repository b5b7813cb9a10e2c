"""Without --parallel the engine chooses its batch width, and nothing that is stored moves."""

import msgspec
import pytest

from lvwb_tui.cli.flags import build_plan
from lvwb_tui.engines.inprocess.prompt_lookup import PromptLookup, longest_draft
from lvwb_tui.engines.llama.context import CacheCost, Context
from lvwb_tui.engines.llama.width import chosen_cells, chosen_width
from lvwb_tui.plan import Plan, command_line
from lvwb_tui.run.plans import engine_options, suite_plan
from tests.engine.driving import answer, generate
from tests.engine.scripted import NEWLINE, says

GB = 10**9


@pytest.mark.parametrize(
    ("gpu", "cost", "free", "width"),
    [
        (False, CacheCost(23_040, 0), 8 * GB, 16),
        (True, CacheCost(23_040, 0), 8 * GB, 32),
        (False, CacheCost(150_000, 0), 8 * GB, 8),
        (False, CacheCost(0, GB // 5), 8 * GB, 8),
        (True, CacheCost(23_040, 0), 0, 4),
    ],
)
def test_the_width_follows_the_device_the_model_and_free_memory(gpu, cost, free, width):
    assert chosen_width(4, gpu=gpu, cost=cost, free_bytes=free) == width


@pytest.mark.parametrize(
    ("need", "width", "least", "at_once"),
    [(4096, 16, 4, 8), (256, 16, 4, 16), (4096, 16, 16, 16), (4096, 4, 4, 4), (256, 1, 1, 1)],
)
def test_only_a_chosen_width_shares_its_cells_among_long_requests(need, width, least, at_once):
    assert chosen_cells([need] * 40, width, least=least, spare_cells=5000) == need * at_once


def test_a_new_command_lets_the_engine_choose_and_a_stored_plan_keeps_its_width():
    old = msgspec.json.decode('{"model": "m"}', type=Plan)
    new = msgspec.json.decode(msgspec.json.encode(build_plan("m", {})), type=Plan)
    assert old == build_plan("m", {"parallel": "4"})
    assert [command_line(plan) for plan in (old, new)] == ["lvwb run m --parallel 4", "lvwb run m"]
    options = [engine_options(plan) for plan in (old, new)]
    assert [(one.parallel, one.may_widen) for one in options] == [(4, False), (4, True)]
    assert suite_plan(old) == suite_plan(new) == Plan(model="")


def test_a_chosen_width_is_recorded_and_changes_no_reply_or_journal_key(tiny, open_engine):
    path = tiny(edit=says([NEWLINE, *b"abcda"]), context_length=2048)
    usual, wide = open_engine(path, cpu=True), open_engine(path, cpu=True, may_widen=True)
    requests = [generate(f"Question {n}", 700 if n < 2 else 30 + n) for n in range(20)]
    texts = [[reply.text for reply in answer(engine, requests)] for engine in (usual, wide)]
    assert texts[0] == texts[1]
    assert texts[1][0] == "abcd" * 175
    assert (usual.settings()["parallel"], wide.settings()["parallel"]) == (4, 16)
    assert wide.info.identity == usual.info.identity


@pytest.mark.parametrize(
    ("question", "shared"), [("Why?", True), ("abcd" * 300, False)], ids=["short", "long"]
)
def test_long_replies_share_no_decode_with_a_draft(
    tiny, open_engine, monkeypatch, question, shared
):
    path = tiny(edit=says([NEWLINE, *b"abcda"]), context_length=2048)
    drafting, decode = [], Context.decode

    def noted(context, spans):
        drafting.extend(len(spans) for span in spans if span.draft)
        return decode(context, spans)

    monkeypatch.setattr(Context, "decode", noted)
    requests = [generate(f"{n} {question}", 400) for n in range(3)]
    replies = answer(open_engine(path, cpu=True), requests)
    assert [reply.text for reply in replies] == ["abcd" * 100] * 3
    assert (max(drafting) > 1) == shared


@pytest.mark.parametrize(("repeats", "tokens"), [(40, 38), (100, 63), (200, 191), (900, 255)])
def test_a_long_draft_fills_whole_tiles_with_the_token_before_it(repeats, tokens):
    assert len(PromptLookup([1, 2] * (repeats // 2)).draft(4096)) == tokens


def test_a_larger_vocabulary_gets_shorter_drafts():
    assert list(map(longest_draft, (300, 49_152, 151_936, 400_000))) == [255, 255, 127, 63]
