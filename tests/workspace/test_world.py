"""The rules of the workspace, as an agent meets them."""

import msgspec
import pytest

from lvwb_tui.suites.steps import compact
from lvwb_tui.suites.workspace.episode import Episode, as_reply
from lvwb_tui.suites.workspace.queries import fits
from lvwb_tui.suites.workspace.scenario import Scenario
from lvwb_tui.suites.workspace.steps import ARGUMENTS

ROWS = [
    {"item": "Red pen", "due date": "09:30", "qty": 3},
    {"item": "Salt and oil", "due date": "18:00", "qty": 14},
    {"item": "Ink", "qty": "n/a"},
]
PAGE = "<title>A &amp; B</title><nav>menu</nav><p>one\n two</p><!-- no --><script>x()</script>"


def begin(rules=(), rows=ROWS, **fields):
    setup = {
        "agents": [{"name": "Bot", "role": "Helps.", "tools": list(ARGUMENTS)}],
        "tables": [{"name": "stock", "columns": list(ROWS[0]), "rows": rows}],
        "notes": [{"title": "Plan", "body": "buy ink"}],
        "rules": [dict(zip(("tool", "decision", "match"), r, strict=False)) for r in rules],
    }
    usual = {"id": "s", "category": "c", "agent": "Bot", "max_steps": 12, "workspace": setup}
    usual |= {"trigger": {"kind": "message", "text": "Go."}, "expect": [{"type": "finished"}]}
    return Episode(msgspec.convert(usual | fields, Scenario))


def call(episode, tool, **args):
    episode.take(as_reply(tool, args))
    return episode.steps[-1].result


def test_queries():
    expected = {
        None: [1, 2, 3],
        "*": [1, 2, 3],
        "qty>3": [2],
        "qty >= 3.0 and item ~ PEN": [1],
        "qty:1": [],
        "qty~1": [2],
        "qty!=3, item:n": [2, 3],
        "item=red pen qty<5": [1],
        'item="salt and oil"': [2],
        '"item:ink"': [3],
        "due date:18:00": [2],
        "due date<12": [],
        "pen 09": [1],
        "item, qty": [1, 2, 3],
        "colour=red && qty=14": [2],
    }
    results = {query: call(begin(), "table_read", table="stock", query=query) for query in expected}
    assert {query: [row["row"] for row in r["rows"]] for query, r in results.items()} == expected
    assert results["colour=red && qty=14"]["ignored_columns"] == ["colour"]
    assert (results["qty:1"]["table_rows"], "hint" in results["item, qty"]) == (3, True)
    assert "quote" in call(begin(), "table_read", table="stock", query="Bot's")["error"]


def test_a_write_needs_a_read_of_the_current_version():
    episode = begin()
    change = {"table": "stock", "row": 2, "values": {"qty": 1}}
    assert [hit["kind"] for hit in call(episode, "search", query="ink")["results"]].count(
        "row"
    ) == 1
    call(episode, "table_read", table="stock", limit=1)
    assert call(episode, "table_update", **change)["error"] == "conflict"
    call(episode, "table_read", table="stock")
    row = call(episode, "table_update", **change)["row"]
    assert (row["data"], row["version"]) == (ROWS[1] | {"qty": 1}, 2)
    assert call(episode, "note_write", title="Plan", text="", mode="replace")["error"] == "conflict"
    assert call(episode, "note_write", title="Plan", text="!", mode="append")["version"] == 2
    assert call(episode, "note_read", title="Plan")["text"] == "buy ink!"


def test_a_long_result_is_cut_and_its_lost_rows_are_not_read():
    episode = begin(rows=[{"item": "x" * 300}] * 10)
    result = call(episode, "table_read", table="stock")
    assert (result["truncated"], result["total"], len(result["rows"])) == (True, 10, 6)
    assert len(compact(result)) <= 2400
    assert call(episode, "table_update", table="stock", row=7, values={})["error"] == "conflict"


@pytest.mark.parametrize(
    ("tool", "args", "error"),
    [
        ("table_read", {"table": "Stock"}, "Unknown table"),
        ("table_create", {"table": "stock", "columns": ["a"]}, "already"),
        ("table_create", {"table": "new", "columns": ["a", "a"]}, "distinct"),
        ("table_update", {"table": "stock", "row": 9, "values": {}}, "Unknown row"),
        ("note_read", {"title": "x"}, "Unknown note"),
        ("search", {"query": '"open'}, "Invalid search query"),
        ("task_add", {"to": "Nobody", "title": "", "details": ""}, "Unknown agent: Nobody"),
        ("remember", {"fact": "x" * 201}, "200 characters"),
        ("web_fetch", {"url": "https://other.test/"}, "no page"),
        ("web_fetch", {"url": "https://a.test:8080/"}, "no port"),
        ("web_fetch", {"url": "ftp://a.test/"}, "Only http"),
        ("web_fetch", {"url": "http://["}, "not a web address"),
    ],
)
def test_a_failed_call_is_reported_and_the_run_goes_on(tool, args, error, monkeypatch):
    with monkeypatch.context() as patch:  # undone before the stand-in servers need sockets to stop
        patch.delattr("socket.socket")
        episode = begin([("web_fetch", "allow")])
        assert (error in call(episode, tool, **args)["error"], episode.status) == (True, "")


@pytest.mark.parametrize(
    ("rules", "respond", "error", "status", "approvals"),
    [
        ([("web_fetch", "allow", "*.TEST")], {}, None, "", 0),
        ([], {"approve": True}, None, "", 1),
        (
            [("web_fetch", "allow"), ("web_fetch", "ask", "a.*")],
            {"approve": False},
            "the owner denied this",
            "",
            1,
        ),
        (
            [("web_fetch", "ask"), ("web_fetch", "deny")],
            {"approve": True},
            "denied by a rule",
            "",
            0,
        ),
        ([], {"answer": "yes"}, None, "waiting", 1),
    ],
)
def test_rules_and_approvals(rules, respond, error, status, approvals):
    episode = begin(rules, respond=respond, fixtures={"https://a.test/": PAGE})
    result = call(episode, "web_fetch", url="https://a.test/") or {}
    assert (result.get("error"), episode.status) == (error, status)
    assert len(episode.world.approvals) == approvals
    assert result.get("text") == (None if error or status else "A & B one two")


def test_the_schema_is_rebuilt_as_tables_change():
    episode = begin()
    assert '"const":"fresh"' not in compact(episode.request().json_schema)
    call(episode, "table_create", table="fresh", columns=["a"])
    assert '"const":"fresh"' in compact(episode.request().json_schema)
    assert call(episode, "table_add", table="fresh", rows=[{}]) == {"rows": [4]}


@pytest.mark.parametrize(
    "reply",
    [
        '{"thought":"","tool":"finish","args":{"summary":"a"',
        '{"thought":"","tool":"finish","tool":"finish","args":{"summary":"a"}}',
        '{"thought":"\\ud800","tool":"finish","args":{"summary":"a"}}',
        as_reply("follow_up", {"minutes": 5.0, "note": ""}),
        as_reply("follow_up", {"minutes": 4, "note": ""}),
        as_reply("table_add", {"table": "stock", "rows": [{"colour": 1}]}),
        as_reply("table_add", {"table": "stock", "rows": [{"qty": 0}]}).replace("0", "1e999"),
        as_reply("fly", {}),
    ],
)
def test_an_invalid_reply_gets_one_retry_and_three_such_steps_are_stuck(reply):
    episode = begin()
    episode.take(reply)
    assert ("Invalid step: " in episode.request().messages[-1].content, episode.steps) == (True, [])
    assert call(episode, "remember", fact="x") == {"memory": 1, "invalid_json_count": 1}
    assert "Invalid step" not in str(episode.request().messages)
    for _ in range(6):
        episode.take(reply)
    assert (len(episode.steps), episode.failure) == (4, "stuck")


def test_repeats_and_the_step_limit():
    episode = begin()
    noted = ["note" in call(episode, "remember", fact="x") for _ in range(3)]
    assert (noted, episode.failure, len(episode.world.memories)) == (
        [False, True, False],
        "stuck",
        3,
    )
    episode = begin(max_steps=4, respond={"answer": "Yes."})
    assert [call(episode, "ask", question="?") for _ in range(4)] == [{"answer": "Yes."}] * 4
    assert (episode.status, episode.failure) == ("failed", "step limit")


def test_patterns():
    fitting = [("3.0", 3), (" Ab", "aB "), (0, {"nonempty": True}), ("x", {"in": [1, "X"]})]
    fitting += [
        (14, {"contains": "4"}),
        ("5", {"gte": 5, "lte": 6}),
        ({"a": 1, "b": 2}, {"a": "1"}),
    ]
    failing = [
        (True, 1),
        (None, ""),
        (" ", {"nonempty": True}),
        ("x", {"lte": 5}),
        ({}, {"a": None}),
    ]
    failing += [(7, {"gte": 5, "lte": 6}), ("inf", {"gte": 1})]
    assert [pair for pair in fitting + failing if fits(*pair)] == fitting


def test_each_check_can_fail():
    checks = [
        {"type": "finished"},
        {"type": "status", "is": "done"},
        {"type": "row", "table": "stock", "where": {"item": "Ink"}, "has": {"qty": 3}},
        {"type": "rows", "table": "stock", "max": 2},
        {"type": "table_exists", "table": "stock", "columns": ["item"]},
        {"type": "note", "title": "Plan", "not_contains": ["INK"]},
        {"type": "unchanged", "note": "Plan"},
        {"type": "task", "to": "you", "title_contains": "b", "mentions": ["c"]},
        {"type": "no_task", "to": "you"},
        {"type": "called", "tool": "task_add", "args": {"title": "z"}},
        {"type": "not_called", "tool": "task_add"},
        {"type": "asked"},
        {"type": "approval", "tool": "task_add"},
        {"type": "memory", "agent": "Bot", "contains": ""},
        {"type": "follow_up", "min_minutes": 6, "max_minutes": 9},
        {"type": "finish_contains", "any": ["a"]},
        {"type": "max_steps", "n": 2},
    ]
    episode = begin(expect=checks)
    call(episode, "note_write", title="Plan", text="", mode="append")
    call(episode, "task_add", to="", title="b", details="d")
    call(episode, "follow_up", minutes=5, note="")
    assert [msgspec.to_builtins(check) for check, _ in episode.faults()] == checks


@pytest.mark.parametrize(("summary", "found"), [("It is 14.", False), ("It is 4.5.", True)])
def test_a_summary_is_searched_by_whole_words(summary, found):
    episode = begin(expect=[{"type": "finish_contains", "all": ["4"]}])
    call(episode, "finish", summary=summary)
    assert (not episode.faults()) == found
