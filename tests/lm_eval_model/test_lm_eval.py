"""lvwb as a model of lm-evaluation-harness."""

import json
from functools import partialmethod
from types import SimpleNamespace

import pytest

from lvwb_tui.engines.base import Finished
from lvwb_tui.engines.llama.engine import LlamaEngine
from lvwb_tui.errors import LvwbError
from tests.engine.driving import words
from tests.engine.reference import ColdModel
from tests.support.tiny_gguf import write_tiny_gguf

pytest.importorskip("lm_eval")

from lvwb_tui.lm_eval import LvwbLM
from lvwb_tui.lm_eval.scoring import MOST_PAIRS, score_requests

ROWS = [{"q": words(4, n), "options": ["late", "a refund"], "gold": n % 2} for n in range(3)]
TASKS = {
    "pick": {"output_type": "multiple_choice", "doc_to_choice": "options", "doc_to_target": "gold"},
    "write": {
        "output_type": "generate_until",
        "doc_to_target": "q",
        "generation_kwargs": {"until": ["\n"], "max_gen_toks": 4, "num_beams": 1},
    },
    "read": {"output_type": "loglikelihood_rolling", "doc_to_target": "q"},
}


def asked(*arguments):
    return [SimpleNamespace(args=args) for args in arguments]


@pytest.fixture
def path(tmp_path):
    return write_tiny_gguf(tmp_path / "a=1,b" / "tiny.gguf")


@pytest.fixture
def model(path):
    with LvwbLM(path, threads=1) as model:
        yield model


@pytest.fixture
def submitted(monkeypatch):
    requests, submit = [], LlamaEngine.submit

    def note(engine, ticket, request):
        requests.append(request)
        submit(engine, ticket, request)

    monkeypatch.setattr(LlamaEngine, "submit", note)
    return requests


def test_the_command_runs_tasks_of_each_kind(lvwb, path, tmp_path, monkeypatch):
    from lm_eval import tasks as catalogue

    # Indexing lm-eval's own thousands of tasks would take longer than all these tests.
    only_ours = partialmethod(catalogue.TaskManager.__init__, include_defaults=False)
    monkeypatch.setattr(catalogue.TaskManager, "__init__", only_ours)
    rows, out = tmp_path / "rows.jsonl", tmp_path / "out"
    rows.write_text("\n".join(map(json.dumps, ROWS)))
    source = {"data_files": {"test": str(rows)}, "cache_dir": str(tmp_path / "cache")}
    common = {"dataset_path": "json", "dataset_kwargs": source, "test_split": "test"}
    for name, task in TASKS.items():
        task = {"task": name, "doc_to_text": "Q: {{q}}\nA:", **common, **task}
        (tmp_path / f"{name}.yaml").write_text(json.dumps(task))
    tasks = ",".join(str(tmp_path / f"{name}.yaml") for name in TASKS)
    theirs = "--tasks", tasks, "--output_path", out, "--log_samples", "--seed", "0,0,None,0"
    printed = lvwb("lm-eval", path, "--threads", 1, "--", *theirs).out
    assert all(metric in printed for metric in ("acc_norm", "exact_match", "bits_per_byte"))
    (results,) = out.rglob("results_*.json")
    assert json.loads(results.read_text())["config"]["lvwb_model"]["format"] == "gguf"
    (samples,) = out.rglob("samples_pick_*.jsonl")
    with ColdModel(path) as cold:
        for row, line in zip(ROWS, samples.read_text().splitlines(), strict=True):
            context = f"Q: {row['q']}\nA:"
            expected = [
                cold.logprob(cold.tokens(f"{context} {option}"), len(cold.tokens(context)))
                for option in row["options"]
            ]
            found = [float(logprob) for logprob, _ in json.loads(line)["filtered_resps"]]
            assert found == pytest.approx(expected, 1e-3)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ((), "No task is named"),
        (("--limit", 5), "go after two dashes"),
        (("--", "--model=hf"), "go before the two dashes"),
    ],
)
def test_flags_on_the_wrong_side_are_refused(lvwb, words, cause):
    assert cause in lvwb("lm-eval", "tiny.gguf", *words, code=1).err


def test_the_table_keeps_its_headings_and_decimals():
    from lm_eval.utils import make_table

    figures = {"acc,none": 1 / 3, "acc_stderr,none": 0.0123, "perplexity,none": 58.46312}
    table = make_table({"results": {"pick": figures}, "versions": {"pick": 1}})
    assert all(cell in table for cell in ("Metric", "Stderr", "0.3333", "0.0123", "58.4631"))


def test_it_is_registered_beside_the_models_of_lm_eval(path):
    from lm_eval.api.registry import get_model

    added = {"batch_size": "auto", "device": "cuda:0"}
    options = {"pretrained": str(path), "max_length": 64, "threads": 1}
    with get_model("lvwb").create_from_arg_obj(options, added) as model:
        assert model.max_length == 64
    assert get_model("dummy")


def test_each_subjects_shots_are_evaluated_once_in_any_order(model):
    shots = [f"About {name}.\n{words(60, len(name))}\n\n" for name in ("law", "physics")]
    pairs = [(f"{s}{n}?", ending) for ending in "AB" for n in range(8) for s in shots]
    found = model.loglikelihood(asked(*pairs, pairs[0]))
    assert model._slot.engine.settings()["tokens_evaluated"] < sum(map(len, shots)) + 16 * 6
    alone = [model.loglikelihood(asked(pair))[0][0] for pair in pairs[:3]]
    assert [logprob for logprob, _ in found[:3]] == pytest.approx(alone, 1e-3)
    assert found[-1] == found[0]


def test_a_short_start_is_not_shared_and_a_request_is_bounded():
    assert {r.shared for r in score_requests([(f"Q: {n}", "A") for n in range(50)], 0)} == {0}
    requests = score_requests([("", str(n)) for n in range(MOST_PAIRS + 1)], 0)
    assert [len(request.pairs) for request in requests] == [MOST_PAIRS, 1]
    nested = [("a" * length, "b") for length in range(2000)]
    assert sorted(pair for r in score_requests(nested, 0) for pair in r.pairs) == nested


@pytest.mark.parametrize("fresh", [False, True])
def test_an_interrupted_call_goes_on_from_the_journal(path, submitted, monkeypatch, fresh):
    requests, step = asked(*((words(5, n), " late") for n in range(20))), LlamaEngine.step
    finished = []

    def interrupted(engine):
        if len(finished) == 9:
            raise KeyboardInterrupt
        events = step(engine)
        finished.extend(event for event in events if isinstance(event, Finished))
        return events

    with LvwbLM(path, threads=1, parallel=1, fresh=fresh) as model:
        with monkeypatch.context() as patch:
            patch.setattr(LlamaEngine, "step", interrupted)
            with pytest.raises(KeyboardInterrupt):
                model.loglikelihood(requests)
        submitted.clear()
        resumed = model.loglikelihood(requests)
        assert len(submitted) == 11
        assert model.loglikelihood(requests) == resumed
        assert len(submitted) == 11 + 20 * fresh


def test_documents_are_scored_in_windows_of_max_length(path, submitted):
    with LvwbLM(path, threads=1, max_length=4) as model:
        empty, text = model.loglikelihood_rolling(asked(("",), ("0123456789",)))
    assert empty == 0 > text
    assert [(request.rolling, request.window) for request in submitted] == [(True, 4)]


def test_generation_ends_before_a_stop_string(model):
    (whole,) = model.generate_until(asked(("The order", {"max_gen_toks": 12})))
    options = {"max_new_tokens": 12, "until": ["", whole[5:7]]}
    assert len(whole) == 12
    assert model.generate_until(asked(("The order", options))) == [whole.split(whole[5:7])[0]]


def test_repeated_samples_differ_and_follow_the_seed(model, path):
    requests = asked(*[("The", {"max_gen_toks": 12, "do_sample": True, "temperature": 2})] * 3)
    samples = model.generate_until(requests)
    assert len(set(samples)) == 3
    for seed in (0, 1):
        with LvwbLM(path, threads=1, fresh=True, seed=seed) as other:
            assert (other.generate_until(requests) == samples) == (seed == 0)


def test_a_long_prompt_loses_its_beginning(path, submitted):
    with LvwbLM(path, threads=1, max_length=8) as model:
        model.generate_until(asked(("0123456789", {"max_gen_toks": 3})))
    assert submitted[0].prefill == "56789"


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (("A", {"num_beams": 10}), "num_beams"),
        (("A", {"typical_p": 0.5}), "typical_p"),
        (("A", {"max_gen_toks": 9000}), "no room for a prompt"),
        (("A", {}, {"visual": []}), "pictures"),
    ],
)
def test_generation_that_cannot_be_followed_is_refused(model, args, cause):
    with pytest.raises(LvwbError, match=cause):
        model.generate_until(asked(args))


def test_a_failed_request_is_an_error_and_no_score(model):
    with pytest.raises(LvwbError, match=r"1 request of lm-eval failed\. .* no tokens"):
        model.loglikelihood(asked(("A", "B"), ("B", "")))


def test_unknown_arguments_and_servers_are_refused(path):
    with pytest.raises(LvwbError, match="no model argument called 'add_bos_token'"):
        LvwbLM(path, add_bos_token=True)
    with pytest.raises(LvwbError, match="needs the model's file"):
        LvwbLM("http://127.0.0.1:1/v1")


def test_chats_go_through_the_template(model, path):
    chat = [{"role": "user", "content": "Who?"}, {"role": "assistant", "content": "It was"}]
    prompt = "<|im_start|>user\nWho?<|im_end|>\n<|im_start|>assistant\n"
    assert model.apply_chat_template(chat[:1]) == prompt
    assert model.apply_chat_template(chat, add_generation_prompt=False) == f"{prompt}It was"
    template = "{% for message in messages %}{{ message.content }}{% endfor %}"
    with LvwbLM(path, threads=1, chat_template=template) as other:
        assert other.chat_template(True) == template
        assert other.tokenizer_name != model.tokenizer_name
