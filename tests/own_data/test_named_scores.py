"""A score or a count that could be taken for another says what it is."""

from itertools import cycle

from lvwb_tui.plan import Plan
from tests.support.data import item_row, jsonl, write_data
from tests.support.scripted import Script, finish, said, smoke_plan


def test_results_name_a_metric_that_is_not_the_usual_one(lvwb, tmp_path):
    gold = "The parcel left our depot this morning, and it should reach you by Friday at noon."
    turns = (("user", "Where is parcel {}?"), ("assistant", gold))
    rows = [
        {"messages": [{"role": role, "content": text.format(n)} for role, text in turns]}
        for n in range(4)
    ]
    (path := tmp_path / "chat.jsonl").write_text(jsonl(rows))
    script = Script(unable={"score text": "it lists no tokens"})
    finish(Plan(model="tiny", data=str(path), tracks=("answer",)), script)
    finish(smoke_plan(tracks=("answer",)))
    lines = lvwb("results").out.splitlines()[1:3]
    assert {("chat.jsonl" in line, line[-1]) for line in lines} == {(True, ")"), (False, "%")}
    assert any(line.endswith("% (chrF)") for line in lines)


def test_cut_off_replies_are_told_from_those_out_of_budget(tmp_path):
    replies = cycle(["The answer is A. That is because", "Let me think about", "Let me see"])
    data = write_data(tmp_path / "data", mmlu=[item_row("mmlu", n) for n in range(3)])
    script = Script(lambda request: said(request, next(replies), finish="length"))
    ending = finish(
        smoke_plan(data=data, configs=("mmlu",), tracks=("answer",), profile="full"), script
    )
    track = ending.result.tracks["answer"]
    assert track.outcomes["out_of_budget"] == 2
    assert (
        "3 of 3 replies were cut off by the token budget. Only those with no finished answer count "
        'as "out of budget" (2). The rest (1) are marked by what they had written.'
    ) in track.warnings
