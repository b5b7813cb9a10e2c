"""The d1 readout, on tiny random models that are relabelled as decision models."""

import itertools
import json

import numpy as np
import pytest

from lvwb_tui import load_predictions
from lvwb_tui.cli import main
from lvwb_tui.engines.llama.readout import d1_labels
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Decide, Decided, Failed, Question
from tests.engine.driving import answer, case, generate, words
from tests.engine.reference import ColdModel
from tests.support.decision_gguf import decision_gguf, tiny_decision_gguf

KINDS = ("lfm2", "lfm3")
TO = {"shop": "The <shop>", "bank": None, "café": {"b": 1, "a": "é"}}
CHOICE = Question("to", "choice", "Who pays?", TO, (), tuple(TO))
SCORE = Question(
    "urgency", "score", "How urgent?", ["low", "mid", "high", "top"], (), tuple("0123")
)
NOUL = Question("refund", "noul", "A refund is due.", {"false": "It is not"}, (), ("true", "false"))
FORMS = {  # the single tokens of each option in the tiny vocabulary
    "to": [("A", " A"), ("B",), ("C",)],
    "urgency": [("0",), ("1",), ("2",), ("3",)],
    "refund": [("yes", "Yes"), ("no", "NO")],
}


def native(state, *asks):
    return Decide(state, asks or (CHOICE, SCORE, NOUL), native=True)


@pytest.fixture
def d1(tmp_path):
    numbers = itertools.count()
    return lambda *args, **kwargs: tiny_decision_gguf(
        tmp_path / f"d1-{next(numbers)}.gguf", *args, **kwargs
    )


def by_hand(cold, prompt, forms, bias=0, temperature=1):
    logits = dict(zip(cold.pieces, cold.logits(prompt), strict=True))
    scores = np.array([max(logits[form] for form in option) for option in forms])
    weights = np.exp((scores + bias) / temperature)
    return weights / weights.sum()


@pytest.mark.parametrize("parallel", [1, 4])
@pytest.mark.parametrize("kind", KINDS)
def test_every_question_matches_a_cold_pass(d1, open_engine, kind, parallel):
    path = d1(kind)
    # The second state is longer than a batch, and than the context that the first one needs.
    requests = [native({"note": words(count, count)}) for count in (3, 90, 20)]
    replies = answer(open_engine(path, parallel=parallel), requests)
    with ColdModel(path) as cold:
        for request, reply in zip(requests, replies, strict=True):
            for question, distribution in zip(request.questions, reply.readings, strict=True):
                expected = by_hand(cold, distribution.prompt, FORMS[question.id])
                assert distribution.labels == pytest.approx(expected, abs=0.005)
                assert distribution.top == ()
    assert abs(replies[0].readings[1].labels[0] - replies[1].readings[1].labels[0]) > 0.02


def test_the_prompt_is_the_files_own_template_and_nothing_else(d1, open_engine):
    [reply] = answer(open_engine(d1()), [native({"z": "<é>", "a": [1]})])
    head = '<|im_start|>user\nSituation: {\n  "z": "<é>",\n  "a": [\n    1\n  ]\n}\n'
    tail = "<|im_end|>\n<|im_start|>assistant\n"
    assert [r.prompt.removeprefix(head).removesuffix(tail) for r in reply.readings] == [
        'Decide to: Who pays?\nA) shop: The <shop>\nB) bank\nC) café: {"b": 1, "a": "é"}\n'
        "Say only the label.",
        "Decide urgency: How urgent?\n0) 0: low\n1) 1: mid\n2) 2: high\n3) 3: top\n"
        "Say only the label.",
        "Decide refund: A refund is due.\ntrue) true\nfalse) false: It is not\nSay yes or no.",
    ]


def test_no_start_token_is_added(tiny, tmp_path, open_engine):
    source = tiny("lfm2", metadata={"tokenizer.ggml.add_bos_token": True})
    path = decision_gguf(source, tmp_path / "d1.gguf", "lfm2-d1", template="{{ state }}")
    [reply] = answer(open_engine(path), [native("four", SCORE)])
    assert reply.prompt_tokens == 4


def test_temperatures_go_by_type_and_bucket_and_only_scores_have_a_bias(d1, open_engine):
    numbers = {
        "temperature.choice": 9.0,
        "temperature.choice.3_5": 0.5,
        "temperature.score": 2.0,
        "temperature.score.2": 9.0,
        "score_bias.4.1": 1.5,
        "score_bias.3.0": 9.0,
    }
    path = d1(numbers=numbers)
    [reply] = answer(open_engine(path), [native("late")])
    settings = {"to": (0, 0.5), "urgency": ([0, 1.5, 0, 0], 2), "refund": (0, 1)}
    with ColdModel(path) as cold:
        for name, distribution in zip(FORMS, reply.readings, strict=True):
            expected = by_hand(cold, distribution.prompt, FORMS[name], *settings[name])
            assert distribution.labels == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(("kind", "times"), [("lfm2", 1), ("lfm3", 3)])
def test_only_a_causal_model_shares_the_state(d1, open_engine, kind, times):
    engine = open_engine(d1(kind))
    short, long = answer(engine, [native("x"), native("x" * 301)])
    assert long.prompt_tokens - short.prompt_tokens == 300 * times
    recorded = {
        "lfm2": {"parallel": 4, "prefix_reuse": "across requests"},
        "lfm3": {"parallel": 1, "prefix_reuse": "none", "questions_per_pass": 1, "batch": 512},
    }
    assert engine.settings().items() >= (recorded[kind] | {"decision_type": f"{kind}-d1"}).items()


def test_a_one_pass_prompt_that_was_not_checked_is_never_split(d1, open_engine):
    path, long = d1("lfm3"), native(words(100, 1))
    engine = open_engine(path)
    engine.check([native("x")])
    late = answer(engine, [native("x"), long], check=False)[1]
    assert late.readings == answer(open_engine(path), [long])[0].readings


@pytest.mark.parametrize(("kind", "gap"), [("lfm2", ""), ("lfm3", "\u200b")])
def test_only_lfm3_breaks_control_tokens_in_its_input(d1, open_engine, kind, gap):
    template = "<|im_start|>{{ state | tojson }}{{ instructions }}{{ options[0].description }}"
    end = "<|im_end|>"
    question = Question("q", "score", end, [end, "b"], (), ("0", "1"))
    [reply] = answer(open_engine(d1(kind, template=template)), [native({end: [end]}, question)])
    expected = '<|im_start|>{"@": ["@"]}@@'.replace("@", f"<{gap}|im_end|>")
    assert reply.readings[0].prompt == expected


@pytest.mark.parametrize(
    ("keys", "decision_type", "expected"),
    [
        ("bY", "lfm2-d1", "b Y"),
        (("b", "é"), "lfm2-d1", "A B"),
        (("Q", "A"), "lfm2-d1", "A B"),
        (range(28), "lfm2-d1", "00 01 02 A 04"),
        (range(28), "lfm3-d1", "A B C D E F G H I J K L M N O P R S T U V W X Y Z 00 AA AB"),
    ],
)
def test_choice_labels(keys, decision_type, expected):
    def tokenize(text):
        return [1, 2] if text in ("Q", "03") else [hash(text)]

    labels = d1_labels("choice", list(map(str, keys)), decision_type, tokenize)
    assert " ".join(label.text for label in labels).startswith(expected)


@pytest.mark.parametrize("kind", KINDS)
def test_nan_and_a_prompt_too_long_fail_only_their_own_case(d1, open_engine, kind):
    def edit(tensors):
        tensors["token_embd"][ord("~")] = np.nan

    requests = [native("~" * 9), native("x" * 9000), native("x")]
    replies = answer(open_engine(d1(kind, edit=edit), parallel=1), requests)
    assert [type(reply) for reply in replies] == [Failed, Failed, Decided]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"template": None}, "has no systemone template"),
        ({"template": "{% if %}"}, "systemone template of tiny failed: Expected"),
        ({"template": "{{ raise_exception('No.') }}"}, "failed: No"),
        ({"template": "{{ nothing }}"}, "wrote nothing"),
        ({"numbers": {"temperature.noul": 0.0}}, "unusable lfm2.decision.temperature.noul"),
        ({"numbers": {"score_bias.4.0": "high"}}, "unusable lfm2.decision.score_bias.4.0"),
        ({"decision_type": "openjev"}, "type openjev"),
    ],
)
def test_a_faulty_file_is_refused_before_any_work(d1, open_engine, options, cause):
    with pytest.raises(LvwbError, match=cause):
        open_engine(d1(**options)).check([native("x")])


def test_an_option_without_a_token_is_refused(d1, open_engine):
    levels = tuple(map(str, range(11)))
    with pytest.raises(LvwbError, match="no single token for the option '10'"):
        open_engine(d1()).check([native("x", Question("q", "score", "", levels, (), levels))])


def test_each_kind_of_model_refuses_the_others_requests(d1, tiny, open_engine):
    decider, writer = open_engine(d1(), chat_template="{% x"), open_engine(tiny())
    assert "decide natively" in decider.info.capabilities - writer.info.capabilities
    assert "--chat-template is not used" in decider.check([])[0]
    for request in (case(0), generate("x")):
        with pytest.raises(LvwbError, match="takes no chat prompt"):
            decider.submit(0, request)
    with pytest.raises(LvwbError, match="not a native decision model"):
        writer.submit(0, native("x"))


@pytest.mark.parametrize("kind", KINDS)
def test_a_whole_run_scores_decide_and_nothing_else(d1, home, capfd, kind):
    flags = "--profile smoke --data builtin --configs calendar,generated --threads 1 --json"
    assert main(["run", str(d1(kind)), *flags.split()]) == 0
    result = json.loads(capfd.readouterr().out)
    [(name, track)] = result["tracks"].items()
    assert (name, track["adapter"], track["coverage"]) == ("decide", "systemone", 1)
    assert result["not_applicable"].keys() == {"answer", "reason"}
    assert ('"questions_per_pass": 1' in json.dumps(result)) == (kind == "lfm3")
    [path] = (home / "results").glob("*.json")
    assert all("\nSituation: " in line.prompt for line in load_predictions(path))


def test_the_custom_head_says_that_it_has_no_readout(capfd):
    assert main(["run", "spot-snake-minimind-jev", "--data", "builtin"]) == 1
    assert "head whose readout is not documented" in capfd.readouterr().err
