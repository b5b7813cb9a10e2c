"""The defaults of llama-cpp-python's high-level class, which the engine must not inherit."""

import os

from lvwb_tui.engines.llama import native
from tests.engine.driving import answer, case, generate


def test_logits_are_asked_for_only_where_they_are_read(tiny, open_engine, monkeypatch):
    engine, llama, wanted = open_engine(tiny()), native.bindings(), []
    decode = llama.llama_decode

    def counting_decode(context, batch):
        wanted.extend(batch.logits[: batch.n_tokens])
        return decode(context, batch)

    monkeypatch.setattr(llama, "llama_decode", counting_decode)
    [reply] = answer(engine, [case(0)])
    assert (len(wanted), sum(wanted)) == (reply.prompt_tokens, len(reply.readings))


def test_the_context_gets_the_recorded_threads_and_size(tiny, open_engine, monkeypatch):
    engine, llama, given = open_engine(tiny(), threads=3), native.bindings(), []
    init = llama.llama_init_from_model

    def watching_init(model, params):
        given.append((params.n_threads, params.n_threads_batch, params.n_ctx, params.n_ubatch))
        return init(model, params)

    monkeypatch.setattr(llama, "llama_init_from_model", watching_init)
    engine.check([generate("x", 700)])
    settings = engine.settings()
    assert given == [(3, 3, 768, 256)]
    assert (settings["threads"], settings["context"], settings["batch"]) == (3, 768, 256)
    assert settings.keys() >= {"flash_attention", "prefix_reuse", "gpu_layers"}


def test_the_terminal_stays_connected_while_a_model_loads(tiny, open_engine, capfd):
    open_engine(tiny(), progress=lambda *_: [os.write(descriptor, b".") for descriptor in (1, 2)])
    out, err = capfd.readouterr()
    assert set(out) == set(err) == {"."}
