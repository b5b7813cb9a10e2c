import csv
import io
import json
import math
from pathlib import Path

import pytest

from lvwb_tui.analysis.compare.comparison import compare
from lvwb_tui.analysis.loaded_run import load_run
from lvwb_tui.analysis.suite_files import rescore
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Failed, Generate, Likelihood, Message, ScoredText, ScoreText
from lvwb_tui.plan import Plan
from lvwb_tui.progress import no_progress
from lvwb_tui.suites.lvw.suite import LVW
from tests.support.scripted import Script, finish, said, use_script

CASES = Path(__file__).parent / "tuning"
TURNS = [("system", "Be brief."), ("user", "Hi"), ("assistant", "Hello"), ("user", " Snow? ")]
CHAT = [{"role": role, "content": text} for role, text in (*TURNS, ("assistant", "white"))]
NAMES = {"system": "system", "user": "human", "assistant": "gpt"}
SHARE_GPT = [{"from": NAMES[turn["role"]], "value": turn["content"]} for turn in CHAT]
NO_LOSS = {"score text": "a server cannot score text"}


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def chat(question, gold):
    return {"messages": [{"role": "user", "content": question}, CHAT[-1] | {"content": gold}]}


def as_csv(*rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


def script(reply, bits=1.0, **fields):
    """Reply with `reply(last message)`, and give every gold a loss of `bits` for each byte."""

    def respond(request):
        if isinstance(request, Generate):
            return said(request, reply(request.messages[-1].content))
        size = len(request.pairs[0][1].encode())
        return ScoredText((Likelihood(-bits * size * math.log(2), 3, False),), 10, 1.0)

    return Script(respond, **fields)


def run(data, opener, model="tiny", **fields):
    plan = Plan(model=model, data=str(data), **{"tracks": ("answer",)} | fields)
    return load_run(finish(plan, opener).path)


def load(data, **fields):
    return LVW.hooks().load(Plan(model="", data=str(data), **fields), no_progress)


def first_requests(data, **fields):
    return next(load(data, **fields).tracks[0].tasks[0].attempt())


@pytest.fixture
def saved(tmp_path):
    def saved(text):
        (path := tmp_path / f"{len(list(tmp_path.glob('*.jsonl')))}.jsonl").write_text(text)
        return path

    return saved


@pytest.fixture
def essays(saved):
    golds = {f"Tell me of {n}.": f"The number {n} comes right after {n - 1}." for n in range(30)}
    return saved(lines(*(chat(*pair) for pair in golds.items()))), golds


@pytest.mark.parametrize(
    ("folder", "count"), [("chat-messages", 2), ("input-as-messages", 2), ("bracket-answers", 4)]
)
def test_the_small_cases_are_all_right(folder, count):
    replies = json.loads((CASES / folder / "replies.json").read_text())
    opener = script(lambda asked: next(v for k, v in replies.items() if k in asked))
    track = run(next((CASES / folder).glob("*.jsonl")), opener).result.tracks["answer"]
    assert (track.n, track.careful_accuracy) == (count, 1)


@pytest.mark.parametrize(
    ("name", "rows"),
    [("alpaca.json", "alpaca.json"), ("chat.jsonl", "alpaca.json"), ("echo.json", "echo.json")],
)
def test_the_fine_tuning_cases_are_right_in_other_words(name, rows):
    golds = json.loads((CASES / "fine-tune" / rows).read_text())

    def reply(asked):
        gold = next(g["output"] for g in golds if (g["input"] or g["instruction"]) in asked)
        if gold.startswith("{"):
            return "JSON: " + json.dumps(dict(reversed(json.loads(gold).items())))
        return "The Red Planet is known as Mars." if gold == "Mars" else gold

    done = run(CASES / "fine-tune" / name, script(reply))
    track = done.result.tracks["answer"]
    assert (track.n, track.careful_accuracy, track.figures["json_valid"]) == (len(golds), 1, 1)
    assert rescore(done.path, "")["answer"]["careful_accuracy"] == 1


@pytest.mark.parametrize(
    "text",
    [
        lines({"messages": CHAT}),
        lines({"conversations": SHARE_GPT}),
        lines({"system": "Be brief.", "conversations": SHARE_GPT[1:]}),
        lines({"prompt": CHAT[:-1], "completion": CHAT[-1:]}),
        lines({"prompt": " Snow? ", "messages": CHAT}),
        lines({"input": CHAT[:-1], "ideal": "white"}),
        lines({"messages": CHAT[:-1], "answer": "white"}),
        lines({"messages": CHAT, "label": True}),
        lines({"messages": [*CHAT, {"role": "user", "content": "Thanks"}]}),
        lines({"messages": [*CHAT[:-1], CHAT[-1] | {"content": "<think>Hm.</think>\nwhite"}]}),
        lines({"Messages": [{k.title(): v for k, v in turn.items()} for turn in CHAT]}),
        lines({"messages": [t | {"content": [{"text": t["content"]}]} for t in CHAT]}),
        lines(CHAT, CHAT),
        json.dumps([CHAT, CHAT]),
        as_csv(["messages"], [json.dumps(CHAT)]),
        as_csv(["Export"], ["id", "input", "target"], [1, CHAT[:-1], "white"]),
    ],
    ids=range(16),
)
def test_a_chat_is_sent_untouched_however_it_is_saved(saved, text):
    asked, scored = first_requests(saved(text))
    assert asked.messages == tuple(Message(*turn) for turn in TURNS)
    assert scored == ScoreText((("", "white"),), asked.messages)


def test_other_files_keep_their_prompts_unless_verbatim_is_asked_for(saved):
    row = {
        "system": "Be brief.",
        "history": [["Hi", "Hello"]],
        "prompt": "Snow?",
        "output": "white",
    }
    path = saved(lines(row))
    prompt = Message("user", "Snow?\nReply with the answer only.")
    assert first_requests(path) == [Generate((prompt,), 32)]
    assert "The column 'system' is not sent." in load(path).notices[0]
    asked, _ = first_requests(path, data_options="prompt=verbatim")
    assert [(m.role, m.content) for m in asked.messages] == [*TURNS[:-1], ("user", "Snow?")]


def test_earlier_turns_tell_items_apart_and_a_system_prompt_replaces_the_row_s(saved):
    path = saved(lines({"messages": CHAT}, {"messages": CHAT[1:]}))
    assert len({task.content_hash for task in load(path).tracks[0].tasks}) == 2
    asked, _ = first_requests(path, system_prompt="Be kind.")
    assert [m.content for m in asked.messages] == ["Be kind.", "Hi", "Hello", " Snow? "]


def test_rows_that_cannot_be_asked_are_named(saved, opened):
    rows = {"messages": CHAT}, {"messages": CHAT[:2]}, {"messages": [CHAT[0], CHAT[-1]]}
    assert opened(lines(*rows)).skipped == [
        "Line 2 of quiz.txt has no answer",
        "Line 3 of quiz.txt has no user's turn just before its answer",
    ]
    call = CHAT[-1] | {"content": "I will look.", "tool_calls": [{"id": "1"}]}
    with pytest.raises(LvwbError, match=r"Line 2 .* a tool call"):
        opened(lines(rows[0], {"messages": [CHAT[1], call]}))
    parts = [{"type": "image_url", "image_url": {"url": "a.png"}}, {"type": "text", "text": "Hm?"}]
    pictured = lines(rows[0], chat(parts, "red"))
    assert list(opened(pictured).not_applicable) == ["Line 2 of quiz.txt"]
    assert opened(pictured, "media=ignore").all_items()[1].prompt == "Hm?"


def test_unseen_characters_in_a_chat_are_kept_and_reported(opened):
    dataset = opened(lines(chat("Snow\xa0?", "white")))
    assert dataset.all_items()[0].prompt == "Snow\xa0?"
    assert "no-break spaces" in dataset.notices[0]


def test_the_budget_is_sized_from_the_golds_only_where_the_usual_one_will_not_do(saved):
    long = {"question": "Why?", "answer": "It is so. " * 30}
    short = [{"question": f"Colour {n}?", "answer": "red"} for n in range(20)]
    mostly_short, half = saved(lines(long, *short)), saved(lines(long, short[0]))
    assert first_requests(mostly_short)[0].max_tokens == 32
    assert "1 answer, such as 'It is so." in load(mostly_short).notices[0]
    assert first_requests(half)[0].max_tokens == 256
    assert "budget 256/768" in load(half).tracks[0].board.title
    assert first_requests(half, answer_budget=40)[0].max_tokens == 40
    assert "cannot be written in the 40 tokens" in load(half, answer_budget=40).notices[0]


@pytest.mark.parametrize(
    ("rows", "warning"),
    [
        ([{"answer": "red"}, {"answer": "blue"}], "the same question and another answer"),
        ([{"answer": "1 Main St\nLeeds"}], "the 0.1.0 rules mark even the answer itself"),
        ([{"answer": "", "answer_type": "mermaid"}], "its meta has no edges"),
        ([{"answer": "{}", "answer_type": "json", "meta": {"values": {"a": 1}}}], "own rules"),
    ],
)
def test_golds_that_cannot_be_matched_are_warned_of_on_loading(opened, rows, warning):
    (notice,) = opened(lines(*({"question": "Hm?"} | row for row in rows))).notices
    assert warning in notice


def test_a_gold_is_right_as_the_file_wrote_it(saved):
    path = saved("question;answer\nHalf of 7?;3,5\n")
    assert run(path, script(lambda _: "3,5")).result.tracks["answer"].careful_accuracy == 1


def test_the_loss_is_on_the_gold_as_the_chat_wrote_it(saved):
    for gold in ("true", "2 + 2 = 4\n#### 4"):
        assert first_requests(saved(lines(chat("Hm?", gold))))[1].pairs == (("", gold),)


def test_json_has_its_valid_share_and_the_accuracy_of_each_field(saved):
    replies = {"a": '{"n": 1, "s": "x"}', "b": '{"n": 2, "s": "x"}', "c": "{n: 1}", "d": "No."}
    path = saved(lines(*({"prompt": key, "output": {"n": 1, "s": "x"}} for key in replies)))
    track = run(path, script(lambda asked: replies[asked[0]], bits=2)).result.tracks["answer"]
    assert track.figures == {"json_valid": 0.5, "field_accuracy": 0.375, "bits_per_byte": 2}
    assert {k: v.careful_accuracy for k, v in track.groups.items()} == {
        "field n": 0.25,
        "field s": 0.5,
    }
    assert (track.metric.title, track.score) == ("Careful", 0.25)


def test_free_text_is_ranked_and_compared_by_chrf(essays):
    path, golds = essays
    far = run(path, script(lambda _: "zzz", unable=NO_LOSS), "far")
    near = run(path, script(lambda q: golds[q].replace("right ", ""), layers=3), "near")
    low, high = (done.result.tracks["answer"] for done in (far, near))
    assert (low.metric.title, low.score, high.careful_accuracy) == ("chrF", 0, 0)
    assert 0.6 < high.bounds[0] < high.score < high.bounds[1] < 0.8
    assert low.board == high.board
    (track,) = compare(far, near).tracks
    assert (track.metric.title, track.overall.verdict) == ("chrF", "better")
    assert track.overall.b == pytest.approx(high.score, abs=1e-4)
    with pytest.raises(LvwbError, match="an engine that can score text"):
        compare(far, near, by="loss")


def test_checkpoints_are_compared_by_loss_on_the_track_that_has_it(essays):
    path, _ = essays
    a, b = (
        run(path, script(lambda _: "zzz", bits), f"at-{bits}", tracks=(), limit=4)
        for bits in (2, 1)
    )
    answer, reason = compare(a, b).tracks
    assert (answer.by_loss, answer.overall.verdict, reason.by_loss) == (True, "better", False)
    assert (answer.overall.a, answer.overall.b) == pytest.approx((2, 1))
    assert not compare(a, b, by="accuracy").tracks[0].by_loss


def test_sweep_and_race_go_by_loss_and_a_sweep_also_by_chrf(essays, lvwb, monkeypatch):
    path, golds = essays
    openers = {"early": script(lambda _: "The", 2), "late": script(lambda q: golds[q][4:], 1)}
    use_script(monkeypatch, lambda plan, *more: openers[plan.model](plan, *more))
    words = "early", "late", "--data", path, "--track", "answer", "--json"
    by_loss = json.loads(lvwb("sweep", *words).out)
    assert (by_loss["by"], by_loss["recommended"]) == ("loss", "late")
    by_chrf = json.loads(lvwb("sweep", *words, "--by", "accuracy").out)
    assert by_chrf["recommended"] == "late"
    assert by_chrf["models"][1]["chrf"] > 0.8 > by_chrf["models"][1]["careful_accuracy"]
    assert "chrF on" in by_chrf["conclusion"]["headline"]
    assert "accuracy" not in " ".join([by_chrf["sentence"], *by_chrf["notes"]])
    assert json.loads(lvwb("race", *words).out)["by"] == "loss"


@pytest.mark.parametrize("rival", [{"layers": 3}, {"unable": NO_LOSS}])
def test_a_race_goes_by_chrf_where_it_cannot_go_by_loss(essays, lvwb, monkeypatch, rival):
    path, golds = essays
    openers = {"far": script(lambda _: "The"), "near": script(lambda q: golds[q][4:], **rival)}
    use_script(monkeypatch, lambda plan, *more: openers[plan.model](plan, *more))
    found = json.loads(lvwb("race", "far", "near", "--data", path, "--json").out)
    assert found["winner"] == "near"
    assert "chrF on" in found["conclusion"]["headline"]
    assert found["models"][1]["chrf"] > 0.8 > found["models"][1]["careful_accuracy"]


def test_a_gold_too_long_to_score_keeps_its_reply(saved):
    def respond(request):
        return said(request, "white") if isinstance(request, Generate) else Failed("Too long.")

    track = run(saved(lines({"messages": CHAT})), Script(respond)).result.tracks["answer"]
    assert (track.careful_accuracy, track.figures) == (1, {})
