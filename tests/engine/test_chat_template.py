import re

import pytest

from lvwb_tui.engines.chat_template import ChatTemplate
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Message

USER = [Message("user", "Hi")]
WITH_SYSTEM = [Message("system", "Be brief."), *USER]
TURNS = "{% for m in messages %}<{{ m.role }}>{{ m.content }}{% endfor %}"


def template(source):
    return ChatTemplate(source, model="tiny", bos_token="<s>", eos_token="</s>")


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("{{ bos_token }}{{ eos_token }}", "<s></s>"),
        ("{% generation %}said{% endgeneration %}", "said"),
        ("{% for n in range(9) %}{% if n == 2 %}{% break %}{% endif %}{{ n }}{% endfor %}", "01"),
        ("{{ {'b': '<é>', 'a': 1} | tojson }}", '{"b": "<é>", "a": 1}'),
        ("{{ [1] | tojson(indent=1) }}", "[\n 1\n]"),
        ("{{ strftime_now('%d %b %Y') }}", "01 Jan 2026"),
        ("  {% if true %}\r\nx\r\n  {% endif %}\r\n", "x\n"),
    ],
)
def test_what_real_templates_use(start, expected):
    assert template(start + TURNS).render(USER) == expected + "<user>Hi"


@pytest.mark.parametrize("variable", ["enable_thinking", "thinking"])
def test_the_switch_goes_by_both_names(variable):
    switched = template(TURNS + "{{ " + variable + " }}")
    assert [switched.render(USER, thinking=on) for on in (True, False)] == [
        "<user>HiTrue",
        "<user>HiFalse",
    ]
    assert switched.has_thinking_switch
    assert not template(TURNS).has_thinking_switch


@pytest.mark.parametrize(
    "source",
    [
        "{% if messages[0].role == 'system' %}{{ raise_exception('No.') }}{% endif %}" + TURNS,
        TURNS.replace("in messages", "in messages if m.role != 'system'"),
    ],
    ids=["rejected", "dropped"],
)
def test_a_system_message_moves_to_the_user_turn_if_it_must(source):
    assert template(source).render(WITH_SYSTEM) == "<user>Be brief.\n\nHi"
    assert template(TURNS).render(WITH_SYSTEM) == "<system>Be brief.<user>Hi"


def test_a_template_may_want_its_tools_as_a_list_or_as_none():
    assert template("{% for t in tools %}{% endfor %}" + TURNS).render(USER) == "<user>Hi"
    assert template("{{ tools is none }}" + TURNS).render(USER) == "True<user>Hi"


def test_a_template_may_want_content_in_parts():
    source = "{% for m in messages %}{% for p in m.content %}{{ p.text }};{% endfor %}{% endfor %}"
    assert template(source).render(WITH_SYSTEM) == "Be brief.;Hi;"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("{% for %}", "for tiny failed: Expected an expression"),
        ("{{ raise_exception('Out of order.') }}", r"for tiny failed: Out of order\.$"),
        ("{{ 1 / 0 }}", "division by zero"),
        ("{{ messages.__class__.__name__ }}" + TURNS, "unsafe"),
        ("chatml", "leaves the user's message out"),
    ],
)
def test_a_broken_template_is_named_and_never_swapped(source, cause):
    with pytest.raises(LvwbError) as raised:
        template(source)
    assert re.search(cause, raised.value.cause)


def test_the_limits_leave_room_for_a_long_conversation():
    source = (
        "{% set n = namespace(out='') %}{% for m in messages %}"
        "{% set n.out = n.out + '%s:' % m.role + m.content.replace('a', 'bb') | trim %}"
        "{% endfor %}{{ n.out if messages | length > 2 else messages[-1].content }}"
    )
    turns = [Message("user", "a" * 50_000)] * 50
    assert template(source).render(turns) == ("user:" + "b" * 100_000) * 50
