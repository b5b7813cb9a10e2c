import json

import numpy as np
import pytest

from lvwb_tui.engines.inprocess.sampling import TokenPicker
from lvwb_tui.exchange import Sampler
from lvwb_tui.suites.jf100.trials import SCHEMA
from tests.engine.driving import answer, generate
from tests.engine.scripted import ALWAYS_OPEN, END_THINK, NEWLINE, THINK, THINK_TOKENS, says
from tests.support.tiny_gguf import CHATML


def held(budget, **fields):
    fields |= {"json_schema": SCHEMA, "answer_probabilities": True}
    return generate(
        "x", budget + 128, thinking=budget > 0, thinking_budget=budget or None, **fields
    )


def test_a_random_model_follows_the_schema_whatever_its_batch(tiny, open_engine):
    requests = [held(0, sampler=Sampler(temperature=2, top_k=20, seed=seed)) for seed in range(8)]
    engine = open_engine(tiny())
    replies = answer(engine, requests)
    letters = {json.loads(reply.text)["answer"] for reply in replies}
    assert len(letters) > 1
    assert letters <= set("ABCD")
    assert {reply.finish for reply in replies} == {"stop"}
    assert "".join(text for text, _ in replies[0].answer_tokens) == replies[0].text
    assert replies[0].answer_tokens[0][1] < 0.01  # the model's own figure, not the mask's
    assert answer(engine, requests[3:4])[0].text == replies[3].text
    assert engine.info.why_not("think, then follow a schema") == "it has no thinking mode"


@pytest.mark.parametrize(
    ("template", "chain", "thought", "forced"),
    [
        (CHATML, [NEWLINE, THINK, *b"hmh"], "hmhm", True),
        (ALWAYS_OPEN, [NEWLINE, *b"hmh"], "hmhmh", True),
        (ALWAYS_OPEN, [NEWLINE, *b"ok", END_THINK], "ok", False),
        (ALWAYS_OPEN, [NEWLINE, *"€".encode(), 0xE2], "€€", True),
        (CHATML, [NEWLINE, *b"no"], "", False),
    ],
)
def test_the_schema_waits_for_the_thought(tiny, open_engine, template, chain, thought, forced):
    path = tiny(control_tokens=THINK_TOKENS, chat_template=template, edit=says(chain))
    (reply,) = answer(open_engine(path), [held(5)])
    assert (reply.reasoning, reply.forced, reply.finish) == (thought, forced, "stop")
    assert json.loads(reply.text)["answer"] in "ABCD"


def test_the_penalty_window_holds_the_last_tokens_of_prompt_and_reply():
    picker = TokenPicker(Sampler(presence_penalty=9, penalty_window=2), prompt=[0, 1, 2])
    assert [picker.pick(np.array([4.0, 3, 2, 1])) for _ in range(4)] == [0, 1, 2, 0]
