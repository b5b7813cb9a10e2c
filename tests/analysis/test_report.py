import dataclasses
import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from html.parser import HTMLParser
from pathlib import Path

import pytest
from msgspec.structs import replace

from lvwb_tui import glossary
from lvwb_tui.analysis.loaded_run import load_run
from lvwb_tui.analysis.report.page import build_report
from lvwb_tui.analysis.report.scores import board_tables, scatters
from lvwb_tui.analysis.verdicts.base import Verdict
from lvwb_tui.cli import main
from lvwb_tui.exchange import Failed
from tests.support.scripted import Script, finish, said, smoke_plan
from tests.support.sums import knows, write_sums

MARKUP = "</pre><script>document.title='x'</script><img src=x> {{ 7*7 }} '); DROP TABLE items;--"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def runs(tmp_path):
    fields = {"data": write_sums(tmp_path / "sums", 40), "limit": 40, "tracks": ("answer",)}
    scripts = {
        "base": Script(knows(range(1, 30))),
        MARKUP: Script(lambda request: said(request, f"{MARKUP}\x1b\nAnswer: 0")),
    }
    return [str(finish(smoke_plan(m, **fields), script).path) for m, script in scripts.items()]


def check(page):
    assert not {"script", "img", "link", "a"} & set(page.tags)
    assert not {"src", "href"} & page.attributes
    assert page.tags.count("details") == 1 + 2 + 30 + 2  # the figures, the flips and the runs
    assert f"{MARKUP}\\x1b\nAnswer: 0" in page.text
    assert page.text.index("✓ Use base F16.") < page.text.index("What was tested")
    assert "29 answers that only base F16 got right" in page.text


def test_the_page_stands_alone_and_model_text_stays_text(runs, tmp_path, capsys):
    assert main(["report", *runs, "--out", str(tmp_path / "r.html"), "--json"]) == 0
    (comparison,) = json.loads(capsys.readouterr().out)["comparisons"]
    assert comparison["tracks"]["answer"]["verdict"] == "worse"
    check(Page((tmp_path / "r.html").read_text(encoding="utf-8")))


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_a_browser_builds_the_same_page(runs, tmp_path):
    main(["report", *runs, "--out", str(tmp_path / "r.html")])
    flags = ["--headless", "--no-sandbox", "--disable-background-networking", "--dump-dom"]
    command = ["chromium", *flags, f"--user-data-dir={tmp_path}/c", (tmp_path / "r.html").as_uri()]
    check(Page(subprocess.run(command, capture_output=True, check=True).stdout.decode()))


def test_unlike_runs_get_tables_of_their_own(runs, tmp_path, capsys):
    others = [str(finish().path), "published:qwen3-0.6b", "published:lfm2-350m"]
    assert main(["report", runs[0], *others, "--out", str(tmp_path / "r.html")]) == 0
    assert "have no questions in common" in capsys.readouterr().out
    page = Page((tmp_path / "r.html").read_text(encoding="utf-8"))
    assert page.text.count("All the figures") == 1 + 3 + 3
    assert "These runs cannot be ranked" not in page.text


def test_the_page_gives_the_command_and_the_terms_but_no_local_folder(tmp_path, home):
    def respond(request):
        if " 0 " not in request.messages[-1].content:
            return knows(range(9))(request)
        return Failed(f"Could not read {tmp_path}/cache/x.bin or C:\\Users\\me\\y.bin")

    data = write_sums(tmp_path / "my sums", 20)
    plan = smoke_plan(str(tmp_path / "my models" / "m.gguf"), data=data, tracks=("answer",))
    good, bad = (
        finish(plan, Script(knows(range(9)))),
        finish(replace(plan, model="other"), Script(respond)),
    )
    html = build_report([load_run(good.path), load_run(bad.path)]).html()
    assert not any(folder in html for folder in (tmp_path.name, str(home), "my models", "Users"))
    text = Page(html).text
    assert "lvwb run 'm.gguf' --profile smoke --track answer --data 'my sums'" in text
    assert "Could not read x.bin or y.bin" in text
    assert glossary.TERMS["likely range"] in text
    assert glossary.TERMS["perplexity"] not in text


def test_many_runs_get_one_verdict_and_named_dots(tmp_path):
    fields = {"data": write_sums(tmp_path / "sums", 40), "limit": 40, "tracks": ("answer",)}
    runs = []
    for size, (name, known) in enumerate({"a": 10, "b": 10, "c": 40}.items(), 1):
        run = load_run(finish(smoke_plan(name, **fields), Script(knows(range(known)))).path)
        model = replace(run.result.model, size_bytes=size * 10**8)
        runs.append(dataclasses.replace(run, result=replace(run.result, model=model)))
    report = build_report(runs)
    assert report.verdict.lead == "Use c F16."
    (table,) = board_tables(report.runs, report.names)
    c, a, b = next(scatters(table)).dots
    assert (c.name, a.name, a.y == b.y, b.name_y - a.name_y) == ("c F16", "a F16", True, 15)
    own = Verdict("<b> wins.", "It won the race.", "good")
    text = Page(build_report(runs, verdict=own, command="lvwb race a b c").html()).text
    assert ("<b> wins." in text, "lvwb race a b c" in text, "lvwb run" in text) == (
        True,
        True,
        False,
    )


def test_a_report_replaces_only_a_report(runs, tmp_path):
    assert [main(["report", runs[0], "--out", str(tmp_path / "r.html")]) for _ in "12"] == [0, 0]
    (tmp_path / "mine.html").write_text("mine")
    assert main(["report", runs[0], "--out", str(tmp_path / "mine.html")]) == 1
    assert (tmp_path / "mine.html").read_text() == "mine"


def test_runs_and_items_can_be_queried_and_are_exported_once(runs, tmp_path):
    file = str(tmp_path / "runs.db")
    assert [main(["export", *which, "--sqlite", file]) for which in (runs[:1], [])] == [0, 0]
    query = """
        SELECT label, count(*), avg(outcome = 'right'), careful_accuracy,
            max(json_extract(item, '$.answer') + 0)
        FROM runs JOIN tracks USING (run_id) JOIN items USING (run_id, track) GROUP BY 1 ORDER BY 1
    """
    with closing(sqlite3.connect(file)) as db:
        assert db.execute(query).fetchall() == [
            (f"{MARKUP} · GGUF F16", 40, 0.025, 0.025, 39),
            ("base · GGUF F16", 40, 0.725, 0.725, 39),
        ]


def test_no_other_file_is_made_into_a_database(runs, home):
    for file in (Path(runs[0]), home / "journal.sqlite"):
        before = file.read_bytes()
        assert main(["export", "--sqlite", str(file)]) == 1
        assert file.read_bytes() == before


def test_a_curve_and_its_sentence_are_in_the_report(tmp_path, capsys):
    path = finish(smoke_plan(budgets=(0, 8))).path
    assert main(["report", str(path), "--out", str(tmp_path / "r.html")]) == 0
    assert "Accuracy by thinking budget is" in capsys.readouterr().out.splitlines()[-1]
    assert "Budget curve" in Page((tmp_path / "r.html").read_text(encoding="utf-8")).text
