"""Templates of our own that switch thinking as five families of models do, on the real engine."""

from dataclasses import dataclass

import pytest

from lvwb_tui.exchange import Decide, Generate, Message
from tests.engine.driving import answer, ask
from tests.engine.scripted import END_THINK, NEWLINE, THINK, THINK_TOKENS, says
from tests.support.tiny_gguf import EOS

TURNS = "{% for m in messages %}{{ '[' + m.role + ']' + m.content }}{% endfor %}"
REPLY = "{{ '[model]\\n' }}"
PLAIN = "[system]S[user]U[model]\n"


@dataclass
class Style:
    template: str
    on: str  # the prompt
    off: str
    tokens: tuple[str, ...] = THINK_TOKENS
    opener: tuple[int, ...] = (THINK,)  # what the model writes to open a thought
    markers: str = "<think> </think>"


STYLES = {
    "Qwen3: thinks unless the switch is false": Style(
        TURNS + REPLY + "{% if enable_thinking is false %}{{ '<think>\\n\\n</think>\\n\\n' }}"
        "{% endif %}",
        on=PLAIN,
        off=PLAIN + "<think>\n\n</think>\n\n",
    ),
    "Qwen3.5: the prompt opens the thought": Style(
        TURNS + REPLY + "{{ '<think>\\n' + ('' if enable_thinking else '\\n</think>\\n\\n') }}",
        on=PLAIN + "<think>\n",
        off=PLAIN + "<think>\n\n</think>\n\n",
        opener=(),
    ),
    "LFM2: no switch, and only past thoughts are named": Style(
        "{{ bos_token }}" + TURNS.replace("m.content", "m.content.split('</think>')[-1]") + REPLY,
        on="<|im_start|>" + PLAIN,
        off="<|im_start|>" + PLAIN,
    ),
    "SmolLM3: a dated system header carries the mode": Style(
        "{% set on = enable_thinking | default(true) %}"
        "{{ strftime_now('%Y ') + ('/think' if on else '/no_think') }}"
        "{% generation %}"
        + TURNS
        + "{% endgeneration %}"
        + REPLY
        + "{{ '' if on else '<think>\\n\\n</think>\\n' }}",
        on="2026 /think" + PLAIN,
        off="2026 /no_think" + PLAIN + "<think>\n\n</think>\n",
    ),
    "Gemma 2: no system turn": Style(
        "{% if messages[0].role != 'user' %}{{ raise_exception('Users first.') }}{% endif %}"
        + TURNS
        + REPLY,
        on="[user]S\n\nU[model]\n",
        off="[user]S\n\nU[model]\n",
    ),
    "Gemma 4: a channel, asked for in the system turn": Style(
        "{{ '<|think|>' if enable_thinking else '' }}"
        + TURNS
        + REPLY
        + "{{ '' if enable_thinking else '<|channel>thought\\n<channel|>' }}",
        on="<|think|>" + PLAIN,
        off=PLAIN + "<|channel>thought\n<channel|>",
        tokens=("<|channel>", "<channel|>", "thought"),
        opener=(THINK, END_THINK + 1),
        markers="<|channel>thought <channel|>",
    ),
    "DeepSeek-R1: always opens a thought": Style(
        TURNS + "{{ '[model]<think>\\n' }}",
        on="[system]S[user]U[model]<think>\n",
        off="[system]S[user]U[model]<think>\n\n</think>\n\n",
        opener=(),
    ),
}


@pytest.mark.parametrize("name", STYLES, ids=lambda name: name.partition(":")[0])
def test_the_switch_and_the_markers(tiny, open_engine, name):
    style = STYLES[name]
    edit = says([NEWLINE, *style.opener, *b"Zm", END_THINK, *b"B", EOS])
    engine = open_engine(tiny(edit=edit, control_tokens=style.tokens, chat_template=style.template))
    messages = (Message("system", "S"), Message("user", "U"))
    unfinished = len(style.opener) + 2
    on, cut, off, decided = answer(
        engine,
        [
            Generate(messages, 16, thinking=True),
            Generate(messages, unfinished, thinking=True),
            Generate(messages, 1),
            Decide("", (ask("U", "AB"),)),
        ],
    )
    assert (on.prompt, off.prompt) == (style.on, style.off)
    assert (on.reasoning, on.text, on.thought) == ("Zm", "B", "closed")
    assert (cut.reasoning, cut.text, cut.thought) == ("Zm", "", "open")
    assert engine.settings()["thinking_markers"] == style.markers
    assert decided.readings[0].prompt.rstrip().endswith(style.markers.split()[1])
