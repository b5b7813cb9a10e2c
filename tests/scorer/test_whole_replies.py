import json
import random

import pytest

from lvwb_scorer.items import Item
from lvwb_scorer.marking import is_free_text, mark_gold, mark_reply, match_json

RECORD = '{"name": "Anna Berg", "home": {"city": "Oslo", "floors": [1, 2]}, "age": 34}'
PROSE = "Rain is water. It falls from clouds when the drops have grown too heavy to float."
PIECES = [
    *("Answer:", "the answer is", "not", "or", "I don't know", "Question: 2?", "#### 4", "A:"),
    *("<think>", "</think>", "<|im_end|>", "```", "**", "\\boxed{", "$", '"', "'", "…", "None"),
    *("{", "}", "[", "]", "(", ")", "<", ">", ",", ".", "?", "!", "-", "/", "_", "1.", "3,5"),
    *("Oslo", "the", "Monday", "2024-01-02", "é", "答案是", "🙂", "\u00a0", '{"a": 1}', "[1, 2]"),
]


def item(answer, kind="exact", choices=(), prompt="Go on.", **meta):
    return Item("1", "questions", prompt, choices, answer, kind, meta)


def outcome(gold, reply, **more):
    return mark_reply(item(gold), reply, **more).outcome


def test_a_reply_equal_to_its_gold_is_always_right():
    draw = random.Random(0)
    for _ in range(300):
        parts = draw.choices(PIECES, k=draw.randint(1, 9))
        text = "".join(part + draw.choice(["", " ", " ", "\n", "\n\n"]) for part in parts) + "."
        number = f"{draw.uniform(-1, 1) * 10 ** draw.randint(-4, 12):.{draw.randint(0, 6)}f}"
        options = tuple(draw.choices("ABCI", k=draw.randint(2, 26)))
        prompt = draw.choice(["Go on.", text])
        for one in (
            item(text, prompt=prompt),
            item(text[:-1].strip() or "x", prompt=prompt),
            item(json.dumps({"answer": parts}, indent=draw.choice([None, 2]))),
            item(number, "number", prompt=prompt),
            item(chr(65 + draw.randrange(len(options))), "mc", options),
        ):
            reply = draw.choice(["", " ", "\n"]) + one.answer + draw.choice(["", "\n"])
            assert mark_reply(one, reply, cut_off=draw.random() < 0.2).careful, one


@pytest.mark.parametrize(
    "reply",
    [
        '{"age": 34.0, "home": {"floors": [1,2], "city": "oslo"}, "name": "Anna Berg"}',
        f"JSON: {RECORD}",
        f"Here it is [see below]:\n```json\n{RECORD}\n```\nAnything else?",
        f'First I thought {{"name": "Tom"}}.\nAnswer: {RECORD}',
    ],
)
def test_json_is_right_by_its_structure(reply):
    assert outcome(RECORD, reply) == outcome(f"```json\n{RECORD}\n```", reply) == "right"


@pytest.mark.parametrize(
    ("gold", "reply", "expected"),
    [
        ('{"age": 34}', '{"age": "34"}', "wrong"),
        ('{"age": 34}', '{"Age": 34}', "wrong"),
        ('{"age": 34}', '{"age": 34, "name": "Anna"}', "wrong"),
        ('{"age": 34}', '[{"age": 34}]', "wrong"),
        ('{"age": 34}', '{"age": 3} or perhaps {"age": 34}', "wrong"),
        ('{"ok": true}', '{"ok": 1}', "wrong"),
        ('{"city": null}', "{}", "wrong"),
        ('{"id": 12345678901234567890}', '{"id": 12345678901234567891}', "wrong"),
        ('["Oslo", "Bonn"]', '["Bonn", "Oslo"]', "wrong"),
        ('["Oslo", "Bonn"]', '[\n  "Oslo",\n  "Bonn"\n]', "right"),
        ("[1, 2, 3]", "1, 2, 3", "right"),
        ('{"age": 34}', '{person: {"age": 34}}', "unparsed"),
        ('{"age": 34}', '{"person": {"age": 34}, ', "unparsed"),
        ('{"age": 34}', '{"age": 1e99999999999999999999999}', "unparsed"),
        ('{"age": 34}', "[" * 5000 + "]" * 5000, "unparsed"),
    ],
    ids=lambda text: text[:20],
)
def test_other_json(gold, reply, expected):
    assert outcome(gold, reply) == expected


def test_each_field_is_marked():
    match = match_json(item(RECORD), '{"name": "Anna Berg", "home": {"city": "Bonn"}, "age": 34}')
    assert match.fields == {"name": True, "home.city": False, "home.floors": False, "age": True}
    assert match.difference.startswith('The field "home.city" is missing or has another value')
    assert not any(match_json(item(RECORD), "Anna Berg").fields.values())
    assert outcome(RECORD, RECORD[:-5], cut_off=True) == "out_of_budget"


@pytest.mark.parametrize(
    ("gold", "reply", "expected"),
    [
        ("] )", "])", "right"),
        ("] )", "Two are open.\nAnswer: ] )", "right"),
        ("> ]", "So the answer is `> ]`.", "right"),
        ("} }", "```\n} }\n```", "right"),
        (">", "$\\boxed{>}$", "right"),
        ("] )", ")", "wrong"),
        ("] )", "Answer: ) ]", "wrong"),
        ("} }", "}", "wrong"),
        (")", "I cannot close it.", "unparsed"),
        ("Mars", "The Red Planet is known as Mars.", "right"),
        ("Mars", "The Red Planet is called Venus.", "wrong"),
        ("Mars", "It is not known as Mars.", "unparsed"),
        ("12 High Street\nLeeds", "Answer: 12 High Street\nLeeds.", "right"),
        (PROSE, "Rain is wet.", "wrong"),
    ],
)
def test_symbols_lines_and_sentences(gold, reply, expected):
    assert outcome(gold, reply) == expected


def test_free_text_is_prose_and_not_a_sorted_list_or_json():
    words = " ".join("abcdefghijklmn")
    assert is_free_text(item(PROSE))
    assert is_free_text(item("雨是从云里落下来的水滴，当水滴变得太重时就会落到地面上来。"))
    assert not is_free_text(item(words, prompt=f"Sort: {words[::-1]}"))
    assert not is_free_text(item("x + y = 3", verbatim=True))
    assert not is_free_text(item(json.dumps({"text": PROSE})))
    assert not is_free_text(item("The capital of France is Paris."))
    assert is_free_text(item("The capital of France is Paris.", verbatim=True))


def test_the_original_rules_stay_as_they_are():
    assert mark_gold(item("12 High Street\nLeeds")) == (False, True)
    assert not mark_reply(item('{"a": 1, "b": 2}'), '{"b": 2, "a": 1}').correct
    assert mark_gold(item('{"a": 1}', "json", values={"a": 2})) == (False, False)
