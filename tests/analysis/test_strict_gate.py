"""`compare --fail-unless-as-good` and `compare --md`."""

import dataclasses
import json
import re

import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace

from lvwb_tui.analysis.compare.comparison import compare
from lvwb_tui.analysis.compare.markdown import comparison_markdown
from lvwb_tui.analysis.compare.strict import objections, overall_verdict
from lvwb_tui.analysis.loaded_run import load_run
from lvwb_tui.exchange import Failed
from tests.support import likelihood
from tests.support.data import jsonl
from tests.support.scripted import Script, finish, smoke_plan
from tests.support.sums import knows, write_sums

OUTSIDE = [
    "@someone #12 GH-3 www.example.com https://example.com me@example.com :smile: $x$ deadbeef1",
    "</details><img src=x> [a](b) ![a](b) **bold** <!--",
    "a | b \\| c \\\\| d\n\n# e \\",
    "`a` `` @b ``` `",
]


@pytest.fixture
def run(tmp_path):
    data = write_sums(tmp_path / "sums", 30)

    def make(name, respond=None, **fields):
        plan = smoke_plan(
            name, name=name, **{"data": data, "limit": 30, "tracks": "answer"} | fields
        )
        return load_run(finish(plan, Script(respond or knows(range(20)))).path)

    return make


def test_thin_evidence_passes_the_old_gate_and_fails_the_strict_one(run, lvwb):
    run("base"), run("same"), run("best", knows(range(30)))
    strict = "--fail-unless-as-good"
    lvwb("compare", "base", "same", "--fail-if-worse")
    out, err = lvwb("compare", "base", "same", strict, "--json", code=3)
    assert "(30 questions), same is not shown to be better than base, or within 3 points" in err
    assert (json.loads(out)["as_good"], json.loads(out)["fails_gate"]) == (False, False)
    lvwb("compare", "base", "same", strict, "--margin", "20")
    assert lvwb("compare", "base", "best", strict, "--md").out.startswith("### Use best\n")
    assert lvwb("compare", "best", "base", strict, "--md", code=3).out.startswith("### Use best")
    lvwb("compare", "base", "best", "--md", "--json", code=1)


def test_equivalence_on_part_of_a_run_is_not_enough(run):
    def loses_one(request):
        is_last = " 29 " in request.messages[-1].content
        return Failed("Too long.") if is_last else knows(range(20))(request)

    base = run("base")
    cases = {
        "Both sides are the same run.": base,
        "Only more ran Reasoning.": run("more", tracks="answer,reason"),
        "On Answers, base had 5 questions that the other run did not.": run("fewer", limit=25),
        "On Answers, lossy lost 1 of 30 questions to errors, and base lost none.": run(
            "lossy", loses_one
        ),
        "On Answers, the runs cannot be matched one by one, so their questions may differ.": (
            dataclasses.replace(run("bare"), predictions=())
        ),
    }
    for objection, other in cases.items():
        found = compare(base, other, 40)
        assert found.tracks[0].overall.verdict == "equivalent"
        assert (objections(found), overall_verdict(found)) == ([objection], "not enough evidence")
    both = cases["Only more ran Reasoning."]
    assert objections(compare(both, both, 40, across="answer,reason")) == []


@pytest.mark.parametrize("form", [(), ("--md",)])
def test_a_track_that_one_side_ran_is_told_of_once(run, lvwb, form):
    run("base")
    run("more", tracks="answer,reason")
    assert lvwb("compare", "base", "more", *form).out.count("Only more ran Reasoning.") == 1


def test_a_loss_without_a_verdict_fails(tmp_path, lvwb):
    (texts := tmp_path / "t.jsonl").write_text(jsonl([{"text": f"Text {n}."} for n in range(4)]))
    for name, layers in (("a", 2), ("b", 3)):
        script = Script(likelihood.spending(1.5), layers=layers)
        finish(likelihood.plan(texts, name, name=name), script)
    assert "no verdict" in lvwb("compare", "a", "b", "--fail-unless-as-good", code=3).err
    lvwb("compare", "a", "b", "--fail-unless-as-good", "--by", "loss")


def everywhere(found, text, copies):
    """Put a text in every place where a comparison holds outside text."""
    (track,) = found.tracks
    pair = tuple(
        replace(p, item={"prompt": text}, expected=text, careful_extracted=text)
        for p in track.only_a[0]
    )
    track = dataclasses.replace(
        track,
        track=text,
        metric=replace(track.metric, name=text),
        only_a=[pair] * copies,
        sets={f"{n}{text}": track.overall for n in range(copies)},
        notes=[f"{text} {n}" for n in range(copies)],
    )
    bare = dataclasses.replace(track, only_a=[], sets={}, notes=[])
    a, b = (
        dataclasses.replace(
            run, result=replace(run.result, tracks={text: run.result.tracks["answer"]})
        )
        for run in (found.a, found.b)
    )
    tracks = [track, *[bare] * copies]
    return dataclasses.replace(found, a=a, b=b, names=(text, text), tracks=tracks)


def test_outside_text_stays_text(run):
    found = compare(run("a"), run("b", knows(range(5))))
    parser = MarkdownIt().enable("table")

    def layout(tokens):
        return [(t.type, t.content if t.type == "html_block" else "") for t in tokens]

    usual = layout(parser.parse(comparison_markdown(everywhere(found, "plain", 2))))
    for text in OUTSIDE:
        tokens = parser.parse(comparison_markdown(everywhere(found, text, 2)))
        assert layout(tokens) == usual
        spans = [span for token in tokens for span in token.children or ()]
        assert {span.type for span in spans} == {"text", "code_inline"}
        prose = " ".join(span.content for span in spans if span.type == "text")
        assert not re.search(r"[@#$`]|<(?!0)|example|smile|GH-3|deadbeef", prose)
        assert spans[-1].content[:79] == " ".join(text.split())[:79]  # the last cell of a table


def test_the_markdown_fits_in_a_comment(run):
    found = compare(run("a"), run("b", knows(range(5))))
    assert comparison_markdown(found).count("\n| `a` | `What is ") == 15
    for text in ("😀 " * 250, "`" * 200):
        written = comparison_markdown(everywhere(found, text, 40))
        assert len(written.encode()) < 65_536
        assert written.endswith("more, which `--json` lists.\n\n</details>")
