"""Input past a stated limit gets a quick, clear refusal, under a cap on memory and time."""

import json
import os
import subprocess
import sys

import pytest

from tests.support.tiny_gguf import write_tiny_gguf

pytest.importorskip("resource")
pytestmark = pytest.mark.skipif(sys.platform == "darwin", reason="macOS has no cap on memory")

LOOP = "{% for i in range(90000) %}{% for j in range(90000) %}{% endfor %}{% endfor %}"
# It may take a minute of processor time, and 512 MiB more than its imports did. It prints what
# each job was refused with.
CAPPED = """
import json, resource, sys
import psutil
from lvwb_tui import LvwbError, Plan, template_limits
from lvwb_tui.engines.chat_template import ChatTemplate
from lvwb_tui.models.gguf_header import read_header
from lvwb_tui.progress import no_progress
from lvwb_tui.run.plans import engine_options, load_workload
from pathlib import Path

def pack(path):
    load_workload(Plan(model="", suite="pack", data=path), no_progress)

def table(path):
    load_workload(Plan(model="", data=path), no_progress)

def workspace(path):
    load_workload(Plan(model="", suite="workspace", data=path), no_progress)

def template(text):
    ChatTemplate(engine_options(Plan(model="", chat_template=text)).chat_template, model="m")

def gguf(path):
    ChatTemplate(read_header(Path(path)).chat_template, model="m")

template_limits.MAX_SECONDS = float(sys.argv[1])
cap = psutil.Process().memory_info().vms + 512 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for job, argument in json.load(sys.stdin):
    try:
        print(json.dumps(globals()[job](argument) or "accepted"))
    except LvwbError as error:
        print(json.dumps(error.cause))
"""


def assert_refused(jobs, seconds=2):
    """Run (function, argument, words of its refusal) jobs in one capped process."""
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, str(seconds)],
        input=json.dumps([(job, str(argument)) for job, argument, _ in jobs]),
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    causes = map(json.loads, done.stdout.splitlines())
    outcomes = zip(jobs, causes, strict=True)
    assert [(str(job[1])[:80], cause) for job, cause in outcomes if job[2] not in cause] == []


@pytest.fixture
def written(tmp_path):
    """Write a new file, and pad it with zeros to `size` bytes without using the disk."""

    def written(text="", suffix=".yaml", size=0):
        (path := tmp_path / f"{len(list(tmp_path.iterdir()))}{suffix}").write_text(text)
        if size:
            os.truncate(path, size)
        return path

    return written


def test_tables_and_scenarios_past_their_limits_are_refused(written):
    huge = written(suffix=".jsonl", size=2**32)
    jobs = [
        ("table", huge, "more than 256 MiB"),
        ("table", written("question,answer\n" + "q,1\n" * 200_001), "more than 200,000 rows"),
        ("table", written("[" * 1_000_000), "nested more than 64"),
        ("workspace", huge, "more than 256 MiB"),
        ("workspace", written(f'{{"a": {"[" * 700}{"]" * 700}}}', ".json"), "nested more than 64"),
        ("workspace", written("[" * 1_000_000, ".json"), "nested too deeply"),
    ]
    assert_refused(jobs)


def test_packs_that_would_fill_the_memory_are_refused(written):
    def pattern(text, key="expected"):
        case = {"id": "a", "prompt": "p", "evaluator": "regex_match", "expected": "x", key: text}
        return written(json.dumps(case))

    def nested(form):
        levels = (f"a{n + 1}: &a{n + 1} {form.format(f'*a{n}, ' * 9)}" for n in range(12))
        return written("id: a\nprompt: p\na0: &a0 {k: v}\n" + "\n".join(levels))

    long_text = f"id: a\nprompt: &a {'x' * 9999}\nb: &b [{'*a, ' * 500}]\nc: [{'*b, ' * 500}]"
    repeats = "repeats expand to more than 20,000 parts"
    cases = [
        (written(long_text), ":4: the file holds more than 64,000,000 characters"),
        (nested("[{}]"), "more than 1,000,000 keys and values"),
        (nested("{{<<: [{}]}}"), "more than 1,000,000 keys and values"),
        (written("id: a\nprompt: &p [*p]"), "more than 1,000,000 keys and values"),
        (written("- a\n" * 1_000_000), ":1000000: the file holds more than 1,000,000 keys"),
        (written("[" * 1_100_000), "nested too deeply"),
        (written(size=2**32), "larger than 64 MiB"),
        (pattern("((x{999}){999}){999}"), f":1: expected is a regular expression whose {repeats}"),
        (pattern("a{999999999}", "must_not_match"), repeats),
        (pattern("(" * 40 + "a" + ")+" * 40), repeats),
        (pattern("(?x)((a{1000}) # [\n {1000}) {1000} # ]"), repeats),
        (pattern(r"(([)]\){1000}){1000,}){1000}"), repeats),
        (pattern("a" * 100_001), "more than 100,000 characters"),
        (pattern("(?R)"), "calls itself without end"),
        (pattern("a((?1))"), "calls itself without end"),
        (pattern("(?au)y"), ":1: expected is no regular expression"),
        (pattern("(?V0)(?V1)x"), "is no regular expression"),
    ]
    assert_refused([("pack", *case) for case in cases])


def test_templates_that_never_end_are_refused(written):
    jobs = [
        ("template", written(LOOP, ".jinja")),
        ("gguf", write_tiny_gguf(written(suffix=".gguf"), chat_template=LOOP)),
        ("template", LOOP.replace("j in range(90000)", "j in range(90000) if false")),
        ("template", "{% macro f(n) %}{{ n and f(n-1) and f(n-1) }}{% endmacro %}{{ f(60) }}"),
    ]
    assert_refused([(*job, "runs for more than 0.1 seconds") for job in jobs], seconds=0.1)


def test_templates_that_would_fill_the_memory_are_refused(written):
    def repeated(start, step):
        loop = f"{{% for _ in range(60) %}}{{% set n.v = {step} %}}{{% endfor %}}"
        return f"{{% set n = namespace(v={start}) %}}{loop}{{{{ n.v }}}}"

    expressions = [
        *("'a' * 10**10", "10**10 * [0]", "9 ** (9 ** 9)", "[[0] * 9999] * 9999 * 9999"),
        *("'a'.ljust(10**10)", "'a' | center(9999999999)", "['a'] | map('center', 10**10) | list"),
        *("'%9999999999d' % 1", "'%*d' | format(10**10, 1)", "'{:>9999999999}'.format(1)"),
        *("'{:{}}'.format(1, 10**10)", "('a' * 99999).replace('a', 'b' * 99999)"),
        *("('a' * 99999) | replace('', 'b' * 99999)", "range(99999) | join('b' * 99999)"),
        *("('b' * 99999).join('a' * 99999)", "('\\n' * 99999) | indent(99999, blank=true)"),
        *("[1] | tojson(indent=10**10)", "[1] | batch(10**10, 0) | list"),
    ]
    sources = [
        *(f"{{{{ {expression} }}}}" for expression in expressions),
        *(repeated("'ab'", step) for step in ("n.v ~ n.v", "n.v + n.v", "[n.v, n.v]")),
        repeated("3", "n.v * n.v"),
        "{% set s = 'a' * 999999 %}{% for _ in range(9999) %}{{ s }}{% endfor %}",
    ]
    assert_refused(
        [
            *(("template", source, "builds more than 2,000,000 characters") for source in sources),
            ("template", "{{ 1 }}" * 30_000, "longer than 200,000 characters"),
            ("template", written(suffix=".jinja", size=2**32), "larger than 16 MiB"),
        ]
    )
