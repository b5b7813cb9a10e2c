"""Loading, identity, sizing, stopping, and keeping the terminal clean."""

import subprocess
import sys
from pathlib import Path

import pytest

from lvwb_tui.engines.llama import context, native, weights
from lvwb_tui.engines.llama.context import Context
from lvwb_tui.errors import Cancelled, LvwbError
from lvwb_tui.exchange import Generated
from tests.engine.driving import answer, case, generate
from tests.engine.scripted import NEWLINE, SWITCHED, says

BYTES_PER_CELL = 3 * 2 * 32 * 2  # layers, K and V, KV width, F16


def run_python(code, *arguments):
    return subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        cwd=Path(__file__).parents[2],
        timeout=60,
    )


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda path: path.unlink(), "failed to open GGUF file"),
        (lambda path: path.write_bytes(b""), "failed to read magic"),
        (lambda path: path.write_bytes(b"<html>" * 99), "invalid magic"),
        (lambda path: path.write_bytes(path.read_bytes()[:200_000]), "not within the file bounds"),
    ],
    ids=["missing", "empty", "html", "truncated"],
)
def test_a_failed_load_gives_the_logs_reason(tiny, open_engine, capfd, damage, reason):
    path = tiny()
    damage(path)
    with pytest.raises(LvwbError, match=reason):
        open_engine(path)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        ({"general.architecture": "novel"}, "unknown model architecture: 'novel'"),
        ({"llama.attention.causal": False}, "does not write text"),
        ({"llama.pooling_type": 1}, "does not write text"),
        ({"tokenizer.chat_template": "{% if %}"}, "chat template for tiny failed"),
    ],
)
def test_models_that_cannot_be_benchmarked_are_refused(tiny, open_engine, metadata, cause):
    with pytest.raises(LvwbError, match=cause):
        open_engine(tiny(metadata=metadata))


@pytest.mark.parametrize("options", [{"parallel": 0}, {"parallel": 128}, {"threads": -1}])
def test_impossible_options_are_refused(tiny, open_engine, options):
    with pytest.raises(LvwbError, match=f"--{next(iter(options))}"):
        open_engine(tiny(), **options)


def test_the_widest_batching_works(tiny, open_engine):
    replies = answer(open_engine(tiny(), parallel=127), [generate("x", 12)] * 130)
    assert len({reply.text for reply in replies}) == 1


def test_the_log_goes_to_its_listener_and_not_the_terminal(tiny, open_engine, capfd):
    lines = []

    def log(line):
        lines.append(line)
        raise OSError("No space left on device")

    answer(open_engine(tiny(), log=log), [generate("x"), case(0)])
    assert any("general.architecture" in line for line in lines)
    assert not any("\n" in line for line in lines)
    assert capfd.readouterr() == ("", "")


def test_the_log_is_taken_back_from_other_users_of_the_library(tiny, open_engine, capfd):
    engine, llama = open_engine(tiny()), native.bindings()
    llama.llama_log_set(llama.llama_log_callback(), None)
    answer(engine, [generate("x")])
    llama.llama_log_set(llama.llama_log_callback(), None)
    engine.close()
    assert capfd.readouterr() == ("", "")


def test_loading_reports_progress_and_can_be_cancelled(tiny, open_engine):
    path, reports = tiny(), []
    open_engine(path, progress=lambda *report: reports.append(report))
    assert reports[-1] == ("Loading the model", path.stat().st_size, path.stat().st_size)

    def cancel(*_):
        raise Cancelled

    with pytest.raises(Cancelled):
        open_engine(path, progress=cancel)


def test_overwriting_the_file_does_not_change_a_loaded_model(tiny, open_engine):
    path = tiny(edit=says([NEWLINE, *b"old"]))
    engine = open_engine(path)
    path.write_bytes(tiny(edit=says([NEWLINE, *b"new"])).read_bytes())
    assert answer(engine, [generate("x", 3)])[0].text == "old"


def test_identity_holds_what_decides_a_reply_and_nothing_else(tiny, open_engine):
    path = tiny()
    same = [open_engine(path), open_engine(tiny(), parallel=8, threads=2)]
    same[1].check([generate("x", 4000)])
    different = [
        open_engine(tiny(seed=1)),
        open_engine(path, parallel=1),
        open_engine(path, chat_template=SWITCHED),
        open_engine(path, thinking_markers=("<a>", "<b>")),
    ]
    assert len({engine.info.identity for engine in same}) == 1
    assert len({engine.info.identity for engine in same + different}) == 5


def test_the_context_is_sized_by_the_work_and_recorded(tiny, open_engine):
    engine = open_engine(tiny(context_length=131072), parallel=2, cpu=True)
    assert engine.check([generate("x", budget) for budget in (980, 30, 480, 30)]) == []
    expected = {"context": 1536, "threads": 1, "batch": 256, "device": "cpu", "gpu_layers": 0}
    assert engine.settings().items() >= expected.items()


def test_a_longrope_model_always_gets_its_long_range(tiny, open_engine):
    engine = open_engine(tiny(metadata={"llama.rope.scaling.original_context_length": 1024}))
    engine.check([generate("x")])
    assert engine.settings()["context"] == 1280


@pytest.mark.parametrize("checked", [[], [generate("x")]], ids=["no check", "a small one"])
def test_the_context_grows_for_a_request_that_was_not_checked(tiny, open_engine, checked):
    engine = open_engine(tiny(edit=says([NEWLINE, *b"aba"])))
    engine.check(checked)
    engine.submit(7, generate("x", 6))
    engine.step()
    engine.submit(8, generate("y" * 900, 4))
    events = [event for _ in range(20) for event in engine.step()]
    texts = {event.ticket: event.reply.text for event in events if hasattr(event, "reply")}
    assert texts == {7: "ababab", 8: "abab"}


class TestShortMemory:
    @pytest.fixture
    def leave_free(self, monkeypatch):
        return lambda size: monkeypatch.setattr(weights, "available_memory", lambda: size)

    def test_weights_that_do_not_fit_are_refused(self, tiny, open_engine, leave_free):
        leave_free(100_000)
        with pytest.raises(LvwbError, match="100 kB is free"):
            open_engine(tiny())

    def test_a_request_that_does_not_fit_is_refused(self, tiny, open_engine, leave_free):
        leave_free(context.HEADROOM_BYTES + 1000 * BYTES_PER_CELL)
        with pytest.raises(LvwbError, match="context of 1,024 tokens"):
            open_engine(tiny()).check([generate("x", 1000)])

    def test_requests_take_turns_in_a_smaller_context(self, tiny, open_engine, leave_free):
        leave_free(context.HEADROOM_BYTES + 700 * BYTES_PER_CELL)
        engine, requests = open_engine(tiny()), [generate("x" * 400)] * 4
        [warning] = engine.check(requests)
        assert "Memory is short" in warning
        assert engine.settings()["context"] == 512
        assert all(isinstance(reply, Generated) for reply in answer(engine, requests, check=False))


def test_an_interrupt_stops_a_decode_that_has_begun(tiny, open_engine, monkeypatch):
    engine, llama, statuses = open_engine(tiny()), native.bindings(), []
    decode = llama.llama_decode

    def interrupted_decode(*arguments):
        engine.interrupt()
        statuses.append(decode(*arguments))
        return statuses[-1]

    monkeypatch.setattr(llama, "llama_decode", interrupted_decode)
    engine.submit(0, generate("x" * 200))
    for _ in range(2):
        with pytest.raises(Cancelled):
            engine.step()
    assert statuses == [2]  # llama.cpp's own word for a decode that it gave up


def test_a_closed_engine_never_reaches_freed_memory(tiny, open_engine):
    engine = open_engine(tiny())
    answer(engine, [generate("x")])
    engine.close()
    engine.close()
    assert engine.settings()["context"] == 256
    for call in (engine.step, lambda: engine.submit(0, generate("x"))):
        with pytest.raises(Cancelled):
            call()


def test_a_failed_decode_is_an_error_with_the_logs_reason(tiny, open_engine, monkeypatch):
    engine, fill = open_engine(tiny()), Context._fill_batch

    def fill_with_an_unknown_token(context, spans):
        spans[0].tokens[0] = 10**6
        return fill(context, spans)

    monkeypatch.setattr(Context, "_fill_batch", fill_with_an_unknown_token)
    with pytest.raises(LvwbError, match="could not run tiny: invalid token"):
        answer(engine, [generate("x")])


ABORTING = """
import ctypes, os, sys
from lvwb_tui.engines.llama import native
if os.name == "posix":
    import resource
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
native.set_abort_hook(lambda message: print("hook:", message, flush=True))
llama = native.bindings()
path = os.fsencode(sys.argv[1])
model = llama.llama_model_load_from_file(path, llama.llama_model_default_params())
params = llama.llama_context_default_params()
params.n_batch = 32
tokens = (ctypes.c_int32 * 64)()
context = llama.llama_init_from_model(model, params)
llama.llama_decode(context, llama.llama_batch_get_one(tokens, 64))
print("survived")
"""


def test_the_abort_hook_runs_before_the_process_dies(tiny):
    process = run_python(ABORTING, tiny())
    assert process.returncode != 0
    assert process.stdout.startswith("hook:")
    assert "n_batch" in process.stdout
    assert "survived" not in process.stdout
    assert process.stderr == ""


WITHOUT_BINDINGS = """
import sys
from lvwb_tui.engines.llama import native, open_llama_engine
from lvwb_tui.errors import LvwbError
assert not {"llama_cpp", "numpy"} & set(sys.modules)
sys.modules["llama_cpp"] = None
native.set_abort_hook(print)
for call in (native.describe_build, lambda: open_llama_engine(None, None)):
    try:
        call()
    except LvwbError as error:
        print(error.cause)
"""


def test_llama_cpp_is_imported_late_and_its_absence_is_explained():
    process = run_python(WITHOUT_BINDINGS)
    assert process.stdout.count("llama-cpp-python could not be loaded") == 2, process.stderr


def test_the_build_is_described():
    build = native.describe_build()
    assert native.bindings().__version__ in build["version"]
    assert build["devices"].endswith("CPU")
    assert (build["gpu_offload"] == "yes") == (build["devices"] != "CPU")
    assert build["cpu_features"]
