import re
from itertools import product
from string import ascii_uppercase

import pytest

from lvwb_tui.exchange import Decide, Failed, Message, Question
from tests.engine.driving import answer, words

PAIRS = ["".join(pair) for pair in product(ascii_uppercase, repeat=2)][::2]  # half are tokens
WINDOWED = {"gemma3.attention.sliding_window_pattern": 4}  # full attention would take a minute


def menu(state, options, question="Which?"):
    asked = (Message("user", f"{state}\n{question}\n"),)
    return Question(
        "", "choice", None, None, asked, (), tuple(map(str, range(options))), "Label only."
    )


def test_255_options_get_distinct_single_tokens_and_no_cut(tiny, open_engine):
    (reply,) = answer(open_engine(tiny(words=PAIRS)), [Decide(None, (menu("x", 255),))])
    (distribution,) = reply.readings
    labels = re.findall(r"^(\w+)\) \d+$", distribution.prompt, re.M)
    assert labels == [*ascii_uppercase, *PAIRS[:229]]
    assert (len(distribution.labels), min(distribution.labels) > 0) == (255, True)
    assert sum(distribution.labels) <= 1


def test_a_menu_wider_than_the_vocabulary_fails_alone(tiny, open_engine):
    requests = [Decide(None, (menu("x", options),)) for options in (53, 52)]
    wide, fitting = answer(open_engine(tiny()), requests)
    assert wide == Failed(
        "The question has 53 options, and the model has only 52 labels of one token."
    )
    assert len(fitting.readings[0].labels) == 52


@pytest.mark.parametrize("context", [33_000, 8192])
def test_a_state_of_32k_tokens_is_evaluated_once_or_not_at_all(tiny, open_engine, context):
    state = words(9000, 0)[:32_768]
    request = Decide(None, tuple(menu(state, 3, question) for question in "abc"))
    engine = open_engine(tiny("gemma3", context_length=context, metadata=WINDOWED))
    (reply,) = answer(engine, [request])
    evaluated = engine.settings()["tokens_evaluated"]
    if context < 32_768:
        assert (type(reply), evaluated) == (Failed, 0)
    else:
        assert 32_768 < evaluated == reply.prompt_tokens < 33_000
        assert len({distribution.labels for distribution in reply.readings}) == 3
