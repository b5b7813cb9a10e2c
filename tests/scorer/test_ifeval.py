import pytest

from lvwb_scorer import Item, mark_reply
from lvwb_scorer.marking.ifeval import CHECKS

WORDS = "length_constraints:number_words"
BULLETS = "detectable_format:number_bullet_lists"
POSTSCRIPT = "detectable_content:postscript"

# Instruction, arguments, replies that pass, replies that fail: the same under both sets of rules.
EXAMPLES = [
    ("punctuation:no_comma", {}, ["a，b"], ["a, b"]),
    ("change_case:english_lowercase", {}, ["ça va 1"], ["Ça va", "123"]),
    ("change_case:english_capital", {}, ["OK 1"], ["OKé", "123"]),
    (WORDS, {"relation": "less than", "num_words": 3}, ["a b"], ["it's b"]),
    (WORDS, {"relation": "more", "num_words": 3.0}, ["a b c"], ["a_b c"]),
    (WORDS, {}, ["!"], []),
    (
        "length_constraints:number_paragraphs",
        {"num_paragraphs": 2},
        ["a\n***\nb", "*** a *** b ***"],
        ["a\n\nb", "a *** *** b", "a *** b *** c"],
    ),
    (BULLETS, {"num_bullets": 2}, ["* a\n  - b\n**c**", "-a\n*b"], ["* a", "* a\n* b\n* c"]),
    (
        "detectable_format:json_format",
        {},
        ["```JSON\n[1]\n```", "3", '```\n{"a": null}'],
        ["NaN", "[Infinity]", "Here: {}", "```js\n{}\n```"],
    ),
    ("detectable_format:title", {}, ["x <<T>> y", "<<>> a >>"], ["<< >>", "<<a\nb>>", "<<<>>>"]),
    (
        "detectable_format:number_highlighted_sections",
        {"num_highlights": 2},
        ["*a* **b**"],
        ["**a**", "*a* * *", "*a* *b\nc*"],
    ),
    ("keywords:existence", {"keywords": ["Cat", "c++"]}, ["cats C++"], ["cat cc"]),
    ("keywords:forbidden_words", {"forbidden_words": ["Cat"]}, ["cats"], ["a CAT."]),
    (
        "keywords:frequency",
        {"keyword": "Cat", "relation": "at least", "frequency": 2},
        ["cat CATS"],
        ["cat"],
    ),
    (
        "keywords:letter_frequency",
        {"letter": "A", "let_relation": "less than", "let_frequency": 2},
        ["ab"],
        ["Aa"],
    ),
    ("keywords:letter_frequency", {"letter": ""}, [], ["a"]),
    ("startend:end_checker", {"end_phrase": " Bye. "}, ['"ok bye."'], ["Bye. ok"]),
    ("startend:quotation", {}, ['"a"', '""'], ['"', "“a”", '"a" b']),
    (POSTSCRIPT, {"postscript_marker": "P.S."}, ["a p. s. b"], ["PS b", "p.  s."]),
    (POSTSCRIPT, {"postscript_marker": "P.P.S"}, ["P. P. S b"], ["P.S. b"]),
    (POSTSCRIPT, {"postscript_marker": "N.B."}, ["n.b. b"], ["N. B. b", "nabs"]),
    (
        "detectable_content:number_placeholders",
        {"num_placeholders": 2},
        ["[a] []"],
        ["[[a]]", "[a] [b\n]"],
    ),
    ("language:response_language", {}, [], ["a"]),
]


def mark(reply, *instructions, cut_off=False):
    meta = {
        "instruction_id_list": [name for name, _ in instructions],
        "kwargs": [arguments for _, arguments in instructions],
    }
    return mark_reply(Item("q", "ifeval", "Write.", (), "", "ifeval", meta), reply, cut_off=cut_off)


@pytest.mark.parametrize(("name", "arguments", "passing", "failing"), EXAMPLES)
def test_instruction(name, arguments, passing, failing):
    for reply in passing + failing:
        result = mark(reply, (name, arguments))
        assert result.correct == result.careful == (reply in passing), reply
        assert result.careful or name in result.why


def test_all_17_types_have_examples():
    assert len(CHECKS) == 17
    assert set(CHECKS) <= {name for name, _, passing, failing in EXAMPLES if passing and failing}


@pytest.mark.parametrize(
    ("name", "arguments", "reply", "correct"),
    [
        ("punctuation:no_comma", {}, "", True),
        (WORDS, {"relation": "at least", "num_words": 2}, "naïve", True),
        ("keywords:forbidden_words", {"forbidden_words": ["caf"]}, "café", False),
        (BULLETS, {"num_bullets": 2}, "- a\n---", True),
        (BULLETS, {"num_bullets": 1}, "- a\n* * *\nb", False),
        (BULLETS, {"num_bullets": 1}, "*Title*\n- a", False),
        (BULLETS, {"num_bullets": 1}, "- a\n-5 is cold", False),
    ],
)
def test_where_the_careful_rules_differ(name, arguments, reply, correct):
    result = mark(reply, (name, arguments))
    assert (result.correct, result.careful) == (correct, not correct)


def test_a_lone_asterisk_joins_the_next_line_to_its_bullet():
    assert mark("*\n* a", (BULLETS, {"num_bullets": 1})).correct


def test_no_instruction_fails():
    assert not mark("a").correct


def test_a_cut_off_reply_is_out_of_budget_only_if_more_text_could_pass():
    instructions = [("startend:end_checker", {"end_phrase": "Bye."}), ("punctuation:no_comma", {})]
    assert mark("So then", *instructions, cut_off=True).outcome == "out_of_budget"
    assert mark("So then", *instructions).outcome == "wrong"
    assert mark("So, then", *instructions, cut_off=True).why == (
        "The reply fails punctuation:no_comma (it has a comma)."
    )
