"""`lvwb drift`, on tiny random models in the real engine."""

import dataclasses
import json
import math

import numpy as np
import pytest

from lvwb_scorer.clustered import Estimate
from lvwb_tui.analysis.drift import runner
from lvwb_tui.analysis.drift.documents import Corpus
from lvwb_tui.analysis.drift.figures import Drift
from lvwb_tui.analysis.drift.limits import Limits, parse_size
from lvwb_tui.analysis.drift.summary import DriftSummary, File
from lvwb_tui.engines.llama.engine import LlamaEngine
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Generate
from lvwb_tui.records import ModelRecord
from lvwb_tui.store.journal import Journal
from tests.engine.driving import words
from tests.engine.reference import ColdModel
from tests.support.real_model import real_model_gguf
from tests.support.tiny_gguf import write_tiny_gguf

TEXT = f"<|im_end|> {words(230, 1)}"  # two chunks and a part


def noisy(amount):
    def edit(tensors):
        rng = np.random.default_rng(0)
        for weights in tensors.values():
            weights *= 1 + amount * rng.standard_normal(weights.shape)

    return edit


@pytest.fixture
def files(tmp_path):
    """A reference, a close copy of the same size, and a distant one of half that size."""
    (tmp_path / "notes.txt").write_text(TEXT)
    return (
        write_tiny_gguf(tmp_path / "original.gguf"),
        write_tiny_gguf(tmp_path / "close.gguf", edit=noisy(0.01)),
        write_tiny_gguf(tmp_path / "far.gguf", edit=noisy(0.3), dtype="F16"),
    )


@pytest.fixture
def drift(lvwb, tmp_path):
    def call(*words, data="notes.txt", code=0):
        text = ["--data", tmp_path / data] if data else []
        printed = lvwb("drift", *words, *text, "--threads", 1, "--json", code=code)
        return json.loads(printed.out) if printed.out else printed.err

    return call


@pytest.fixture
def submitted(monkeypatch):
    requests, submit = [], LlamaEngine.submit

    def recording(self, ticket, request):
        requests.append(request)
        submit(self, ticket, request)

    monkeypatch.setattr(LlamaEngine, "submit", recording)
    return requests


def test_a_plain_text_is_measured_by_llama_perplexitys_rules(drift, files, monkeypatch):
    monkeypatch.setattr(runner, "GROUP_BYTES", 1)  # so that the models take several turns
    found = drift(files[0], files[2], "--exact")
    tokens = list(TEXT.encode())  # the spelling of a special token stays text
    chunks = tokens[:512], tokens[512:1024]
    with ColdModel(files[0]) as reference, ColdModel(files[2]) as far:
        p, q = (np.vstack([m.distributions(c, 257) for c in chunks]) for m in (reference, far))
    kl, gold = (np.exp(p) * (p - q)).sum(axis=1), [*chunks[0][257:], *chunks[1][257:]]
    (file,) = found["candidates"]
    assert (found["documents"], found["tokens"], found["exact"]) == (2, 510, True)
    assert file["kl_low"] < file["kl"] == pytest.approx(kl.mean(), 0.01)
    assert file["kl_99"] == pytest.approx(np.quantile(kl, 0.99), 0.02)
    assert file["same_top"] == pytest.approx((p.argmax(1) == q.argmax(1)).mean(), abs=0.01)
    ratio = math.exp((p - q)[range(510), gold].mean())
    assert file["perplexity_ratio"] == pytest.approx(ratio, 0.01)
    assert file["moved"][0]["token"] == chr(gold[kl.argmax()])


def test_it_names_the_smallest_file_within_the_limit(drift, files):
    close, far = drift(*files)["candidates"]
    assert (close["kl_high"] < far["kl_low"], close["size_bytes"] > far["size_bytes"]) == (1, 1)
    for limit, chosen in ((far["kl"] * 1.01, far), (far["kl"] * 0.99, close)):
        found = drift(*files, "--max-kl", limit)
        assert found["recommended"] == chosen["label"]
        assert found["verdict"].endswith(f"The file is {chosen['path']}")
        assert "not how often it is right" in found["verdict"]
    assert drift(*files, "--max-kl", 1e-9)["recommended"] is None
    assert drift(*files, "--max-size", f"{far['size_bytes']}B")["recommended"] == far["label"]
    assert drift(*files, "--max-size", "1GB")["recommended"] == close["label"]


def test_one_pass_of_the_reference_serves_later_files(drift, files, submitted):
    first = drift(*files[:2], "--limit", 3, data="")
    assert "own replies to 3 prompts" in first["text"]
    assert sum(isinstance(request, Generate) for request in submitted) == 3
    submitted.clear()
    second = drift(*files, "--limit", 3, data="")
    assert second["candidates"][0] == first["candidates"][0]
    assert [bool(request.reference) for request in submitted] == [True] * 3


def test_fewer_tokens_give_a_lower_bound_and_only_those_are_stored(drift, files, monkeypatch):
    monkeypatch.setattr(runner, "TOP_TOKENS", 8)
    exact = drift(files[0], files[2], "--exact")
    with Journal() as journal:
        assert [stored.label for stored in journal.stored_models()] == ["far · GGUF F16"]
    bound = drift(files[0], files[2])
    assert bound["candidates"][0]["kl"] < exact["candidates"][0]["kl"]
    assert ["lower bound" in " ".join(f["notes"]) for f in (bound, exact)] == [True, False]


def test_the_replies_of_a_chat_file_are_scored_as_they_are(drift, files, tmp_path, submitted):
    def chat(reply):
        turns = [{"role": "user", "content": "Late?"}, {"role": "assistant", "content": reply}]
        return json.dumps({"messages": turns})

    (tmp_path / "chats.jsonl").write_text("\n".join(map(chat, ["Yes, it was.", "No."])))
    found = drift(*files[:2], data="chats.jsonl")
    assert (found["text"], found["tokens"]) == ("2 replies of chats.jsonl", 15)
    assert not any(isinstance(request, Generate) for request in submitted)


def test_another_tokenizer_is_refused_before_any_work(drift, files, tmp_path, submitted):
    other = write_tiny_gguf(tmp_path / "other.gguf", words=["late"])
    assert "other.gguf has another tokenizer" in drift(*files, other, code=1)
    assert not submitted


def test_a_file_is_not_measured_against_itself_alone(drift, files):
    assert "there is no drift to measure" in drift(files[0], files[0], code=1)


def test_a_damaged_file_fails_alone(drift, files, tmp_path):
    damaged = write_tiny_gguf(tmp_path / "nan.gguf", edit=lambda t: t["output_norm"].fill(np.nan))
    found = drift(files[0], damaged, files[1], code=1)
    assert "NaN" in found["failures"][0]
    assert found["recommended"] == found["candidates"][0]["label"] == "close · GGUF F32"


def test_the_reference_of_a_repo_is_its_unquantised_file(drift, tmp_path, hub):
    (tmp_path / "notes.txt").write_text(TEXT)
    exact = write_tiny_gguf(tmp_path / "a.gguf", dtype="BF16").read_bytes()
    rough = write_tiny_gguf(tmp_path / "b.gguf", edit=noisy(0.1)).read_bytes()
    hub.add_repo("org/tiny-GGUF", {"tiny-BF16.gguf": exact, "tiny-Q4_K_M.gguf": rough})
    found = drift("org/tiny-GGUF", "--quant", "Q4_K_M")
    assert [file["quant"] for file in (found["reference"], *found["candidates"])] == [
        "BF16",
        "Q4_K_M",
    ]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--max-kl", "nan"], "--max-kl cannot be nan"),
        (["--max-size", "500"], "with its unit"),
        (["--profile", "smoke"], "--profile has no effect on drift"),
        (["--limit", "1"], "two documents or more"),
        (["http://127.0.0.1:9"], "needs the models' files"),
    ],
)
def test_bad_input_is_named(drift, files, flags, message):
    assert message in drift(*files[:2], *flags, code=1)


def test_the_table_and_the_tokens_that_moved_are_printed(lvwb, files, tmp_path):
    out = lvwb("drift", *files, "--data", tmp_path / "notes.txt", "--moved", 2).out
    assert "KL against size" in out
    assert out.startswith("✓ Use close F32. At 583 kB, it is the smallest file that stays close")
    assert len(out.partition("The tokens that moved most in far F16\n")[2].splitlines()) == 3


@pytest.mark.parametrize(
    ("text", "size"), [("500MB", 5e8), ("1.5 g", 1.5e9), ("2GiB", 2**31), ("123456", 123456)]
)
def test_sizes(text, size):
    assert parse_size(text) == size


def summary(limits, **kls):
    def file(name, size, kl):
        drift = kl and Drift(kl=kl, kl_99=kl, same_top=kl, perplexity_ratio=kl, moved=[])
        return File(name, ModelRecord(label=name, size_bytes=size), "", drift, None)

    files = [file(name, 1000 * n, Estimate(*kl)) for n, (name, kl) in enumerate(kls.items(), 1)]
    return DriftSummary(
        reference=file("F16", 9000, None),
        files=files,
        corpus=Corpus([], "a text"),
        limits=limits,
        top_tokens=None,
    )


@pytest.mark.parametrize(
    ("limits", "small", "words"),
    [
        (Limits(), (0.048, 0.04, 0.06), "Its likely range reaches past the limit"),
        (Limits(), (0.052, 0.04, 0.06), "small is smaller, and may lie just within"),
        (Limits(max_size=5000), (0.012, 0.01, 0.014), "small may be as close"),
        (Limits(max_size=500), (0.2, 0.1, 0.3), "No file fits in 500 B"),
        (Limits(max_size=1500, max_kl=0.05), (0.2, 0.1, 0.3), "at most 1.5 kB drifts too far"),
    ],
)
def test_the_verdict_says_what_is_in_doubt(limits, small, words):
    assert words in summary(limits, small=small, large=(0.01, 0.008, 0.012)).sentence


def test_the_next_step_follows_from_the_doubt_and_the_text_that_is_left():
    found = summary(Limits(), small=(0.052, 0.04, 0.06), large=(0.01, 0.008, 0.012))
    assert found.verdict.bars[1].note.endswith("near the limit")
    assert "--limit adds nothing" in found.verdict.steps[0].text
    longer = dataclasses.replace(found, corpus=Corpus([], "a text", higher_limit=24))
    assert "--limit 24" in longer.verdict.steps[0].command
    settled = summary(Limits(), large=(0.01, 0.008, 0.012))
    assert settled.verdict.steps[0].text.startswith("Score large")


def test_a_limit_must_be_above_zero():
    with pytest.raises(LvwbError, match="above 0"):
        Limits(max_kl=0)


@pytest.mark.real_model
def test_a_real_q8_0_stays_close(lvwb):
    flags = "--limit", 2, "--threads", 1, "--json"
    out = lvwb("drift", real_model_gguf(), real_model_gguf("Q8_0"), *flags).out
    (file,) = json.loads(out)["candidates"]
    assert 0.0005 < file["kl"] < 0.02
    assert file["same_top"] > 0.9


@pytest.mark.parametrize(
    ("name", "content", "messages"),
    [
        ("prompts.txt", "Hello\nBye", ["has 9 tokens", "needs 1,024", "`prompt` column"]),
        ("one.csv", "text\nOnly one document\n", ["only 1 document", "more rows"]),
    ],
)
def test_too_little_text_is_not_blamed_on_the_limit(
    drift, files, tmp_path, name, content, messages
):
    (tmp_path / name).write_text(content)
    error = drift(*files[:2], data=name, code=1)
    assert [message for message in messages if message not in error] == []
    assert "--limit" not in error
